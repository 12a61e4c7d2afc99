"""The parts of a table that the `subset` facet of an output names (spec/facets/BaseSubsetDatasetFacet.json).

A part is a set of conditions that all its rows meet, so it lies within any part whose conditions are among its own.
Conditions are kept as digests, since they hold cell values.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from itertools import product
from typing import Any, TypeAlias
from urllib.parse import unquote

from kglake.sources.addresses import key_of

Subset: TypeAlias = frozenset[str]
WHOLE: Subset = frozenset()
_DEEPEST, _MOST_PRODUCTS = 32, 10_000


class _UnreadableError(Exception):
    pass


def parts_in(facet: Any, url: str) -> list[Subset] | None:
    """None if it does not say which parts of the table at this URL it means."""
    try:
        return sorted(set(_parts(_get(facet, "outputCondition", dict), key_of(url), 0)), key=sorted) or None
    except _UnreadableError:
        return None


def _get(given: Any, key: str, kind: type) -> Any:
    if not isinstance(given, dict) or not isinstance(given.get(key), kind):
        raise _UnreadableError
    return given[key]


def _digest(*texts: object) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]


def _equal(column: str, value: Any) -> str:
    return _digest(column.casefold(), "EQUAL", value if isinstance(value, str) else json.dumps(value, sort_keys=True))


def _parts(condition: dict[str, Any], table: str, depth: int) -> Iterable[Subset]:
    match _get(condition, "type", str).lower():
        case "location":
            return [_at(each, table) for each in _get(condition, "locations", list)]
        case "partition":
            return map(_partition, _get(condition, "partitions", list))
        case "compare":
            return [frozenset({_comparison(condition)})]
        case "binary" if depth < _DEEPEST:
            left, right = (list(_parts(_get(condition, it, dict), table, depth + 1)) for it in ("left", "right"))
            operator = _get(condition, "operator", str).upper()
            if operator == "OR" and left and right:
                return left + right
            if operator == "AND" and 0 < len(left) * len(right) <= _MOST_PRODUCTS:
                return [one | other for one, other in product(left, right)]
    raise _UnreadableError


def _at(location: Any, table: str) -> Subset:
    """Below the table, a folder such as `dt=1` is that partition. Any other lies within the folders above it."""
    if not isinstance(location, str) or not location.strip("/ "):
        raise _UnreadableError
    key = key_of(f"file:{location}" if location.startswith("/") else location).rstrip("/")
    if key == table:
        return WHOLE
    is_below = key.startswith(f"{table}/")
    steps = key.removeprefix(f"{table}/").split("/")[: _DEEPEST + 1]
    if len(steps) > _DEEPEST:
        raise _UnreadableError
    return frozenset(
        _equal(*map(unquote, step.split("=", 1))) if is_below and "=" in step else _digest(is_below, *steps[:end])
        for end, step in enumerate(steps, 1)
    )


def _partition(given: Any) -> Subset:
    if dimensions := _get(given, "dimensions", dict):
        return frozenset(_equal(column, value) for column, value in dimensions.items())
    return frozenset({_digest("partition", _get(given, "identifier", str))})


def _comparison(condition: dict[str, Any]) -> str:
    left, right = (_get(condition, it, dict) for it in ("left", "right"))
    comparison = _get(condition, "comparison", str).upper()
    field, value = (left, right) if "field" in left else (right, left)
    if comparison == "EQUAL" and "field" in field and "value" in value:
        return _equal(_get(field, "field", str), value["value"])
    return _digest(comparison, *(json.dumps(each, sort_keys=True) for each in (left, right)))
