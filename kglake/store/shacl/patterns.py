"""Matches `sh:pattern` in linear time. Python's engine backtracks, and one value could hold the writer for ever."""

from __future__ import annotations

import re
from collections.abc import Callable

from kglake.errors import InvalidInputError


def matcher(pattern: str, flags: str = "") -> Callable[[str], bool]:
    """Says whether the pattern occurs in a text, as SPARQL's REGEX does."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    if "q" in flags:
        pattern, flags = re.escape(pattern), "i" * ("i" in flags)
    if set(flags) - set("imsx"):
        raise InvalidInputError(f"the flags {flags!r} are not supported. Use any of i, m, s, x and q.")
    flagged = f"(?{''.join(set(flags))}){pattern}" if flags else pattern
    try:
        return SchemaValidator(core_schema.str_schema(pattern=flagged, regex_engine="rust-regex")).isinstance_python
    except SchemaError as error:
        reason = str(error).splitlines()[-1].rpartition("rror: ")[2].strip(" .")
        raise InvalidInputError(f"the pattern {pattern[:200]!r} cannot be used: {reason}.") from None
