"""Counts distinct values: exactly up to a capacity, and past it by estimate.

The estimate is the K minimum values sketch (Beyer et al., "On synopses for distinct-value estimation under multiset
operations", 2007). It depends only on the set of values, not on their order or on how they were split and merged.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from kglake.sources.files.limits import EXACT_DISTINCT

if TYPE_CHECKING:
    from kglake.sources.files.profiles.hashes import Hashes

Batch: TypeAlias = "set[str] | set[float] | Hashes"
HASH_RANGE = 1 << 64


class Distinct:
    """Keeps every hash below `threshold`, which falls as needed to stay within `capacity`."""

    __slots__ = ("_first", "_hashes", "_waiting", "_waiting_size", "capacity", "threshold")

    def __init__(self, capacity: int = EXACT_DISTINCT, threshold: int = HASH_RANGE) -> None:
        self.capacity = capacity
        self.threshold = threshold
        # A table that fits in one batch is counted without hashing, and so without importing NumPy or Arrow.
        self._first: set[str] | set[float] | None = None
        self._hashes: Hashes | None = None
        self._waiting: list[Hashes] = []
        self._waiting_size = 0

    def add(self, batch: Batch) -> None:
        """Adds values or their hashes. The batch is kept, and must not be changed afterwards."""
        if len(batch) == 0:
            return
        if isinstance(batch, set):
            if self._is_empty() and len(batch) <= self.capacity:
                self._first = batch
                return
            from kglake.sources.files.profiles.hashes import hash_values

            batch = hash_values(batch)
        self.release_values()
        if self.threshold < HASH_RANGE:
            batch = batch[batch < batch.dtype.type(self.threshold)]
        if len(batch):
            self._waiting.append(batch)
            self._waiting_size += len(batch) + 16
        if self._waiting_size > self.capacity // 4:
            self.hashes()

    def release_values(self) -> None:
        """Replaces any values that are still held by their hashes."""
        if self._first is not None:
            from kglake.sources.files.profiles.hashes import hash_values

            self._waiting.append(hash_values(self._first))
            self._waiting_size += len(self._first)
            self._first = None

    def merge(self, other: Distinct) -> None:
        self.capacity = min(self.capacity, other.capacity)
        if other._first is not None:
            self.add(other._first)
        elif not other._is_empty():
            hashes = other.hashes()
            self.threshold = min(self.threshold, other.threshold)
            self.add(hashes)

    def hashes(self) -> Hashes:
        """The sketch: the sorted hashes below the threshold."""
        import numpy as np

        self.release_values()
        kept = np.empty(0, np.uint64) if self._hashes is None else self._hashes
        if self._waiting:
            kept = np.sort(np.concatenate([kept, *self._waiting]))
            kept = kept[np.concatenate(([True], kept[1:] != kept[:-1]))]
            self._waiting, self._waiting_size = [], 0
        if self.threshold < HASH_RANGE:
            kept = kept[kept < np.uint64(self.threshold)]
        if len(kept) > self.capacity:
            self.threshold = int(kept[self.capacity])
            kept = kept[: self.capacity].copy()
        self._hashes = kept
        return kept

    def count(self) -> tuple[int, bool]:
        """The number of distinct values, and whether it is an estimate."""
        if self._first is not None and len(self._first) <= self.capacity:
            return len(self._first), False
        if self._is_empty():
            return 0, False
        kept = len(self.hashes())
        if self.threshold == HASH_RANGE:
            return kept, False
        return max(kept + 1, kept * HASH_RANGE // self.threshold), True

    def _is_empty(self) -> bool:
        return self._first is None and self._hashes is None and not self._waiting and self.threshold == HASH_RANGE
