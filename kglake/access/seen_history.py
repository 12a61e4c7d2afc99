"""An account's history: the commits that changed something it sees, as an index of the log and as triples."""

from __future__ import annotations

from bisect import bisect_left
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from kglake.access.ledger import Ledger, fingerprint
from kglake.access.sight import PLAIN_MESSAGE, SeenCommit, Sight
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

    def patch_if(self, entry: Entry, is_wanted: Callable[[Patch], bool]) -> Patch:
        """It asks about the whole first, since finding the visible part of a scan takes seconds."""
        return self._sight.patch(super().patch_if(entry, is_wanted))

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

    def contents(self) -> list[tuple[str, bool, int]]:
        """Each commit's id, whether its message is withheld, and the fingerprint of its triples."""
        return [(it.header.id, it.header.message == PLAIN_MESSAGE, self._told[it.header.id]) for it in self._entries]

    def hold(self, contents: list[tuple[str, bool, int]]) -> None:
        for name, is_plain, told in contents:
            entry = self._ledger.entries[name]
            if is_plain:
                entry = replace(entry, header=replace(entry.header, message=PLAIN_MESSAGE))
            self._entries.append(entry)
            self._by_id[name], self._told[name] = entry, told

    def retell(self, draft: Draft, first: int, end: int, *, is_copy: bool) -> None:
        """Bring these commits of the ledger up to date, here and in the history graph. A copy starts with them all."""
        digests = self._ledger.digests[first:end]
        if digests:
            del self._entries[bisect_left(self._entries, digests[0].entry.start, key=_start) :]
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
                _make_equal(draft, set() if told is None else _stored(draft.base, header), wanted)
                if not (seen and header.actor in self._actors):
                    actors.add(header.actor)
        self._actors = (self._actors - actors) | _settle_actors(draft, actors)

    def unsay(self, draft: Draft, start: int, end: int) -> None:
        """Take the commits between two offsets out of the history graph."""
        headers = [entry.header for entry in self.entries(end, start)]
        draft.remove_stored(quad for header in headers for quad in _stored(draft.base, header))
        _settle_actors(draft, {header.actor for header in headers})


class LayerHistory(SeenHistory):
    """It holds only the commits that the account sees otherwise than the `shared` view, which meanwhile only grows."""

    def __init__(self, ledger: Ledger, sight: Sight, shared: SeenHistory) -> None:
        super().__init__(ledger, sight)
        self._shared, self._merged, self._rows = shared, _Merged(shared._entries), shared._rows
        self._entries = cast(list[Entry], self._merged)
        self._by_id = cast(dict[str, Entry], ChainMap(self._merged.own, shared._by_id))

    def tell(self, draft: Draft, sight: Sight, numbers: Iterable[int]) -> None:
        """Give these commits of the ledger their place, here and in the history graph. They follow all earlier ones."""
        self._sight, merged, told = sight, self._merged, dict[str, Entry]()
        for digest in map(self._ledger.digests.__getitem__, numbers):
            if seen := sight.commit(digest):
                told[seen.header.id] = entry = Entry(seen.header, digest.entry.start, digest.entry.end)
                if entry != (theirs := self._shared._by_id.get(seen.header.id)):
                    merged.put(entry, is_new=theirs is None)
                _make_equal(draft, _stored(draft.base, entry.header), _quads(seen, self._before(entry)))
        for entry in told.values():
            at = bisect_left(merged, entry.end, key=_start)
            if at < len(merged) and (following := merged[at].header.id) not in told:
                link = COMMIT[following], PROV.wasInformedBy, COMMIT[entry.header.id], HISTORY_GRAPH
                _make_equal(draft, set(draft.base.match(*link[:2], None, HISTORY_GRAPH)), frozenset([link]))
        draft.add([quad for actor in {entry.header.actor for entry in told.values()} for quad in about_actor(actor)])

    def _before(self, entry: Entry) -> Term | None:
        at = bisect_left(self._merged, entry.start, key=_start)
        return COMMIT[self._merged[at - 1].header.id] if at else None


class _Merged(Sequence[Entry]):
    """The `shared` entries with an account's `own` among them or in their place, without a copy of the list."""

    def __init__(self, shared: list[Entry]) -> None:
        self._shared, self.own = shared, dict[str, Entry]()
        self._new: list[Entry] = []
        self._places: list[int] = []

    def put(self, entry: Entry, *, is_new: bool) -> None:
        self.own[entry.header.id] = entry
        if is_new:
            self._places.append(bisect_left(self._shared, entry.start, key=_start) + len(self._new))
            self._new.append(entry)

    def __len__(self) -> int:
        return len(self._shared) + len(self._new)

    def __getitem__(self, at: Any) -> Any:
        places = range(len(self))[at]
        if isinstance(places, range):
            return [self[each] for each in places]
        before = bisect_left(self._places, places)
        if self._places[before : before + 1] == [places]:
            return self._new[before]
        entry = self._shared[places - before]
        return self.own.get(entry.header.id, entry)


def _start(entry: Entry) -> int:
    return entry.start


def _make_equal(draft: Draft, stored: set[Quad], wanted: frozenset[Quad]) -> None:
    draft.remove_stored(stored - wanted)
    draft.add_new(wanted - stored)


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
