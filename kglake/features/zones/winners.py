"""Finds the last row of each key, and the place of its first, among more rows than fit in memory.

Keys are spread over buckets on a disk by their hashes, and one bucket is grouped at a time, as in a Grace hash join.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kglake.sources.files.columns import as_text
from kglake.sources.files.profiles.hashes import hash_texts, hash_words
from kglake.sources.files.spools import Spool

Numbers = NDArray[np.int64]


def groups_of(labels: Numbers) -> Iterator[tuple[int, Numbers]]:
    """Each label with the positions that have it, in order."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


def _plain(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"^\s+|(\.0+)?\s*$", "")


def _hashes(key: pa.Array) -> NDArray[np.uint64]:
    """Texts that are easily taken for each other share one, so that they meet in a bucket."""
    if pa.types.is_integer(key.type) or (pa.types.is_temporal(key.type) and key.type.bit_width <= 64):
        return hash_words(key.view(pa.type_for_alias(f"int{key.type.bit_width}")).to_numpy().astype(np.uint64))
    return hash_texts(_plain(as_text(key)))


class Winners:
    """Rows are numbered through all batches, whose first rows are `starts`. The first `in_snapshot` are the snapshot's.

    `add` each batch in order, then `settle`. `confusable` are the positions of the key's columns that have values which
    differ only by spaces or a final .0.
    """

    def __init__(self, starts: Numbers, in_snapshot: int, bucket_count: int) -> None:
        self._starts, self._in_snapshot = starts, in_snapshot
        self._buckets = [Spool[pa.Table]() for _ in range(bucket_count)]
        self._of_batch = [Spool[Numbers]() for _ in starts]
        self.counts, self.confusable = Counter[str](), set[int]()

    def add(self, batch: int, keys: Sequence[pa.Array], deletes: NDArray[np.bool_]) -> None:
        rows = np.arange(len(deletes)) + self._starts[batch]
        # The lowest bit of `last` says whether that row deletes its key.
        table = pa.table([*keys, rows, 2 * rows + deletes], [*map(str, range(len(keys))), "first", "last"])
        if self._starts[batch] >= self._in_snapshot:  # so that a key with many changes cannot overfill its bucket
            table = _grouped(table)
        hashes = np.zeros(len(table), np.uint64)
        for key in table.columns[:-2] if len(self._buckets) > 1 else ():
            hashes = hash_words(hashes ^ _hashes(key.combine_chunks()))
        for bucket, places in groups_of((hashes % np.uint64(len(self._buckets))).astype(np.int64)):
            self._buckets[bucket].append(table.take(places))

    def settle(self) -> None:
        for bucket in filter(len, self._buckets):
            table = _grouped(pa.concat_tables(list(bucket)))
            for at, key in enumerate(table.columns[:-2]):
                if key.type == pa.string() and len(_plain(spellings := key.unique()).unique()) < len(spellings):
                    self.confusable.add(at)
            first, (last, deletes) = table["first"].to_numpy(), np.divmod(table["last"].to_numpy(), 2)
            was_there, stays = first < self._in_snapshot, deletes == 0
            kinds = {
                "rows": stays, "inserted": stays & ~was_there, "updated": stays & was_there & (last > first),
                "deleted": was_there & ~stays, "old keys": was_there,
            }  # fmt: skip
            self.counts.update({kind: int(each.sum()) for kind, each in kinds.items()})
            pairs = np.stack([last[stays], first[stays]])
            for batch, places in groups_of(self.batch_of(pairs[0])):
                self._of_batch[batch].append(pairs[:, places])

    def batch_of(self, rows: Numbers) -> Numbers:
        return np.searchsorted(self._starts, rows, side="right") - 1

    def within(self, batch: int) -> tuple[Numbers, Numbers]:
        """The winning rows of a batch, counted from its start, and the number of the row whose place each takes."""
        last, first = np.concatenate([np.empty((2, 0), np.int64), *self._of_batch[batch]], axis=1)
        return last - self._starts[batch], first


def _grouped(table: pa.Table) -> pa.Table:
    keys = table.column_names[:-2]
    groups = table.group_by(keys, use_threads=False).aggregate([("first", "min"), ("last", "max")])
    return groups.select([*keys, "first_min", "last_max"]).rename_columns(table.column_names)
