"""Reads Parquet, ORC and Arrow files: from the footer alone, or a piece at a time so as to take little memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from kglake.sources.files.nested_types import with_leaves, with_times_as_text
from kglake.sources.files.profiles.arrow_values import add_array, declare_members
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile

_BATCH_BYTES = 16 << 20
_MAX_BATCH_ROWS = 32_768
_PROBE_ROWS = 64
_PARQUET_COLUMNS = 8


def read_parquet(stream: BinaryIO, *, keep: bool = False) -> TableProfile:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    root = declared(file.schema_arrow, file.metadata.num_rows)
    members, names = list(root.members.values()), file.schema_arrow.names
    for group, leaves in _column_groups(file.schema_arrow):
        for row_group in range(file.num_row_groups):
            rows = file.metadata.row_group(row_group).num_rows
            if not rows:
                continue
            # Stored sizes say little, since a dictionary keeps a long value once however many rows have it.
            size = _PROBE_ROWS
            if rows > _PROBE_ROWS:
                probe = next(file.reader.iter_batches(_PROBE_ROWS, [row_group], leaves, use_threads=False))
                stored = sum(file.metadata.row_group(row_group).column(i).total_uncompressed_size for i in leaves)
                row_bytes = max(probe.nbytes // len(probe), stored // rows, 1)
                size = max(1, min(_MAX_BATCH_ROWS, _BATCH_BYTES // row_bytes))
            for batch in file.reader.iter_batches(size, [row_group], leaves, use_threads=False):
                for position, column in zip(group, batch.columns, strict=True):
                    add_array(members[position], column, names[position])
    if keep:
        root.kept = _records(root, file.read(use_threads=False))
    return TableProfile(root)


def read_orc(stream: BinaryIO, *, keep: bool = False) -> TableProfile:
    from pyarrow import orc

    file = orc.ORCFile(stream)
    root = declared(file.schema, file.nrows)
    # ORC selects columns by name, and takes `a.b` for the member of a struct.
    names = file.schema.names
    is_selectable = len(set(names)) == len(names) and not any(
        name.partition(".")[0] in names for name in names if "." in name
    )
    for stripe in range(file.nstripes):
        whole = None if is_selectable else file.read_stripe(stripe)
        for position, member in enumerate(root.members.values()):
            column = file.read_stripe(stripe, [names[position]]).column(0) if whole is None else whole.column(position)
            for start in range(0, len(column), _MAX_BATCH_ROWS):
                add_array(member, column.slice(start, _MAX_BATCH_ROWS), names[position])
    if keep:
        root.kept = _records(root, file.read())
    return TableProfile(root)


def read_arrow(stream: BinaryIO, *, keep: bool = False) -> TableProfile:
    schema, batches = _arrow_batches(stream)
    root, kept = declared(schema, 0), []
    for batch in batches:
        root.records += len(batch)
        for start in range(0, len(batch) if batch.nbytes else 0, _MAX_BATCH_ROWS):
            for member, name, column in zip(root.members.values(), schema.names, batch.columns, strict=True):
                add_array(member, column.slice(start, _MAX_BATCH_ROWS), name)
        if keep:
            kept.append(batch)
    if keep:
        root.kept = _records(root, pa.Table.from_batches(kept, schema))
    return TableProfile(root)


def arrow_table(stream: BinaryIO) -> pa.Table:
    schema, batches = _arrow_batches(stream)
    return pa.Table.from_batches(batches, schema)


def _arrow_batches(stream: BinaryIO) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Of an Arrow IPC file, which Feather 2 is, of an IPC stream, or of Feather 1."""
    head = stream.read(6)
    stream.seek(0)
    if head == b"ARROW1":
        file = pa.ipc.open_file(stream)
        return file.schema, map(_validated, map(file.get_batch, range(file.num_record_batches)))
    if head.startswith(b"FEA1"):
        from pyarrow import feather

        table = _validated(feather.read_table(stream))
        return table.schema, iter(table.to_batches())
    reader = pa.ipc.open_stream(stream)
    return reader.schema, map(_validated, reader)


def _validated(data: Any) -> Any:
    """Arrow takes a file's offsets on trust, so damaged ones would crash the process."""
    data.validate(full=True)
    return data


def _records(root: FieldProfile, table: pa.Table) -> Iterator[dict[Any, Any]]:
    for batch in table.to_batches(_MAX_BATCH_ROWS):
        for row in zip(*map(_python_values, batch.columns), strict=True):
            yield dict(zip(root.members, row, strict=True))


def _python_values(array: pa.Array) -> list[Any]:
    """Python has no nanoseconds, and no year past 9999, which is given as text."""
    if (coarser := with_leaves(array.type, _without_nanoseconds)) != array.type:
        array = array.cast(coarser, safe=False)
    try:
        return list(array.to_pylist())
    except OverflowError:
        if len(array) == 1:
            return list(with_times_as_text(array).to_pylist())
        return _python_values(array[: len(array) // 2]) + _python_values(array[len(array) // 2 :])


def _without_nanoseconds(kind: pa.DataType) -> pa.DataType:
    if getattr(kind, "unit", "") != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.time64("us") if pa.types.is_time(kind) else pa.duration("us")


def declared(schema: pa.Schema, rows: int) -> FieldProfile:
    root = FieldProfile(records=rows)
    declare_members(root, schema)
    root.share_capacity()
    return root


def _column_groups(schema: pa.Schema) -> Iterator[tuple[list[int], list[int]]]:
    """Positions of top-level fields, with those of their leaf columns. Names would not do: they may repeat."""
    group: list[int] = []
    leaves: list[int] = []
    first = 0
    for position, arrow_field in enumerate(schema):
        count = leaf_count(arrow_field.type)
        group.append(position)
        leaves += range(first, first + count)
        first += count
        if len(leaves) >= _PARQUET_COLUMNS or position == len(schema) - 1:
            yield group, leaves
            group, leaves = [], []


def leaf_count(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(leaf_count(kind.field(i).type) for i in range(kind.num_fields)) or 1


def read_footer(stream: BinaryIO, reader: str) -> TableProfile:
    """The fields, their types and the rows. Parquet's statistics also give the nulls of fields that are not nested."""
    from pyarrow import orc, parquet

    file = orc.ORCFile(stream) if reader == "orc" else parquet.ParquetFile(stream, pre_buffer=False)
    root = declared(file.schema, file.nrows) if reader == "orc" else declared(file.schema_arrow, file.metadata.num_rows)
    for member in root.descendants():
        member.knows_values = member.knows_nulls = not root.records
    if reader == "parquet":
        groups, leaf = [file.metadata.row_group(number) for number in range(file.num_row_groups)], 0
        for member, field in zip(root.members.values(), file.schema_arrow, strict=True):
            is_flat = not getattr(field.type, "storage_type", field.type).num_fields
            if is_flat and (nulls := _nulls(groups, leaf) if field.nullable else 0) is not None:
                member.filled, member.knows_nulls = root.records - nulls, True
            leaf += leaf_count(field.type)
    return TableProfile(root)


def _nulls(groups: list[Any], leaf: int) -> int | None:
    total = 0
    for group in groups:
        if group.num_rows:
            found = group.column(leaf).statistics
            if found is None or not found.has_null_count or not 0 <= found.null_count <= group.num_rows:
                return None
            total += found.null_count
    return total
