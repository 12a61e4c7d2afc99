"""Chooses a table's files by conditions on its partition keys, such as `month>=2024-02`."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from kglake.errors import InvalidInputError
from kglake.features.zones.members import Member, in_utc

_CONDITION = re.compile(r"([^=<>!]+)(<=|>=|!=|==?|<|>)(.*)", re.DOTALL)
_RANGES: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?", text):
        raise ValueError(text)
    return Decimal(text)


def _time(text: str) -> datetime:
    """A year or a month is its first day."""
    return in_utc(datetime.fromisoformat(f"{text}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text))


def _type_of(values: Collection[str]) -> tuple[str, Callable[[str], Any]]:
    """The first that reads them all."""
    for name, read in (("number", _number), ("time such as 2025-03-01", _time)):
        try:
            if [read(value) for value in values]:
                return name, read
        except ValueError:
            continue
    return "text", str


def _fitting(key: str, values: set[str | None], conditions: list[tuple[str, str]]) -> set[str | None]:
    name, read = _type_of([value for value in values if value])
    typed = {value: read(value) if value else None for value in values}
    fitting, equal = set(values), set[str | None]()
    for sign, text in conditions:
        try:
            wanted = read(text) if text or sign in _RANGES else None
        except ValueError:
            raise InvalidInputError(f"Compare {key} with a {name}, not with {text[:80]!r}.") from None
        # Where both 007 and 7 are there, they are codes and not the same.
        same = {text} if text and text in values else {value for value in values if typed[value] == wanted}
        if sign in _RANGES:
            fitting &= {value for value in values if value and _RANGES[sign](typed[value], wanted)}
        elif sign == "!=":
            fitting -= same
        else:
            equal |= same
    return fitting & equal if any(sign[0] == "=" for sign, _ in conditions) else fitting


def keys_of(members: Sequence[Member]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for each in members for key, _ in each.partitions))


def partition_test(members: Sequence[Member], where: Sequence[str]) -> Callable[[Member], bool]:
    """All conditions must hold, but of several `=` on one key any may. A file that lacks a key may hold any value."""
    conditions, keys = defaultdict(list), keys_of(members)
    for condition in where:
        if not (found := _CONDITION.fullmatch(condition)):
            raise InvalidInputError(
                f"{condition[:80]!r} is not a condition. Write KEY=VALUE, or use one of != < <= > >=."
            )
        if (key := found[1].strip()) not in keys:
            known = f"Its keys are: {', '.join(keys)}." if keys else "It has no partitions."
            raise InvalidInputError(f"The table has no partition key {key[:80]!r}. {known}")
        conditions[key].append((found[2], found[3].strip()))
    fitting = {
        key: _fitting(key, {value for each in members for name, value in each.partitions if name == key}, said)
        for key, said in conditions.items()
    }
    return lambda member: all(key not in fitting or value in fitting[key] for key, value in member.partitions)
