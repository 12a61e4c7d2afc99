"""An answer as text: a page of bounded size that says what it leaves out, with the catalog's own text in quotes."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from kglake.errors import InvalidInputError
from kglake.wording import count

LONGEST_ANSWER = 4000
# The rest of a page always has room for one row and the closing lines.
_LONGEST_HEADING, _LONGEST_ROW, _LONGEST_WARNING, _WARNINGS_ROOM, _CLOSING_ROOM = 800, 1400, 500, 1300, 300
_PART = _LONGEST_ROW - 100
_BARE = re.compile(r"[\w./#@:=+%~-]+")
# Controls, line breaks, halves of surrogate pairs, and characters that a person who reads along would not see.
_UNSEEN = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


@dataclass(frozen=True)
class Answer:
    """Every page repeats the `heading` and the `warnings`, and has as many `rows` as fit.

    A tool that fetches only some rows says which is the `first`, and how many there are in `total`. That is a
    lower bound if it `is_open_ended`.
    """

    heading: str
    rows: Sequence[str] = ()
    warnings: Sequence[str] = ()
    first: int = 0
    total: int | None = None
    is_open_ended: bool = False


def _cut_mark(left_out: int) -> str:
    return f"[cut: {left_out:,} more characters]"


def quoted(text: str, most: int = 200) -> str:
    """As a JSON string, which no text can end early."""
    return json.dumps(text[:most], ensure_ascii=False) + (_cut_mark(len(text) - most) if len(text) > most else "")


def name(value: object, most: int = 1000) -> str:
    """A REF, a tag or another value: in quotes, unless it is a single plain word."""
    text = value.isoformat(timespec="seconds") if isinstance(value, datetime) else str(value)
    return text if len(text) <= most and _BARE.fullmatch(text) else quoted(text, most)


def names(values: Iterable[object], most: int = 10) -> str:
    listed = list(values)
    return ", ".join(name(each, 200) for each in listed[:most]) + f" and {len(listed) - most:,} more" * (
        len(listed) > most
    )


def labelled(label: str, values: Sequence[object], most: int = 10) -> str:
    return f"{label} {names(values, most)}" if values else ""


def joined(*parts: object) -> str:
    return "; ".join(str(each) for each in parts if each)


def _parts(text: str) -> list[str]:
    """Each is quoted, and fits in a row with its escapes."""
    if len(text) <= _PART and len(spelled := one_line(quoted(text, _PART), 20 * _PART)) <= _PART:
        return [spelled]
    return _parts(text[: len(text) // 2]) + _parts(text[len(text) // 2 :])


def in_parts(label: str, text: str) -> list[str]:
    """Rows that together hold all of a text, however long."""
    parts = _parts(text)
    return [f"{label}{f', part {at} of {len(parts)}' * (len(parts) > 1)}: {it}" for at, it in enumerate(parts, 1)]


def one_line(text: str, most: int) -> str:
    if not text.isprintable():
        text = "".join(json.dumps(it)[1:-1] if unicodedata.category(it) in _UNSEEN else it for it in text)
    kept = most - len(_cut_mark(len(text)))
    return text if len(text) <= most else text[:kept] + _cut_mark(len(text) - kept)


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def page(answer: Answer, start: int = 0) -> str:
    """The rows from `start`. Warnings come first. Those that do not fit are counted, and become the last rows."""
    warnings = [f"Warning: {each}" for each in dict.fromkeys(answer.warnings)]
    top = _fitting((one_line(each, _LONGEST_WARNING) for each in warnings), _WARNINGS_ROOM)
    later, own = warnings[len(top) :], len(answer.rows) if answer.total is None else answer.total
    total = own + len(later)
    if start and start >= total:
        raise InvalidInputError(f"The answer has only {total:,} rows. Call it with a lower start, or with none.")
    lines = [one_line(answer.heading, _LONGEST_HEADING), *top]
    if later:
        lines.append(f"Warning: the rows end with {count(len(later), 'more warning')}, from start={own}.")
    rows = list(answer.rows[start - answer.first :])
    if start + len(rows) >= own:
        rows += later[max(0, start - own) :]
    room = LONGEST_ANSWER - _CLOSING_ROOM - sum(len(each) + 1 for each in lines)
    lines += (shown := _fitting((f"- {one_line(each, _LONGEST_ROW)}" for each in rows), room))
    end = start + len(shown)
    place = f"rows {start + 1:,} to {end:,} of {'at least ' * answer.is_open_ended}{total:,}"
    if end < total:
        lines.append(f"INCOMPLETE: these are {place}. For more, make the same call with start={end}.")
    elif start:
        lines.append(f"Last page: these are {place}.")
    return "\n".join(lines)
