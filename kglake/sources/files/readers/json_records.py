"""Finds and profiles the records in JSON and JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from kglake.errors import InvalidInputError
from kglake.io.text import TextStream
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.limits import MAX_RECORD_CHARS, too_deep
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.maps import fold_maps
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.profiles.python_values import RecordProfiler
from kglake.sources.files.readers.json_cursor import BLOCK, DECODER, JsonCursor, RecordTooLongError
from kglake.sources.files.readers.json_shapes import (
    RECORD_KEYS,
    WRAPPER_DEPTH,
    as_record,
    holds_keyed_records,
    is_paged,
    key_name,
    keyed_by_data,
    keyed_objects,
    record_arrays,
    records_in,
    several_arrays,
)

_MAX_WRAPPER_KEYS = 1000
_KEY = "\0key"


class _Cursor(JsonCursor):
    def __init__(self, source: TextStream, keep: bool) -> None:
        super().__init__(source)
        self.keep = keep


def read_json(stream: BinaryIO, options: ReadOptions, *, keep: bool = False) -> TableProfile | None:
    """An array of records, an object that wraps one, a single object, or several objects in a row."""
    source = TextStream(stream, options.encoding, lenient=True)
    cursor = _Cursor(source, keep)
    first = cursor.peek()
    if not first:
        return TableProfile(warnings=["the file has no rows"])
    if first in "/`":
        raise cursor.error("comments and code fences are not allowed")
    if first == "{":
        table = _read_object(cursor)
    elif first == "[":
        table = _read_array(cursor)
    else:
        cursor.value()
        table = None
    if cursor.peek():
        raise cursor.error("more text follows the value; if each line is a record, name the file .jsonl")
    if table is not None:
        table.dialect = Dialect(encoding=source.encoding)
        table.warnings[:0] = source.warnings + fold_maps(table.root)
    return table


def read_json_lines(stream: BinaryIO, options: ReadOptions, *, keep: bool = False) -> TableProfile:
    """One record a line. Lines that are not JSON are left out, with a warning."""
    source = TextStream(stream, options.encoding, lenient=True)
    profiler = RecordProfiler(FieldProfile(), keep=keep)
    number = bad = 0
    first_fault = ""
    for lines in line_batches(source):
        records = []
        for line in lines:
            number += 1
            try:
                if line := line.strip():
                    records.append(DECODER.decode(line))
            except json.JSONDecodeError as error:
                bad += 1
                first_fault = first_fault or f"line {number}, column {error.colno}: {error.msg.lower()}"
            except RecursionError:
                raise too_deep() from None
        profiler.add(records)
        if bad > profiler.root.records and (bad > 100 or source.at_end):
            raise InvalidInputError(f"invalid JSON Lines at {first_fault}; if it is one JSON value, name it .json")
    warnings = [f"{bad:,} line(s) are not JSON and were not counted, first at {first_fault}"] if bad else []
    warnings += fold_maps(profiler.root)
    return TableProfile(profiler.root, Dialect(encoding=source.encoding), warnings=source.warnings + warnings)


def line_batches(source: TextStream) -> Iterator[list[str]]:
    rest = ""
    while text := source.read(BLOCK):
        text = rest + text
        # A final \r may be half of a line end.
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        rest = text[end:]
        if len(rest) > MAX_RECORD_CHARS:
            raise RecordTooLongError
        lines = text[:end].replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1]
        yield [*lines, rest.rstrip("\r")] if source.at_end and rest else lines
        if source.at_end:
            return
    yield [rest.rstrip("\r")] if rest else []


def _read_array(cursor: _Cursor) -> TableProfile:
    items = cursor.items()
    first = list(islice(items, 3))
    return TableProfile(_profile(first[1] if is_paged(first) else chain(first, items), cursor))


def _read_object(cursor: _Cursor) -> TableProfile:
    try:
        first = cursor.value()
    except RecordTooLongError:
        warnings = keyed_by_data(cursor.first_members(_MAX_WRAPPER_KEYS))
        return _read_long_wrapper(cursor) if warnings is None else TableProfile(_keyed(cursor), warnings=warnings)
    if cursor.peek():
        return TableProfile(_profile(chain([first], _values(cursor)), cursor))
    records, warnings = records_in(first)
    return TableProfile(_profile(records, cursor), warnings=warnings)


def _keyed(cursor: _Cursor) -> FieldProfile:
    """A record for each member. The keys' field is named last, since any record may have the usual name."""
    root = _profile(({_KEY: key, **as_record(cursor.value())} for key in cursor.keys()), cursor)  # noqa: SIM118
    name = key_name({name for name, _ in root.members})
    root.members = {(name, 0): root.members.pop((_KEY, 0)), **root.members}
    root.kept = ({name: record.pop(_KEY), **record} for record in root.kept)
    return root


def _values(cursor: _Cursor) -> Iterator[Any]:
    while cursor.peek():
        yield cursor.value()


def _read_long_wrapper(cursor: _Cursor) -> TableProfile:
    """An object too long to be a record is read as a wrapper, and its main array of records as the table."""
    best: tuple[str, FieldProfile] | None = None
    arrays = 0
    for keys, (key, root) in enumerate(_streamed_members(cursor, 1)):
        if keys > _MAX_WRAPPER_KEYS:
            raise RecordTooLongError
        if root is not None:
            arrays += 1
            if best is None or _rank(key, root) > _rank(*best):
                best = key, root
    if best is None:
        raise RecordTooLongError
    return TableProfile(best[1], warnings=[several_arrays(arrays, best[0])] if arrays > 1 else [])


def _rank(key: str, root: FieldProfile) -> tuple[bool, int]:
    return key.lower() in RECORD_KEYS, root.records


def _streamed_members(cursor: _Cursor, depth: int) -> Iterator[tuple[str, FieldProfile | None]]:
    for key in cursor.keys():  # noqa: SIM118
        root = None
        if cursor.peek() == "[":
            items = cursor.items()
            first = next(items, None)
            if isinstance(first, dict):
                root = _profile(chain([first], items), cursor)
            for _ in items:
                pass
        elif cursor.peek() == "{":
            yield from _inner_object(cursor, key, depth)
        else:
            cursor.value()
        yield key, root


def _inner_object(cursor: _Cursor, key: str, depth: int) -> Iterator[tuple[str, FieldProfile | None]]:
    try:
        held = {key: cursor.value()}
    except RecordTooLongError:
        if holds_keyed_records(cursor.first_members(_MAX_WRAPPER_KEYS)):
            yield key, _keyed(cursor)
        elif depth < WRAPPER_DEPTH:
            yield from _streamed_members(cursor, depth + 1)
        else:
            raise
    else:
        for name, records in list(record_arrays(held, depth)) or keyed_objects(held, depth):
            yield name, _profile(records, cursor)


def _profile(records: Iterable[Any], cursor: _Cursor) -> FieldProfile:
    profiler = RecordProfiler(FieldProfile(), keep=cursor.keep)
    batch = []
    start = cursor.offset
    for record in records:
        batch.append(record)
        if cursor.offset - start > BLOCK:
            profiler.add(batch)
            batch, start = [], cursor.offset
    if batch:
        profiler.add(batch)
    return profiler.root
