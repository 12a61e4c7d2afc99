"""Merges a snapshot and its increments by key into one Parquet file. It runs in a worker, and touches no store."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError
from kglake.sources.files.partitions import Keys

if TYPE_CHECKING:
    import pyarrow as pa

    from kglake.sources.files.columns import Column
    from kglake.sources.files.values import Part

_MOST_WARNINGS = 20
_INPUTS = "kglake.compacted_from"
_DELETES = frozenset({"true", "t", "yes", "y", "1", "d", "delete", "deleted"})
_KEEPS = frozenset({"", "false", "f", "no", "n", "0", "i", "insert", "u", "update", "upsert", "c", "create", "r"})


@dataclass(frozen=True)
class Input:
    """`path` is the file's in the catalog, and `name` that below its table. Its `replaced` partitions are left out."""

    path: str
    name: str
    part: Part
    partitions: Keys
    is_increment: bool
    replaced: tuple[Keys, ...]


@dataclass(frozen=True)
class Merged:
    """The counts compare the result with the snapshot."""

    content: bytes
    rows: int
    inserted: int
    updated: int
    deleted: int
    warnings: tuple[str, ...]


def _outside(path: str, columns: dict[str, Column], scope: Keys) -> list[bool]:
    """For each row, whether it lies outside this partition."""
    import pyarrow as pa

    from kglake.sources.files.columns import Column, as_text, unite

    differences = []
    for name, value in scope:
        if name not in columns:
            raise InvalidInputError(
                f"{path} has no column {name[:80]!r}, so it is not known which of its rows a partition's later "
                "snapshot replaces. Add a snapshot of the whole table."
            )
        spelled = Column(pa.array([value], pa.string()), is_spelled=True)
        *values, wanted = as_text(unite([columns[name], spelled], is_key=True)[0].combine_chunks()).to_pylist()
        differences.append([each != wanted for each in values])
    return list(map(any, zip(*differences, strict=True)))


def _read(each: Input, key: Sequence[str], warnings: list[str]) -> tuple[dict[str, Column], int]:
    import pyarrow as pa

    from kglake.sources.files.columns import Column, read_columns

    columns = read_columns(each.part, doubts := list[str]())
    warnings += [f"{each.path}: {doubt}" for doubt in doubts]
    rows = max((len(column.values) for column in columns.values()), default=0)
    if not rows and not each.is_increment:
        warnings.append(f"{each.path} has no rows. If its export failed, take it away and compact again.")
    for name, value in each.partitions:
        columns.setdefault(name, Column(pa.array([value] * rows, pa.string()), is_spelled=True))
    for scope in each.replaced if rows else ():
        kept = _outside(each.path, columns, scope)
        columns = {
            name: replace(column, values=column.values.filter(pa.array(kept, pa.bool_())))
            for name, column in columns.items()
        }
        rows = sum(kept)
    for name in key if rows else ():
        if name not in columns:
            raise InvalidInputError(
                f"{each.path} has no column {name[:80]!r} for the key. It has: {', '.join(list(columns)[:30])}."
            )
        if columns[name].values.null_count or pa.types.is_nested(columns[name].values.type):
            raise InvalidInputError(
                f"In {each.path}, {name!r} is empty in some rows or holds nested values. Choose another --key."
            )
    return columns, rows


def _deletions(path: str, name: str, column: Column, value: str | None) -> list[bool]:
    from kglake.sources.files.columns import as_text

    texts = [(text or "").strip().lower() for text in as_text(column.values).to_pylist()]
    if value is not None:
        return [text == value.strip().lower() for text in texts]
    if not set(texts) <= _DELETES | _KEEPS:
        raise InvalidInputError(
            f"In {path}, {name!r} holds values that are not known to mean deleted or kept. Name the one that "
            "means deleted with --delete-value."
        )
    return [text in _DELETES for text in texts]


def _united(read: Sequence[tuple[dict[str, Column], int]], key: Sequence[str], warnings: list[str]) -> pa.Table:
    import pyarrow as pa
    import pyarrow.compute as pc

    from kglake.sources.files.columns import Column, unite

    united = {}
    for name in dict.fromkeys([*(name for columns, _ in read for name in columns), *key]):
        parts = [columns.get(name) or Column(pa.nulls(rows)) for columns, rows in read]
        united[name], is_respelled = unite(parts, is_key=name in key)
        if is_respelled and name in key and any(pa.types.is_temporal(part.values.type) for part in parts):
            raise InvalidInputError(
                f"The key {name!r} holds times that cannot be compared, as when only some have an offset. Write them "
                "alike in all files, or choose another --key."
            )
        if is_respelled:
            warnings.append(f"No one type holds every value of {name!r}, so it is written as text.")
        if name in key and united[name].type == pa.string():
            plain = pc.replace_substring_regex(spellings := united[name].unique(), r"^\s+|(\.0+)?\s*$", "")
            if len(plain.unique()) < len(spellings):
                warnings.append(f"Some values of {name!r} differ only by spaces or a final .0, and are different keys.")
    return pa.table(united)


def merge(
    _: object, inputs: Sequence[Input], key: Sequence[str], delete_column: str | None, delete_value: str | None
) -> Merged:
    """The snapshot's files come first. The last row of a key wins whole, and stands where the first one stood."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import parquet

    read, deletions, warnings, known = [], list[bool](), list[str](), dict[str, None]()
    for each in inputs:
        columns, rows = _read(each, key, warnings)
        marker = None if delete_column is None else columns.pop(delete_column, None)
        marked = _deletions(each.path, delete_column or "", marker, delete_value) if marker else [False] * rows
        if each.is_increment and not all(marked) and (lacking := [name for name in known if name not in columns]):
            warnings.append(f"{each.path} lacks {', '.join(lacking[:5])}, so its rows have nulls there.")
        known |= dict.fromkeys(columns)
        read.append((columns, rows))
        deletions += marked
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"There are {len(warnings) - _MOST_WARNINGS:,} more warnings like these."]
    table = _united(read, key, warnings)
    in_snapshot = sum(rows for each, (_, rows) in zip(inputs, read, strict=True) if not each.is_increment)
    names = [f"key{number}" for number in range(len(key))]
    keyed = pa.table([*(table[name] for name in key), np.arange(len(table))], [*names, "row"])
    groups = keyed.group_by(names, use_threads=False).aggregate([("row", "min"), ("row", "max")]).sort_by("row_min")
    first, last = groups["row_min"].to_numpy(), groups["row_max"].to_numpy()
    was_there, stays = first < in_snapshot, ~np.array(deletions, dtype=bool)[last]
    if repeats := in_snapshot - int(was_there.sum()):
        raise InvalidInputError(
            f"{', '.join(key)} is not a key of the snapshot, which would lose {repeats:,} of its rows. Add a --key."
        )
    output = io.BytesIO()
    try:
        with parquet.ParquetWriter(output, table.schema, compression="zstd") as writer:
            writer.write_table(table.take(last[stays]))
            writer.add_key_value_metadata({_INPUTS: json.dumps([each.name for each in inputs])})
    except pa.ArrowException as error:
        # Arrow's message may quote a value.
        raise InvalidInputError(
            f"The rows cannot be written as Parquet ({type(error).__name__}). Check the columns' types with "
            "`kglake layout check`."
        ) from None
    counts = stays, stays & ~was_there, stays & was_there & (last > first), was_there & ~stays
    rows, inserted, updated, deleted = (int(each.sum()) for each in counts)
    return Merged(output.getvalue(), rows, inserted, updated, deleted, tuple(warnings))


def inputs_named_in(_: object, content: bytes) -> frozenset[str]:
    """The `name` of each input, if `merge` wrote this file."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        said = parquet.read_metadata(io.BytesIO(content)).metadata or {}
        return frozenset(json.loads(said.get(_INPUTS.encode(), "[]")))
    except (pa.ArrowException, OSError, ValueError, TypeError, RecursionError):
        return frozenset()
