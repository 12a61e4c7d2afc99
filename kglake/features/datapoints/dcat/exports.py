"""`export dcat`: the data points and the lake's tables, as DCAT-AP."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kglake.features.datapoints.dcat.contents import gather
from kglake.features.datapoints.dcat.graph import Graph
from kglake.features.datapoints.dcat.imports import tally
from kglake.features.datapoints.dcat.names import name_points
from kglake.features.datapoints.dcat.notes import Notes
from kglake.features.datapoints.dcat.profile import conform
from kglake.features.datapoints.dcat.repairs import repair
from kglake.features.datapoints.hierarchy import data_points
from kglake.features.datapoints.settings import DcatSettings
from kglake.features.datapoints.spellings import typed
from kglake.features.datapoints.terms import BORROWED
from kglake.kernel.operation import Session, operation
from kglake.model.rdf_exports import Syntax, check_syntax, media_type_of, written
from kglake.settings import Settings
from kglake.store.marks import Asserted
from kglake.store.terms import text_of
from kglake.store.vocabulary import DCAT, PREFIXES, XSD


@dataclass(frozen=True)
class DcatExport:
    """What was exported. The warnings say what was filled in or left out to meet DCAT-AP."""

    catalogs: int
    datasets: int
    distributions: int
    services: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class DcatDocument:
    content: str
    media_type: str
    report: DcatExport


@operation("GET", "/export/dcat")
def export_dcat(session: Session, format: Syntax = "turtle") -> DcatDocument:
    """Give the data points and the lake's tables as DCAT-AP 3, with warnings of what was filled in or left out."""
    check_syntax(format, "DCAT")
    with session.read() as store:
        graph = gather(Asserted(store), session.settings.public_url)
    notes = Notes()
    repair(graph, Notes())  # for what came in as raw RDF
    name_points(graph, "", Notes())
    conform(graph, session.settings.of(DcatSettings), notes)
    graph.normalise()
    for s, p, o, _ in graph.match(p=DCAT.byteSize):  # the store has only xsd:integer
        graph.replace(s, p, o, typed(text_of(o), XSD.nonNegativeInteger))
    content = _written(graph, format, notes, session.settings)
    report = DcatExport(**tally(data_points(graph)), warnings=tuple(notes.lines()))
    return DcatDocument(content, media_type_of(format), report)


def _written(graph: Graph, syntax: Syntax, notes: Notes, settings: Settings) -> str:
    if syntax == "rdfxml":
        for s, p, o in graph.triples():
            if not re.search(r"[A-Za-z_][A-Za-z0-9_.-]*>$", p):
                notes.add("Left out a property whose name RDF/XML cannot spell; Turtle can", text_of(p))
                graph.remove(s, p, o)
    graph.settle()
    quads = graph.match()
    used = " ".join({term.rpartition('"')[2] for quad in quads for term in quad[1:3]})
    prefixes = {name: base for name, base in (PREFIXES | BORROWED).items() if f"<{base}" in used}
    text, had_controls = written(quads, syntax, prefixes, settings)
    if had_controls:
        notes.add("Put spaces in the place of control characters, which XML cannot hold")
    return text
