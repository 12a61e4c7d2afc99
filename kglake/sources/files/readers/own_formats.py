"""Hands a file in one of kglake's own formats to its reader."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable
from typing import BinaryIO

from kglake.sources.files import formats
from kglake.sources.files.data_file import DataFile
from kglake.sources.files.profiles.profile import TableProfile

_WHOLE_LINE = re.compile(rb"\{.*\}\r?\n")
_ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")


def read_own(form: formats.Format, file: DataFile) -> Iterable[TableProfile]:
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
    elif form.reader == "xlsx":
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
