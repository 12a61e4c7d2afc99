"""Shortens a text so that it fits a width, without knowing the reader's font."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

# Shares of the font size, rounded up from DejaVu Sans, which is wider than the other usual fonts.
_WIDTHS = {
    **dict.fromkeys(" ijlIJ.,:;'|/\\·", 0.34),
    **dict.fromkeys("frt-()[]!", 0.42),
    **dict.fromkeys("cksvxyz_L", 0.6),
    **dict.fromkeys("abdeghnopqu0123456789EFPSTY", 0.64),
    **dict.fromkeys("mwMW@%…", 1.0),
}
_OTHER, _BOLD = 0.84, 1.16
_MOST_CHARACTERS = 300


def _width(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1.0  # emoji are wider than ideographs
    return _WIDTHS.get(unicodedata.normalize("NFD", character)[0], _OTHER)


@lru_cache(maxsize=4096)
def fitted(text: str, room: float, size: float, *, bold: bool = False) -> str:
    """`room` and the font's `size` are in pixels. The middle is left out, since names often differ only at the end."""
    room /= size * (_BOLD if bold else 1)
    from_start = list(accumulate(map(_width, text[:_MOST_CHARACTERS])))
    if len(text) <= _MOST_CHARACTERS and max(from_start, default=0) <= room:
        return text
    room -= _width("…")
    from_end = list(accumulate(map(_width, text[: -_MOST_CHARACTERS - 1 : -1])))
    tail = bisect_right(from_end, 0.45 * room)
    head = bisect_right(from_start, room - (from_end[tail - 1] if tail else 0))
    return f"{text[:head]}…{text[len(text) - tail :]}"
