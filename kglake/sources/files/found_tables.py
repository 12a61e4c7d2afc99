"""Finds the files that a cataloged table has now, and describes them again if they have changed since the scan."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial

import pyarrow as pa

from kglake.errors import ConflictError, InvalidInputError, UnavailableError
from kglake.sources.files import formats, locations
from kglake.sources.files.descriptions import FieldDescription, FileDescription
from kglake.sources.files.file_tables import FileTable, TableFile
from kglake.sources.files.files import read_file
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.folders import Entry, current_stamp, list_files
from kglake.sources.files.globs import matches
from kglake.sources.files.objects import object_stamp
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.files.partitions import in_force, name_among, partitions_of, standing_of, table_of
from kglake.sources.files.problems import cause_of
from kglake.sources.files.profiles.profile import Key, TableProfile, keys_of
from kglake.sources.files.series import series_of
from kglake.sources.files.table_logs import snapshot
from kglake.sources.files.table_logs.places import listing_at
from kglake.sources.files.table_logs.tables import folders_above
from kglake.sources.files.text_guesses import WrongGuessError, guess_file
from kglake.sources.files.union import PartHeaders, Union
from kglake.sources.files.values import logged_table

_RESCAN = "Scan its source again with `kglake ingest`."


@dataclass
class FoundTable:
    """A table whose files were found, and described again if they have changed. `fields` are what it has now.

    `fetch` gives an upload's content. With `is_fresh`, it has the files that a scan would find now, and none of them
    may be damaged. If it `may_guess`, a large text file that has changed is described from its ends. It then
    `is_guessed`: a field's type is sure only once it was read, and reading it may raise WrongGuessError.
    """

    stored: FileTable
    fetch: Callable[[str], bytes]
    is_fresh: bool = False
    may_guess: bool = False
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.fields, self.files = self.stored.fields, list(self.stored.files)
        self.entries: dict[str, Entry] = {}
        self.is_guessed = False
        self.snapshot: snapshot.Snapshot | None = None
        if self.stored.folder and self.stored.table_format:
            self._follow_log(self.stored.folder)
        else:
            self._find_files()
        self.keys = keys_of(each.name for each in self.fields)
        self.partitions = {each.path: self._partition(each) for each in self.files}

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
        stamps = (self.entries[it.path].stamp if it.path in self.entries else it.stamp for it in self.files)
        return max((each.modified for each in stamps if each), default=None)

    def _follow_log(self, folder: str) -> None:
        with reading(folder):
            listed, version = partial(list_files, exclude=(), skip=(), within=None), self.stored.version
            table = logged_table(folder, listing_at(folder, version, listed) if version else listed(folder))
        assert table.snapshot
        self.snapshot, self.entries = table.snapshot, {each.path: each for each in table.entries}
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
            if file.url and file.path not in self.entries:
                with reading(file.url):
                    is_remote = locations.is_remote(file.url)
                    source = file.url if is_remote else str(locations.local_path(file.url))
                    self.entries[file.path] = Entry(
                        file.path, source, (object_stamp if is_remote else current_stamp)(source)
                    )
        is_same = all(not it.url or (it.stamp == self.entries[it.path].stamp and _has_formats(it)) for it in self.files)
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
                self.entries[entry.path] = entry

    def _scanned(self, file: TableFile, options: ReadOptions) -> tuple[FileDescription, TableProfile | None]:
        with reading(file.url or file.path):
            guessed = self.may_guess and guess_file(self.entries[file.path], options, bool(self.stored.folder))
        if guessed:
            self.is_guessed = True
            return guessed
        by_footer = replace(options, profile=False)  # which tells the columns of Parquet and ORC
        if found := read_file(self.entries[file.path], by_footer, is_part=bool(self.stored.folder)):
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
        if self.snapshot:
            return {(name, 0): value for name, value in self.snapshot.files[file.path].values.items()}
        names = [each.name for each in self.fields]
        return {(name_among(it.key, names), 0): it.value for it in partitions_of("", file.path) if self.stored.folder}

    def is_inferred(self, field: FieldDescription) -> bool:
        """Whether its type was told from how its values are spelled."""
        if self.snapshot:
            return False
        is_time = field.data_type in ("date", "datetime", "time")  # which JSON has no type for
        return not field.native_type and (self.is_text or is_time or field.is_partition_key)


def _has_formats(file: TableFile) -> bool:
    """A scan of format 1 recorded neither the markers of nulls nor the formats of values."""
    return not (file.dialect and file.dialect.delimiter) or file.dialect.skip_columns is not None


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
