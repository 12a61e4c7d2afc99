"""Holds delimited text to a table's columns, and takes out its header. No refusal quotes that text."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from kglake.model.refs import fold
from kglake.sources.files.dialects.headers import HEAD_ROWS, find_header
from kglake.sources.files.dialects.rows import Row, cell_at, filled, is_blank, is_value, look
from kglake.sources.files.dialects.separators import Syntax, detect_syntax, lines_of, sample_rows, syntax_for
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.field_names import is_label_word
from kglake.sources.files.profiles.profile import TableProfile
from kglake.wording import count

_IF_DATA = "If it is data, put the table's header above it"


class MisfitError(Exception):
    """Why something cannot be appended, as a clause."""


def _names(row: Row) -> list[str]:
    """As a person compares them: without case, spare spaces and empty cells at the end."""
    return [fold(" ".join(cell.split())) for cell in row[: max(filled(row), default=-1) + 1]]


def _shape(cell: str) -> object:
    """None for an empty cell."""
    if look(cell) != "text":
        return "value" if is_value(cell) else None
    return cell.islower(), cell.isupper(), "@" in cell, any(map(str.isdigit, cell))


def _shapes(rows: Iterable[Row], column: int) -> set[object]:
    return {_shape(cell_at(row, column)) for row in rows} - {None}


def _parsed(lines: Iterable[str], syntax: Syntax, *, strict: bool) -> Iterator[tuple[int, str, Row]]:
    """Each row, with the number of its first line and its text."""
    after = 1
    try:
        for number, taken, row in syntax.spans(lines, strict=strict):
            yield number, "".join(taken), row
            after = number + len(taken)
    except csv.Error:
        raise MisfitError(f"a quote from line {after:,} of what you append is not closed where it should be") from None


class StoredTable:
    """A stored table, as a scan reads it. `start` is the start of its text."""

    def __init__(self, profile: TableProfile, start: str) -> None:
        assert profile.dialect and profile.dialect.delimiter
        dialect, self._warnings = profile.dialect, profile.warnings
        skipped, named = dialect.skip_rows or 0, dialect.header_rows or 0
        self._syntax = syntax_for(start, profile.dialect.delimiter, ReadOptions(quote=dialect.quote))
        top = list(islice(_parsed(lines_of(start), self._syntax, strict=False), skipped + named + HEAD_ROWS))
        rows = [row for _, _, row in top]
        self._titles = [_names(row) for row in rows[:skipped]]
        self._header = [row for row in rows[skipped : skipped + named] if not is_blank(row)]
        self._body = [row for row in rows[skipped + named :] if not is_blank(row)]
        self._keys, self._has_footer = list(map(_names, self._header)), bool(dialect.footer_rows)
        # The names that no cell spells, so that a row which has them is a header.
        self._seen = {fold(cell.strip()) for row in self._body for cell in row}
        self._telling = {name for row in self._keys[:1] for name in row if look(name) == "text"} - self._seen
        self._lengths = set(map(len, self._header[:1] + self._body))
        self._width = max((max(filled(row)) + 1 for row in self._header + self._body), default=1)
        self.line_end = next((end[0] for _, text, _ in top if (end := re.search(r"(\r\n?|\n)\Z", text))), "\n")
        self.was_repeated = False

    def fitted(self, start: str, lines: Iterable[str], notes: list[str]) -> Iterator[str]:
        """The text of each row to add. `start` is the start of `lines`. What is left out is added to `notes`."""
        if self._has_footer:
            raise MisfitError("it ends in totals or notes, which would become data. Overwrite it without those first")
        if any("never closed" in warning for warning in self._warnings):
            raise MisfitError("it ends inside a quote. Overwrite it with that closed first")
        parsed = _parsed(lines, self._syntax, strict=True)
        top = list(islice(parsed, HEAD_ROWS))
        rows = [row for _, _, row in top]
        if (skipped := self._above_header(rows)) is None:
            self._refuse_foreign(start, rows, notes)
        elif titles := sum(not is_blank(row) for row in rows[:skipped]):
            notes.append(f"Left out {count(titles, 'line')} above the header, as a title.")
        self.was_repeated, rest = skipped is not None, chain(top[skipped:], parsed)
        for index, (number, text, row) in enumerate(rest):
            # In one column, a later cell that spells the name is as likely a value.
            if self._is_header(row) and (self._width > 1 or (self.was_repeated and not index)):
                below = islice((_names(each) for _, _, each in rest if not is_blank(each)), len(self._keys) - 1)
                if list(below) != self._keys[1:]:
                    raise MisfitError(f"the header at line {number:,} of what you append differs from its own")
                if index and len(notes) < 5:
                    notes.append(f"Left out the header that is repeated at line {number:,}.")
            elif text.strip("\x1a\r\n") or "\x1a" not in text:  # DOS ends a file with that character
                self._check_count(number, row)
                if self._width > 1 and 2 * len(self._telling.intersection(map(str.casefold, row))) > self._width:
                    raise MisfitError(f"line {number:,} of what you append is a header, and differs from its own")
                yield text

    def _is_header(self, row: Row) -> bool:
        if not self._keys or not row:
            return False
        return fold(" ".join(row[0].split())) == self._keys[0][0] and _names(row) == self._keys[0]

    def _above_header(self, rows: list[Row]) -> int | None:
        """How many rows come before the header, if the text starts with that or with a title and then that."""
        at = next((index for index, row in enumerate(rows) if self._is_header(row)), None)
        if at is None:
            return None
        found = find_header(rows, ReadOptions())
        own = [row for row in rows[found.skip_rows :][: found.rows] if not is_blank(row)]
        if len(own) > len(self._keys) and sum(map(self._is_header, own)) == 1:
            raise MisfitError(f"its header has {count(len(self._keys), 'row')}, and that of what you append has more")
        above = [row for row in rows[:at] if not is_blank(row) and _names(row) not in self._titles]
        is_title = not above or all(len(row) < self._width for row in above)
        return at if is_title or found.skip_rows == at else None

    def _check_count(self, number: int, row: Row) -> None:
        is_padded = len(row) >= self._width and is_blank(row[self._width :])
        if not (is_padded or len(row) in self._lengths or is_blank(row)):
            raise MisfitError(
                f"it has {count(self._width, 'column')}, and line {number:,} of what you append has {len(row):,}"
            )

    def _refuse_foreign(self, start: str, top: list[Row], notes: list[str]) -> None:
        """Text that lacks the table's header must start with data, and not with another header."""
        rows = [row for row in top if not is_blank(row)]
        if not rows:
            return
        self._refuse_delimiter(start, rows)
        below_title = [row for row in top[find_header(top, ReadOptions()).skip_rows :] if not is_blank(row)]
        for first, *others in (rows, below_title or rows):
            if self._is_header(first):
                continue
            if self._keys and _names(first) != self._keys[0] and sorted(_names(first)) == sorted(self._keys[0]):
                raise MisfitError("what you append has its columns in another order")
            if self._is_other_header(first, others):
                if not self._header:
                    raise MisfitError("it has no header, and what you append starts with one. Leave that out")
                own = ", ".join(self._header[0])[:300]
                raise MisfitError(f"its columns are {own}, and what you append starts with another header. {_IF_DATA}")
        swapped = {(old == {"value"}, new == {"value"}) for old, new in self._compared(rows) if not old & new}
        has_no_values = len(rows) > 1 and not any(is_value(cell) for row in rows for cell in row)
        if (True, False) in swapped and (has_no_values or (False, True) in swapped):
            raise MisfitError(f"what you append has numbers and text in other columns than it has. {_IF_DATA}")
        if self._header and len(rows) > 1 and not any(map(is_value, rows[0])):
            notes.append("What you appended lacks the table's header, so its first line was taken as data.")

    def _compared(self, rows: list[Row]) -> Iterator[tuple[set[object], set[object]]]:
        pairs = ((_shapes(self._body, column), _shapes(rows, column)) for column in range(self._width))
        return ((old, new) for old, new in pairs if old and new)

    def _refuse_delimiter(self, start: str, rows: list[Row]) -> None:
        own = self._syntax.delimiter
        other = detect_syntax(start, ReadOptions(), own)[0]
        if other.delimiter == own:
            return
        split = sample_rows(start, other)
        is_text = any(other.delimiter in cell for row in self._body for cell in row)
        if is_text and not any(map(self._is_header, split)):
            return
        widths = {len(row) for row in split[len(split) // 2 :]}
        if (widths == {self._width}) if self._width > 1 else (len(rows) > 1 and 1 not in map(len, split)):
            raise MisfitError(f"its delimiter is {own!r}, and that of what you append is {other.delimiter!r}")

    def _is_other_header(self, first: Row, others: list[Row]) -> bool:
        names, own = _names(first), self._keys[0] if self._keys else []
        shared = [(i, name) for i, name in enumerate(names) if name in self._telling]
        if 2 * len(shared) >= self._width or any(own[i : i + 1] == [name] for i, name in shared):
            return True
        votes = [self._vote(column, first[column].strip(), others) for column in filled(first)]
        if "value" in votes:
            return False
        # In columns of plain words, only its own words can give a header away.
        labels = sum(
            is_label_word(name)
            and name not in self._seen
            and not any(is_label_word(cell_at(it, i)) for it in self._body)
            for i, name in enumerate(names)
        )
        if not others:
            return ("label" in votes and "data" not in votes) or labels == self._width > 1
        is_unlike = "data" not in votes and ("name" in votes or labels > 0)
        return "label" in votes or is_unlike or 2 * labels >= self._width

    def _vote(self, column: int, cell: str, others: list[Row]) -> str | None:
        """A cell of a first row is a `value`, a `label` above values, or spelled like `data` or like a `name`."""
        shape, old, new = _shape(cell), _shapes(self._body, column), _shapes(others, column)
        if shape is None:
            return None
        if shape == "value":
            return "value"
        if shape not in old and (new or old) == {"value"}:
            return "label"
        is_like_name = bool(self._header) and shape == _shape(cell_at(self._header[0], column))
        if shape in old | new:
            return None if is_like_name else "data"
        return "name" if is_like_name else None
