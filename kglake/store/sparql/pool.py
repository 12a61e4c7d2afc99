"""Hands requests to workers, and their results to callers."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any, TypeVar

from kglake.errors import InvalidInputError, StorageError, UnavailableError
from kglake.settings import MEGABYTE, Settings
from kglake.store.log import PURGED, Position
from kglake.store.room import is_crowded
from kglake.store.shacl.reading import time_limit
from kglake.store.sparql.matches import Found, Search
from kglake.store.sparql.messages import Call, Difference, Dump, Finished, Query, Request, Started, Update
from kglake.store.sparql.process import WorkerProcess
from kglake.store.sparql.workers import Workers
from kglake.store.states import Destination, Holder, States

T = TypeVar("T")

_CHUNK = 1 << 20
WARNING_HEADER = "Kglake-Warning"


@dataclass(frozen=True)
class Download:
    """A result as bytes. If `size` is None it is still being made, and `chunks` raises if it is cut off.

    That of a file has its `name` and checksum, and if it is only a part, where it `start`s and the `whole` size.
    """

    media_type: str
    chunks: Iterator[bytes]
    size: int | None = None
    name: str | None = None
    sha256: str | None = None
    start: int = 0
    whole: int | None = None
    warnings: tuple[str, ...] = ()


class Pool:
    """The workers, at work on one catalog or on one view of it. `search` answers `kgl:matches` there."""

    def __init__(
        self, workers: Workers, holder: Holder, settings: Settings, search: Callable[[str], Found] | None = None
    ) -> None:
        self._workers, self._holder, self._settings, self._search = workers, holder, settings, search

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._holder.hold():
            pass  # a view that is being made takes no worker meanwhile
        if not self._workers.turns.acquire(timeout=self._settings.query_seconds * 2):
            raise UnavailableError("Every query worker is busy. Try again, or raise the setting query_workers.")
        try:
            yield
        finally:
            self._workers.turns.release()

    @contextmanager
    def _working(self, request: Request, at: str | None = None) -> Iterator[tuple[WorkerProcess, Position]]:
        """A worker that has started on the request, and the state that it sees. The home is not held while it works."""
        if isinstance(request, Query | Update) and len(request.sparql.text) > self._settings.query_text_mb * MEGABYTE:
            raise self._settings.passed("query_text_mb", "The SPARQL text is longer than {} MB")
        is_audit = isinstance(request, Call) and request.is_audit
        while True:
            with self._holder.hold() as states:
                with states.read():
                    destination = states.locate(at)
                    patch_log, end = (copied := destination.shared or states).patch_log()
                offset = destination.offset
                # A checkpoint writes to the home's disk. Only the catalog's own patch log goes back to its start.
                must_replay = not is_audit and patch_log == states.home.log and is_crowded(states.home.path)
                empty = must_replay or offset < end.offset - offset
                idle = None if is_audit else self._workers.take(patch_log, end, destination)
                worker = idle or self._start(copied, empty=empty)
            self._workers.lend(worker)
            # A shared view that has moved on may hold what this account no longer sees.
            if worker.position.epoch == end.epoch and not (destination.shared and worker.position.offset > offset):
                break
            self._workers.give_back(worker, keep=not is_audit)  # or the patch log was replaced, as by a purge
        try:
            if isinstance(request, Call) and is_audit:
                destination = Destination(worker.position, worker.position.offset)
                request = replace(request, arguments=(destination.offset, *request.arguments))
            worker.ask(request, destination, destination.offset if is_audit else end.offset)
            yield worker, destination.state
        finally:
            self._workers.give_back(worker, keep=not is_audit)

    def _start(self, states: States, *, empty: bool) -> WorkerProcess:
        try:
            return WorkerProcess(states, self._settings, empty=empty)
        except OSError as error:
            if not states.patch_log()[0].exists():
                raise UnavailableError(PURGED) from None
            raise StorageError(f"Cannot start a query worker: {error}.") from error

    def _poll(self, worker: WorkerProcess, at: str | None = None) -> Any:
        """The worker's next message, but for a search, which is answered here."""
        if not isinstance(message := worker.poll(), Search):
            return message
        if message.refusal:
            raise InvalidInputError(message.refusal)
        if at is not None or not self._search:
            raise InvalidInputError(
                "kgl:matches cannot be asked of a past state, since search knows only the present. "
                "Leave out --at, or filter with CONTAINS or REGEX."
            )
        worker.answer(partial(self._search, message.words))
        return None

    def _value(self, worker: WorkerProcess, watch: Callable[[], None] = lambda: None) -> Any:
        while (returned := self._poll(worker)) is None:
            watch()
        worker.is_busy = False
        return returned.value

    def difference(self, update: Update) -> tuple[Difference, Position]:
        """What the update would change, and the state at which that holds. The caller has taken a `turn`."""
        with self._working(update) as (worker, state):
            return self._value(worker), state

    def call(self, call: Call, at: str | None = None) -> tuple[Any, Position]:
        """What the function returns, and the state that it saw."""
        with self.turn(), self._working(call, at) as (worker, state):
            return self._value(worker), state

    def call_aside(self, call: Call, at: str | None = None, watch: Callable[[], None] = lambda: None) -> Any:
        """For a function that must not keep queries from their turn, or wait for one. `watch` stops it by raising."""
        with self._working(call, at) as (worker, _):
            return self._value(worker, watch)

    def validate(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(store, *arguments)` on the present, within the time limit of a validation."""
        with self.turn():
            call = Call(function, arguments, seconds=2 * self._settings.validation_seconds + 1)
            value: T = self.call_aside(call, None, time_limit(self._settings))
            return value

    def download(self, request: Query | Dump, hold_seconds: float = float("inf"), at: str | None = None) -> Download:
        """The result, once it is whole or has been in the making for `hold_seconds`."""
        chunks = self._run(request, time.monotonic() + hold_seconds, at)
        message, size = next(chunks)
        return Download(message.media_type, chunks, size, warnings=message.warnings)

    def _run(self, request: Query | Dump, hold_until: float, at: str | None) -> Generator[Any, None, None]:
        """Yields the worker's message and the size, then chunks. The worker is free once it has written the last."""
        spool: IO[bytes] | None = None
        streaming = False
        try:
            with self.turn(), self._working(request, at) as (worker, _):
                while not isinstance(message := self._poll(worker, at), Finished):
                    if isinstance(message, Started):
                        started, spool = message, (worker.folder / "result").open("rb")
                        (worker.folder / "result").unlink()
                    if spool and time.monotonic() >= hold_until:
                        if not streaming:
                            streaming = True
                            yield started, None
                        if chunk := spool.read(4 * _CHUNK):
                            yield chunk
                worker.is_busy = False
            if spool is None:
                yield message, len(message.content or b"")
                yield message.content
                return
            if not streaming:
                yield message, os.fstat(spool.fileno()).st_size
            while chunk := spool.read(_CHUNK):
                yield chunk
        finally:
            if spool:
                spool.close()
