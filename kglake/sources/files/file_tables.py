"""What the catalog knows of a table's files, as plain values from which any process can read the table."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.sources.files.descriptions import FieldDescription, Stamp
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.options import ReadOptions


@dataclass(frozen=True)
class TableFile:
    """`path` is below the table's folder, or else the file's name. An upload has an `iri`, and no `url`."""

    path: str
    url: str | None
    options: ReadOptions
    iri: str | None = None
    stamp: Stamp | None = None
    dialect: Dialect | None = None
    row_count: int | None = None
    is_damaged: bool = False


@dataclass(frozen=True)
class FileTable:
    """One file or `sheet`, or the `files` of a `folder`. Its `fields` are the top ones, under their source's names.

    A folder lies at `source_path` in its source, whose scans have `exclude` and `options`. An Iceberg table has a
    `version` if its folder cannot tell that. `others` lie in the folder, and are not its own.
    With `only`, just the files at those paths are wanted.
    """

    fields: tuple[FieldDescription, ...]
    files: tuple[TableFile, ...]
    sheet: str | None = None
    folder: str | None = None
    table_format: str | None = None
    version: str | None = None
    source_path: str = ""
    exclude: tuple[str, ...] = ()
    options: tuple[ReadOptions, ...] = ()
    others: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None
