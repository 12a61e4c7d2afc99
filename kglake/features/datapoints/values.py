"""The standard metadata: its keys, the RDF value that a text stands for, and the text that a value is shown as."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeAlias

from kglake.features.datapoints.spellings import read_date, read_decimal, read_duration, read_url, typed
from kglake.features.datapoints.terms import ADMS, DCATAP, FOAF, LOCN, ODRL, POD, SPDX, THEME, VCARD
from kglake.model.refs import ref_of
from kglake.model.sizes import read_size
from kglake.model.statements import MEDIA_TYPES
from kglake.model.titles import first_text
from kglake.store.terms import Pair, Term, decode, is_literal, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, KGL, PROV, RDF, RDFS, SKOS, XSD

# A term, or what to say about a new blank node.
Node: TypeAlias = Term | list[Pair]

KEYS = {
    "title": DCT.title, "description": DCT.description, "identifier": DCT.identifier, "keyword": DCAT.keyword,
    "theme": DCAT.theme, "publisher": DCT.publisher, "creator": DCT.creator, "contact": DCAT.contactPoint,
    "license": DCT.license, "rights": DCT.rights, "access_rights": DCT.accessRights, "language": DCT.language,
    "issued": DCT.issued, "modified": DCT.modified, "version": DCAT.version, "frequency": DCT.accrualPeriodicity,
    "spatial": DCT.spatial, "temporal": DCT.temporal, "conforms_to": DCT.conformsTo, "homepage": FOAF.homepage,
    "landing_page": DCAT.landingPage, "access_url": DCAT.accessURL, "download_url": DCAT.downloadURL,
    "endpoint_url": DCAT.endpointURL, "media_type": DCAT.mediaType, "format": DCT.format, "byte_size": DCAT.byteSize,
    "series": DCAT.inSeries, "derived_from": PROV.wasDerivedFrom, "attributed_to": PROV.wasAttributedTo,
    "generated_by": PROV.wasGeneratedBy, "provenance": DCT.provenance,
}  # fmt: skip

# DCAT-AP allows one value of each on a data point.
SINGLE = frozenset({
    DCT.publisher, DCT.license, DCT.rights, DCT.accessRights, DCT.issued, DCT.modified, DCAT.version, DCT.format,
    DCT.accrualPeriodicity, FOAF.homepage, DCAT.mediaType, DCAT.byteSize,
})  # fmt: skip
NAMES = (FOAF.name, VCARD.fn, SKOS.prefLabel, RDFS.label, DCT.title, VCARD["organization-name"], RDF.value)
TEXTS = frozenset({
    DCT.title, DCT.description, DCT.identifier, DCAT.keyword, DCAT.version, ADMS.versionNotes, FOAF.name,
    SKOS.prefLabel, DCAT.bbox, DCAT.centroid, LOCN.geometry,
})  # fmt: skip

_FREQUENCY = "http://publications.europa.eu/resource/authority/frequency/"
_LANGUAGE = "http://id.loc.gov/vocabulary/iso639-1/"
_FREQUENCIES = {
    spelling: code
    for code, spellings in {
        "ANNUAL": "annual annually yearly r/p1y", "ANNUAL_2": "semiannual r/p6m", "BIENNIAL": "biennial r/p2y",
        "QUARTERLY": "quarterly r/p3m", "MONTHLY": "monthly r/p1m", "WEEKLY": "weekly r/p1w r/p7d",
        "DAILY": "daily r/p1d", "HOURLY": "hourly r/pt1h", "CONT": "continuous continual r/pt1s",
        "IRREG": "irregular", "NEVER": "never", "UNKNOWN": "unknown",
    }.items()
    for spelling in spellings.split()
}  # fmt: skip


def _named(kind: Term | None, name: Term = RDFS.label) -> Callable[[str], Node]:
    return lambda text: read_url(text) or [*([(RDF.type, kind)] if kind else []), (name, literal(text))]


def _media_type(text: str) -> Node:
    found = re.fullmatch(r"(?ai)((?:application|audio|font|image|model|multipart|text|video)/[\w.+-]+)\s*(;.*)?", text)
    return Term(f"<{MEDIA_TYPES}{found[1].lower()}>") if found else _named(DCT.MediaTypeOrExtent)(text)


def _frequency(text: str) -> Node:
    code = _FREQUENCIES.get(text.lower())
    return Term(f"<{_FREQUENCY}{code}>") if code else _named(DCT.Frequency)(text)


def _language(text: str) -> Node:
    return (
        Term(f"<{_LANGUAGE}{text.lower()}>")
        if re.fullmatch("[A-Za-z]{2}", text)
        else _named(DCT.LinguisticSystem)(text)
    )


def _period(text: str) -> Node:
    start, _, end = (part.strip() for part in (text if "/" in text else f"{text}/{text}").partition("/"))
    ends = [(p, read_date(part)) for p, part in ((DCAT.startDate, start), (DCAT.endDate, end)) if part.strip(".")]
    dated = [(p, value) for p, value in ends if value]
    return [(RDF.type, DCT.PeriodOfTime), *dated] if dated and dated == ends else _named(DCT.PeriodOfTime)(text)


def _mailbox(text: str) -> Term | None:
    address = re.sub(r"(?i)^(mailto:\s*)+", "", text)
    return read_url(f"mailto:{address}" if re.fullmatch(r"[^\s@:]+@[^\s@]+", address) else text)


def _contact(text: str) -> Node:
    if "@" in text and (mailbox := _mailbox(text)) and mailbox.startswith("<mailto:"):
        return [(RDF.type, VCARD.Kind), (VCARD.hasEmail, mailbox)]
    return _named(VCARD.Kind, VCARD.fn)(text)


def _digest(text: str) -> Term | None:
    return typed(text, XSD.hexBinary) if re.fullmatch("(?:[0-9A-Fa-f]{2})+", text) else None


DATES = frozenset({DCT.issued, DCT.modified, DCT.created, DCAT.startDate, DCAT.endDate})
# The properties whose values are typed literals.
TYPED: dict[Term, Callable[[str], Term | None]] = {
    **dict.fromkeys(DATES, read_date),
    DCAT.byteSize: read_size,
    DCAT.spatialResolutionInMeters: read_decimal,
    DCAT.temporalResolution: read_duration,
    SPDX.checksumValue: _digest,
}
# The properties whose values are resources.
LINKS: dict[Term, Callable[[str], Node | None]] = {
    **dict.fromkeys((
        DCAT.accessURL, DCAT.downloadURL, DCAT.endpointURL, DCAT.landingPage, FOAF.homepage, FOAF.page, DCAT.catalog,
        DCAT.dataset, DCAT.service, DCAT.distribution, DCAT.record, DCAT.inSeries, DCAT.servesDataset,
        DCAT.accessService, FOAF.primaryTopic, DCATAP.applicableLegislation,
    ), read_url),
    **dict.fromkeys((
        DCT.type, DCT.source, DCT.relation, DCT.references, DCT.hasPart, DCT.hasVersion, DCT.isReferencedBy,
        DCAT.themeTaxonomy, DCAT.endpointDescription, DCAT.qualifiedRelation, ADMS.sample, ADMS.status,
        DCATAP.availability, ODRL.hasPolicy, PROV.qualifiedAttribution, PROV.wasDerivedFrom, SPDX.checksum,
        SPDX.algorithm,
    ), _named(None)),
    **dict.fromkeys((DCT.publisher, DCT.creator, PROV.wasAttributedTo), _named(FOAF.Agent, FOAF.name)),
    **dict.fromkeys((DCAT.mediaType, DCT.format, DCAT.compressFormat, DCAT.packageFormat), _media_type),
    **dict.fromkeys((DCT.rights, DCT.accessRights), _named(DCT.RightsStatement)),
    **dict.fromkeys((VCARD.hasEmail, FOAF.mbox), _mailbox),
    DCT.license: _named(DCT.LicenseDocument),
    DCT.conformsTo: _named(DCT.Standard),
    DCT.spatial: _named(DCT.Location),
    DCT.provenance: _named(DCT.ProvenanceStatement),
    PROV.wasGeneratedBy: _named(PROV.Activity),
    ADMS.identifier: _named(ADMS.Identifier, SKOS.notation),
    DCAT.theme: lambda text: read_url(text) or THEME[text],
    DCAT.contactPoint: _contact,
    DCT.accrualPeriodicity: _frequency,
    DCT.language: _language,
    DCT.temporal: _period,
}  # fmt: skip


def read_value(predicate: Term, text: str) -> Node | None:
    """None if the text cannot be a value of this property."""
    read = TYPED.get(predicate) or LINKS.get(predicate)
    return read(text.strip()) if read else literal(text)


def shown(view: View, value: Term) -> str:
    """A value as a person would type it: a resource by its name, if it has one."""
    if is_literal(value):
        return text_of(value)
    for base in (MEDIA_TYPES, _LANGUAGE, _FREQUENCY, THEME[""][1:-1]):
        if value.startswith(base, 1):
            name = decode(value[len(base) + 1 : -1])
            return next((word for word, code in _FREQUENCIES.items() if _FREQUENCY + code == value[1:-1]), name)
    if view.has(value, KGL.path):
        return ref_of(view, value)
    if (label := first_text(view, value, *NAMES, SKOS.notation)) or value[0] == "<":
        return label or text_of(value)
    if any(ends := [first_text(view, value, end) or "" for end in (DCAT.startDate, DCAT.endDate)]):
        return "/".join(ends)
    rest = [o for _, p, o, _ in view.match(value) if p != RDF.type and o[0] != "_"]
    return ", ".join(sorted(text_of(each).strip().removeprefix("mailto:") for each in rest))


def key_of(predicate: Term) -> str | None:
    """The key that a property is shown under: one of `KEYS`, or its name in `data.json`."""
    return _KEY_OF.get(predicate) or (POD(predicate) if predicate in POD else None)


_KEY_OF = {predicate: key for key, predicate in KEYS.items()}
