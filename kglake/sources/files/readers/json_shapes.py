"""Finds the records in a JSON value that is short enough to hold."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import islice
from typing import Any

from kglake.sources.files.profiles.field_names import is_label
from kglake.sources.files.profiles.maps import GUESSED, are_data, may_be_people

WRAPPER_DEPTH = 2
# What web services call the array that a response is about.
RECORD_KEYS = frozenset({"data", "records", "results", "items", "features", "rows", "value", "hits", "docs"})
_FEWEST_KEYED_RECORDS = 20
_KEYS_JUDGED = 100


def records_in(value: dict[str, Any]) -> tuple[list[Any], list[str]]:
    """The records that an object stands for, which may be just itself, and warnings."""
    for shape in (_entries, _split_frame, _columns, _keyed_records):
        if records := shape(value):
            return records, []
    arrays = list(record_arrays(value, 1)) or list(keyed_objects(value, 1))
    if len(arrays) == 1:
        return arrays[0][1], []
    named = [(key, records) for key, records in arrays if key.lower() in RECORD_KEYS]
    if len(named) == 1:
        return named[0][1], [several_arrays(len(arrays), named[0][0])]
    return (_entries_of(value), [GUESSED]) if _may_be_by_person(value) else ([value], [])


def keyed_by_data(first: dict[str, Any]) -> list[str] | None:
    """Going by its first members, whether `records_in` would make a record of each member: its warnings, or None."""
    if _entries(first) or (len(first) > 1 and not _columns(first) and _keyed_records(first)):
        return []
    return [GUESSED] if len(first) >= _FEWEST_KEYED_RECORDS and _may_be_by_person(first) else None


def as_record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"value": value}


def key_name(taken: Container[str]) -> str:
    """For the field that holds each record's key."""
    name = "key"
    while name in taken:
        name = f"_{name}"
    return name


def several_arrays(count: int, chosen: str) -> str:
    which = repr(chosen) if chosen.lower() in RECORD_KEYS else "the longest"  # any other key may be data
    return f"the file holds {count} arrays of records, and only {which} is described"


def is_paged(items: list[Any]) -> bool:
    """Whether an array's items are just a page's details and then its records."""
    return len(items) == 2 and isinstance(items[0], dict) and _is_records(items[1])


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def record_arrays(wrapper: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in wrapper.items():
        if _is_records(value):
            yield key, value
        elif isinstance(value, dict) and depth < WRAPPER_DEPTH:
            yield from record_arrays(value, depth + 1)


def keyed_objects(wrapper: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    """`{"users": {"id1": {"a": 1}, "id2": {"a": 2}}}`"""
    for key, value in wrapper.items():
        if isinstance(value, dict) and holds_keyed_records(value):
            yield key, _with_keys(value)
        elif isinstance(value, dict) and depth < WRAPPER_DEPTH:
            yield from keyed_objects(value, depth + 1)


def holds_keyed_records(value: dict[str, Any]) -> bool:
    is_objects = len(value) > 1 and all(isinstance(each, dict) for each in value.values())
    return is_objects and not _columns(value) and bool(_entries(value) or _keyed_records(value))


def _entries(value: dict[str, Any]) -> list[Any]:
    """`{"ada@example.org": 1, "bob@example.org": 2}`: keys that are plainly data, whatever they hold."""
    return _entries_of(value) if are_data(list(islice(value, _KEYS_JUDGED))) else []


def _entries_of(value: dict[str, Any]) -> list[Any]:
    return _with_keys({key: as_record(each) for key, each in value.items()})


def _may_be_by_person(value: dict[str, Any]) -> bool:
    """`{"Quixote": 1, "Medlar": 2}`: keys that all hold the same kind, and are no usual names of fields."""
    first = dict(islice(value.items(), _KEYS_JUDGED))
    kinds = {float if type(each) is int else type(each) for each in first.values() if each is not None}
    if len(kinds) != 1:
        return False
    is_surnames = len(first) > 1 and all(key.isalpha() and key.istitle() and not is_label(key) for key in first)
    return is_surnames or may_be_people({key: each if isinstance(each, dict) else () for key, each in first.items()})


def _split_frame(value: dict[str, Any]) -> list[Any]:
    """`{"columns": ["a", "b"], "data": [[1, 2]]}`"""
    names, rows = value.get("columns"), value.get("data", value.get("rows"))
    if not (isinstance(names, list) and isinstance(rows, list) and all(isinstance(name, str) for name in names)):
        return []
    if len(set(names)) < len(names) or not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return []
    return [dict(zip(names, row, strict=True)) for row in rows]


def _columns(value: dict[str, Any]) -> list[Any]:
    """`{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}`, as pandas writes, or `{"a": [1, 2], "b": [3, 4]}`."""
    columns = list(value.values())
    first = columns[0] if columns else None
    if isinstance(first, dict) and all(map(str.isdecimal, first)) and not all(map(str.isdecimal, value)):
        if not all(isinstance(column, dict) and column.keys() == first.keys() for column in columns):
            return []
        return [{name: column[row] for name, column in value.items()} for row in first]
    if not isinstance(first, list) or min(len(columns), len(first)) < 2:
        return []
    if not all(
        isinstance(column, list) and len(column) == len(first) and not _is_records(column) for column in columns
    ):
        return []
    return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _keyed_records(value: dict[str, Any]) -> list[Any]:
    """`{"id1": {"a": 1}, "id2": {"a": 2}}`: objects with a member in common, under many keys or under numbers."""
    records = list(value.values())
    if len(records) < (2 if all(map(str.isdecimal, value)) else _FEWEST_KEYED_RECORDS):
        return []
    if not all(isinstance(record, dict) for record in records) or not set(records[0]).intersection(*records):
        return []
    return _with_keys(value)


def _with_keys(records: dict[str, dict[str, Any]]) -> list[Any]:
    name = key_name(set[str]().union(*records.values()))
    return [{name: key, **record} for key, record in records.items()]
