"""An open home: the store, kept in step with the commit log, and the one write path."""

from __future__ import annotations

import secrets
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Protocol

from kglake.errors import StorageError
from kglake.store import history
from kglake.store.builtin import ontology, ontology_digest
from kglake.store.collector import collector_paused
from kglake.store.delta import Delta
from kglake.store.draft import Draft
from kglake.store.durable import sync_folder
from kglake.store.home import Home
from kglake.store.log import START, DamagedRecordError, Header, Log, Position, Record
from kglake.store.log_index import LogIndex
from kglake.store.patch import Patch, count_rows
from kglake.store.public_iris import PublicIris
from kglake.store.room import is_crowded, require_room
from kglake.store.scratch import Workplace, empty_cache
from kglake.store.shared_lock import SharedLock
from kglake.store.states import Destination
from kglake.store.store import Store
from kglake.store.terms import Quad, Term, literal, text_of
from kglake.store.tickets import pass_point_of_no_return
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, OWL, STATE_GRAPH
from kglake.store.waits import note_long_wait

_SHORT_QUEUE = 4
# Applying more rows than this takes longer than making a checkpoint for the readers.
_LARGE_ROWS = 10_000
# Each is told of every commit that this process makes, with the size of its record.
WATCHERS: list[Callable[[Home, Header, int], None]] = []


class Inference(Protocol):
    def is_current(self, store: Store) -> bool:
        """Whether the store is as this release would leave it. If not, `infer` brings it there."""

    def infer(self, draft: Draft, *, afresh: bool = False) -> None:
        """Add to the draft what follows from it, and take from it what no longer does."""


class Repository:
    """The caller holds the home's lock. Threads may share one: they read together, and write in turn.

    `inference` is called for each store opened.
    """

    def __init__(self, home: Home, inference: Callable[[Repository], Inference], iris: PublicIris) -> None:
        self.home, self._new_inference, self._iris = home, inference, iris
        self._writer = threading.RLock()
        self.waiting: set[int] = set()  # the threads that wait for the writer's turn
        self._readers = SharedLock()
        self._store: Store | None = None
        self._stand_in: Store | None = None
        self.is_served = False  # and so other threads are likely to read
        self.last_commit: Term | None = None
        store = self._open()
        try:
            if self.last_commit and not self._inference.is_current(store):
                self.infer_afresh("kglake", "Bring the catalog up to a new release")
        except BaseException:
            self.close()
            raise

    def _open(self, *, rebuild: bool = False) -> Store:
        """Open the store and replay what it lacks. If it is lost, or belongs to another log, start it over."""
        self.home.upgrade()
        self.log = Log(self.home.log)
        self.index = LogIndex(self.log)
        self._inference = self._new_inference(self)
        store, is_new = None, not self.home.store.exists() and self.home.log.stat().st_size == START
        if not rebuild and self.home.store.exists():
            with suppress(RuntimeError):  # Oxigraph's word for a corrupt store; a failing disk is an OSError
                store = Store(self.home.store)
        state = _read_state(store) if store else None
        if store is None or state is None or state[0].epoch != self.log.epoch:
            for _ in self._whole_records(START):
                pass  # a damaged log must not cost us the store as well
            store = self._empty_store(store, is_new=is_new)
            state = Position(self.log.epoch, START), None
        self.head, self.last_commit = state
        try:
            if self.head.offset > self.home.log.stat().st_size:
                raise DamagedRecordError(self.home.log, self.home.log.stat().st_size, torn=False)
            for record in self._whole_records(self.head.offset):
                if record.start == state[0].offset:
                    self.log.sync()  # its writer may have died first, and a power loss would leave the store ahead
                    for leftover in self.home.store.glob("bulk-*"):
                        leftover.unlink()
                self._advance(store, record.patch(), record.end, COMMIT[record.header.id])
            _update_ontology(store)
        except BaseException:
            store.close()
            raise
        self._store, store.iris = store, self._iris
        return store

    def _empty_store(self, old: Store | None, *, is_new: bool) -> Store:
        """A home that `is_new` keeps its cache, which holds what its first scan has read."""
        from kglake.store.source_filter import SourceFilter

        if old:
            old.close()
        # The caches go first, since they may hold what was purged from the log. The store is renamed before it is
        # deleted, so that a crash never leaves half of one in its place.
        discarded = self.home.cache / "discarded-store"
        if self.home.store.exists():
            if not is_new:
                empty_cache(self.home)
            self.home.cache.mkdir(exist_ok=True)
            self.home.store.rename(discarded)
        if discarded.exists():  # or one that a crash left
            shutil.rmtree(discarded)
        store = Store(self.home.store)
        SourceFilter.create(self.home.store)
        store.apply(Patch.of([], [_state(Position(self.log.epoch, START), None)]))
        return store

    def _whole_records(self, start: int) -> Iterator[Record]:
        try:
            yield from self.log.records(start)
        except DamagedRecordError as damage:
            if not damage.torn:
                raise
            self.log.truncate(damage.offset)  # it was never acknowledged

    def _advance(self, store: Store, patch: Patch, end: int, commit: Term) -> None:
        store.apply(patch)
        self._arrive(store, end, commit)

    def _arrive(self, store: Store, end: int, commit: Term) -> None:
        """The new position is stored after the patch, so a crash in between only means applying it again."""
        head = Position(self.log.epoch, end)
        store.apply(Patch.of([], [_state(head, commit)]))
        store.apply(Patch.of([_state(self.head, self.last_commit)], []))
        self.head, self.last_commit = head, commit

    def _usable(self) -> Store:
        if self._store is None:
            # Not the writer's turn: a reader may hold a view's lock, which a writer takes after that turn.
            with self._readers.exclusive():
                return self._store or self._open()
        return self._store

    @contextmanager
    def read(self) -> Iterator[Store]:
        """The store between two commits. It stays there until the block ends."""
        while True:
            self._usable()
            with self._readers.shared():
                if store := self._stand_in or self._store:
                    store.warm()
                    yield store
                    return

    def patch_log(self) -> tuple[Path, Position]:
        return self.home.log, self.head

    def locate(self, at: str | None) -> Destination:
        return Destination.in_log(self.index, self.head, at)

    def between(self, start: int, end: int) -> Delta:
        return Delta.across(self.log.records(start, end))

    @contextmanager
    def write(self) -> Iterator[Draft]:
        """An empty draft on the present state. Other writers wait until the block ends; readers do not."""
        with self._turn(), collector_paused():
            (store := self._usable()).warm()
            store.expect_edits()
            yield Draft(store)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self.waiting.add(thread := threading.get_ident())
        try:
            if len(self.waiting) > _SHORT_QUEUE:
                note_long_wait()
            with self._writer:
                self.waiting.discard(thread)
                yield
        finally:
            self.waiting.discard(thread)

    def commit(
        self,
        draft: Draft,
        actor: str,
        message: str,
        *,
        dry_run: bool = False,
        afresh: bool = False,
        inferred: Callable[[Draft], None] | None = None,
    ) -> str | None:
        """Infer, record history and store a draft that was allowed, inside `write`.

        Gives the commit's id, or None for a dry run or an empty difference. With `afresh`, all inferences are worked
        out again. `inferred` is called with the draft once it has its inferences, while the store is as it was,
        and refuses it by raising.
        """
        if draft or (self.last_commit and (afresh or draft.asked_removals)):
            draft.shed_indexes()
            self._inference.infer(draft, afresh=afresh)
        if inferred:
            inferred(draft)
        if dry_run:
            return None
        with _companions(draft):
            return self._append(draft, actor, message) if draft else None

    def infer_afresh(self, actor: str, message: str) -> str:
        """Commit whatever inference from nothing makes different, even if that is nothing."""
        with self.write() as draft:
            self._inference.infer(draft, afresh=True)
            with _companions(draft):
                return self._append(draft, actor, message)

    def _append(self, draft: Draft, actor: str, message: str) -> str:
        header = Header(secrets.token_hex(8), self._next_time(draft), actor, message)
        history.record(draft, header, self.last_commit)
        draft.shed_indexes()
        patch = draft.patch()
        require_room(self.home.path, 2 * (len(patch.added) + len(patch.removed)))  # for the store's indexes
        try:
            self._store_record(header, patch)
        except BaseException:
            if self.home.log.stat().st_size != self.head.offset:
                with self._readers.exclusive():
                    self.close()  # the next use replays the record, and so the next commit does not overwrite it
            raise
        return header.id

    def _store_record(self, header: Header, patch: Patch) -> None:
        store = self._usable()
        try:
            end = self.log.append(self.head.offset, header, patch)
        except OSError as error:
            raise StorageError(f"Nothing was stored: cannot write {self.home.log}: {error.strerror}.") from error
        _tell_watchers(self.home, header, end - self.head.offset)
        is_large = sum(count_rows(side, _LARGE_ROWS) for side in (patch.removed, patch.added)) > _LARGE_ROWS
        with passing_copy(self.home, store) if is_large and self.is_served else nullcontext() as stand_in:
            if stand_in:
                self._apply_behind(stand_in, store, patch, end, COMMIT[header.id])
            else:
                with self._readers.exclusive(), self._closed_on_failure():
                    self._advance(store, patch, end, COMMIT[header.id])

    def _apply_behind(self, stand_in: Store, store: Store, patch: Patch, end: int, commit: Term) -> None:
        """Readers have the `stand_in`, a copy of the last state, until the store has all of the patch."""
        failure = None
        try:
            with self._readers.exclusive():
                stand_in.lists, self._stand_in = store.lists.copy(), stand_in
            store.apply(patch)
        except BaseException as error:
            failure = error
        with self._readers.exclusive(), self._closed_on_failure():
            self._stand_in = None
            if failure:
                raise failure
            self._arrive(store, end, commit)

    @contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # The commit stands. Nobody may read half of it, so the next use reopens the store and replays it.
            self.close()
            if not isinstance(error, OSError):
                raise

    def _next_time(self, draft: Draft) -> datetime:
        """Now, but later than the last commit even if the clock went back."""
        now = datetime.now(UTC)
        last = history.commit_time(draft.base, self.last_commit) if self.last_commit else None
        return max(now, last + timedelta(microseconds=1)) if last else now

    def rebuild(self) -> None:
        """Make the store again from the log."""
        with self._writer, self._readers.exclusive():
            for _ in self.log.records(end=self.head.offset):
                pass
            self.close()
            self._open(rebuild=True)

    def rewrite(self, records: Iterable[bytes]) -> None:
        """Put other records in the place of the log's, inside `write`. Nothing made from the old ones is kept."""
        for leftover in self.home.path.glob(".*.partial"):
            leftover.unlink()
        require_room(self.home.path, self.head.offset)
        pass_point_of_no_return()
        staged = Log.write(self.home.path / ".commits.log.new.partial", records)
        with self._readers.exclusive():
            self.close()
            staged.path.replace(self.home.log)
            sync_folder(self.home.path)
            self._open()

    def close(self) -> None:
        store, self._store = self._store, None
        if store:
            with suppress(OSError):
                store.close()


def _tell_watchers(home: Home, header: Header, size: int) -> None:
    """The commit stands whatever they do, so its author must not be told that it failed."""
    for watcher in list(WATCHERS):
        try:
            watcher(home, header, size)
        except Exception:
            import logging  # a command that only reads starts sooner without it

            logging.getLogger("kglake").exception("The commit %s is stored, but announcing it failed.", header.id)


@contextmanager
def passing_copy(home: Home, store: Store, *, is_read_only: bool = False) -> Iterator[Store | None]:
    """A checkpoint of a store that nobody is writing, for the length of the block. None if the disk takes none."""
    from kglake.store.source_filter import FILE_NAME

    with ExitStack() as stack:
        copy = None
        with suppress(OSError):
            if not is_crowded(home.path):
                stack.callback((place := Workplace(home, "workers")).remove)
                store.checkpoint(place.path / "store")
                with suppress(FileNotFoundError):
                    shutil.copy(home.store / FILE_NAME, place.path / "store")
                stack.callback((copy := Store(place.path / "store", is_read_only=is_read_only)).close)
                copy.iris = store.iris
        yield copy


@contextmanager
def _companions(draft: Draft) -> Iterator[None]:
    with ExitStack() as stack:
        while draft.companions:
            stack.enter_context(draft.companions.pop())
        yield


def _update_ontology(store: Store) -> None:
    """Make the store's copy that of this release. Its digest is stored last, so a crash means doing it again."""
    digest = ONTOLOGY_GRAPH, OWL.versionInfo, literal(ontology_digest()), STATE_GRAPH
    if not store.has(*digest):
        store.apply(Patch.of(store.match(ONTOLOGY_GRAPH, OWL.versionInfo, None, STATE_GRAPH), []))
        stored = set(store.match(g=ONTOLOGY_GRAPH))
        store.apply(Patch.of(stored - ontology(), ontology() - stored))
        store.apply(Patch.of([], [digest]))


def _state(position: Position, commit: Term | None) -> Quad:
    return commit or HISTORY_GRAPH, KGL.logPosition, literal(f"{position.epoch} {position.offset}"), STATE_GRAPH


def _read_state(store: Store) -> tuple[Position, Term | None] | None:
    quads = sorted(store.match(p=KGL.logPosition, g=STATE_GRAPH), key=lambda quad: int(text_of(quad[2]).split()[1]))
    if not quads:
        return None
    store.apply(Patch.of(quads[:-1], []))
    commit, _, position, _ = quads[-1]
    epoch, offset = text_of(position).split()
    return Position(epoch, int(offset)), commit if commit in COMMIT else None
