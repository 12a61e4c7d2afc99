"""Profiles rows of text cells, from a delimited file or a worksheet, leaving out titles and footers."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest
from typing import TYPE_CHECKING

from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.dialects.footers import TAIL_ROWS, USUAL_START, find_footer, footer_prefix
from kglake.sources.files.dialects.headers import HEAD_ROWS, Header, find_header
from kglake.sources.files.dialects.rows import Row, filled, is_blank
from kglake.sources.files.limits import check_width, distinct_capacity
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.cells import batch_of_cells
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile, keys_of
from kglake.sources.files.profiles.spellings import NULL_MARKERS
from kglake.sources.files.spools import KeptRows

if TYPE_CHECKING:
    import pyarrow as pa

_MAX_HELD_BYTES = 16 << 20
_MAX_THREADS = 4
_BATCH_CELLS = 500_000


class Grid:
    """Takes rows in order. It holds the first until it has found the header, and the last until `finish`.

    With `ragged`, rows end at their last filled cell, as in a worksheet. `rows_above` were left out by the caller.
    Text that `is_like_r` may have row names.
    """

    def __init__(
        self,
        options: ReadOptions,
        *,
        ragged: bool = False,
        rows_above: int = 0,
        keep: bool = False,
        is_like_r: bool = False,
    ) -> None:
        self._is_like_r = is_like_r
        self.keeps = keep
        self._kept = KeptRows[Row]()
        self._options = options
        self._ragged = ragged
        self._markers = options.named_nulls | NULL_MARKERS if options.keeps_usual_nulls else options.named_nulls
        self._to_skip = options.skip_rows or 0
        self._header: Header | None = None
        self._rows_above = rows_above
        self._held: list[Row] = []
        self._held_size = 0
        self._running: list[Future[None]] = []
        self._first_rows: list[Row] = []
        self._columns: list[FieldProfile] = []
        self._named = 0
        self._rows = 0
        self._short_rows = 0
        self._long_rows = 0
        self._first_uneven = 0
        self._starts_like_footer = ragged  # whether any row of data does; a worksheet has no use for it
        self.row_length = 0
        self._footer_rows = options.footer_rows or 0
        self.tail_rows = max(TAIL_ROWS, 2 * self._footer_rows)

    def add_rows(self, rows: list[Row]) -> None:
        skipped = min(self._to_skip, len(rows))
        self._to_skip -= skipped
        if not self._held and self._header is None:
            blank = next((i for i in range(skipped, len(rows)) if not is_blank(rows[i])), len(rows)) - skipped
            self._rows_above += blank
            skipped += blank
        rows = rows[skipped:]
        check_width(max(map(len, rows), default=0))
        self._held += rows
        self._held_size += _size(rows)
        is_full = self._held_size > _MAX_HELD_BYTES
        if self._header is None and (is_full or len(self._held) > 2 * HEAD_ROWS):
            self._take_header()
        if is_full:
            self._count_all_but_tail()

    def add_blank_rows(self, count: int) -> None:
        """Adds a long run of blank rows, whose length matters only above the table."""
        skipped = min(self._to_skip, count)
        self._to_skip -= skipped
        if not self._held and self._header is None:
            self._rows_above += count - skipped
        else:
            self.add_rows([[]])

    @property
    def has_uneven_rows(self) -> bool:
        return self._first_uneven > 0

    def add_block(self, columns: Sequence[pa.Array], uneven_rows: list[Row]) -> None:
        """Adds rows that more rows follow: as string arrays those of `row_length` cells, none blank, and the others."""
        from kglake.sources.files.readers.arrow_blocks import batch_of_array, has_match

        self._count(self._held + uneven_rows, is_in_order=not uneven_rows)
        self._held, self._held_size = [], 0
        # Uneven rows have left their places, so the others' numbers are not known.
        first_row = None if uneven_rows else self._rows + 1
        self._rows += len(columns[0])
        self._starts_like_footer = self._starts_like_footer or has_match(columns[0], USUAL_START.pattern)
        capacity = self._widen(len(columns))

        def add(positions: range) -> None:
            for i in positions:
                self._columns[i].add_cells(batch_of_array(columns[i], self._markers), capacity)
                self._columns[i].locate_strays((cell.as_py() for cell in columns[i]), first_row)

        # Arrow and NumPy release the interpreter's lock, so this overlaps with the parsing of the next block.
        threads = 1 if len(columns[0]) < 5000 else min(_MAX_THREADS, max(1, (os.cpu_count() or 1) - 1))
        pool = ThreadPoolExecutor(threads)
        self._running = [pool.submit(add, range(first, len(columns), threads)) for first in range(threads)]
        pool.shutdown(wait=False)

    def finish(self) -> TableProfile:
        header = self._header or self._take_header()
        end, warnings = self._find_end()
        footer_rows = sum(not is_blank(row) for row in self._held[end:])
        self._count(self._held[:end], is_last=True)
        self._note_starts([header.names])
        prefix = None if self._starts_like_footer else footer_prefix(self._held[end:])
        self._widen(len(header.names))
        names = header.names + [""] * (len(self._columns) - len(header.names))
        # Unnamed, empty columns at either edge come from a trailing separator or from a table's place in a sheet.
        used = [i for i, name in enumerate(names) if name or self._columns[i].filled]
        kept = slice(used[0], used[-1] + 1) if used else slice(0)
        members = dict(zip(keys_of(names[kept]), self._columns[kept], strict=True))
        if self._options.skip_rows and not members:
            warnings.append("--skip-rows leaves no rows")
        skip_rows = (self._options.skip_rows or 0) + self._rows_above + header.skip_rows
        root = FieldProfile(records=self._rows, members=members)
        if self.keeps:
            root.kept = (dict(zip(members, row[kept], strict=False)) for row in self._kept)
        return TableProfile(
            root,
            Dialect(
                skip_rows=skip_rows,
                header_rows=header.rows,
                footer_rows=footer_rows,
                skip_columns=None if self._ragged else kept.start or None,
                footer_prefix=prefix,
            ),
            warnings=header.warnings + self._uneven_warnings() + warnings,
        )

    def _take_header(self) -> Header:
        header = self._header = find_header(
            self._held[:HEAD_ROWS], self._options, is_ragged=self._ragged, is_like_r=self._is_like_r
        )
        del self._held[: header.skip_rows + header.rows]
        self._first_rows = [row for row in self._held[:20] if not is_blank(row)]
        if self._held_size > _MAX_HELD_BYTES // 16:
            self._first_rows = [[cell[:100] for cell in row] for row in self._first_rows]
        self._named = max(filled(header.names), default=len(header.names) - 1) + 1
        lengths = {len(row) for row in self._first_rows} or {len(header.names)}
        self.row_length = next((n for n in (len(header.names), *lengths) if n in lengths), 0)
        if not self._named <= self.row_length <= len(header.names):
            self.row_length = len(header.names)
        return header

    def _find_end(self) -> tuple[int, list[str]]:
        if self._options.footer_rows is None:
            return find_footer(self._held, self._first_rows, self._named)
        rows = [i for i, row in enumerate(self._held) if not is_blank(row)]
        footer = rows[max(0, len(rows) - self._options.footer_rows) :]
        return (footer[0] if footer else len(self._held)), []

    def _count_all_but_tail(self) -> None:
        tail: list[Row] = []
        start, kept, size = len(self._held), 0, 0
        while start and kept < self.tail_rows and (size < _MAX_HELD_BYTES // 4 or kept < self._footer_rows):
            start -= 1
            row = self._held[start]
            # One blank row stands for a run of them, which could otherwise push a footer out of the tail.
            if not (tail and is_blank(row) and is_blank(tail[-1])):
                tail.append(row)
                kept += not is_blank(row)
                size += _size([row])
        self._count(self._held[:start])
        self._held, self._held_size = tail[::-1], size

    def _count(self, rows: list[Row], *, is_last: bool = False, is_in_order: bool = True) -> None:
        for work in self._running:
            work.result()
        rows = [row for row in rows if (row and row[0].strip()) or not is_blank(row)]
        lengths = set(map(len, rows))
        if not rows:
            return
        if lengths != {self.row_length} and not self._ragged:
            self._note_uneven(rows)
        self._note_starts(rows)
        first_row = self._rows + 1
        self._rows += len(rows)
        if self.keeps:
            self._kept.extend(rows)
        capacity = self._widen(max(lengths))
        # Padding short rows to the longest could otherwise take far more memory than the rows do.
        step = max(1, _BATCH_CELLS // max(lengths))
        for start in range(0, len(rows), step):
            columns = zip_longest(*rows[start : start + step], fillvalue="")
            for profile, cells in zip(self._columns, columns, strict=False):
                profile.add_cells(batch_of_cells(cells, self._markers), capacity)
                profile.locate_strays(cells, first_row + start if is_in_order else None)
                if not is_last:
                    profile.release_values()

    def _note_starts(self, rows: list[Row]) -> None:
        self._starts_like_footer = self._starts_like_footer or any(USUAL_START.match(row[0]) for row in rows if row)

    def _widen(self, width: int) -> int:
        check_width(width)
        self._columns += [FieldProfile() for _ in range(width - len(self._columns))]
        return distinct_capacity(len(self._columns))

    def _note_uneven(self, rows: list[Row]) -> None:
        assert self._header is not None
        for number, row in enumerate(rows, self._rows + 1):
            is_short, is_long = len(row) < self._named, not is_blank(row[len(self._header.names) :])
            self._short_rows += is_short
            self._long_rows += is_long
            if (is_short or is_long) and not self._first_uneven:
                self._first_uneven = number

    def _uneven_warnings(self) -> list[str]:
        kinds = []
        if self._short_rows:
            kinds.append(f"{self._short_rows:,} row(s) have fewer cells than the header, and the rest count as null")
        if self._long_rows:
            kinds.append(f"{self._long_rows:,} row(s) have more cells than the header, which go to unnamed fields")
        if not kinds:
            return []
        return [f"{'; '.join(kinds)} (first in data row {self._first_uneven:,}); check --delimiter and --quote"]


def _size(rows: list[Row]) -> int:
    """Roughly the memory that rows take."""
    return sum(map(sys.getsizeof, map("".join, rows))) + 60 * (len(rows) + sum(map(len, rows)))
