"""`export skos`: the topics and the optimised graph, as two concept schemes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.features.topics.outline import Outline, outline_of
from kglake.features.topics.state_triples import organization_in
from kglake.kernel.operation import Session, operation
from kglake.settings import MEGABYTE
from kglake.store.documents import SYNTAXES
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal, to_oxigraph_quad
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, PREFIXES, PROV, RDF, SKOS

SkosSyntax: TypeAlias = Literal["turtle", "ntriples", "rdfxml", "jsonld"]
_INVERSES = {SKOS.broader: SKOS.narrower, SKOS.topConceptOf: SKOS.hasTopConcept}


@dataclass(frozen=True)
class SkosExport:
    """`states` are those of the optimised graph, which is only for those who see all of its tables."""

    topics: int
    states: int
    tables: int


@dataclass(frozen=True)
class SkosDocument:
    content: str
    media_type: str
    report: SkosExport


@operation("GET", "/export/skos")
def export_skos(session: Session, format: SkosSyntax = "turtle") -> SkosDocument:
    """Give the topics and the optimised graph as SKOS, with their scores and provenance."""
    if format not in get_args(SkosSyntax):
        raise InvalidInputError(
            f"{format!r} is not a syntax for SKOS. Choose one of: {', '.join(get_args(SkosSyntax))}."
        )
    outline = outline_of(session)
    with session.read() as store:
        optimised = _optimised(store, scheme) if (scheme := organization_in(store)) else set()
    triples = _topics(outline) | optimised
    triples |= {(o, _INVERSES[p], s) for s, p, o in triples if p in _INVERSES}
    prefixes = {name: PREFIXES[name] for name in ("kgl", "skos", "dct", "prov", "xsd")}
    quads = (to_oxigraph_quad((*triple, DEFAULT_GRAPH)) for triple in sorted(triples))
    content = (ox.serialize(quads, format=SYNTAXES[format], prefixes=prefixes) or b"").decode().rstrip("\n") + "\n"
    if format == "rdfxml":
        content = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", content)  # which XML cannot hold
    if len(content) > session.settings.result_mb * MEGABYTE:
        raise session.settings.passed("result_mb", "The export is larger than {} MB")
    report = SkosExport(len(outline.branches) - 1, sum(p == SKOS.inScheme for _, p, _ in optimised), len(outline.homes))
    return SkosDocument(content, SYNTAXES[format].media_type.partition(";")[0], report)


def _topics(outline: Outline) -> set[Triple]:
    triples = {(KGL.Topics, RDF.type, SKOS.ConceptScheme), (KGL.Topics, DCT.title, literal("Topics"))}
    for branch in outline.branches:
        pairs = [(KGL.member, table.iri) for table in branch.tables]
        if branch.broader:
            pairs += [(RDF.type, SKOS.Concept), (SKOS.inScheme, KGL.Topics), (SKOS.prefLabel, literal(branch.label))]
            pairs.append((SKOS.topConceptOf if branch.broader is outline.top else SKOS.broader, branch.broader.iri))
        triples.update((branch.iri, p, o) for p, o in pairs)
    for table in outline.top.covered:
        triples.add((table.iri, KGL.path, literal(table.path)))
        triples.update([(table.iri, DCT.title, literal(table.title))] if table.title else ())
    return triples


def _optimised(view: View, scheme: Term) -> set[Triple]:
    said = [quad for quad in Asserted(view).match(scheme) if quad[1] != KGL.drawsOn]
    triples = {quad[:3] for quad in (*said, *view.match(g=scheme))}
    return triples | {(scheme, DCT.title, literal("Navigation graph")), (KGL.Topics, PROV.wasDerivedFrom, scheme)}
