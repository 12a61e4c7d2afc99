"""Finds the header among the first rows of a table, and gives each column its name."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise

from kglake.sources.files.dialects.row_names import has_row_names
from kglake.sources.files.dialects.rows import Row, cell_at, is_blank, is_rule
from kglake.sources.files.dialects.titles import count_titles, holds_table, may_be_data
from kglake.sources.files.dialects.top_rows import TopRows
from kglake.sources.files.options import ReadOptions

HEAD_ROWS = 150
_DELIMITER = re.compile(r"[,;\t|]")


@dataclass
class Header:
    """`skip_rows` and `rows` count blank rows too."""

    skip_rows: int
    rows: int
    names: list[str]
    warnings: list[str] = field(default_factory=list)


def find_header(head: list[Row], options: ReadOptions, *, is_ragged: bool = False, is_like_r: bool = False) -> Header:
    """`head` starts after any rows that `options` skips, and the result's `skip_rows` counts from there.

    Ragged rows end at their last filled cell. `is_like_r` if they are spelled as R's `write.table` spells them.
    """
    start = count_titles(head) if options.skip_rows is None else 0
    while start < len(head) and is_blank(head[start]):
        start += 1
    table = TopRows(head[start:])
    count, warnings = options.header_rows, []
    if (
        count is None
        and table.rows
        and (table.starts_with_data() or table.starts_like_the_rest() or table.is_transposed())
    ):
        above = head[start - 1] if start and options.skip_rows is None else []
        if table.may_be_under(above):
            return Header(start - 1, 1, _join([above]))
        count = 0
        warnings.append("the first row looks like data, so the fields have no names; if not, use --header-rows 1")
    elif count is None:
        count, is_sure = table.count_header_rows()
        if not is_sure:
            warnings.append(f"the first {count} rows were read as one header; settle it with --header-rows")
        elif table.is_in_doubt:
            warnings.append("the first row is like the others, and was read as the header; if not, use --header-rows 0")
        elif options.skip_rows is None and table.may_start_with_title():
            warnings.append("a blank row follows the first, which may be a title; settle it with --skip-rows")
        elif count == 1 and table.has_placeholder_row():
            warnings.append("the row under the header holds only dashes; if it is a row of units, use --header-rows 2")
        elif options.skip_rows is None and start and may_be_data(head[start - 1]) and not table.typed:
            warnings.append(f"the first {start} row(s) were read as a title; settle it with --skip-rows")
    if options.skip_rows is None and holds_table(head[:start]):
        warnings.append(f"the first {start} rows were left out, but may be a table too; settle it with --skip-rows")
    top = [[_first_line(cell, len(table.rows) <= count) for cell in row] for row in head[start : start + count]]
    names = _join(top) if count else [""] * table.width
    if count == 1 and not is_ragged and has_row_names(table.rows, is_like_r):
        names.insert(0, "")
        warnings.append(
            "the header has one name fewer than the rows have cells, and the first column was taken for row names; "
            "if the last one lacks a name instead, end the header with a delimiter"
        )
    return Header(start, count, names, warnings)


def _first_line(cell: str, is_last_row: bool) -> str:
    """A quote that is left open in a header takes the rows under it into one name. Other names keep all their lines."""
    first, *others = cell.splitlines() or [""]
    return first if is_last_row or sum(bool(_DELIMITER.search(line)) for line in others) > 1 else cell


def _join(rows: list[Row]) -> list[str]:
    """One name a column. A group's name carries over the empty cells to its right, as a merged cell does."""
    rows = rows[:1] + [row for row in rows[1:] if not is_rule(row)]
    width = max(map(len, rows), default=0)
    grid = [[cell_at(row, column) for column in range(width)] for row in rows]
    if len(grid) == 1:
        return grid[0]
    repeats_groups = any(a and a == b for row in grid[:-1] for a, b in pairwise(row))
    for level, row in enumerate([] if repeats_groups else grid[:-1]):
        for column in range(1, width):
            same_parent = all(upper[column] == upper[column - 1] for upper in grid[:level])
            has_children = all(any(lower[c] for lower in grid[level + 1 :]) for c in (column - 1, column))
            if not row[column] and same_parent and has_children:
                row[column] = row[column - 1]
    return [" / ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*grid, strict=True)]
