"""Parses a regular stretch of delimited text with Arrow, or declines it."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kglake.scan.layout.separators import Syntax
from kglake.scan.profiling.arrow_cells import WHITESPACE

_END = "\ufdd0"
_MAX_LINES_BACK = 1000


def parse_block(text: str, limit: int, syntax: Syntax, width: int) -> tuple[int, list[pa.Array]]:
    """The columns of the rows within `text[:limit]` that are not blank, and how many characters those rows take.

    That is 0 unless every row has `width` cells. `text` starts at the start of a row.
    """
    if syntax.padded or syntax.escape or not (syntax.delimiter + (syntax.quote or "")).isascii() or "\0" in text:
        return 0, []
    line_end = "\n" if "\n" in text else "\r"
    end = text.rfind(line_end, 0, limit) + 1
    for cut in (end, None):
        cut = _outside_quotes(text, end, line_end, syntax.quote) if cut is None else cut
        if cut and (table := _parse(text[:cut], syntax, width)) is not None:
            return cut, _without_blank_rows([column.combine_chunks() for column in table.columns])
    return 0, []


def _outside_quotes(text: str, end: int, line_end: str, quote: str | None) -> int:
    """The last line end before `end` that follows an even number of quotes, or 0 if `end` already does."""
    if quote is None or text.count(quote, 0, end) % 2 == 0:
        return 0
    for _ in range(_MAX_LINES_BACK):
        start = text.rfind(line_end, 0, max(0, end - 1)) + 1
        if text.count(quote, start, end) % 2:
            return start
        end = start
    return 0


def _parse(block: str, syntax: Syntax, width: int) -> pa.Table | None:
    # A last row of our own comes back whole only if the block does not end inside a quoted cell.
    data = (block + _END + syntax.delimiter * (width - 1) + "\n").encode()
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(delimiter=syntax.delimiter, quote_char=syntax.quote or False, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow would drop a byte-order mark here, where Python keeps it.
    is_whole = len(table) and table.column(0)[-1].as_py() == _END and not block.startswith("\ufeff")
    return table.slice(0, len(table) - 1) if is_whole else None


def _without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    blank = None
    for column in columns:
        empty = pc.equal(pc.utf8_ltrim(column, WHITESPACE), "")
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return columns
    return [column.filter(pc.invert(blank)) for column in columns]
