"""Remembers which changesets a mirror or the catalog has had. The record goes in each one's own commit."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kglake.features.changesets.names import Changeset, Place
from kglake.features.warehouse.design.model import MIRROR
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, offset_of, operation
from kglake.model.sources import check_name
from kglake.store.draft import Draft
from kglake.store.history import commit_time
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Quad, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL, RDF, RDFS, Namespace

CHANGESETS_GRAPH = Term("<urn:kglake:changesets>")
_RECORD = Namespace("urn:kglake:changeset:")


@dataclass(frozen=True)
class ChangesetRecord:
    """A changeset that was applied. `source` is None for the catalog, and `gap` is what is still missing before it."""

    name: str
    source: str | None
    commit: str
    time: datetime
    gap: str | None = None


def graph_of(source: str | None) -> Term:
    if source is None:
        return DEFAULT_GRAPH
    literal(source)  # refuses what is not Unicode
    return MIRROR[check_name(source, "A source's name (--source)")]


class Memory:
    """That of one graph. A record's IRI is a hash of what is asked about, so no question scans the records."""

    def __init__(self, view: View, graph: Term) -> None:
        self._view, self._graph = view, graph

    def _term(self, *words: str) -> Term:
        return _RECORD[hashlib.sha256("\n".join([self._graph, *words]).encode(errors="replace")).hexdigest()[:32]]

    def has(self, key: str, kinds: Sequence[str]) -> bool:
        """Not if it has got another file since."""
        parts = self._view.objects(self._term("changeset", key), KGL.changesetPart, CHANGESETS_GRAPH)
        return bool(parts) and set(map(text_of, parts)).issuperset(kinds)

    def has_patch(self, id: str) -> bool:
        records = self._view.subjects(KGL.patchId, literal(id), CHANGESETS_GRAPH)
        return any(_target(self._view, record) == self._graph for record in records)

    def _marks(self, place: Place) -> list[Quad]:
        """Those of its series. The likely one is tried first, since a listing steps over every mark ever removed."""
        series = self._term("series", place.series)
        likely = (series, KGL.latestChangeset, literal(place.name(place.number - 1)), CHANGESETS_GRAPH)
        return [likely] if self._view.has(*likely) else self._view.match(series, likely[1], None, CHANGESETS_GRAPH)

    def latest(self, place: Place) -> Place | None:
        """The highest that was applied in the series of this place."""
        places = (Place.of(text_of(mark[2])) for mark in self._marks(place))
        return max((each for each in places if each and each.series == place.series), default=None)

    def keep(self, draft: Draft, changeset: Changeset, key: str, latest: Place | None) -> None:
        pairs = [(RDF.type, KGL.Changeset), (RDFS.label, literal(changeset.name))]
        pairs += [(KGL.changesetPart, literal(kind)) for kind in changeset.kinds]
        for predicate, text in ((KGL.patchId, changeset.id), (KGL.previousPatch, changeset.previous)):
            pairs += [(predicate, literal(text))] if text else []
        pairs += [(KGL.appliedTo, self._graph)] if self._graph else []
        draft.add([(self._term("changeset", key), p, o, CHANGESETS_GRAPH) for p, o in pairs])
        if (place := changeset.place) and (latest is None or latest < place):
            series = self._term("series", place.series)
            draft.remove(self._marks(place))
            draft.add([(series, KGL.latestChangeset, literal(changeset.name), CHANGESETS_GRAPH)])


def _target(view: View, record: Term) -> Term:
    return view.object(record, KGL.appliedTo, CHANGESETS_GRAPH) or DEFAULT_GRAPH


@operation("POST", "/changesets/known", writes=False)
def known_changesets(session: Session, keys: Mapping[str, Sequence[str]], source: str | None = None) -> tuple[str, ...]:
    """Of changesets' keys, each with the kinds of its files, give those that need not be sent again."""
    graph = graph_of(source)
    with session.read() as view:
        return tuple(key for key, kinds in keys.items() if Memory(view, graph).has(key, kinds))


@operation("GET", "/changesets")
def list_changesets(
    session: Session, source: str | None = None, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[ChangesetRecord]:
    """List the changesets that were applied, oldest first: all, or those of one source."""
    check_limit(limit)
    start = offset_of(cursor)
    with session.read() as view:
        terms = (RDF.type, KGL.Changeset) if source is None else (KGL.appliedTo, graph_of(source))
        found = [record for term in view.subjects(*terms, CHANGESETS_GRAPH) if (record := _record(view, term))]
    found = sorted(_with_gaps(found), key=lambda each: each.time)
    end = start + limit
    return Page(tuple(found[start:end]), str(end) if end < len(found) else None)


def _record(view: View, term: Term) -> ChangesetRecord | None:
    commits = [
        (time, each) for each in view.subjects(KGL.changed, term, HISTORY_GRAPH) if (time := commit_time(view, each))
    ]
    if not commits:
        return None
    (time, commit), facts, graph = max(commits), view.describe(term, CHANGESETS_GRAPH), _target(view, term)
    gap = next(
        (text for text in map(text_of, facts[KGL.previousPatch]) if not Memory(view, graph).has_patch(text)), None
    )
    name = text_of(min(facts[RDFS.label], default=EMPTY))
    return ChangesetRecord(name, MIRROR(graph) if graph else None, COMMIT(commit), time, gap and f"the patch {gap}")


def _with_gaps(records: list[ChangesetRecord]) -> list[ChangesetRecord]:
    placed = sorted(
        (each.source or "", place, index) for index, each in enumerate(records) if (place := Place.of(each.name))
    )
    last: dict[tuple[str, str], Place] = {}
    for source, place, index in placed:
        if (earlier := last.get((source, place.series))) and (gap := place.missing_since(earlier)):
            records[index] = replace(records[index], gap=gap)
        last[source, place.series] = place
    return records
