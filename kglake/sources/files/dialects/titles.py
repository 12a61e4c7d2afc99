"""Finds the rows above a table: titles, comments and details."""

from __future__ import annotations

from collections import Counter

from kglake.sources.files.dialects.rows import Row, cell_at, filled, is_blank, look
from kglake.sources.files.dialects.top_rows import TopRows, is_detail
from kglake.sources.files.profiles.field_names import is_label

_MAX_TITLE_ROWS = 100
_REMARKS = ("# ", "```")


def count_titles(head: list[Row]) -> int:
    """How many rows come above the table: titles, comments, `key: value` details and blank rows."""
    if not head or _is_full(head[0], head[1:8]):
        return 0
    shapes = [filled(row) for row in head]
    used = [shape for shape in shapes if shape]
    if not used:
        return 0
    body = used[len(used) // 2 :]
    left = min(shape[0] for shape in body)
    right = max(shape[-1] for shape in body)
    width = right - left + 1
    lengths = Counter(len(row) for row in head if not is_blank(row) and len(row) > right)
    length = lengths.most_common(1)[0][0]
    start = 0
    for i, shape in enumerate(shapes[:_MAX_TITLE_ROWS]):
        if not shape:
            start = i + 1
            continue
        first = head[i][shape[0]].strip()
        is_short = len(head[i]) < length
        is_lone = len(shape) == 1 and shape[0] <= left and (width > 1 or is_short)
        is_comment = first.startswith(("#", "//")) and (is_short or len(head[i]) > right + 1)
        is_comment = is_comment or (width == 1 and first.startswith(_REMARKS) and not _is_list_of_remarks(head))
        is_pair = shape[0] <= left and is_detail(head[i])
        is_narrow = is_short and len(head[i]) <= length / 2 and not TopRows(head[i + 1 :]).starts_with_data()
        if is_lone or is_comment or is_pair or is_narrow or first.lower().startswith("sep="):
            start = i + 1
        elif not _is_block_above_table(head, shapes, i, width):
            break
    if not any(shapes[start:]):
        return 0
    # A header looks like a title if the row under it is wider, and that row must not take its place.
    above = [head[start - 1][column] for column in shapes[start - 1]] if start else []
    is_header = len(above) > 1 and all(map(is_label, above)) and not any(map(is_label, head[start]))
    return start - (is_header and not TopRows(head[start:]).typed)


def _is_list_of_remarks(head: list[Row]) -> bool:
    return sum(cell_at(row, 0).startswith(_REMARKS) for row in head[len(head) // 2 :]) > 1


def holds_table(titles: list[Row]) -> bool:
    """Whether, under a row of labels, two rows in a row have numbers in the same columns."""
    rows = [row for row in titles if not cell_at(row, 0).startswith("#")]
    numbers = [[i for i, cell in enumerate(row) if look(cell) == "number"] for row in rows]
    return any(
        len(filled(labels)) > 1 and not cell_at(labels, 0).endswith(":") and not above and first and first == second
        for labels, above, first, second in zip(rows, numbers, numbers[1:], numbers[2:], strict=False)
    )


def may_be_data(row: Row) -> bool:
    return not is_blank(row) and not row[0].lower().startswith(("sep=", "#", "```"))


def _is_full(row: Row, below: list[Row]) -> bool:
    """The usual first row, which needs no closer look."""
    return len(row) > 2 and all(map(str.strip, row[1:])) and all(len(other) == len(row) for other in below)


def _is_block_above_table(head: list[Row], shapes: list[list[int]], i: int, width: int) -> bool:
    """Whether row `i` is in a block of narrow rows that a blank row parts from a header."""
    end = next((j for j in range(i, min(len(shapes), i + 20)) if not shapes[j]), None)
    below = next((j for j in range(end or len(shapes), len(shapes)) if shapes[j]), None)
    if end is None or below is None or max(map(len, shapes[i:end])) > max(2, width // 2):
        return False
    table = TopRows(head[below:])
    if max(shape[-1] for shape in shapes[i:end]) < shapes[below][-1]:
        return not table.starts_with_data()
    return any(look(cell_at(head[below], column)) == "text" for column in table.typed)
