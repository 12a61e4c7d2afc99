"""`export skos`: the topics and the optimised graph, as two concept schemes."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.features.topics.outline import Outline, outline_of
from kglake.features.topics.state_triples import organization_in
from kglake.kernel.operation import Session, operation
from kglake.model.rdf_exports import Syntax, check_syntax, media_type_of, written
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, PREFIXES, PROV, RDF, SKOS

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
def export_skos(session: Session, format: Syntax = "turtle") -> SkosDocument:
    """Give the topics and the optimised graph as SKOS, with their scores and provenance."""
    check_syntax(format, "SKOS")
    outline = outline_of(session)
    with session.read() as store:
        optimised = _optimised(store, scheme) if (scheme := organization_in(store)) else set()
    triples = _topics(outline) | optimised
    triples |= {(o, _INVERSES[p], s) for s, p, o in triples if p in _INVERSES}
    prefixes = {name: PREFIXES[name] for name in ("kgl", "skos", "dct", "prov", "xsd")}
    content, _ = written(((*each, DEFAULT_GRAPH) for each in sorted(triples)), format, prefixes, session.settings)
    report = SkosExport(len(outline.branches) - 1, sum(p == SKOS.inScheme for _, p, _ in optimised), len(outline.homes))
    return SkosDocument(content, media_type_of(format), report)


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
