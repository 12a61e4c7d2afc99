"""Reads RDF documents in any common syntax, within limits and without fetching anything."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from urllib.parse import quote

import pyoxigraph as ox

from kglake.errors import InvalidInputError, ParseError
from kglake.io.compression import DAMAGE, compression_of, open_compressed, without_suffix
from kglake.io.text import as_utf8
from kglake.settings import MEGABYTE, Settings
from kglake.store.blank_nodes import settle
from kglake.store.collector import collector_paused
from kglake.store.document_checks import NO_LANGUAGE, checked_json_ld, checked_xml, place, refuse_triple_terms
from kglake.store.load_memory import LoadMemory
from kglake.store.public_iris import PublicIris
from kglake.store.terms import Quad, Term, from_oxigraph, intern
from kglake.store.vocabulary import XSD

SYNTAXES = {
    "turtle": ox.RdfFormat.TURTLE,
    "ntriples": ox.RdfFormat.N_TRIPLES,
    "nquads": ox.RdfFormat.N_QUADS,
    "trig": ox.RdfFormat.TRIG,
    "rdfxml": ox.RdfFormat.RDF_XML,
    "jsonld": ox.RdfFormat.JSON_LD,
}
_BATCH = 64
_EXTENSIONS = {"ttl": "turtle", "nt": "ntriples", "nq": "nquads", "trig": "trig", "jsonld": "jsonld", "json": "jsonld"}
_JSON_DECIMAL = re.compile(rf'"(-?[0-9]\.[0-9]+E-?[0-9]{{1,3}})"\^\^{re.escape(XSD.decimal)}')
_XML_START = re.compile(rb"\s*<(?:\?xml|!DOCTYPE|!--|[\w.-]+(?::[\w.-]+)?\s)")
_NODE = rb"(?:<[^<>\s]*+>|_:\S++)"
_TRIPLE = rb'%b[ \t]++%b[ \t]++(?:%b|"(?:[^"\\\n]++|\\.)*+"(?:@[\w-]++|\^\^%b)?)' % ((_NODE,) * 4)
# A dump may have any number of triples of the default graph before its first quad.
_QUADS = re.compile(rb"(?:[ \t]*+(?:%b[ \t]*+\.[ \t]*+)?(?:#.*+)?\r?\n)*+%b[ \t]++%b" % (_TRIPLE, _TRIPLE, _NODE))


@dataclass(frozen=True)
class Document:
    """A file's bytes. Its `name` appears in errors, suggests its syntax, and is the base of relative IRIs."""

    name: str
    content: bytes


def unpack(document: Document, settings: Settings, room: float) -> Document:
    """Decompress, within `room` bytes."""
    data = document.content
    try:
        if compression := compression_of(data):
            data = open_compressed(io.BytesIO(data), compression).read(int(room) + 1)
    except DAMAGE as error:
        raise InvalidInputError(f"{document.name} cannot be decompressed: {error}. Nothing was stored.") from None
    if len(data) > room:
        raise settings.passed("load_mb", "The RDF to load is larger than {} MB")
    return Document(document.name, data)


def unpack_all(documents: Iterable[Document], settings: Settings) -> Iterator[Document]:
    """Decompress them, together within the limit of one load."""
    room = settings.load_mb * MEGABYTE
    for packed in documents:
        yield (document := unpack(packed, settings, room))
        room -= len(document.content)


def guess_syntax(name: str, data: bytes) -> str:
    extension = without_suffix(name.lower()).rpartition(".")[2]
    if extension in _EXTENSIONS:
        return _EXTENSIONS[extension]
    if _XML_START.match(data):
        return "rdfxml"
    if re.match(rb'\s*(\[\s*)?\{\s*"', data):
        return "jsonld"
    term = rb"(?:<[^<>\s]*>|_:\S+)"
    if re.search(rb'(?m)^%b\s+%b\s+(?:%b|".*"\S*)\s+%b\s*\.' % ((term,) * 4), data[:8192]) or _QUADS.match(data):
        return "nquads"
    return "trig"  # which includes Turtle and N-Triples


def base_of(document: Document, base: str | None) -> str:
    return base or "file:///" + quote(document.name.lstrip("/"))


def batches(quads: Iterator[ox.Quad]) -> Iterator[list[ox.Quad]]:
    """They are small, since a prefix can make each quad of a short document megabytes long."""
    return iter(lambda: list(islice(quads, _BATCH)), [])


def parse(
    document: Document,
    settings: Settings,
    syntax: str | None,
    graph: Term,
    base: str | None,
    memory: LoadMemory | None = None,
) -> list[Quad]:
    """The quads of an unpacked document. Those of its default graph go to `graph`."""
    name = document.name
    data = as_utf8(document.content, name)
    syntax = syntax or guess_syntax(name, data)
    if syntax not in SYNTAXES:
        raise InvalidInputError(f"{syntax!r} is not an RDF syntax. Choose one of: {', '.join(SYNTAXES)}.")
    base, memory = base_of(document, base), memory or LoadMemory(settings)
    memory.take(len(data))
    if syntax == "rdfxml":
        data = checked_xml(name, data, settings, marked=data is not document.content)
    elif syntax == "jsonld":
        data = checked_json_ld(name, data, settings)
    else:
        refuse_triple_terms(name, data)
    quads: list[Quad] = []
    try:
        for batch in batches(ox.parse(data, SYNTAXES[syntax], base_iri=base)):
            # Most subjects and predicates come many times, and then take their memory once.
            some = [(intern(s), intern(p), o, g or graph) for s, p, o, g in map(from_oxigraph, batch)]
            memory.take_read(some)
            quads += some
    except SyntaxError as error:
        reason = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        where = (
            f"{name}, line {error.lineno}, column {error.offset}" if error.lineno else _locate(name, data, syntax, base)
        )
        advice = " Save it as UTF-8, or name its encoding with --encoding." * ("UTF-8" in reason.upper())
        raise ParseError(f"{where}: {reason.rstrip('.')}.{advice} Nothing was stored.") from None
    except (ValueError, MemoryError) as error:
        raise InvalidInputError(f"{name} cannot be read: {error}. Nothing was stored.") from None
    if syntax == "rdfxml" and any(quad[2][0] != '"' and " " in quad[2] for quad in quads):
        raise InvalidInputError(f"{name} holds RDF 1.2 triple terms, which kglake does not store.")
    if syntax == "rdfxml" and NO_LANGUAGE.encode() in data:
        quads = [(s, p, Term(o.removesuffix(f"@{NO_LANGUAGE}")), g) for s, p, o, g in quads]
    if syntax == "jsonld":
        _refuse_dropped(name, data, base)
        quads = [(s, p, _as_decimal(o), g) for s, p, o, g in quads]
    return PublicIris.of(settings).stored_quads(quads)


def _as_decimal(term: Term) -> Term:
    """JSON-LD spells the number 12.5 as 1.25E1 whatever its type is, and a decimal cannot be spelled so."""
    found = _JSON_DECIMAL.fullmatch(term)
    return Term(f'"{Decimal(found[1]):f}"^^{XSD.decimal}') if found else term


def _refuse_dropped(name: str, data: bytes, base: str) -> None:
    """JSON-LD quietly drops a triple with a malformed IRI or language tag, which every other syntax refuses."""
    for quad in ox.parse(data, ox.RdfFormat.JSON_LD, base_iri=base, lenient=True):
        for term in (quad.subject, quad.predicate, quad.object, quad.graph_name):
            text = (
                term.value
                if isinstance(term, ox.NamedNode)
                else term.language
                if isinstance(term, ox.Literal)
                else None
            )
            try:
                if isinstance(term, ox.NamedNode) and ":" in term.value:  # a key with no colon is only unmapped
                    ox.NamedNode(term.value)
                elif isinstance(term, ox.Literal) and text:
                    ox.Literal("", language=text)
            except ValueError as error:
                where = place(name, data, max(data.find(str(text).encode()), 0))
                raise ParseError(f"{where}: {str(text)[:200]!r} is not valid: {error}. Nothing was stored.") from None


class _Trickle(io.BytesIO):
    """Gives a parser one tag or line at a time, so that where it stops reading is where it failed."""

    _PIECE = re.compile(rb"[^>\n]*[>\n]?")

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._data, self.last_start = data, 0

    def read(self, size: int | None = -1) -> bytes:
        self.last_start = self.tell()
        piece = self._PIECE.match(self._data, self.last_start, self.last_start + (size if size and size > 0 else 4096))
        return super().read(len(piece[0]) if piece else 0)


def _locate(name: str, data: bytes, syntax: str, base: str | None) -> str:
    """Where an error lies, for the parsers that do not say."""
    source = _Trickle(data)
    try:
        for _ in ox.parse(source, SYNTAXES[syntax], base_iri=base):
            pass
    except SyntaxError:
        pass
    return place(name, data, max(source.last_start, data.rfind(b"<", source.last_start, source.tell())))


@collector_paused()
def parse_all(
    documents: list[Document],
    settings: Settings,
    syntax: str | None,
    graph: Term,
    base: str | None,
    memory: LoadMemory | None = None,
) -> list[Quad]:
    quads: list[Quad] = []
    twins, memory = Counter[str](), memory or LoadMemory(settings)
    for document in unpack_all(dict.fromkeys(documents), settings):
        quads += settle(parse(document, settings, syntax, graph, base, memory), twins)
    return quads
