"""Reads a table's files as Arrow columns, and finds for each column one type that changes none of its values."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kglake.errors import InvalidInputError
from kglake.sources.files import formats
from kglake.sources.files.files import read_records
from kglake.sources.files.nested_types import cast_members, with_leaves, with_times_as_text
from kglake.sources.files.problems import cause_of
from kglake.sources.files.profiles.conclusions import describe
from kglake.sources.files.profiles.spellings import SURE_NULLS
from kglake.sources.files.readers.columnar import arrow_table
from kglake.sources.files.values import Part

_FAILURES = (pa.ArrowException, OverflowError, ValueError, TypeError)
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


def read_columns(part: Part, warnings: list[str]) -> dict[str, Column]:
    form = formats.format_by_magic(part.content[: formats.MAGIC_BYTES])
    try:
        if form in (formats.PARQUET, formats.ORC):
            from pyarrow import orc, parquet

            table = (parquet.ParquetFile if form == formats.PARQUET else orc.ORCFile)(io.BytesIO(part.content)).read()
            named = [(name, Column(_plain(it))) for name, it in zip(table.column_names, table.columns, strict=True)]
        elif form == formats.ARROW or formats.format_by_name(part.path).reader == "arrow":
            table = arrow_table(io.BytesIO(part.content))
            named = [(name, Column(_plain(it))) for name, it in zip(table.column_names, table.columns, strict=True)]
        elif form == formats.AVRO:
            import fastavro

            records: list[Any] = list(fastavro.reader(io.BytesIO(part.content)))
            named = [(name, Column(array_of([it[name] for it in records]))) for name in (records[0] if records else ())]
        else:
            named = _text_columns(part, warnings)
    except (*_FAILURES, OSError, EOFError) as error:
        raise InvalidInputError(f"{part.path} cannot be read: {cause_of(error)}.") from None
    if len(columns := dict(named)) < len(named):
        raise InvalidInputError(f"{part.path} has two columns of one name. Rename one.")
    return columns


def _plain(column: pa.ChunkedArray) -> pa.Array:
    return (column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column).combine_chunks()


def _text_columns(part: Part, warnings: list[str]) -> list[tuple[str, Column]]:
    found = read_records(part.content, part.path.rpartition("/")[2], part.options, is_part=True)
    if len(found) > 1:
        raise InvalidInputError(f"{part.path} has several sheets. Save the table's own as a file.")
    if not found:
        return []
    profile, named = found[0], []
    records, dialect = list(profile.root.kept), describe(profile, part.options)[0].dialect
    warnings += profile.warnings
    if dialect and (dialect.skip_rows or dialect.footer_rows or (dialect.header_rows or 0) > 1):
        counts = f"{dialect.skip_rows or 0} as titles, {dialect.header_rows} as the header"
        warnings.append(f"some rows are not data: {counts}, and {dialect.footer_rows or 0} as a footer")
    nulls = frozenset(SURE_NULLS if part.options.keeps_usual_nulls else ())
    for key in profile.root.members:
        values = [record[key] if key in record else record.get(key[0]) for record in records]
        is_xml_text = profile.are_spelled and not profile.root.members[key].types
        if dialect is None or (dialect.header_rows is None and not is_xml_text):
            named.append((key[0], Column(array_of(values))))
            continue
        empty = part.options.named_nulls | {""}
        texts = [None if it is None or (text := _text(it)).strip() in empty else text for it in values]
        named.append((key[0], Column(pa.array(texts, pa.string()), True, dialect.decimal or ".", nulls)))
    return named


def array_of(values: list[Any]) -> pa.Array:
    """Values that no one type holds become text."""
    kinds = set(map(type, values)) - {type(None)}
    with suppress(*_FAILURES):
        # Arrow would take true for 1.0, and Parquet has no empty object.
        if not (bool in kinds and len(kinds) > 1) and "struct<>" not in str((array := pa.array(values)).type):
            return array
    with suppress(*_FAILURES):
        if kinds == {int}:
            return pa.array([None if it is None else Decimal(it) for it in values], pa.decimal128(38, 0))
    return pa.array([None if it is None else _text(it) for it in values], pa.string())


def _text(value: Any) -> str:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if isinstance(value, date | time):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else f"{value:f}" if isinstance(value, Decimal) else str(value)


def as_text(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_temporal(kind):
        return with_times_as_text(array)
    if not (pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)):
        with suppress(*_FAILURES):
            return array.cast(pa.string())
    return pa.array([None if it is None else _text(it) for it in with_times_as_text(array).to_pylist()], pa.string())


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
        with suppress(*_FAILURES):
            # Arrow's own reading of a decimal can overflow without a word.
            if pa.types.is_decimal(kind):
                return pa.array([it and Decimal(it) for it in texts.to_pylist()], kind)
            return texts.cast(kind)
    return None


def _common(arrays: Sequence[pa.Array]) -> list[pa.Array]:
    """Raises unless one type holds every value exactly."""
    kinds = {each.type for each in arrays} - {pa.null()}
    if any(map(pa.types.is_timestamp, kinds)):
        kinds = {kind for kind in kinds if not pa.types.is_date(kind)}
        if len(zones := {getattr(kind, "tz", None) for kind in kinds}) > 1 and None not in zones:
            kinds = {pa.timestamp(kind.unit, "UTC") for kind in kinds}
    if len(kinds) > 1 and all(pa.types.is_decimal(kind) or pa.types.is_integer(kind) for kind in kinds):
        if any(map(pa.types.is_decimal, kinds)) or pa.uint64() in kinds:
            kinds = {pa.decimal128(38, max(getattr(kind, "scale", 0) for kind in kinds))}
    elif len(kinds) > 1 and any(map(pa.types.is_floating, kinds)):
        kinds = {pa.float64() if pa.types.is_floating(it) or pa.types.is_decimal(it) else it for it in kinds}
    schemas = [pa.schema([("it", kind)]) for kind in dict.fromkeys(it.type for it in arrays) if kind in kinds]
    schemas += [pa.schema([("it", kind)]) for kind in kinds or [pa.null()]]
    kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    if any(each.type != kind for each in arrays):  # A member that one file requires can be missing in another.
        kind = with_leaves(kind, lambda leaf: leaf)
    return [_cast(each, kind) for each in arrays]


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


def unite(columns: Sequence[Column], *, is_key: bool) -> tuple[pa.ChunkedArray, bool]:
    """The values of one column in all files. Also says whether some had a type, and are now text."""
    filled = [it.values.type for it in columns if not it.is_spelled and it.values.null_count < len(it.values)]
    # JSON has no type for times.
    is_timed = any(map(pa.types.is_temporal, filled))
    declared = [kind for kind in filled if not (is_timed and _is_text(kind))]
    if not any(map(_is_text, declared)):
        arrays = [
            _typed(it, declared, is_key=is_key) if it.is_spelled or _is_text(it.values.type) else it.values
            for it in columns
        ]
        # A column with nothing but NA in it may hold codes.
        if all(it is not None for it in arrays) and any(it is not None and it.type != pa.null() for it in arrays):
            with suppress(*_FAILURES):
                return pa.chunked_array(_common(arrays)), False
    texts = pa.chunked_array([as_text(each.values) for each in columns], pa.string())
    return texts, not all(map(_is_text, filled))
