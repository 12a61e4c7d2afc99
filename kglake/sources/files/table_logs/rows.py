"""Reads the rows that a Delta or Iceberg table has now, under its present column names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from kglake.errors import InvalidInputError
from kglake.sources.files.files import read_records
from kglake.sources.files.folders import Listing
from kglake.sources.files.needs import open_whole
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.table_logs.snapshot import Column
from kglake.sources.files.table_logs.tables import take_logged_tables
from kglake.sources.files.table_logs.union import LoggedUnion, stored_keys
from kglake.sources.files.values import Rows

_REWRITE = "First have the engine that writes the table rewrite its data files."


def logged_rows(url: str, listing: Listing) -> tuple[str, Rows]:
    """The table's version and its rows. Raises OSError, and refuses a table whose files do not tell its rows."""
    table = take_logged_tables(url, listing, {}, {}).get("")
    if table is None or (snapshot := table.snapshot) is None:
        reason = next((each.error for each in listing.unreadable if not each.path), "its log is gone")
        raise InvalidInputError(f"{url} cannot be read: {reason}.")
    if len(table.entries) < len(snapshot.files):
        raise InvalidInputError(f"{url} cannot be read: some of its data files are missing, or outside its folder.")
    if not snapshot.is_exact or any(file.deleted for file in snapshot.files.values()):
        raise InvalidInputError(f"{url} marks rows as deleted, and kglake cannot leave those out. {_REWRITE}")
    union, options, records = LoggedUnion("", snapshot), ReadOptions(), []
    for entry in table.entries:
        with open_whole(entry) as stream:
            (profile,) = read_records(stream.read(), entry.name, options, is_part=True) or [TableProfile()]
        keys = stored_keys(profile.root, snapshot.columns)
        if any(column.has_default and not key for column, key in zip(snapshot.columns, keys, strict=True)):
            raise InvalidInputError(f"{url} has a column that only its metadata gives values. {_REWRITE}")
        records.append(_records(profile.root, snapshot.columns, snapshot.files[entry.path].values))
        union.add(entry.path, profile)
    return snapshot.version, Rows(union.profile, union.describe(options)[0].fields, options, chain(*records))


def _records(stored: FieldProfile, columns: Sequence[Column], values: Mapping[str, str | None]) -> Iterator[Any]:
    return ({**record, **values} for record in _renamed(stored.kept, stored, columns))


def _renamed(items: Iterable[Any], stored: FieldProfile, columns: Sequence[Column]) -> Iterator[Any]:
    """A table's records go by keys, and a struct's by names."""
    places = [(column, key) for column, key in zip(columns, stored_keys(stored, columns), strict=True) if key]
    for item in items:
        if isinstance(item, dict):
            record = {}
            for column, key in places:
                value = item[key] if key in item else item.get(key[0])
                (record[column.name],) = (
                    _renamed([value], stored.members[key], column.members) if column.members else [value]
                )
            yield record
        else:
            yield list(_renamed(item, stored, columns)) if isinstance(item, list) else item
