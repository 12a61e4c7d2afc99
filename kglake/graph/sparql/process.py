"""One worker, seen from outside: starts it, watches its time and memory, and kills it."""

from __future__ import annotations

import os
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import kglake
from kglake.errors import KglakeError, LimitError, UnavailableError
from kglake.graph.lock import try_lock
from kglake.graph.log import START, Position
from kglake.graph.repository import Repository
from kglake.graph.sparql.messages import Arrived, Request, is_limited, receive, send
from kglake.settings import MEGABYTE, Settings

_WATCH_SECONDS = 0.02


class WorkerProcess:
    def __init__(self, repository: Repository, settings: Settings, *, empty: bool) -> None:
        """It starts from a checkpoint of the present, or if `empty` from before the first commit."""
        self._settings = settings
        self._deadline: float | None = None
        self._is_limited = True
        self.is_busy = False
        self.is_bloated = False
        self.folder, self._claim = _claim_folder(repository.home.cache / "workers")
        paths = [str(Path(kglake.__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kglake.graph.sparql.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._replies, selectors.EVENT_READ)
        try:
            with repository.read() as store:
                if not empty:
                    store.checkpoint(self.folder / "store")
                self.position = Position(repository.head.epoch, START) if empty else repository.head
            send(self._requests, (self.folder, repository.home.log, self.position.offset, settings))
        except BaseException:
            self.kill()
            raise

    def is_usable(self) -> bool:
        return self._process.poll() is None and self.folder.exists()

    def ask(self, request: Request, offset: int) -> None:
        """Have the worker go to the state at `offset`, and start on the request. Its time counts from there."""
        self.is_busy, self._is_limited = True, is_limited(request)
        self._start_clock(offset == self.position.offset)
        self.position = Position(self.position.epoch, offset)
        with suppress(BrokenPipeError):  # `poll` reports it
            send(self._requests, (offset, request))

    def _start_clock(self, has_arrived: bool) -> None:
        self._deadline = time.monotonic() + self._settings.query_seconds if has_arrived and self._is_limited else None

    def poll(self) -> Any:
        """The worker's next message, or None if it has none yet. Raises when a limit is passed."""
        if self._selector.select(_WATCH_SECONDS):
            try:
                message = receive(self._replies)
            except EOFError:
                raise self._cause_of_death() from None
            if isinstance(message, Arrived):
                self._start_clock(True)
                return None
            if isinstance(message, KglakeError):
                self.is_busy = False
                raise message
            return message
        used = self._memory() / MEGABYTE
        self.is_bloated = used > self._settings.query_memory_mb / 2
        if self._deadline and time.monotonic() > self._deadline:
            raise self._too_slow()
        if self._deadline and used > self._settings.query_memory_mb:
            raise self._settings.passed("query_memory_mb", "The query was stopped at {} MB of memory. Narrow it")
        return None

    def _too_slow(self) -> LimitError:
        return self._settings.passed("query_seconds", "The query was stopped at the time limit of {} s. Narrow it")

    def _memory(self) -> int:
        import psutil

        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def _cause_of_death(self) -> KglakeError:
        status = self._process.wait()
        if status == -signal.SIGALRM:
            return self._too_slow()
        if status in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS):
            return LimitError("The query is too deeply nested or too long to evaluate. Split it into smaller ones.")
        return UnavailableError(f"The query's worker ended unexpectedly (status {status}). Try again.")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._selector.close()
        self._requests.close()
        self._replies.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._claim)


def _claim_folder(parent: Path) -> tuple[Path, int]:
    """A new folder, locked for as long as this process uses it. Those that nobody has locked are swept away."""
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.iterdir():
        with suppress(OSError):
            descriptor = os.open(other, os.O_RDONLY)
            if try_lock(descriptor):
                shutil.rmtree(other, ignore_errors=True)
            os.close(descriptor)
    folder = Path(tempfile.mkdtemp(dir=parent))
    claim = os.open(folder, os.O_RDONLY)
    try_lock(claim)
    return folder, claim
