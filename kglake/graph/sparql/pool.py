"""Hands requests to workers, and their results to callers."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from kglake.errors import StorageError, UnavailableError
from kglake.graph.lease import Lease
from kglake.graph.log import Position
from kglake.graph.sparql.messages import Difference, Dump, Finished, Query, Started, Update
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
    def _working(self, request: Query | Update | Dump) -> Iterator[WorkerProcess]:
        """A worker that has started on the request, at the present state. The home is not held while it works."""
        if not isinstance(request, Dump) and len(request.sparql.text) > self._settings.query_text_mb * MEGABYTE:
            raise self._settings.passed("query_text_mb", "The SPARQL text is longer than {} MB")
        worker = self._current_worker()
        try:
            worker.ask(request)
            yield worker
        finally:
            with self._guard:
                keep = not (worker.is_busy or worker.is_bloated or self._closed)
                if keep:
                    self._idle.append(worker)
            if not keep:
                worker.kill()

    def _current_worker(self) -> WorkerProcess:
        with self._lease.hold() as repository:
            while True:
                with self._guard:
                    worker = self._idle.pop() if self._idle else None
                if worker is None:
                    break
                with repository.read():
                    head = repository.head
                lag = head.offset - worker.position.offset
                if worker.position.epoch == head.epoch and 0 <= lag < _REPLAY_BYTES and worker.is_usable():
                    worker.position = head
                    return worker
                worker.kill()
            try:
                with self._starting:  # one at a time, so that none sweeps away a folder that another is claiming
                    return WorkerProcess(repository, self._settings)
            except OSError as error:
                raise StorageError(f"Cannot start a query worker: {error}.") from error

    def difference(self, update: Update) -> tuple[Difference, Position]:
        """What the update would change, and the state at which that holds. The caller has taken a `turn`."""
        with self._working(update) as worker:
            while (difference := worker.poll()) is None:
                pass
            worker.is_busy = False
            return difference, worker.position

    def download(self, request: Query | Dump, hold_seconds: float = float("inf")) -> Download:
        """The result, once it is whole or has been in the making for `hold_seconds`."""
        chunks = self._run(request, time.monotonic() + hold_seconds)
        media_type, size = next(chunks)
        return Download(media_type, chunks, size)

    def _run(self, request: Query | Dump, hold_until: float) -> Generator[Any, None, None]:
        """Yields the media type and size, then chunks. The worker is free as soon as it has written the last one."""
        spool: IO[bytes] | None = None
        streaming = False
        try:
            with self.turn(), self._working(request) as worker:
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
        with self._guard:
            self._closed = True
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.kill()
