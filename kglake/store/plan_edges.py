"""The lineage edges that follow from the plans in force."""

from __future__ import annotations

from collections import defaultdict

from kglake.store.marks import Asserted
from kglake.store.terms import Pair, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, ORIGIN

LINEAGE_ORIGIN = ORIGIN["lineage"]
_EDGE_OF_ROLE = {KGL.input: KGL.derivedFrom, KGL.keptInput: KGL.copiedFrom, KGL.indirectInput: KGL.influencedBy}
EDGES = frozenset(_EDGE_OF_ROLE.values())


def table_of(view: View, end: Term) -> Term:
    """The table of a field, however nested. Anything else stands for itself."""
    seen = set()
    while end not in seen:
        seen.add(end)
        end = min(view.subjects(KGL.hasField, end), default=None) or view.object(end, KGL.placeholderIn) or end
    return end


class PlanEdges:
    """Good for as long as no plan changes."""

    def __init__(self, view: View) -> None:
        self._view, self._asserted = view, Asserted(view)
        self._in_force: dict[Pair, bool] = {}

    def into(self, output: Term) -> dict[Pair, set[Term]]:
        """Each edge into a field or a table, as its predicate and source, with the plans that give it."""
        table, edges = table_of(self._asserted, output), defaultdict[Pair, set[Term]](set)
        for step in self._asserted.subjects(KGL.output, output):
            facts = self._asserted.describe(step)
            if plans := [plan for plan in facts[KGL.inPlan] if self._is_in_force(plan, table)]:
                for role, edge in _EDGE_OF_ROLE.items():
                    for source in facts[role]:
                        edges[edge, source].update(plans)
        return dict(edges)

    def _is_in_force(self, plan: Term, table: Term) -> bool:
        if (plan, table) not in self._in_force:
            is_followed = self._view.has(None, KGL.followed, plan)
            self._in_force[plan, table] = is_followed and not self._view.has(plan, KGL.supersededFor, table)
        return self._in_force[plan, table]
