"""`export dcat`: the data points as they are stored, and the lake's tables as datasets, in DCAT-AP."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import BinaryIO

from kglake.features.datapoints.dcat.graph import Graph, Notes
from kglake.features.datapoints.dcat.imports import tally
from kglake.features.datapoints.dcat.origins import name_points
from kglake.features.datapoints.dcat.profile import conform
from kglake.features.datapoints.dcat.repairs import repair
from kglake.features.datapoints.hierarchy import data_points
from kglake.features.datapoints.settings import DcatSettings
from kglake.features.datapoints.spellings import typed
from kglake.features.datapoints.terms import BORROWED, FILES, FOAF, LAKE, OURS, SPDX, VCARD, objection
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, write_chunks
from kglake.model.files import download_route
from kglake.model.labels import label_of
from kglake.model.rdf_exports import Syntax, check_syntax, media_type_of, syntax_of, written
from kglake.model.statements import MEDIA_TYPES
from kglake.settings import Settings
from kglake.store.marks import Asserted
from kglake.store.terms import Term, iri, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, FILE, KGL, PREFIXES, RDF, SKOS, TAG, XSD

_OF_THE_BYTES = (DCAT.byteSize, DCAT.mediaType, DCAT.downloadURL)
_COMPRESSIONS = {"gzip": "gzip", "zstd": "zstd", "zip": "zip", "bzip2": "x-bzip2", "bz2": "x-bzip2", "xz": "x-xz"}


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
        graph = _gather(Asserted(store), store.iris.url)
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


def _gather(view: View, public_url: str) -> Graph:
    """`view` is without inferred triples."""
    graph, points = Graph(), data_points(view)
    uploads = [each for each in view.subjects(RDF.type, KGL.File) if each.startswith(FILES[1])]
    tables = {*view.subjects(RDF.type, KGL.Table), *(each for each in uploads if not view.has(each, KGL.dataFileOf))}
    tables = {each for each in tables if each not in EXTERNAL}
    records = [s for s, _, o, _ in view.match(p=FOAF.primaryTopic) if o in points or o in tables]
    queue = sorted({*points, *tables, *(each for each in records if view.has(each, RDF.type, DCAT.CatalogRecord))})
    seen = set(queue)
    for subject in queue:  # grows as it is walked
        for _, p, o, _ in sorted(view.match(subject)):
            if p == KGL.tag:
                graph.add(subject, DCAT.keyword, literal(label_of(view, o)))
                if o[0] == "<" and (public_url or o not in TAG):  # a urn:kglake: IRI means nothing elsewhere
                    _add_theme(graph, view, subject, o)
            elif p == KGL.owner:
                graph.add(subject, DCAT.contactPoint, [(RDF.type, VCARD.Kind), (VCARD.fn, literal(label_of(view, o)))])
            elif not objection((subject, p, o)) and not (subject in tables and p in (*_OF_THE_BYTES, DCT.isPartOf)):
                graph.add(subject, p, o)
                if o[0] != '"' and p != RDF.type and o not in seen and not o.startswith(OURS):
                    seen.add(o)
                    queue.append(o)
    for table in sorted(tables):
        _add_table(graph, view, table, tables, public_url)
    graph.add(LAKE, RDF.type, DCAT.Catalog)
    return graph


def _add_theme(graph: Graph, view: View, subject: Term, concept: Term) -> None:
    graph.add(subject, DCAT.theme, concept)
    graph.add(concept, RDF.type, SKOS.Concept)
    for label in view.objects(concept, SKOS.prefLabel) or [literal(label_of(view, concept))]:
        graph.add(concept, SKOS.prefLabel, label)


def _add_table(graph: Graph, view: View, table: Term, tables: set[Term], public_url: str) -> None:
    path = view.object(table, KGL.path) or literal(text_of(table))
    graph.add(table, RDF.type, DCAT.Dataset)
    for predicate in (DCT.identifier, DCT.title):
        if not graph.has(table, predicate):
            graph.add(table, predicate, path)
    # The table is a file, or a sheet in one, or a folder of them.
    files = [each for each in (table, *view.objects(table, DCT.isPartOf)) if view.has(each, RDF.type, KGL.File)]
    for file in files[:1] or sorted(view.subjects(KGL.dataFileOf, table)):
        distribution = Term(f"{file[:-1]};distribution>") if file in tables else file
        graph.add(table, DCAT.distribution, distribution)
        if not graph.has(Term(distribution), DCAT.accessURL):
            _add_file(graph, view, file, Term(distribution), public_url)


def _add_file(graph: Graph, view: View, file: Term, distribution: Term, public_url: str) -> None:
    facts = view.describe(file)
    if public_url and file in FILE and not facts[DCAT.downloadURL]:
        facts[DCAT.downloadURL] = [iri(public_url + download_route(file))]
    graph.add(distribution, RDF.type, DCAT.Distribution)
    graph.add(distribution, DCAT.accessURL, min(facts[DCAT.downloadURL], default=file))
    for predicate in (*_OF_THE_BYTES, DCT.modified):
        for value in facts[predicate]:
            graph.add(distribution, predicate, value)
    for name in facts[KGL.name][:1]:
        graph.add(distribution, DCT.title, name)
    for kind in map(text_of, facts[KGL.compression]):
        if kind in _COMPRESSIONS:
            graph.add(distribution, DCAT.compressFormat, Term(f"<{MEDIA_TYPES}application/{_COMPRESSIONS[kind]}>"))
    for sha256 in facts[KGL.sha256]:
        digest = (SPDX.checksumValue, typed(text_of(sha256), XSD.hexBinary))
        algorithm = (SPDX.algorithm, SPDX.checksumAlgorithm_sha256)
        graph.add(distribution, SPDX.checksum, [(RDF.type, SPDX.Checksum), algorithm, digest])


class Exports(Calls, under="exports"):
    def dcat(self, output: PathLike | BinaryIO, *, format: Syntax | None = None) -> DcatExport:
        """Write the data points and tables as DCAT-AP. The syntax goes by the extension, and is Turtle without one."""
        document = self._run(export_dcat, format or syntax_of(output))
        write_chunks(output, [document.content.encode()])
        return document.report
