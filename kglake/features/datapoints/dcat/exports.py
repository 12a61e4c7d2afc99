"""`export dcat`: the data points and the lake's tables, as DCAT-AP."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import BinaryIO, Literal, TypeAlias

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.features.datapoints.dcat import exports
from kglake.features.datapoints.dcat.contents import gather
from kglake.features.datapoints.dcat.graph import Graph
from kglake.features.datapoints.dcat.imports import tally
from kglake.features.datapoints.dcat.names import name_points
from kglake.features.datapoints.dcat.notes import Notes
from kglake.features.datapoints.dcat.profile import conform
from kglake.features.datapoints.dcat.rdf_xml import NOT_XML
from kglake.features.datapoints.dcat.repairs import repair
from kglake.features.datapoints.hierarchy import data_points
from kglake.features.datapoints.spellings import typed
from kglake.features.datapoints.terms import BORROWED
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, extension_of
from kglake.settings import MEGABYTE
from kglake.store.documents import SYNTAXES
from kglake.store.marks import Asserted
from kglake.store.terms import text_of, to_oxigraph_quad
from kglake.store.vocabulary import DCAT, PREFIXES, XSD

DcatSyntax: TypeAlias = Literal["turtle", "ntriples", "rdfxml", "jsonld"]
EXTENSIONS: dict[str, DcatSyntax] = {
    "ttl": "turtle", "nt": "ntriples", "rdf": "rdfxml", "xml": "rdfxml", "jsonld": "jsonld", "json": "jsonld",
}  # fmt: skip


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
def export_dcat(session: Session, format: DcatSyntax = "turtle") -> DcatDocument:
    """Give the data points and the lake's tables as DCAT-AP 3, with warnings of what was filled in or left out."""
    if format not in EXTENSIONS.values():
        choices = ", ".join(dict.fromkeys(EXTENSIONS.values()))
        raise InvalidInputError(f"{format!r} is not a syntax for DCAT. Choose one of: {choices}.")
    with session.read() as store:
        graph = gather(Asserted(store), session.settings.public_url)
    notes = Notes()
    repair(graph, Notes())  # for what came in as raw RDF
    name_points(graph, "", Notes())
    conform(graph, session.settings, notes)
    graph.normalise()
    for s, p, o, _ in graph.match(p=DCAT.byteSize):  # the store has only xsd:integer
        graph.replace(s, p, o, typed(text_of(o), XSD.nonNegativeInteger))
    content = _written(graph, format, notes)
    if len(content) > session.settings.result_mb * MEGABYTE:
        raise session.settings.passed("result_mb", "The export is larger than {} MB")
    report = DcatExport(**tally(data_points(graph)), warnings=tuple(notes.lines()))
    return DcatDocument(content, SYNTAXES[format].media_type.partition(";")[0], report)


def _written(graph: Graph, syntax: DcatSyntax, notes: Notes) -> str:
    if syntax == "rdfxml":
        for s, p, o in graph.triples():
            if not re.search(r"[A-Za-z_][A-Za-z0-9_.-]*>$", p):
                notes.add("Left out a property whose name RDF/XML cannot spell; Turtle can", text_of(p))
                graph.remove(s, p, o)
    graph.settle()
    quads = graph.match()
    used = " ".join({term.rpartition('"')[2] for quad in quads for term in quad[1:3]})
    prefixes = {name: base for name, base in (PREFIXES | BORROWED).items() if f"<{base}" in used}
    data = ox.serialize(map(to_oxigraph_quad, quads), format=SYNTAXES[syntax], prefixes=prefixes)
    text = (data or b"").decode()
    if syntax == "rdfxml":
        text, controls = NOT_XML.subn(" ", text.replace("\r", "&#13;"))
        if controls:
            notes.add("Put spaces in the place of control characters, which XML cannot hold")
    return text if text.endswith("\n") else text + "\n"


def syntax_of(output: PathLike | BinaryIO) -> DcatSyntax:
    extension = extension_of(output) if isinstance(output, str | os.PathLike) else ""
    if extension and extension not in exports.EXTENSIONS:
        raise InvalidInputError(
            f"No RDF syntax goes by .{extension}. End the name in .{', .'.join(exports.EXTENSIONS)}, "
            "or give the format (--format)."
        )
    return exports.EXTENSIONS[extension or "ttl"]
