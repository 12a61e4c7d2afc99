"""Holds a home only while it is in use, so that an idle program blocks nobody."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context

from kglake.errors import StorageError
from kglake.settings import Settings
from kglake.store.home import Home
from kglake.store.lock import HomeLock
from kglake.store.public_iris import PublicIris
from kglake.store.repository import Inference, Repository

# Opening the store takes tens of milliseconds, so it stays open this long unless another process asks for it.
_LINGER_SECONDS = 1.0


class Lease:
    def __init__(self, home: Home, inference: Callable[[Repository], Inference], settings: Settings) -> None:
        self.home, self._inference, self._lock_seconds = home, inference, settings.lock_seconds
        self._iris = PublicIris.of(settings)
        self._guard = threading.Condition()
        self._held: tuple[HomeLock, Repository] | None = None
        self._users = 0
        self._last_used = 0.0
        self._serving = False

    @contextmanager
    def hold(self) -> Iterator[Repository]:
        """The open home, made if it is new. Raises `ServedError` if a server has it."""
        with self._guard:
            if self._held and not self._users and self._held[0].is_wanted():
                self._let_go()
            repository = (self._held or self._take())[1]
            self._users += 1
        try:
            yield repository
        finally:
            with self._guard:
                self._users -= 1
                self._last_used = time.monotonic()

    @contextmanager
    def if_held(self) -> Iterator[Repository | None]:
        """Like `hold`, but it gives None where that would have to take the home."""
        with self._guard:
            repository = self._held[1] if self._held else None
            self._users += 1
        try:
            yield repository
        finally:
            with self._guard:
                self._users -= 1

    @contextmanager
    def serve(self, url: str) -> Iterator[None]:
        """Hold the home for the whole block, and send other processes to `url`."""
        with self.hold():
            assert self._held
            self._serving = self._held[1].is_served = True
            self._held[0].announce(url)
            yield

    def is_wanted(self) -> bool:
        """Whether another thread waits for the writer's turn, or another process for the home."""
        with self._guard:
            if not self._held:
                return False
            lock, repository = self._held
            return bool(repository.waiting) or (not self._serving and lock.is_wanted())

    def stop_serving(self) -> None:
        """Have other processes wait for the lock again."""
        with self._guard, suppress(OSError):
            if self._held:
                self._held[0].announce(None)

    def _take(self) -> tuple[HomeLock, Repository]:
        try:
            self.home.make_folder()
            lock = HomeLock(self.home, self._lock_seconds)
            try:
                if not self.home.exists():
                    self.home.create()
                # What opening commits, as for a new release, is not on the ticket of the write that came first.
                self._held = held = lock, Context().run(Repository, self.home, self._inference, self._iris)
            except BaseException:
                lock.release()
                raise
        except OSError as error:
            raise StorageError(f"Cannot open the home {self.home.path}: {error}.") from error
        threading.Thread(target=self._let_go_when_idle, args=(held,), name="kglake-lease", daemon=True).start()
        return held

    def _let_go_when_idle(self, held: tuple[HomeLock, Repository]) -> None:
        with self._guard:
            while self._held is held and not self._serving:
                if not self._users and (time.monotonic() - self._last_used > _LINGER_SECONDS or held[0].is_wanted()):
                    self._let_go()
                else:
                    self._guard.wait(0.02)

    def _let_go(self) -> None:
        held, self._held = self._held, None
        if held:
            held[1].close()
            held[0].release()

    def close(self) -> None:
        """Let go now, unless a thread is still at work."""
        with self._guard:
            if not self._users:
                self._let_go()
