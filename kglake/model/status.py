"""A table's status, certified or deprecated, and the deprecated tables that something is made from.

The term is `kgl:tableStatus`, because `kgl:status` is that of a managed file, which can be the same resource.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from kglake.model.facts import Facts
from kglake.model.owners import holder_of
from kglake.model.refs import ref_of
from kglake.store.marks import Asserted
from kglake.store.plan_edges import EDGES
from kglake.store.terms import Term, is_literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, PLAN, PROV


@dataclass(frozen=True)
class TableStatus:
    """The status of the table at `ref`. A deprecated one can have the day `on` which it ends, and a `successor`."""

    ref: str
    state: Literal["certified", "deprecated"]
    on: date | None = None
    successor: str | None = None
    note: str | None = None

    def __str__(self) -> str:
        day, advice = f" as of {self.on}" * bool(self.on), f" Use {self.successor} instead." * bool(self.successor)
        note = f": {self.note.rstrip('.')}" if self.note else ""
        return f"{self.ref} is {self.state}{day}{note}.{advice}"


def state_among(values: Iterable[Term]) -> Literal["certified", "deprecated"] | None:
    """Of the values of `kgl:tableStatus`."""
    held = set(values)
    return "deprecated" if KGL.Deprecated in held else "certified" if KGL.Certified in held else None


def status_of(view: View, table: Term) -> TableStatus | None:
    if not (state := state_among(view.objects(table, KGL.tableStatus))):
        return None
    facts, ref = Facts(view, table), ref_of(view, table)
    if state == "certified":
        return TableStatus(ref, state, note=facts.get(KGL.statusNote))
    successor = min(facts.values[KGL.successor], default=None)
    on, note = facts.get(KGL.deprecatedOn, date), facts.get(KGL.statusNote)
    return TableStatus(ref, state, on, successor and ref_of(view, successor), note)


def deprecated_among(view: View, parts: Iterable[Term]) -> set[Term]:
    """The deprecated tables that these are, or are fields, partitions or files of."""
    if not (deprecated := set(view.subjects(KGL.tableStatus, KGL.Deprecated))):
        return set()
    stored = [each for each in parts if each not in PLAN]
    within = reachable(stored, lambda each: [holder] if (holder := holder_of(view, each)) else [])
    return deprecated & within


def deprecated_sources(view: View, resource: Term) -> tuple[TableStatus, ...]:
    """The deprecated tables that hold it, or that it or its fields depend on, at any distance."""
    if not view.has(None, KGL.tableStatus, KGL.Deprecated):
        return ()

    def sources(end: Term) -> list[Term]:
        made_from = (each for each in Asserted(view).objects(end, PROV.wasDerivedFrom) if not is_literal(each))
        return [*(each for edge in sorted(EDGES) for each in view.objects(end, edge)), *made_from]

    def upstream(end: Term) -> list[Term]:
        """A field whose own lineage is not known depends on all that its table does, and a table on all its fields."""
        found = sources(end)
        return [*found, *view.objects(end, KGL.hasField), *([] if found else table_level(end))]

    def table_level(field: Term) -> list[Term]:
        return [each for table in view.subjects(KGL.hasField, field) for each in sources(table)]

    tables = deprecated_among(view, reachable([resource], upstream)) - {resource}
    return tuple(sorted(filter(None, (status_of(view, each) for each in tables)), key=lambda each: each.ref))
