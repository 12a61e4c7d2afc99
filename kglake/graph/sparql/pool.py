"""Hands requests to workers, and their results to callers."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

from kglake.errors import StorageError, UnavailableError
from kglake.graph.lease import Lease
from kglake.graph.log import Position
from kglake.graph.repository import Repository
from kglake.graph.sparql.messages import Call, Difference, Dump, Finished, Query, Request, Started, Update
from kglake.graph.sparql.process import WorkerProcess
from kglake.settings import MEGABYTE, Settings

# With more of the log than this to replay, a new checkpoint is quicker.
_REPLAY_BYTES = 1 << 18
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Download:
    """A result as bytes. If `size` is None it is still being made, and `chunks` raises if it is cut off."""

    media_type: str
    chunks: Iterator[bytes]
    size: int | None = None


class Pool:
    def __init__(self, lease: Lease, settings: Settings) -> None:
        self._lease, self._settings = lease, settings
        self._turns = threading.Semaphore(settings.query_workers)
        self._guard = threading.Lock()
        self._starting = threading.Lock()
        self._idle: list[WorkerProcess] = []
        self._closed = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._turns.acquire(timeout=self._settings.query_seconds * 2):
            raise UnavailableError("Every query worker is busy. Try again, or raise the setting query_workers.")
        try:
            yield
        finally:
            self._turns.release()

    @contextmanager
    def _working(self, request: Request, at: str | None = None) -> Iterator[WorkerProcess]:
        """A worker that has started on the request, now or `at` a past state. The home is not held while it works."""
        if isinstance(request, Query | Update) and len(request.sparql.text) > self._settings.query_text_mb * MEGABYTE:
            raise self._settings.passed("query_text_mb", "The SPARQL text is longer than {} MB")
        is_audit = isinstance(request, Call) and request.is_audit
        with self._lease.hold() as repository:
            with repository.read():
                head = repository.head
                offset = head.offset if at is None else repository.index.offset(at, head.offset)
            worker = (not is_audit and self._nearest_idle(head, offset)) or self._new_worker(repository, head, offset)
        try:
            if worker.position.epoch != head.epoch:
                raise UnavailableError("The catalog was purged while the request waited. Try again.")
            if isinstance(request, Call) and is_audit:
                offset = worker.position.offset
                request = replace(request, arguments=(offset, *request.arguments))
            worker.ask(request, offset)
            yield worker
        finally:
            with self._guard:
                self._idle.append(worker)
                unfit = worker.is_busy or worker.is_bloated or self._closed or is_audit
                spare = self._idle.pop() if unfit else None
                if len(self._idle) > self._settings.query_workers:
                    spare = self._idle.pop(0)
            if spare:
                spare.kill()

    def _nearest_idle(self, head: Position, offset: int) -> WorkerProcess | None:
        """An idle worker that has less of the log to go through than a new one would, give or take its start."""
        with self._guard:
            dead = [each for each in self._idle if each.position.epoch != head.epoch or not each.is_usable()]
            self._idle = [each for each in self._idle if each not in dead]
            nearest = min(reversed(self._idle), key=lambda each: abs(each.position.offset - offset), default=None)
            if nearest and abs(nearest.position.offset - offset) < min(head.offset - offset, offset) + _REPLAY_BYTES:
                self._idle.remove(nearest)
            else:
                nearest = None
        for each in dead:
            each.kill()
        return nearest

    def _new_worker(self, repository: Repository, head: Position, offset: int) -> WorkerProcess:
        try:
            with self._starting:  # one at a time, so that none sweeps away a folder that another is claiming
                return WorkerProcess(repository, self._settings, empty=offset < head.offset - offset)
        except OSError as error:
            raise StorageError(f"Cannot start a query worker: {error}.") from error

    @staticmethod
    def _value(worker: WorkerProcess) -> Any:
        while (returned := worker.poll()) is None:
            pass
        worker.is_busy = False
        return returned.value

    def difference(self, update: Update) -> tuple[Difference, Position]:
        """What the update would change, and the state at which that holds. The caller has taken a `turn`."""
        with self._working(update) as worker:
            return self._value(worker), worker.position

    def call(self, call: Call, at: str | None = None) -> tuple[Any, Position]:
        """What the function returns, and the state that it saw."""
        with self.turn(), self._working(call, at) as worker:
            return self._value(worker), worker.position

    def download(self, request: Query | Dump, hold_seconds: float = float("inf"), at: str | None = None) -> Download:
        """The result, once it is whole or has been in the making for `hold_seconds`."""
        chunks = self._run(request, time.monotonic() + hold_seconds, at)
        media_type, size = next(chunks)
        return Download(media_type, chunks, size)

    def _run(self, request: Query | Dump, hold_until: float, at: str | None) -> Generator[Any, None, None]:
        """Yields the media type and size, then chunks. The worker is free as soon as it has written the last one."""
        spool: IO[bytes] | None = None
        streaming = False
        try:
            with self.turn(), self._working(request, at) as worker:
                while not isinstance(message := worker.poll(), Finished):
                    if isinstance(message, Started):
                        media_type, spool = message.media_type, (worker.folder / "result").open("rb")
                        (worker.folder / "result").unlink()
                    if spool and time.monotonic() >= hold_until:
                        if not streaming:
                            streaming = True
                            yield media_type, None
                        if chunk := spool.read(4 * _CHUNK):
                            yield chunk
                worker.is_busy = False
            if spool is None:
                yield message.media_type, len(message.content or b"")
                yield message.content
                return
            if not streaming:
                yield message.media_type, os.fstat(spool.fileno()).st_size
            while chunk := spool.read(_CHUNK):
                yield chunk
        finally:
            if spool:
                spool.close()

    def close(self) -> None:
        self._closed = True
        self.stop_idle()

    def stop_idle(self) -> None:
        with self._guard:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.kill()
