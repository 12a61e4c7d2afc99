"""What a row of cells looks like at a glance, before any column has a type."""

from __future__ import annotations

import re
from typing import Literal

from kglake.sources.files.profiles.spellings import NULL_MARKERS

Row = list[str]
Look = Literal["empty", "marker", "number", "date", "text"]

_LOOKS = re.compile(
    r"(?P<date>(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2}, \d{4})"
    r"(?:[T ]\d\d?:.*)?|\d\d?:\d\d(?::\d\d)?|(?i:true|false))"
    r"|(?P<number>[<>]?[-+−(]?[$€£]?[.,]?\d(?:[\d.,'’\u00a0\u202f]| (?=\d{3}))*(?:[eE][-+]?\d+)?\s?[-%€)]?|-?[Ii]nf)"
)
_RULE = re.compile(r":?[-_=~`][-_=~`+:]{2,}|\*{3,}")


def look(cell: str) -> Look:
    """Truth values and times look like "date": typed, and not numbers."""
    cell = cell.strip()
    if not cell:
        return "empty"
    if cell in NULL_MARKERS:
        return "marker"
    if len(cell) >= 64:
        return "text"
    if cell.isdecimal():
        return "number"
    match = _LOOKS.fullmatch(cell)
    if match is None:
        return "text"
    return "date" if match.lastgroup == "date" else "number"


def is_value(cell: str) -> bool:
    return look(cell) in ("number", "date")


def is_rule(row: Row) -> bool:
    """Whether the row is a drawn line, such as `_____` or `---|:--:`."""
    if row and row[0][:1].isalnum():
        return False
    return _RULE.fullmatch("".join(row).replace(" ", "")) is not None and max(len(cell.strip()) for cell in row) > 2


def is_blank(row: Row) -> bool:
    return not (row and (row[0].strip() or "".join(row).strip()))


def filled(row: Row) -> list[int]:
    """The positions of the cells that are not empty."""
    return [i for i, cell in enumerate(row) if cell.strip()]


def cell_at(row: Row, position: int) -> str:
    return row[position].strip() if position < len(row) else ""
