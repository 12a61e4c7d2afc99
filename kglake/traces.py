"""Spells a fault's trace for a log, without the messages that can quote a password or a part of a query."""

from __future__ import annotations

import traceback

from kglake.errors import KglakeError

START = "Traceback (most recent call last):"
LONGEST = 1000
# Python's other errors quote the value at fault.
_QUOTING_NO_VALUE = (AttributeError, ImportError, IndexError, NameError, TypeError)


def escaped(text: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def trace_of(error: BaseException, *harmless: type[BaseException]) -> list[str]:
    """Its causes come first, as in Python's own traces. `harmless` errors keep their message."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    lines = []
    for each in reversed(chain):
        # A caller's mistake quotes its input.
        is_told = (
            each.status >= 500 if isinstance(each, KglakeError) else isinstance(each, _QUOTING_NO_VALUE + harmless)
        )
        said = str(each) if is_told else getattr(each, "strerror", None)
        lines += [START, *"".join(traceback.format_tb(each.__traceback__)).splitlines()]
        lines.append(type(each).__name__ + (f": {escaped(said[:LONGEST])}" if said else ""))
    return lines
