"""Warnings, gathered by kind, since a portal makes the same mistake in every dataset."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from kglake.features.datapoints.terms import KNOWN_PREFIXES
from kglake.store.terms import Term

_MOST = 50


@lru_cache(maxsize=1024)
def short(term: Term) -> str:
    known = (f"{name}:{term[len(base) + 1 : -1]}" for name, base in KNOWN_PREFIXES.items() if term.startswith(base, 1))
    return next(known, term)


class Notes:
    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, what: str, example: str = "") -> None:
        self._counts[what] += 1
        self._examples.setdefault(what, example if len(example) <= 120 else example[:119] + "…")

    def lines(self) -> list[str]:
        lines = []
        for what, times in self._counts.items():
            example = self._examples[what] and repr(self._examples[what])
            detail = f"{times:,} times{example and ', first '}{example}" if times > 1 else example
            lines.append(f"{self._prefix}{what}{f' ({detail})' if detail else ''}.")
        return lines[:_MOST] + [f"{self._prefix}and {len(lines) - _MOST} more kinds of fault."] * (len(lines) > _MOST)
