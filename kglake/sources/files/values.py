"""Reads a table's rows as values, with the types and the nulls that a scan finds in it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, product
from typing import Any

from kglake.errors import InvalidInputError
from kglake.sources.files.descriptions import FieldDescription
from kglake.sources.files.files import read_records
from kglake.sources.files.folders import Listing
from kglake.sources.files.needs import open_whole
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.partitions import name_among, partitions_of
from kglake.sources.files.profiles.conclusions import Convention, conventions, describe
from kglake.sources.files.profiles.profile import FieldProfile, Key, TableProfile, keys_of
from kglake.sources.files.profiles.spellings import SURE_NULLS, TRUE_WORDS, parse_moment, parse_number, parse_time
from kglake.sources.files.table_logs.snapshot import Column
from kglake.sources.files.table_logs.tables import LoggedTable, take_logged_tables
from kglake.sources.files.table_logs.union import LoggedUnion, stored_keys
from kglake.sources.files.union import PartHeaders, Union

Path = tuple[Key, ...]
_MICROSECONDS = {"millis": 1000, "micros": 1}
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")
_REWRITE = "First have the engine that writes the table rewrite its data files."


@dataclass(frozen=True)
class Part:
    """A file's content. Of a partitioned table, `path` is below the table's folder."""

    path: str
    content: bytes
    options: ReadOptions


class _KeyText(str):
    """A partition's value, as a folder's name or a Delta log spells it."""


class Rows:
    """A table that was read. `fields` are those that a scan would now report."""

    def __init__(
        self, profile: TableProfile, fields: Sequence[FieldDescription], options: ReadOptions, records: Iterable[Any]
    ) -> None:
        self.fields, self._profile, self._records = fields, profile, records
        self._convention = conventions(profile, options)
        self._has_cells = _has_cells(profile)

    @classmethod
    def of_file(cls, part: Part, sheet: str | None) -> Rows:
        found = read_records(part.content, part.path, part.options, is_part=False)
        profile = next((each for each in found if each.sheet == sheet), TableProfile())
        return cls(profile, describe(profile, part.options)[0].fields, part.options, profile.root.kept)

    @classmethod
    def of_parts(cls, parts: Iterable[Part]) -> Rows:
        parts, headers, has_cells = list(parts), PartHeaders(), False
        for _ in headers.passes():
            union, read = Union(""), []
            for part in parts:
                profile = headers.read(part.path, part.options, partial(_read_part, part)) or TableProfile()
                union.add(part.path, profile)
                has_cells |= _has_cells(profile)
                read.append((profile.root, partitions_of("", part.path)))
        fields = union.describe(options := parts[0].options if parts else ReadOptions())[0].fields
        names = [each.name for each in fields]

        def records() -> Iterator[Any]:
            for stored, partitions in read:
                keys = {(name_among(it.key, names), 0): _key_text(it.value) for it in partitions}
                lacking = {key: value for key, value in keys.items() if key not in stored.members}
                yield from (record | lacking for record in stored.kept)

        rows = cls(union.profile, fields, options, records())
        rows._has_cells = has_cells
        return rows

    def field(self, path: Path) -> FieldDescription | None:
        found, fields = None, self.fields
        for key in path:
            found = dict(zip(keys_of(each.name for each in fields), fields, strict=True)).get(key)
            fields = found.fields if found else ()
        return found

    def values(self, paths: Sequence[Path]) -> Iterator[tuple[Any, ...]]:
        """Can be read once. A field inside an array gives a row for each item, and an empty array one row of nulls."""
        readers = [self._reader(path) for path in paths]
        is_flat = all(len(path) == 1 for path in paths)
        for record in self._records:
            if is_flat:
                yield tuple(read(_member(record, path[0])) for read, path in zip(readers, paths, strict=True))
            else:
                for row in _unnested(record, set(paths), ()):
                    yield tuple(read(row.get(path)) for read, path in zip(readers, paths, strict=True))

    def _reader(self, path: Path) -> Callable[[Any], Any]:
        field, profile = self.field(path), self._profile.root
        assert field
        for key in path:
            profile = profile.members.get(key) or FieldProfile()
        convention = self._convention(field.name, profile)
        read_members = self._members_reader(path, field) if self._has_cells and field.fields else None

        def read(value: Any) -> Any:
            value = read_members(value) if read_members else value
            if isinstance(value, _KeyText):
                return key_value(str(value), field, convention)
            if isinstance(value, str) and self._has_cells:
                value = value.strip()
                if not value or value in convention.nulls:
                    return None
            try:
                return None if value is None else _typed(value, field, convention)
            except (ValueError, OverflowError):  # such as 29 February in a common year
                return str(value)

        return read

    def _members_reader(self, path: Path, field: FieldDescription) -> Callable[[Any], Any]:
        """Types the text inside an object, or inside an array of them."""
        readers = {
            each.name: self._members_reader((*path, (each.name, 0)), each)
            if each.data_type in ("object", "array", "map")
            else self._reader((*path, (each.name, 0)))
            for each in field.fields
        }

        def read(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: readers[name](each) if name in readers else each for name, each in value.items()}
            return list(map(read, value)) if isinstance(value, list) else value

        return read


def _key_text(value: str | None) -> _KeyText | None:
    return None if value is None else _KeyText(value)


def key_value(text: str, field: FieldDescription, convention: Convention) -> Any:
    """Text stays as it is, and a number keeps its digits unless it is declared a float."""
    if field.data_type in ("string", "unknown"):
        return text
    if field.data_type == "binary":  # Delta's PROTOCOL.md, "Partition Value Serialization": a character a byte
        return text.encode("latin-1", "backslashreplace").hex()
    try:
        if field.data_type == "number" and field.native_type in ("float", "double"):
            return float(text)
        if field.data_type == "number" and _PLAIN_NUMBER.fullmatch(text.strip()):
            return Decimal(text)
        if not text.strip() or text.strip() in convention.nulls | SURE_NULLS:
            return None
        value = _typed(text.strip(), field, convention)
    except (ValueError, OverflowError):
        return text
    # Delta's `timestamp` is an instant, as in its files.
    return value.replace(tzinfo=UTC) if field.native_type == "timestamp" and not value.tzinfo else value


def _read_part(part: Part, header_rows: int | None) -> TableProfile | None:
    options = part.options if header_rows is None else replace(part.options, header_rows=header_rows)
    return next(iter(read_records(part.content, part.path.rpartition("/")[2], options, is_part=True)), None)


def _has_cells(profile: TableProfile) -> bool:
    """Whether its values are all text, in which padding means nothing and an empty cell is null."""
    return profile.are_spelled or (profile.dialect is not None and profile.dialect.header_rows is not None)


def _member(record: dict[Any, Any], key: Key) -> Any:
    return record[key] if key in record else record.get(key[0])


def _unnested(value: Any, wanted: set[Path], above: Path) -> list[dict[Path, Any]]:
    if isinstance(value, list):
        return [row for item in value for row in _unnested(item, wanted, above)] or [{}]
    if not isinstance(value, dict):
        return [{}]
    own: dict[Path, Any] = {}
    branches = []
    for path in sorted({path[: len(above) + 1] for path in wanted}):
        own[path] = _member(value, path[-1])
        if below := {each for each in wanted if each[: len(path)] == path != each}:
            branches.append(_unnested(own[path], below, path))
    return [own | {path: cell for row in rows for path, cell in row.items()} for rows in product(*branches)]


def _typed(value: Any, field: FieldDescription, convention: Convention) -> Any:
    """What RDF terms have no Python type for is text: a time in ISO 8601, bytes in hex, and containers in JSON."""
    kind = field.data_type
    if isinstance(value, str):
        value = parsed(value, field, convention)
    elif isinstance(value, int) and kind in ("date", "datetime"):
        value = _since_epoch(value, field.native_type or "")
    if isinstance(value, dict | list) or (kind in ("string", "array", "object") and isinstance(value, int | float)):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if kind == "number" and isinstance(value, int):
        return float(value)
    if kind == "datetime" and type(value) is date:
        return datetime.combine(value, time())
    return value if isinstance(value, int | float | Decimal | date) and kind != "string" else _text(value)


def parsed(text: str, field: FieldDescription, convention: Convention) -> Any:
    match field.data_type:
        case "integer":
            return int(re.sub(r"\D", "", text)) * (-1 if re.search(r"[-−(]", text) else 1)
        case "number":
            return parse_number(text, convention.decimal)
        case "boolean":
            return text.lower() in TRUE_WORDS
        case "date":
            return parse_moment(text, convention.date_order).date()
        case "datetime":
            return parse_moment(text, convention.date_order)
        case "time":
            return parse_time(text)
    return text


def _since_epoch(count: int, native_type: str) -> date:
    """Avro's dates and timestamps, which its reader leaves as numbers."""
    if "timestamp" not in native_type:
        return date(1970, 1, 1) + timedelta(days=count)
    factor = _MICROSECONDS.get(native_type.rpartition("-")[2])
    epoch = datetime(1970, 1, 1, tzinfo=None if "local" in native_type else UTC)
    return epoch + timedelta(microseconds=count * factor if factor else count // 1000)


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{'-' * (value < timedelta())}PT{abs(value).total_seconds():f}".rstrip("0").rstrip(".") + "S"
    return (
        value.hex() if isinstance(value, bytes) else value.isoformat() if isinstance(value, date | time) else str(value)
    )


def logged_table(url: str, listing: Listing) -> LoggedTable:
    """A Delta or Iceberg table with its snapshot. Refuses one whose files do not tell its rows."""
    table = take_logged_tables(url, listing, {}, {}, is_one=True).get("")
    if table is None or (snapshot := table.snapshot) is None:
        reason = next((each.error for each in listing.unreadable if not each.path), "its log is gone")
        raise InvalidInputError(f"{url} cannot be read: {reason}.")
    if len(table.entries) < len(snapshot.files):
        raise InvalidInputError(f"{url} cannot be read: some of its data files are missing, or outside its folder.")
    if not snapshot.is_exact or any(file.deleted for file in snapshot.files.values()):
        raise InvalidInputError(f"{url} marks rows as deleted, and kglake cannot leave those out. {_REWRITE}")
    return table


def logged_rows(url: str, listing: Listing) -> tuple[str, Rows]:
    """The version of a Delta or Iceberg table, and the rows that it has now, under its present column names.

    Raises OSError.
    """
    table = logged_table(url, listing)
    snapshot = table.snapshot
    assert snapshot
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
    keys = {name: _key_text(value) for name, value in values.items()}
    return ({**record, **keys} for record in _renamed(stored.kept, stored, columns))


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
