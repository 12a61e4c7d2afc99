"""Decides which column lacks a name when every row has one cell more than the header: the first or the last."""

from __future__ import annotations

import re

from kglake.sources.files.dialects.rows import Look, Row, look
from kglake.sources.files.profiles.field_names import words_of

# What a column holds, going by the last word of its name.
_EXPECTED: dict[Look, re.Pattern[str]] = {
    "number": re.compile(
        "age|amount|balance|cost|count|height|lat|latitude|length|lon|longitude|price|qty|quantity|rate|revenue"
        "|salary|score|total|volume|weight|width|year"
    ),
    "date": re.compile("birthday|date|datetime|dob"),
    "text": re.compile("address|category|city|colou?r|comment|country|description|email|mail|name|title|town|url"),
}
_IDENTIFIER = re.compile("id|index|key|no|nr|sku|symbol|ticker")


def has_row_names(rows: list[Row], is_like_r: bool) -> bool:
    """R writes no name above the names of the rows, which are all different. Other programs add a cell at the end.

    The names go where they fit the cells better. If nothing tells, only text that `is_like_r` has row names.
    """
    names, below = rows[0], [row for row in rows[1:] if row]
    if len(below) < 2 or len(names) < 2 or len({row[0] for row in below}) < len(below):
        return False
    if not all(len(row) == len(names) + 1 and row[-1].strip() and row[0] for row in below):
        return False
    columns = list(zip(*below, strict=True))
    shifted, in_place = (sum(map(_fit, names, columns[start:])) for start in (1, 0))
    return shifted > in_place or (shifted == in_place and is_like_r)


def _fit(name: str, cells: tuple[str, ...]) -> int:
    """1 if the cells are what the name leads one to expect, -1 if they are not, and 0 if it does not tell."""
    word = words_of(name).rpartition(" ")[2]
    if _IDENTIFIER.fullmatch(word):
        return int(len(set(cells)) == len(cells) and not any("." in cell for cell in cells))
    expected = next((kind for kind, words in _EXPECTED.items() if words.fullmatch(word)), None)
    looks = set(map(look, cells)) - {"empty", "marker"}
    return 0 if expected is None or not looks else 1 if looks == {expected} else -1
