"""Describes one file. `read_file` is a pure function of plain values, so it can run in any process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from io import BufferedReader, BytesIO
from typing import BinaryIO

from kglake.errors import InvalidInputError, PluginError, UnavailableError
from kglake.io.compression import MEDIA_TYPES, compression_of, decompressed
from kglake.sources.files import formats
from kglake.sources.files.data_file import DataFile, peek
from kglake.sources.files.descriptions import FileDescription, TableDescription
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.folders import Entry, current_stamp
from kglake.sources.files.formats import Format
from kglake.sources.files.locations import printable
from kglake.sources.files.needs import Fetched, choose_format, fetch
from kglake.sources.files.objects import ObjectFile, sha256_of
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.problems import explain
from kglake.sources.files.profiles.conclusions import OPEN_DATE_ORDER, describe, name_list
from kglake.sources.files.profiles.profile import TableProfile

Outcome = tuple[FileDescription, TableProfile | None]


def read_file(
    entry: Entry, options: ReadOptions, is_part: bool = False, fetched: Callable[[], Fetched] | None = None
) -> Outcome | None:
    """The file's description and, for a part of a table, its profile. None if a local file is gone.

    Whatever is wrong with the file becomes its `error`. If its whole store fails, that raises UnavailableError.
    `fetched` gives the result of a `fetch` that is under way.
    """
    try:
        for _ in range(2):
            description, profile = _read(
                entry, fetched() if fetched else fetch(entry, options, is_part), options, is_part
            )
            # An object is replaced whole, so at worst its stamp is older than its content, and it is read again.
            if entry.is_remote or (stamp := current_stamp(entry.source)) == entry.stamp:
                return description, profile
            entry = replace(entry, stamp=stamp)
    except StoreDownError as error:
        raise UnavailableError(f"Cannot read {entry.source}: {error.strerror}. Nothing was changed.") from None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not entry.is_remote:
            return None
        media_type, stamp = formats.format_by_name(entry.name).media_type, replace(entry.stamp, etag=None)
        reason = f"cannot be read: {printable(error.strerror or str(error))}"
        return FileDescription(entry.path, stamp, None, media_type, error=reason, is_unreachable=True), None
    # The description keeps the stamp from before the change, so the next scan reads the file again.
    warning = "the file changed while it was being read, so its checksum and counts may not agree; scan it again"
    return replace(description, warnings=(*description.warnings, warning)), profile


def _read(entry: Entry, fetched: Fetched, options: ReadOptions, is_part: bool) -> Outcome:
    with fetched.stream as stream:
        sha256 = sha256_of(stream) if fetched.is_whole else None
        stream.seek(0)
        compression = compression_of(fetched.head)
        form = choose_format(entry.name, fetched.head, options, is_part)
        described = FileDescription(entry.path, entry.stamp, sha256, form.media_type, compression)
        if compression and form.title:
            warning = f"a {form.title} file is not opened while it is compressed with {compression}; unpack it"
            return replace(described, media_type=MEDIA_TYPES[compression], warnings=(warning,)), None
        if form.reader is None:
            media_type = MEDIA_TYPES[compression] if compression else form.media_type
            warnings = (formats.UNOPENED,) if formats.is_unopened(entry.name) else ()
            return replace(described, media_type=media_type, warnings=warnings), None
        if is_part and not (fetched.head if fetched.is_whole else entry.stamp.size):
            return replace(described, row_count=0), None
        try:
            if not fetched.is_whole:
                from kglake.sources.files.readers.columnar import read_footer

                return _with_tables(described, form, [read_footer(stream, form.reader)], options, is_part)
            file, form = _opened(stream, form, entry.name, options, is_part)
            tables = _profiles(form, file) if is_part else form.read(file)
            description, profile = _with_tables(described, form, tables, options, is_part)
            return replace(description, warnings=(*description.warnings, *(() if is_part else file.warnings))), profile
        # Parsers of damaged files raise nearly any exception, and none of them may stop the scan.
        except Exception as error:
            if isinstance(stream, ObjectFile) and stream.failure:
                raise stream.failure from None
            if isinstance(error, PluginError):  # which says nothing of the content, so the next scan tries again
                stamp = replace(entry.stamp, etag=None)
                return replace(described, stamp=stamp, sha256=None, error=str(error), is_unreachable=True), None
            return replace(described, error=explain(error, form.title or compression)), None


def read_records(content: bytes | BinaryIO, name: str, options: ReadOptions, is_part: bool) -> list[TableProfile]:
    """The tables that `read_file` would describe, with their records kept."""
    stream = BufferedReader(BytesIO(content)) if isinstance(content, bytes) else content
    head = stream.read(formats.MAGIC_BYTES)
    stream.seek(0)
    compression, form = compression_of(head), choose_format(name, head, options, is_part)
    if form.reader is None or not head:
        return []
    try:
        file, form = _opened(stream, form, name, options, is_part, keep=True)
        return list(_profiles(form, file))
    except Exception as error:  # as in a scan
        raise InvalidInputError(f"{name}: {explain(error, form.title or compression)}.") from None


def _opened(
    stream: BinaryIO, form: Format, name: str, options: ReadOptions, is_part: bool, *, keep: bool = False
) -> tuple[DataFile, Format]:
    file = DataFile(name, decompressed(stream), options, is_part, keep)
    is_json = is_part and not formats.extension(name) and peek(file.stream).startswith(b"{")
    return file, formats.JSON_LINES if is_json else form


def _profiles(form: Format, file: DataFile) -> Iterator[TableProfile]:
    """For a part or for its rows, which a mere description cannot give."""
    for table in form.read(file):
        if isinstance(table, TableDescription):
            if form == formats.ZIP:  # whose other members have rows
                continue
            raise InvalidInputError("the plug-in for its format describes its tables, and gives no rows")
        yield replace(table, warnings=table.warnings + file.warnings)


def _with_tables(
    described: FileDescription, form: Format, found: Iterable[formats.Table], options: ReadOptions, is_part: bool
) -> Outcome:
    tables, warnings = [], []
    undated: list[str] = []
    noun = "table" if form.reader in ("xml", "zip") else "sheet"
    for profile in found:
        table, doubts = (profile, []) if isinstance(profile, TableDescription) else describe(profile, options)
        if form.reader == "text" and table.dialect:
            form = formats.TSV if table.dialect.delimiter == "\t" else formats.CSV
        described = replace(described, media_type=form.media_type)
        if is_part and isinstance(profile, TableProfile):
            # Doubts about types are settled by the whole table, and reported there.
            part = replace(described, row_count=table.row_count, dialect=table.dialect, warnings=(*profile.warnings,))
            return part, profile
        if table.fields or table.row_count or table.database:
            tables.append(table)
        elif not doubts:
            doubts = ["the file has no rows"]
        if table.sheet and any(doubt.endswith(OPEN_DATE_ORDER) for doubt in doubts):
            # One flag settles every sheet, so only the first sheet's fields are listed.
            doubts = [doubt for doubt in doubts if not (undated and doubt.endswith(OPEN_DATE_ORDER))]
            undated.append(table.sheet)
        warnings += [f"{noun} {table.sheet!r}: {doubt}" if table.sheet else doubt for doubt in doubts]
    if others := name_list(undated[1:]):
        warnings = [
            f"{text} (also in {noun} {others})" if text.endswith(OPEN_DATE_ORDER) else text for text in warnings
        ]
    return replace(described, tables=tuple(tables), warnings=tuple(warnings)), None
