"""Reads a file that is to be merged as Arrow columns, a bounded batch of rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from kglake.errors import InvalidInputError
from kglake.sources.files import formats
from kglake.sources.files.columns import FAILURES, Column, array_of, text_of
from kglake.sources.files.files import read_records
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.problems import cause_of
from kglake.sources.files.profiles.conclusions import describe
from kglake.sources.files.profiles.profile import Key
from kglake.sources.files.profiles.spellings import SURE_NULLS
from kglake.sources.files.readers.columnar import arrow_table

Batch = list[tuple[str, Column]]
_FIRST_ROWS, _STEP_ROWS = 2000, 4096
# About what a value takes in Python beyond its own bytes, and what a row takes in a merge.
_VALUE_BYTES, _ROW_BYTES = 100, 32


def read_batches(
    file: Path, name: str, options: ReadOptions, size: int, warnings: list[str]
) -> Iterator[dict[str, Column]]:
    """Each takes about `size` bytes. There is at least one. Call it within `spooling`."""
    try:
        with file.open("rb") as stream:
            for batch in _batches(stream, name, options, size, warnings):
                if len(columns := dict(batch)) < len(batch):
                    raise InvalidInputError(f"{name} has two columns of one name. Rename one.")
                yield columns
    except (*FAILURES, OSError, EOFError) as error:
        if isinstance(error, InvalidInputError) or getattr(error, "errno", None):  # as on a full disk
            raise
        raise InvalidInputError(f"{name} cannot be read: {cause_of(error)}.") from None


def _batches(stream: BinaryIO, name: str, options: ReadOptions, size: int, warnings: list[str]) -> Iterator[Batch]:
    form = formats.format_by_magic(stream.read(formats.MAGIC_BYTES))
    stream.seek(0)
    if form == formats.PARQUET:
        from pyarrow import parquet

        file = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
        groups = (file.metadata.row_group(at) for at in range(file.num_row_groups))
        widest = max((each.total_byte_size // max(each.num_rows, 1) for each in groups), default=0)
        step = max(1, min(_STEP_ROWS, size // (widest + 1)))
        # A reader of several row groups holds on to what it has read of each.
        steps = (it for at in range(file.num_row_groups) for it in file.iter_batches(step, [at], use_threads=False))
        return _gathered(file.schema_arrow, steps, size)
    if form == formats.ORC:
        from pyarrow import orc

        file = orc.ORCFile(stream)
        stripes = (pa.Table.from_batches([file.read_stripe(at)]) for at in range(file.nstripes))
        return _gathered(file.schema, (it for each in stripes for it in each.to_batches(_STEP_ROWS)), size)
    if form == formats.ARROW or formats.format_by_name(name).reader == "arrow":
        table = arrow_table(stream)
        return _gathered(table.schema, table.to_batches(_STEP_ROWS), size)
    if form == formats.AVRO:
        import fastavro

        return _of_records(fastavro.reader(stream), size, _avro_columns)
    return _of_text(stream, name, options, size, warnings)


def _gathered(schema: pa.Schema, steps: Iterable[pa.RecordBatch], size: int) -> Iterator[Batch]:
    def batch(held: list[pa.RecordBatch]) -> Batch:
        table = pa.Table.from_batches(held, schema)
        return [(name, Column(_plain(it))) for name, it in zip(table.column_names, table.columns, strict=True)]

    held, held_size = list[pa.RecordBatch](), 0
    for step in steps:
        if held_size >= size:
            yield batch(held)
            held, held_size = [], 0
        held.append(step)
        held_size += step.nbytes + _ROW_BYTES * len(step)
    yield batch(held)


def _plain(column: pa.ChunkedArray) -> pa.Array:
    return (column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column).combine_chunks()


def _of_records(records: Iterable[Any], size: int, columns_of: Callable[[list[Any]], Batch]) -> Iterator[Batch]:
    """Each batch tells how many rows the next can take."""
    rest = iter(records)
    some = list(islice(rest, _FIRST_ROWS))
    while True:
        yield (batch := columns_of(some))
        row_bytes = sum(column.values.nbytes // max(len(some), 1) + _VALUE_BYTES for _, column in batch)
        if not (some := list(islice(rest, size // (row_bytes + 1) + 1))):
            return


def _avro_columns(records: list[Any]) -> Batch:
    return [(name, Column(array_of([it[name] for it in records]))) for name in (records[0] if records else ())]


def _of_text(stream: BinaryIO, name: str, options: ReadOptions, size: int, warnings: list[str]) -> Iterator[Batch]:
    found = read_records(stream, name.rpartition("/")[2], options, is_part=True)
    if len(found) > 1:
        raise InvalidInputError(f"{name} has several sheets. Save the table's own as a file.")
    if not found:
        return iter([[]])
    profile, dialect = found[0], describe(found[0], options)[0].dialect
    warnings += profile.warnings
    if dialect and (dialect.skip_rows or dialect.footer_rows or (dialect.header_rows or 0) > 1):
        counts = f"{dialect.skip_rows or 0} as titles, {dialect.header_rows} as the header"
        warnings.append(f"some rows are not data: {counts}, and {dialect.footer_rows or 0} as a footer")
    nulls, empty = frozenset(SURE_NULLS if options.keeps_usual_nulls else ()), options.named_nulls | {""}

    def column(key: Key, records: list[Any]) -> Column:
        values = [record[key] if key in record else record.get(key[0]) for record in records]
        is_xml_text = profile.are_spelled and not profile.root.members[key].types
        if dialect is None or (dialect.header_rows is None and not is_xml_text):
            return Column(array_of(values))
        texts = (it if it is None or type(it) is str else text_of(it) for it in values)
        cells = [None if it is None or it.strip() in empty else it for it in texts]
        return Column(pa.array(cells, pa.string()), True, dialect.decimal or ".", nulls)

    return _of_records(profile.root.kept, size, lambda some: [(it[0], column(it, some)) for it in profile.root.members])
