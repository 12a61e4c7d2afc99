"""What tracing SQL finds, before any of it is stored."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from kglake.model.annotations import Annotation
from kglake.model.refs import fold
from kglake.store.terms import Term

Name: TypeAlias = tuple[str, ...]
Use: TypeAlias = Literal["copy", "value", "hashed", "indirect"]
_STRENGTH: tuple[Use, ...] = ("copy", "value", "hashed", "indirect")
_FILE = re.compile(r"(?i)^[^/]*/.*[./*]|^/|.\.(?:[ct]sv|parquet|orc|avro|xlsx|(?:nd)?jsonl?)(?:\.\w+)?$")


def is_file(name: Name) -> bool:
    """Whether it is a path or a URL. A bare `dir/name` could as well be a table's quoted name."""
    return len(name) == 1 and bool(_FILE.search(name[0]))


@dataclass(frozen=True)
class Table:
    """A cataloged table has a `term`, and an external one a `path`. An ambiguous name has neither.

    `sql_names` are set where SQL does not say where the table is.
    """

    name: str = field(compare=False)
    term: Term | None = None
    path: str | None = None
    sql_names: Name = field(default=(), compare=False)
    is_temporary: bool = False


@dataclass(frozen=True)
class Source:
    """A column, or a field nested in one, and how it is used."""

    table: Table
    steps: Name
    use: Use = "copy"


Value: TypeAlias = frozenset[Source]
Column: TypeAlias = tuple[str, Value]
NOTHING: Value = frozenset()


def stronger(one: Use, other: Use) -> Use:
    return max(one, other, key=_STRENGTH.index)


def used(value: Value, use: Use) -> Value:
    return frozenset(Source(each.table, each.steps, stronger(each.use, use)) for each in value)


@dataclass(frozen=True)
class Relation:
    """The result of a query. It also has all those columns of the tables in `rest` that are not known by name.

    A function's result has columns of any name, each with the value `anything`.
    """

    columns: tuple[Column, ...] = ()
    rest: frozenset[Table] = frozenset()
    indirect: Value = NOTHING
    anything: Value | None = None

    def named(self, name: str) -> Value | None:
        wanted = fold(name)
        found = [value for each, value in self.columns if fold(each) == wanted]
        return NOTHING.union(*found) if found else None

    def guessed(self, name: str) -> Value:
        return frozenset(Source(table, (name,)) for table in self.rest) | (self.anything or NOTHING)

    @property
    def values(self) -> Value:
        return NOTHING.union(*(value for _, value in self.columns))


@dataclass(frozen=True)
class Write:
    """What one statement puts in a table."""

    kind: str
    target: Table
    result: Relation
    reads: frozenset[Table]


@dataclass(frozen=True)
class SqlProblem:
    """Something that gave no lineage, or only part of it. `place` is a file and line, a dbt node or a table's name."""

    place: str
    reason: str


@dataclass
class Findings:
    """The writes of each pipeline, and what is said of tables and, by name, of their columns."""

    pipelines: dict[str, list[Write]] = field(default_factory=dict)
    said: list[tuple[Table, str | None, Annotation]] = field(default_factory=list)
    problems: list[SqlProblem] = field(default_factory=list)

    def note(self, place: str, reason: str) -> None:
        self.problems.append(SqlProblem(place, reason.encode(errors="replace").decode()[:500]))
