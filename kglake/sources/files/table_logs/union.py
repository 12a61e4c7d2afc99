"""Merges the profiles of a table's data files under the schema that its log gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kglake.sources.files.descriptions import FieldDescription, TableDescription
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.conclusions import describe, name_list
from kglake.sources.files.profiles.profile import FieldProfile, Key, TableProfile, keys_of
from kglake.sources.files.profiles.samples import ValueSample
from kglake.sources.files.table_logs.snapshot import Column, LoggedFile, Snapshot


class LoggedUnion:
    """Has the methods of `Union`. The log gives the rows and the types, and the files give nulls and values."""

    def __init__(self, path: str, snapshot: Snapshot) -> None:
        self._path, self._snapshot = path, snapshot
        self._waiting = dict(snapshot.files)
        self._root = self._current(FieldProfile(), snapshot.columns, is_counted=True)
        self._unread: list[str] = []

    @property
    def profile(self) -> TableProfile:
        return TableProfile(self._root)

    def add(self, path: str, profile: TableProfile | None) -> None:
        """`profile` is None for a file that could not be read."""
        if profile is None or not profile.root.members:
            self._unread.append(path)
            profile = None
        self._add(self._waiting.pop(path[len(self._path) :].lstrip("/")), profile)

    def describe(self, options: ReadOptions) -> tuple[TableDescription, tuple[str, ...]]:
        warnings, absent = list(self._snapshot.warnings), sorted(self._waiting)
        while self._waiting:
            self._add(self._waiting.popitem()[1], None)
        for paths, fault in ((absent, "are missing, excluded or outside its folder"), (self._unread, "cannot be read")):
            if paths:
                warnings.append(
                    f"{len(paths):,} of its data files {fault}, and have only the rows that the log gives: "
                    f"{name_list([path[-60:] for path in paths])}"
                )
        table = describe(self.profile, options)[0]
        return replace(table, fields=_as_declared(table.fields, self._snapshot.columns)), tuple(warnings)

    def _add(self, file: LoggedFile, profile: TableProfile | None) -> None:
        stored = profile.root if profile else FieldProfile(records=file.rows or 0)
        # A file's profile includes the rows that were deleted since.
        is_counted = profile is not None and not file.deleted and self._snapshot.is_exact
        part = self._current(stored, self._snapshot.columns, is_counted=is_counted)
        part.records = max(0, (stored.records if file.rows is None else file.rows) - file.deleted)
        for name, value in file.values.items():
            part.members[name, 0] = member = FieldProfile()
            if value is not None and part.records:
                member.filled = part.records
                member.texts.add({value})
                member.values.add([value])
                member.sample.add([value])
        self._root.merge(part)
        self._root.share_capacity()

    def _current(self, stored: FieldProfile, columns: Sequence[Column], *, is_counted: bool) -> FieldProfile:
        """A stored table or struct, with the members that it has now."""
        members = {}
        for key, column, found in zip(
            keys_of(each.name for each in columns), columns, stored_keys(stored, columns), strict=True
        ):
            member = stored.members[found] if found else FieldProfile()
            member = self._current(member, column.members, is_counted=is_counted)
            member.types = {column.data_type}
            # A footer does not say how many of a struct there are, in each of which a member that it lacks is null.
            if not is_counted or (not found and (not stored.knows_values or (stored.records and column.has_default))):
                member.knows_nulls = member.knows_values = False
                member.values = ValueSample()
            members[key] = member
        return replace(stored, members=members, evidence=None)


def stored_keys(stored: FieldProfile, columns: Sequence[Column]) -> list[Key | None]:
    """Where a file has each column. A name may since have passed to another column, and an id never does."""
    by_id = {member.field_id: key for key, member in stored.members.items() if member.field_id is not None}
    return [
        by_id.get(column.field_id)
        if by_id and column.field_id is not None
        else next(((name, 0) for name in column.stored_names if (name, 0) in stored.members), None)
        for column in columns
    ]


def _as_declared(fields: Sequence[FieldDescription], columns: Sequence[Column]) -> tuple[FieldDescription, ...]:
    return tuple(
        replace(
            field,
            native_type=column.native_type,
            is_partition_key=column.is_partition_key,
            column_id=column.column_id,
            fields=_as_declared(field.fields, column.members),
        )
        for field, column in zip(fields, columns, strict=True)
    )
