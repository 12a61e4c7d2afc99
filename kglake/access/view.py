"""An account's view: a store of its own, from which all that it may not see is absent.

The view takes asserted triples from the catalog, a subject at a time, and makes its own inferences, declarations and
history. So whatever reads it, SPARQL included, has nothing to filter.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from kglake.access.ledger import Ledger, is_shown
from kglake.access.rule import Account
from kglake.access.seen_history import SeenHistory
from kglake.access.sight import Sight
from kglake.errors import UnavailableError
from kglake.graph.builtin import ontology
from kglake.graph.collector import collector_paused
from kglake.graph.declarations import declaration, is_declaration, is_used, used_by
from kglake.graph.delta import Delta
from kglake.graph.draft import Draft
from kglake.graph.log import START, Header, Log, Position
from kglake.graph.log_index import LogIndex
from kglake.graph.marks import Asserted, mark_of, marked_graph
from kglake.graph.patch import Patch
from kglake.graph.repository import Repository
from kglake.graph.scratch import Scratch
from kglake.graph.shared_lock import SharedLock
from kglake.graph.states import Destination
from kglake.graph.store import Store
from kglake.graph.terms import Quad, Term
from kglake.graph.vocabulary import CONTENT_GRAPH, HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, RDF, STATE_GRAPH
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings

# Subjects read at a time. Writers wait that long, and a removal of this size is still inferred incrementally.
_CHUNK = 2500
# Deleting a triple costs about three times as much as loading one.
_MOST_HIDDEN_IN_A_COPY = 0.25
_MADE_HERE = (HISTORY_GRAPH, ONTOLOGY_GRAPH, STATE_GRAPH)


class AccountView:
    """Its folder goes when the last user of it does."""

    def __init__(self, source: Repository, ledger: Ledger, account: Account, settings: Settings) -> None:
        self.home, self.ledger, self.sight = source.home, ledger, Sight(ledger, account)
        self._history = SeenHistory(ledger, self.sight)
        self.index: LogIndex = self._history
        self.head = Position("", START)
        self.last_commit: Term | None = None
        self._is_broken = False
        self._settings = replace(settings, inference_triples=10**9, inference_seconds=1e9)  # the catalog passed them
        self._reasoner = Reasoner(self._settings)
        self._lock = SharedLock()
        self._digested: int | None = None
        self._scratch = Scratch(source.home.cache / "views")
        self._stores: list[Store] = []
        self.close = weakref.finalize(self, _discard, self._stores, self._scratch)

    @property
    def store(self) -> Store:
        return self._stores[0]

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self._lock.shared():
            self._refuse_broken()
            yield self.store

    def is_usable(self) -> bool:
        return not self._is_broken and self._scratch.path.exists()

    def _refuse_broken(self) -> None:
        if self._is_broken:
            raise UnavailableError("Your view of the catalog could not be brought up to date. Try again.")

    def trail(self) -> tuple[Path, Position]:
        return self._trail.path, Position(self._trail.epoch, self._trail_end)

    def locate(self, at: str | None) -> Destination:
        offset = self.head.offset if at is None else self.index.offset(at, self.head.offset)
        past = None if at is None else self._back_to(offset)
        detour = Patch.of(past.removed, past.added) if past else None
        return Destination(Position(self.head.epoch, offset), self._trail_end, detour)

    def between(self, start: int, end: int) -> Delta:
        old, new = self._back_to(start), self._back_to(end)
        return Delta.of(
            (old.added - new.added) | (new.removed - old.removed), (new.added - old.added) | (old.removed - new.removed)
        )

    def _back_to(self, offset: int) -> Draft:
        """The change that makes the present a past state."""
        draft, since = Draft(self.store), Delta.across(self.index.records(offset, self.head.offset))
        draft.retract_quads(since.added | since.bookkeeping_added)
        draft.assert_quads(since.removed | since.bookkeeping_removed)
        _finish(draft, Reasoner(self._settings), used_by(since.removed))
        self._history.unsay(draft, offset, self.head.offset)
        return draft

    def catch_up(self, source: Repository) -> None:
        if self.head == source.head:
            return
        with self._lock.exclusive(), collector_paused():
            self._refuse_broken()
            try:
                if self.head != source.head:
                    self._follow(source)
            except BaseException:
                self._is_broken = True
                raise

    def _follow(self, source: Repository) -> None:
        """Large changes are read while writers go on, until what is left is small enough to read in one state."""
        is_new, is_copy, is_large = self._digested is None, False, False
        retell = self._digested or 0
        while True:
            self.ledger.follow(source.head.offset)
            with source.read() as whole:
                if source.head.epoch != self.ledger.log.epoch:
                    raise UnavailableError("The catalog was purged while the request waited. Try again.")
                head = source.head
                self.ledger.follow(head.offset)
                if self._digested is None:
                    stale, is_copy = self._start(whole)
                else:
                    stale, first = self._stale(whole, self._digested)
                    retell = min(retell, first)
                self._digested = len(self.ledger.digests)
                wanted = self._seen(whole, stale) if len(stale) <= _CHUNK else None
            if wanted is not None:
                break
            is_large = True
            ordered = sorted(stale)
            for start in range(0, len(ordered), _CHUNK):
                with source.read() as whole:
                    wanted = self._seen(whole, chunk := ordered[start : start + _CHUNK])
                self._apply(self._made_equal(chunk, wanted))
        draft = self._made_equal(stale, wanted, self.ledger.declared.copy() if is_copy else ())
        self._history.retell(draft, retell, self._digested, is_copy=is_copy)
        patch = self._apply(draft)
        if is_large and not is_copy:
            self.store.oxigraph.optimize()  # each bulk load left a file for every read to look into
        if is_new or is_large:
            self._trail, self._trail_end = Log.write(self._scratch.path / "trail"), START
        elif draft:
            self._trail_end = self._trail.append(self._trail_end, _STEP, patch, durable=False)
        self.head, self.last_commit = head, self._history.last_commit

    def _start(self, whole: Store) -> tuple[set[Term], bool]:
        """Open the store, from the smaller side. Gives the subjects to bring in line, and whether it is a copy."""
        ledger, path = self.ledger, self._scratch.path / "store"
        self.sight.reconsider(ledger.access)
        hidden = set(filter(self.sight.hides, ledger.guard_of))
        is_copy = len(hidden) <= len(ledger.subjects) * _MOST_HIDDEN_IN_A_COPY
        if is_copy:
            whole.checkpoint(path)
        self._stores.append(store := Store(path))
        if is_copy:
            store.apply(Patch.of([*store.match(g=CONTENT_GRAPH), *store.match(g=STATE_GRAPH)], []))
            return hidden | _naming(whole, hidden), True
        store.apply(Patch.of([], [*ontology(), *whole.match(ONTOLOGY_GRAPH, KGL.reasonedWith, None, HISTORY_GRAPH)]))
        return ledger.subjects - hidden, False

    def _stale(self, whole: Store, digested: int) -> tuple[set[Term], int]:
        """The subjects that the new commits may show otherwise, and the first commit that they may."""
        ledger, news = self.ledger, self.ledger.digests[digested:]
        turned = self.sight.reconsider({guard for digest in news for guard in digest.regranted})
        moved = {term for digest in news for term in digest.reguarded}.union(*(ledger.members[each] for each in turned))
        older = {term for term in moved if ledger.first.get(term, digested) < digested}
        changed = {each for digest in news for each in digest.subjects() if not self.sight.hides(each)}
        return changed | older | _naming(whole, older), min(map(ledger.first.__getitem__, older), default=digested)

    def _seen(self, whole: Store, subjects: Iterable[Term]) -> set[Quad]:
        visible = (subject for subject in subjects if not self.sight.hides(subject))
        return set(filter(self.sight.sees, _asserted_about(whole, visible)[0]))

    def _made_equal(self, subjects: Iterable[Term], wanted: set[Quad], declared: Collection[Term] = ()) -> Draft:
        draft, (held, inferred) = Draft(self.store), _asserted_about(self.store, subjects)
        new = wanted - held
        draft.remove_stored(filter(is_shown, held - wanted))
        draft.remove_stored(map(mark_of, new & inferred))
        draft.add_new(new - inferred)
        _finish(draft, self._reasoner, used_by(new), declared)
        return draft

    def _apply(self, draft: Draft) -> Patch:
        patch = Patch.of(draft.removed, draft.added)
        if draft:
            self.store.apply(patch)
        return patch


_STEP = Header("", datetime.fromtimestamp(0, UTC), "", "")


def _discard(stores: list[Store], scratch: Scratch) -> None:
    stores.clear()
    scratch.remove()


def _asserted_about(store: Store, subjects: Iterable[Term]) -> tuple[set[Quad], set[Quad]]:
    """The quads of these subjects that a view may take, and those that are only inferred."""
    quads, inferred = set(), set()
    for subject in subjects:
        for quad in store.match(subject, g=None):
            if not quad[3]:
                quads.add(quad)
            elif (graph := marked_graph(quad[3])) is not None:
                inferred.add((*quad[:3], graph))
            elif quad[3] not in _MADE_HERE:
                quads.add(quad)
    return quads - inferred, inferred


def _naming(store: Store, terms: Iterable[Term]) -> set[Term]:
    """The subjects of the quads that name these terms in another place."""
    return {
        quad[0]
        for term in terms
        for quad in (*store.match(o=term, g=None), *store.match(p=term, g=None), *store.match(g=term))
        if quad[3] != HISTORY_GRAPH
    }


def _finish(draft: Draft, reasoner: Reasoner, used: set[Term], others: Collection[Term] = ()) -> None:
    """Declare exactly what is in use, so that a hidden use changes nothing, and then infer."""
    for term in used_by(draft.removed).union(used, others):
        said = Asserted(draft).match(term)
        replaced = {quad[1] for quad in said if not is_declaration(quad)} - {RDF.type}
        wanted = declaration(term) if term in used or is_used(draft, term) else set()
        wanted = {quad for quad in wanted if quad[1] not in replaced}
        draft.retract_quads(set(filter(is_declaration, said)) - wanted)
        draft.assert_quads(wanted.difference(said))
    if draft:
        reasoner.infer(draft)
