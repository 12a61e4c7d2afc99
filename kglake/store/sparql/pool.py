"""Hands requests to workers, and their results to callers."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any, TypeVar

from kglake.errors import ConflictError, InvalidInputError, StorageError, UnavailableError
from kglake.settings import MEGABYTE, Settings
from kglake.store.log import PURGED, Position
from kglake.store.room import is_crowded
from kglake.store.shacl.data_graphs import time_limit
from kglake.store.sparql.matches import Found, Search
from kglake.store.sparql.messages import Call, Difference, Dump, Finished, Query, Request, Started, Update
from kglake.store.sparql.process import WorkerProcess
from kglake.store.sparql.workers import Workers
from kglake.store.states import Destination, Holder, States
from kglake.store.tickets import current_ticket
from kglake.store.waits import note_long_wait

T = TypeVar("T")

_CHUNK = 1 << 18
_LOOK_SECONDS = 0.02
_UNWANTED = "The query was ended: its caller cancelled it, or went away."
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
        self._ticket = current_ticket()  # a result is still being sent when its request's ticket is no longer current

    def _refuse_unwanted(self) -> None:
        if self._ticket.is_void:
            raise ConflictError(_UNWANTED)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._holder.hold():
            pass  # a view that is being made takes no worker meanwhile
        deadline = time.monotonic() + self._settings.query_seconds * 2
        while not self._workers.turns.acquire(timeout=5 * _LOOK_SECONDS):
            note_long_wait()
            self._refuse_unwanted()
            if time.monotonic() > deadline:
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
        if (message := worker.poll()) is None:
            self._refuse_unwanted()
        if not isinstance(message, Search):
            return message
        if message.refusal:
            raise InvalidInputError(message.refusal)
        if at is not None or not self._search:
            raise InvalidInputError(
                "kgl:matches cannot be asked of a past state, since search knows only the present. "
                "Filter with CONTAINS or REGEX, or leave out --at."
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
        with ExitStack() as reading:
            with ExitStack() as lent:
                lent.enter_context(self.turn())
                worker, _ = lent.enter_context(self._working(request, at))
                while not isinstance(message := self._poll(worker, at), Finished):
                    if isinstance(message, Started):
                        started, spool = message, reading.enter_context((worker.folder / "result").open("rb"))
                        (worker.folder / "result").unlink()
                    if spool and time.monotonic() >= hold_until:
                        ending = reading.enter_context(self._watching(worker, at, lent.pop_all()))
                        yield started, None
                        yield from _growing(spool, ending)
                        return
                worker.is_busy = False
            if spool is None:
                yield message, len(message.content or b"")
                yield message.content
            else:
                yield message, os.fstat(spool.fileno()).st_size
                yield from iter(partial(spool.read, _CHUNK), b"")

    @contextmanager
    def _watching(self, worker: WorkerProcess, at: str | None, lent: ExitStack) -> Iterator[Future[None]]:
        """Sees the worker to its end in another thread, so that a slow reader keeps neither the worker nor its turn."""
        ending, is_left = Future[None](), threading.Event()

        def watch() -> None:
            try:
                with lent:
                    while not isinstance(self._poll(worker, at), Finished):
                        if is_left.is_set():
                            raise ConflictError(_UNWANTED)
                    worker.is_busy = False
                ending.set_result(None)
            except Exception as error:
                ending.set_exception(error)

        threading.Thread(target=watch, name="kglake-result", daemon=True).start()
        try:
            yield ending
        finally:
            is_left.set()


def _growing(spool: IO[bytes], ending: Future[None]) -> Iterator[bytes]:
    """All that is written to the file until the end. Raises as soon as the writer has failed."""
    while not ending.done():
        if chunk := spool.read(_CHUNK):
            yield chunk
        else:
            wait([ending], _LOOK_SECONDS)
    ending.result()
    yield from iter(partial(spool.read, _CHUNK), b"")
