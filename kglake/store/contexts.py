"""The remote JSON-LD contexts that are understood without fetching them."""

from __future__ import annotations

import re
from typing import Any

from kglake.store.vocabulary import PREFIXES

_DCAT, _DCT = PREFIXES["dcat"], PREFIXES["dct"]
_POD = "https://project-open-data.cio.gov/v1.1/schema#"
_VCARD, _ORG = "http://www.w3.org/2006/vcard/ns#", "http://www.w3.org/ns/org#"

_SCHEMA_ORG = {"@vocab": "http://schema.org/", "schema": "http://schema.org/", "id": "@id", "type": "@type"}


def _terms(namespace: str, names: str, kind: str | None = None) -> dict[str, Any]:
    return {name: {"@id": namespace + name, "@type": kind} if kind else namespace + name for name in names.split()}


# The `data.json` files of US government portals.
_PROJECT_OPEN_DATA = {
    "@vocab": _DCAT,
    "dcat": _DCAT,
    "dc": _DCT,
    "skos": PREFIXES["skos"],
    "vcard": _VCARD,
    "org": _ORG,
    "pod": _POD,
    **_terms(_DCAT, "accessURL downloadURL", "@id"),
    **_terms(_DCT, "accrualPeriodicity description format identifier language license publisher rights"),
    **_terms(_DCT, "spatial temporal title"),
    **_terms(_DCT, "issued modified", PREFIXES["xsd"] + "date"),
    **_terms(_DCT, "conformsTo", "@id"),
    **_terms(_POD, "accessLevel bureauCode dataQuality describedByType primaryITInvestmentUII programCode"),
    **_terms(_VCARD, "fn"),
    **_terms(_ORG, "subOrganizationOf"),
    **_terms("http://xmlns.com/foaf/0.1/", "homepage"),
    "describedBy": {"@id": "http://www.w3.org/2007/05/powder#describedby", "@type": "@id"},
    "hasEmail": _VCARD + "email",
    "name": PREFIXES["skos"] + "prefLabel",
}


def known_context(url: str) -> dict[str, Any] | None:
    if re.fullmatch(r"https?://schema\.org(/|/docs/jsonldcontext\.json(ld)?)?", url):
        return _SCHEMA_ORG
    if re.fullmatch(r"https?://project-open-data\.cio\.gov/v1\.1/schema/catalog\.jsonld", url):
        return _PROJECT_OPEN_DATA
    return None
