"""Reads a database's table into Arrow. It has the members of `OpenTable`, which does that for files."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import pyarrow as pa
from sqlglot import exp

from kglake.errors import InvalidInputError
from kglake.sources.databases.connections import Database
from kglake.sources.files.descriptions import FieldDescription
from kglake.sources.files.profiles.profile import Key, keys_of
from kglake.sources.files.text_columns import ARROW_TYPES, array_as, cast_to_first


@dataclass
class DatabaseRows:
    database: Database
    names: Sequence[str]
    fields: Sequence[FieldDescription]
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.keys = keys_of(each.name for each in self.fields)

    def read(
        self,
        keys: Sequence[Key],
        *,
        limit: int | None = None,
        partition: Mapping[Key, Collection[object]] | None = None,
    ) -> pa.Table:
        def column(key: Key) -> exp.Column:
            return exp.column(key[0], "t", quoted=True)  # SQLite would take a missing column, unqualified, for a text

        table = exp.table_(self.names[-1], db=self.names[-2], quoted=True, alias=exp.to_identifier("t", quoted=True))
        query = exp.select(*map(column, keys)).from_(table)
        for key, values in (partition or {}).items():
            try:
                tests = [
                    column(key).is_(exp.null()) if it is None else column(key).eq(exp.convert(it)) for it in values
                ]
            except ValueError:
                raise InvalidInputError(f"The values for {key[0]!r} must be texts, numbers or dates.") from None
            query = query.where(exp.or_(*tests) if tests else exp.convert(1).eq(0))
        sql = (query if limit is None else query.limit(limit)).sql(self.database.dialect)
        if self.database.system == "duckdb":
            with self.database.failures():
                return pa.table(self.database.driver.sql(sql))
        rows, fields = self.database.rows(sql), dict(zip(self.keys, self.fields, strict=True))
        columns = [_column(fields[key], [row[at] for row in rows]) for at, key in enumerate(keys)]
        return pa.table(columns, [name for name, _ in keys])


def _column(field: FieldDescription, values: list[Any]) -> pa.Array:
    """SQLite keeps dates as text, and both it and MySQL keep truth values as numbers."""
    kind = field.data_type
    plain = [str(it) if isinstance(it, UUID) else bytes(it) if isinstance(it, memoryview) else it for it in values]
    if kind == "boolean" and all(each in (0, 1, None) for each in plain):
        plain = [None if each is None else bool(each) for each in plain]
    array = array_as(kind, plain)
    if array.type == pa.string() and kind in ("date", "datetime"):
        kinds = [ARROW_TYPES[kind], pa.timestamp("us"), pa.timestamp("us", "UTC")]
        return array if (found := cast_to_first(array, kinds)) is None else found
    if kind == "number" and pa.types.is_integer(array.type):
        with suppress(pa.ArrowInvalid):  # beyond what a float holds exactly
            return array.cast(pa.float64())
    return array
