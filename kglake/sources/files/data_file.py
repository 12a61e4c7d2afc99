"""A file as its format's reader gets it, with the ways to turn its content into tables."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, time
from decimal import Decimal
from io import FileIO
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from kglake.errors import LimitError
from kglake.io.compression import decompressed
from kglake.io.text import TextStream
from kglake.sources.files import formats
from kglake.sources.files.descriptions import TableDescription
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile

_BATCH_CHARS, _BATCH_RECORDS = 4 << 20, 2000
_MOST_NESTED_FILES = 3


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
        if isinstance(raw, FileIO) and isinstance(raw.name, str):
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
        if self.depth >= _MOST_NESTED_FILES:
            raise LimitError(f"files are nested more than {_MOST_NESTED_FILES} deep, which is the limit")
        inner = DataFile(name, decompressed(stream), self.options, keep=self.keep, depth=self.depth + 1)
        for table in formats.format_by_name(name).read(inner):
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
