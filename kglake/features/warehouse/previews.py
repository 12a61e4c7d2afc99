"""Judges a plan by what it does to the answers, before any of it is stored."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from kglake.errors import InvalidInputError, LimitError
from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.etl.trials import Trial, try_requirements
from kglake.features.warehouse.impact.assessment import Verdict
from kglake.features.warehouse.impact.plan import Plan
from kglake.features.warehouse.impact.verdicts import apply_verdict, leave_untried
from kglake.features.warehouse.reports import RequirementCheck, WarehouseReport
from kglake.features.warehouse.requirements import Answer, answers, filled_requirements, has_rows
from kglake.features.warehouse.selections import select
from kglake.kernel.operation import Session
from kglake.store.terms import Quad


def present_answers(session: Session, plan: Plan) -> dict[str, Answer]:
    """Those of the requirements that the plan may change. One that it rewrites has nothing to be compared with."""
    old, new = plan.old.design, plan.design
    names = [name for name in plan.requirements() if name in old.requirements and not plan.rewrites(name)]
    with session.read() as view:
        filled = filled_requirements(view, new, names)
    return answers(partial(select, session), old, names) | filled


def emptied(checks: Mapping[str, RequirementCheck], earlier: Mapping[str, Answer]) -> set[str]:
    return {name for name, check in checks.items() if check.state == "emptied" and has_rows(earlier.get(name))}


def judge(plan: Plan, verdict: Verdict | str, earlier: Mapping[str, Answer]) -> None:
    """Text says why there was no trial. Then any requirement that has an answer may lose it."""
    if isinstance(verdict, str):
        leave_untried(plan, verdict, {name for name, answer in earlier.items() if has_rows(answer)})
    else:
        apply_verdict(plan, verdict)


def try_plan(
    session: Session,
    plan: Plan,
    earlier: Mapping[str, Answer],
    removed: Collection[Quad] = (),
    added: Collection[Quad] = (),
) -> Verdict | str:
    """Or why it could not be tried. `removed` and `added` are a change to the sources that is not stored."""
    held, due = plan.queue.held(), plan.due()
    paused = {name for name, state in plan.states.items() if state == "paused"}
    late = {name: state for name, state in plan.present_states().items() if name not in due}

    def attempt(design: Design, processes: set[str], resting: set[str]) -> Verdict:
        chosen = {it: plan.partly.get(it) if it in due else None for it in processes & Flows(design).waits_for.keys()}
        trial = Trial(design, chosen, resting, list(removed), list(added))
        found = try_requirements(session, trial, plan.old.design.ontology, late, plan.requirements(), earlier)
        lost = emptied(found.checks, earlier)
        return Verdict(found.checks, found.changed, found.failed, lost, lost)

    try:
        processes = (plan.touched() | due) - paused
        verdict = attempt(accepted := plan.accepted_design(processes), processes, paused)
        if processes != due or accepted != plan.design:
            at_once = attempt(plan.design, due, paused | held).emptied if due else set()
            verdict = replace(verdict, emptied_at_once=at_once)
    except (InvalidInputError, LimitError) as error:
        return str(error)
    return verdict


def preview(
    session: Session, plan: Plan, removed: Collection[Quad] = (), added: Collection[Quad] = ()
) -> WarehouseReport:
    """The plan's report, with the rows that its requirements would have once each review is approved."""
    if plan.old.flows and (plan.touched() or plan.due() or plan.requirements()):
        earlier = present_answers(session, plan)
        judge(plan, try_plan(session, plan, earlier, removed, added), earlier)
    return plan.assessment.report(is_preview=True)
