"""What a table's log says of its present state, and the files that it is read from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

from kglake.errors import InvalidInputError
from kglake.sources.files.descriptions import DataType
from kglake.sources.files.folders import Entry
from kglake.sources.files.needs import fetched_ahead, is_small, open_whole

# The primitive types of both formats, without their parameters. Any other is "unknown".
_TYPES: dict[DataType, str] = {
    "boolean": "boolean",
    "integer": "byte short int integer long",
    "number": "float double decimal",
    "string": "string char varchar uuid",
    "binary": "binary fixed geometry geography",
    "date": "date",
    "time": "time",
    "datetime": "timestamp timestamp_ntz timestamptz timestamp_ns timestamptz_ns",
    "object": "struct variant",
    "array": "array list",
    "map": "map",
}
_TYPE_OF = {name: data_type for data_type, names in _TYPES.items() for name in names.split()}


@dataclass(frozen=True)
class Column:
    """A data file has it under `field_id`, or if the file has no ids under one of the `stored_names`.

    If it `has_default`, it need not be null in a file that lacks it. No other column ever has its `column_id`.
    """

    name: str
    native_type: str
    members: tuple[Column, ...]
    stored_names: tuple[str, ...]
    field_id: int | None = None
    is_partition_key: bool = False
    has_default: bool = False
    column_id: str | None = None
    description: str | None = None

    @property
    def data_type(self) -> DataType:
        return _TYPE_OF.get(self.native_type.partition("(")[0].partition("[")[0], "unknown")


@dataclass(frozen=True)
class LoggedFile:
    """`rows` include the `deleted` ones. `values` are those of the columns that only the log holds, by name."""

    rows: int | None
    deleted: int = 0
    values: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    """`files` are by their paths below the table. Unless it `is_exact`, rows are deleted that the log cannot count.

    `recent` has the paths of recent versions' files. It can be walked once, which may read more of the log.
    """

    version: str
    columns: tuple[Column, ...]
    files: Mapping[str, LoggedFile]
    warnings: tuple[str, ...] = ()
    is_exact: bool = True
    recent: Iterable[str] = ()


@dataclass(frozen=True)
class TableFolder:
    """The listed files of a table, by their paths below it. No other can be opened, whatever a log names.

    `path` is the table's in the scan.
    """

    url: str
    path: str
    entries: Mapping[str, Entry]

    def opened(self, paths: Iterable[str]) -> Iterator[tuple[str, BinaryIO]]:
        """Each is closed when the next is asked for."""
        for path, coming in fetched_ahead(paths, self.open, lambda path: is_small(self._entry(path))):
            with coming.result() if coming else self.open(path) as stream:
                yield path, stream

    def open(self, path: str) -> BinaryIO:
        return open_whole(self._entry(path))

    def _entry(self, path: str) -> Entry:
        if path not in self.entries:
            raise InvalidInputError(f"it names {path[-200:]!r}, which is not in the table's folder")
        return self.entries[path]


def count_of(value: object) -> int:
    if type(value) is not int or not 0 <= value < 1 << 63:
        raise InvalidInputError("one of its counts or ids is not a whole number of 0 or more")
    return value


def name_of(value: object) -> str:
    """As valid Unicode, which JSON does not promise."""
    if not isinstance(value, str):
        raise InvalidInputError("one of its names, paths or partition values is not text")
    return value.encode("utf-8", "backslashreplace").decode()
