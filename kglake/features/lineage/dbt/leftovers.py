"""Keeps those earlier steps of models that a manifest does not replace, or whose data is still held somewhere."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from kglake.features.lineage.gate import KEPT
from kglake.model.plans import End, InFlight, PlanStep, PlanWriter, steps_of
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, RDF


@dataclass(frozen=True)
class Evidence:
    """What an import knows of a model. One that has left the project has no `table`.

    `columns` are the fields that it now has, or None if those are not all known. It `is_partial` if tracing met a
    problem, and `is_same` if its code is that which was traced before. `held` are fields that keep their data.
    """

    table: Term | None = None
    columns: Collection[Term] | None = None
    is_compiled: bool = False
    is_partial: bool = False
    is_same: bool = False
    held: Collection[Term] = ()


def is_read(view: View, end: Term) -> bool:
    """By anything but an exposure, which holds no data of its own."""
    ends = reachable([end], lambda each: view.objects(each, KGL.hasField))
    readers = (it for each in ends for edge in (KGL.derivedFrom, KGL.influencedBy) for it in view.subjects(edge, each))
    return any(not view.has(each, RDF.type, KGL.Exposure) for each in readers)


def _into(steps: Sequence[PlanStep], wanted: Callable[[Term], bool]) -> list[PlanStep]:
    """The steps as far as they lead to these outputs, with the hashing before them."""
    narrowed = [
        replace(step, outputs=outputs)
        for step in steps
        if (outputs := tuple(each for each in step.outputs if not isinstance(each, InFlight) and wanted(each)))
    ]
    inputs = {each for step in narrowed for each in step.inputs if isinstance(each, InFlight)}
    return narrowed + [step for step in steps if not inputs.isdisjoint(step.outputs)]


def _edges(steps: Sequence[PlanStep]) -> set[tuple[End, End]]:
    return {(source, output) for step in steps for output in step.outputs for source in (*step.inputs, *step.indirect)}


class Leftovers:
    """It works on a draft in which the models follow their new plans. `untraced` are the tables of uncompiled ones."""

    def __init__(self, draft: Draft, writer: PlanWriter, untraced: Collection[Term]) -> None:
        self._draft, self._before, self._writer, self._untraced = draft, Asserted(draft.base), writer, untraced
        self.outputs: set[Term] = set()  # those that only kept steps lead to

    def keep(self, models: Mapping[Term, Evidence]) -> None:
        """A step that is kept makes its own inputs needed, so this goes on until no more are."""
        waiting = {}
        for pipeline, evidence in models.items():
            now = self._draft.objects(pipeline, KGL.followed)
            if plans := sorted(set(self._before.objects(pipeline, KGL.followed)).difference(now)):
                old = [step for plan in plans for step in steps_of(self._before, plan)]
                new = [step for plan in now for step in steps_of(Asserted(self._draft), plan)]
                valid, ended = self._sorted_out(old, new, evidence)
                now += [self._writer.plan(pipeline, valid)] if valid else []
                self._writer.follow(pipeline, now)
                waiting[pipeline] = now, _into(old, ended.__contains__), ended, evidence
        while True:
            self._writer.finish()
            known = len(self.outputs)
            for pipeline, (now, steps, ended, evidence) in waiting.items():
                if new_outputs := {each for each in ended - self.outputs if self._is_needed(each, evidence)}:
                    self.outputs |= new_outputs
                    kept = [replace(step, kind=KEPT) for step in _into(steps, self.outputs.__contains__)]
                    self._writer.follow(pipeline, [*now, self._writer.plan(pipeline, kept)])
            if len(self.outputs) == known:
                return

    def _is_needed(self, output: Term, evidence: Evidence) -> bool:
        is_held = output in evidence.held or table_of(self._before, output) in self._untraced
        return is_held or is_read(self._draft, output)

    def _sorted_out(self, old: list[PlanStep], new: list[PlanStep], now: Evidence) -> tuple[list[PlanStep], set[Term]]:
        """The old steps that still hold, and the outputs that the model no longer makes."""
        outputs = {each for step in old for each in step.outputs if not isinstance(each, InFlight)}
        running = [step for step in old if step.kind != KEPT]
        made, fed = (
            {it for step in new if step.inputs or not valued for it in step.outputs} for valued in (False, True)
        )

        def has_ended(output: Term) -> bool:
            if table_of(self._before, output) != now.table:
                return True
            if output == now.table or output in made:
                return False
            if now.columns is None:
                return not any(output in step.outputs for step in running)
            return reachable([output], lambda it: self._before.subjects(KGL.hasField, it)).isdisjoint(now.columns)

        ended = set(filter(has_ended, outputs))
        if not now.is_compiled:  # one that never had more than its tables, as a Python model, has those anew
            doubted = outputs - ended if outputs - ended - {now.table} else set()
        elif now.is_partial:
            doubted = outputs - ended if now.is_same else outputs - ended - fed
        else:
            doubted = set()
        known = _edges(new)
        lacking = [step for step in running if step.says or not _edges([step]) <= known]
        return _into(lacking, doubted.__contains__), ended
