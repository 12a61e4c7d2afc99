"""Retires the edges that earlier runs gave a table which a later run overwrote.

What is retired follows from what is stored, never from the order of events. In doubt an edge stays, and so its tags do.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from kglake.features.lineage.openlineage.notes import OL, Note, Notes
from kglake.features.lineage.openlineage.subsets import WHOLE, Subset
from kglake.kernel.operation import Edit
from kglake.model.plans import PlanWriter
from kglake.model.runs import Run
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, EXTERNAL, GUARDS_GRAPH, KGL, PROV, RDF, RUN

OVERWRITTEN = "overwritten"  # the name of a table's note on the last run that overwrote it
PART = "part "  # starts the name of a table's note on the parts that a run wrote
_TRUE = literal(True)  # of `OL.replaced`, which marks a table whose last overwrite left none of its earlier data


def _next(view: View, table: Term, near: Term, far: Term) -> list[Term]:
    return [each for step in view.subjects(near, table) for each in view.objects(step, far)]


class _Parts:
    """The parts of one table that each run has `written`, and those `replaced`, by one of their conditions."""

    def __init__(self) -> None:
        self.written = defaultdict[Term, list[Subset]](list)
        self.replaced = defaultdict[str, list[tuple[Subset, Term]]](list)

    def add(self, run: Term, parts: list[Subset], *, replaces: bool) -> None:
        self.written[run] += parts or [WHOLE]  # what it wrote may be anywhere
        for part in parts if replaces else ():
            self.replaced[min(part)].append((part, run))

    def covering(self, part: Subset) -> list[Term]:
        """The runs that overwrote it, or a part that it lies within."""
        return [run for key in sorted(part) for wider, run in self.replaced.get(key, ()) if wider <= part]


class Overwrites:
    """With `spare_inputs`, cataloged tables upstream are left for their own next event."""

    def __init__(self, edit: Edit, notes: Notes, plans: PlanWriter, *, spare_inputs: bool) -> None:
        self._claims, self._view, self._notes, self._plans = edit.claims, Asserted(edit.draft), notes, plans
        self._before, self._spare_inputs, self._authors = edit.draft.base, spare_inputs, edit.authors
        self._runs: set[Term] = set()

    def note(self, table: Term, run: Term, time: str) -> None:
        self._notes.offer(table, OVERWRITTEN, Note(time, RUN(run)))

    def note_parts(self, table: Term, run: Term, parts: Sequence[Subset], *, replaces: bool) -> None:
        """The run wrote only these parts. With none, it is not known which."""
        content = [RUN(run), replaces, [sorted(each) for each in parts]]
        self._notes.put(table, PART + hashlib.sha256(repr(content).encode()).hexdigest()[:16], Note("", content))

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
            self._settle(table, changed)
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
            is_passed = each == table or view.has(each, OL.replaced, _TRUE)
            return _next(view, each, KGL.input, KGL.output) if is_passed else []

        return all(view.has(each, OL.replaced, _TRUE) for each in reachable(below(table), below))

    def _settle(self, table: Term, changed: set[Term]) -> None:
        view, note = self._view, self._notes.of(table).get(OVERWRITTEN)
        if not ((parts := self._parts(table)).replaced or note):
            return
        plans = set(_next(view, table, KGL.output, KGL.inPlan))
        has_fields = cache(self._has_fields)

        @cache
        def own(run: Term) -> set[Term]:
            return plans.intersection(view.objects(run, KGL.followed))

        @cache
        def leaves_no_trace() -> bool:
            return self._leaves_no_trace(table)

        def outdoes(run: Term, plan: Term) -> bool:
            """A run that says nothing of columns leaves what is known of them."""
            is_other = bool(own(run)) and plan not in own(run)
            return is_other and (not has_fields(plan) or any(map(has_fields, own(run)))) and leaves_no_trace()

        def replacers(plan: Term, was_retired: bool) -> set[Term]:
            """The later runs that replaced all that the plan's runs wrote, or none."""
            last = RUN[note.content] if note and view.has(table, OL.replaced, _TRUE) else None
            last = last if last and outdoes(last, plan) else None
            if last and was_retired and plan not in changed and not parts.replaced:  # the time only moves on
                return {last}
            found = set[Term]()
            if len(plans) == 1 or not (last or parts.replaced):  # as for a job that overwrites its table in each run
                return found
            for run in sorted(view.subjects(KGL.followed, plan), reverse=True):
                if not (ended := self._ended(run, table)):
                    return set()
                if note and last and ended < datetime.fromisoformat(note.order):
                    found.add(last)
                    continue
                for part in parts.written.get(run) or [WHOLE]:
                    later = (it for it in parts.covering(part) if ended < (self._ended(it, table) or ended))
                    if not (by := next((it for it in later if self._is_fresh(it, table) and outdoes(it, plan)), None)):
                        return set()
                    found.add(by)
            return found

        for plan in sorted(plans):
            quad = (plan, KGL.supersededFor, table, DEFAULT_GRAPH)
            was_retired = view.has(*quad)
            runs = replacers(plan, was_retired)
            if bool(runs) != was_retired and any(view.has(each, OL.note) for each in view.subjects(KGL.followed, plan)):
                is_ours = all(map(self._authors.has_recorded, runs))
                if runs and not (is_ours and self._authors.may_change_plan(plan)):
                    if is_ours:  # or else it waits for the next event of that run's account
                        self._plans.spare(plan)
                    continue
                self._plans.supersede(plan, table)  # either way, its edges are worked out again
                self._claims.remove([] if runs else [quad], veto=False)

    def _parts(self, table: Term) -> _Parts:
        found = _Parts()
        for name, note in sorted(self._notes.of(table).items()):
            if name.startswith(PART):
                id, replaces, parts = note.content
                found.add(RUN[id], list(map(frozenset, parts)), replaces=replaces)
        return found

    def _is_fresh(self, run: Term, table: Term) -> bool:
        """Producers also say OVERWRITE of a run that rewrites what was there."""
        return self._view.has(run, KGL.runStatus, literal("complete")) and not self._view.has(run, PROV.used, table)

    def _replaces_all(self, run: Term, table: Term) -> bool:
        """Producers also say OVERWRITE of a run that replaces one partition, and not all of them say which."""
        view = self._view
        return (
            self._is_fresh(run, table)
            and run not in self._parts(table).written
            and not any(view.has(each, RDF.type, KGL.Partition) for each in view.subjects(DCT.isPartOf, table))
        )

    def _has_fields(self, plan: Term) -> bool:
        return any(table_of(self._view, each) != each for each in self._plans.outputs(plan))

    def _ended(self, run: Term, table: Term) -> datetime | None:
        """If it is a run from events that wrote the table."""
        found = Run.read(self._view, run)
        return found.ended if table in found.generated and self._view.has(run, OL.note) else None
