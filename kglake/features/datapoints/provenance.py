"""Where a data point comes from: the commits that changed it, and what is stated about its origin."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from kglake.features.datapoints import hierarchy
from kglake.features.datapoints.values import key_of, shown
from kglake.kernel.operation import Session, operation
from kglake.store.history import commit_time
from kglake.store.marks import Asserted
from kglake.store.terms import EMPTY, Term, text_of
from kglake.store.vocabulary import AGENT, COMMIT, DCAT, DCT, HISTORY_GRAPH, KGL, PROV, RDFS, shorten

_ORIGINS = (DCT.provenance, DCT.source, DCT.creator, DCT.publisher, DCAT.previousVersion)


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
        view, term = Asserted(store), hierarchy.as_term(name)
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
