"""Reads one file of a table, in whatever format, into Arrow columns."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time
from itertools import islice
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from kglake.errors import InvalidInputError
from kglake.sources.files import formats
from kglake.sources.files.descriptions import DataType, FieldDescription
from kglake.sources.files.file_tables import TableFile
from kglake.sources.files.found_tables import FoundTable, reading
from kglake.sources.files.needs import open_whole
from kglake.sources.files.objects import ObjectFile
from kglake.sources.files.profiles.arrow_values import data_type_of, storage_of
from kglake.sources.files.profiles.profile import FieldProfile, Key, keys_of
from kglake.sources.files.readers.columnar import arrow_table, declared
from kglake.sources.files.table_logs import snapshot
from kglake.sources.files.table_logs.union import stored_keys
from kglake.sources.files.text_columns import Columns, array_as, split, split_lines
from kglake.sources.files.text_guesses import WrongGuessError
from kglake.sources.files.values import Part, Rows

_BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Piece:
    """One file's share of the columns. Those that are `spelled` are still text."""

    columns: Columns
    rows: int
    spelled: Collection[Key] = ()


def read_piece(
    source: FoundTable,
    file: TableFile,
    fields: Mapping[Key, FieldDescription],
    in_paths: Mapping[Key, Mapping[str | None, pa.Scalar]],
    limit: int | None,
) -> Piece:
    """`in_paths` has the value that each spelling of a partition key stands for."""
    with reading(file.url or file.path), _open(source, file) as stream:
        form = formats.format_by_magic(stream.read(formats.MAGIC_BYTES))
        stream.seek(0)
        if form in (formats.PARQUET, formats.ORC):
            piece = _columnar(source, stream, form == formats.ORC, fields, limit)
        elif form == formats.ARROW or formats.format_by_name(file.path).reader == "arrow":
            table = arrow_table(stream)[:limit]
            found = zip(keys_of(table.column_names), table.columns, strict=True)
            piece = Piece({key: _decoded(column) for key, column in found if key in fields}, len(table))
        elif file.dialect and file.dialect.delimiter and source.stored.sheet is None:
            is_part, in_path = bool(source.stored.folder), source.partitions[file.path]
            keys = [key for key in source.keys if file.dialect.header_rows or key not in in_path]
            if not (cells := (split_lines if source.is_guessed else split)(stream, file, keys, fields, limit, is_part)):
                raise WrongGuessError
            piece = Piece(*cells, set(cells[0]))
        else:
            piece = _records(source, Part(file.path, stream.read(), file.options), fields, limit)
    added = {
        key: pa.chunked_array([pa.repeat(in_paths[key][text], piece.rows)])
        for key, text in source.partitions[file.path].items()
        if key in in_paths and (source.snapshot or key not in piece.columns)
    }
    return replace(piece, columns=piece.columns | added)


def _open(source: FoundTable, file: TableFile) -> BinaryIO:
    if file.url is None:
        return io.BufferedReader(io.BytesIO(source.fetch(file.iri or "")))
    entry = source.entries[file.path]
    if entry.is_remote and formats.format_by_name(entry.name).reader == "parquet":
        return cast(BinaryIO, ObjectFile(entry.source, entry.stamp.size))
    return open_whole(entry)


def _columnar(source: FoundTable, stream: BinaryIO, is_orc: bool, wanted: Collection[Key], limit: int | None) -> Piece:
    from pyarrow import orc, parquet

    file = orc.ORCFile(stream) if is_orc else parquet.ParquetFile(stream, pre_buffer=False)
    schema, rows = (file.schema, file.nrows) if is_orc else (file.schema_arrow, file.metadata.num_rows)
    stored, logged = declared(schema, rows), _logged_columns(source)
    places = dict(zip(logged, stored_keys(stored, list(logged.values())), strict=True))
    if any(it.has_default and not places[key] and key in wanted for key, it in logged.items()):
        raise InvalidInputError(f"{source.stored.folder} has a column that only its metadata gives values.")
    places = {key: at for key in wanted if (at := places[key] if logged else key) in stored.members}
    # Columns are chosen by name, and `a.b` would be taken for a member.
    is_plain = all("." not in name and not repeat for name, repeat in stored.members)
    names = [name for name, _ in filter(None, places.values())] if is_plain else None
    rows = rows if limit is None else min(rows, limit)
    if not places or not rows:
        table = schema.empty_table()
    elif is_orc or limit is None:
        table = file.read(names)
    else:
        size = min(rows, _BATCH_ROWS)
        table = pa.Table.from_batches(islice(file.iter_batches(size, columns=names), -(-rows // size)))
        table = table if len(table) >= rows else file.read(names)
    found, columns = dict(zip(keys_of(table.column_names), table.columns, strict=True)), {}
    for key, at in places.items():
        assert at
        column = _decoded(found[at][:rows])
        if logged and logged[key].members:
            column = pa.chunked_array([_renamed(column.combine_chunks(), stored.members[at], logged[key])])
        columns[key] = column
    return Piece(columns, rows)


def _logged_columns(source: FoundTable) -> dict[Key, snapshot.Column]:
    return dict(zip(source.keys, source.snapshot.columns, strict=True)) if source.snapshot else {}


def _records(source: FoundTable, part: Part, fields: Mapping[Key, FieldDescription], limit: int | None) -> Piece:
    """Any other format goes through its reader's records."""
    if source.stored.folder:
        rows = Rows.of_parts([replace(part, path=part.path.rpartition("/")[2])])
    else:
        rows = Rows.of_file(part, source.stored.sheet)
    own = dict(zip(keys_of(each.name for each in rows.fields), rows.fields, strict=True))
    if (logged := _logged_columns(source)) and any(it.stored_names != (it.name,) for it in logged.values()):
        raise InvalidInputError(f"{source.stored.folder} has renamed columns in files that are not Parquet or ORC.")
    keys = [key for key in fields if key in own]
    # One part may not tell whether its dates have the day first, so they are typed with those of the others.
    is_text = {key for key in keys if source.stored.folder and source.is_inferred(fields[key])}
    spelled = {key for key in is_text if fields[key].data_type in ("date", "datetime")}
    kinds = {key: "string" if key in spelled else fields[key].data_type for key in keys}
    rows.fields = [replace(each, data_type=kinds.get(key, each.data_type)) for key, each in own.items()]
    found = list(islice(rows.values([(key,) for key in keys]), limit))
    columns = {key: restored(kinds[key], [row[at] for row in found]) for at, key in enumerate(keys)}
    return Piece(columns, len(found), spelled)


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def restored(kind: DataType, values: list[Any]) -> pa.ChunkedArray:
    """`Rows` spells these types as text."""
    readers: dict[str, Callable[[str], Any]] = {"binary": bytes.fromhex, "time": time.fromisoformat}
    readers |= dict.fromkeys(("object", "array"), json.loads)  # as a struct, a map would get a member for each key
    if read := readers.get(kind):
        with suppress(ValueError, TypeError):
            values = [None if each is None else read(each) for each in values]
    return pa.chunked_array([array_as(kind, values)])


def _renamed(array: pa.Array, stored: FieldProfile, column: snapshot.Column) -> pa.Array:
    """A struct, or lists of them, with the members that the table's log gives it now."""
    if data_type_of(storage_of(array.type)) == "array":
        array = array.cast(pa.large_list(array.type.value_type))
        lengths = pc.list_value_length(array).fill_null(0).to_numpy()
        items = _renamed(array.flatten(), stored, column)
        return pa.ListArray.from_arrays(pa.array([0, *lengths.cumsum()], pa.int32()), items, mask=array.is_null())
    if not pa.types.is_struct(array.type):
        return array
    held, members = dict(zip(stored.members, array.flatten(), strict=True)), []
    for member, key in zip(column.members, stored_keys(stored, column.members), strict=True):
        if key is None:
            members.append(pa.nulls(len(array)))
        else:
            members.append(_renamed(held[key], stored.members[key], member) if member.members else held[key])
    return pa.StructArray.from_arrays(members, [each.name for each in column.members], mask=array.is_null())
