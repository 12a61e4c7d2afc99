"""Retires the edges that earlier runs gave a table which a later run overwrote.

What is retired follows from what is stored, never from the order of events. In doubt an edge stays, and so its tags do.
"""

from __future__ import annotations

from datetime import datetime

from kglake.features.lineage.openlineage.notes import OL, Note, Notes
from kglake.kernel.operation import Edit
from kglake.model.plans import PlanWriter
from kglake.model.runs import Run
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, EXTERNAL, GUARDS_GRAPH, KGL, PROV, RDF, RUN

OVERWRITTEN = "overwritten"  # the name of a table's note on the last run that overwrote it
_TRUE = literal(True)  # of `OL.replaced`, which marks a table whose last overwrite left none of its earlier data


def _next(view: View, table: Term, near: Term, far: Term) -> list[Term]:
    return [each for step in view.subjects(near, table) for each in view.objects(step, far)]


class Overwrites:
    """With `spare_inputs`, cataloged tables upstream are left for their own next event."""

    def __init__(self, edit: Edit, notes: Notes, plans: PlanWriter, *, spare_inputs: bool) -> None:
        self._claims, self._view, self._notes, self._plans = edit.claims, Asserted(edit.draft), notes, plans
        self._before, self._spare_inputs, self._authors = edit.draft.base, spare_inputs, edit.authors
        self._runs: set[Term] = set()

    def note(self, table: Term, run: Term, time: str) -> None:
        self._notes.offer(table, OVERWRITTEN, Note(time, RUN(run)))

    def review(self, run: Term) -> None:
        """This run or job has changed, so `finish` looks at what it wrote."""
        self._runs.add(run)

    def finish(self) -> None:
        view = self._view
        changed = {plan for run in self._runs for plan in view.objects(run, KGL.followed)}
        tables = {each for run in self._runs for each in view.objects(run, PROV.generated)}
        starts = [table for table in sorted(tables) if self._mark(table)]
        if starts or view.has(p=OL.replaced):
            had = {plan for run in self._runs for plan in self._before.objects(run, KGL.followed)}
            for plan in changed | had:
                if view.has(plan) != self._before.has(plan):
                    there = view if view.has(plan) else self._before
                    starts += _next(there, plan, KGL.inPlan, KGL.input)
            above = reachable(starts, lambda each: _next(view, each, KGL.output, KGL.input))
            open_ones = (each for each in above if each in EXTERNAL and not view.has(each, g=GUARDS_GRAPH))
            tables.update(open_ones if self._spare_inputs else above)
        for table in sorted(tables):
            if note := self._notes.of(table).get(OVERWRITTEN):
                self._settle(table, RUN[note.content], datetime.fromisoformat(note.order), changed)
        self._runs.clear()

    def _mark(self, table: Term) -> bool:
        """Bring its mark up to date, and say whether that changed it."""
        note, quad = self._notes.of(table).get(OVERWRITTEN), (table, OL.replaced, _TRUE, DEFAULT_GRAPH)
        is_replaced = note is not None and self._replaces_all(RUN[note.content], table)
        if is_replaced == self._view.has(*quad):
            return False
        if is_replaced:
            self._claims.add([quad])
        else:
            self._claims.remove([quad], veto=False)
        return True

    def _leaves_no_trace(self, table: Term) -> bool:
        """A table downstream that is appended to still holds the old data, and needs the old edges for its tags."""
        view = self._view

        def below(each: Term) -> list[Term]:
            return _next(view, each, KGL.input, KGL.output) if view.has(each, OL.replaced, _TRUE) else []

        return all(view.has(each, OL.replaced, _TRUE) for each in reachable([table], below))

    def _settle(self, table: Term, run: Term, time: datetime, changed: set[Term]) -> None:
        view = self._view
        plans = set(_next(view, table, KGL.output, KGL.inPlan))
        own = plans.intersection(view.objects(run, KGL.followed))
        others = plans - own
        replaces = bool(own and others) and self._leaves_no_trace(table)
        # A run that says nothing of columns leaves what is known of them.
        replaces_fields = replaces and any(map(self._has_fields, own))
        for plan in sorted(plans):
            quad = (plan, KGL.supersededFor, table, DEFAULT_GRAPH)
            was_retired = view.has(*quad)
            is_retired = replaces and plan in others and (replaces_fields or not self._has_fields(plan))
            if is_retired and (plan in changed or not was_retired):  # the time only moves on
                is_retired = all(self._ended_before(each, table, time) for each in view.subjects(KGL.followed, plan))
            if is_retired != was_retired and any(view.has(each, OL.note) for each in view.subjects(KGL.followed, plan)):
                if is_retired and not (self._authors.has_recorded(run) and self._authors.may_change_plan(plan)):
                    if self._authors.has_recorded(run):  # or else it waits for the next event of that run's account
                        self._plans.spare(plan)
                    continue
                self._plans.supersede(plan, table)  # either way, its edges are worked out again
                self._claims.remove([] if is_retired else [quad], veto=False)

    def _replaces_all(self, run: Term, table: Term) -> bool:
        """Producers also say OVERWRITE of a run that replaces one partition, or that rewrites what was there."""
        view = self._view
        return (
            view.has(run, KGL.runStatus, literal("complete"))
            and not view.has(run, PROV.used, table)
            and not any(view.has(each, RDF.type, KGL.Partition) for each in view.subjects(DCT.isPartOf, table))
        )

    def _has_fields(self, plan: Term) -> bool:
        return any(table_of(self._view, each) != each for each in self._plans.outputs(plan))

    def _ended_before(self, run: Term, table: Term, time: datetime) -> bool:
        view = self._view
        found = Run.read(view, run)
        return table in found.generated and view.has(run, OL.note) and found.ended is not None and found.ended < time
