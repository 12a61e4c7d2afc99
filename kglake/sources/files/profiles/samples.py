"""Samples a field's distinct values: those with the lowest hashes (Cohen and Kaplan's bottom-k sketch, 2007).

The sample is uniform, and does not depend on the order of rows or on how they were split and merged. All fields use
one hash, so two that share values sample the same ones.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING
from zlib import crc32

from kglake.sources.files.profiles.distinct import HASH_RANGE
from kglake.sources.files.profiles.identifiers import may_fit, plain_tags

if TYPE_CHECKING:
    import pyarrow as pa

    from kglake.sources.files.profiles.hashes import Hashes, Packed

MOST_VALUES = 100
# A longer value is left out and not cut short, so that `purge` finds whatever was kept.
LONGEST_BYTES = 200
_UNFIT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]|\w@[\w-]+\.\w")
_KEY_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|key|code|no|nr|fk|pk|sk|zip|fips)$|[a-z](?:I[dD]|Key|Code|No)$|(?i:^id[\W_])"
)
_SECRET_NAME = re.compile(
    r"pass[\W_]?(?:w(?:or)?d|wort|phrase|code|hash)|credential"
    r"|(?:api|access|private|secret|signing|encryption)[\W_]?key"
    r"|(?:secret|token|pwd|(?<![a-z])(?:pin|iban|cvv|cvc|ssn|otp|jwt|authorization))s?(?![a-z])"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def is_secret_name(name: str) -> bool:
    return any(_SECRET_NAME.search(each.lower()) for each in {name, _HUMP.sub("_", name)})


def is_key_name(name: str) -> bool:
    """Whether integers under this name are likely to join tables, and not to measure something."""
    return _KEY_NAME.search(name.strip()) is not None


class ValueSample:
    """A first batch is held as it is, since most columns have no second one and turn out to need no sample."""

    __slots__ = ("_first", "_kept", "_threshold")

    def __init__(self) -> None:
        self._first: Collection[str] = ()
        self._kept: dict[int, str] = {}
        self._threshold = HASH_RANGE

    def add(self, values: Collection[str]) -> None:
        """Adds distinct values. They are kept, and must not be changed afterwards."""
        if self._first or self._kept:
            self.release_values()
            self._add_hashed(values)
        else:
            self._first = values

    def release_values(self) -> None:
        first, self._first = self._first, ()
        self._add_hashed(first)

    def _add_hashed(self, values: Collection[str]) -> None:
        if values:
            from kglake.sources.files.profiles.hashes import hash_packed, pack

            packed = pack(values)
            self._take(packed, hash_packed(*packed))

    def add_array(self, texts: pa.Array, hashes: Hashes) -> None:
        """Adds a string or binary array without nulls, which may repeat values."""
        from kglake.sources.files.profiles.hashes import unwrap

        self.release_values()
        self._take(unwrap(texts), hashes)

    def _take(self, packed: Packed, hashes: Hashes) -> None:
        import numpy as np

        content, offsets = packed
        places = np.flatnonzero(hashes <= np.uint64(self._threshold - 1))
        places = places[offsets[places + 1] - offsets[places] <= LONGEST_BYTES]
        lowest, firsts = np.unique(hashes[places], return_index=True)
        places = places[firsts[:MOST_VALUES]]
        for key, start, end in zip(
            lowest[:MOST_VALUES].tolist(), offsets[places].tolist(), offsets[places + 1].tolist(), strict=True
        ):
            self._kept[key] = str(content[start:end], "utf-8", "surrogateescape")
        if len(self._kept) >= MOST_VALUES:
            self._kept = dict(sorted(self._kept.items())[:MOST_VALUES])
            self._threshold = max(self._kept) + 1

    def merge(self, other: ValueSample) -> None:
        self.add(other.held())

    def held(self) -> list[str]:
        if len(self._first) > MOST_VALUES:
            self.release_values()
        short = [value for value in self._first if len(value.encode(errors="replace")) <= LONGEST_BYTES]
        return short or list(self._kept.values())

    def values(self) -> tuple[str, ...]:
        """Those fit to be stored, in a fixed shuffled order. One that looks like a person's identifier is not."""
        values = list(set(map(str.strip, self.held())) - {""})
        if "@" in (joined := "".join(values)) or not joined.isprintable():
            values = [value for value in values if not _UNFIT.search(value)]
        if may_fit(values):
            values = [value for value in values if not plain_tags(value)]
        return tuple(sorted(values, key=lambda value: (crc32(value.encode()), value)))
