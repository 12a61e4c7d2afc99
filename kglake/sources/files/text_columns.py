"""Splits delimited text into Arrow columns by the dialect that a scan found, and gives text the scan's types."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kglake.io.compression import decompressed
from kglake.sources.files.columns import array_of
from kglake.sources.files.descriptions import DataType, FieldDescription
from kglake.sources.files.dialects.rows import is_blank
from kglake.sources.files.dialects.separators import Syntax, lines_of
from kglake.sources.files.file_tables import TableFile
from kglake.sources.files.files import read_records
from kglake.sources.files.options import NO_QUOTE
from kglake.sources.files.profiles.conclusions import Convention
from kglake.sources.files.profiles.profile import Key, TableProfile, keys_of
from kglake.sources.files.profiles.spellings import DATE_ORDERS, READINGS
from kglake.sources.files.profiles.value_formats import IRREGULAR, number_marks
from kglake.sources.files.readers.arrow_blocks import WHITESPACE, without_blank_rows
from kglake.sources.files.values import parsed

Columns = dict[Key, pa.ChunkedArray]
ARROW_TYPES: dict[DataType, pa.DataType] = {
    "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_(), "date": pa.date32(),
    "datetime": pa.timestamp("us"), "time": pa.time64("us"), "binary": pa.binary(),
}  # fmt: skip
_HEAD_BYTES, _BLOCK_BYTES = 1 << 20, 4 << 20


def split(
    stream: BinaryIO, file: TableFile, keys: Sequence[Key], wanted: Collection[Key], limit: int | None, is_part: bool
) -> tuple[Columns, int]:
    """The cells of the `wanted` columns as they are written, and the number of rows. `keys` are all of the table's."""
    with suppress(pa.ArrowException, StopIteration):
        if found := _split_by_arrow(decompressed(stream), file, keys, wanted, limit, is_part):
            return found
    stream.seek(0)
    assert file.dialect
    options = replace(file.options, header_rows=file.dialect.header_rows) if is_part else file.options
    (profile,) = read_records(stream.read(), file.path.rpartition("/")[2], options, is_part) or [TableProfile()]
    records, own = list(islice(profile.root.kept, limit)), list(profile.root.members)
    # A part without a header takes the names of the others.
    names = keys if file.dialect.header_rows == 0 and len(own) == len(keys) else own
    columns = {
        name: pa.chunked_array([[record.get(key) for record in records]], pa.string())
        for name, key in zip(names, own, strict=True)
        if name in wanted
    }
    return columns, len(records)


def split_lines(
    stream: BinaryIO, file: TableFile, keys: Sequence[Key], wanted: Collection[Key], limit: int | None, is_part: bool
) -> tuple[Columns, int] | None:
    """A quicker `split`. None unless each row is one line, and they are even and as many as expected."""
    try:
        return _split_by_arrow(decompressed(stream), file, keys, wanted, limit, is_part, by_line=True)
    except (pa.ArrowException, StopIteration):
        return None


def _split_by_arrow(
    stream: BinaryIO,
    file: TableFile,
    keys: Sequence[Key],
    wanted: Collection[Key],
    limit: int | None,
    is_part: bool,
    *,
    by_line: bool = False,
) -> tuple[Columns, int] | None:
    """None, or an error, unless the rows are even, and as many as the scan counted."""
    dialect, rows = file.dialect, file.row_count
    assert dialect
    if not rows or not dialect.delimiter or dialect.escape or dialect.padded or (is_part and dialect.header_rows != 1):
        return None
    syntax = Syntax(dialect.delimiter, None if dialect.quote == NO_QUOTE else dialect.quote)
    if not (syntax.delimiter + (syntax.quote or "")).isascii():
        return None
    source = _as_utf8(stream, dialect.encoding or "utf-8")
    reader = syntax.reader(lines_of(source().read(_HEAD_BYTES).decode("utf-8-sig", "replace")))
    above = list(islice(reader, (dialect.skip_rows or 0) + (dialect.header_rows or 0)))
    lines, width, first = reader.line_num, len(next(row for row in reader if not is_blank(row))), dialect.skip_columns
    own = keys_of(name.strip() for name in above[-1][first:]) if is_part else keys
    if (first or 0) + len(own) > width or not set(own) <= set(keys):
        return None
    places = {key: str(at) for at, key in enumerate(own, first or 0) if key in wanted}
    names = list(map(str, range(width)))
    how = (
        csv.ReadOptions(column_names=names, skip_rows=lines, block_size=_BLOCK_BYTES),
        csv.ParseOptions(delimiter=syntax.delimiter, quote_char=syntax.quote or False, newlines_in_values=not by_line),
    )
    as_text, expected = dict.fromkeys(names, pa.string()), rows + (dialect.footer_rows or 0)
    most = rows if limit is None else min(limit, rows)
    if most == rows:
        some = csv.ConvertOptions(column_types=as_text, include_columns=list(places.values()) or names[:1])
        if len(table := csv.read_csv(source(), *how, some)) == expected:
            return {key: table[name][:rows] for key, name in places.items()}, rows
    # Only all of a row's cells tell whether it is blank.
    batches, count = [], 0
    for batch in csv.open_csv(source(), *how, csv.ConvertOptions(column_types=as_text)):
        batches.append(pa.record_batch(without_blank_rows(batch.columns), names))
        if (count := count + len(batches[-1])) >= most < rows:
            break
    else:
        if count != expected:
            return None
    table = pa.Table.from_batches(batches)
    return {key: table[name][:most] for key, name in places.items()}, most


def _as_utf8(stream: BinaryIO, encoding: str) -> Callable[[], pa.NativeFile]:
    """Opens the text anew at each call. Arrow's threads get no Python file, which they could outlive."""
    raw = getattr(stream, "raw", None)
    if encoding == "utf-8" and isinstance(raw, io.FileIO) and isinstance(path := raw.name, str):
        return lambda: pa.OSFile(path)
    content = stream.read() if encoding == "utf-8" else stream.read().decode(encoding, "replace").encode()
    buffer = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(buffer).write(content)
    return lambda: pa.BufferReader(buffer)


def cleaned(cells: pa.ChunkedArray, field: FieldDescription) -> pa.ChunkedArray:
    """Without padding, and with nulls for empty cells and for the field's markers, such as N/A."""
    cells = pc.utf8_trim(cells, WHITESPACE)
    is_null = pc.is_in(cells, pa.array(["", *field.null_markers])) if field.null_markers else pc.equal(cells, "")
    return pc.if_else(is_null, None, cells) if pc.any(is_null).as_py() else cells


def typed(cells: pa.ChunkedArray, field: FieldDescription, decimal: str, date_order: str | None) -> pa.ChunkedArray:
    """`decimal` and `date_order` hold where the field's own format does not tell. What no type holds stays text."""
    kind, spelled = field.data_type, field.value_format
    if kind not in ARROW_TYPES or kind == "binary":
        return cleaned(cells, field)
    plain = [ARROW_TYPES[kind], *[pa.timestamp("us", "UTC")] * (kind == "datetime")]
    if kind == "number" and spelled:
        plain = []  # in which 1.234 may be a whole number
    if not field.null_markers and not field.null_count and (found := cast_to_first(cells, plain)) is not None:
        return found
    cells = cleaned(cells, field)
    if (found := cast_to_first(cells, plain)) is not None:
        return found
    distinct = cells.unique().drop_null()
    texts = distinct.to_pylist()
    if kind == "number":
        is_told = spelled != IRREGULAR
        decimal = number_marks(spelled or "")[0] if is_told else fitting(texts, "number", (decimal, ".", ","))
    if kind in ("date", "datetime") and not date_order:
        is_told = spelled not in (None, IRREGULAR)
        date_order = ("dmy", "mdy")[str(spelled)[0] == "M"] if is_told else fitting(texts, "datetime ", DATE_ORDERS)
    convention = Convention(frozenset(), decimal, date_order or DATE_ORDERS[0])
    try:
        values = array_as(kind, [parsed(text, field, convention) for text in texts])
    except (ValueError, OverflowError, IndexError):  # such as 29 February in a common year
        return cells
    return values.take(pc.index_in(cells, distinct))


def cast_to_first(cells: pa.ChunkedArray, kinds: Sequence[pa.DataType]) -> pa.ChunkedArray | None:
    """The texts in the first of these types that Arrow can read all of them as."""
    for kind in kinds:
        with suppress(pa.ArrowException):
            cells[:100].cast(kind)  # a cast that fails still goes through all the values
            return cells.cast(kind)
    return None


def fitting(texts: Collection[str], reading: str, choices: Sequence[str]) -> str:
    """The first decimal mark or order of dates under which all the texts can be read."""
    return next((it for it in choices if all(map(re.compile(READINGS[reading + it]).fullmatch, texts))), choices[0])


def array_as(kind: DataType, values: list[Any]) -> pa.Array:
    """Times with an offset are given in UTC. They become text if others have none, or if they have no date."""
    if not (given := [each for each in values if each is not None]):
        return pa.nulls(len(values), ARROW_TYPES.get(kind, pa.string()))
    zoned = {each.tzinfo is not None for each in given if isinstance(each, datetime | time)}
    if len(zoned) > 1 or (zoned == {True} and kind == "time"):
        return array_of([each.isoformat() if isinstance(each, datetime | time) else each for each in values])
    if zoned == {True} and all(isinstance(each, datetime) for each in given):
        return pa.array(values, pa.timestamp("us", "UTC"))
    if any(isinstance(each, Decimal) for each in given) and any(isinstance(each, float) for each in given):
        values = [float(each) if isinstance(each, Decimal) else each for each in values]
    return array_of(values)
