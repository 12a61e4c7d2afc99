"""Replaces a script's plan by that of its newer version, and keeps what the newer one cannot speak for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set

from kglake.features.lineage.sql.projects import origin_of
from kglake.kernel.operation import Edit
from kglake.model.plans import End, PlanStep, PlanWriter
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term
from kglake.store.vocabulary import EXTERNAL, KGL, PLAN, RDF


class Versions:
    """For one import, of these `pipelines` with these new `steps`."""

    def __init__(
        self, edit: Edit, writer: PlanWriter, pipelines: Set[Term], steps: Iterable[Sequence[PlanStep]]
    ) -> None:
        self._edit, self._view, self._writer, self._pipelines = edit, Asserted(edit.draft), writer, pipelines
        self._ends: dict[Term, set[End]] = {KGL.input: set(), KGL.output: set()}
        for step in (each for some in steps for each in some):
            self._ends[KGL.input].update(step.inputs)
            self._ends[KGL.output].update(step.outputs)
        self.in_doubt: set[End] = set()  # the tables that untraced statements name

    def plans(self, pipeline: Term, steps: Sequence[PlanStep]) -> list[Term]:
        return [self._writer.plan(pipeline, steps)] if steps else []

    def is_named(self, table: Term, role: Term) -> bool:
        """Whether it is an input, or an output, of this import or of a pipeline outside it."""
        plans = (plan for step in self._view.subjects(role, table) for plan in self._view.objects(step, KGL.inPlan))
        others = (each for each in plans if self._view.object(each, KGL.pipeline) not in self._pipelines)
        return table in self._ends[role] or any(others)

    def _tables(self, plan: Term) -> set[Term]:
        return {table_of(self._view, each) for each in self._writer.outputs(plan) if each not in PLAN}

    def replace(
        self, pipeline: Term, steps: Sequence[PlanStep], untraced: Sequence[PlanStep], *, is_empty: bool
    ) -> bool:
        """Whether the script's plan is a new one. An earlier plan stays in force for a table that is not written now,
        if an untraced statement names that, or if it is gone and others still hold its data.
        """
        view, earlier = self._view, self._view.objects(pipeline, KGL.followed)
        plans = self.plans(pipeline, [*steps, *untraced])
        named = {each for step in untraced for each in step.inputs}
        self.in_doubt |= named
        kept, old = {}, sorted(set(earlier).difference(plans)) if plans or not is_empty else []
        written = {table_of(view, it) for step in steps for it in step.outputs if isinstance(it, str)} if old else set()
        for plan in filter(self._edit.authors.may_change_plan, old):
            tables = self._tables(plan)
            left = tables.difference(written, view.objects(plan, KGL.supersededFor))
            if needed := {each for each in left if each in named or self._is_gone_and_read(each, pipeline)}:
                temporary = {each for each in left if each in EXTERNAL and not view.has(each, KGL.address)}
                kept[plan] = tables - needed - temporary
        self._writer.follow(pipeline, [*plans, *kept])
        for plan, tables in kept.items():
            for table in sorted(tables):
                self._writer.supersede(plan, table)
        return not self._edit.draft.base.has(pipeline) or not set(plans) <= set(earlier)

    def _is_gone_and_read(self, table: Term, pipeline: Term) -> bool:
        was_declared = self._edit.draft.has(table, RDF.type, KGL.Table, origin_of(pipeline))
        return (was_declared or self._view.has(table, KGL.gone)) and self.is_named(table, KGL.input)

    def add_to(self, pipeline: Term, step: PlanStep) -> None:
        """Beside all that it has."""
        earlier = sorted(self._view.objects(pipeline, KGL.followed))
        superseded = [(plan, table) for plan in earlier for table in self._view.objects(plan, KGL.supersededFor)]
        self._writer.follow(pipeline, [*earlier, *self.plans(pipeline, [step])])
        for plan, table in superseded:
            self._writer.supersede(plan, table)
