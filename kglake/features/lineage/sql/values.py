"""What tracing SQL finds, before any of it is stored."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from kglake.model.annotations import Annotation
from kglake.model.refs import fold
from kglake.store.terms import Term

Name: TypeAlias = tuple[str, ...]
# What is "picked", as by COALESCE or UNNEST, is no plain copy, but keeps its members.
Use: TypeAlias = Literal["copy", "picked", "value", "hashed", "indirect"]
_STRENGTH: dict[Use, int] = {"copy": 0, "picked": 1, "value": 2, "hashed": 3, "indirect": 4}
Slot: TypeAlias = tuple[int, str]  # the position and name of a struct's member
ELEMENT: Slot = (-1, "")  # any element of a list
_FILE = re.compile(r"(?i)^[^/]*/.*[./*]|^/|.\.(?:[ct]sv|parquet|orc|avro|xlsx|(?:nd)?jsonl?)(?:\.\w+)?$")


class ExactName(str):
    """A name that a database has spelled itself, so that its case tells it from another."""


def is_file(name: Name) -> bool:
    """Whether it is a path or a URL. A bare `dir/name` could as well be a table's quoted name."""
    return len(name) == 1 and bool(_FILE.search(name[0]))


@dataclass(frozen=True)
class Table:
    """A cataloged table has a `term`, and an external one a `path`. An ambiguous name has neither.

    `sql_names` are set where SQL does not say where the table is. A pattern for the files of several tables has
    neither too, and those are its `matches`.
    """

    name: str = field(compare=False)
    term: Term | None = None
    path: str | None = None
    sql_names: Name = field(default=(), compare=False)
    is_temporary: bool = False
    matches: tuple[Table, ...] = ()


class Source(NamedTuple):
    """A column, or a field nested in one, and how it is used. An empty step leads into a list.

    `into` says where it lies within a struct or list that the query builds.
    """

    table: Table
    steps: Name
    use: Use = "copy"
    into: tuple[Slot, ...] = ()


Value: TypeAlias = frozenset[Source]
Column: TypeAlias = tuple[str, Value]
NOTHING: Value = frozenset()
NOWHERE = Table("", is_temporary=True)  # the source of a member that holds a constant


def stronger(one: Use, other: Use) -> Use:
    return one if _STRENGTH[one] >= _STRENGTH[other] else other


def used(value: Value, use: Use) -> Value:
    """Any use beyond picking may rearrange a struct, so the result has no members."""
    if use == "copy":
        return value
    if use == "picked":
        return frozenset(each._replace(use=use) if each.use == "copy" else each for each in value)
    return frozenset(Source(it.table, it.steps, stronger(it.use, use)) for it in value if it.table is not NOWHERE)


def _slots(source: Source) -> tuple[Slot, ...]:
    return tuple(each for each in source.into if each != ELEMENT)


def either(*values: Value) -> Value:
    """One of several values. Some databases match structs by position, so if their members are unlike,
    each member of the first holds all of them.
    """
    merged = NOTHING.union(*values)
    if not any(each.into for each in merged):
        return merged
    shapes = {frozenset(_slots(it) for it in value if it.use != "indirect") for value in values} - {frozenset()}
    if len(shapes) <= 1:
        return merged
    first = next(value for value in values if any(map(_slots, value)))
    return used(merged, "value") | {Source(NOWHERE, (), into=each.into) for each in first if each.into}


def placed_in(slot: Slot, value: Value) -> Value:
    """As a part of a struct or a list."""
    sources = [*value, *[Source(NOWHERE, ())] * all(each.use == "indirect" for each in value)]
    return frozenset(it if it.use == "indirect" else it._replace(into=(slot, *it.into)) for it in sources)


def struct_of(members: Iterable[Column]) -> Value:
    return NOTHING.union(*(placed_in((at, name), value) for at, (name, value) in enumerate(members)))


def member(value: Value, name: str) -> Value:
    """One member of a struct, or of each struct in a list. If a built struct has none of that name, it is all of it."""
    wanted, found, built, is_matched = fold(name), set[Source](), set[Source](), False
    for each in value:
        at = next((at for at, slot in enumerate(each.into) if slot != ELEMENT), None)
        if at is None:
            has_members = each.use in ("copy", "picked") and each.steps
            found.add(each._replace(steps=(*each.steps, name)) if has_members else each)
        elif fold(each.into[at][1]) == wanted:
            found.add(each._replace(into=each.into[:at] + each.into[at + 1 :]))
            is_matched = True
        else:
            built.add(each)
    return frozenset(found if is_matched else found | built)


def element(value: Value) -> Value:
    """Any element of a list. A struct that is taken apart like a list gives any of its members."""
    found = set[Source]()
    for each in used(value, "picked"):
        if each.into[:1] == (ELEMENT,):
            found.add(each._replace(into=each.into[1:]))
        elif each.into:
            found |= used(frozenset([each]), "value")
        else:
            found.add(each._replace(steps=(*each.steps, "")) if each.use == "picked" and each.steps else each)
    return frozenset(found)


@dataclass(frozen=True)
class Relation:
    """The result of a query. It also has all those columns of the tables in `rest` that are not known by name, but
    for the folded names in `without`.

    A function's result has columns of any name, which are the members of `anything`. It `is_open` if `*` gives some
    that are not listed.
    """

    columns: tuple[Column, ...] = ()
    rest: frozenset[Table] = frozenset()
    indirect: Value = NOTHING
    anything: Value | None = None
    is_open: bool = False
    without: frozenset[str] = frozenset()

    def _keyed(self, key_of: Callable[[str], str]) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for name, value in self.columns:
            key = key_of(name)
            found[key] = either(found[key], value) if key in found else value
        return found

    @cached_property
    def _by_name(self) -> dict[str, Value]:
        return self._keyed(fold)

    @cached_property
    def _by_exact_name(self) -> dict[str, Value]:
        return self._keyed(str)

    def named(self, name: str) -> Value | None:
        if isinstance(name, ExactName) and name in self._by_exact_name:
            return self._by_exact_name[name]
        return self._by_name.get(fold(name))

    def guessed(self, name: str) -> Value:
        return either(frozenset(Source(table, (name,)) for table in self.rest), member(self.anything or NOTHING, name))

    def column(self, name: str) -> Value:
        return self.guessed(name) if (value := self.named(name)) is None else value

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


def redirected(write: Write, old: Table, new: Table) -> Write:
    """It reads `new` wherever it read `old`."""

    def moved(value: Value) -> Value:
        return frozenset(each._replace(table=new) if each.table == old else each for each in value)

    def among(tables: frozenset[Table]) -> frozenset[Table]:
        return frozenset(new if each == old else each for each in tables)

    rows = write.result
    columns = tuple((name, moved(value)) for name, value in rows.columns)
    rows = replace(rows, columns=columns, rest=among(rows.rest), indirect=moved(rows.indirect))
    return replace(
        write, result=replace(rows, anything=rows.anything and moved(rows.anything)), reads=among(write.reads)
    )


@dataclass(frozen=True)
class SqlProblem:
    """Something that gave no lineage, or only part of it. `place` is a file and line, a dbt node or a table's name."""

    place: str
    reason: str


Topic: TypeAlias = Literal["made", "type", "kind", "comment", "key", "references"]


@dataclass
class Declared:
    """What DDL says. `facts` are by table and folded column, each with the pipeline that said it."""

    facts: dict[Table, dict[str, dict[Topic, tuple[str, object]]]] = field(default_factory=lambda: defaultdict(dict))
    constraints: dict[tuple[Table, str], tuple[Topic, Name]] = field(default_factory=dict)
    members: dict[Table, list[Name]] = field(default_factory=dict)  # the paths into columns that a query made
    dropped: set[Table] = field(default_factory=set)
    dropped_columns: set[tuple[Table, str]] = field(default_factory=set)


@dataclass
class Findings:
    """The writes of each pipeline, and what is said of tables and, by name, of their columns."""

    pipelines: dict[str, list[Write]] = field(default_factory=dict)
    said: list[tuple[Table, str | None, Annotation]] = field(default_factory=list)
    problems: list[SqlProblem] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # the files that are no text, and why
    scripts: dict[str, str] = field(default_factory=dict)  # the pipeline of each file
    # For a problem's place in a script: the pipeline, the line, and the tables that the statement names.
    statements: dict[str, tuple[str, int, set[Table]]] = field(default_factory=dict)
    declared: Declared = field(default_factory=Declared)

    def note(self, place: str, reason: str) -> None:
        self.problems.append(SqlProblem(place, reason.encode(errors="replace").decode()[:500]))
