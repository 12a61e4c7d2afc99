"""RDF terms as N-Triples strings, which Python hashes, compares and writes out faster than any object.

A term is `<iri>`, `_:label` or a quoted literal, spelled as Oxigraph spells it. The default graph is `""`.
Its type is not `str`, so a type checker refuses a person's text where a term belongs.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import NewType, TypeAlias, cast
from urllib.parse import quote, unquote

import pyoxigraph as ox

from kglake.errors import InvalidInputError

Term = NewType("Term", str)
Pair: TypeAlias = tuple[Term, Term]
Triple: TypeAlias = tuple[Term, Term, Term]
Quad: TypeAlias = tuple[Term, Term, Term, Term]
Value: TypeAlias = str | bool | int | float | Decimal | datetime | date

DEFAULT_GRAPH = Term("")
EMPTY = Term('""')  # the literal without text
NO_TERM = Term("")
# Hot paths call these, so they are the built-ins themselves.
term_of = cast(Callable[[object], Term], str)  # of a node that Oxigraph gives
intern = cast(Callable[[Term], Term], sys.intern)
_XSD = "http://www.w3.org/2001/XMLSchema#"
_PLAIN_SEGMENT = re.compile(r"[A-Za-z0-9_.~-]*")


def iri(text: str) -> Term:
    """The term for an absolute IRI that came from outside."""
    try:
        return Term(str(ox.NamedNode(text)))
    except ValueError as error:
        raise InvalidInputError(f"{text!r} is not an absolute IRI: {error}.") from None


def encode(name: str) -> str:
    """Any name as one segment of an IRI. This is the only encoder, and `decode` reverses it."""
    return name if _PLAIN_SEGMENT.fullmatch(name) else quote(name, safe="", errors="surrogatepass")


def decode(segment: str) -> str:
    return unquote(segment)


def literal(value: Value) -> Term:
    if isinstance(value, str):
        try:
            return Term(str(ox.Literal(value)))
        except (ValueError, TypeError):
            raise InvalidInputError(f"{value!r} is not valid Unicode text.") from None
    if isinstance(value, bool):
        return Term(f'"{str(value).lower()}"^^<{_XSD}boolean>')
    if isinstance(value, int):
        return Term(f'"{value:d}"^^<{_XSD}integer>')
    if isinstance(value, float):
        return Term(str(ox.Literal(value)))
    if isinstance(value, Decimal):
        return Term(f'"{value:f}"^^<{_XSD}decimal>')
    if isinstance(value, datetime):
        text = (value.astimezone(UTC) if value.tzinfo else value).replace(tzinfo=None).isoformat()
        return Term(
            f'"{text.rstrip("0") if value.microsecond else text}{"Z" if value.tzinfo else ""}"^^<{_XSD}dateTime>'
        )
    return Term(f'"{value.isoformat()}"^^<{_XSD}date>')


def places_of(term: Term) -> list[tuple[Term | None, Term | None, Term | None]]:
    """The patterns that find the triples which name a term."""
    return [(None, None, term), (None, term, None), (term, None, None)]


def is_literal(term: Term) -> bool:
    return term[0] == '"'


def text_of(term: Term) -> str:
    """A literal's lexical form, an IRI without its brackets, or `_:label`."""
    if term[0] == "<":
        return term[1:-1]
    if term[0] == "_":
        return term
    quoted = term[: term.rindex('"') + 1]
    # Every escape that Oxigraph writes is also a JSON escape.
    return str(json.loads(quoted)) if "\\" in quoted else quoted[1:-1]


def datatype_of(term: Term) -> Term | None:
    """The datatype of a literal that spells one out."""
    return Term(term[term.rindex('"') + 3 :]) if term[0] == '"' and term[-1] == ">" else None


def value_of(term: Term) -> Value:
    """The nearest Python value. An ill-typed literal, or one of another datatype, is its text."""
    text, datatype = text_of(term), datatype_of(term) or ""
    try:
        match datatype[1:-1].removeprefix(_XSD):
            case "integer":
                return int(text)
            case "boolean":
                return {"true": True, "false": False}[text]
            case "double" | "float":
                return float(text)
            case "decimal":
                return Decimal(text)
            case "dateTime":
                return datetime.fromisoformat(text)
            case "date":
                return date.fromisoformat(text)
    except (ValueError, KeyError, ArithmeticError):
        pass
    return text


@lru_cache(maxsize=1 << 14)
def to_oxigraph(term: Term) -> ox.NamedNode | ox.BlankNode | ox.Literal | ox.DefaultGraph:
    if not term:
        return ox.DefaultGraph()
    if term[0] == "<":
        return ox.NamedNode(term[1:-1])
    if term[0] == "_":
        return ox.BlankNode(term[2:])
    suffix = term[term.rindex('"') + 1 :]
    if suffix.startswith("^^"):
        return ox.Literal(text_of(term), datatype=ox.NamedNode(suffix[3:-1]))
    language, _, direction = suffix[1:].partition("--")
    if direction:
        return ox.Literal(text_of(term), language=language, direction=ox.BaseDirection(direction))
    return ox.Literal(text_of(term), language=language or None)


def to_oxigraph_quad(quad: Quad) -> ox.Quad:
    # Naming the default graph makes this ten times as slow.
    return ox.Quad(*map(to_oxigraph, quad if quad[3] else quad[:3]))  # type: ignore[arg-type]


def from_oxigraph(quad: ox.Quad) -> Quad:
    graph = term_of(quad.graph_name)
    return (
        term_of(quad.subject),
        term_of(quad.predicate),
        term_of(quad.object),
        DEFAULT_GRAPH if graph == "DEFAULT" else graph,
    )
