"""Parses a regular stretch of delimited text with Arrow, or declines it."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kglake.sources.files.dialects.rows import Row
from kglake.sources.files.dialects.separators import Syntax
from kglake.sources.files.profiles.arrow_cells import WHITESPACE

_END = "\ufdd0"
_MAX_LINES_BACK = 1000
_MAX_UNEVEN_ROWS = 10_000


@dataclass(frozen=True)
class Block:
    """The rows in the first `chars` characters of a text. `columns` leave out blank rows."""

    chars: int
    columns: list[pa.Array]
    uneven_rows: list[Row]


def parse_block(text: str, limit: int, syntax: Syntax, width: int, *, lenient: bool) -> Block | None:
    """The whole rows within `text[:limit]`, which starts at the start of a row.

    Unless `lenient`, a row that does not have `width` cells is a reason to decline.
    """
    if syntax.padded or syntax.escape or not (syntax.delimiter + (syntax.quote or "")).isascii():
        return None
    # Arrow would drop a byte-order mark at the start, where Python keeps it.
    if "\0" in text or text.startswith("\ufeff"):
        return None
    line_end = "\n" if "\n" in text else "\r"
    end = text.rfind(line_end, 0, limit) + 1
    # Counting quotes finds the end of a row, unless some quotes are plain text.
    for cut in dict.fromkeys((_outside_quotes(text, end, line_end, syntax.quote), end)):
        if cut and (block := _parse(text[:cut], syntax, width, _MAX_UNEVEN_ROWS if lenient else 0)):
            return block
    return None


def _outside_quotes(text: str, end: int, line_end: str, quote: str | None) -> int:
    """The last line end up to `end` that follows an even number of quotes, or 0."""
    if quote is None or text.count(quote, 0, end) % 2 == 0:
        return end
    for _ in range(_MAX_LINES_BACK):
        start = text.rfind(line_end, 0, max(0, end - 1)) + 1
        if text.count(quote, start, end) % 2:
            return start
        end = start
    return 0


def _parse(text: str, syntax: Syntax, width: int, most_uneven: int) -> Block | None:
    uneven: list[str] = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row.text)
        return "skip" if len(uneven) <= most_uneven else "error"

    # A last row of our own comes back whole only if the text does not end inside a quoted cell.
    data = text.encode() + (_END + syntax.delimiter * (width - 1) + "\n").encode()
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=syntax.delimiter,
                quote_char=syntax.quote or False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if not len(table) or table.column(0)[-1].as_py() != _END:
        return None
    columns = [column.chunk(0)[:-1] for column in table.combine_chunks().columns]
    return Block(len(text), _without_blank_rows(columns), list(syntax.reader(uneven)))


def _without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    blank = None
    for column in columns:
        empty = pc.equal(pc.utf8_ltrim(column, WHITESPACE), "")
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return columns
    return [column.filter(pc.invert(blank)) for column in columns]
