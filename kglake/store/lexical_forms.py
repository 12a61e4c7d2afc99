"""Which texts are valid for each datatype (OWL 2 Profiles, section 4.2; XML Schema 1.1, part 2)."""

from __future__ import annotations

import math
import re
import struct
from calendar import monthrange
from collections.abc import Callable
from decimal import Decimal
from xml.parsers import expat

from kglake.store.terms import NO_TERM, Term, datatype_of, text_of
from kglake.store.vocabulary import RDF, XSD

INTEGERS: dict[Term, tuple[float, float]] = {
    XSD.integer: (-math.inf, math.inf),
    XSD.nonNegativeInteger: (0, math.inf),
    XSD.positiveInteger: (1, math.inf),
    XSD.nonPositiveInteger: (-math.inf, 0),
    XSD.negativeInteger: (-math.inf, -1),
}
for _name, _bits in (("Byte", 8), ("Short", 16), ("Int", 32), ("Long", 64)):
    INTEGERS[XSD[_name.lower()]] = (-(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1)
    INTEGERS[XSD[f"unsigned{_name}"]] = (0, 2**_bits - 1)

_LANGUAGE = r"[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*"
STRINGS = {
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


IS_VALID: dict[Term, Callable[[str], bool]] = {
    **{datatype: _is_integer(*bounds) for datatype, bounds in INTEGERS.items()},
    **{datatype: _matches(pattern) for datatype, pattern in STRINGS.items()},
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
_YEAR = r"-?(?:[1-9][0-9]{4,}|[0-9]{4})"
_MONTHS = r"(?:[0-9]+Y)?(?:[0-9]+M)?"
_DAYS = r"(?:[0-9]+D)?(?:T(?=[0-9])(?:[0-9]+H)?(?:[0-9]+M)?(?:[0-9]+(?:\.[0-9]+)?S)?)?"
# The reasoner does not know these, and only shapes check them.
OTHER_FORMS: dict[Term, Callable[[str], bool]] = {
    XSD.gYear: _matches(f"{_YEAR}{_ZONE}?"),
    XSD.gYearMonth: _matches(f"{_YEAR}-(0[1-9]|1[0-2]){_ZONE}?"),
    XSD.gMonth: _matches(f"--(0[1-9]|1[0-2]){_ZONE}?"),
    XSD.gDay: _matches(f"---(0[1-9]|[12][0-9]|3[01]){_ZONE}?"),
    XSD.gMonthDay: lambda text: text.startswith("--") and IS_VALID[XSD.date](f"2000{text[1:]}"),
    XSD.duration: _matches(f"-?P(?=.){_MONTHS}{_DAYS}"),
    XSD.yearMonthDuration: _matches(f"-?P(?=.){_MONTHS}"),
    XSD.dayTimeDuration: _matches(f"-?P(?=.){_DAYS}"),
}


_PLAIN_INTEGER = re.compile(rf'"[0-9]{{1,18}}"\^\^{re.escape(XSD.integer)}')


def is_ill_typed(literal: Term) -> bool:
    if _PLAIN_INTEGER.fullmatch(literal):  # as most of a scan's are
        return False
    is_valid = IS_VALID.get(datatype_of(literal) or NO_TERM)
    return is_valid is not None and not is_valid(text_of(literal))
