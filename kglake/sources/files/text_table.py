"""Reads a small table of text that a person saved, such as a list of tags, as CSV in any dialect or a workbook."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from kglake.errors import InvalidInputError, KglakeError
from kglake.io.text import TextStream
from kglake.sources.files.dialects.footers import TAIL_ROWS, find_footer, is_marked
from kglake.sources.files.dialects.headers import HEAD_ROWS
from kglake.sources.files.dialects.rows import Row, filled, is_blank
from kglake.sources.files.dialects.separators import (
    DELIMITERS,
    SAMPLE_CHARS,
    declared_delimiter,
    lines_of,
    syntax_for,
)
from kglake.sources.files.formats import OLE_MAGIC, ZIP_MAGIC
from kglake.sources.files.limits import MAX_TEXT_TABLE_BYTES
from kglake.sources.files.locations import printable
from kglake.sources.files.options import ReadOptions

_Numbered = list[tuple[int, Row]]
_TOO_LARGE = f"the table is larger than {MAX_TEXT_TABLE_BYTES >> 20} MiB, which is the limit; split it"


@dataclass(frozen=True)
class TextTable:
    """Each row is its line number and its trimmed cells, as many as the header has."""

    header: tuple[str, ...]
    rows: tuple[tuple[int, tuple[str, ...]], ...]
    warnings: tuple[str, ...] = ()


def read_text_table(
    path: Path,
    *,
    expect: Sequence[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    flag_prefix: str = "--",
) -> TextTable:
    """The table whose header has at least one of the names in `expect`, in any letter case.

    Every cell is text, and no value means null. `flag_prefix` is how messages spell the encoding and delimiter flags.
    Raises InvalidInputError, naming the file and where possible the line.
    """
    reader = _Reader(expect, options, flag_prefix)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_TABLE_BYTES + 1)
        if len(data) > MAX_TEXT_TABLE_BYTES:
            raise InvalidInputError(_TOO_LARGE)
        is_workbook = data.startswith((ZIP_MAGIC, OLE_MAGIC))
        return reader.table(reader.sheet_rows(data) if is_workbook else reader.text_rows(data))
    except OSError as error:
        raise InvalidInputError(printable(f"cannot read {path}: {error.strerror or error}")) from None
    except KglakeError as error:
        raise InvalidInputError(printable(f"{path}: {error}")) from None


class _Reader:
    def __init__(self, expect: Sequence[str], options: ReadOptions, flag_prefix: str) -> None:
        self._expect = expect
        self._wanted = set(map(_folded, expect))
        self._options = options
        self._flag_prefix = flag_prefix
        self._warnings: list[str] = []

    def text_rows(self, data: bytes) -> _Numbered:
        source = TextStream(io.BytesIO(data), self._options.encoding, flag=f"{self._flag_prefix}encoding")
        text = source.read(len(data) + 1).rstrip("\x1a")
        self._warnings += source.warnings
        sample = text[:SAMPLE_CHARS]
        delimiters = self._options.delimiter or declared_delimiter(text) or "," + DELIMITERS
        last = (self._options.skip_rows or 0) + HEAD_ROWS
        syntaxes = [syntax_for(sample, delimiter, self._options) for delimiter in delimiters]
        tops = {syntax: list(enumerate(islice(syntax.reader(lines_of(sample)), last))) for syntax in syntaxes}
        syntax, rows = max(tops, key=lambda syntax: self._header(tops[syntax])[0]), []
        for line, lines, row in syntax.spans(lines_of(text)):
            if syntax.has_stray_quote(lines):  # which swallows the lines after it
                raise InvalidInputError(f"line {line} opens a quote that is not closed")
            rows.append((line, row))
        return rows

    def sheet_rows(self, data: bytes) -> _Numbered:
        from kglake.sources.files.readers.workbook import worksheets

        try:
            sheets = [(sheet.name, _bounded(sheet.rows)) for sheet in worksheets(io.BytesIO(data))]
        except KglakeError:
            raise
        except Exception as error:  # A damaged workbook raises nearly anything.
            raise InvalidInputError(f"not a readable workbook: {error}") from None
        name, rows = max(sheets, key=lambda sheet: self._header(sheet[1])[0], default=("", []))
        if sum(self._header(other)[0] > 0 for _, other in sheets) > 1:
            self._warnings.append(f"several sheets have the expected columns, and only {name!r} was read")
        return rows

    def table(self, rows: _Numbered) -> TextTable:
        score, position = self._header(rows)
        if not score:
            line, first = next(((line, row) for line, row in rows if not is_blank(row)), (0, []))
            if not first:
                raise InvalidInputError("the file is empty")
            raise InvalidInputError(
                f"no header with a column named {' or '.join(self._expect)} was found; line {line} has "
                f"{', '.join(repr(cell[:40]) for cell in first[:6])}. Add a header, or set {self._flag_prefix}delimiter"
            )
        header, body = rows[position][1], self._without_footer(rows[position + 1 :], len(rows[position][1]))
        used = filled(header)
        start, end = used[0], used[-1] + 1
        while start and any(not is_blank(row[:start]) for _, row in body):
            start -= 1
        table = []
        for line, row in body:
            if not is_blank(row[end:]):
                raise InvalidInputError(
                    f"line {line} has more cells than the header has names; "
                    f"quote a cell that holds the delimiter, or set {self._flag_prefix}delimiter"
                )
            if not is_blank(row):
                table.append((line, tuple(cell.strip() for cell in (row + [""] * end)[start:end])))
        return TextTable(tuple(name.strip() for name in header[start:end]), tuple(table), tuple(self._warnings))

    def _header(self, rows: _Numbered) -> tuple[int, int]:
        """How many expected names the likeliest header has, and its position."""
        skip = self._options.skip_rows or 0
        best = (0, 0)
        for position, (_, row) in enumerate(rows[skip : skip + HEAD_ROWS], skip):
            score = len(self._wanted.intersection(map(_folded, row)))
            # A title may be one of the names, such as "Tags". Once a row of several cells has one, the rest is data.
            if score > best[0] or (score and score == best[0] and len(filled(row)) > 1):
                best = score, position
                if len(filled(row)) > 1:
                    break
        return best

    def _without_footer(self, body: _Numbered, width: int) -> _Numbered:
        start = max(0, len(body) - TAIL_ROWS)
        tail = [row for _, row in body[start:]]
        end = start + find_footer(tail, [row for _, row in body[:30] if not is_blank(row)], width)[0]
        # People leave off empty cells and part groups with blank rows, so a short row that says something is data.
        end = max([end, *(i + 1 for i in range(end, len(body)) if _says_something(body[i][1]))])
        if lines := [line for line, row in body[end:] if not is_blank(row)]:
            self._warnings.append(f"{len(lines)} row(s) from line {lines[0]} on were read as a footer and left out")
        return body[:end]


def _says_something(row: Row) -> bool:
    return len(shape := filled(row)) > 1 and not is_marked(row) and not row[shape[0]].rstrip().endswith(":")


def _folded(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


def _bounded(rows: Iterable[Row]) -> _Numbered:
    numbered, size = [], 0
    for line, row in enumerate(rows, 1):
        size += sum(map(len, row)) + len(row)
        if size > MAX_TEXT_TABLE_BYTES:
            raise InvalidInputError(_TOO_LARGE)
        numbered.append((line, row))
    return numbered
