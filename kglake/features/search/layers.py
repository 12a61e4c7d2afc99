"""An account's search index: that of the view which it shares, with the entries of its own layer.

A tantivy index is a list of segments that never change. So the account's is made of hard links to the shared index's
segments and to one of its own, and ranks all hits together as any index does.
"""

from __future__ import annotations

import json
import tempfile
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tantivy import Index, Query, Searcher

from kglake.access.shared_view import SharedView
from kglake.access.view import AccountView
from kglake.errors import StorageError, UnavailableError
from kglake.features.search import engine
from kglake.features.search.changes import units_changed
from kglake.features.search.entries import Entry, Reader
from kglake.features.search.results import Facet
from kglake.store.links import TEMPORARY, link_file
from kglake.store.log import PURGED
from kglake.store.patch import Patch
from kglake.store.scratch import remove_folder
from kglake.store.states import States
from kglake.store.terms import Term
from kglake.store.vocabulary import KGL

if TYPE_CHECKING:
    from kglake.features.search.follower import Follower

T = TypeVar("T")

_SEGMENTS = "meta.json"
_WRITER_BYTES = 15_000_000  # the least that tantivy takes
# Each open index has a thread and dozens of mapped files. Opening one again takes a few milliseconds.
_MOST_OPEN = 64

_open: dict[Path, Index] = {}  # in the order of use


class _Folder:
    """One beside a shared view's patch log, which goes with the last user of this."""

    def __init__(self, shared: SharedView) -> None:
        self.path = Path(tempfile.mkdtemp(TEMPORARY, dir=shared.patch_log()[0].parent))
        weakref.finalize(self, _forget, self.path)

    def searcher(self) -> Searcher:
        index = _open.pop(self.path, None) or engine.open_index(self.path)
        _open[self.path] = index
        for path in list(_open)[:-_MOST_OPEN]:
            _open.pop(path, None)
        return index.searcher()

    def write(self, change: Callable[..., object]) -> None:
        writer = engine.open_index(self.path).writer(_WRITER_BYTES, 1)
        try:
            change(writer)
            writer.commit()
        finally:
            writer.wait_merging_threads()

    def link_from(self, other: Path) -> None:
        for file in other.iterdir():
            if file.name[0] != "." and not (self.path / file.name).exists():
                link_file(file, self.path / file.name)


def _forget(path: Path) -> None:
    _open.pop(path, None)
    remove_folder(path)


class LayeredIndex:
    def __init__(self, follower_of: Callable[[States], Follower]) -> None:
        self._follower_of, self._lock = follower_of, threading.RLock()
        self._made_from: tuple[object, Patch] | None = None
        self._joined: _Folder | None = None
        self._own: tuple[int, _Folder] | None = None  # with a hash of its entries
        self._overview: tuple[Facet, ...] | None = None

    def overview(self, states: States) -> tuple[Facet, ...]:
        def count(follower: Follower, shared: SharedView, layer: Patch | None) -> tuple[Facet, ...]:
            if layer is None:
                return follower.overview(shared)
            joined = self._join(states, follower, shared, layer)
            if self._overview is None:
                self._overview = engine.overview(joined.searcher())
            return self._overview

        return self._as_seen(states, count)

    def caught_up(self, states: States) -> Searcher:
        def searcher(follower: Follower, shared: SharedView, layer: Patch | None) -> Searcher:
            return self._join(states, follower, shared, layer).searcher() if layer else follower.caught_up(shared)

        return self._as_seen(states, searcher)

    def with_later(self, earlier: AccountView, written: list[Patch], present: AccountView) -> Searcher:
        """The index of an earlier view, with what the account has `written` since as its `present` view has that."""

        def searcher(follower: Follower, shared: SharedView, layer: Patch | None) -> Searcher:
            patches = [layer, *written] if layer else written
            touched = Patch(b"".join(it.removed for it in patches), b"".join(it.added for it in patches))
            return self._join(present, follower, shared, touched).searcher()

        return self._as_seen(earlier, searcher)

    def _as_seen(self, view: States, read: Callable[[Follower, SharedView, Patch | None], T]) -> T:
        """The shared index follows later commits meanwhile, so the account's rights are checked again afterwards."""
        assert isinstance(view, AccountView)
        with self._lock:
            while True:
                with view.read():
                    shared, key, layer = view.shared, view.shared.key, view.layer
                try:
                    found = read(self._follower_of(shared), shared, layer)
                except (OSError, ValueError) as error:  # tantivy raises the second for every fault of its files
                    self._made_from = self._own = None
                    if not shared.patch_log()[0].exists():
                        raise UnavailableError(PURGED) from None
                    raise StorageError(f"Cannot write the search index in {view.home.cache}: {error}") from error
                with view.read():
                    if view.shared is shared and shared.key is key:
                        return found

    def _join(self, view: States, follower: Follower, shared: SharedView, layer: Patch) -> _Folder:
        with follower.unchanged(shared) as (searcher, folder, edition):
            if self._joined and self._made_from == (edition, layer):
                return self._joined
            (joined := _Folder(shared)).link_from(folder)
        with view.read() as store:
            units = sorted(
                units_changed(lambda terms: [(store, list(terms))], layer.quads(), searcher, store.has(p=KGL.owner))
            )
            reader = Reader(store, {})
            entries = [(unit, entry) for unit in units for entry in reader.entries(unit)]
        if outdated := [key for key in map(engine.key_of, units) if searcher.doc_freq("unit", key)]:
            query = Query.term_set_query(engine.SCHEMA, "unit", outdated)
            joined.write(lambda writer: writer.delete_documents_by_query(query))
        # A writer of the joined index would merge the shared segments into copies, so the lists are joined by hand.
        own = self._own_index(shared, entries).path
        joined.link_from(own)
        listed = json.loads((joined.path / _SEGMENTS).read_bytes())
        listed["segments"] += json.loads((own / _SEGMENTS).read_bytes())["segments"]
        (joined.path / _SEGMENTS).unlink()
        (joined.path / _SEGMENTS).write_text(json.dumps(listed))
        self._joined, self._made_from, self._overview = joined, (edition, layer), None
        return joined

    def _own_index(self, shared: SharedView, entries: list[tuple[Term, Entry]]) -> _Folder:
        told = hash(repr(entries))
        if not (self._own and self._own[0] == told and self._own[1].path.exists()):
            documents = [engine.document(unit, entry) for unit, entry in entries]
            (folder := _Folder(shared)).write(lambda writer: list(map(writer.add_document, documents)))
            self._own = told, folder
        return self._own[1]
