"""The vocabularies that DCAT borrows from, the kinds of data point, and the terms that are not DCAT's to state."""

from __future__ import annotations

from typing import Literal, TypeAlias

from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import DCAT, KGL, OWL, PREFIXES, PROP, RDF, RDFS, SH, Namespace

BORROWED = {
    "foaf": "http://xmlns.com/foaf/0.1/",
    "vcard": "http://www.w3.org/2006/vcard/ns#",
    "adms": "http://www.w3.org/ns/adms#",
    "spdx": "http://spdx.org/rdf/terms#",
    "locn": "http://www.w3.org/ns/locn#",
    "time": "http://www.w3.org/2006/time#",
    "odrl": "http://www.w3.org/ns/odrl/2/",
    "org": "http://www.w3.org/ns/org#",
    "dcatap": "http://data.europa.eu/r5r/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "schema": "http://schema.org/",
    "hydra": "http://www.w3.org/ns/hydra/core#",
    "pod": "https://project-open-data.cio.gov/v1.1/schema#",
}
FOAF, VCARD, ADMS, SPDX, LOCN, TIME, ODRL, ORG, DCATAP, DC, SCHEMA, HYDRA, POD = map(Namespace, BORROWED.values())
KNOWN_PREFIXES = PREFIXES | BORROWED | {"dcterms": PREFIXES["dct"]}

DATAPOINT = Namespace("urn:kglake:datapoint:")
THEME = Namespace("urn:kglake:theme:")


DataPointKind: TypeAlias = Literal["repository", "catalog", "series", "dataset", "service", "distribution"]

# From the top down. What has several of these classes is of the first kind that fits.
CLASSES: dict[DataPointKind, tuple[Term, ...]] = {
    "repository": (DCAT.Catalog, KGL.Repository),
    "catalog": (DCAT.Catalog,),
    "series": (DCAT.DatasetSeries,),
    "dataset": (DCAT.Dataset,),
    "service": (DCAT.DataService,),
    "distribution": (DCAT.Distribution,),
}
# The link by which a parent holds each kind, and the kinds that the parent can be.
HELD_BY: dict[DataPointKind, tuple[Term, tuple[DataPointKind, ...]]] = {
    "catalog": (DCAT.catalog, ("repository", "catalog")),
    "series": (DCAT.dataset, ("repository", "catalog")),
    "dataset": (DCAT.dataset, ("repository", "catalog")),
    "service": (DCAT.service, ("repository", "catalog")),
    "distribution": (DCAT.distribution, ("dataset", "series")),
}
HOLDS = (DCAT.catalog, DCAT.dataset, DCAT.service, DCAT.distribution)

OURS = "<urn:kglake:"
FILES = ("<urn:kglake:resource:", "<urn:kglake:file:")
# The catalog of a whole lake, which every export has.
LAKE = DATAPOINT["lake"]

_AXIOMS = (RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range)
_META_CLASSES = (RDFS.Class, RDFS.Datatype, RDF.Property)


def objection(triple: Triple) -> Term | None:
    """The term that keeps a triple out of imports and exports, if any: an axiom, a shape or kglake's own structure."""
    s, p, o = triple
    if s.startswith(OURS) and s not in DATAPOINT and not s.startswith(FILES):
        return Term(OURS + "…>")
    if p in _AXIOMS or (p in OWL and p != OWL.versionInfo) or p in SH or (p.startswith(OURS) and p not in PROP):
        return p
    is_reserved = (
        o in OWL or o in SH or o in _META_CLASSES or o[0] != "<" or (o.startswith(OURS) and o != KGL.Repository)
    )
    return o if p == RDF.type and is_reserved else None
