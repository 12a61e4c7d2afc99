"""Reads the dates and times that `spellings` recognises."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

_MONTHS = (
    "jan|ene|gen", "fe|fé", "mar|mär|mr", "ap|av|ab", "ma[iyg]|mei", "jun|juin|giu",
    "jul|juil|lug", "au|ao|ag", "se", "o[cktu]", "no", "de[cz]|dé|di",
)  # fmt: skip
_MONTH = re.compile(r"(?<![^\W\d])(?:" + "|".join(f"({each})" for each in _MONTHS) + ")", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AaPp])[Mm])?(?: ?([A-Z]{1,4}\b|[-+]\d\d(?::?\d\d)?))?"
)
_ZONES = {
    "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2,
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_LAST_SHORT_YEAR = 68  # POSIX strptime: 69 is 1969


def _clock(found: re.Match[str]) -> time:
    hour, minute, second, fraction, half, zone = found.groups("")
    offset = timedelta(hours=_ZONES[zone]) if zone in _ZONES else None
    if zone.startswith(("-", "+")):
        offset = timedelta(hours=int(zone[1:3]), minutes=int(zone[3:].lstrip(":") or 0)) * (-1 if zone[0] == "-" else 1)
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    micro = int(fraction[:6].ljust(6, "0"))
    return time(hours, int(minute), min(int(second or 0), 59), micro, None if offset is None else timezone(offset))


def parse_time(text: str) -> time:
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    return _clock(found)


def parse_moment(text: str, order: str) -> datetime:
    """Raises ValueError for a day that the calendar lacks."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    found = _CLOCK.search(text)
    rest = f"{text[: found.start()]} {text[found.end() :]}" if found else text
    numbers = re.findall(r"\d+", rest)
    if named := _MONTH.search(rest):
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        month = str(named.lastindex)
    else:
        parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
        year, month, day = parts["y"], parts["m"], parts["d"]
    century = 0 if len(year) > 2 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
    return datetime.combine(date(century + int(year), int(month), int(day)), _clock(found) if found else time())
