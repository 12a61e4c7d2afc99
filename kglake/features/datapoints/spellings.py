"""Reads dates, numbers and URLs as people and portals spell them. What is ambiguous or wrong is None."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from email.utils import parsedate_to_datetime
from urllib.parse import quote

import pyoxigraph as ox

from kglake.store.terms import Term, literal
from kglake.store.vocabulary import XSD

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]*://\S.*|(?:urn|mailto|tel|doi|info|tag|file):\S+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = re.compile(
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)|(?P<basic>\d{8})"
    r"|(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{4})"
    r"|(?P<words>(?:\d\d?[ -][A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?),?[ -]\d{4})",
    re.ASCII,
)
_CLOCK = re.compile(r"(?i)(?:T|,? )(\d\d?)((?::?\d\d){1,2}(?:[.,]\d+)?) ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?")


def typed(text: str, datatype: Term) -> Term:
    return Term(f"{literal(text)}^^{datatype}")


def mended_iri(text: str) -> Term | None:
    """An absolute IRI, with what it may not hold percent-encoded."""
    with suppress(ValueError):
        return Term(str(ox.NamedNode(text)))
    start = re.match(r"[^:/?#]+:(?://[^/?#]*)?", text := re.sub(r"[\t\r\n]", "", text.strip()))
    if not start:
        return None
    rest, mark, fragment = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text[start.end() :]).partition("#")
    rest, fragment = (
        re.sub(r"[^\w%/?:@!$&'()*+,;=.~-]", lambda found: quote(found[0], errors="replace"), part)
        for part in (rest, fragment)
    )
    with suppress(ValueError):
        return Term(str(ox.NamedNode(start[0] + rest + mark + fragment)))
    return None


def read_url(text: str) -> Term | None:
    text = f"http://{text}" if re.match(r"(?i)www\.[\w-]+\.\w", text) else text
    return mended_iri(text) if _URL.fullmatch(text) else None


def read_date(text: str) -> Term | None:
    """A year, a month, a day or a moment. 03/04/2024 is ambiguous; with dots the day comes first."""
    if re.fullmatch(r"[1-9][0-9]{3}", text):
        return typed(text, XSD.gYear)
    if re.fullmatch(r"[1-9][0-9]{3}-(0[1-9]|1[0-2])", text):
        return typed(text, XSD.gYearMonth)
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"1[0-9]{9}([0-9]{3})?", text):  # seconds or milliseconds since 1970
            return literal(datetime.fromtimestamp(int(text[:10]), UTC))
        if re.match(r"[A-Za-z]{3}, ", text):
            return _moment(parsedate_to_datetime(text))
        if not (found := _DAY.match(text)):
            return None
        day, rest = _day(found), text[found.end() :]
        if re.fullmatch(r"(Z|[+-]\d\d:\d\d)?", rest):
            return literal(day)
        if clock := _CLOCK.fullmatch(rest):
            hour = int(clock[1]) % 12 + 12 * (clock[3].upper() == "PM") if clock[3] else int(clock[1])
            zone = re.sub("(?i)UTC|GMT|z", "Z", clock[4] or "")
            moment = datetime.combine(day, time.fromisoformat(f"{0 if hour == 24 else hour:02}{clock[2]}{zone}"))
            return _moment(moment + timedelta(days=hour == 24))
    return None


def _moment(moment: datetime) -> Term | None:
    return typed(moment.isoformat(), XSD.dateTime) if abs(moment.utcoffset() or timedelta()).seconds <= 50400 else None


def _day(found: re.Match[str]) -> date:
    if found["y"]:
        return date(int(found["y"]), int(found["m"]), int(found["d"]))
    if found["basic"]:
        return date.fromisoformat(found["basic"])
    if found["words"]:
        day, year = map(int, re.findall(r"\d+", found["words"]))
        return date(year, _MONTHS.index(re.sub("[^a-z]", "", found["words"].lower())[:3]) + 1, day)
    first, second = int(found["first"]), int(found["second"])
    if found["mark"] == "." or first > 12 or first == second:
        return date(int(found["year"]), second, first)
    if second > 12:
        return date(int(found["year"]), first, second)
    raise ValueError("ambiguous")


def read_decimal(text: str) -> Term | None:
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,15}|,[0-9]{1,2})?(?:[eE][+-]?[0-9])?) ?m?", text)
    return literal(Decimal(found[1].replace(",", "."))) if found else None


def read_duration(text: str) -> Term | None:
    pattern = r"P(?=.)(#Y)?(#M)?(#D)?(T(?=.)(#H)?(#M)?(#(\.#)?S)?)?".replace("#", "[0-9]{1,6}")
    text = f"P{7 * int(text[1:-1])}D" if re.fullmatch(r"P[0-9]{1,4}W", text) else text
    return typed(text, XSD.duration) if re.fullmatch(pattern, text) else None
