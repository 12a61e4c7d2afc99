"""How people spell numbers, dates, truth values and missing values.

A reading is one consistent way to understand a column, as a pattern that each of its values must match.
The patterns mean the same to Python's `re` and to Arrow's RE2.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

SURE_NULLS = frozenset({
    "NA", "N/A", "n/a", "NULL", "null", "NaN", "<NA>", "(null)", "\\N",
    "#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
    "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!",
    "#¿NOMBRE?", "#VALOR!", "#NOME?", "#VALORE!", "#RIF!", "#N/B", "#DEEL/0!", "#WAARDE!", "#VERW!", "#Н/Д", "#ДЕЛ/0!",
})  # fmt: skip
SIGN_NULLS = frozenset({"-", "--", "---", "–", "—", ".", "..", "...", "…", "/", "?", ":", "*", "**", "***"})
WORD_NULLS = frozenset({
    "x", "X", "na", "nan", "NAN", "-nan", "NaT", "N/a", "n.a.", "N.A.", "n.d.", "ND", "k.A.", "k. A.",
    "Null", "None", "none", "nil", "missing", "[x]", "[c]", "[z]", "(X)", "(D)", "(NA)", "n.a", "n/d", "N/D",
})  # fmt: skip
NULL_MARKERS = SURE_NULLS | SIGN_NULLS | WORD_NULLS

TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar")
GROUP_MARKS = " \u00a0\u202f\u2009'’"
UNIT_SIGNS = "%$€£¥₹₽₩₺"
_CURRENCY = f"(?:[{UNIT_SIGNS[1:]}]|R\\$)"
_GAP = "[ \u00a0\u202f]?"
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


def _digits(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})+|(?:[{GROUP_MARKS}][0-9]{{3}})+)"
    # Twenty digits hold any 64-bit integer. A longer run is an identifier.
    return f"(?:0|[1-9][0-9]{{0,19}}|{grouped}{lakhs})"


def _signed(body: str) -> str:
    return rf"[-+−]?{body}|{body}-|\({body}\)"


def _number(decimal: str) -> str:
    point = re.escape(decimal)
    amount = f"(?:{_digits(decimal)}(?:{point}[0-9]+)?|{point}[0-9]+)"
    body = f"(?:{amount}(?:[eE][-+]?[0-9]{{1,3}}|{_GAP}(?:%|{_CURRENCY}))?|{_CURRENCY}{_GAP}-?{amount})"
    return f"{_signed(body)}|[-+]?(?:[Ii]nf|INF|[Ii]nfinity)"


def _day_and_month(template: str, zero: str = "0?") -> str:
    """`template` for each length of month. February has 29 days in every year."""
    lengths = (
        (f"{zero}[1-9]|[12][0-9]", f"{zero}[1-9]|1[0-2]"),
        ("30", f"{zero}[13-9]|1[0-2]"),
        ("31", f"{zero}[13578]|1[02]"),
    )
    return "(?:" + "|".join(template.replace("D", f"(?:{d})").replace("M", f"(?:{m})") for d, m in lengths) + ")"


_YEAR = "[0-9]{4}"
_ANY_YEAR = "[0-9]{2}(?:[0-9]{2})?"
_DAY = "(?:0?[1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)?"
_MONTH_NAME = (
    "(?i:jan(?:uary|uar|vier)?|feb(?:ruary|ruar|rero)?|mar(?:ch|s|zo)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember|tembre|tiembre)?|oct(?:ober|obre|ubre)?|nov(?:ember|embre|iembre)?|dec(?:ember)?"
    "|märz?|mrz|mai|juni|juli|okt(?:ober)?|dez(?:ember)?|février|avril|juin|juillet|août|décembre"
    "|janv|févr|avr|juil|déc|enero|abril|mayo|junio|julio|agosto|diciembre|ene|abr|ago|dic"
    r"|fev|set|out|gen|mag|giu|lug|ott|mrt|mei)\.?"
)
_OF = "(?: de |[- /])?"
_WEEKDAY = "(?:(?i:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?i:day)?,? )?"
_PLAIN_DATE = (
    f"{_YEAR}[-/.] ?{_day_and_month('M[-/.] ?D')}\\.?"
    f"|{_WEEKDAY}(?:{_DAY}\\.?{_OF}{_MONTH_NAME}{_OF}{_ANY_YEAR}|{_MONTH_NAME}[- ]{_DAY}(?:, ?|[- ]){_ANY_YEAR})"
    f"|{_YEAR}-{_MONTH_NAME}-{_DAY}|{_YEAR}年{_day_and_month('M月D')}日"
)


def _year_last(first: str, second: str) -> str:
    # With a two-digit year, points and hyphens need padded parts: 1.2.10 is a version and 3-2-10 a score.
    slashes = _day_and_month(f"{first}/{second}/") + _ANY_YEAR
    others = _day_and_month(f"{first}[-.] ?{second}[-.] ?") + _YEAR
    return f"{slashes}|{others}|{_day_and_month(f'{first}[-.]{second}[-.]', '0')}[0-9]{{2}}"


_DATES = {
    "dmy": f"{_PLAIN_DATE}|{_year_last('D', 'M')}",
    "mdy": f"{_PLAIN_DATE}|{_year_last('M', 'D')}",
    "ymd": f"{_PLAIN_DATE}|[0-9]{{2}}/{_day_and_month('M/D', '0')}",
}
_TIME = (
    "(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::(?:[0-5][0-9]|60)(?:[.,][0-9]+)?)?(?: ?[AaPp][Mm])?"
    "(?: ?(?:Z|UTC|GMT|[ECMP][SD]T|CES?T|[-+][01][0-9](?::?[0-5][0-9])?))?"
)
# The ISO 8601 basic format, and that of C's ctime and of `date`.
_STAMP = (
    "[12][0-9]{3}[01][0-9][0-3][0-9]T[0-2][0-9][0-5][0-9][0-6][0-9]Z?"
    "|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2} [ 0-3]?[0-9] [0-9:]{8} (?:[A-Z]{3,4} |[-+][0-9]{4} )?[0-9]{4}"
)

PLAIN_INTEGER = "0|-?[1-9][0-9]{0,14}"
PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
ISO_DATE = f"{_YEAR}-{_day_and_month('M-D', '0')}"
ISO_DATETIME = f"{ISO_DATE}[T ]{_TIME}"
# Among dates, those that do not start with two different numbers that could each be the day.
SAME_IN_ANY_ORDER = (
    "(?:[^0-9\\x00]|[0-9]{3}|[0-9]{1,2}(?:[-/.] ?)?[^-/. 0-9\\x00]|[0-9]{1,2} |"
    + "|".join(f"0?{n}[-/.] ?0?{n}[-/.]" for n in range(1, 13))
    + ")[^\\x00]*"
)
ANY_NUMBER = f"{_number('.')}|{_number(',')}"

READINGS = {
    "integer.": _signed(_digits(".")),
    "integer,": _signed(_digits(",")),
    "number.": _number("."),
    "number,": _number(","),
    # Numbers whose whole part a 64-bit float holds exactly.
    "short": r"[^0-9\x00]*(?:[0-9][^0-9\x00]*){0,15}(?:[.,][0-9]+(?:[eE][-+]?[0-9]+)?)?",
    "digits": "[0-9]+",
    # Telephone numbers and IP addresses, which would otherwise pass for signed or grouped numbers.
    "address": r"\+[0-9]{9,15}|[12]?[0-9]?[0-9](?:\.(?:1[0-9][0-9]|2[0-4][0-9]|25[0-5])){3}",
    "capitals": "[A-Z]{2}",
    "boolean": f"(?i:{'|'.join(TRUE_WORDS + _FALSE_WORDS)})",
    "time": _TIME,
    "numeric date": "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}",
    **{f"date {order}": pattern for order, pattern in _DATES.items()},
    **{
        f"datetime {order}": f"(?:{pattern})(?:(?:[T:]|,? +(?:at )?){_TIME})?|{_STAMP}"
        for order, pattern in _DATES.items()
    },
}
DATE_ORDERS = tuple(_DATES)
TEMPORAL_READINGS = frozenset(name for name in READINGS if name.startswith(("date", "time")))


def parse_number(text: str, decimal: str) -> float:
    """The value of a text that fits the reading "number" with this decimal mark."""
    if "n" in text.lower():
        return float(text)
    negative = text.endswith(("-", ")"))
    kept = re.sub(f"[^-0-9eE{decimal}]", "", text.replace("−", "-")).replace(",", ".").removesuffix("-")
    unsigned = kept.lstrip("-")
    return -float(unsigned) if negative or unsigned != kept else float(unsigned)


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
