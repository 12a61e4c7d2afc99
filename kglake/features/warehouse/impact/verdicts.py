"""Holds back for a review the events that a trial finds harmful, or that could not be tried."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from kglake.features.warehouse.impact.assessment import Verdict
from kglake.features.warehouse.impact.plan import Plan


def leave_untried(plan: Plan, why: str, at_risk: Collection[str] = ()) -> None:
    """No event that reaches a requirement is called harmless. Those that reach one `at_risk` wait for a review."""
    plan.assessment.is_untried, held = True, plan.queue.held()
    plan.assessment.warnings.append(f"The requirements of {plan.design.name} were not tried, and may be emptied. {why}")
    for at, hit in enumerate(plan.hits):
        if not (needs := plan.needs(hit)) or not hit.event.source:
            continue
        policy, names = plan.policies[hit.event.action, hit.event.construct], sorted(needs.intersection(at_risk))
        is_told = plan.loaders(hit.processes) <= held and any(
            set(names) <= set(each.review.requirements) for each in plan.queue.waiting()
        )
        if names and policy.is_default and "validate" not in policy.actions and not is_told:
            _hold(plan, at, f"it could not be tried, and may empty {', '.join(names)}")
        if hit.severity != "breaking":
            plan.assessment.events[at] = replace(plan.assessment.events[at], severity="untried")


def apply_verdict(plan: Plan, verdict: Verdict) -> None:
    """An event that would empty a requirement waits for a review."""
    waiting = plan.queue.waiting()
    foreseen = {name for each in waiting for name in each.review.empties}
    concerned, held = {name for each in waiting for name in each.review.requirements}, plan.queue.held()
    causes: dict[int, list[str]] = {}
    for name in sorted(verdict.emptied_at_once | (verdict.emptied - concerned)):
        for at in _causes(plan, name, verdict, held if name in verdict.emptied_at_once else set()):
            causes.setdefault(at, []).append(name)
    for at, names in sorted(causes.items()):
        _hold(plan, at, f"it would empty {', '.join(names)}")
    plan.queue.foresee(verdict.checks, verdict.emptied | verdict.emptied_at_once)
    for each in waiting:
        policy = plan.policies[each.event.action, each.event.construct]
        is_for_answers = each.review.empties and "validate" not in policy.actions
        if is_for_answers and not verdict.failed and not plan.queue[each.review.id].review.empties:
            plan.queue.close(plan.queue[each.review.id], "superseded", None, "It no longer empties a requirement.")
            plan.refresh(each.review.holds)
    plan.assessment.take_verdict(verdict, foreseen)


def _causes(plan: Plan, requirement: str, verdict: Verdict, held: set[str]) -> list[int]:
    """The hits that are to wait because of it. None if the designer's own policy lets the cause through."""
    found = {
        at: plan.policies[hit.event.action, hit.event.construct]
        for at, hit in enumerate(plan.hits)
        if hit.event.source and plan.loaders(hit.processes) - held and requirement in plan.needs(hit)
    }
    if any(not each.is_default and "validate" not in each.actions for each in found.values()):
        return []
    chosen = [at for at in found if "validate" not in found[at].actions]
    chosen = [at for at in chosen if plan.loaders(plan.hits[at].processes) & verdict.changed] or chosen
    return [at for at in chosen if plan.hits[at].severity != "additive"] or chosen


def _hold(plan: Plan, at: int, why: str) -> None:
    hit, told = replace(plan.hits[at], severity="breaking"), plan.assessment.events[at]
    usual = plan.policies[hit.event.action, hit.event.construct]
    policy = replace(usual, actions=("validate", *usual.actions))
    detail = "; ".join(filter(None, (told.detail, why)))
    plan.assessment.events[at] = replace(told, severity="breaking", policy=str(policy), detail=detail)
    plan.enqueue(hit, policy, str(plan.assessment.events[at]))
