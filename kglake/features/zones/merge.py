"""Merges a snapshot and its increments by key into one Parquet file. It runs in a worker, and touches no store.

Rows wait on a disk in batches, so memory follows the size of a batch and not that of the table.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from kglake.errors import InvalidInputError
from kglake.features.zones.batches import read_batches
from kglake.features.zones.winners import Winners, groups_of
from kglake.sources.files.columns import Column, Settled, as_text, settle, unite
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.partitions import Keys, name_among
from kglake.sources.files.spools import Spool, spooling

_MOST_WARNINGS = 20
_INPUTS = "kglake.compacted_from"
_DELETES = frozenset({"true", "t", "yes", "y", "1", "d", "delete", "deleted"})
_KEEPS = frozenset({"", "false", "f", "no", "n", "0", "i", "insert", "u", "update", "upsert", "c", "create", "r"})
# A batch is copied a few times on its way, and Python and Arrow take some 130 MB themselves.
_SHARE_OF_MEMORY, _MOST_BATCH_BYTES = 64, 32 << 20


@dataclass(frozen=True)
class Input:
    """`path` is the file's in the catalog, and `name` that below its table. Its `replaced` partitions are left out.

    `copy` has its content, to be read as a file called `read_as`, and is removed once it is read.
    """

    path: str
    name: str
    copy: Path
    read_as: str
    options: ReadOptions
    partitions: Keys
    is_increment: bool
    replaced: tuple[Keys, ...]


@dataclass(frozen=True)
class Merged:
    """The counts compare the result with the snapshot."""

    rows: int
    inserted: int
    updated: int
    deleted: int
    warnings: tuple[str, ...]


def _outside(path: str, columns: dict[str, Column], scope: Keys) -> pa.Array:
    """For each row, whether it lies outside this partition."""
    differences = []
    for key, value in scope:
        if (name := name_among(key, columns)) not in columns:
            raise InvalidInputError(
                f"{path} has no column {name[:80]!r}, so it is not known which of its rows a partition's later "
                "snapshot replaces. Add a snapshot of the whole table."
            )
        spelled = Column(pa.array([value], pa.string()), is_spelled=True)
        *values, wanted = as_text(unite([columns[name], spelled], is_key=True)[0].combine_chunks()).to_pylist()
        differences.append([each != wanted for each in values])
    return pa.array(list(map(any, zip(*differences, strict=True))), pa.bool_())


def _count(columns: dict[str, Column]) -> int:
    return max((len(column.values) for column in columns.values()), default=0)


def _check_key(path: str, columns: dict[str, Column], key: Sequence[str]) -> None:
    for name in key:
        if name not in columns:
            raise InvalidInputError(
                f"{path} has no column {name[:80]!r} for the key. It has: {', '.join(list(columns)[:30])}."
            )
        if columns[name].values.null_count or pa.types.is_nested(columns[name].values.type):
            raise InvalidInputError(
                f"In {path}, {name!r} is empty in some rows or holds nested values. Choose another --key."
            )


def _deletions(path: str, name: str, column: Column, value: str | None) -> NDArray[np.bool_]:
    spellings = as_text(column.values).fill_null("").dictionary_encode()
    texts = [text.strip().lower() for text in spellings.dictionary.to_pylist()]
    if value is None and not set(texts) <= _DELETES | _KEEPS:
        raise InvalidInputError(
            f"In {path}, {name!r} holds values that are not known to mean deleted or kept. Name the one that "
            "means deleted with --delete-value."
        )
    meaning = _DELETES if value is None else {value.strip().lower()}
    found: NDArray[np.bool_] = np.array([text in meaning for text in texts], bool)[spellings.indices.to_numpy()]
    return found


@dataclass
class _Stored:
    """One column in the batches that have it. `places` gives each batch's in the `spool`."""

    spool: Spool[Column] = field(default_factory=Spool)
    places: dict[int, int] = field(default_factory=dict)
    size: int = 0


class _Merge:
    def __init__(self, key: Sequence[str], delete_column: str | None, delete_value: str | None, size: int) -> None:
        self._key, self._delete_column, self._delete_value, self._size = key, delete_column, delete_value, size
        self._columns, self._types = defaultdict[str, _Stored](_Stored), dict[str, Settled]()
        self._lengths, self._deletes, self._in_snapshot = list[int](), Spool[NDArray[np.bool_]](), 0
        self.warnings: list[str] = []

    def read(self, each: Input) -> None:
        doubts, known, rows, keeps_some = list[str](), list(self._columns), 0, False
        columns: dict[str, Column] = {}
        for columns in read_batches(each.copy, each.read_as, each.options, self._size, doubts):
            rows += (count := _count(columns))
            for key, value in each.partitions:
                name = name_among(key, columns)
                name = name if name in columns else name_among(key, [*self._columns] or self._key)
                columns.setdefault(name, Column(pa.repeat(pa.scalar(value, pa.string()), count), is_spelled=True))
            for scope in each.replaced if count else ():
                kept = _outside(each.path, columns, scope)
                columns.update({name: replace(it, values=it.values.filter(kept)) for name, it in columns.items()})
            keeps_some |= not self._store(each, columns).all()
        each.copy.unlink()
        self.warnings += [f"{each.path}: {doubt}" for doubt in doubts]
        if not rows and not each.is_increment:
            self.warnings.append(f"{each.path} has no rows. If its export failed, take it away and compact again.")
        if each.is_increment and keeps_some and (lacking := [name for name in known if name not in columns]):
            self.warnings.append(f"{each.path} lacks {', '.join(lacking[:5])}, so its rows have nulls there.")

    def _store(self, each: Input, columns: dict[str, Column]) -> NDArray[np.bool_]:
        """Gives whether each row deletes its key."""
        if count := _count(columns):
            _check_key(each.path, columns, self._key)
        deletes = np.zeros(count, bool)
        if self._delete_column is not None and (marker := columns.pop(self._delete_column, None)):
            deletes = _deletions(each.path, self._delete_column, marker, self._delete_value)
        for name, column in columns.items():
            stored = self._columns[name]
            stored.places[len(self._lengths)] = len(stored.spool)
            stored.spool.append(column)
            stored.size += column.values.nbytes
        self._lengths.append(count)
        self._deletes.append(deletes)
        self._in_snapshot += 0 if each.is_increment else count
        return deletes

    def settle_types(self) -> None:
        for name in dict.fromkeys([*self._columns, *self._key]):
            spool, is_key = self._columns[name].spool, name in self._key
            found = self._types[name] = settle(spool, is_key=is_key)
            if found.is_respelled and is_key and any(pa.types.is_temporal(each.values.type) for each in spool):
                raise InvalidInputError(
                    f"The key {name!r} holds times that cannot be compared, as when only some have an offset. Write "
                    "them alike in all files, or choose another --key."
                )
            if found.is_respelled:
                self.warnings.append(f"No one type holds every value of {name!r}, so it is written as text.")

    def _values(self, name: str, batch: int) -> pa.Array:
        stored, found = self._columns[name], self._types[name]
        if batch in stored.places:
            return found.convert(stored.spool[stored.places[batch]])
        return pa.nulls(self._lengths[batch], found.type)

    def winners(self) -> Winners:
        # Grouping takes several times the size of its keys.
        size = sum(self._columns[name].size for name in self._key) + 32 * sum(self._lengths)
        winners = Winners(np.cumsum([0, *self._lengths[:-1]]), self._in_snapshot, 1 + size // (2 * self._size))
        for batch in np.flatnonzero(self._lengths).tolist():
            winners.add(batch, [self._values(name, batch) for name in self._key], self._deletes[batch])
        winners.settle()
        if repeats := self._in_snapshot - winners.counts["old keys"]:
            raise InvalidInputError(
                f"{', '.join(self._key)} is not a key of the snapshot, which would lose {repeats:,} of its rows. "
                "Add a --key."
            )
        self.warnings += [
            f"Some values of {self._key[at]!r} differ only by spaces or a final .0, and are different keys."
            for at in sorted(winners.confusable)
        ]
        return winners

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, found.type) for name, found in self._types.items()])

    def _table(self, batch: int) -> pa.Table:
        return pa.table([self._values(name, batch) for name in self._types], schema=self.schema)

    def in_order(self, winners: Winners) -> Iterator[pa.Table]:
        """First each row that takes the place of one in an earlier batch goes to that batch's spool."""
        batches = np.flatnonzero(self._lengths).tolist()
        arrivals = defaultdict[int, Spool[tuple[pa.Table, NDArray[np.int64]]]](Spool)
        for batch in batches:
            rows, places = winners.within(batch)
            if (moves := (targets := winners.batch_of(places)) != batch).any():
                table, rows, places = self._table(batch), rows[moves], places[moves]
                for target, chosen in groups_of(targets[moves]):
                    arrivals[target].append((table.take(rows[chosen]), places[chosen]))
        for batch in batches:
            rows, places = winners.within(batch)
            stays = winners.batch_of(places) == batch
            own = [(self._table(batch).take(rows[stays]), places[stays])] if stays.any() else []
            if pieces := [*own, *arrivals.pop(batch, ())]:
                order = np.argsort(np.concatenate([places for _, places in pieces]))
                yield pa.concat_tables([table for table, _ in pieces]).take(order)


def _row_groups(tables: Iterator[pa.Table], size: int) -> Iterator[pa.Table]:
    """Many small files make few groups."""
    held, held_size = [], 0
    for table in tables:
        held.append(table)
        if (held_size := held_size + table.nbytes) >= size // 2:
            yield pa.concat_tables(held)
            held, held_size = [], 0
    if held:
        yield pa.concat_tables(held)


def merge(
    _: object,
    inputs: Sequence[Input],
    key: Sequence[str],
    delete_column: str | None,
    delete_value: str | None,
    output: Path,
    memory: int,
) -> Merged:
    """The snapshot's files come first. The last row of a key wins whole, and stands where the first one stood.

    `memory` is the bytes that this process may take. The folder of `output` has the working files too.
    """
    size = min(memory // _SHARE_OF_MEMORY, _MOST_BATCH_BYTES)
    with spooling(output.parent):
        work = _Merge(key, delete_column, delete_value, size)
        for each in inputs:
            work.read(each)
        if (more := len(work.warnings) - _MOST_WARNINGS) > 0:
            work.warnings[_MOST_WARNINGS:] = [f"There are {more:,} more warnings like these."]
        work.settle_types()
        winners = work.winners()
        try:
            with parquet.ParquetWriter(output, work.schema, compression="zstd") as writer:
                for group in _row_groups(work.in_order(winners), size):
                    writer.write_table(group)
                writer.add_key_value_metadata({_INPUTS: json.dumps([each.name for each in inputs])})
        except pa.ArrowException as error:
            # Arrow's message may quote a value.
            raise InvalidInputError(
                f"The rows cannot be written as Parquet ({type(error).__name__}). Check the columns' types with "
                "`kglake layout check`."
            ) from None
    rows, inserted, updated, deleted = (winners.counts[each] for each in ("rows", "inserted", "updated", "deleted"))
    return Merged(rows, inserted, updated, deleted, tuple(work.warnings))


def inputs_named_in(_: object, file: Path) -> frozenset[str]:
    """The `name` of each input, if `merge` wrote this file."""
    try:
        said = parquet.read_metadata(file).metadata or {}
        return frozenset(json.loads(said.get(_INPUTS.encode(), "[]")))
    except (pa.ArrowException, OSError, ValueError, TypeError, RecursionError):
        return frozenset()
