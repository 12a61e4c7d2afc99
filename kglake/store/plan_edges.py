"""The lineage edges that follow from the plans in force."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial

from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.members import Members, Path, is_field, may_be_member
from kglake.store.terms import Pair, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, ORIGIN, REMOVED_GRAPH

LINEAGE_ORIGIN = ORIGIN["lineage"]
EDGES = frozenset({KGL.derivedFrom, KGL.copiedFrom, KGL.influencedBy})
# The kind of a step that reads all the fields of its input tables, also those that they get later.
SHOWING = "show"
_HOLDING = (KGL.hasField, KGL.placeholderIn)


def table_of(view: View, end: Term) -> Term:
    """The table of a field, however nested, and even if it is gone. Anything else stands for itself."""
    seen = set()
    while end not in seen:
        seen.add(end)
        holder = min(view.subjects(KGL.hasField, end), default=None) or view.object(end, KGL.placeholderIn)
        end = holder or (view.object(end, KGL.formerlyIn, REMOVED_GRAPH) if is_field(end) else None) or end
    return end


class PlanEdges:
    """Good for as long as no plan changes. With `chosen` it reads those plans, whether or not they are in force.

    A step between nested fields gives edges for their members too:

    - An output comes from every member of an input.
    - A member of an output comes from its namesake in an input that is copied, and else from the whole input.
    - A member with a step of its own takes no values from what that plan says of the fields around it.

    A member that is gone keeps its edge to an output until that is `rebuilt`.
    """

    def __init__(
        self, view: View, *, chosen: Callable[[Term], bool] | None = None, rebuilt: Collection[Term] = ()
    ) -> None:
        self._view, self._asserted, self._chosen, self._rebuilt = view, Asserted(view), chosen, rebuilt
        # In a draft, asking this reads all the steps of a new plan.
        self._is_followed = cache(lambda plan: view.has(None, KGL.followed, plan))
        self._in_force: dict[Pair, bool] = {}
        self.members, self._table_of = Members.of(view), cache(partial(table_of, self._asserted))
        self._inside, self._has_removals = cache(self.members.inside), view.has(g=REMOVED_GRAPH)

    def into(self, output: Term) -> dict[Pair, set[Term]]:
        """Each edge into a field or a table, as its predicate and source, with the plans that give it."""
        edges = defaultdict[Pair, set[Term]](set)
        for edge, _, plan in self.given(output):
            edges[edge].add(plan)
        return dict(edges)

    def given(self, output: Term) -> Iterator[tuple[Pair, Term, Term]]:
        """Each edge into it, once for each step and plan that gives the edge."""
        table, filled = self._table_of(self.members.table(output)), set[Term]()
        lost = self._lost_members(output) if self._has_removals else {}
        for end, path in {output: (), **self.members.around(output)}.items():
            by_nearer = set(filled)
            for step in sorted(self._asserted.subjects(KGL.output, end)):
                facts = self._asserted.describe(step)
                for plan in (each for each in facts[KGL.inPlan] if self._is_in_force(each, table)):
                    sources = [(KGL.influencedBy, each) for each in facts[KGL.indirectInput]]
                    if plan not in by_nearer and (facts[KGL.input] or not sources):
                        filled.add(plan)
                        sources += self.values(self._inputs(facts), facts[KGL.keptInput], path)
                    for edge, source in sources:
                        yield (edge, source), step, plan
                        if edge != KGL.copiedFrom:
                            inside = (*self._inside(source), *lost.get((edge, source), ()))
                            yield from (((edge, each), step, plan) for each in inside if each != output)

    def _inputs(self, step: Mapping[Term, list[Term]]) -> list[Term]:
        named = step[KGL.input]
        if literal(SHOWING) not in step[KGL.operationKind]:
            return named
        tables, view = [each for each in named if not is_field(each)], self._asserted
        fields = {it for each in tables for it in view.objects(each, KGL.hasField)}
        fields.update(it for each in tables for it in view.subjects(KGL.placeholderIn, each))
        return named + [each for each in sorted(fields.difference(named)) if not view.has(each, KGL.gone)]

    def values(self, inputs: list[Term], copied: list[Term], path: Path) -> Iterator[Pair]:
        """The edges into what lies at this path inside a step's output."""
        kept = set(copied)
        for source in inputs:
            inside = self._inside(source) if path and source in kept else {}
            namesakes = [each for each, its in inside.items() if its == path] if path else [source]
            yield from ((KGL.derivedFrom, each) for each in namesakes or [source])
            yield from ((KGL.copiedFrom, each) for each in namesakes if source in kept)

    def _lost_members(self, output: Term) -> dict[Pair, list[Term]]:
        """The members that are gone and still have an edge to it, under that edge from each field that held them."""

        def holders(field: Term) -> list[Term]:
            gone_from = self._view.objects(field, KGL.formerlyIn, REMOVED_GRAPH)
            return (gone_from or self._view.subjects(KGL.hasField, field)) if is_field(field) else []

        lost = defaultdict[Pair, list[Term]](list)
        for _, edge, source, _ in self._view.match(output, g=LINEAGE_ORIGIN) if output not in self._rebuilt else ():
            if may_be_member(source) and self._view.has(source, KGL.formerlyIn, g=REMOVED_GRAPH):
                for holder in reachable(holders(source), holders):
                    lost[edge, holder].append(source)
        return lost

    def _is_in_force(self, plan: Term, table: Term) -> bool:
        if self._chosen:
            return self._chosen(plan)
        if (plan, table) not in self._in_force:
            is_followed = self._is_followed(plan)
            self._in_force[plan, table] = is_followed and not self._view.has(plan, KGL.supersededFor, table)
        return self._in_force[plan, table]

    def readers(self, source: Term) -> set[Term]:
        """All that some plan, in force or not, may give an edge from it."""
        ends = (source, *self.members.around(source))
        steps = {it for end in ends for p in (KGL.input, KGL.indirectInput) for it in self._view.subjects(p, end)}
        outputs = {each for step in steps for each in self._view.objects(step, KGL.output)}
        return outputs.union(*map(self._inside, outputs))


def settle_members(draft: Draft) -> set[Term]:
    """Give members that the draft adds their edges: a schema or a scan can come after the lineage of their parent.

    So with the new fields of a table that is shown. Gives the new members, unless there is no lineage at all.
    """
    holders = {s if p == KGL.hasField else o for s, p, o, g in draft.added if p in _HOLDING and not g}
    if not holders or not any(draft.finds(None, p, None, lambda quad: not quad[3]) for p in (KGL.output, *EDGES)):
        return set()
    edges, claims = PlanEdges(draft), Claims(draft)
    new = {each for holder in holders for each in edges.members.near(holder) if not draft.base.has(each, KGL.name)}
    steps = draft.subjects(KGL.operationKind, literal(SHOWING))
    showing = (each for each in steps if not holders.isdisjoint(draft.base.objects(each, KGL.input)))
    shown_in = {output for each in showing for output in draft.objects(each, KGL.output)}
    for output in sorted(new.union(shown_in, *map(edges.readers, new))):
        if (given := edges.into(output)) and Asserted(draft).has(output):
            claims.annotate(LINEAGE_ORIGIN, output, sorted(given))
    return new
