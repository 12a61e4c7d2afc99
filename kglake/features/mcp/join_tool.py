"""The tool `joins`: the fields by which tables join, and a way from one table to another."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kglake.features.mcp.answers import Answer, name
from kglake.features.mcp.catalog_tools import all_fields
from kglake.features.mcp.tools import Ref, tool
from kglake.lake import Lake
from kglake.wording import count

if TYPE_CHECKING:
    from kglake import SimilarField

_MOST_JOINS, _MOST_STEPS, _MOST_TABLES = 200, 3, 25
_UNCOMPARED = (
    "Fields that are or may be sensitive are not compared by value, so a join on one shows only as a foreign key."
)


class _Joins:
    """Looks up the joins of tables, and gathers the warnings that come with them."""

    def __init__(self, lake: Lake) -> None:
        self._lake, self.warnings = lake, list[str]()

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
        return next((it for it in reversed(self._lake.show(ref).within) if ref.startswith(f"{it}#")), ref)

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


def _join(it: SimilarField) -> str:
    evidence = (
        "foreign key" if it.is_foreign_key else f"a guess: {it.score:.0%} of the first's values are in the second"
    )
    return f"{name(it.field)} = {name(it.ref)}; {evidence}"


@tool()
def joins(lake: Lake, ref: Ref, to: Ref = "") -> Answer:
    """Say how a table or field joins with other tables: by foreign keys, and by fields that share values. With `to`,
    give a way to that table, through up to two others.
    """
    finder, start = _Joins(lake), lake.show(ref)
    if not to:
        rows = list(map(_join, finder.of(start.ref)))
        return Answer(f"{name(start.ref)} has {count(len(rows), 'known join')}.", rows, [*finder.warnings, _UNCOMPARED])
    target = lake.show(to)
    if way := finder.way(start.ref, target.ref):
        heading = f"{name(start.ref)} joins {name(target.ref)} by these fields, in this order."
        return Answer(heading, list(map(_join, way)), [] if all(it.is_foreign_key for it in way) else [_UNCOMPARED])
    theirs = {it.name.casefold(): it for it in (target, *all_fields(target)) if it.name and "field" in it.kinds}
    rows = [
        f"{name(it.ref)} = {name(other.ref)}; only the names are alike"
        for it in (start, *all_fields(start))
        if "field" in it.kinds and (other := theirs.get((it.name or "").casefold()))
    ]
    heading = f"No join from {name(start.ref)} to {name(target.ref)} is known within {_MOST_STEPS} steps."
    return Answer(heading, rows, [_UNCOMPARED, *finder.warnings])
