"""Counts, sizes and advice as people read them."""

from __future__ import annotations

import re
from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{('es' if noun.endswith('s') else 's') * (number != 1)}"


def size(number: int | None) -> str:
    if number is None:
        return ""
    power = min((len(str(number)) - 1) // 3, 4)
    return f"{number / 1000**power:.1f} {'kMGT'[power - 1]}B" if power else f"{number} B"


def install_advice(extra: str) -> str:
    return f"Run `pip install '.[{extra}]'` in a clone of kglake, or `pip install 'FILE.whl[{extra}]'` with its wheel."


def mermaid_text(name: str) -> str:
    return '"' + re.sub(r"[^\w ./:,-]", lambda found: f"#{ord(found[0])};", name) + '"'


def some(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
