"""Tells from paths alone which files are the parts of one table, which of them hold its rows, and in what order."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import unquote, unquote_plus

from kglake.sources.files import formats
from kglake.sources.files.descriptions import PartitionDescription
from kglake.sources.files.loads import Load, LoadKind, load_of
from kglake.sources.files.natural_order import natural

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_KEY_FOLDER = re.compile(r"([^=]+)=(.*)", re.DOTALL)
# Spark and MapReduce, Arrow and Dask, Hive, and DMS. `part-1-orders.csv` is a person's name for a table of its own.
_PART_NAME = re.compile(
    r"part[-_.](?:[mr]-)?(?:\d{5,}.*|\d+(?:-\d+)*(?:\..*)?|(?:\d+-)?[0-9a-f]{8}-?[0-9a-f]{4}.*)"
    r"|\d{6}_\d(?:_copy_\d+)?(?:\..*)?|(?-i:LOAD[0-9A-F]{8})\..*",
    re.IGNORECASE | re.DOTALL,
)
_JOB_FOLDERS = frozenset({"_temporary", "_delta_log", "_spark_metadata"})
_NUMBERING = re.compile(r"(?:(?:part|data|load)?[-_. ]*\d*[-_. ]*){,2}")
Keys = tuple[tuple[str, str | None], ...]
EARLIEST = datetime.min.replace(tzinfo=UTC)


def table_of(path: str) -> str | None:
    """The folder of the partitioned table that this file is a data file of, if any."""
    *folders, name = path.split("/")
    if not name or name.startswith(("_", ".")) or not _JOB_FOLDERS.isdisjoint(folders):
        return None
    depth = _above_keys(folders, len(folders))
    if (load := load_of([*folders, name])) and _is_of_one_table(load, folders, name):
        depth = _above_keys(folders, load.first)
    elif depth == len(folders) and not _PART_NAME.fullmatch(name):
        return None
    return "/".join(folders[:depth]) if is_data_name(name) else None


def is_data_name(name: str) -> bool:
    form = formats.format_by_name(name)
    if not formats.extension(name) or form.reader == "text":
        # Writers number their files, and README or notes.txt is no data.
        return any(map(str.isdigit, name))
    return form.reader is not None and not form.has_several_tables


def is_hidden(segments: Sequence[str]) -> bool:
    """Markers, logs and unfinished output, such as `_SUCCESS` and `_temporary/`."""
    return any(each.startswith(("_", ".")) and "=" not in each for each in segments)


def _above_keys(folders: list[str], depth: int) -> int:
    while depth and _KEY_FOLDER.fullmatch(folders[depth - 1]):
        depth -= 1
    return depth


def _is_of_one_table(load: Load, folders: list[str], name: str) -> bool:
    """Whether the path names nothing but the table: `full/2024-01-31/orders.csv` may be one of a database's many."""
    table = "".join(folders[: _above_keys(folders, load.first)][-1:]).lower()

    def is_plain(text: str) -> bool:
        rest = text.lower().removeprefix(table).partition(".")[0].replace(table, "")
        shape = re.sub(r"\d[\dt:]*z?", "0", re.sub(r"[-_ ]+", "-", rest))
        return len(rest) < 30 and _NUMBERING.fullmatch(shape) is not None

    if load.last == len(folders):
        return formats.format_by_name(name).reader != "text" and is_plain(load.before) and is_plain(load.after)
    is_part = _PART_NAME.fullmatch(name) or _KEY_FOLDER.fullmatch(folders[-1]) or is_plain(name)
    is_direct = _above_keys(folders, len(folders)) <= load.last + 1
    return bool(is_part) and is_direct and is_plain(load.before) and is_plain(load.after)


def partitions_of(table: str, path: str, log_format: str | None = None) -> list[PartitionDescription]:
    """The `key=value` folders between a table and one of its files, outermost first, unless they date a load.

    A table with a log has no loads. Iceberg's writers spell a space as `+`, and a null as `null`.
    """
    *folders, name = path.split("/")
    top = len(table.split("/")) if table else 0
    load, found = None if log_format else load_of([*folders[top:], name]), []
    decode, null = (unquote_plus, "null") if log_format == "iceberg" else (unquote, _HIVE_NULL)
    for depth in range(top, len(folders)):
        if not _KEY_FOLDER.fullmatch(folders[depth]) or (load and load.first <= depth - top <= load.last):
            continue
        key, _, value = folders[depth].partition("=")
        decoded = None if value == null else decode(value, errors="backslashreplace")
        folder = "/".join(folders[: depth + 1])
        found.append(PartitionDescription(folder, decode(key, errors="backslashreplace"), decoded))
    return found


def name_among(key: str, names: Collection[str]) -> str:
    """The column or other key that a partition key is: its namesake, or else the only one that differs just in case."""
    if key in names:
        return key
    alike = [name for name in names if name.casefold() == key.casefold()]
    return alike[0] if len(alike) == 1 else key


def all_partitions(table: str, paths: Iterable[str], log_format: str | None) -> tuple[PartitionDescription, ...]:
    # Files of one folder have the same partitions, unless a load sets them apart.
    paths = {path if load_of(path.split("/")) else path.rpartition("/")[0]: path for path in paths}.values()
    found = {partition.path: partition for path in paths for partition in partitions_of(table, path, log_format)}
    return tuple(found[path] for path in sorted(found))


@dataclass(frozen=True)
class Standing:
    """Of a file in its table. `scope` has the partitions that lie above its load, which is a load of those alone."""

    path: str
    load: Load | None
    partitions: Keys
    scope: Keys

    @property
    def kind(self) -> LoadKind | None:
        return self.load.kind if self.load else None

    @property
    def time(self) -> datetime:
        return self.load.time if self.load else EARLIEST

    @property
    def order(self) -> tuple[datetime, bool, list[str | int], str]:
        """Undated files come first, and a load's part 2 before its part 10."""
        return self.time, self.kind == "increment", natural(self.path), self.path


S = TypeVar("S", bound=Standing)


def standing_of(table: str, path: str, log_format: str | None = None) -> Standing:
    """A table with a log has no loads."""
    below = path[len(table) + 1 :] if table else path
    if table and not path.startswith(f"{table}/") and path != table:  # a part can lie beside its table
        below = path.rpartition("/")[2]
    load, partitions = None if log_format else load_of(below.split("/")), partitions_of("", below, log_format)
    scope = (each for each in partitions if not load or each.path.count("/") < load.first)
    return Standing(
        path, load, tuple((it.key, it.value) for it in partitions), tuple((it.key, it.value) for it in scope)
    )


def in_force(files: Sequence[S]) -> list[S]:
    """The last snapshot and the later increments. A snapshot holds the increments up to and at its time."""
    snapshots = sorted((each for each in files if each.kind == "snapshot"), key=lambda each: each.time)
    latest = {each.scope: each.time for each in snapshots}

    def is_superseded(file: Standing) -> bool:
        scopes = (file.partitions[:depth] for depth in range(len(file.partitions) + 1))
        return any(
            latest[scope] > file.time
            or (latest[scope] == file.time and (file.kind != "snapshot" or len(scope) < len(file.scope)))
            for scope in scopes
            if scope in latest
        )

    return [each for each in files if not (latest and is_superseded(each))]


def superseded(table: str, paths: Sequence[str]) -> set[str]:
    if not any(load_of(path.removeprefix(f"{table}/").split("/")) for path in paths):
        return set()
    files = [standing_of(table, path) for path in paths]
    return {each.path for each in files}.difference(each.path for each in in_force(files))
