"""What a scan reports: plain frozen values that can travel as JSON.

Paths are relative to the scanned location, with `/` between segments. The location itself is `""`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from kglake.sources.files.dialects.dialect import Dialect

DataType = Literal[
    "string", "integer", "number", "boolean", "date", "time", "datetime", "duration",
    "binary", "object", "array", "map", "unknown",
]  # fmt: skip
TableKind = Literal["table", "view", "materialized view", "foreign table", "virtual table"]


@dataclass(frozen=True)
class FieldDescription:
    """A column, or a member of a nested one. Its position is its place among its siblings.

    `name` is spelled as in the source, so it may be empty or repeated. `sample` holds some of its distinct values.
    `column_id` outlasts a rename, and a table's log or PostgreSQL gives one. The rest is what a source declares of a
    top-level field. `references` has the table's path and the field's name of each foreign key.
    `null_markers` and `value_format` say how delimited text spells its missing values and its others.
    """

    name: str
    data_type: DataType
    null_count: int | None = None
    distinct_count: int | None = None
    distinct_is_estimate: bool = False
    native_type: str | None = None
    is_partition_key: bool = False
    fields: tuple[FieldDescription, ...] = ()
    suggested_tags: tuple[str, ...] = ()
    sample: tuple[str, ...] = ()
    column_id: str | None = None
    description: str | None = None
    in_primary_key: bool = False
    references: tuple[tuple[str, str], ...] = ()
    null_markers: tuple[str, ...] = ()
    value_format: str | None = None
    not_null: bool = False


@dataclass(frozen=True)
class DatabaseObject:
    """What a table is in its database. `names` are those of that database, if it has one, its schema and itself.

    `host` is the server with its port, and empty for a file. A view's `definition` is traced, and not stored.
    With an `error` the table is there, and its fields are not known. If it `is_unsampled`, reading its rows failed.
    """

    system: str
    host: str
    names: tuple[str, ...]
    kind: TableKind = "table"
    definition: str | None = None
    rows_are_estimated: bool = False
    error: str | None = None
    is_unsampled: bool = False


@dataclass(frozen=True)
class TableDescription:
    """Rows under one set of fields. `sheet` names them in a file of several tables, such as a workbook."""

    row_count: int | None
    fields: tuple[FieldDescription, ...]
    dialect: Dialect | None = None
    sheet: str | None = None
    description: str | None = None
    database: DatabaseObject | None = None


@dataclass(frozen=True)
class Stamp:
    """What a listing shows of a file. A file whose stamp is unchanged is not read again.

    `modified` is in UTC, to the microsecond. Where a store gives an `etag`, that is compared and the time is not.
    """

    size: int
    modified: datetime
    etag: str | None = None

    @property
    def version(self) -> tuple[int, str | datetime]:
        return self.size, self.etag or self.modified

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stamp) and self.version == other.version

    def __hash__(self) -> int:
        return hash(self.version)


@dataclass(frozen=True)
class FileDescription:
    """A file that was read.

    `tables` is empty for a file with no rows and columns, for one with an `error`, and for a data file of a
    partitioned table, which has `row_count` and `dialect` instead. `sha256` is None unless every byte was read.
    If the file `is_unreachable`, its `error` says nothing of its content.
    """

    path: str
    stamp: Stamp
    sha256: str | None
    media_type: str
    compression: str | None = None
    tables: tuple[TableDescription, ...] = ()
    row_count: int | None = None
    dialect: Dialect | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    is_unreachable: bool = False

    @property
    def has_sheets(self) -> bool:
        """Whether its tables lie under it. A file's only table is the file itself, unless that is a database."""
        return len(self.tables) > 1 or any(table.database for table in self.tables)


@dataclass(frozen=True)
class PartitionDescription:
    """One `key=value` folder. `value` is decoded, and None for Hive's null marker.

    A database's partition has its bound as the `value`, and `names` if SQL can name it as a table.
    """

    path: str
    key: str
    value: str | None
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class TableLog:
    """The state of a Delta or Iceberg table. `digest` changes with the files of its log, and with its data files.

    A catalog's table has no digest, and has the URL of its folder as its `location`.
    """

    format: Literal["delta", "iceberg"]
    version: str
    digest: str
    location: str | None = None


@dataclass(frozen=True)
class NewestParts:
    """The columns of a table that its newest files are `lacking`. Those that the files before them had are `lost`."""

    lacking: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()


@dataclass(frozen=True)
class PartitionedTable:
    """A folder whose data `files` are one table. `table` is None if none of them was added, changed or removed.

    `log` goes with the `table` of a Delta or Iceberg folder. A table of a database has no `files`.
    """

    path: str
    files: tuple[str, ...]
    partitions: tuple[PartitionDescription, ...]
    table: TableDescription | None
    warnings: tuple[str, ...] = ()
    log: TableLog | None = None
    # It depends on the scan before, and is no part of what the table is.
    newest: NewestParts | None = field(default=None, compare=False)


@dataclass(frozen=True)
class KnownFile:
    """What the last scan saw of a file. `table` is the path of the partitioned table that it was a data file of."""

    stamp: Stamp
    table: str | None = None


@dataclass(frozen=True)
class KnownSeries:
    """What the catalog knows of dated files, even of those that are to be read again.

    `tables` has a part of each folder that is a table of them, and `columns` those of each that is no such part. What
    is at or below a path in `apart` has permissions of its own, and so joins no table above it.
    """

    tables: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    apart: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unreadable:
    """A folder, a link, or a table's log or part that could not be read. What was known there still stands."""

    path: str
    error: str


@dataclass(frozen=True)
class Scan:
    """Everything at a location: each file is either in `files` or in `unchanged`.

    `location` is an absolute URL without a trailing slash, such as `file:///data/lake`. `empty_folders` hold no file
    at any depth. With `is_reread`, no table is taken to be as the last scan left it.
    """

    location: str
    files: tuple[FileDescription, ...]
    unchanged: tuple[str, ...]
    partitioned: tuple[PartitionedTable, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()
    empty_folders: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_reread: bool = False
