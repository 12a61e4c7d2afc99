"""Estimates the memory that a load will need while it is parsed, so that one too large is refused in time."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain

from kglake.errors import LimitError
from kglake.settings import MEGABYTE, Settings
from kglake.store.terms import Quad

# In bytes at the peak of a commit, as `benchmarks/load.py memory` checks them: for a triple, for a subject, which has
# its indexes and its history, and for each byte of their text.
_READ, _SPELLED = (750, 1200, 4), (30, 400, 2.2)
INFERRED_BYTES = 1500
# Python keeps a text that has one emoji in four bytes a letter.
_WIDE_TEXT = 3


def too_large(settings: Settings) -> LimitError:
    what = "Nothing was stored, and you can load this in smaller parts. As one load it may need more memory than {} MB"
    return settings.passed("load_memory_mb", what)


class LoadMemory:
    """`copies` is the number of stores that take the change in: an account's goes to its views as well."""

    def __init__(self, settings: Settings, copies: int = 1) -> None:
        self._settings, self.left = settings, settings.load_memory_mb * MEGABYTE / copies

    def take(self, size: float) -> None:
        self.left -= size
        if self.left < 0:
            raise too_large(self._settings)

    def take_read(self, quads: Collection[Quad]) -> None:
        """For triples that the write path reads. A subject counts once in each call."""
        text, subjects = "".join(chain.from_iterable(quads)), len({quad[0] for quad in quads})
        size = len(text) * (1 if text.isascii() else _WIDE_TEXT)
        self.take(_READ[0] * len(quads) + _READ[1] * subjects + _READ[2] * size)

    def take_spelled(self, triples: int, subjects: int, size: int) -> None:
        """For triples that stay text."""
        self.take(_SPELLED[0] * triples + _SPELLED[1] * subjects + _SPELLED[2] * size)

    @property
    def most_inferred(self) -> int:
        """How many inferred triples fit in the rest."""
        return int(self.left // INFERRED_BYTES)
