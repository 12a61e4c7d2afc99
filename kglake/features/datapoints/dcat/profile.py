"""Makes a mended graph meet the core shapes of DCAT-AP 3.0.1: by filling in what is missing, or leaving out."""

from __future__ import annotations

from kglake.features.datapoints.dcat.graph import Graph, Notes, short
from kglake.features.datapoints.dcat.repairs import canonical
from kglake.features.datapoints.hierarchy import data_points, kind_of
from kglake.features.datapoints.settings import DcatSettings
from kglake.features.datapoints.terms import ADMS, DCATAP, FOAF, HELD_BY, HOLDS, LAKE, LOCN, ODRL, SPDX, THEME, TIME
from kglake.features.datapoints.values import LINKS, NAMES, TYPED, read_value, shown
from kglake.model.titles import first_text, title_of
from kglake.store.terms import Term, is_literal, literal, text_of
from kglake.store.vocabulary import DCAT, DCT, RDF, SKOS

_DATED = (DCT.issued, DCT.modified)
_RESOLUTIONS = (DCAT.spatialResolutionInMeters, DCAT.temporalResolution)
_AT_MOST_ONE = {
    DCAT.Catalog: (*_DATED, DCT.license, DCT.rights, DCT.creator, DCT.publisher, FOAF.homepage),
    DCAT.Dataset: (*_DATED, *_RESOLUTIONS, DCT.accessRights, DCT.accrualPeriodicity, DCT.publisher, DCAT.version),
    DCAT.DatasetSeries: (*_DATED, DCT.accrualPeriodicity, DCT.publisher),
    DCAT.DataService: (DCT.accessRights, DCT.license, DCT.publisher),
    DCAT.Distribution: (
        *_DATED, *_RESOLUTIONS, DCATAP.availability, DCAT.byteSize, SPDX.checksum, DCAT.compressFormat, DCT.format,
        ODRL.hasPolicy, DCT.license, DCAT.mediaType, DCAT.packageFormat, DCT.rights, ADMS.status,
    ),
    DCAT.CatalogRecord: (*_DATED, FOAF.primaryTopic, DCT.conformsTo, ADMS.status, DCT.source),
    FOAF.Agent: (DCT.type,),
    SPDX.Checksum: (SPDX.algorithm, SPDX.checksumValue),
    ADMS.Identifier: (SKOS.notation,),
    DCT.Location: (DCAT.bbox, DCAT.centroid, LOCN.geometry),
    DCT.PeriodOfTime: (DCAT.startDate, DCAT.endDate, TIME.hasBeginning, TIME.hasEnd),
}  # fmt: skip
_NAMED_BY = {FOAF.Agent: FOAF.name, SKOS.Concept: SKOS.prefLabel, SKOS.ConceptScheme: DCT.title}
# What cannot be made up. Without it a resource is exported, but not as one of this class.
_NEEDED = {
    SPDX.Checksum: (SPDX.algorithm, SPDX.checksumValue),
    DCAT.Relationship: (DCT.relation, DCAT.hadRole),
    DCAT.CatalogRecord: (FOAF.primaryTopic, DCT.modified),
    **{kind: (name,) for kind, name in _NAMED_BY.items()},
}
_NO_PUBLISHER = "Unknown publisher"


def conform(graph: Graph, settings: DcatSettings, notes: Notes) -> None:
    _leave_out_invalid(graph, notes)
    for series in set(graph.subjects(RDF.type, DCAT.DatasetSeries)) - {q[2] for q in graph.match(p=DCAT.inSeries)}:
        notes.add("Exported an empty series as a dataset", title_of(graph, series))
        graph.replace(series, RDF.type, DCAT.DatasetSeries, DCAT.Dataset)
    for kind, predicates in _AT_MOST_ONE.items():
        for subject in graph.subjects(RDF.type, kind):
            for predicate in predicates:
                _keep_one(graph, subject, predicate, notes)
    points, held = data_points(graph), {quad[2] for link in HOLDS for quad in graph.match(p=link)}
    pages = {q[2]: page for q in graph.match(p=DCAT.distribution) if (page := graph.object(q[0], DCAT.landingPage))}
    for point, each in points.items():
        if point not in held and point != LAKE and each != "distribution":
            graph.add(LAKE, Term(HELD_BY["catalog" if each == "repository" else each][0]), point)
        _fill(graph, point, pages.get(point), settings, notes)
    _complete_others(graph, notes)
    graph.keep(graph.reach([*points, *graph.subjects(RDF.type, DCAT.CatalogRecord)]))
    for theme in {quad[2] for quad in graph.match(p=DCAT.theme) if quad[2] in THEME}:
        graph.add(theme, RDF.type, SKOS.Concept)
        graph.add(theme, SKOS.prefLabel, literal(THEME(theme)))


def _leave_out_invalid(graph: Graph, notes: Notes) -> None:
    for s, p, o in graph.triples():
        if p in TYPED:
            is_valid = canonical(p, o) is not None
        elif p == FOAF.primaryTopic and graph.has(s, RDF.type, DCAT.CatalogRecord):
            is_valid = kind_of(graph, o) not in (None, "distribution")
        elif p in (DCAT.theme, DCATAP.applicableLegislation):
            is_valid = o[0] == "<"
        else:
            is_valid = not (p in LINKS and is_literal(o))
        if not is_valid:
            notes.add(f"Left out a {short(p)} that DCAT-AP does not allow", shown(graph, o))
            graph.remove(s, p, o)


def _keep_one(graph: Graph, subject: Term, predicate: Term, notes: Notes) -> None:
    """The latest change, and otherwise the first value, an IRI before a blank node."""
    if len(values := graph.objects(subject, predicate)) > 1:
        values.sort(key=lambda value: (value[0], shown(graph, value), value), reverse=predicate == DCT.modified)
        for value in values[1:]:
            notes.add(f"Left out a second {short(predicate)}, since DCAT-AP allows one", shown(graph, value))
            graph.remove(subject, predicate, value)


def _fill(graph: Graph, point: Term, landing_page: Term | None, settings: DcatSettings, notes: Notes) -> None:
    types, kind, title = graph.objects(point, RDF.type), kind_of(graph, point), title_of(graph, point)

    def fill(predicate: Term, text: str, source: str) -> None:
        if not graph.has(point, predicate):
            notes.add(f"Filled in the missing {short(predicate)} of a {kind} {source}", title)
            graph.add(point, predicate, read_value(predicate, text) or point)

    if DCAT.Catalog in types:
        title = first_text(graph, point, DCT.title) or settings.dcat_title.strip() or DcatSettings.dcat_title
        for name, predicate, fallback in (
            ("title", DCT.title, title),
            ("description", DCT.description, title),
            ("publisher", DCT.publisher, _NO_PUBLISHER),
        ):
            given = getattr(settings, f"dcat_{name}").strip()
            advice = f"with {'its title' if fallback == title else repr(fallback)}: set KGLAKE_DCAT_{name.upper()}"
            fill(predicate, given or fallback, f"from the setting dcat_{name}" if given else advice)
    if kind != "distribution":
        fill(DCT.title, title, "with its identifier or IRI")
    if DCAT.Dataset in types or DCAT.DatasetSeries in types:
        fill(DCT.description, title, "with its title")
    for holder, predicate, other in (
        (DCAT.Distribution, DCAT.accessURL, DCAT.downloadURL),
        (DCAT.DataService, DCAT.endpointURL, DCAT.endpointDescription),
    ):
        if holder in types:
            url = graph.object(point, other) or graph.object(point, DCAT.landingPage) or landing_page or point
            fill(predicate, text_of(url), f"with its {short(other)}, landing page or IRI")


def _complete_others(graph: Graph, notes: Notes) -> None:
    for kind, name in _NAMED_BY.items():
        for subject in graph.subjects(RDF.type, kind):
            if not graph.has(subject, name) and (text := first_text(graph, subject, *NAMES)):
                graph.add(subject, name, literal(text))
    for record in graph.subjects(RDF.type, DCAT.CatalogRecord):
        if not graph.has(record, DCT.modified) and (issued := graph.object(record, DCT.issued)):
            graph.add(record, DCT.modified, issued)
    for kind, needed in _NEEDED.items():
        for subject in graph.subjects(RDF.type, kind):
            if missing := [each for each in needed if not graph.has(subject, each)]:
                notes.add(f"Left out the type of a {short(kind)} that has no {short(missing[0])}")
                graph.remove(subject, RDF.type, kind)
