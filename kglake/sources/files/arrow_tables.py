"""Reads a cataloged table's files into one Arrow table, with the columns, types and nulls that a scan finds."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from decimal import Decimal
from functools import cached_property, partial
from itertools import accumulate, islice
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from kglake.errors import ConflictError, InvalidInputError, UnavailableError
from kglake.sources.files import formats, locations
from kglake.sources.files.columns import Column, unite
from kglake.sources.files.descriptions import DataType, FieldDescription, FileDescription
from kglake.sources.files.file_tables import FileTable, TableFile
from kglake.sources.files.files import read_file
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.folders import Entry, current_stamp, list_files
from kglake.sources.files.globs import matches
from kglake.sources.files.needs import open_whole
from kglake.sources.files.objects import ObjectFile, object_stamp
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.files.partitions import in_force, name_among, partitions_of, standing_of, table_of
from kglake.sources.files.problems import cause_of
from kglake.sources.files.profiles.arrow_values import data_type_of, storage_of
from kglake.sources.files.profiles.conclusions import Convention
from kglake.sources.files.profiles.profile import FieldProfile, Key, TableProfile, keys_of
from kglake.sources.files.profiles.spellings import DATE_ORDERS, SURE_NULLS
from kglake.sources.files.profiles.value_formats import IRREGULAR
from kglake.sources.files.readers.columnar import arrow_table, declared
from kglake.sources.files.series import series_of
from kglake.sources.files.table_logs import snapshot
from kglake.sources.files.table_logs.places import listing_at
from kglake.sources.files.table_logs.tables import folders_above
from kglake.sources.files.table_logs.union import stored_keys
from kglake.sources.files.text_columns import ARROW_TYPES, Columns, array_as, fitting, split, split_lines, typed
from kglake.sources.files.text_guesses import WrongGuessError, confirm_rows, guess_file, typed_as_guessed
from kglake.sources.files.union import PartHeaders, Union
from kglake.sources.files.values import Part, Rows, key_value, logged_table

_BATCH_ROWS = 65_536
_RESCAN = "Scan its source again with `kglake ingest`."


@dataclass(frozen=True)
class _Piece:
    """One file's share of the columns. Those that are `spelled` are still text."""

    columns: Columns
    rows: int
    spelled: Collection[Key] = ()


@dataclass
class OpenTable:
    """A table whose files were found, and described again if they have changed. `fields` are what it has now.

    `fetch` gives an upload's content. With `is_fresh`, it has the files that a scan would find now, and none of them
    may be damaged. If it `may_guess`, a large text file that has changed is described from its ends. It then
    `is_guessed`: a field's type is sure only once it was read, and `read` may raise WrongGuessError.
    """

    stored: FileTable
    fetch: Callable[[str], bytes]
    is_fresh: bool = False
    may_guess: bool = False
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.fields, self.files = self.stored.fields, list(self.stored.files)
        self._entries: dict[str, Entry] = {}
        self.is_guessed = False
        self._snapshot: snapshot.Snapshot | None = None
        if self.stored.folder and self.stored.table_format:
            self._follow_log(self.stored.folder)
        else:
            self._find_files()
        self.keys = keys_of(each.name for each in self.fields)
        self._partitions = {each.path: self._partition(each) for each in self.files}

    @cached_property
    def is_text(self) -> bool:
        """Whether any of its files is XML or a grid of text, which declare no types."""
        names = (self.stored.sheet or "", *(each.path for each in self.files))
        is_xml = any(formats.format_by_name(each).reader == "xml" for each in names)
        return is_xml or any(each.dialect and each.dialect.header_rows is not None for each in self.files)

    @cached_property
    def named_nulls(self) -> frozenset[str]:
        """The texts that its source was told are nulls."""
        return frozenset[str]().union(*(each.options.named_nulls for each in self.files))

    @property
    def modified(self) -> datetime | None:
        """When the newest of its files was written."""
        stamps = (self._entries[it.path].stamp if it.path in self._entries else it.stamp for it in self.files)
        return max((each.modified for each in stamps if each), default=None)

    def _follow_log(self, folder: str) -> None:
        with reading(folder):
            listed, version = partial(list_files, exclude=(), skip=(), within=None), self.stored.version
            table = logged_table(folder, listing_at(folder, version, listed) if version else listed(folder))
        assert table.snapshot
        self._snapshot, self._entries = table.snapshot, {each.path: each for each in table.entries}
        self.files = [TableFile(each.path, each.source, ReadOptions()) for each in table.entries]
        self.fields = tuple(
            FieldDescription(it.name, it.data_type, native_type=it.native_type, is_partition_key=it.is_partition_key)
            for it in table.snapshot.columns
        )

    def _find_files(self) -> None:
        known = {each.path for each in self._in_force()}
        if self.stored.folder and self.is_fresh:
            self._list_again(self.stored.folder)
        self.files = self._in_force()
        for file in self.files:
            if file.url and file.path not in self._entries:
                with reading(file.url):
                    is_remote = locations.is_remote(file.url)
                    source = file.url if is_remote else str(locations.local_path(file.url))
                    self._entries[file.path] = Entry(
                        file.path, source, (object_stamp if is_remote else current_stamp)(source)
                    )
        is_same = all(
            not it.url or (it.stamp == self._entries[it.path].stamp and _has_formats(it)) for it in self.files
        )
        if not is_same or known != {each.path for each in self.files}:
            self._describe_parts() if self.stored.folder else self._describe_file(self.files[0])
        if damaged := [each.path for each in self.files if each.is_damaged]:
            problem = f"{len(damaged):,} of its files cannot be read, such as {damaged[0]}"
            if self.is_fresh or not self.stored.folder:
                raise InvalidInputError(f"{problem}. `kglake ingest` says why.")
            self.warnings.append(f"{problem}. Their rows are left out.")
            self.files = [each for each in self.files if not each.is_damaged]

    def _in_force(self) -> list[TableFile]:
        """A superseded file counts if it was asked for."""
        by_path = {each.path: each for each in self.files}
        standings = [standing_of("", path) for path in by_path]
        now = standings if self.stored.only is not None else in_force(standings)
        return [by_path[each.path] for each in sorted(now, key=lambda each: each.order)]

    def _list_again(self, folder: str) -> None:
        def family(path: str) -> object:
            return table_of(whole := f"{locations.last_segment(folder)}/{path}") or series_of(whole)

        listing, known = list_files(folder, (), (), None), {each.path: each for each in self.files}
        if listing.unreadable:
            raise InvalidInputError(f"{folder}/{listing.unreadable[0].path}: {listing.unreadable[0].error}.")
        families, self.files = set(map(family, known)) - {None}, []
        others = set(self.stored.others)
        for entry in (each for each in listing.entries if each.path not in others):
            path = f"{self.stored.source_path}/{entry.path}".lstrip("/")
            is_excluded = any(
                matches(it, at) for it in self.stored.exclude for at in (path, *folders_above(path)) if at
            )
            if entry.path in known or (family(entry.path) in families and not is_excluded):
                new = TableFile(entry.path, entry.source, options_for(path, self.stored.options))
                self.files.append(known.get(entry.path, new))
                self._entries[entry.path] = entry

    def _scanned(self, file: TableFile, options: ReadOptions) -> tuple[FileDescription, TableProfile | None]:
        with reading(file.url or file.path):
            guessed = self.may_guess and guess_file(self._entries[file.path], options, bool(self.stored.folder))
        if guessed:
            self.is_guessed = True
            return guessed
        by_footer = replace(options, profile=False)  # which tells the columns of Parquet and ORC
        if found := read_file(self._entries[file.path], by_footer, is_part=bool(self.stored.folder)):
            return found
        raise ConflictError(f"{file.url} is gone. {_RESCAN}")

    def _describe_file(self, file: TableFile) -> None:
        found = self._scanned(file, file.options)[0]
        if found.error:
            raise InvalidInputError(f"{file.url} cannot be read: {found.error}.")
        tables = [each for each in found.tables if each.sheet == self.stored.sheet]
        self.fields = tables[0].fields if tables else ()
        self.files = [replace(file, dialect=it.dialect, row_count=it.row_count, is_damaged=False) for it in tables[:1]]

    def _describe_parts(self) -> None:
        now: dict[str, TableFile] = {}

        def read(file: TableFile, header_rows: int | None) -> TableProfile | None:
            options = file.options if header_rows is None else replace(file.options, header_rows=header_rows)
            found, profile = self._scanned(file, options)
            now[file.path] = replace(
                file, dialect=found.dialect, row_count=found.row_count, is_damaged=bool(found.error)
            )
            return profile

        headers = PartHeaders()
        for _ in headers.passes():
            union = Union("")
            for file in self.files:
                union.add(file.path, headers.read(file.path, file.options, partial(read, file)))
        self.files = list(now.values())
        table, warnings = union.describe(self.files[0].options if self.files else ReadOptions())
        if self.is_guessed and warnings:
            raise WrongGuessError
        self.fields = table.fields

    def _partition(self, file: TableFile) -> dict[Key, str | None]:
        if self._snapshot:
            return {(name, 0): value for name, value in self._snapshot.files[file.path].values.items()}
        names = [each.name for each in self.fields]
        return {(name_among(it.key, names), 0): it.value for it in partitions_of("", file.path) if self.stored.folder}

    def _key_values(self, key: Key, field: FieldDescription) -> dict[str | None, pa.Scalar]:
        """Each spelling of a partition key in the table's paths or log, as a value of one type."""
        texts = list({text for file in self.files if (text := self._partitions[file.path].get(key)) is not None})
        options = self.files[0].options if self.files else ReadOptions()
        nulls = frozenset(SURE_NULLS if options.keeps_usual_nulls else ()) | options.named_nulls
        given = {each.strip() for each in texts} - nulls - {""}
        order = options.date_order or fitting(given, "datetime ", DATE_ORDERS)
        convention = Convention(nulls, options.decimal or fitting(given, "number", ".,"), order)
        values = _restored(field.data_type, [None, *(key_value(each, field, convention) for each in texts)])
        return dict(zip([None, *texts], values, strict=True))

    def read(
        self,
        keys: Sequence[Key],
        *,
        as_text: Collection[Key] = (),
        limit: int | None = None,
        partition: Mapping[Key, Collection[object]] | None = None,
    ) -> pa.Table:
        """These columns. Those `as_text` keep their spelling, where their type was only inferred from it."""
        fields = {
            key: replace(each, data_type="string") if key in as_text and self.is_inferred(each) else each
            for key, each in zip(self.keys, self.fields, strict=True)
            if key in keys or key in (partition or ())
        }
        in_paths = {key: self._key_values(key, each) for key, each in fields.items() if each.is_partition_key}
        files = [each for each in self.files if self.stored.only is None or each.path in self.stored.only]
        for key, wanted in (partition or {}).items():
            passing = {text for text, value in in_paths[key].items() if _is_among(wanted, text, value.as_py())}
            files = [it for it in files if key not in (at := self._partitions[it.path]) or at[key] in passing]
        # A file that is not under a key's folder can still hold the key, as a snapshot or an Iceberg data file does.
        unsettled = {
            key: it
            for key, it in (partition or {}).items()
            if any(key not in self._partitions[file.path] for file in files)
        }
        pieces: list[_Piece] = []
        left = None if unsettled else limit
        for file in files:
            pieces.append(piece := self._piece(file, fields, in_paths, left))
            if left is not None and (left := left - piece.rows) <= 0:
                break
        is_some = len(files) < len(self.files) or (left is not None and left <= 0)
        if needs_all := is_some and any(_is_ambiguous(key, each, pieces) for key, each in fields.items()):
            pieces = [self._piece(file, fields, in_paths, None) for file in self.files]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            columns = dict(zip(fields, pool.map(partial(self._column, pieces), fields, fields.values()), strict=True))
        if self.is_guessed:
            confirm_rows([each for key, each in columns.items() if key not in in_paths])
        ends = list(accumulate((each.rows for each in pieces), initial=0))
        table = pa.table([pa.nulls(ends[-1]), *columns.values()], ["", *map(repr, columns)])
        if needs_all:
            paths = {each.path for each in files}
            kept = (table[ends[at] : ends[at + 1]] for at, file in enumerate(self.files) if file.path in paths)
            table = pa.concat_tables([table[:0], *kept])
        for key, wanted in unsettled.items():
            values = table[repr(key)].unique()
            chosen = values.filter(pa.array([_is_among(wanted, None, it) for it in values.to_pylist()], pa.bool_()))
            table = table.filter(pc.is_in(table[repr(key)], chosen))
        table = table[:limit].select(list(map(repr, keys)))
        return table.rename_columns([name for name, _ in keys]) if keys else table

    def is_inferred(self, field: FieldDescription) -> bool:
        """Whether its type was told from how its values are spelled."""
        if self._snapshot:
            return False
        is_time = field.data_type in ("date", "datetime", "time")  # which JSON has no type for
        return not field.native_type and (self.is_text or is_time or field.is_partition_key)

    def _column(self, pieces: Sequence[_Piece], key: Key, field: FieldDescription) -> pa.ChunkedArray:
        spelled = pa.chunked_array(
            [it for each in pieces if key in each.spelled for it in each.columns[key].chunks], pa.string()
        )
        first = self.files[0] if self.files else TableFile("", None, ReadOptions())
        if self.is_guessed:
            spelled = typed_as_guessed(spelled, field)
        else:
            spelled = typed(spelled, field, (first.dialect and first.dialect.decimal) or ".", first.options.date_order)
        parts, start = [], 0
        for piece in pieces:
            if key in piece.spelled:
                parts.append(spelled[start : (start := start + piece.rows)])
            else:
                parts.append(piece.columns.get(key, pa.chunked_array([pa.nulls(piece.rows)])))
        kinds = {each.type for each in parts if each.null_count < len(each)}
        if len(kinds) > 1:
            return unite([Column(each.combine_chunks()) for each in parts], is_key=False)[0]
        stored = (
            it.type for piece in pieces if key not in piece.spelled and (it := piece.columns.get(key)) is not None
        )
        kind = next(iter(kinds or stored), ARROW_TYPES.get(field.data_type, pa.string()))
        chunks = (it for each in parts for it in (each.chunks if each.type == kind else [pa.nulls(len(each), kind)]))
        return pa.chunked_array(list(chunks), kind)

    def _piece(
        self,
        file: TableFile,
        fields: Mapping[Key, FieldDescription],
        in_paths: Mapping[Key, Mapping[str | None, pa.Scalar]],
        limit: int | None,
    ) -> _Piece:
        with reading(file.url or file.path), self._open(file) as stream:
            form = formats.format_by_magic(stream.read(formats.MAGIC_BYTES))
            stream.seek(0)
            if form in (formats.PARQUET, formats.ORC):
                piece = self._columnar(stream, form == formats.ORC, fields, limit)
            elif form == formats.ARROW or formats.format_by_name(file.path).reader == "arrow":
                table = arrow_table(stream)[:limit]
                found = zip(keys_of(table.column_names), table.columns, strict=True)
                piece = _Piece({key: _decoded(column) for key, column in found if key in fields}, len(table))
            elif file.dialect and file.dialect.delimiter and self.stored.sheet is None:
                is_part, in_path = bool(self.stored.folder), self._partitions[file.path]
                keys = [key for key in self.keys if file.dialect.header_rows or key not in in_path]
                if not (
                    cells := (split_lines if self.is_guessed else split)(stream, file, keys, fields, limit, is_part)
                ):
                    raise WrongGuessError
                piece = _Piece(*cells, set(cells[0]))
            else:
                piece = self._records(Part(file.path, stream.read(), file.options), fields, limit)
        added = {
            key: pa.chunked_array([pa.repeat(in_paths[key][text], piece.rows)])
            for key, text in self._partitions[file.path].items()
            if key in in_paths and (self._snapshot or key not in piece.columns)
        }
        return replace(piece, columns=piece.columns | added)

    def _open(self, file: TableFile) -> BinaryIO:
        if file.url is None:
            return io.BufferedReader(io.BytesIO(self.fetch(file.iri or "")))
        entry = self._entries[file.path]
        if entry.is_remote and formats.format_by_name(entry.name).reader == "parquet":
            return cast(BinaryIO, ObjectFile(entry.source, entry.stamp.size))
        return open_whole(entry)

    def _columnar(self, stream: BinaryIO, is_orc: bool, wanted: Collection[Key], limit: int | None) -> _Piece:
        from pyarrow import orc, parquet

        file = orc.ORCFile(stream) if is_orc else parquet.ParquetFile(stream, pre_buffer=False)
        schema, rows = (file.schema, file.nrows) if is_orc else (file.schema_arrow, file.metadata.num_rows)
        stored, logged = declared(schema, rows), self._logged_columns()
        places = dict(zip(logged, stored_keys(stored, list(logged.values())), strict=True))
        if any(it.has_default and not places[key] and key in wanted for key, it in logged.items()):
            raise InvalidInputError(f"{self.stored.folder} has a column that only its metadata gives values.")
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
        return _Piece(columns, rows)

    def _logged_columns(self) -> dict[Key, snapshot.Column]:
        return dict(zip(self.keys, self._snapshot.columns, strict=True)) if self._snapshot else {}

    def _records(self, part: Part, fields: Mapping[Key, FieldDescription], limit: int | None) -> _Piece:
        """Any other format goes through its reader's records."""
        if self.stored.folder:
            rows = Rows.of_parts([replace(part, path=part.path.rpartition("/")[2])])
        else:
            rows = Rows.of_file(part, self.stored.sheet)
        own = dict(zip(keys_of(each.name for each in rows.fields), rows.fields, strict=True))
        if (logged := self._logged_columns()) and any(it.stored_names != (it.name,) for it in logged.values()):
            raise InvalidInputError(f"{self.stored.folder} has renamed columns in files that are not Parquet or ORC.")
        keys = [key for key in fields if key in own]
        # One part may not tell whether its dates have the day first, so they are typed with those of the others.
        is_text = {key for key in keys if self.stored.folder and self.is_inferred(fields[key])}
        spelled = {key for key in is_text if fields[key].data_type in ("date", "datetime")}
        kinds = {key: "string" if key in spelled else fields[key].data_type for key in keys}
        rows.fields = [replace(each, data_type=kinds.get(key, each.data_type)) for key, each in own.items()]
        found = list(islice(rows.values([(key,) for key in keys]), limit))
        columns = {key: _restored(kinds[key], [row[at] for row in found]) for at, key in enumerate(keys)}
        return _Piece(columns, len(found), spelled)


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _is_ambiguous(key: Key, field: FieldDescription, pieces: Sequence[_Piece]) -> bool:
    """Whether it takes all of a column's values to tell how to read these, as with 01/02/2024 or 1,234."""
    if field.data_type == "number" and field.value_format == IRREGULAR:
        pattern = r"[.,]\d{3}(\D|$)"
    elif field.data_type in ("date", "datetime") and field.value_format in (None, IRREGULAR):
        pattern = r"^\s*\d\d?[-/.] ?\d\d?[-/.]"
    else:
        return False
    return any(pc.any(pc.match_substring_regex(it.columns[key], pattern)).as_py() for it in pieces if key in it.spelled)


def _has_formats(file: TableFile) -> bool:
    """A scan of format 1 recorded neither the markers of nulls nor the formats of values."""
    return not (file.dialect and file.dialect.delimiter) or file.dialect.skip_columns is not None


def _restored(kind: DataType, values: list[Any]) -> pa.ChunkedArray:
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


def _is_among(wanted: Collection[object], text: str | None, value: object) -> bool:
    """Whether a partition's value is one of those, as it is spelled or in its type. 1 finds the folder `month=01`."""
    forms = [value, *([] if value is None else [text or str(value), str(value)])]
    forms += [int(value)] if isinstance(value, str) and value.isascii() and value.isdigit() else []
    forms += [float(value)] if isinstance(value, Decimal) else []
    return any(each in forms for each in wanted)


@contextmanager
def reading(url: str) -> Iterator[None]:
    """Puts the failures of reading a file in plain words."""
    try:
        yield
    except FileNotFoundError:
        raise ConflictError(f"{url} is gone, or is not on this machine. If it is gone: {_RESCAN}") from None
    except (OSError, pa.ArrowException) as error:
        kind = UnavailableError if isinstance(error, StoreDownError) else InvalidInputError
        raise kind(f"{url} cannot be read: {getattr(error, 'strerror', None) or cause_of(error)}.") from None
