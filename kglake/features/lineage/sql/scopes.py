"""What names mean at one place in a statement.

sqlglot's scopes resolve a column only against a full schema, and a catalog often lacks one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kglake.features.lineage.sql.values import Column, Relation, Source, Table, Value, either
from kglake.model.refs import fold


@dataclass
class Scope:
    """`bases` holds the tables among the `sources`, by alias. `aliases` are those of the select list so far."""

    ctes: Mapping[str, Relation] = field(default_factory=dict)
    outer: Scope | None = None
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    bases: dict[str, Table] = field(default_factory=dict)
    star: list[Column] = field(default_factory=list)
    aliases: dict[str, Value] = field(default_factory=dict)
    indirect: set[Source] = field(default_factory=set)
    clause: str = "select"
    parameters: Mapping[str, Value] = field(default_factory=dict)  # of a lambda
    chosen: Value | None = None  # the column that DuckDB's COLUMNS(…) stands for at the moment

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def source(self, alias: str) -> Relation | None:
        """Tables of two schemas can have one name. It then stands for either."""
        alias = fold(alias)
        found = [relation for each, relation in self.sources if each == alias]
        if len(found) < 2:
            return found[0] if found else None
        columns = tuple(column for each in found for column in each.columns)
        return Relation(columns, frozenset(table for each in found for table in each.rest))

    def listed(self, name: str) -> Value | None:
        """The column of that name, among those that the sources are known to have."""
        found = [value for _, each in self.sources if (value := each.named(name)) is not None]
        return (found[0] if len(found) == 1 else either(*found)) if found else None
