"""Guesses a large delimited file's description from its two ends, and holds each column that is read to that guess.

A guess that holds gives the values that a scan would, in a fraction of its time. Anything unusual ends it.
"""

from __future__ import annotations

import io
from dataclasses import replace
from functools import reduce
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kglake.io.compression import compression_of
from kglake.sources.files import formats
from kglake.sources.files.descriptions import FieldDescription
from kglake.sources.files.files import Outcome, read_file
from kglake.sources.files.folders import Entry
from kglake.sources.files.needs import Fetched
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.spellings import NULL_MARKERS, SURE_NULLS
from kglake.sources.files.text_columns import ARROW_TYPES, cast_to_first, cleaned

_END_BYTES, _BLOCK_BYTES = 1 << 17, 1 << 20


class WrongGuessError(Exception):
    """The table has to be scanned after all."""


def _lines(stream: BinaryIO) -> int:
    blocks = iter(lambda: stream.read(_BLOCK_BYTES), b"")
    return sum(int(np.count_nonzero(np.frombuffer(each, np.uint8) == ord("\n"))) for each in blocks)


def guess_file(entry: Entry, options: ReadOptions, is_part: bool) -> Outcome | None:
    """As `read_file`, but its fields' counts are only those of its ends.

    None unless it is a large local file of UTF-8 with one line of header, and then one row a line.
    """
    if entry.is_remote or entry.stamp.size < 4 * _END_BYTES or options.named_nulls or not options.keeps_usual_nulls:
        return None
    with open(entry.source, "rb") as stream:
        head = stream.read(_END_BYTES)
        start = head[: formats.MAGIC_BYTES]
        if compression_of(start) or formats.format_by_magic(start) or b"\n" not in head:
            return None
        stream.seek(-_END_BYTES, io.SEEK_END)
        tail = stream.read()
        ends = head[: head.rindex(b"\n") + 1] + tail.partition(b"\n")[2]
        found = read_file(entry, options, is_part, lambda: Fetched(io.BufferedReader(io.BytesIO(ends)), start, True))
        if not found or found[0].error or found[0].warnings or len(found[0].tables) != (not is_part):
            return None
        file, profile = found
        table = file if is_part else file.tables[0]
        dialect, is_even = table.dialect, table.row_count == ends.rstrip().count(b"\n")
        if not (is_even and dialect and dialect.delimiter and dialect.header_rows == 1 and dialect.encoding == "utf-8"):
            return None
        if dialect.skip_rows or dialect.footer_rows or dialect.skip_columns or dialect.decimal == ",":
            return None
        stream.seek(0)
        rows = _lines(stream) - tail[len(tail.rstrip()) :].count(b"\n")
    if is_part:
        return replace(file, row_count=rows), profile
    return replace(file, tables=(replace(file.tables[0], row_count=rows),)), None


def _has_codes(cells: pa.ChunkedArray) -> bool:
    """Whether Arrow has taken for a number what a scan takes for text: 007, +49, 0x1F or a long run of digits."""
    is_doubted = pc.or_(pc.less(cells, "1"), pc.greater(pc.binary_length(cells), 20))
    is_plain = pc.match_substring_regex(cells.filter(is_doubted), r"^-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d+)?$")
    return bool(pc.any(pc.invert(is_plain)).as_py())


def typed_as_guessed(cells: pa.ChunkedArray, field: FieldDescription) -> pa.ChunkedArray:
    """Raises WrongGuessError unless all of the cells have the type and the markers of nulls that the ends had."""
    kind = field.data_type
    if kind in ("string", "unknown"):
        cells = cleaned(cells, field)
        has_others = pc.any(pc.is_in(cells, pa.array(sorted(NULL_MARKERS))) if kind == "string" else cells.is_valid())
        if has_others.as_py() or not SURE_NULLS.issuperset(field.null_markers):
            raise WrongGuessError
        return cells
    if kind not in ARROW_TYPES or (kind == "number" and field.value_format):
        raise WrongGuessError
    plain = [ARROW_TYPES[kind], *[pa.timestamp("us", "UTC")] * (kind == "datetime")]
    values = None if field.null_count else cast_to_first(cells, plain)
    if values is None and (values := cast_to_first(cells := cleaned(cells, field), plain)) is None:
        raise WrongGuessError
    if kind == "boolean" and pc.any(pc.is_in(cells, pa.array(["0", "1"]))).as_py():
        raise WrongGuessError
    if kind in ("integer", "number") and (_has_codes(cells) or pc.any(pc.invert(pc.is_finite(values))).as_py()):
        raise WrongGuessError
    return values


def confirm_rows(columns: list[pa.ChunkedArray]) -> None:
    """Raises WrongGuessError if a row may be blank, which a scan does not count."""
    if all(each.null_count for each in columns) and (
        not columns or pc.any(reduce(pc.and_, (each.is_null() for each in columns))).as_py()
    ):
        raise WrongGuessError
