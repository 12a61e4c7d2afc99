"""An account's history: the commits that changed something it sees, as an index of the log and as triples."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from kglake.access.ledger import Ledger, fingerprint
from kglake.access.sight import SeenCommit, Sight
from kglake.store.draft import Draft
from kglake.store.history import about_actor, about_change, about_commit
from kglake.store.log import Header, Record
from kglake.store.log_index import Entry, LogIndex
from kglake.store.patch import Patch
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, COMMIT, HISTORY_GRAPH, KGL, PROV


@dataclass(frozen=True)
class _SeenRecord(Record):
    sight: Sight

    def patch(self) -> Patch:
        return self.sight.patch(super().patch())


class SeenHistory(LogIndex):
    """Offsets are those of the whole log."""

    def __init__(self, ledger: Ledger, sight: Sight) -> None:
        super().__init__(ledger.log)
        self._ledger, self._sight = ledger, sight
        self._told: dict[str, int] = {}
        self._actors: set[str] = set()  # some that the history graph is known to declare

    def _catch_up(self, head: int) -> None:
        """`retell` does it."""

    def record(self, entry: Entry) -> Record:
        return _SeenRecord(entry.header, super().record(entry).body, entry.start, entry.end, self._sight)

    def about(self, entry: Entry, subjects: Collection[Term]) -> Patch:
        return self._sight.patch(super().about(entry, subjects))

    def records(self, start: int, end: int) -> Iterator[Record]:
        return map(self.record, self.entries(end, start))

    def after(self, name: str, head: int) -> int:
        """A reader may come back with a commit that has been hidden since. Whole ids cannot be guessed."""
        entry = self._ledger.entries.get(name)
        return entry.end if entry else super().after(name, head)

    @property
    def last_commit(self) -> Term | None:
        return COMMIT[self._entries[-1].header.id] if self._entries else None

    def retell(self, draft: Draft, first: int, end: int, *, is_copy: bool) -> None:
        """Bring these commits of the ledger up to date, here and in the history graph. A copy starts with them all."""
        digests = self._ledger.digests[first:end]
        if digests:
            del self._entries[bisect_left(self._entries, digests[0].entry.start, key=lambda entry: entry.start) :]
        actors = set()
        for digest in digests:
            header, seen, previous = digest.entry.header, self._sight.commit(digest), self.last_commit
            told = digest.told if is_copy else self._told.pop(header.id, None)
            wanted = _quads(seen, previous) if seen else frozenset()
            self._by_id.pop(header.id, None)
            if seen:
                self._entries.append(entry := Entry(seen.header, digest.entry.start, digest.entry.end))
                self._by_id[header.id], self._told[header.id] = entry, fingerprint(wanted)
            if told != self._told.get(header.id):
                stored = set() if told is None else _stored(draft.base, header)
                draft.remove_stored(stored - wanted)
                draft.add_new(wanted - stored)
                if not (seen and header.actor in self._actors):
                    actors.add(header.actor)
        self._actors = (self._actors - actors) | _settle_actors(draft, actors)

    def unsay(self, draft: Draft, start: int, end: int) -> None:
        """Take the commits between two offsets out of the history graph."""
        headers = [entry.header for entry in self.entries(end, start)]
        draft.remove_stored(quad for header in headers for quad in _stored(draft.base, header))
        _settle_actors(draft, {header.actor for header in headers})


def _quads(seen: SeenCommit, previous: Term | None) -> frozenset[Quad]:
    commit = COMMIT[seen.header.id]
    quads = set(about_commit(seen.header, previous, seen.changed))
    for record in seen.records:
        quads.update(about_change(record.iri, commit, record.resource, record.predicate, record.values))
    return frozenset(quads)


def _stored(view: View, header: Header) -> set[Quad]:
    commit = COMMIT[header.id]
    subjects = [commit, *view.subjects(KGL.inCommit, commit, HISTORY_GRAPH)]
    return {quad for subject in subjects for quad in view.match(subject, g=HISTORY_GRAPH)}


def _settle_actors(draft: Draft, actors: set[str]) -> set[str]:
    """Declare those that have a commit, and no others. Gives the former."""

    def is_history(quad: Quad) -> bool:
        return quad[3] == HISTORY_GRAPH

    active = {actor for actor in actors if draft.finds(None, PROV.wasAssociatedWith, AGENT[actor], is_history)}
    for actor in actors:
        (draft.add if actor in active else draft.remove)(about_actor(actor))
    return active
