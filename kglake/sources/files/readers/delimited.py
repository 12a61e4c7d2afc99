"""Reads CSV and its relatives: Python's parser takes both ends and any irregular stretch, and Arrow's the rest."""

from __future__ import annotations

import csv
import re
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import BinaryIO

from kglake.errors import InvalidInputError, LimitError
from kglake.io.text import NotTextError, TextStream
from kglake.sources.files.dialects.rows import Row
from kglake.sources.files.dialects.separators import Syntax, detect_syntax, is_clearly_delimited, is_like_r, lines_of
from kglake.sources.files.limits import MAX_ROW_CHARS
from kglake.sources.files.options import NO_QUOTE, ReadOptions
from kglake.sources.files.profiles.profile import TableProfile
from kglake.sources.files.readers.grid import Grid

PYTHON_BLOCK = 1 << 19
ARROW_BLOCK = 4 << 20
_END = "\ufdd0"  # A noncharacter, which Unicode reserves for internal use.
# The last comments stay, since one of them may be the header.
_SURPLUS_COMMENTS = re.compile(r"(?:#[^\r\n]*\r?\n)+(?=(?:#[^\r\n]*\r?\n){20}\s*[^#\s])")


def read_delimited(
    stream: BinaryIO, options: ReadOptions, own: str | None = ",", *, only_if_clear: bool = False, keep: bool = False
) -> TableProfile | None:
    """The table in the stream. With `only_if_clear`, text that may be something else gives None.

    `own` is the delimiter that the file's extension stands for, if any.
    """
    try:
        source = TextStream(stream, options.encoding, lenient=True)
    except NotTextError:
        if only_if_clear:
            return None
        raise
    text = source.read(PYTHON_BLOCK)
    rows_above = 0
    if options.skip_rows is None and (comments := _SURPLUS_COMMENTS.match(text)):
        rows_above, text = comments[0].count("\n"), text[comments.end() :]
    sample = "".join(islice(lines_of(text), options.skip_rows, None)) if options.skip_rows else text
    syntax, warnings = detect_syntax(sample or text, options, own)
    if only_if_clear and not options.delimiter and not is_clearly_delimited(sample, syntax):
        return None
    if text[:200].lstrip().lower().startswith(("<!doctype html", "<html", "<?xml")):
        raise InvalidInputError("the file holds HTML or XML, not delimited text")
    if text.startswith("version https://git-lfs."):
        raise InvalidInputError("the file is a Git LFS pointer; fetch its content with `git lfs pull`")
    grid = Grid(options, rows_above=rows_above, keep=keep, is_like_r=is_like_r(sample, syntax))
    parser = _Parser(source, syntax, grid)
    table = parser.run(text)
    assert table.dialect is not None
    table.dialect = replace(
        table.dialect,
        encoding=source.encoding,
        delimiter=syntax.delimiter,
        quote=syntax.quote or NO_QUOTE,
        escape=syntax.escape,
        padded=syntax.padded or None,
    )
    table.warnings[:0] = source.warnings + warnings + parser.warnings
    return table


class _Parser:
    def __init__(self, source: TextStream, syntax: Syntax, grid: Grid) -> None:
        self._source = source
        self._syntax = syntax
        self._grid = grid
        self._rest = 0  # How many turns Arrow sits out after it has declined a block.
        self._seen_rows = 0
        self._seen_chars = 0
        self.warnings: list[str] = []

    def run(self, text: str) -> TableProfile:
        while text or not self._source.at_end:
            # Enough for the footer's rows stays behind, since only Python's parser hands those to the grid.
            reserve = PYTHON_BLOCK // 8 + 2 * self._grid.tail_rows * self._seen_chars // max(1, self._seen_rows)
            reserve = min(reserve, MAX_ROW_CHARS)
            # Each column costs the same few calls a block, so wide tables take longer blocks.
            block = ARROW_BLOCK * min(3, 1 + self._grid.row_length // 500)
            wanted = block + reserve if self._grid.row_length else PYTHON_BLOCK
            if len(text) < wanted:
                text += self._source.read(wanted - len(text))
            used = self._skip_blank_lines(text) or self._parse_with_arrow(text, len(text) - reserve)
            text = text[used:] if used else self._parse_with_python(text)
        return self._grid.finish()

    def _skip_blank_lines(self, text: str) -> int:
        if not text.startswith(("\n" * 100, "\r\n" * 100)):
            return 0
        end = text.rfind("\n", 0, len(text) - len(text.lstrip("\r\n"))) + 1
        self._grid.add_blank_rows(text.count("\n", 0, end))
        return end

    def _parse_with_arrow(self, text: str, limit: int) -> int:
        if self._grid.keeps or not self._grid.row_length or limit < 2 * PYTHON_BLOCK:
            return 0
        if self._rest:
            self._rest -= 1
            return 0
        from kglake.sources.files.readers.arrow_blocks import parse_block

        # Arrow sets uneven rows aside, out of order, so Python's parser has to meet the first one.
        block = parse_block(text, limit, self._syntax, self._grid.row_length, lenient=self._grid.has_uneven_rows)
        if block is None:
            self._rest = 3
            return 0
        self._grid.add_block(block.columns, block.uneven_rows)
        return block.chars

    def _parse_with_python(self, text: str) -> str:
        """Parses some whole rows from the start of `text`, and returns what is left."""
        size = PYTHON_BLOCK
        while True:
            if len(text) <= size:
                text += self._source.read(size - len(text))
            is_last = self._source.at_end and len(text) <= size
            rows, used = self._split(text[:size], is_last)
            if used or is_last:
                self._seen_rows += len(rows)
                self._seen_chars += used
                self._grid.add_rows(rows)
                return text[used:]
            if size >= MAX_ROW_CHARS:
                raise LimitError(
                    f"a row is longer than {MAX_ROW_CHARS:,} characters, which is the limit; "
                    "if a quote is never closed, use --quote none"
                )
            size *= 2

    def _split(self, text: str, is_last: bool) -> tuple[list[Row], int]:
        """The whole rows in `text`, and how many characters they take."""
        if not is_last:
            # A final \r may be half of a line end.
            text = text[: max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1]
        lines = lines_of(text.rstrip("\x1a\0") if is_last else text)
        try:
            return list(self._syntax.reader(lines, strict=True)), len(text)
        except csv.Error as error:
            is_misquoted = "end of data" not in str(error)
        lines.seek(0)
        rows, ends = [], [0]
        for row in self._syntax.reader(chain(iter(lines.readline, ""), [_END])):
            rows.append(row)
            ends.append(lines.tell())
        last = rows.pop()
        if last != [_END] and is_last:
            self._warn("a quote is never closed, so the rest of the file is one cell; check --quote")
            return [*rows, [*last[:-1], last[-1].removesuffix(_END)]], len(text)
        spans = (list(lines_of(text[start:end])) for start, end in pairwise(ends[:-1]))
        if is_misquoted and any(map(self._syntax.has_stray_quote, spans)):
            self._warn("a stray quote joins several lines into one row; if quotes are plain text, use --quote none")
        return rows, len(text) if is_last else ends[-2]

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
