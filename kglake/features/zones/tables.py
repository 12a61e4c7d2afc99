"""The operations that list the zones, their tables, and a table's loads and files."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any

from kglake.errors import InvalidInputError
from kglake.features.zones.members import (
    Member,
    current,
    folder_of,
    in_utc,
    keys_of,
    members_of,
    partition_test,
    resolve_table,
)
from kglake.features.zones.path_patterns import ZONES
from kglake.features.zones.patterns import check_zone, patterns_of
from kglake.frozen import FrozenDict
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.tables import fields_of
from kglake.sources.files.loads import LoadKind
from kglake.store.store import Store
from kglake.store.terms import Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import KGL

_TABLES = f"""SELECT ?table ?path ?name ?zone ?source ?environment {{
    ?table {KGL.tableName} ?name ; {KGL.tablePath} ?path ; {KGL.zone} ?zone .
    OPTIONAL {{ ?table {KGL.sourceSystem} ?source }} OPTIONAL {{ ?table {KGL.environment} ?environment }} }}"""
# The list changes when a table comes or goes, when the patterns change, or when history records a move. A new file
# in a table leaves it as it is.
_SIGNS = (KGL.tableName, KGL.Layout, f"{KGL.property} {KGL.path}")


@dataclass(frozen=True)
class ZoneCount:
    """How many `tables` a zone has from one source system in one environment."""

    zone: str
    source: str | None
    environment: str | None
    tables: int


@dataclass(frozen=True)
class ZonedTable:
    """A table as a path pattern finds it. `path` is its folder, or its only file."""

    path: str
    name: str
    zone: str
    source: str | None
    environment: str | None


@dataclass(frozen=True)
class TableLoad:
    """A full snapshot, or an increment. `path` is its first file. One that `is_current` is part of the table now."""

    time: datetime
    path: str
    files: int
    size: int
    row_count: int | None
    is_current: bool


@dataclass(frozen=True)
class TableLayout:
    """Loads are oldest first. `partitions`, `files` and `size` count what makes up the table now."""

    path: str
    name: str
    zone: str | None
    source: str | None
    environment: str | None
    snapshots: tuple[TableLoad, ...]
    increments: tuple[TableLoad, ...]
    partition_keys: tuple[str, ...]
    partitions: int
    files: int
    size: int


@dataclass(frozen=True)
class TableFile:
    """`kind` and `time` are those of its load, if its path names one. `url` is where a scanned file lies."""

    path: str
    kind: LoadKind | None
    time: datetime | None
    partition: Mapping[str, str | None]
    size: int
    row_count: int | None
    url: str | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "partition", FrozenDict(self.partition))


def zoned_table(view: View, path: str) -> ZonedTable | None:
    inside = folder_of(view, path) or min(view.subjects(KGL.tablePath, literal(path)), default=None)
    facts = Facts(view, inside) if inside else None
    if not (facts and facts.get(KGL.zone) and facts.get(KGL.tablePath) == path):
        return None
    name = facts.get(KGL.tableName)
    if name is None:  # its folder is hidden, or in a space
        found = patterns_of(view).place(facts.get(KGL.path) or path, is_file=False)
        name = (found and found.table) or path.rpartition("/")[2]
    return ZonedTable(path, name, facts.get(KGL.zone), facts.get(KGL.sourceSystem), facts.get(KGL.environment))


def zoned_tables(store: Store) -> Sequence[ZonedTable]:
    def find() -> list[ZonedTable]:
        rows: Any = ([None if it is None else it.value for it in row] for row in store.select_by_subject(_TABLES))
        found = {row[1]: ZonedTable(*row[1:]) for row in rows}
        return [found[path] for path in sorted(found)]

    return store.lists.get("zoned tables", _SIGNS, find)


@operation("GET", "/layout/zones")
def list_zones(session: Session) -> tuple[ZoneCount, ...]:
    """Count the tables of each zone, by source system and environment."""
    with session.read() as store:

        def count() -> list[ZoneCount]:
            counts = Counter((it.zone, it.source, it.environment) for it in zoned_tables(store) if it.zone in ZONES)
            found = (ZoneCount(*key, tables) for key, tables in counts.items())
            return sorted(found, key=lambda it: (ZONES.index(it.zone), it.source or "", it.environment or ""))

        return tuple(store.lists.get("zones", _SIGNS, count, is_costly=True))


@operation("GET", "/layout/tables")
def list_tables(
    session: Session,
    zone: str | None = None,
    source: str | None = None,
    environment: str | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[ZonedTable]:
    """List the tables that the patterns find, by path: all, or those of a zone, source system or environment."""
    check_limit(limit)
    with session.read() as store:
        zone = zone and check_zone(zone, patterns_of(store).folders)

        def fitting() -> list[ZonedTable]:
            return [
                it for it in zoned_tables(store)
                if zone in (None, it.zone) and source in (None, it.source) and environment in (None, it.environment)
            ]  # fmt: skip

        tables = store.lists.get(("zone", zone, source, environment), _SIGNS, fitting, is_costly=True)
    start = bisect_right(tables, cursor or "", key=lambda each: each.path)
    found = tuple(tables[start : start + limit + 1])
    return Page(found[:limit], found[limit - 1].path if len(found) > limit else None)


def _loads(members: Sequence[Member], kind: LoadKind, now: set[Term]) -> tuple[TableLoad, ...]:
    loads = []
    for time, group in groupby((each for each in members if each.kind == kind), lambda each: each.time):
        files = list(group)
        rows = None if any(each.rows is None for each in files) else sum(each.rows or 0 for each in files)
        size, is_current = sum(each.size for each in files), any(each.iri in now for each in files)
        loads.append(TableLoad(time, files[0].path, len(files), size, rows, is_current))
    return tuple(loads)


@operation("GET", "/layout/show")
def show_table(session: Session, ref: str) -> TableLayout:
    """Show a table's zone, source system, environment, snapshots, increments and partitions."""
    with session.read() as store:
        path = resolve_table(store, ref)
        return _layout(store, path, members_of(store, path))


def outline_of(store: Store, ref: str) -> TableLayout:
    """For a page. A large table without loads is told from the counts that its scan gave, and has no `size`."""
    path = resolve_table(store, ref)
    facts = Facts(store, folder) if (folder := folder_of(store, path)) else None
    if not (folder and facts and facts.values[KGL.partitionCount]):
        return _layout(store, path, members_of(store, path))
    keys = tuple(each.name for each in fields_of(store, folder) if store.has(each.iri, KGL.isPartitionKey))
    counts = {"partitions": facts.get(KGL.partitionCount, int), "files": facts.get(KGL.fileCount, int)}
    return replace(_layout(store, path, ()), partition_keys=keys, **counts)


def _layout(store: Store, path: str, members: Sequence[Member]) -> TableLayout:
    zoned, now = zoned_table(store, path), current(members)
    held = {each.iri for each in now}
    return TableLayout(
        path=path,
        name=zoned.name if zoned else path.rpartition("/")[2],
        zone=zoned.zone if zoned else None,
        source=zoned.source if zoned else None,
        environment=zoned.environment if zoned else None,
        snapshots=_loads(members, "snapshot", held),
        increments=_loads(members, "increment", held),
        partition_keys=keys_of(members),
        partitions=len({each.partitions for each in now if each.partitions}),
        files=len(now),
        size=sum(each.size for each in now),
    )


def table_file(member: Member) -> TableFile:
    kind, time = (member.load.kind, member.load.time) if member.load else (None, None)
    return TableFile(member.path, kind, time, dict(member.partitions), member.size, member.rows, member.url)


@operation("GET", "/layout/files")
def list_table_files(
    session: Session,
    ref: str,
    as_of: datetime | None = None,
    where: Sequence[str] = (),
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[TableFile]:
    """List the files that make up a table, in the order in which they apply: now, or `as_of` a time.

    `where` has conditions on partition keys, such as `month>=2024-02`.
    """
    check_limit(limit)
    with session.read() as store:
        members = members_of(store, path := resolve_table(store, ref))
        if as_of and (folder := folder_of(store, path)) and store.has(folder, KGL.tableFormat):
            raise InvalidInputError(f"Only the present version of {path} is known. Ask its own log for earlier ones.")
    found = list(filter(partition_test(members, where), current(members, as_of and in_utc(as_of))))
    paths = [each.path for each in found]
    if cursor and cursor not in paths:
        raise InvalidInputError("The table has changed since that cursor was given. Start again without it.")
    rest = found[paths.index(cursor) + 1 if cursor else 0 :]
    return Page(tuple(map(table_file, rest[:limit])), rest[limit - 1].path if len(rest) > limit else None)
