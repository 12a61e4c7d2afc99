"""The tool `joins`: the fields by which tables join, and a way from one table to another."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from kglake.features.mcp.answers import Answer, name, names
from kglake.features.mcp.catalog_tools import all_fields
from kglake.features.mcp.tools import Ref, tool
from kglake.lake import Lake
from kglake.wording import count

if TYPE_CHECKING:
    from kglake import Resource, SimilarField

_MOST_JOINS, _MOST_STEPS, _MOST_TABLES = 200, 3, 25
_UNCOMPARED = (
    "Fields that are or may be sensitive are not compared by value, so a join on one shows only as a foreign key."
)


class _Joins:
    """Looks up the joins of tables, and gathers the warnings that come with them."""

    def __init__(self, lake: Lake) -> None:
        self._lake, self.warnings = lake, list[str]()
        self._show = cache(lake.show)

    def of(self, ref: str) -> tuple[SimilarField, ...]:
        found = self._lake.similar(ref, topics=False, limit=_MOST_JOINS)
        self.warnings += found.warnings
        if len(found.joinable) == _MOST_JOINS:
            self.warnings.append(f"Only the best {_MOST_JOINS} joins of {name(ref)} were used. Ask about one field.")
        return found.joinable

    def table_of(self, ref: str) -> str:
        if ref.count("#") == 1:
            return ref.partition("#")[0]
        # A file's name can have the sign too.
        return next((it for it in reversed(self._show(ref).within) if ref.startswith(f"{it}#")), ref)

    def way(self, start: str, target: str) -> list[SimilarField]:
        """A shortest chain of tables, with all the joins of each step."""
        queue: list[tuple[str, int, list[SimilarField]]] = [(start, 1, [])]
        seen = {self.table_of(start)}
        for number, (table, steps, way) in enumerate(queue):  # grows as it is walked
            if number == _MOST_TABLES:
                self.warnings.append(f"The search ended after {number} tables. Ask about a table that may lie between.")
                break
            by_table: dict[str, list[SimilarField]] = {}
            for each in self.of(table):
                by_table.setdefault(self.table_of(each.ref), []).append(each)
            if last := [it for other, found in by_table.items() for it in found if target in (other, it.ref)]:
                return way + last
            if steps < _MOST_STEPS:
                queue += [(other, steps + 1, way + found) for other, found in by_table.items() if other not in seen]
                seen.update(by_table)
        return []

    def _foreign_key(self, one: str, other: str) -> str:
        """Two rows between the same tables may be two ways to join, or the halves of one. The primary key tells."""
        fields = {it.ref: it for it in all_fields(self._show(self.table_of(one)))}
        target = other if one in fields and other in fields[one].references else one
        key = [it for it in all_fields(self._show(self.table_of(target))) if it.in_primary_key]
        if target not in {it.ref for it in key}:
            return "foreign key, perhaps one part of a longer one"
        if len(key) == 1:
            return "foreign key, whole by itself"
        return f"foreign key, one part of the key ({names(it.name for it in key)}), so join on all parts"

    def row(self, it: SimilarField) -> str:
        guess = f"a guess: {it.score:.0%} of the first's values are in the second"
        return (
            f"{name(it.field)} = {name(it.ref)}; {self._foreign_key(it.field, it.ref) if it.is_foreign_key else guess}"
        )

    def with_itself(self, start: Resource) -> list[str]:
        """The foreign keys within one table, which `similar` leaves out."""
        table, fields = self.table_of(start.ref), (start, *all_fields(start))
        keys = {(it.ref, other) for it in fields for other in it.references}
        keys.update((other, it.ref) for it in fields for other in it.referenced_by)
        return [
            f"{name(one)} = {name(other)}; {self._foreign_key(one, other)}"
            for one, other in sorted(keys)
            if self.table_of(one) == self.table_of(other) == table
        ]


@tool()
def joins(lake: Lake, ref: Ref, to: Ref = "") -> Answer:
    """Say how a table or field joins with other tables: by foreign keys, and by fields that share values. With `to`,
    give a way to that table, through up to two others.
    """
    finder, start = _Joins(lake), lake.show(ref)
    if not to:
        rows = [*finder.with_itself(start), *map(finder.row, finder.of(start.ref))]
        return Answer(f"{name(start.ref)} has {count(len(rows), 'known join')}.", rows, [*finder.warnings, _UNCOMPARED])
    target = lake.show(to)
    if (table := finder.table_of(start.ref)) == finder.table_of(target.ref):
        rows = finder.with_itself(start)
        return Answer(f"{name(table)} has {count(len(rows), 'known join')} with itself.", rows)
    if way := finder.way(start.ref, target.ref):
        heading = f"{name(start.ref)} joins {name(target.ref)} by these steps, in order. A step can have several ways."
        warnings = [] if all(it.is_foreign_key for it in way) else [_UNCOMPARED]
        return Answer(heading, list(map(finder.row, way)), warnings)
    theirs = {it.name.casefold(): it for it in (target, *all_fields(target)) if it.name and "field" in it.kinds}
    rows = [
        f"{name(it.ref)} = {name(other.ref)}; only the names are alike"
        for it in (start, *all_fields(start))
        if "field" in it.kinds and (other := theirs.get((it.name or "").casefold()))
    ]
    heading = f"No join from {name(start.ref)} to {name(target.ref)} is known within {_MOST_STEPS} steps."
    return Answer(heading, rows, [_UNCOMPARED, *finder.warnings])
