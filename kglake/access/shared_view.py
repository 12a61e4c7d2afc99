"""A view that accounts share: a store on disk, which holds what the rights in its key show."""

from __future__ import annotations

import pickle
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import pyoxigraph as ox

from kglake.access.clearance import QUADS_A_TERM, Clearance, Key, size_under
from kglake.access.inherited import Rewind, from_hidden, put_inherited
from kglake.access.kept_views import PATCHES, STORE, KeptView, Outline, Shelf, link_view, unpacked
from kglake.access.ledger import IN_NO_VIEW, LARGE_BYTES, Digest, Ledger
from kglake.access.seen_history import SeenHistory
from kglake.access.sight import SharedSight
from kglake.access.view_drafts import changed, finish, made_equal, naming, replayed, seen_about
from kglake.access.view_states import STEP, Held, Source, ViewStates, refuse_purged
from kglake.errors import UnavailableError
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.builtin import ontology
from kglake.store.collector import collector_paused
from kglake.store.draft import Draft
from kglake.store.heap import trim_heap
from kglake.store.log import START, Log, Position
from kglake.store.patch import Patch
from kglake.store.scratch import Workplace, remove_folder
from kglake.store.states import Destination
from kglake.store.store import Copy, Store
from kglake.store.terms import Term
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, SAMPLES_GRAPH, STATE_GRAPH

# Subjects read at a time. Writers wait that long, and a removal of this size is still inferred incrementally.
_CHUNK = 2500
_BATCH_QUADS = 100_000
# Deleting a triple costs about five times as much as loading one.
_DELETION, _MOST_HIDDEN_IN_A_COPY = 5, 0.15
# A longer patch log is started anew, and those who follow it start over.
_LONGEST_PATCH_LOG = 16_000_000
# A view is kept again once this many seconds of work on it would be lost.
WORTH_KEEPING = 1.0


class SharedView(ViewStates):
    """It changes only in its `turn`, and each change makes a new `version`. Its folder goes with its last user.

    `wanted` is the key that it is to have, and `members` are the accounts that count on that. It starts from one of
    the `others` or from the shelf, if that is less work than starting from the catalog.
    """

    sight: SharedSight

    def __init__(
        self, source: Source, ledger: Ledger, settings: Settings, shelf: Shelf, key: Key, others: list[SharedView]
    ) -> None:
        super().__init__(source, ledger, settings)
        self.wanted, self.members = key, weakref.WeakSet[Clearance]()
        self.has_had_members = False
        self.key: Key = frozenset()
        self.turn = threading.RLock()
        self.version = self.turnings = 0  # the second counts the changes that hid or showed older things
        # The accounts that have used it, and whether it has lost sight of something since its patch log began.
        self.names, self.is_narrowed = set[str](), False
        self.sight = SharedSight(ledger)
        self.history = SeenHistory(ledger, self.sight)
        self._shelf, self._others = shelf, others
        self._kept_as: Key | None = None
        self._unkept, self._batches, self._is_broken = 0.0, 0, False
        self._reasoner = Reasoner(self._settings)
        self._patch_log: Log | None = None
        self._scratch = Workplace(source.home, "views")
        self._stores: list[Copy] = []
        self.close = weakref.finalize(self, _discard, self._stores, self._scratch)

    @property
    def store(self) -> Store:  # type: ignore[override]
        return self._stores[0]

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self._lock.shared():
            self._refuse_broken()
            yield self.store

    def is_usable(self) -> bool:
        return not self._is_broken and self._scratch.is_usable()

    def _refuse_broken(self) -> None:
        if self._is_broken:
            raise UnavailableError("Your view of the catalog could not be brought up to date. Try again.")

    def patch_log(self) -> tuple[Path, Position]:
        assert self._patch_log
        return self._patch_log.path, Position(self._patch_log.epoch, self._patch_log_end)

    def patch_since(self, mark: Position, most: int) -> Patch | None:
        """Its net change since a place in its patch log, unless that is more than `most` bytes back."""
        assert self._patch_log
        if mark.epoch != self._patch_log.epoch or self._patch_log_end - mark.offset > most:
            return None
        records = self._patch_log.records(mark.offset, self._patch_log_end) if mark.offset < self._patch_log_end else ()
        return Patch.across(record.patch() for record in records)

    def locate(self, at: str | None) -> Destination:
        return self._way_to(at, self._patch_log_end)

    def is_behind(self, source: Source | Held) -> bool:
        return self.head != source.head or self.key is not self.wanted

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Keeps readers out. It comes after the `turn`, and before the catalog's `read`."""
        with self._lock.exclusive(), collector_paused():
            self._refuse_broken()
            yield

    def follow(self, source: Source | Held, name: str) -> None:
        """Inside `changing`, for the account of this name."""
        began, batches = time.monotonic(), self._batches
        try:
            if not self._stores:
                others, self._others = [each for each in self._others if each.version], []
                if origin := self._nearest([*others, *self._shelf.views(self.wanted)], name):
                    self.take_over(origin, name)
            if self.is_behind(source):
                self._follow(source)
        except BaseException:
            self._is_broken = True
            raise
        if self._batches > batches:
            trim_heap()
        self.version += 1
        self._unkept += time.monotonic() - began

    def admit(self, name: str) -> None:
        """In its `turn`. A search index weighs words by deleted entries too, so a newcomer needs one without."""
        if name not in self.names:
            if self.is_narrowed:
                with self.changing():
                    self._start_patch_log()
            self.names.add(name)

    def _start_patch_log(self) -> None:
        (path := self._scratch.path / PATCHES).parent.mkdir(exist_ok=True)
        self._patch_log, self._patch_log_end, self.is_narrowed = Log.write(path), START, False

    def keep(self, worked: float = 0.0, *, least: float = WORTH_KEEPING) -> None:
        """Put it on the shelf if the work on it, with what a follower has `worked`, has come to `least` seconds.

        The caller holds the home, and is inside no `read`.
        """
        self._unkept += worked
        if self._unkept >= least and self.version and not self._scratch.is_away:
            with self.turn:
                if self._unkept >= least and self.is_usable():
                    self._shelf.keep(self._source, self._scratch.path / "kept", self.copy_to, self._kept_as)
                    self._kept_as, self._unkept = self.key, 0.0
                    if worked >= WORTH_KEEPING:  # as for a search index, which reads the whole store
                        self._stores[0].free_cache()

    @property
    def commits(self) -> int:
        """How many of the ledger's it has taken in."""
        return self._digested

    @property
    def is_kept(self) -> bool:
        return self._kept_as == self.key

    def copy_to(self, folder: Path) -> Outline:
        with self.turn:
            if not self.is_usable():
                raise OSError("The view is lost")
            self.store.checkpoint(folder / STORE)
            link_view(self._scratch.path, folder)
            state = pickle.dumps((self.head.offset, self.sight.contents(), self.history.contents()))
            return Outline(self.key, frozenset(self.names), self.is_narrowed, self._digested, state)

    def take_over(self, origin: SharedView | KeptView, name: str) -> None:
        """Start as a copy of another view, unless that is damaged or gone. Nobody uses this one yet."""
        folder = self._scratch.path
        try:
            outline = origin.copy_to(folder)
            store, log = Copy(folder / STORE), Log(folder / PATCHES)
        except (OSError, RuntimeError):  # the second is Oxigraph's word for a corrupt store
            for made in folder.iterdir():
                remove_folder(made)
            return
        self._stores.append(store)
        with self._source.read() as whole:
            store.iris = whole.iris
        offset, sight, history = unpacked(outline.state)
        self.sight.hold(sight)
        self.history.hold(history)
        self.key = self.wanted if outline.key == self.wanted else outline.key
        self.names, self.is_narrowed, self._digested = set(outline.names), outline.is_narrowed, outline.commits
        self._patch_log, self._patch_log_end = log, log.path.stat().st_size
        if isinstance(origin, KeptView) and (outline.key == self.wanted or outline.names == {name}):
            self._kept_as = outline.key
        self._arrive(Position(self.ledger.log.epoch, offset))
        self.version += 1

    def _nearest(self, origins: Sequence[SharedView | KeptView], name: str) -> SharedView | KeptView | None:
        """By the quads to load, to delete and to index. Those of the commits that an origin lacks count too."""
        if not origins:
            return None
        ledger, key = self.ledger, self.wanted
        hidden = size_under(ledger, ledger.guards - {guard for guard, level in key if level == "r"})
        seen = max(QUADS_A_TERM * len(ledger.first) - hidden, 0)

        def work(origin: SharedView | KeptView) -> int:
            its = origin.outline if isinstance(origin, KeptView) else origin
            gained, lost = (size_under(ledger, dict(part)) for part in (key - its.key, its.key - key))
            is_index_lost = name not in its.names and bool(lost or its.is_narrowed)
            news = ledger.digests[its.commits :]
            named = QUADS_A_TERM * sum(len(digest.named) for digest in news if _is_large(digest))
            gained += named * seen // max(seen + hidden, 1)
            return gained + _DELETION * lost + (seen if is_index_lost else min(gained, seen))

        nearest = min(origins, key=work)
        return nearest if work(nearest) <= min(seen, _DELETION * hidden) + seen else None

    def _follow(self, source: Source | Held) -> None:
        """Small commits that change no permission are replayed. Otherwise the subjects in doubt are read again.

        Many of those are read while writers go on, until what is left is small enough to read in one state.
        """
        ledger, hides, is_copy, draft = self.ledger, self.sight.hides, False, None
        retell, batches, inherited = self._digested, self._batches, dict[Term, set[Term]]()
        doubted: set[Term] | None = set()
        while draft is None:
            ledger.follow(source.head.offset)
            with source.read() as whole:
                refuse_purged(source, ledger)
                head, first = source.head, self._digested
                ledger.follow(head.offset)
                self._digested, news = len(ledger.digests), ledger.digests[first:]
                turned = self._turned(news, first)
                retell = min([retell, *(ledger.first[term] for term in turned)])
                hidden = {term for digest in news for term in digest.named if hides(term)}
                if not self._stores and (is_copy := self._open(whole, len(hidden))):
                    stale = naming(whole, hidden)
                elif turned or self._batches > batches or any(map(_is_large, news)):
                    stale = naming(whole, turned).union(*(digest.subjects() - hidden for digest in news))
                else:
                    stale = None
                retagged = (term for digest in news for term in chain(digest.subjects(), digest.retagged))
                inherited |= from_hidden(whole, self.store, hides, None if turned or not first else retagged)
                has_rules = whole.has(p=KGL.ruleClause)
                is_known = doubted is not None and first and not turned
                doubted = {*(doubted or ()), *(it for each in news for it in each.retagged)} if is_known else None
                wanted = seen_about(whole, self.sight, stale) if stale is not None and len(stale) <= _CHUNK else None
            if stale is None:
                draft = self._replay(news, hidden)
            elif wanted is not None:
                draft = made_equal(self.store, stale, wanted)
            else:
                self._take_in_chunks(source, sorted(stale))
        put_inherited(draft, inherited)
        step = partial(
            finish, reasoner=self._reasoner, others=ledger.declared.copy() if is_copy else (), is_copy=is_copy
        )
        ruled = partial(self._catalog, source, Rewind(ledger.log, head.offset)) if has_rules else None
        draft = self._finished(draft, step, ruled, doubted if self._batches == batches else None)
        self.history.retell(draft, retell, self._digested, is_copy=is_copy)
        self._apply(draft)
        if not self._patch_log or self._patch_log_end > _LONGEST_PATCH_LOG:
            self._start_patch_log()
        self._arrive(head)

    def _open(self, whole: Store, hidden: int) -> bool:
        """Start the store from the smaller side. Says whether it is a copy of the whole."""
        path = self._scratch.path / STORE
        is_copy = hidden <= len(self.ledger.first) * _MOST_HIDDEN_IN_A_COPY and not self._scratch.is_away
        if is_copy:
            whole.checkpoint(path)
        self._stores.append(store := Copy(path))
        store.iris = whole.iris
        if is_copy:
            for graph in IN_NO_VIEW:
                store.oxigraph.remove_graph(ox.NamedNode(graph[1:-1]))
            store.apply(Patch.of(store.match(g=STATE_GRAPH), []))
        else:
            store.apply(
                Patch.of([], [*ontology(), *whole.match(ONTOLOGY_GRAPH, KGL.reasonedWith, None, HISTORY_GRAPH)])
            )
        return is_copy

    def _turned(self, news: list[Digest], first: int) -> set[Term]:
        """Take the key that is wanted, and the new commits. Gives the older terms that may be hidden or shown."""
        ledger, old, self.key = self.ledger, self.key, self.wanted
        levels = {} if old is self.key else {guard: "" for guard, _ in old - self.key} | dict(self.key - old)
        guards = self.sight.reconsider(levels, (guard for digest in news for guard in digest.regranted))
        moved = {term for digest in news for term in digest.reguarded}.union(*(ledger.members[each] for each in guards))
        if ledger.external_fields.sources:
            moved |= self.sight.reconsider_fields(moved.union(*(digest.named for digest in news)))
        if ledger.works.of:
            moved |= self.sight.reconsider_works(moved.union(*(digest.named for digest in news)))
        turned = {term for term in moved if ledger.first.get(term, first) < first}
        self.turnings += bool(turned)
        self.is_narrowed |= any(self.sight.hides(term) and self.store.has(term, g=None) for term in turned)
        return turned

    def _replay(self, news: list[Digest], hidden: set[Term]) -> Draft:
        """Stores the visible part of these commits, apart from the last batch, which it gives."""
        draft = None
        for gone, come in replayed(self.ledger, news, hidden, _BATCH_QUADS):
            if draft is not None:
                self._store_batch(draft)
            draft = changed(self.store, gone, come)
        assert draft is not None
        return draft

    def _take_in_chunks(self, source: Source | Held, subjects: list[Term]) -> None:
        for start in range(0, len(subjects), _CHUNK):
            with source.read() as whole:
                wanted = seen_about(whole, self.sight, chunk := subjects[start : start + _CHUNK])
            self._store_batch(made_equal(self.store, chunk, wanted))

    def _store_batch(self, draft: Draft) -> None:
        finish(draft, self._reasoner)
        self._apply(draft)
        self._batches += 1

    def _apply(self, draft: Draft) -> None:
        if not draft:
            return
        self.store.apply(patch := Patch.of(draft.removed, draft.added))
        if self._patch_log:
            self._patch_log_end = self._patch_log.append(self._patch_log_end, STEP, patch, durable=False)
        sampled = {quad[0] for quad in draft.removed if quad[3] == SAMPLES_GRAPH}
        self.is_narrowed |= any(not self.store.has(each, g=SAMPLES_GRAPH) for each in sampled)  # they were withheld


def _is_large(digest: Digest) -> bool:
    return digest.entry.end - digest.entry.start > LARGE_BYTES


def _discard(stores: list[Copy], scratch: Workplace) -> None:
    stores.clear()
    scratch.remove()
