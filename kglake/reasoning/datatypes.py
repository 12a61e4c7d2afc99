"""The value spaces of the OWL 2 RL datatypes (OWL 2 Profiles, section 4.2; XML Schema 1.1, part 2)."""

from __future__ import annotations

import math
import re
import struct
from calendar import monthrange
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from xml.parsers import expat

from kglake.store.terms import NO_TERM, Term, datatype_of, text_of, value_of
from kglake.store.vocabulary import RDF, RDFS, XSD

_INTEGERS: dict[Term, tuple[float, float]] = {
    XSD.integer: (-math.inf, math.inf),
    XSD.nonNegativeInteger: (0, math.inf),
    XSD.positiveInteger: (1, math.inf),
    XSD.nonPositiveInteger: (-math.inf, 0),
    XSD.negativeInteger: (-math.inf, -1),
}
for _name, _bits in (("Byte", 8), ("Short", 16), ("Int", 32), ("Long", 64)):
    _INTEGERS[XSD[_name.lower()]] = (-(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1)
    _INTEGERS[XSD[f"unsigned{_name}"]] = (0, 2**_bits - 1)

_LANGUAGE = r"[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*"
_STRINGS = {
    XSD.string: r"(?s).*",
    XSD.normalizedString: r"[^\t\r\n]*",
    XSD.token: r"([^ \t\r\n]++( [^ \t\r\n]++)*)?",
    XSD.language: _LANGUAGE,
    XSD.NMTOKEN: r"[\w.:\u00b7-]+",
    XSD.Name: r"(?:[^\W\d]|:)[\w.:\u00b7-]*",
    XSD.NCName: r"[^\W\d][\w.\u00b7-]*",
}
_DECIMAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)"
_DATE = r"(-?(?:[1-9][0-9]{4,8}|[0-9]{4}))-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_TIME = r"(?:(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?|24:00:00(?:\.0+)?)"
_ZONE = r"(?:Z|[+-](?:(?:0[0-9]|1[0-3]):[0-5][0-9]|14:00))"


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: re.fullmatch(pattern, text) is not None


def _is_dated(pattern: str) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        found = re.fullmatch(pattern, text)
        return found is not None and int(found[3]) <= monthrange(2000 + int(found[1]) % 400, int(found[2]))[1]

    return check


def _is_integer(low: float, high: float) -> Callable[[str], bool]:
    return lambda text: re.fullmatch(r"[+-]?[0-9]+", text) is not None and low <= Decimal(text) <= high


def _is_float(packing: str) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        if not (found := re.fullmatch(rf"{_DECIMAL}([eE][+-]?[0-9]+)?", text)):
            return text in ("INF", "+INF", "-INF", "NaN")
        try:
            (value,) = struct.unpack(packing, struct.pack(packing, float(text)))
        except OverflowError:
            return False
        return math.isfinite(value) and (value != 0 or not found[1].strip("0."))

    return check


def _is_xml(text: str) -> bool:
    try:
        expat.ParserCreate().Parse(f"<x>{text}</x>", True)
    except expat.ExpatError:
        return False
    return True


_IS_VALID: dict[Term, Callable[[str], bool]] = {
    **{datatype: _is_integer(*bounds) for datatype, bounds in _INTEGERS.items()},
    **{datatype: _matches(pattern) for datatype, pattern in _STRINGS.items()},
    XSD.decimal: _matches(_DECIMAL),
    XSD.float: _is_float("<f"),
    XSD.double: _is_float("<d"),
    XSD.boolean: _matches("true|false|0|1"),
    XSD.hexBinary: _matches("(?:[0-9a-fA-F]{2})*+"),
    XSD.base64Binary: _matches(r"(?:(?:[A-Za-z0-9+/]\s?){4})*+(?:(?:[A-Za-z0-9+/]\s?){2}(?:[A-Za-z0-9+/]|=)\s?=)?"),
    XSD.anyURI: _matches(r"(?s)(?!:).*"),
    XSD.dateTime: _is_dated(f"{_DATE}T{_TIME}{_ZONE}?"),
    XSD.dateTimeStamp: _is_dated(f"{_DATE}T{_TIME}{_ZONE}"),
    RDF.PlainLiteral: _matches(rf"(?s).*@({_LANGUAGE})?"),
    RDF.XMLLiteral: _is_xml,
    # Not in OWL 2, and too common to leave unchecked.
    XSD.date: _is_dated(f"{_DATE}{_ZONE}?"),
    XSD.time: _matches(f"{_TIME}{_ZONE}?"),
}
KNOWN = frozenset(_IS_VALID)


def is_ill_typed(literal: Term) -> bool:
    is_valid = _IS_VALID.get(datatype_of(literal) or NO_TERM)
    return is_valid is not None and not is_valid(text_of(literal))


def _value(literal: Term) -> tuple[Term, object] | None:
    """The primitive datatype and the value, or None if the datatype is unknown or the literal ill-typed."""
    text, datatype = text_of(literal), datatype_of(literal)
    if datatype is None:
        language = literal[literal.rindex('"') + 2 :]
        return (RDF.langString, (text, language)) if language else (XSD.string, text)
    if datatype not in KNOWN or is_ill_typed(literal):
        return None
    if datatype == RDF.PlainLiteral:
        text, _, language = text.rpartition("@")
        return (RDF.langString, (text, language.lower())) if language else (XSD.string, text)
    if datatype in _INTEGERS or datatype == XSD.decimal:
        return XSD.decimal, Decimal(text)
    if datatype in _STRINGS:
        return XSD.string, text
    if datatype in (XSD.dateTime, XSD.dateTimeStamp):
        return XSD.dateTime, value_of(literal)
    return datatype, text.lower() if datatype == XSD.hexBinary else text


@lru_cache(maxsize=1 << 14)
def datatypes_of(literal: Term) -> frozenset[Term]:
    """Rule dt-type2: every datatype whose value space holds the literal's value."""
    primitive, value = _value(literal) or (datatype_of(literal) or RDFS.Literal, None)
    found = {RDFS.Literal, primitive}
    if isinstance(value, Decimal) and value == value.to_integral_value():
        found.update(datatype for datatype, (low, high) in _INTEGERS.items() if low <= value <= high)
    elif primitive == XSD.string and isinstance(value, str):
        found.update(datatype for datatype in _STRINGS if _IS_VALID[datatype](value))
    elif primitive == XSD.dateTime and _IS_VALID[XSD.dateTimeStamp](text_of(literal)):
        found.add(XSD.dateTimeStamp)
    if primitive in (XSD.string, RDF.langString):
        found.add(RDF.PlainLiteral)
    return frozenset(found)


def is_outside(term: Term, datatype: Term) -> bool:
    """Whether the term is a literal whose value is certainly not one of the datatype."""
    return term[0] == '"' and datatype in KNOWN and datatype not in datatypes_of(term) and _value(term) is not None


def differ(first: Term, second: Term) -> bool:
    """Rule dt-diff: whether these are two literals with certainly different values. True for one order only."""
    if first[0] != '"' or second[0] != '"' or first >= second:
        return False
    values = _value(first), _value(second)
    return None not in values and values[0] != values[1]


def same_value(first: Term, second: Term) -> bool:
    """Rule dt-eq."""
    return first[0] == second[0] == '"' and (value := _value(first)) is not None and value == _value(second)
