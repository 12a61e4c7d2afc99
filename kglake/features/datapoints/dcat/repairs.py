"""Mends what portals get wrong in DCAT, without losing what they say. Mending twice changes nothing more."""

from __future__ import annotations

import re
from functools import lru_cache

from kglake.features.datapoints.dcat.data_json import CLASSES, PROPERTIES, local_name
from kglake.features.datapoints.dcat.graph import Graph, Notes, short
from kglake.features.datapoints.hierarchy import data_points, kind_of
from kglake.features.datapoints.terms import ADMS, DC, DCATAP, FOAF, HELD_BY, HOLDS, SCHEMA, THEME, VCARD
from kglake.features.datapoints.values import LINKS, NAMES, TEXTS, TYPED, read_value, shown
from kglake.model.titles import first_text
from kglake.store.literals import rewritten
from kglake.store.terms import Term, datatype_of, is_literal, literal, text_of
from kglake.store.vocabulary import DCAT, DCT, PROP, RDF, RDFS, SKOS, XSD

_HOMES = re.compile(r"<https?://(?:www\.)?(?:w3\.org/ns/dcat[#/]|purl\.org/dc/terms[/#]+)(\w+)>")
_PROPER = {local_name(term).lower(): term for term in PROPERTIES.values() if term in DCAT or term in DCT}
del _PROPER["hasversion"]  # both vocabularies have it
_SYNONYMS = {
    ADMS.contactPoint: DCAT.contactPoint, VCARD.email: VCARD.hasEmail, DCAT.keywords: DCAT.keyword,
    DCAT.Download: DCAT.Distribution, DCAT.Feed: DCAT.Distribution, DCAT.WebService: DCAT.Distribution,
    DCAT.DataSet: DCAT.Dataset, DCAT.Catalogue: DCAT.Catalog, DCAT.size: DCAT.byteSize,
}  # fmt: skip
_RANGES = {
    DCAT.catalog: DCAT.Catalog,
    DCAT.dataset: DCAT.Dataset,
    DCAT.service: DCAT.DataService,
    DCAT.distribution: DCAT.Distribution,
}
_DOMAINS = {DCAT.dataset: DCAT.Catalog, DCAT.distribution: DCAT.Dataset}
# Where a value is missing, these stand in for it.
_STAND_INS = {
    DCT.title: (DC.title, RDFS.label, FOAF.name),
    DCT.description: (DC.description, DCT.abstract),
    DCT.identifier: (DC.identifier,),
    DCT.publisher: (DC.publisher,),
    DCT.language: (DC.language,),
    DCT.format: (DC.format,),
}


def repair(graph: Graph, notes: Notes, *, is_plain: bool = False) -> None:
    """In `is_plain` JSON, text for a resource and a missing type are no faults, and get no warning."""
    expected = Notes() if is_plain else notes
    _respell(graph, notes)
    _classify(graph, expected)
    _stand_in(graph, notes)
    graph.normalise()
    for s, p, o in graph.triples():
        if is_literal(o) and not text_of(o).strip() and p not in PROP:
            notes.add(f"left out an empty {short(p)}")
            graph.remove(s, p, o)
    _link_by_identifier(graph)
    for s, p, o in graph.triples():
        if p in TYPED:
            _retype(graph, s, p, o, notes, expected)
        elif p in LINKS and is_literal(o):
            _link(graph, s, p, o, notes, expected)
        elif p in TEXTS and not is_literal(o):
            notes.add(f"made text of a resource given as {short(p)}", text := shown(graph, o))
            graph.replace(s, p, o, literal(text) if text.strip() else None)
        elif p in (DCAT.theme, DCATAP.applicableLegislation) and o[0] == "_" and (name := first_text(graph, o, *NAMES)):
            graph.replace(s, p, o, read_value(p, name) or o)
    _place(graph)
    _classify(graph, expected)
    graph.normalise()
    graph.keep({subject for subject in graph.facts if subject not in THEME})


@lru_cache(maxsize=1024)
def _proper(term: Term) -> Term:
    if found := _HOMES.fullmatch(term):
        name = found[1]
        if name[0].isupper():
            term = DCAT[name] if "dcat" in term and name in CLASSES else term
        else:
            term = Term(_PROPER.get(name.lower(), term))
    return _SYNONYMS.get(term, term)


def _respell(graph: Graph, notes: Notes) -> None:
    for s, p, o in graph.triples():
        old = o if p == RDF.type else p
        if (new := _proper(old)) != old:
            notes.add(f"read {short(old)} as {short(new)}")
            graph.add(s, *((p, new) if p == RDF.type else (new, o)))
            graph.remove(s, p, o)
        elif p == DCAT.seriesMember and o in graph.facts:
            graph.add(o, DCAT.inSeries, s)
    for period in graph.match(p=DCT.temporal):
        for old, new in ((SCHEMA.startDate, DCAT.startDate), (SCHEMA.endDate, DCAT.endDate)):  # DCAT-AP 1
            for value in graph.objects(period[2], old):
                graph.add(period[2], new, value)
                graph.remove(period[2], old, value)


def _classify(graph: Graph, notes: Notes) -> None:
    """What is described, and stands where only a data point can, is one."""
    for end, classes in ((2, _RANGES), (0, _DOMAINS)):
        for link, kind in classes.items():
            for node in dict.fromkeys(quad[end] for quad in graph.match(p=link)):
                if node in graph.facts and not kind_of(graph, node):
                    notes.add(f"supplied the missing type {short(kind)}")
                    graph.add(node, RDF.type, kind)


def _place(graph: Graph) -> None:
    """Link down to what only links up to its parent, or is only the topic of a catalog's record."""
    held = {quad[2] for link in HOLDS for quad in graph.match(p=link)}
    pairs = [(o, s) for link in (DCAT.isDistributionOf, DCAT.inCatalog) for s, _, o, _ in graph.match(p=link)]
    pairs += [(s, topic) for s, _, o, _ in graph.match(p=DCAT.record) for topic in graph.objects(o, FOAF.primaryTopic)]
    for parent, point in pairs:
        kind = kind_of(graph, point)
        if point not in held and kind in HELD_BY and kind_of(graph, parent) in HELD_BY[kind][1]:
            graph.add(parent, Term(HELD_BY[kind][0]), point)


def _stand_in(graph: Graph, notes: Notes) -> None:
    for point in data_points(graph):
        for wanted, others in _STAND_INS.items():
            for other in others:
                values = [each for each in graph.objects(point, other) if text_of(each).strip()]
                if values and not any(text_of(each).strip() for each in graph.objects(point, wanted)):
                    notes.add(f"took a missing {short(wanted)} from {short(other)}")
                    for value in values:
                        graph.add(point, wanted, value)
    for _, _, agent, _ in graph.match(p=DCT.publisher):
        if not graph.has(agent, FOAF.name) and not graph.has(agent, RDF.type, SKOS.Concept):
            for name in graph.objects(agent, SKOS.prefLabel):
                graph.add(agent, FOAF.name, name)


def _link_by_identifier(graph: Graph) -> None:
    """In `data.json`, a dataset names its collection by identifier."""
    known = {o: s for s, _, o, _ in graph.match(p=DCT.identifier) if is_literal(o)}
    for link in (DCT.isPartOf, DCAT.inSeries):
        for s, p, o, _ in graph.match(p=link):
            graph.replace(s, p, o, known.get(o, o))


@lru_cache(maxsize=4096)
def canonical(predicate: Term, value: Term) -> Term | None:
    """A typed literal as the store would spell it, or None if it cannot be read."""
    text = text_of(value).strip()
    if predicate == DCAT.byteSize and datatype_of(value) in (XSD.decimal, XSD.double, XSD.float) and "." in text:
        return None  # the store would have dropped a fraction of zero
    found = TYPED[predicate](text) if is_literal(value) else None
    return found if found in (None, value) else rewritten([found]).get(found, found)


def _retype(graph: Graph, s: Term, p: Term, o: Term, notes: Notes, expected: Notes) -> None:
    text = shown(graph, o)
    new = canonical(p, o if is_literal(o) else literal(text))
    if new is None:
        notes.add(f"kept as text a {short(p)} that is ambiguous or not valid", text)
    elif new != o:
        is_iso = re.fullmatch(r"\d+|\d{4}-[\d-]+(T[\d:.+-]+Z?)?", text)
        (expected if is_iso else notes).add(f"mended the spelling or datatype of a {short(p)}", text)
    graph.replace(s, p, o, new or (literal(text) if text else None))


def _link(graph: Graph, s: Term, p: Term, o: Term, notes: Notes, expected: Notes) -> None:
    text = text_of(o).strip()
    node = read_value(p, text)
    if node is None:
        notes.add(f"kept as text a {short(p)} that is not a URL", text)
        return
    if isinstance(node, list):  # the name keeps its language
        node = [(key, o if value == literal(text) and not datatype_of(o) else value) for key, value in node]
    is_mended = isinstance(node, str) and "://" in text and node[1:-1] != text
    what = f"mended the URL in a {short(p)}" if is_mended else f"made a resource of text given as {short(p)}"
    (notes if is_mended else expected).add(what, text)
    graph.replace(s, p, o, node)
