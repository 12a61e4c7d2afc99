"""What a database's own catalog says, in one form for all systems."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from kglake.sources.files.descriptions import DataType, TableKind

# Whether a schema is asked for.
Wanted = Callable[[str], bool]

_FAMILIES: dict[DataType, str] = {
    "array": r".*\]$|array|list\b",
    "map": r"map\b|hstore",
    "object": r"struct|row\b|record|object|variant|jsonb?\b|super\b",
    "boolean": r"bool",
    "duration": r"interval",
    "integer": r"(unsigned |u)?(tiny|small|medium|big ?|huge|byte|var)?int(eger|\d+)?\b|\w*serial|year\b|oid\b",
    "number": r"(big)?(numeric|decimal)|dec\b|number|bignum|float|double|real\b|(small)?money",
    "datetime": r"timestamp|(small)?datetime",
    "date": r"date\b",
    "time": r"time(tz|_ns)?\b",
    "binary": r"(tiny|medium|long)?blob|(var)?binary|bytea|bytes|image|(var)?bit\b",
    "string": r"(national |native |varying |n|bp)?(var)?char|(tiny|medium|long|n|ci)?text|n?clob|string|enum|set\b|uuid"
    r"|uniqueidentifier|xml|inet|cidr|macaddr|name\b",
}


@lru_cache(maxsize=1024)
def family(native_type: str) -> DataType:
    """The kind of values that a column of this type holds."""
    return next((kind for kind, pattern in _FAMILIES.items() if re.match(pattern, native_type, re.I | re.S)), "unknown")


@dataclass
class Column:
    """`id` outlasts a rename. `references` has the schema, the table and the column of each foreign key."""

    name: str
    native_type: str
    data_type: DataType
    not_null: bool
    comment: str | None = None
    id: str | None = None
    in_primary_key: bool = False
    is_partition_key: bool = False
    references: set[tuple[str, str, str]] = field(default_factory=set)


@dataclass(frozen=True)
class Partition:
    """`schema` is set if it is a table in its own right. `bound` says which rows it takes."""

    schema: str | None
    name: str
    key: str
    bound: str | None


@dataclass
class Listed:
    """A table or a view. `rows` is an estimate. With an `error`, its columns are not known."""

    schema: str
    name: str
    kind: TableKind
    comment: str | None = None
    rows: int | None = None
    definition: str | None = None
    error: str | None = None
    has_own_rows: bool = False  # whether reading it runs no query, and asks no other system
    columns: dict[str, Column] = field(default_factory=dict)
    partitions: list[Partition] = field(default_factory=list)

    def add(self, column: Column) -> None:
        self.columns[column.name] = column


@dataclass
class Listing:
    """`unreadable` has the reason for each schema whose tables are not known."""

    tables: list[Listed]
    unreadable: dict[str, str] = field(default_factory=dict)
