"""An account's view: a store of its own, from which all that it may not see is absent.

The view takes asserted triples from the catalog, and makes its own inferences, declarations and history.
So whatever reads it, SPARQL included, has nothing to filter.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path

import pyoxigraph as ox

from kglake.access.inherited import Rewind, from_hidden, from_hidden_in, put_inherited, with_ruled_tags
from kglake.access.ledger import Digest, Ledger, is_shown
from kglake.access.rule import Account
from kglake.access.seen_history import SeenHistory
from kglake.access.sight import Sight
from kglake.access.veils import veil_of
from kglake.access.view_drafts import asserted_about, changed, finish, made_equal, naming
from kglake.errors import UnavailableError
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.builtin import ontology
from kglake.store.collector import collector_paused
from kglake.store.delta import Delta, fold_in
from kglake.store.draft import Draft
from kglake.store.log import PURGED, START, Header, Log, Position
from kglake.store.log_index import LogIndex
from kglake.store.patch import Patch
from kglake.store.repository import Repository
from kglake.store.scratch import Workplace
from kglake.store.shared_lock import SharedLock
from kglake.store.states import Destination
from kglake.store.store import Copy, Store
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import CONTENT_GRAPH, HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, STATE_GRAPH

# Subjects read at a time. Writers wait that long, and a removal of this size is still inferred incrementally.
_CHUNK = 2500
_BATCH_QUADS = 100_000
# Deleting a triple costs about five times as much as loading one.
_MOST_HIDDEN_IN_A_COPY = 0.15


class AccountView:
    """Its folder goes when the last user of it does."""

    def __init__(self, source: Repository, ledger: Ledger, account: Account, settings: Settings) -> None:
        self.home, self.ledger, self.sight = source.home, ledger, Sight(ledger, account)
        self._source = weakref.proxy(source)
        self._history = SeenHistory(ledger, self.sight)
        self.index: LogIndex = self._history
        self.head = Position("", START)
        self.last_commit: Term | None = None
        self._is_broken = False
        self._last_detour: tuple[int, Patch | None] | None = None
        self._settings = replace(settings, inference_triples=10**9, inference_seconds=1e9)  # the catalog passed them
        self._reasoner = Reasoner(self._settings)
        self._lock = SharedLock()
        self._digested = self._batches = 0
        self._scratch = Workplace(source.home, "views")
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
        return not self._is_broken and self._scratch.is_usable()

    def _refuse_broken(self) -> None:
        if self._is_broken:
            raise UnavailableError("Your view of the catalog could not be brought up to date. Try again.")

    def patch_log(self) -> tuple[Path, Position]:
        return self._patch_log.path, Position(self._patch_log.epoch, self._patch_log_end)

    def locate(self, at: str | None) -> Destination:
        offset = self.head.offset if at is None else self.index.offset(at, self.head.offset)
        detour = None if at is None else self._detour_to(offset)
        return Destination(Position(self.head.epoch, offset), self._patch_log_end, detour)

    def _detour_to(self, offset: int) -> Patch | None:
        """The last one is kept until the next commit, since a page asks about one state several times."""
        if not (last := self._last_detour) or last[0] != offset:
            rewind, hides = Rewind(self.ledger.log, offset), self.sight.hides
            with self._catalog(rewind) as then:
                inherited, has_rules = from_hidden_in(then, hides, rewind.changed), then.has(p=KGL.ruleClause)
            past = self._back_to(offset, inherited, rewind if has_rules else None)
            self._last_detour = last = offset, Patch.of(past.removed, past.added) if past else None
        return last[1]

    def between(self, start: int, end: int) -> Delta:
        # Tags from hidden sources are left out of both, or a revert would try to write them.
        none = {field: set[Term]() for field in self.store.subjects(KGL.tagFromHidden, None)}
        old, new = self._back_to(start, none), self._back_to(end, none)
        return Delta.of(
            (old.added - new.added) | (new.removed - old.removed), (new.added - old.added) | (old.removed - new.removed)
        )

    @contextmanager
    def _catalog(self, rewind: Rewind) -> Iterator[View]:
        with self._source.read() as whole:
            self._refuse_purged(self._source)
            yield rewind.of(whole, self._source.head.offset)

    def _finished(
        self, draft: Draft, step: Callable[[Draft], None], ruled: Rewind | None, doubted: set[Term] | None
    ) -> Draft:
        """`ruled` leads to the state that the draft makes, if the catalog has rules in that state."""
        if ruled:
            return with_ruled_tags(draft, step, partial(self._catalog, ruled), self.sight.hides, doubted)
        step(draft)
        return draft

    def _refuse_purged(self, source: Repository) -> None:
        if source.head.epoch != self.ledger.log.epoch:
            raise UnavailableError(PURGED)

    def _back_to(self, offset: int, inherited: dict[Term, set[Term]], ruled: Rewind | None = None) -> Draft:
        """The change that makes the present a past state, in which these fields had these tags from hidden ones."""
        draft, since = Draft(self.store), Delta.across(self.index.records(offset, self.head.offset))
        draft.retract_quads(since.added | since.bookkeeping_added)
        draft.assert_quads(since.removed | since.bookkeeping_removed)
        put_inherited(draft, inherited)
        draft = self._finished(draft, partial(finish, reasoner=Reasoner(self._settings)), ruled, set(inherited))
        self._history.unsay(draft, offset, self.head.offset)
        return draft

    def catch_up(self, source: Repository) -> None:
        if self.head == source.head:
            return
        with self._lock.exclusive(), collector_paused():
            self._refuse_broken()
            try:
                if self.head != source.head:
                    self._last_detour = None
                    self._follow(source)
            except BaseException:
                self._is_broken = True
                raise

    def _follow(self, source: Repository) -> None:
        """Commits that change no permission are replayed. Otherwise the subjects in doubt are read again.

        Many of those are read while writers go on, until what is left is small enough to read in one state.
        """
        ledger, is_new, is_copy, draft = self.ledger, not self._stores, False, None
        retell, batches, inherited = self._digested, self._batches, dict[Term, set[Term]]()
        doubted: set[Term] | None = set()
        while draft is None:
            ledger.follow(source.head.offset)
            with source.read() as whole:
                self._refuse_purged(source)
                head, first = source.head, self._digested
                ledger.follow(head.offset)
                self._digested, news = len(ledger.digests), ledger.digests[first:]
                turned = self._turned(news, first)
                retell = min([retell, *(ledger.first[term] for term in turned)])
                hidden = {term for digest in news for term in digest.named if self.sight.hides(term)}
                if not self._stores and (is_copy := self._open(whole, len(hidden))):
                    stale = naming(whole, hidden)
                elif turned or self._batches > batches:
                    stale = naming(whole, turned).union(*(digest.subjects() - hidden for digest in news))
                else:
                    stale = None
                retagged = (term for digest in news for term in chain(digest.subjects(), digest.retagged))
                inherited |= from_hidden(whole, self.store, self.sight.hides, None if turned or not first else retagged)
                ruled = Rewind(ledger.log, head.offset) if whole.has(p=KGL.ruleClause) else None
                is_known = doubted is not None and first and not turned
                doubted = {*(doubted or ()), *(it for each in news for it in each.retagged)} if is_known else None
                wanted = self._seen(whole, stale) if stale is not None and len(stale) <= _CHUNK else None
            if stale is None:
                draft = self._replay(news, hidden)
            elif wanted is not None:
                draft = made_equal(self.store, stale, wanted)
            else:
                self._take_in_chunks(source, sorted(stale))
        put_inherited(draft, inherited)
        step = partial(finish, reasoner=self._reasoner, others=ledger.declared.copy() if is_copy else ())
        draft = self._finished(draft, step, ruled, doubted if self._batches == batches else None)
        self._history.retell(draft, retell, self._digested, is_copy=is_copy)
        patch = Patch.of(draft.removed, draft.added)
        if draft:
            self.store.apply(patch)
        if is_new or self._batches > batches:
            self._patch_log, self._patch_log_end = Log.write(self._scratch.path / "patches"), START
        elif draft:
            self._patch_log_end = self._patch_log.append(self._patch_log_end, _STEP, patch, durable=False)
        self.head, self.last_commit = head, self._history.last_commit

    def _open(self, whole: Store, hidden: int) -> bool:
        """Start the store from the smaller side. Says whether it is a copy of the whole."""
        path = self._scratch.path / "store"
        is_copy = hidden <= len(self.ledger.first) * _MOST_HIDDEN_IN_A_COPY and not self._scratch.is_away
        if is_copy:
            whole.checkpoint(path)
        self._stores.append(store := Copy(path))
        store.iris = whole.iris
        if is_copy:
            store.oxigraph.remove_graph(ox.NamedNode(CONTENT_GRAPH[1:-1]))
            store.apply(Patch.of(store.match(g=STATE_GRAPH), []))
        else:
            store.apply(
                Patch.of([], [*ontology(), *whole.match(ONTOLOGY_GRAPH, KGL.reasonedWith, None, HISTORY_GRAPH)])
            )
        return is_copy

    def _turned(self, news: list[Digest], first: int) -> set[Term]:
        """Apply the rule to the guards that new commits changed. Gives the older terms that may be hidden or shown."""
        ledger = self.ledger
        guards = self.sight.reconsider({guard for digest in news for guard in digest.regranted})
        moved = {term for digest in news for term in digest.reguarded}.union(*(ledger.members[each] for each in guards))
        if ledger.external_fields.sources:
            moved |= self.sight.reconsider_fields(moved.union(*(digest.named for digest in news)))
        if ledger.works.of:
            moved |= self.sight.reconsider_works(moved.union(*(digest.named for digest in news)))
        return {term for term in moved if ledger.first.get(term, first) < first}

    def _replay(self, news: list[Digest], hidden: set[Term]) -> Draft:
        """Stores the visible part of these commits, apart from the last batch, which it gives."""
        gone, come = set[Quad](), set[Quad]()
        for digest in news:
            if hidden.issuperset(digest.subjects()):
                continue
            if len(gone) + len(come) > _BATCH_QUADS:
                self._store_batch(changed(self.store, gone, come))
                gone, come = set(), set()
            delta = self.ledger.delta(digest)
            removed, added = (
                {quad for quad in chain(*parts) if hidden.isdisjoint((*quad, veil_of(quad))) and is_shown(quad)}
                for parts in ((delta.removed, delta.bookkeeping_removed), (delta.added, delta.bookkeeping_added))
            )
            fold_in(gone, come, removed, added)
        return changed(self.store, gone, come)

    def _take_in_chunks(self, source: Repository, subjects: list[Term]) -> None:
        for start in range(0, len(subjects), _CHUNK):
            with source.read() as whole:
                wanted = self._seen(whole, chunk := subjects[start : start + _CHUNK])
            self._store_batch(made_equal(self.store, chunk, wanted))

    def _seen(self, whole: Store, subjects: Iterable[Term]) -> set[Quad]:
        return set(filter(self.sight.sees, asserted_about(whole, filterfalse(self.sight.hides, subjects))))

    def _store_batch(self, draft: Draft) -> None:
        """Workers cannot follow it, and start again."""
        finish(draft, self._reasoner)
        self.store.apply(Patch.of(draft.removed, draft.added))
        self._batches += 1


_STEP = Header("", datetime.fromtimestamp(0, UTC), "", "")


def _discard(stores: list[Store], scratch: Workplace) -> None:
    stores.clear()
    scratch.remove()
