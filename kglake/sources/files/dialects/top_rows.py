"""Tells labels from data in the first rows of a table."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase, digits

from kglake.sources.files.dialects.rows import Look, Row, cell_at, filled, is_blank, is_rule, is_value, look
from kglake.sources.files.profiles.field_names import is_heading, is_label, is_label_word, is_role, words_of
from kglake.sources.files.profiles.people import look_of, without_accents
from kglake.sources.files.profiles.sensitive import personal_tags
from kglake.sources.files.profiles.spellings import SURE_NULLS

_MAX_HEADER_ROWS = 12
_BODY_ROWS = 30
_YEAR = re.compile(r"(?:1[789]|20|21)\d\d")
_SCALE = re.compile(r"1(?:[., ]?000)+")
# Mail and web addresses, IP addresses, UUIDs and digests.
_IDENTIFIER = re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+|\d{1,3}(?:\.\d{1,3}){3}|[-0-9a-fA-F]{32,64}")
_CODE_SHAPES = str.maketrans(digits + ascii_uppercase, "9" * 10 + "A" * 26)
_UNIT = re.compile(r"[(\[].*[)\]]|[%€$£°].{0,3}|[^\W\d]{1,3}[²³23]?(?:/\w{1,3})?")
# What heads a column that lists the names of fields or figures.
_KEY_COLUMN = re.compile(
    r"(?:.* )?(?:key|field|column|col|variable|var|metric|measure|indicator|parameter|attribute|property|feature"
    r"|setting|option|item|term|word|label|category|tag|question|statistic)s?(?: name)?"
)


class TopRows:
    """The first rows of a table, from its header down."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows[: _MAX_HEADER_ROWS + _BODY_ROWS]
        self.width = max(map(len, self.rows), default=0)
        below = [row for row in _before_notes(self.rows)[1:] if not is_blank(row)]
        self._body = below[min(len(below) // 2, _MAX_HEADER_ROWS) :]
        self._kinds: dict[int, Look | None] = {}
        self.is_in_doubt = False  # about whether the first row is a header

    @cached_property
    def typed(self) -> dict[int, Look]:
        """The columns that hold numbers or dates."""
        return {column: kind for column in range(self.width) if (kind := self._kind(column))}

    def _kind(self, column: int) -> Look | None:
        if column not in self._kinds:
            looks = [look(cell) for cell in {row[column] for row in self._body if column < len(row)}]
            kind: Look = "number" if looks.count("number") >= looks.count("date") else "date"
            self._kinds[column] = kind if looks.count(kind) > 2 * looks.count("text") else None
        return self._kinds[column]

    def starts_with_data(self) -> bool:
        first = self.rows[0] if self.rows else []
        if self._starts_with_identifier():
            return not self._is_labels(first)
        if not any(map(is_value, first)) or self._is_labels(first):
            return False
        if not self._body:
            return all(is_value(cell) or not cell.strip() for cell in first) and not _is_series(first)
        has_gap = not cell_at(first, 0) and all(cell_at(row, 0) for row in self._body)
        return not has_gap and any(is_value(cell_at(first, column)) for column in self.typed)

    def _starts_with_identifier(self) -> bool:
        return bool(self._body) and any(
            _IDENTIFIER.fullmatch(cell) and all(_IDENTIFIER.fullmatch(cell_at(row, column)) for row in self._body)
            for column, cell in enumerate(map(str.strip, self.rows[0]))
        )

    def has_personal_data(self, row: Row) -> bool:
        """Whether a cell is, say, an e-mail address or a person's name, like another in its column."""
        others = [other for other in self.rows if other is not row and not is_blank(other)]
        for column, cell in enumerate(row):
            if tags := personal_tags(cell):
                cells = [cell_at(other, column) for other in others]
                if not cells or any(tags & personal_tags(each) for each in cells):
                    return True
                is_name = "person-name" in tags and not is_heading(cell)
                if is_name and {"full name", "proper name"} & set(map(look_of, cells)):
                    return True
        return False

    def starts_like_the_rest(self) -> bool:
        """Whether a first row of text is data. Names are shown to everyone, so in doubt it is.

        That is so if no cell of it stands out from its column, and some cell is like those under it.
        """
        first = self.rows[0]
        if self.has_personal_data(first):
            return True
        if not self._body:
            values = [cell for cell in first if is_value(cell) and not _YEAR.fullmatch(cell.strip())]
            labels = sum(map(is_label, first))
            if values and not _is_series(values):
                return 2 * labels <= len(filled(first))
            return not labels and "text" in map(look, first) and self._can_judge_words()
        if any(
            name.strip() and name.strip() not in SURE_NULLS and is_value(cell)
            for row in self._body[:2]
            for name, cell in zip(first, row, strict=False)
        ):
            return False
        # Files that were joined repeat their header, but hardly right under itself.
        below = [row for row in self.rows[1:] if not is_blank(row) and (row != first or self.rows[1] == first)]
        columns = [(first[i].strip(), [cell_at(row, i) for row in below]) for i in filled(first)]
        # One repeat is common in a list of fields, where a row is about a field called "name".
        if not below or any(cells.count(name) < 2 and _is_heading_of(name, cells) for name, cells in columns):
            return False
        if len(below) > 1 and any(first[i].strip() in SURE_NULLS and self._kind(i) for i in filled(first)):
            return True
        repeats = sum(cells.count(name) for name, cells in columns)
        if repeats > 1 or any(_is_code_like(name, cells) or _is_among_names(name, cells) for name, cells in columns):
            return True
        shapes = [(_shape(name), list(map(_shape, filter(None, cells)))) for name, cells in columns]
        if not all(shape in others or not others for shape, others in shapes):
            return False
        if repeats or any(shape[0] and shape[1] and len(others) > 1 for shape, others in shapes):
            return True
        return not any(_stands_out(name, cells) for name, cells in columns) and self._can_judge_words()

    def _can_judge_words(self) -> bool:
        """Whether a first row is data because it holds none of the usual words for fields.

        Those are known only in Latin script. And names in small letters without spaces are how programs write headers.
        """
        text = "".join(map(str.strip, self.rows[0]))
        self.is_in_doubt = not without_accents(text).isascii() or (text.islower() and text.isidentifier())
        return not self.is_in_doubt

    def may_be_under(self, row: Row) -> bool:
        """Whether a row above the data, which looked like a title, is its header."""
        if len(row) < self.width or not filled(row) or is_detail(row) or row[0].lower().startswith("sep="):
            return False
        is_title = len(filled(row)) == 1 < self.width and not self.typed
        return not is_title and not self.has_personal_data(row)

    def is_transposed(self) -> bool:
        """Whether the names run down the first column, as in a file of keys and values."""
        rows = [row for row in self.rows if not is_blank(row)]
        corner, values = cell_at(rows[0], 0), [cell for cell in rows[0][1:] if cell.strip()]
        if len(rows) < 2 or not values or _KEY_COLUMN.fullmatch(words_of(corner)) or not _is_key(corner):
            return False
        is_years = len(values) > 1 and all(_YEAR.fullmatch(cell.strip()) for cell in values)
        if is_years or any(map(is_label, values)):
            return False
        # `Team A` above `Team B`, and `Nurse` above `Driver`, are values of one field.
        keys = {words_of(row[0]).rpartition(" ")[2] for row in rows[1:] if _is_key(row[0]) and not is_role(row[0])}
        return 2 * len(keys) >= len(rows) - 1

    def _is_labels(self, row: Row) -> bool:
        """Whether the row holds, above numbers or dates, something else: words, or a series such as years."""
        cells = {column: cell_at(row, column) for column in self.typed}
        if any(look(cell) not in ("empty", "marker", self.typed[column]) for column, cell in cells.items()):
            return True
        # A bare 1, 2, 3 is as likely data. Column numbers start at 0 or follow a label.
        may_be_numbered = cell_at(row, 0) == "0" or not is_value(cell_at(row, 0))
        return self._is_years(row) or (
            may_be_numbered
            and _is_series(list(cells.values()))
            and not any(_is_series([cell_at(other, column) for column in cells]) for other in self._body)
        )

    def _is_years(self, row: Row) -> bool:
        columns = [column for column in self.typed if is_value(cell_at(row, column))]
        if not columns or not all(_YEAR.fullmatch(cell_at(row, column)) for column in columns):
            return False
        below = [cell for other in self._body for column in columns if (cell := cell_at(other, column))]
        return sum(_YEAR.fullmatch(cell) is not None for cell in below) < len(below) / 2

    def count_header_rows(self) -> tuple[int, bool]:
        """How many rows the header has, and whether that is beyond doubt."""
        if len(self.rows) < 3:
            return min(1, len(self.rows)), True
        first = self.rows[0]
        if is_rule(self.rows[1]) and not any(map(is_rule, self.rows[2:-1])):
            return 2, True
        if not _has_groups(first) and any(map(is_value, self.rows[1][:1])) and self._has_data(self.rows[1]):
            return 1, True
        count, is_sure = 1, True
        for i, row in enumerate(self.rows[1 : min(_MAX_HEADER_ROWS, len(self.rows) - 1)], 1):
            if is_blank(row):
                if self._is_under_blank_corner(i - 1):
                    continue
                break
            if self.has_personal_data(row):
                break
            if self._is_under_blank_corner(i):
                if not self._has_data(row) or self._is_years(row) or _is_one_unit(row):
                    count = i + 1
            elif count == i and (self._continues(self.rows[i - 1], row) or self._names_row_labels(i)):
                count, is_sure = i + 1, False
            else:
                break
        return count, is_sure

    def may_start_with_title(self) -> bool:
        """In a single column of text, a title looks just like a header."""
        blanks = [is_blank(row) for row in self.rows[:4]]
        return self.width == 1 and blanks == [False, True, False, False] and not self.typed

    def has_placeholder_row(self) -> bool:
        """Whether the second row, unlike any later one, is nothing but dashes."""
        rows = ({cell.strip() for cell in row} - {""} for row in self.rows[1:])
        return self.width > 1 and next(rows, None) == {"-"} and {"-"} not in rows

    def _has_data(self, row: Row) -> bool:
        return any((kind := look(cell)) in ("number", "date") and kind == self._kind(i) for i, cell in enumerate(row))

    def _is_under_blank_corner(self, i: int) -> bool:
        """In a cross table, the cells above the row labels are empty all through the header."""
        return (
            not any(cell_at(row, 0) for row in self.rows[: i + 1])
            and bool(self.typed)
            and all(cell_at(row, 0) for row in self._body)
            and any(look(cell) != "marker" for cell in self.rows[i] if cell.strip())
        )

    def _names_row_labels(self, i: int) -> bool:
        """Under a header of several rows, pandas gives the name of the index a row of its own."""
        return (
            i > 1
            and filled(self.rows[i]) == [0]
            and not is_value(self.rows[i][0])
            and self._is_under_blank_corner(i - 1)
            and all(filled(row) != [0] for row in self._body)
        )

    def _continues(self, above: Row, row: Row) -> bool:
        """Whether `row` holds the names under a row of groups, or the units under a row of names."""
        if self._has_data(row):
            return "" in map(str.strip, above[1:]) and self._is_years(row)
        labels = [column for column in self.typed if look(cell_at(row, column)) not in ("empty", "marker")]
        if any(cell_at(row, column) == cell_at(other, column) for column in labels for other in self._body):
            return False
        is_worded = any(is_label(cell) or _UNIT.fullmatch(cell.strip()) for cell in row)
        if labels:
            only_labels = all(column in self.typed for column in filled(row))
            are_units = all(_UNIT.fullmatch(cell_at(row, column)) for column in filled(row))
            is_named = len(labels) > 1 and is_worded
            return _has_groups(above) or is_named or (only_labels and self.width > 1) or are_units
        last = max(filled(row))
        gaps = [column for column in range(min(filled(above)), last + 1) if not cell_at(above, column)]
        if len(gaps) < max(2, self.width / 3) or any(look(cell_at(row, column)) != "text" for column in gaps):
            return False
        # Cells past the end of the first row are as likely those of a row of data that is too wide.
        return gaps[0] < max(filled(above)) or 2 * sum(map(is_label, row)) >= len(filled(row))


def _is_heading_of(name: str, cells: list[str]) -> bool:
    """`Job Title` is one. `Red Team` above `Blue Team` is not, nor is `Nurse` above `Driver`."""
    last = name.rpartition(" ")[2]
    has_like = " " in name and any(cell.endswith(f" {last}") for cell in cells)
    return is_heading(name) and not has_like and not (is_role(name) and any(map(is_role, cells)))


def _is_key(cell: str) -> bool:
    return cell.rstrip().endswith(":") or (is_label_word(cell) and not any(map(str.isdigit, cell)))


def _stands_out(name: str, cells: list[str]) -> bool:
    """Whether it is a label above other words, has capitals of its own, or is new to a column of few values."""
    counts = Counter(filter(None, cells))
    return (
        (is_label(name) and 2 * sum(map(is_label_word, counts)) <= len(counts))
        or (bool(counts) and name.isupper() not in map(str.isupper, counts))
        or (counts.total() > 5 and name not in counts and 10 * list(counts.values()).count(1) < counts.total())
    )


def _is_code_like(name: str, cells: list[str]) -> bool:
    shape = name.translate(_CODE_SHAPES)
    return "9" in shape and len(cells) > 1 and {cell.translate(_CODE_SHAPES) for cell in cells} == {shape}


def _is_among_names(name: str, cells: list[str]) -> bool:
    return look_of(name) == "given name" and "given name" in map(look_of, cells)


def _shape(cell: str) -> tuple[bool, bool, bool, bool]:
    """Whether it has several words, whether each starts as a name does, and whether it has digits or underscores."""
    words = cell.split()
    return len(words) > 1, not any(word[0].islower() for word in words), any(map(str.isdigit, cell)), "_" in cell


def _has_groups(row: Row) -> bool:
    """Whether some cells span several columns, as gaps or as repeats."""
    cells = [cell.strip() for cell in row]
    return "" in cells or any(a == b for a, b in pairwise(cells))


def _is_one_unit(row: Row) -> bool:
    """Whether every cell is the same power of ten, as in a row of units that says 1000."""
    cells = {cell.strip() for cell in row} - {""}
    return len(cells) == 1 and _SCALE.fullmatch(cells.pop()) is not None


def _is_series(cells: list[str]) -> bool:
    """Whether the cells count up or down evenly, as the numbered columns of a matrix do."""
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return len(steps) == 1 and steps != {0}


def is_detail(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":")


def _before_notes(rows: list[Row]) -> list[Row]:
    """The rows down to the first blank row that follows a few rows of data. Notes would blur the columns' kinds."""
    for i, row in enumerate(rows[4:], 4):
        if not (row and row[0]) and is_blank(row) and all(any(map(is_value, above[1:])) for above in rows[i - 3 : i]):
            return rows[:i]
    return rows
