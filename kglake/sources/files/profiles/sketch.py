"""Reduces a field's sample to what comparing fields needs: its hashes, and the few texts that tell its topic."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

# The mean embedding of more or longer values than this moves little, and costs in proportion.
MOST_TEXTS, _LONGEST_TEXT = 16, 60
_WORD = re.compile(r"[^\W\d_]{3}|[\u2e80-\u9fff\uac00-\ud7af]")
_NO_TOPIC = frozenset({"nan", "null", "none", "true", "false", "inf"})


@dataclass(frozen=True)
class Sketch:
    """`hashes` has eight bytes for each value, in little-endian order."""

    hashes: bytes
    texts: Sequence[str]
    is_digits: bool


def text_values(sample: Iterable[str]) -> list[str]:
    """The values that a field's topic vector is made of. There are none unless half of its values hold a word."""
    values = sorted({value.strip() for value in sample if value.strip().casefold() not in _NO_TOPIC} - {""})
    worded = [value for value in values if _WORD.search(value)]
    if len(worded) * 2 < len(values):
        return []
    count = min(len(worded), MOST_TEXTS)
    return [worded[step * len(worded) // count][:_LONGEST_TEXT] for step in range(count)]


def sketch_each(samples: Sequence[Sequence[str]]) -> list[Sketch]:
    """All values are hashed in one call, which costs little more than those of one field."""
    from kglake.sources.files.profiles.hashes import hash_packed, pack

    hashes = hash_packed(*pack([value for sample in samples for value in sample])).astype("<u8")
    return [
        Sketch(hashes[end - len(sample) : end].tobytes(), text_values(sample), all(map(str.isdigit, sample)))
        for sample, end in zip(samples, accumulate(map(len, samples)), strict=True)
    ]
