"""Results as pandas frames, and as the HTML tables that Jupyter shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from html import escape
from typing import Any

from kglake.errors import InvalidInputError
from kglake.wording import count, install_advice

Rows = Sequence[Sequence[object]]
_SHOWN_ROWS, _SHOWN_LETTERS = 60, 200


def rows_of(items: Sequence[Any], kind: type | None = None) -> tuple[list[str], Rows]:
    """A column for each attribute of the items, or the one column `value`. `kind` names those of an empty list."""
    kind = kind or (type(items[0]) if items else None)
    if kind is None or not is_dataclass(kind):
        return ["value"] * bool(items), [[each] for each in items]
    names = [each.name for each in fields(kind)]
    return names, [[getattr(each, name, None) for name in names] for each in items]


def to_pandas(columns: Sequence[str], rows: Rows) -> Any:
    try:
        import pandas
    except ImportError:
        raise InvalidInputError(f"`to_pandas` needs pandas. {install_advice('notebooks')}") from None
    frame = pandas.DataFrame(list(rows), columns=list(columns))
    for at, values in enumerate(zip(*rows, strict=True)):
        if {type(each) for each in values} == {int, type(None)} and all(abs(it) < 1 << 63 for it in values if it):
            frame.isetitem(at, pandas.array(values, "Int64"))  # or a gap would make floats of them
    return frame


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}: {each}" for key, each in value.items())
    if is_dataclass(value):
        return next(filter(None, (getattr(value, name, None) for name in ("ref", "name", "text"))), None) or repr(value)
    return "" if value is None else str(value)


def _cell(tag: str, value: object) -> str:
    text = _text(value)
    text = text if len(text) <= _SHOWN_LETTERS else f"{text[:_SHOWN_LETTERS]}…"
    return f'<{tag} style="text-align:left">{escape(text)}</{tag}>'


def to_html(columns: Sequence[str], rows: Rows, notes: Sequence[str] = ()) -> str:
    """The first rows, and how many there are."""
    head = "".join(_cell("th", each) for each in columns)
    body = "".join(f"<tr>{''.join(_cell('td', each) for each in row)}</tr>" for row in rows[:_SHOWN_ROWS])
    size = f"The first {_SHOWN_ROWS} of " * (len(rows) > _SHOWN_ROWS) + count(len(rows), "row")
    below = "".join(f"<p>{escape(each)}</p>" for each in (size, *notes))
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{below}</div>'
