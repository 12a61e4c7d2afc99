"""Finds the notes and totals among the last rows of a table."""

from __future__ import annotations

import re

from kglake.scan.layout.rows import Row, cell_at, filled, is_blank, is_value, look

TAIL_ROWS = 100
_RULE = re.compile(r"[-_=*~`]{3,}")
_NOTE = re.compile(
    r"[©*†#]|\(c\)|\(?\d+ rows?\b|\(?\d\)\s|\[\d\]|copyright\b|(?:generated|exported|created|printed|downloaded) \w"
    r"|(?:data )?(?:sources?|notes?|footnotes?|quellen?|stand|hinweise?|anmerkung(?:en)?|fuente|fonte|bron)\s*(?::|$)"
    r"|last updated?\b|end of \w",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|totale|totaal|total général|合計|合计|итого)"
    r"\s*:?",
    re.IGNORECASE,
)


def find_footer(tail: list[Row], first_rows: list[Row], width: int) -> tuple[int, list[str]]:
    """Where the data in `tail` ends, with warnings. `first_rows` are the first rows of data."""
    end = _notes_start(tail, first_rows, width)
    warnings = []
    notes = [row for row in tail[end:] if not is_blank(row)]
    if notes and not (_is_marked(notes[0]) or is_blank(tail[end])):
        warnings.append(
            f"the last {len(notes)} row(s), from {_label(notes[0])[:40]!r}, were read as a footer and not counted; "
            "settle it with --footer-rows"
        )
    last = next((i for i in reversed(range(end)) if not is_blank(tail[i])), None)
    if last is not None and _is_total(tail[last], [row for row in first_rows if row != tail[last]] + tail[:last]):
        end = last
        warnings.append(
            f"the row {_label(tail[last])!r} at the end was read as a totals row and not counted; "
            f"to count it, use --footer-rows {len(notes)}"
        )
    return end, warnings


def _notes_start(tail: list[Row], first_rows: list[Row], width: int) -> int:
    """The earliest row from which every row is too narrow to be data, and which is set off from the data."""
    start = len(tail)
    for i in reversed(range(len(tail))):
        row = tail[i]
        shape = filled(row)
        if not shape:
            continue
        is_short = len(row) < width
        if width == 1 or len(shape) > 2 or (len(shape) == 2 and not (is_short or _label(row).endswith(":"))):
            break
        after_blank = i > 0 and is_blank(tail[i - 1])
        above = [other for other in first_rows[:20] if len(filled(other)) > len(shape)]
        if not above or shape[0] > min(filled(other)[0] for other in above):
            break
        is_text = look(row[shape[0]]) == "text"
        is_misfit = is_text and len(shape) == 1 and all(is_value(cell_at(other, shape[0])) for other in above)
        is_sentence = is_text and len(shape) == 1 and is_short and len(_label(row).split()) > 3
        if is_text and after_blank:
            start = i - 1
        elif _is_marked(row) or is_misfit or is_sentence:
            start = i
    return start


def _label(row: Row) -> str:
    return next(cell.strip() for cell in row if cell.strip())


def _is_marked(row: Row) -> bool:
    label = _label(row)
    return bool(_RULE.fullmatch(label) or _NOTE.match(label))


def _is_total(row: Row, others: list[Row]) -> bool:
    """A label that earlier rows have too is a category, and its row is data."""
    label = _label(row)
    if not _TOTAL.fullmatch(label):
        return False
    column, *rest = filled(row)
    looks = {look(row[i]) for i in rest}
    above = [other for other in others if not is_blank(other)]
    return (
        "number" in looks
        and looks <= {"number", "marker"}
        and len({tuple(other) for other in above}) > 1
        and not any(cell_at(other, column) == label for other in above)
    )
