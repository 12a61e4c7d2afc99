"""Turns a portal's file, in whichever syntax and encoding, into triples whose terms are valid."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import urljoin

import pyoxigraph as ox

from kglake.errors import InvalidInputError, ParseError
from kglake.features.datapoints.dcat import data_json
from kglake.features.datapoints.dcat.data_json import expanded, property_of
from kglake.features.datapoints.dcat.graph import Graph, Notes
from kglake.features.datapoints.dcat.rdf_xml import read_xml
from kglake.features.datapoints.spellings import SCHEME, mended_iri, read_url
from kglake.features.datapoints.terms import FOAF, KNOWN_PREFIXES
from kglake.io.text import decode
from kglake.settings import Settings
from kglake.store.document_checks import DECLARED_ENCODING, refuse_triple_terms
from kglake.store.documents import Document, guess_syntax
from kglake.store.public_iris import PublicIris
from kglake.store.terms import EMPTY, Term, Triple, is_literal, literal, text_of
from kglake.store.vocabulary import DCAT, RDF, XSD

# The label of a blank node that stands for a relative IRI with nothing to be relative to.
RELATIVE = "_:relative "
_BASE = "x-relative:/x-here/"


def read_graph(document: Document, settings: Settings, notes: Notes) -> tuple[Graph, bool]:
    """The triples, and whether they come from plain JSON, in which every value is rightly a string."""
    if document.content.startswith(b"PK\3\4"):
        raise InvalidInputError(f"{document.name} is a ZIP archive. Unpack it, and import the folder.")
    name, text, is_plain = document.name, _decoded(document, notes), False
    start = text[:8192].lstrip()
    if re.match(r"(?i)<(!doctype html|html)", start):
        raise InvalidInputError(f"{name} is a web page. Download the portal's RDF or data.json file, and import that.")
    is_named_json = guess_syntax(name, b"") == "jsonld" and not re.match(r"(?i)[<@#]|prefix|\Z", start)
    try:
        if is_named_json or re.match(r'\{\s*["}]|\[\s*(\{|\]\s*$)', start):
            triples, is_plain = _json(name, text, settings, notes)
        elif (syntax := guess_syntax("", start.encode())) == "rdfxml":
            triples = read_xml(name, text, settings, notes)
        else:
            triples = _turtle(name, text, ox.RdfFormat.N_QUADS if syntax == "nquads" else ox.RdfFormat.TRIG, notes)
    except RecursionError:
        raise InvalidInputError(f"{name} is nested too deeply to read. Nothing was stored.") from None
    stored = PublicIris.of(settings).stored
    return Graph((stored(s), stored(p), stored(o)) for s, p, o in _valid(triples, notes)), is_plain


def _decoded(document: Document, notes: Notes) -> str:
    """An XML declaration does not count for UTF-8 or Western text, because portals often declare the wrong one."""
    doubts: list[str] = []
    text = decode(document.content, document.name, warnings=doubts)
    declared = DECLARED_ENCODING.match(document.content)
    if declared and text.encode() != document.content and not re.match(rb"(?i)utf|iso.?8859.?1$", declared[2]):
        return decode(document.content, document.name, declared[2].decode())
    for doubt in doubts:
        notes.add(doubt.removeprefix(f"{document.name}: ").rstrip("."))
    return text


def _json(name: str, text: str, settings: Settings, notes: Notes) -> tuple[list[Triple], bool]:
    tree = data_json.load_json(name, text, settings, notes)
    if json_ld := data_json.as_json_ld(tree, notes):
        try:
            return _parsed(name, json_ld, ox.RdfFormat.JSON_LD), False
        except ParseError as error:
            reason = str(error).removeprefix(f"{name}: ").removesuffix(". Nothing was stored.")
            notes.add("read the keys as DCAT's, since the JSON-LD is not valid", reason)
    return data_json.read_keys(tree, notes), data_json.has_plain_keys(tree)


def _turtle(name: str, text: str, syntax: ox.RdfFormat, notes: Notes) -> list[Triple]:
    refuse_triple_terms(name, data := text.encode())
    prefixes: dict[str, str] = {}
    while True:
        try:
            return _parsed(
                name, "".join(f"PREFIX {p}: <{base}> " for p, base in prefixes.items()).encode() + data, syntax
            )
        except ParseError as error:
            missing = re.search(r"prefix (\w+): has not been declared", str(error))
            if not missing or missing[1] not in KNOWN_PREFIXES or missing[1] in prefixes:
                raise
            notes.add("declared a missing prefix", missing[1])
            prefixes[missing[1]] = KNOWN_PREFIXES[missing[1]]


def _parsed(name: str, data: bytes, syntax: ox.RdfFormat) -> list[Triple]:
    def spelled(term: object) -> Term:
        if isinstance(term, ox.NamedNode):
            return Term(f"<{term.value.removeprefix(_BASE).removeprefix('x-relative:')}>")
        if isinstance(term, ox.Literal) and term.language:
            return Term(literal(term.value) + "@" + re.sub(r"[^\w-]", "-", term.language))
        if isinstance(term, ox.Literal):
            return Term(f"{literal(term.value)}^^{spelled(term.datatype)}")
        return Term(f"_:n{str(term)[2:]}")

    try:
        quads = ox.parse(data, syntax, base_iri=_BASE, lenient=True)
        return [(spelled(quad.subject), spelled(quad.predicate), spelled(quad.object)) for quad in quads]
    except SyntaxError as error:
        has_place = error.lineno and syntax != ox.RdfFormat.JSON_LD  # which was rewritten
        where = f"{name}, line {error.lineno}, column {error.offset}" if has_place else name
        reason = re.sub(r"^Parser error [^:]*: ", "", error.msg).rstrip(".")
        raise ParseError(f"{where}: {reason}. Nothing was stored.") from None
    except (ValueError, MemoryError) as error:
        raise InvalidInputError(f"{name} cannot be read: {error}. Nothing was stored.") from None


def _base(triples: list[Triple]) -> str | None:
    """A file has no URL of its own, so relative IRIs go by its catalog's."""
    catalogs = [s for s, p, o in triples if p == RDF.type and o == DCAT.Catalog]
    pages = [o for s, p, o in triples if p == FOAF.homepage and s in catalogs[:1]]
    urls = (mended_iri(text_of(each)) for each in catalogs[:1] + pages)
    return next((url[1:-1] for url in urls if url and url.startswith(("<http://", "<https://"))), None)


def _valid(triples: list[Triple], notes: Notes) -> list[Triple]:
    base, described = _base(triples), {s for s, _, _ in triples}

    def resource(term: Term) -> Term:
        if term[0] == "_":
            return term
        text = term[1:-1].strip()
        if not text and term not in described:
            return EMPTY
        if not SCHEME.match(text) and not text.lower().startswith("www."):
            with suppress(ValueError):
                if base and (joined := mended_iri(urljoin(base, text))):
                    notes.add(f"resolved a relative IRI against {base}", text)
                    return joined
            notes.add("found a relative IRI, and no catalog URL to resolve it against", text)
        elif mended := _absolute(text):
            if mended != term:
                notes.add("mended an IRI that is not valid", term[1:-1])
            return mended
        else:
            notes.add("could not mend an IRI", text)
        return Term(RELATIVE + text) if term in described else literal(text)

    def predicate(term: Term) -> Term | None:
        found = _absolute(term[1:-1]) if term[0] == "<" else None
        if not (found := found or property_of(term[1:-1])):
            notes.add("left out a property that has no IRI", term[1:-1])
        return found and mended_iri(found[1:-1])

    resources = {t: resource(t) for t in dict.fromkeys(t for s, _, o in triples for t in (s, o) if not is_literal(t))}
    predicates = {p: predicate(p) for p in dict.fromkeys(p for _, p, _ in triples)}
    return [
        (resources[s], valid, resources.get(o) or _literal(o, notes)) for s, p, o in triples if (valid := predicates[p])
    ]


def _absolute(text: str) -> Term | None:
    """Also of `xsd:date` and the like, which JSON-LD takes for an IRI if the context lacks the prefix."""
    return mended_iri((expanded(text) or f"<{text}>")[1:-1]) or read_url(text)


def _literal(term: Term, notes: Notes) -> Term:
    if term[-1] == '"':
        return term
    if term[-1] == ">":
        text, _, datatype = term.rpartition('"^^<')
        if datatype == XSD.string[1:]:
            return Term(text + '"')
        valid = _absolute(datatype[:-1])
        return (
            Term(f'{text}"^^{valid}')
            if valid and valid not in (XSD.string, RDF.langString, RDF.dirLangString)
            else Term(text + '"')
        )
    text, _, language = term.rpartition("@")
    try:
        return Term(f"{text}@{ox.Literal('', language=language.replace('_', '-')).language}")
    except ValueError:
        notes.add("left out a language tag that is not valid", language)
        return Term(text)
