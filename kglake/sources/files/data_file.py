"""A file as its format's reader gets it, with the ways to turn its content into tables."""

from __future__ import annotations

import codecs
import io
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from kglake.io.compression import decompressed
from kglake.io.text import TextStream
from kglake.sources.files import formats
from kglake.sources.files.descriptions import TableDescription
from kglake.sources.files.limits import MAX_NESTED_FILES, ArchiveLimitError, Unpacked
from kglake.sources.files.needs import choose_format
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile

_BATCH_CHARS, _BATCH_RECORDS = 4 << 20, 2000
_WHOLE_LINE = re.compile(rb"\{.*\}\r?\n")
_ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")


@dataclass(frozen=True)
class DataFile:
    """`stream` has its content, decompressed. Add to `warnings` what the user should check, and quote no cell.

    A file that `is_part` is one of a table's many. With `keep`, the caller wants the rows, and not only their profile.
    """

    name: str
    stream: BinaryIO
    options: ReadOptions
    is_part: bool = False
    keep: bool = False
    depth: int = 0
    warnings: list[str] = field(default_factory=list)
    unpacked: Unpacked | None = None  # shared by all the files in one archive

    def lines(self) -> Iterator[str]:
        """Its lines of text without their ends, in the detected encoding or that of `--encoding`."""
        from kglake.sources.files.readers.json_records import line_batches

        text = TextStream(self.stream, self.options.encoding, lenient=True)
        for batch in line_batches(text):
            yield from batch
        self.warnings.extend(text.warnings)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For a library that opens files itself, and must only read this one. It is a copy unless the file is local."""
        raw = getattr(self.stream, "raw", None)
        if isinstance(raw, io.FileIO) and isinstance(raw.name, str):
            yield Path(raw.name)
            return
        with tempfile.NamedTemporaryFile(suffix=f".{formats.extension(self.name)}") as copy:
            shutil.copyfileobj(self.stream, copy)
            copy.flush()
            yield Path(copy.name)

    def cells(self, rows: Iterable[Sequence[str]], name: str | None = None) -> TableProfile:
        """A table from rows of text. Its header, its footer and its types are detected, as in a worksheet."""
        from kglake.sources.files.readers.grid import Grid

        grid = Grid(self.options, ragged=True, keep=self.keep)
        batch: list[list[str]] = []
        size = 0
        for row in rows:
            batch.append(list(row))
            size += sum(map(len, row)) + 16 * len(row) + 16
            if size > _BATCH_CHARS:
                grid.add_rows(batch)
                batch, size = [], 0
        grid.add_rows(batch)
        return replace(grid.finish(), sheet=name)

    def records(self, records: Iterable[Mapping[str, Any]], name: str | None = None) -> TableProfile:
        """A table from records of typed values, which may nest, as in JSON."""
        from kglake.sources.files.profiles.maps import fold_maps
        from kglake.sources.files.profiles.python_values import RecordProfiler

        profiler, remaining = RecordProfiler(FieldProfile(), keep=self.keep), iter(records)
        while batch := list(islice(remaining, _BATCH_RECORDS)):
            profiler.add(json.loads(json.dumps(batch, default=_as_json)))
        return TableProfile(profiler.root, sheet=name, warnings=fold_maps(profiler.root))

    def member(self, name: str, stream: BinaryIO) -> Iterator[formats.Table]:
        """The tables of a file inside this one, named after it, in whichever format its name has. It may have none."""
        if self.depth >= MAX_NESTED_FILES:
            raise ArchiveLimitError(f"files are nested more than {MAX_NESTED_FILES} deep, which is the limit")
        inner = replace(self, name=name, stream=decompressed(stream), is_part=False, depth=self.depth + 1, warnings=[])
        head = peek(inner.stream)[: formats.MAGIC_BYTES]
        for table in choose_format(name.rpartition("/")[2], head, self.options, is_part=False).read(inner):
            if isinstance(table, TableDescription):  # whose foreign keys name tables of the same member
                fields = (
                    replace(each, references=tuple((f"{name}/{path}", key) for path, key in each.references))
                    for each in table.fields
                )
                table = replace(table, fields=tuple(fields))
            yield replace(table, sheet=f"{name}/{table.sheet}" if table.sheet else name)
        self.warnings.extend(f"{name}: {each}" for each in inner.warnings)


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)


def read_own(form: formats.Format, file: DataFile) -> Iterable[formats.Table]:
    """Hands a file in one of kglake's own formats to its reader."""
    # Readers are imported on first use: a folder of small CSVs is scanned in less time than Arrow takes to load.
    stream, options, keep = file.stream, file.options, file.keep
    profile: TableProfile | None = None
    if form.reader in ("delimited", "text"):
        from kglake.sources.files.readers.delimited import read_delimited

        only_if_clear = form.reader == "text" and not file.is_part
        profile = read_delimited(stream, options, form.delimiter, only_if_clear=only_if_clear, keep=keep)
    elif form.reader in ("json", "jsonl"):
        from kglake.sources.files.readers.json_records import read_json, read_json_lines

        # A part with one line is one record, even if that record holds an array of objects.
        is_lines = bool(file.is_part and _WHOLE_LINE.match(peek(stream)))
        is_lines = is_lines or (form.reader == "jsonl" and not _ARRAY_OF_OBJECTS.match(peek(stream)))
        profile = read_json_lines(stream, options, keep=keep) if is_lines else read_json(stream, options, keep=keep)
    elif form.reader in ("parquet", "orc"):
        from kglake.sources.files.readers.columnar import read_orc, read_parquet

        profile = read_parquet(stream, keep=keep) if form.reader == "parquet" else read_orc(stream, keep=keep)
    elif form.reader == "avro":
        from kglake.sources.files.readers.avro import read_avro

        profile = read_avro(stream, keep=keep)
    elif form.reader == "arrow":
        from kglake.sources.files.readers.columnar import read_arrow

        profile = read_arrow(stream, keep=keep)
    elif form.reader == "xml":
        from kglake.sources.files.readers.xml_records import read_xml

        return read_xml(file)
    elif form.reader == "zip":
        from kglake.sources.files.readers.archive import read_archive

        return read_archive(file)
    elif form.reader == "workbook":
        from kglake.sources.files.readers.workbook import read_workbook

        return read_workbook(file)
    return [] if profile is None else [profile]


def peek(stream: BinaryIO) -> bytes:
    """The start of the content, which stays unread."""
    if isinstance(stream, io.BufferedReader):
        start = stream.peek(1)
    else:
        start = stream.read(io.DEFAULT_BUFFER_SIZE)
        stream.seek(0)
    return start.removeprefix(codecs.BOM_UTF8)
