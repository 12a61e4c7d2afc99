"""Reads a size in bytes as people and portals spell it."""

from __future__ import annotations

import re
from contextlib import suppress
from decimal import Decimal

from kglake.store.terms import Term, literal

_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def read_size(text: str) -> Term | None:
    """Bytes, from `43008.0`, `1,234,567` or `1.5 MB`. `1,234 MB` is ambiguous."""
    found = re.fullmatch(
        r"(?i)\+?([0-9][0-9 ,.'\xa0]{0,24}?(?:e\+?[0-9]{1,2})?)\s*(?:([kmgt]?)(i?)(?:b|o|bytes?))?", text
    )
    if not found:
        return None
    number, power = found[1], _UNITS[(found[2] or "").lower()]
    if re.fullmatch(r"[1-9]\d{0,2}([ ,.'\xa0])\d{3}(\1\d{3})*", number):
        if power and re.fullmatch(r"\d+[,.]\d+", number):
            return None
        number = re.sub(r"\D", "", number)
    with suppress(ArithmeticError):
        size = Decimal(number.replace(",", ".")) * (1024 if found[3] else 1000) ** power
        return literal(int(size)) if (power or size == int(size)) and size < 1 << 63 else None
    return None
