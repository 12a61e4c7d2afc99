"""Finds for each column of a table's files one Arrow type that changes none of its values."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kglake.sources.files.nested_types import cast_members, with_leaves, with_times_as_text

FAILURES = (pa.ArrowException, OverflowError, ValueError, TypeError)
_WHOLE = r"(?:0|-?[1-9][0-9]*)"
_CLOCK = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
# Each spelling that is typed, with the types to try. A value with a leading zero, a sign or a unit fits none.
_SPELLINGS = (
    (_WHOLE, (pa.int64(), pa.decimal128(38, 0))),
    (r"(?i:true|false)", (pa.bool_(),)),
    (r"\d{4}-\d\d-\d\d", (pa.date32(),)),
    (rf"{_CLOCK})?", (pa.timestamp("us"), pa.timestamp("ns"))),
    (rf"{_CLOCK})(?:Z|[-+]\d\d:?\d\d)", (pa.timestamp("us", "UTC"), pa.timestamp("ns", "UTC"))),
)
_FRACTION = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"


@dataclass(frozen=True)
class Column:
    """One file's values. Text that `is_spelled` has no type of its own, as in a CSV file or a partition's name."""

    values: pa.Array
    is_spelled: bool = False
    decimal: str = "."
    nulls: frozenset[str] = frozenset()


def array_of(values: list[Any]) -> pa.Array:
    """Values that no one type holds become text."""
    kinds = set(map(type, values)) - {type(None)}
    with suppress(*FAILURES):
        # Arrow would take true for 1.0, and Parquet has no empty object.
        if not (bool in kinds and len(kinds) > 1) and "struct<>" not in str((array := pa.array(values)).type):
            return array
    with suppress(*FAILURES):
        if kinds == {int}:
            return pa.array([None if it is None else Decimal(it) for it in values], pa.decimal128(38, 0))
    return pa.array([None if it is None else text_of(it) for it in values], pa.string())


def text_of(value: Any) -> str:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=text_of)
    if isinstance(value, date | time):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else f"{value:f}" if isinstance(value, Decimal) else str(value)


def as_text(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_temporal(kind):
        return with_times_as_text(array)
    if not (pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)):
        with suppress(*FAILURES):
            return array.cast(pa.string())
    return pa.array([None if it is None else text_of(it) for it in with_times_as_text(array).to_pylist()], pa.string())


def _is_text(kind: pa.DataType) -> bool:
    return "string" in str(kind) and not pa.types.is_nested(kind)


def _all_fit(texts: pa.Array, spelling: str) -> bool:
    return pc.all(pc.match_substring_regex(texts, f"^(?:{spelling})$")).as_py() is not False


def _typed(column: Column, declared: Sequence[pa.DataType], *, is_key: bool) -> pa.Array | None:
    """The spelled values in a type, or None if they are text. As keys, 1.1 and 1.10 differ, and NA is a value."""
    texts = pc.utf8_trim_whitespace(column.values)
    if not is_key:
        texts = pc.if_else(pc.is_in(texts, pa.array(sorted(column.nulls), pa.string())), None, texts)
    if texts.null_count == len(texts):
        return pa.nulls(len(texts))
    if column.decimal == "," and not pc.any(pc.match_substring(texts, ".")).as_py():
        texts = pc.replace_substring(texts, ",", ".")
    if any(map(pa.types.is_floating, declared)) and _all_fit(texts, _FRACTION + r"(?:[eE][-+]?[0-9]{1,3})?"):
        floats = texts.cast(pa.float64())
        pairs = zip(texts.to_pylist(), floats.to_pylist(), strict=True)
        return floats if all(text is None or Decimal(text) == Decimal(repr(it)) for text, it in pairs) else None
    kinds = next((kinds for spelling, kinds in _SPELLINGS if _all_fit(texts, spelling)), ())
    if not kinds and (declared or not is_key) and _all_fit(texts, _FRACTION):
        scale = pc.max(pc.utf8_length(pc.replace_substring_regex(texts, r"^[^.]*\.?", ""))).as_py()
        kinds = (pa.decimal128(38, scale),) if scale < 38 else ()
    for kind in kinds:
        with suppress(*FAILURES):
            # Arrow's own reading of a decimal can overflow without a word.
            if pa.types.is_decimal(kind):
                return pa.array([it and Decimal(it) for it in texts.to_pylist()], kind)
            return texts.cast(kind)
    return None


def _common(found: Sequence[pa.DataType]) -> pa.DataType:
    """Raises if there is none."""
    kinds = set(found) - {pa.null()}
    if any(map(pa.types.is_timestamp, kinds)):
        kinds = {kind for kind in kinds if not pa.types.is_date(kind)}
        if len(zones := {getattr(kind, "tz", None) for kind in kinds}) > 1 and None not in zones:
            kinds = {pa.timestamp(kind.unit, "UTC") for kind in kinds}
    if len(kinds) > 1 and all(pa.types.is_decimal(kind) or pa.types.is_integer(kind) for kind in kinds):
        if any(map(pa.types.is_decimal, kinds)) or pa.uint64() in kinds:
            kinds = {pa.decimal128(38, max(getattr(kind, "scale", 0) for kind in kinds))}
    elif len(kinds) > 1 and any(map(pa.types.is_floating, kinds)):
        kinds = {pa.float64() if pa.types.is_floating(it) or pa.types.is_decimal(it) else it for it in kinds}
    schemas = [pa.schema([("it", kind)]) for kind in found if kind in kinds]
    schemas += [pa.schema([("it", kind)]) for kind in kinds or [pa.null()]]
    kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    if any(each != kind for each in found):  # A member that one file requires can be missing in another.
        kind = with_leaves(kind, lambda leaf: leaf)
    return kind


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if array.type == kind or array.null_count == len(array):
        return array if array.type == kind else pa.nulls(len(array), kind)
    if pa.types.is_nested(kind):  # Python's values would lose nanoseconds, and Arrow's own cast would round decimals
        return cast_members(array, kind, _cast)
    if pa.types.is_decimal(kind) and pa.types.is_integer(array.type):
        return pa.array(array.to_pylist(), kind)
    if pa.types.is_decimal(array.type) and pa.types.is_floating(kind):
        exact = array.to_pylist()
        if any(it is not None and Decimal(repr(float(it))) != it for it in exact):
            raise ValueError("a float cannot hold it")
        return pa.array([None if it is None else float(it) for it in exact], kind)
    return array.cast(kind)


@dataclass(frozen=True)
class Settled:
    """A column's one `type`, and how to `convert` each piece. It `is_respelled` if typed values are now text."""

    type: pa.DataType
    convert: Callable[[Column], pa.Array]
    is_respelled: bool = False


def settle(columns: Iterable[Column], *, is_key: bool) -> Settled:
    """`columns` are the pieces of one column. It goes through them a few times, and holds one at a time."""
    filled, kinds, marks = dict[pa.DataType, None](), dict[pa.DataType, None](), set[str]()
    has_text = False
    for it in columns:
        kinds[it.values.type] = None
        has_text |= it.is_spelled or _is_text(it.values.type)
        if not it.is_spelled and it.values.null_count < len(it.values):
            filled[it.values.type] = None
        if it.decimal == ",":
            marks.update(mark for mark in ".," if pc.any(pc.match_substring(it.values, mark)).as_py())
    # JSON has no type for times.
    is_timed = any(map(pa.types.is_temporal, filled))
    declared = [kind for kind in filled if not (is_timed and _is_text(kind))]

    def typed(it: Column) -> pa.Array:
        found = _typed(it, declared, is_key=is_key) if it.is_spelled or _is_text(it.values.type) else it.values
        if found is None:
            raise ValueError("it is text")
        return found

    # Beside decimal commas, a point may as well part the thousands.
    if not any(map(_is_text, declared)) and len(marks) < 2:
        with suppress(*FAILURES):
            found = list(dict.fromkeys(typed(it).type for it in columns) if has_text else kinds)
            # A column with nothing but NA in it may hold codes.
            if set(found) - {pa.null()}:
                kind = _common(found)
                for it in columns if set(found) - {pa.null(), kind} else ():
                    _cast(typed(it), kind)  # raises unless it holds every value exactly
                return Settled(kind, lambda it: _cast(typed(it), kind))
    return Settled(pa.string(), lambda it: as_text(it.values), not all(map(_is_text, filled)))


def unite(columns: Sequence[Column], *, is_key: bool) -> tuple[pa.ChunkedArray, bool]:
    """The values of one column in all files. Also says whether some had a type, and are now text."""
    found = settle(columns, is_key=is_key)
    return pa.chunked_array([found.convert(each) for each in columns], found.type), found.is_respelled
