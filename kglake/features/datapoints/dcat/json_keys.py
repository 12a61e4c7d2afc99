"""What the keys and types of DCAT in JSON mean, where no context at hand says so.

They are those of Project Open Data's `data.json`, of CKAN's `dcat.json`, and of the JSON-LD context of DCAT-AP 3.
"""

from __future__ import annotations

from kglake.features.datapoints.spellings import read_url
from kglake.features.datapoints.terms import ADMS, FOAF, HYDRA, KNOWN_PREFIXES, ORG, POD, SPDX, VCARD
from kglake.features.datapoints.values import LINKS, TEXTS, TYPED
from kglake.store.terms import Term
from kglake.store.vocabulary import DCAT, DCT, PROV, RDFS


def local_name(term: Term) -> str:
    return term[:-1].replace("#", "/").rpartition("/")[2]


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


_POD = "accessLevel bureauCode programCode dataQuality describedByType primaryITInvestmentUII systemOfRecords"
_PAGING = "view member totalItems itemsPerPage first last next previous firstPage lastPage nextPage previousPage"
# Of two properties with one name, the later wins.
PROPERTIES: dict[str, Term] = {
    local_name(term): term
    for term in (
        *sorted({*LINKS, *TEXTS, *TYPED} - {ADMS.identifier}), *(POD[name] for name in _POD.split()), DCT.isPartOf,
        VCARD.fn, ORG.subOrganizationOf, RDFS.label, DCAT.hadRole, *(HYDRA[name] for name in _PAGING.split()),
    )
} | {
    "describedBy": Term("<http://www.w3.org/2007/05/powder#describedby>"), "datasets": DCAT.dataset,
    "distributions": DCAT.distribution, "keywords": DCAT.keyword, "themes": DCAT.themeTaxonomy, "email": VCARD.hasEmail,
    "catalogue": DCAT.catalog, "releaseDate": DCT.issued, "modificationDate": DCT.modified, "licence": DCT.license,
    "datasetDistribution": DCAT.distribution, "frequency": DCT.accrualPeriodicity, "geographicalCoverage": DCT.spatial,
    "temporalCoverage": DCT.temporal, "documentation": FOAF.page, "otherIdentifier": ADMS.identifier,
    "webService": DCAT.accessURL, "wasGeneratedBy": PROV.wasGeneratedBy,
}  # fmt: skip
CLASSES: dict[str, Term] = {
    local_name(term): term
    for term in (
        DCAT.Catalog, DCAT.Dataset, DCAT.DatasetSeries, DCAT.DataService, DCAT.Distribution, DCAT.CatalogRecord,
        FOAF.Agent, FOAF.Organization, FOAF.Person, VCARD.Kind, DCT.Location, DCT.PeriodOfTime, SPDX.Checksum,
        HYDRA.PartialCollectionView, HYDRA.PagedCollection,
    )
} | {"Catalogue": DCAT.Catalog, "CatalogueRecord": DCAT.CatalogRecord}  # fmt: skip
CONTEXT = {**KNOWN_PREFIXES, **{name: term[1:-1] for name, term in (PROPERTIES | CLASSES).items()}}
_PROPERTIES, _CLASSES = ({_folded(name): term for name, term in table.items()} for table in (PROPERTIES, CLASSES))


def expanded(name: str) -> Term | None:
    """A name with a well-known prefix, or an absolute IRI."""
    prefix, colon, rest = name.partition(":")
    if colon and prefix in KNOWN_PREFIXES:
        return Term(f"<{KNOWN_PREFIXES[prefix]}{rest}>")
    return Term(f"<{name}>") if read_url(name) and colon else None


def property_of(key: str) -> Term | None:
    """DCAT-AP also spells a key with its class, as in `Dataset.title`."""
    owner, _, name = key.rpartition(".")
    return expanded(key) or (_PROPERTIES.get(_folded(name)) if not owner or _folded(owner) in _CLASSES else None)


def class_of(name: str) -> Term | None:
    return expanded(name) or _CLASSES.get(_folded(name))
