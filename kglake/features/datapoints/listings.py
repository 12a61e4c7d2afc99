"""Looking at data points: `show`, `ls`, which searches, and `provenance`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from kglake.features.datapoints import hierarchy
from kglake.features.datapoints.tables import points_of, tables_of
from kglake.features.datapoints.terms import CLASSES, HOLDS, DataPointKind
from kglake.features.datapoints.values import key_of, shown
from kglake.frozen import FrozenDict
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.properties import PropertyValue
from kglake.model.refs import fold, ref_of, resolve
from kglake.model.titles import first_text, preferred, title_of
from kglake.store.history import commit_time
from kglake.store.marks import Asserted
from kglake.store.terms import EMPTY, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, COMMIT, DCAT, DCT, HISTORY_GRAPH, KGL, PROP, PROV, RDF, RDFS, shorten

_IN_AN_ENTRY = (DCT.title, RDFS.label, DCT.identifier, *{each for classes in CLASSES.values() for each in classes})
_ORIGINS = (DCT.provenance, DCT.source, DCT.creator, DCT.publisher, DCAT.previousVersion)


@dataclass(frozen=True)
class DataPointEntry:
    """One line of a listing. What has no `title` goes by its identifier or its IRI."""

    iri: str
    kind: DataPointKind
    title: str
    identifier: str | None


@dataclass(frozen=True)
class DataPoint(DataPointEntry):
    """`metadata` has the values of each standard key, and of other RDF properties. `properties` is the custom part.

    `tables` are the paths of the tables, files and folders that it or one of its distributions describes.
    """

    description: str | None
    metadata: Mapping[str, tuple[str, ...]]
    properties: Mapping[str, PropertyValue]
    tags: tuple[str, ...]
    owners: tuple[str, ...]
    parents: tuple[DataPointEntry, ...]
    members: tuple[DataPointEntry, ...]
    tables: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "metadata", FrozenDict(self.metadata))
        object.__setattr__(self, "properties", FrozenDict(self.properties))


def _entries(view: View, points: set[Term]) -> list[DataPointEntry]:
    entries = [
        DataPointEntry(text_of(each), kind, title_of(view, each), first_text(view, each, DCT.identifier))
        for each in points
        if (kind := hierarchy.kind_of(view, each))
    ]
    return sorted(entries, key=_order)


def _order(entry: DataPointEntry) -> str:
    return f"{list(CLASSES).index(entry.kind)} {fold(entry.title)[:200]}\t{entry.iri}"


def _key(predicate: Term) -> str:
    return key_of(predicate) or shorten(predicate).strip("<>")


def _is_metadata(predicate: Term) -> bool:
    return predicate != RDF.type and predicate not in HOLDS and predicate not in KGL and predicate not in PROP


@operation("GET", "/datapoints/show")
def show_datapoint(session: Session, name: str, at: str | None = None) -> DataPoint:
    """Show a data point, named by its IRI, identifier or title: now, or `at` a commit or a time."""
    return session.look(at, _shown, name)


def _shown(store: View, name: str) -> DataPoint:
    view = Asserted(store)
    point = hierarchy.resolve_point(view, name)
    facts = Facts(view, point)
    return DataPoint(
        **vars(_entries(view, {point})[0]),
        description=first_text(view, point, DCT.description),
        metadata={
            _key(p): tuple(sorted(shown(view, o) for o in values) if values[0][0] != '"' else _texts(view, values))
            for p, values in sorted(facts.values.items(), key=lambda item: (key_of(item[0]) is None, _key(item[0])))
            if _is_metadata(p)
        },
        properties=facts.properties(),
        tags=facts.labels(KGL.tag),
        owners=facts.labels(KGL.owner),
        parents=tuple(_entries(view, hierarchy.parents(view, point))),
        members=tuple(_entries(view, hierarchy.members(view, point))),
        tables=tuple(sorted(ref_of(view, each) for each in tables_of(view, point))),
    )


def _texts(view: View, values: list[Term]) -> list[str]:
    return list(dict.fromkeys(shown(view, each) for each in preferred(values)))


@operation("POST", "/datapoints/ls", writes=False)
def list_datapoints(
    session: Session,
    text: str = "",
    kind: DataPointKind | None = None,
    parent: str | None = None,
    recursive: bool = False,
    metadata: Mapping[str, PropertyValue] | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
    *,
    table: str | None = None,
) -> Page[DataPointEntry]:
    """List the data points that meet every condition, by kind and title. Case does not matter.

    Each word of `text` must occur in some value. `metadata` gives standard or custom keys a whole value to have.
    `parent` keeps what it holds, and with `recursive` what those hold too. `table` keeps those that describe it.
    """
    check_limit(limit)
    if kind is not None:
        hierarchy.check_kind(kind)
    words, wanted = fold(text).split(), {(fold(key), fold(str(value))) for key, value in (metadata or {}).items()}
    with session.read() as store:
        view = Asserted(store)
        if parent or table:
            sets = [points_of(view, resolve(store, table))] if table else []
            if top := parent and hierarchy.resolve_point(view, parent):
                sets.append(hierarchy.with_members(view, [top]) - {top} if recursive else hierarchy.members(view, top))
            points = set.intersection(*sets)
            ordered: Sequence[DataPointEntry] = _entries(view, points)
        else:
            points = set(hierarchy.asserted_points(store))
            ordered = store.lists.get("data point entries", _IN_AN_ENTRY, lambda: _entries(view, points))
        terms, names = {text_of(each): each for each in points}, dict[Term, set[str]]()

        def fits(entry: DataPointEntry) -> bool:
            said = set(_said(view, terms[entry.iri], names)) if words or wanted else set()
            everything = "\n".join(value for _, value in said)
            return wanted <= said and all(word in everything for word in words)

        entries = (entry for entry in ordered if kind in (None, entry.kind))
        rest = (entry for entry in entries if cursor is None or _order(entry) > cursor)
        page = list(islice(filter(fits, rest), limit + 1))
        return Page(tuple(page[:limit]), _order(page[limit - 1]) if len(page) > limit else None)


def _said(view: View, point: Term, names: dict[Term, set[str]]) -> Iterator[tuple[str, str]]:
    """Keys and values, folded. A resource goes by its name and by its IRI, which `names` remembers."""
    for _, p, o, _ in view.match(point):
        if p in PROP or p in (KGL.tag, KGL.owner) or _is_metadata(p):
            if o not in names:
                is_web = o[0] == "<" and not o.startswith("<urn:kglake:")
                names[o] = {fold(shown(view, o)), *([fold(text_of(o))] if is_web else [])}
            key = fold(PROP(p) if p in PROP else KGL(p) if p in KGL else _key(p))
            yield from ((key, name) for name in names[o])


@dataclass(frozen=True)
class ProvenanceRecord:
    """One commit that changed a data point."""

    commit: str
    time: datetime
    actor: str
    action: Literal["added", "updated", "removed"]
    message: str


@dataclass(frozen=True)
class ProvenanceStatement:
    """`iri` is the value's, if it has one."""

    relation: str
    value: str
    iri: str | None


@dataclass(frozen=True)
class Provenance:
    """`records` are newest first. Among the `statements`, `source_of` names what was derived from this data point."""

    iri: str
    records: tuple[ProvenanceRecord, ...]
    statements: tuple[ProvenanceStatement, ...]


@operation("GET", "/datapoints/provenance")
def datapoint_provenance(session: Session, name: str) -> Provenance:
    """Give a data point's provenance records. One that was removed is named by its IRI."""
    with session.read() as store:
        view, term = Asserted(store), hierarchy.as_term(store.iris.stored_name(name))
        is_gone = bool(term and not store.has(term) and store.has(None, KGL.changed, term, HISTORY_GRAPH))
        point = term if term and is_gone else hierarchy.resolve_point(view, name)
        commits = store.subjects(KGL.changed, point, HISTORY_GRAPH)
        timed = sorted(((time, each) for each in commits if (time := commit_time(store, each))), reverse=True)
        records = tuple(
            ProvenanceRecord(
                COMMIT(commit),
                time,
                AGENT(store.object(commit, PROV.wasAssociatedWith, HISTORY_GRAPH) or AGENT[""]),
                "removed" if is_gone and commit == timed[0][1] else "added" if commit == timed[-1][1] else "updated",
                text_of(store.object(commit, RDFS.comment, HISTORY_GRAPH) or EMPTY),
            )
            for time, commit in timed
        )
        stated: list[tuple[str, Term]] = [
            (key_of(p) or shorten(p), o) for _, p, o, _ in view.match(point) if p in PROV or p in _ORIGINS
        ]
        stated += [("source_of", each) for each in view.subjects(PROV.wasDerivedFrom, point)]
        statements = [
            ProvenanceStatement(key, shown(view, o), text_of(o) if o[0] == "<" else None) for key, o in stated
        ]
        return Provenance(text_of(point), records, tuple(sorted(statements, key=lambda s: (s.relation, s.value))))
