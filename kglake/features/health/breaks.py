"""Which changes of a column's type may break its readers."""

from __future__ import annotations

_NUMBERS, _TIMES = {"integer", "number"}, {"date", "datetime"}


def breaks(old: str, new: str, *, is_declared: bool) -> bool:
    """The type of text is not declared, but a guess from its present values."""
    kinds = {old, new}
    is_guess = not is_declared and (old == "string" or kinds <= _TIMES)
    return len(kinds) == 2 and not (is_guess or kinds <= _NUMBERS or kinds & {"", "unknown"})
