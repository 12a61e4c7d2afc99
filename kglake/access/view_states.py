"""What every view has, be it shared or an account's: a store from which all that is hidden is absent, and its past.

A view takes asserted triples from the catalog, and makes its own inferences, declarations and history.
So whatever reads it, SPARQL included, has nothing to filter.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from kglake.access.inherited import Rewind, from_hidden_in, put_inherited, with_ruled_tags
from kglake.access.ledger import Ledger
from kglake.access.seen_history import SeenHistory
from kglake.access.sight import Sight
from kglake.access.view_drafts import finish
from kglake.errors import UnavailableError
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.delta import Delta
from kglake.store.draft import Draft
from kglake.store.log import PURGED, START, Header, Position
from kglake.store.log_index import LogIndex
from kglake.store.patch import Patch
from kglake.store.repository import Repository, passing_copy
from kglake.store.shared_lock import SharedLock
from kglake.store.states import Destination
from kglake.store.store import Store
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL

# The header of each record in a view's patch log.
STEP = Header("", datetime.fromtimestamp(0, UTC), "", "")


@dataclass(frozen=True)
class Held:
    """Stands for a repository whose `read` the caller is inside."""

    store: Store
    head: Position

    @contextmanager
    def read(self) -> Iterator[Store]:
        yield self.store


class Source:
    """The catalog as the views of one cache read it: in its present state, or in the one at which it was stopped.

    A home that is not served is opened anew after each pause, and so gets another `repository`.
    """

    def __init__(self, repository: Repository) -> None:
        self.repository, self.home = repository, repository.home
        self.stopped_at: Held | None = None

    def stop(self) -> bool:
        """In the writer's turn. Says whether the disk took a checkpoint, which goes with the last view."""
        weakref.finalize(self, (stack := ExitStack()).close)
        with self.repository.read() as store:
            if copy := stack.enter_context(passing_copy(self.home, store)):
                self.stopped_at = Held(copy, self.repository.head)
        return bool(copy)

    def _stop_before(self, head: Position) -> Held | None:
        """A purge shows through, so that views refuse to go on."""
        stop = self.stopped_at
        return stop if stop and stop.head.epoch == head.epoch else None

    @property
    def head(self) -> Position:
        stop = self._stop_before(head := self.repository.head)
        return stop.head if stop else head

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self.repository.read() as store:
            stop = self._stop_before(self.repository.head)
            yield stop.store if stop else store


class ViewStates:
    store: Store
    sight: Sight
    history: SeenHistory
    index: LogIndex

    def __init__(self, source: Source, ledger: Ledger, settings: Settings) -> None:
        self._source, self.home, self.ledger = source, source.home, ledger
        self.head = Position("", START)
        self.last_commit: Term | None = None
        self._digested = 0
        self._last_detour: tuple[int, Patch | None] | None = None
        self._settings = replace(settings, inference_triples=10**9, inference_seconds=1e9)  # the catalog passed them
        self._lock = SharedLock()

    def _arrive(self, head: Position) -> None:
        self.head, self.index, self.last_commit = head, self.history, self.history.last_commit
        self._last_detour = None

    def _way_to(self, at: str | None, patch_log_end: int) -> Destination:
        offset = self.head.offset if at is None else self.index.offset(at, self.head.offset)
        detour = None if at is None else self._detour_to(offset)
        return Destination(Position(self.head.epoch, offset), patch_log_end, detour)

    def _detour_to(self, offset: int) -> Patch | None:
        """The last one is kept until the next commit, since a page asks about one state several times."""
        if not (last := self._last_detour) or last[0] != offset:
            rewind, hides = Rewind(self.ledger.log, offset), self.sight.hides
            with self._catalog(self._source, rewind) as then:
                inherited, has_rules = from_hidden_in(then, hides, rewind.changed), then.has(p=KGL.ruleClause)
            past = self._back_to(offset, inherited, partial(self._catalog, self._source, rewind) if has_rules else None)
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
    def _catalog(self, source: Source | Held, rewind: Rewind) -> Iterator[View]:
        with source.read() as whole:
            refuse_purged(source, self.ledger)
            yield rewind.of(whole, source.head.offset)

    def _finished(
        self,
        draft: Draft,
        step: Callable[[Draft], None],
        ruled: Callable[[], AbstractContextManager[View]] | None,
        doubted: set[Term] | None,
    ) -> Draft:
        """`ruled` gives the catalog in the state that the draft makes, if it has rules in that state."""
        if ruled:
            return with_ruled_tags(draft, step, ruled, self.sight.hides, doubted)
        step(draft)
        return draft

    def _back_to(
        self,
        offset: int,
        inherited: dict[Term, set[Term]],
        ruled: Callable[[], AbstractContextManager[View]] | None = None,
    ) -> Draft:
        """The change that makes the present a past state, in which these fields had these tags from hidden ones."""
        draft, since = Draft(self.store), Delta.across(self.index.records(offset, self.head.offset))
        draft.retract_quads(since.added | since.bookkeeping_added)
        draft.assert_quads(since.removed | since.bookkeeping_removed)
        put_inherited(draft, inherited)
        draft = self._finished(draft, partial(finish, reasoner=Reasoner(self._settings)), ruled, set(inherited))
        self.history.unsay(draft, offset, self.head.offset)
        return draft


def refuse_purged(source: Source | Held, ledger: Ledger) -> None:
    if source.head.epoch != ledger.log.epoch:
        raise UnavailableError(PURGED)
