"""Finds the notes and totals among the last rows of a table."""

from __future__ import annotations

import re
from itertools import zip_longest

from kglake.sources.files.dialects.rows import Row, cell_at, filled, is_blank, is_rule, is_value, look
from kglake.sources.files.profiles.spellings import READINGS, parse_number

TAIL_ROWS = 300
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
# Arrow reads this pattern too.
USUAL_START = re.compile(
    r"(?i)^(?:[©*†#]|copyright|generated |exported |created |printed |downloaded |last update|end of "
    r"|(?:(?:data )?sources?|(?:foot)?notes?|quellen?|stand|hinweise?|anmerkung(?:en)?|fuente|fonte|bron) ?:"
    r"|(?:grand )?total|summe|gesamt|insgesamt|totaal|合計|合计|итого)"
)


def find_footer(tail: list[Row], first_rows: list[Row], width: int) -> tuple[int, list[str]]:
    """Where the data in `tail` ends, with warnings. `first_rows` are the first rows of data."""
    end = _notes_start(tail, first_rows, width) if width > 1 else _notes_start_in_list(tail, first_rows)
    warnings = []
    notes = [row for row in tail[end:] if not is_blank(row)]
    is_plain = any(map(_is_plainly_note, notes)) and all(len(filled(row)) <= 2 for row in notes)
    if notes and not (is_marked(notes[0]) or (is_blank(tail[end]) and is_plain)):
        warnings.append(
            f"the last {len(notes)} row(s) were read as a footer and not counted; settle it with --footer-rows"
        )
    last = next((i for i in reversed(range(end)) if not is_blank(tail[i])), None)
    if last is None or not _TOTAL.fullmatch(_label(tail[last])):
        return end, warnings
    above = [row for row in first_rows if row != tail[last] and row not in notes] + tail[:last]
    if not _is_like_total(tail[last], above):
        return end, warnings
    if _may_be_sum(tail[last], above):
        doubt = f"was read as a totals row and not counted; to count it, use --footer-rows {len(notes)}"
        end = last
    else:
        doubt = f"is no sum of the others, so it was counted; to leave it out, use --footer-rows {len(notes) + 1}"
    place = f"above the last {len(notes)}" if notes else "at the end"
    return end, [*warnings, f"the row {place}, labelled as a total, {doubt}"]


def footer_prefix(footer: list[Row]) -> str | None:
    """The sign or the word that starts all its rows. It is one of `USUAL_START`, and so never a cell's value."""
    starts = [row[0] for row in footer if not is_blank(row)]
    found = USUAL_START.match(starts[0]) if starts else None
    return found[0] if found and all(each.startswith(found[0]) for each in starts) else None


def _notes_start(tail: list[Row], first_rows: list[Row], width: int) -> int:
    """The earliest narrow row that is set off from the data, and that no row of data follows."""
    start = len(tail)
    has_words = False
    for i in reversed(range(len(tail))):
        row = tail[i]
        shape = filled(row)
        if not shape:
            continue
        is_short = len(row) < width
        has_words = has_words or any(" " in cell.strip() for cell in row)
        if len(shape) > 2 or (len(shape) == 2 and not (is_short or _label(row).endswith(":"))):
            # A note may hold the delimiter, or be a legend in two columns.
            if _has_words_for_numbers(row, first_rows):
                continue
            break
        above = [other for other in first_rows if len(filled(other)) > len(shape)]
        if not above or shape[0] > min(filled(other)[0] for other in above):
            break
        is_text = look(row[shape[0]]) == "text"
        is_misfit = is_text and len(shape) == 1 and all(is_value(cell_at(other, shape[0])) for other in above)
        is_sentence = is_text and len(shape) == 1 and is_short and len(_label(row).split()) > 3
        is_note = is_marked(row) and sum(map(is_marked, above)) * 2 <= len(above)
        if is_text and (has_words or is_note or is_misfit) and _follows_gap(tail, i):
            start = i - 1
        elif is_note or is_misfit or is_sentence:
            start = i
    return start


def _notes_start_in_list(tail: list[Row], first_rows: list[Row]) -> int:
    """In a single column, only a row that starts like a note is one."""
    start = len(tail)
    for i in reversed(range(1, len(tail))):
        if is_blank(tail[i]):
            continue
        label = _label(tail[i])
        if not is_marked(tail[i]) or look(label) != "text" or is_marked(first_rows[0] if first_rows else tail[i]):
            break
        if is_blank(tail[i - 1]) or label == "```" or is_value(_label(first_rows[0])):
            start = i
    return start


def _follows_gap(tail: list[Row], i: int) -> bool:
    """Whether a blank row sets row `i` off. Where one follows every row, it takes two."""
    if i == 0 or not is_blank(tail[i - 1]):
        return False
    is_double_spaced = i > 5 and all(is_blank(tail[j]) != is_blank(tail[j + 1]) for j in range(5))
    return not is_double_spaced or is_blank(tail[i - 2])


def _has_words_for_numbers(row: Row, first_rows: list[Row]) -> bool:
    """Whether the row has no value after its first cell, and lacks or has words in the columns of values."""
    if any(map(is_value, row[1:])):
        return False
    # The first rows of a short table include its notes.
    data = first_rows[: max(2, len(first_rows) // 2)]
    columns = [{look(cell) for cell in cells} for cells in zip_longest(*data, fillvalue="")]
    typed = [i for i, looks in enumerate(columns) if i and "text" not in looks and looks & {"number", "date"}]
    looks = {look(row[i]) if i < len(row) else "text" for i in typed}
    return "text" in looks and "marker" not in looks


def _label(row: Row) -> str:
    return next(cell.strip() for cell in row if cell.strip())


def is_marked(row: Row) -> bool:
    """Whether the row is a rule, or starts as notes do."""
    return is_rule(row) or _NOTE.match(_label(row)) is not None


def _is_plainly_note(row: Row) -> bool:
    return is_marked(row) or _label(row).endswith(":") or len(_label(row).split()) > 2


def _is_like_total(row: Row, others: list[Row]) -> bool:
    """A label that earlier rows have too is a category, and its row is data."""
    column, *rest = filled(row)
    looks = {look(row[i]) for i in rest}
    above = [other for other in others if not is_blank(other)]
    return (
        "number" in looks
        and looks <= {"number", "marker"}
        and len({tuple(other) for other in above}) > 1
        and not any(cell_at(other, column) == _label(row) for other in above)
    )


def _may_be_sum(row: Row, above: list[Row]) -> bool:
    """Whether some number in the row is as large as all above it, under a decimal mark that fits, or has debits."""
    for column in filled(row)[1:]:
        cells = [cell for other in [*above, row] if look(cell := cell_at(other, column)) == "number"]
        if look(row[column]) != "number":
            continue
        for decimal in ".,":
            if all(re.fullmatch(READINGS[f"number{decimal}"], cell) for cell in cells):
                numbers = [parse_number(cell, decimal) for cell in cells]
                if min(numbers) < 0 or numbers[-1] == max(numbers):
                    return True
    return False
