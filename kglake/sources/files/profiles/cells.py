"""Gathers the evidence that a column of text gives about its type."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import filterfalse, islice
from typing import Protocol
from unicodedata import normalize

from kglake.sources.files.profiles.distinct import Batch, Distinct
from kglake.sources.files.profiles.samples import ValueSample
from kglake.sources.files.profiles.spellings import (
    ANY_NUMBER,
    DATE_ORDERS,
    GROUP_MARKS,
    ISO_DATE,
    ISO_DATETIME,
    PLAIN_INTEGER,
    PLAIN_NUMBER,
    READINGS,
    SAME_IN_ANY_ORDER,
    TEMPORAL_READINGS,
    TRUE_WORDS,
    UNIT_SIGNS,
    parse_number,
)
from kglake.sources.files.profiles.value_formats import EXPONENT, IRREGULAR, layout_of, layout_pattern

MAX_STRAYS = 2
_MOST_LAYOUTS = 24
_REGULAR_NUMBER = f"[-+]?[0-9.,{GROUP_MARKS}]+(?:[eE][-+]?[0-9]+|%)?"
EITHER_ORDER = frozenset({"datetime dmy", "datetime mdy"})
_LONGEST_TYPED = 2000
_NUMERIC = frozenset({"integer.", "integer,", "number.", "number,", "short"})
_DATED = TEMPORAL_READINGS - {"time"}
_DATES = {f"date {order}": f"datetime {order}" for order in DATE_ORDERS}
_NO_TIME = r"[0-9]{0,7}[^0-9:\x00][^:\x00]*"
# What every value of some readings has, so that one short pattern rules out several long ones.
_OUTLINES = {
    r"[^0-9\x00]*[0-9][^\x00]*": frozenset(READINGS) - {"boolean", "capitals", "number.", "number,", "short"},
    r"[^\x00]{6,}": _DATED,
}


class Values(Protocol):
    """The values in a batch of cells, trimmed and without null markers. One may come more than once."""

    def __len__(self) -> int: ...
    def all_match(self, pattern: str) -> bool: ...
    def misfits(self, pattern: str, most: int) -> list[str]: ...
    def marks(self, candidates: str) -> set[str]: ...
    def texts(self) -> Batch: ...
    def plain_numbers(self) -> Batch: ...
    def as_set(self) -> set[str]: ...
    def offer(self, sample: ValueSample) -> None: ...


class TextValues:
    """Values as Python strings. A pattern runs once over all of them, joined by NULs."""

    def __init__(self, values: set[str]) -> None:
        self._values = values
        self._joined = "\0" + "\0".join(values)
        if len(self._joined) > _LONGEST_TYPED * len(values) or self._joined.count("\0") > len(values):
            self._joined = "\0" + "\0".join(map(_stand_in, values))

    def __len__(self) -> int:
        return len(self._values)

    def all_match(self, pattern: str) -> bool:
        return _misfit_finder(pattern).search(self._joined) is None

    def misfits(self, pattern: str, most: int) -> list[str]:
        return [match[1] for match in islice(_misfit_finder(pattern).finditer(self._joined), most)]

    def marks(self, candidates: str) -> set[str]:
        return {mark for mark in candidates if mark in self._joined}

    def texts(self) -> Batch:
        return self._values

    def plain_numbers(self) -> Batch:
        return set(map(float, self._values))

    def as_set(self) -> set[str]:
        return self._values

    def offer(self, sample: ValueSample) -> None:
        sample.add(self._values)


def _stand_in(value: str) -> str:
    """A short text without NULs that has the same type as `value`."""
    return (value if len(value) <= _LONGEST_TYPED else value[:60] + "…").replace("\0", "\ufffd")


@cache
def _misfit_finder(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\x00(?!(?:{pattern})(?:\x00|\Z))([^\x00]*)")


@dataclass(frozen=True)
class CellBatch:
    """Some cells of one column: how many are not empty, how often each null marker occurs, and the other values.

    `first` gives those values in the order of their rows, and can be read once.
    """

    filled: int
    markers: dict[str, int]
    values: Values
    first: Iterable[str] = ()


def batch_of_cells(cells: Iterable[str], markers: frozenset[str]) -> CellBatch:
    trimmed = list(map(str.strip, cells))
    values = set(trimmed)
    found = {marker: trimmed.count(marker) for marker in values & markers}
    filled = len(trimmed) - (trimmed.count("") if "" in values else 0)
    values.difference_update(found, ("",))
    if not all(map(str.isascii, values)):
        values = {normalize("NFC", value) for value in values}
    return CellBatch(filled, found, TextValues(values), filterfalse(markers.__contains__, filter(None, trimmed)))


@dataclass
class Evidence:
    """What all the cells so far have in common.

    `readings` are those that every value fits. `numbers` counts by value under each decimal mark that still fits.
    `strays` are the few values that are not numbers, or None once there are more, and `stray_rows` has the data row
    where each first is, if that is known. `needs_order` is whether some date depends on the order of day and month.
    `layouts` tell how its dates, numbers or truth values are spelled: see `value_formats.py`.
    """

    readings: set[str] = field(default_factory=lambda: set(READINGS))
    value_count: int = 0
    markers: Counter[str] = field(default_factory=Counter)
    numbers: dict[str, Distinct] = field(default_factory=dict)
    marks: set[str] = field(default_factory=set)
    truths: set[bool] = field(default_factory=set)
    strays: set[str] | None = field(default_factory=set)
    stray_rows: dict[str, int | None] = field(default_factory=dict)
    needs_order: bool = False
    layouts: set[str] = field(default_factory=set)

    def add(self, batch: CellBatch, capacity: int) -> None:
        if batch.markers:
            self.markers.update(batch.markers)
        self.value_count += batch.filled - sum(batch.markers.values())
        values = batch.values
        if not len(values):
            return
        plain = self._narrow(values) if self.readings else ""
        if not self.needs_order and self.readings >= EITHER_ORDER:
            self.needs_order = not values.all_match(SAME_IN_ANY_ORDER)
        if "boolean" in self.readings:
            self.truths.update(value.lower() in TRUE_WORDS for value in values.as_set())
            self.layouts |= values.as_set()
        elif self.readings & TEMPORAL_READINGS:
            self._add_layouts(values)
        if "number." in self.readings or "number," in self.readings:
            self._add_numbers(values, plain, capacity)
            return
        self.numbers.clear()
        self.readings.discard("short")
        if self.strays is not None and not plain:
            self.strays.update(values.misfits(ANY_NUMBER, MAX_STRAYS + 1))
            if len(self.strays) > MAX_STRAYS:
                self.strays = None

    def merge(self, other: Evidence) -> None:
        self.readings &= other.readings
        self.value_count += other.value_count
        self.markers.update(other.markers)
        self.marks |= other.marks
        self.truths |= other.truths
        self.needs_order |= other.needs_order
        self.layouts |= other.layouts
        for decimal, numbers in other.numbers.items():
            self.numbers.setdefault(decimal, Distinct()).merge(numbers)
        # Strays are cell values, which a cached part does not keep.
        self.strays = None

    def _narrow(self, values: Values) -> str:
        """Drops the readings that `values` rule out. Returns the decimal marks under which `float` parses them."""
        sure: frozenset[str] = frozenset()
        plain = ""
        if values.all_match(PLAIN_INTEGER):
            sure, plain = _NUMERIC, ".,"
            self.readings &= _NUMERIC | {"digits"}
            if values.marks("-"):
                self.readings.discard("digits")
            else:
                sure |= {"digits"}
        elif values.all_match(PLAIN_NUMBER):
            sure, plain = frozenset({"number.", "short"}), "."
            self.readings &= _NUMERIC
        elif values.all_match(ISO_DATE):
            sure = _DATED
            self.readings &= _DATED
        elif "datetime ymd" in self.readings and values.all_match(ISO_DATETIME):
            sure = frozenset(name for name in _DATED if name.startswith("datetime"))
            self.readings &= sure
        if not (doubted := self.readings - sure):
            return plain
        for outline, names in _OUTLINES.items():
            if doubted & names and not values.all_match(outline):
                doubted -= names
        fitting = {name for name in doubted - _DATES.keys() if values.all_match(READINGS[name])}
        # A date is a datetime without its time, which saves compiling the long patterns twice.
        dates = {name for name in doubted & _DATES.keys() if _DATES[name] in fitting}
        self.readings = (self.readings & sure) | fitting | (dates if dates and values.all_match(_NO_TIME) else set())
        return plain

    def _add_layouts(self, values: Values) -> None:
        """One pass over the values for each new layout, and one to find that there is no other."""
        while IRREGULAR not in self.layouts:
            pattern = layout_pattern(self.layouts)
            if self.layouts and values.all_match(pattern):
                return
            found = {layout_of(each) for each in values.misfits(pattern, 8)} - self.layouts
            self.layouts |= found if found and len(self.layouts) < _MOST_LAYOUTS else {IRREGULAR}

    def _add_numbers(self, values: Values, plain: str, capacity: int) -> None:
        if plain != ".,":
            self.marks |= values.marks(plain or ".," + GROUP_MARKS + UNIT_SIGNS)
            self.layouts.update([EXPONENT] if values.marks("eE") else ())
            self.layouts.update(() if plain or values.all_match(_REGULAR_NUMBER) else [IRREGULAR])
        parsed = values.plain_numbers() if plain else set[float]()
        for decimal in ".,":
            if f"number{decimal}" not in self.readings or "short" not in self.readings:
                self.numbers.pop(decimal, None)
                continue
            counter = self.numbers.setdefault(decimal, Distinct(capacity))
            counter.add(parsed if decimal in plain else _parse_all(values.as_set(), decimal))


def _parse_all(texts: set[str], decimal: str) -> set[float]:
    joined = "\0".join(texts).replace("," if decimal == "." else ".", "").replace(",", ".")
    try:
        return set(map(float, joined.split("\0")))
    except ValueError:
        return {parse_number(text, decimal) for text in texts}
