"""Reads DCAT in JSON: `data.json` and its like by the names of their keys, and prepares real JSON-LD for Oxigraph.

The keys are those of Project Open Data's `data.json`, of CKAN's `dcat.json`, and of the JSON-LD context of DCAT-AP 3.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from kglake.errors import InvalidInputError, ParseError
from kglake.features.datapoints.dcat.graph import Notes
from kglake.features.datapoints.spellings import read_url
from kglake.features.datapoints.terms import ADMS, FOAF, HYDRA, KNOWN_PREFIXES, ORG, POD, SPDX, VCARD
from kglake.features.datapoints.values import LINKS, TEXTS, TYPED
from kglake.model.json_events import listed
from kglake.model.labels import LONGEST_LABEL
from kglake.settings import Settings
from kglake.store.contexts import known_context
from kglake.store.terms import Term, Triple, literal
from kglake.store.vocabulary import DCAT, DCT, PROP, PROV, RDF, RDFS

_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[\]}])', re.DOTALL)
_KINDS = {DCT.publisher: FOAF.Agent, DCAT.contactPoint: VCARD.Kind}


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


def load_json(name: str, text: str, settings: Settings, notes: Notes) -> Any:
    too_deep = settings.passed("load_depth", name + " is nested over {} deep")
    try:
        try:
            document = json.loads(text, strict=False)
        except json.JSONDecodeError:
            document = json.loads(_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text), strict=False)
            notes.add("ignored commas before closing brackets")
        if re.search(r"(?i)\\ud[89a-f]", text):  # half of a surrogate pair is not Unicode
            document = json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        raise ParseError(
            f"{name}, line {error.lineno}, column {error.colno}: {error.msg}. Nothing was stored."
        ) from None
    except ValueError as error:
        raise InvalidInputError(f"{name} cannot be read: {error}.") from None
    except RecursionError:
        raise too_deep from None
    if any(depth > settings.load_depth for _, depth in _containers(document)):
        raise too_deep
    return document


def _containers(document: Any) -> Iterator[tuple[Any, int]]:
    stack = [(document, 1)] if isinstance(document, dict | list) else []
    while stack:
        node, depth = stack.pop()
        yield node, depth
        children = node.values() if isinstance(node, dict) else node
        stack += [(child, depth + 1) for child in children if isinstance(child, dict | list)]


def as_json_ld(document: Any, notes: Notes) -> bytes | None:
    """The document with no remote context, or None if it defines no term itself and so goes by its keys alone."""
    holders = [node for node, _ in _containers(document) if isinstance(node, dict) and "@context" in node]
    defines = any(isinstance(each, dict) and each for node in holders for each in listed(node["@context"]))

    def local(context: Any) -> list[Any]:
        if isinstance(context, dict) and "@import" in context:
            return [*local(context.pop("@import")), context]
        if not isinstance(context, str):
            return [context]
        if "project-open-data" not in context and not known_context(context):
            notes.add("did not fetch a JSON-LD context, and read the keys as DCAT's", context)
        return [known_context(context) if "schema.org" in context and known_context(context) else CONTEXT]

    for node in holders:
        node["@context"] = [each for context in listed(node["@context"]) for each in local(context)]
    if not defines:
        return None
    for node, _ in _containers(document):
        for key in ("@id", "@type") if isinstance(node, dict) and len(node) > 1 else ():
            if node.get(key, key) in (None, ""):
                del node[key]
            elif isinstance(node.get(key), int):
                node[key] = str(node[key])
    return json.dumps(document).encode()


def read_keys(document: Any, notes: Notes) -> list[Triple]:
    """IRIs and language tags are as the file spells them. Keys that DCAT lacks become custom properties."""
    reader = _Reader(notes)
    items = [each for each in listed(document) if isinstance(each, dict)]
    if isinstance(document, list) and items and all(_is_dataset(each) for each in items):  # version 1.0 of data.json
        items = [{"dataset": items}]
    for item in items:
        is_catalog = any(property_of(key) == DCAT.dataset for key in item if ":" not in key)
        reader.node(item, DCAT.Catalog if is_catalog else DCAT.Dataset if _is_dataset(item) else None)
    return reader.triples


def has_plain_keys(document: Any) -> bool:
    return any(":" not in key and key[:1] != "@" for item in listed(document) if isinstance(item, dict) for key in item)


def _is_dataset(item: dict[str, Any]) -> bool:
    found = {property_of(key) for key in item if ":" not in key}  # RDF in JSON states its own types
    is_other = any(class_of(str(kind)) != DCAT.Dataset for kind in listed(item.get("@type") or []))
    telling = found & {DCT.title, DCT.identifier, DCT.description, DCAT.distribution}
    return not is_other and DCAT.dataset not in found and len(telling) > 1


class _Reader:
    def __init__(self, notes: Notes) -> None:
        self.triples: list[Triple] = []
        self._notes, self._numbers = notes, count()

    def node(self, item: dict[str, Any], kind: Term | None, link: Term | None = None) -> Term:
        name = item.get("@id")
        subject = Term(f"_:x{next(self._numbers)}")
        if name and isinstance(name, str):
            subject = Term(f"_:n{name[2:]}" if name.startswith("_:") else expanded(name) or f"<{name}>")
        kinds = [found for each in listed(item.get("@type")) if (found := class_of(str(each)))]
        is_described = any(key[:1] != "@" for key in item)
        self.triples += [(subject, RDF.type, each) for each in kinds or ([kind] if kind and is_described else [])]
        for each in listed(item.get("@graph")):
            if isinstance(each, dict):
                self.node(each, None)
        for key, given in item.items():
            if key.startswith("@") or not key.strip():
                continue
            predicate = property_of(key)
            if predicate == FOAF.name and link == DCAT.contactPoint:
                predicate = VCARD.fn
            if given is None:
                self._notes.add(f"left out a null {key[:80]}")
            elif predicate:
                self.triples += [(subject, predicate, value) for value in self._values(predicate, given)]
            elif given not in ([], {}):
                value = json.dumps(given, ensure_ascii=False) if isinstance(given, list | dict) else given
                self.triples.append((subject, PROP[key.strip()[:LONGEST_LABEL]], _literal(value)))
        return subject

    def _values(self, predicate: Term, given: Any) -> list[Term]:
        if isinstance(given, list):
            return [value for each in given for value in self._values(predicate, each)]
        if isinstance(given, str) and given.startswith("_:") and predicate in LINKS:
            return [Term(f"_:n{given[2:]}")]
        if not isinstance(given, dict):
            return (
                [] if given is None else [_literal(str(given) if predicate in (DCT.identifier, DCT.title) else given)]
            )
        if "@list" in given or "@set" in given:
            return self._values(predicate, given.get("@list") or given.get("@set"))
        if "@value" in given:
            value, language, datatype = given["@value"], given.get("@language"), given.get("@type")
            if value is None or not (language or datatype):
                return self._values(predicate, value)
            text = literal(value if isinstance(value, str) else json.dumps(value))
            return [
                Term(f"{text}@{_tag(language)}") if language else Term(f"{text}^^{expanded(str(datatype)) or '<>'}")
            ]
        if given and all(re.fullmatch(r"[a-z]{2}(-\w+)?", key) and key not in ("fn", "id") for key in given):
            return [Term(f"{literal(str(t))}@{_tag(key)}") for key, texts in given.items() for t in listed(texts) if t]
        if predicate == DCT.spatial and "coordinates" in given:  # GeoJSON
            return [literal(json.dumps(given))]
        return [self.node(given, _KINDS.get(predicate), predicate)] if given else []


def _tag(language: Any) -> str:
    return re.sub(r"[^\w-]", "-", str(language))


def _literal(value: str | float) -> Term:
    return literal(str(value) if isinstance(value, float) and not math.isfinite(value) else value)
