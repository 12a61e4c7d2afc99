"""Names the ends of edges, and the operations and runs behind them, for people."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.store.members import may_be_member
from kglake.store.plan_edges import PlanEdges
from kglake.store.terms import Term, decode
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL, KGL, PLAN, RDFS


@dataclass(frozen=True)
class Operation:
    """`inputs`, `indirect` and `outputs` are filled for a run, and not along an edge."""

    name: str
    kind: str
    pipeline: str | None
    description: str | None = None
    stage: str | None = None
    inputs: tuple[str, ...] = ()
    indirect: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


def is_in_flight(end: Term) -> bool:
    return end in PLAN and end.count("/") == 2


def name_end(view: View, end: Term) -> str:
    """Its REF, or for an in-flight field `operation:name`."""
    if is_in_flight(end):
        return ":".join(map(decode, end[:-1].split("/")[1:]))
    if end in EXTERNAL and (table := view.object(end, KGL.placeholderIn)):
        return f"{ref_of(view, table)}#{label_of(view, end)}"
    return ref_of(view, end)


def operation_of(view: View, step: Facts) -> Operation:
    pipeline = next((each for plan in step.values[KGL.inPlan] for each in view.objects(plan, KGL.pipeline)), None)
    texts = step.get(RDFS.label) or "", step.get(KGL.operationKind) or ""
    return Operation(
        *texts, label_of(view, pipeline) if pipeline else None, step.get(RDFS.comment), step.get(KGL.stage)
    )


def operations_of(view: View, steps: Iterable[Facts]) -> tuple[Operation, ...]:
    return tuple(dict.fromkeys(operation_of(view, step) for step in steps))


def steps_between(view: View, source: Term, target: Term) -> list[Facts]:
    steps = (Facts(view, step) for step in sorted(view.subjects(KGL.output, target)))
    if found := [step for step in steps if source in step.values[KGL.input] + step.values[KGL.indirectInput]]:
        return found
    # An edge of a member can follow from a step between the fields that hold it.
    given = PlanEdges(view, chosen=bool).given(target) if may_be_member(source) or may_be_member(target) else ()
    return [Facts(view, step) for step in sorted({step for (_, end), step, _ in given if end == source})]
