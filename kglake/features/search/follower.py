"""Keeps an index in step with a catalog, or with a view that accounts share. A commit never writes it."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from weakref import WeakKeyDictionary, finalize

from tantivy import Index, Query, Searcher

from kglake.access.shared_view import SharedView
from kglake.access.view import AccountView
from kglake.errors import StorageError, UnavailableError
from kglake.features.search import engine
from kglake.features.search.changes import units_changed
from kglake.features.search.entries import Reader, all_units
from kglake.features.search.layers import LayeredIndex
from kglake.features.search.results import Facet
from kglake.kernel.operation import Session
from kglake.store.follower import News, follow
from kglake.store.home import Home
from kglake.store.links import checksum_of
from kglake.store.log import Position, Record
from kglake.store.room import is_crowded
from kglake.store.scratch import Workplace, remove_folder
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import Quad, Term
from kglake.store.vocabulary import KGL

_STATE = "followed.json"
# Resources read at a time. A commit waits that long at most.
_CHUNK = 25
_WRITER_BYTES = 64_000_000


_followers: WeakKeyDictionary[States, Follower] = WeakKeyDictionary()
_layered: WeakKeyDictionary[AccountView, LayeredIndex] = WeakKeyDictionary()
_guard = threading.Lock()


def index_of(states: States) -> Follower | LayeredIndex:
    """The index of all that the caller sees and nothing else, which from now on works at full speed."""
    if not isinstance(states, AccountView):
        (follower := follower_of(states)).rest = None
        return follower
    return _layered_of(states)


def _layered_of(view: AccountView) -> LayeredIndex:
    with _guard:
        return _layered.get(view) or _layered.setdefault(view, LayeredIndex(follower_of))


@contextmanager
def searching(session: Session) -> Iterator[Searcher]:
    """The caller's index, as of the last commit."""
    with session.lease.hold() as states:
        yield index_of(states).caught_up(states)


def earlier_index(session: Session) -> Searcher | None:
    """The index from before a large commit, for as long as the request that made that commit waits for the new one."""
    with session.tenant.lease.hold() as repository:
        if not (account := session.account):
            (follower := follower_of(repository)).rest = None
            return follower.before_large_commit(repository.head)
        earlier = session.tenant.earlier if session.may_lag else None
        if not (earlier and (view := earlier.unfinished_view(account)) and follower_of(view.shared).is_in_use):
            return None
        if written := earlier.written_by(account):
            return _layered_of(view).with_later(view, written, session.tenant.view(repository, account))
        return _layered_of(view).caught_up(view)


def overview(session: Session) -> tuple[Facet, ...]:
    """The facets `kind` and `tag` of a search for everything."""
    if searcher := earlier_index(session):
        return engine.overview(searcher)
    with session.lease.hold() as states:
        return index_of(states).overview(states)


def follower_of(states: States) -> Follower:
    with _guard:
        return _followers.setdefault(states, Follower())


class Follower:
    """Only the process that holds the home has one. A view's index is in the view's folder, and is kept with it."""

    def __init__(self) -> None:
        self.is_stopped, self.share_done = False, 0.0
        # While nobody waits for the index, this is called after each resource, with the seconds that it took.
        self.rest: Callable[[float], None] | None = None
        # The states from which a large commit starts, while the request that made it is unanswered.
        self.large_commits: list[Position] = []
        self._latest: tuple[Position, Searcher] | None = None
        self._lock = threading.RLock()
        self._overview: tuple[Facet, ...] | None = None
        self._edition = object()  # another whenever the entries may have changed
        self._folder, self._cursor = Path(), ""
        self._index: Index | None = None
        self._away: tuple[Workplace, Callable[[], object]] | None = None
        self._stamps: dict[str, tuple[int, int]] = {}
        self._checksums: dict[str, str] = {}

    def is_current(self, states: States) -> bool:
        """Whether a search has nothing to catch up with. It never waits for one that has."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            with states.read() as store:
                news = follow(states, store, self._cursor)
            return self._is_open(self._folder_of(states, news)) and self._cursor == news.cursor
        finally:
            self._lock.release()

    @property
    def is_in_use(self) -> bool:
        """Whether there is an index, and someone has asked for it."""
        return bool(self._latest) and not self.rest

    def before_large_commit(self, head: Position) -> Searcher | None:
        """The last index, if it is of the very state from which one of the `large_commits` started."""
        position, searcher = self._latest or (head, None)
        is_before = position.epoch == head.epoch and position.offset < head.offset
        return searcher if is_before and position in self.large_commits else None

    def _is_open(self, folder: Path) -> bool:
        return bool(self._index) and folder == self._folder and self._stamps == _stamps(folder)

    def overview(self, states: States) -> tuple[Facet, ...]:
        with self._lock:
            searcher = self.caught_up(states)
            if self._overview is None:
                self._overview = engine.overview(searcher)
            return self._overview

    def caught_up(self, states: States) -> Searcher:
        with self._lock:
            try:
                try:
                    return self._catch_up(states)
                except (OSError, ValueError):  # tantivy raises the second for every fault of its files
                    self._discard()
                    return self._catch_up(states)
            except (OSError, ValueError) as error:
                self._discard()
                raise StorageError(f"Cannot write the search index in {states.home.cache}: {error}") from error

    @contextmanager
    def unchanged(self, states: States) -> Iterator[tuple[Searcher, Path, object]]:
        """The index once it is up to date, with its folder and its edition. It stays so until the block ends."""
        with self._lock:
            yield self.caught_up(states), self._folder, self._edition

    def _folder_of(self, states: States, news: News) -> Path:
        cache = self._cache(states.home) if news.patch_log == states.home.log else news.patch_log.parent
        return cache / "search" / news.end.epoch

    def _cache(self, home: Home) -> Path:
        """The home's own, unless its disk is full."""
        if self._away and not self._away[0].is_usable():
            self._away[1]()
            self._away = None
        if not self._away and is_crowded(home.path):
            self._away = (place := Workplace(home, "workers")), finalize(self, place.remove)
        return self._away[0].path if self._away else home.cache

    def _discard(self) -> None:
        self._index = self._latest = None
        if self._folder.name:
            remove_folder(self._folder)

    def _catch_up(self, states: States) -> Searcher:
        with states.read() as store:  # and so not while a purge empties the cache
            news = follow(states, store, self._cursor)
            self._refuse_purged(states, news)
            folder = self._folder_of(states, news)
            if not self._index or not self._is_open(folder) or news.start is None:
                self._index, self._folder, self._overview, self._edition = None, folder, None, object()
                self._index = self._open(states, store)
                news = follow(states, store, self._cursor)
            index = self._index
            if self._cursor == news.cursor:
                return self._arrive(news, index)
            units = set() if news.start else all_units(store)
            records = list(news.records())
            has_owners = store.has(p=KGL.owner)
        self.share_done, began = 0.0, time.monotonic()
        # Later commits may show through from here on. The next search reads their subjects again.
        units |= units_changed(
            partial(self._chunks, states, news), self._touched(records), index.searcher(), has_owners
        )
        self._write(index, states, news, units)
        self._cursor = news.cursor
        with states.read():
            self._refuse_purged(states, news)
            self._save()
        if isinstance(states, SharedView):
            states.keep(time.monotonic() - began)
        return self._arrive(news, index)

    def _arrive(self, news: News, index: Index) -> Searcher:
        self._latest = _, searcher = news.end, index.searcher()
        return searcher

    def _touched(self, records: list[Record]) -> Iterator[list[Quad]]:
        for quads in (some for record in records for some in record.touched()):
            self._refuse_stopped()
            yield quads

    def _chunks(self, states: States, news: News, terms: set[Term]) -> Iterator[tuple[Store, list[Term]]]:
        ordered = iter(sorted(terms))
        while chunk := list(islice(ordered, 1 if self.rest else _CHUNK)):
            self._refuse_stopped()
            began = time.monotonic()
            with states.read() as store:
                self._refuse_purged(states, news)
                yield store, chunk
            if rest := self.rest:
                rest(time.monotonic() - began)

    def _refuse_stopped(self) -> None:
        if self.is_stopped:
            raise UnavailableError("The server is stopping. Try again when it is back.")

    def _refuse_purged(self, states: States, news: News) -> None:
        try:
            news.refuse_purged(states)
        except UnavailableError:
            self._discard()
            raise

    def _write(self, index: Index, states: States, news: News, units: set[Term]) -> None:
        """A field that leaves a table changes that table's triples too, so its old unit is among these."""
        if not units:
            return
        self._overview, self._edition = None, object()
        writer, labels = index.writer(_WRITER_BYTES, 1), dict[Term, list[str]]()
        try:
            if news.start:
                writer.delete_documents_by_query(
                    Query.term_set_query(engine.SCHEMA, "unit", list(map(engine.key_of, units)))
                )
            for store, chunk in self._chunks(states, news, units):
                reader = Reader(store, labels)
                for unit in chunk:
                    for entry in reader.entries(unit):
                        writer.add_document(engine.document(unit, entry))
                self.share_done += len(chunk) / len(units)
            writer.commit()
        finally:
            writer.wait_merging_threads()
        index.reload()

    def _open(self, states: States, store: Store) -> Index:
        """Tantivy checks no file that it reads, so an index is trusted only if it is as it was left."""
        folder = self._folder
        with suppress(OSError, ValueError, TypeError):
            version, cursor, checksums = json.loads((folder / _STATE).read_bytes())
            if version == engine.VERSION and follow(states, store, str(cursor)).start:
                self._stamps, self._checksums = _stamps(folder), {}
                if self._sum_up() == checksums:
                    self._cursor = cursor
                    return engine.open_index(folder)
        remove_folder(folder.parent)
        folder.mkdir(parents=True)
        self._cursor, self._stamps, self._checksums = "", {}, {}
        return engine.open_index(folder)

    def _sum_up(self) -> dict[str, str]:
        stamps, known = _stamps(self._folder), self._checksums
        self._checksums = {
            name: known[name] if name in known and self._stamps[name] == stamp else checksum_of(self._folder / name)
            for name, stamp in stamps.items()
        }
        self._stamps = stamps
        return self._checksums

    def _save(self) -> None:
        self._checksums.pop("meta.json", None)  # the only file that changes under its name
        (self._folder / _STATE).unlink(missing_ok=True)  # a kept view has a link to it
        (self._folder / _STATE).write_text(json.dumps([engine.VERSION, self._cursor, self._sum_up()]))


def _stamps(folder: Path) -> dict[str, tuple[int, int]]:
    with suppress(OSError), os.scandir(folder) as files:
        found = {each.name: each.stat() for each in files if each.name[0] != "." and each.name != _STATE}
        return {name: (status.st_size, status.st_mtime_ns) for name, status in found.items()}
    return {}
