"""Changes a plan as a designer asks: decides a review, runs processes, or takes a rewritten design."""

from __future__ import annotations

from collections.abc import Collection

from kglake.errors import ConflictError, NotFoundError
from kglake.features.warehouse.impact.plan import Plan
from kglake.features.warehouse.policies import read_policy
from kglake.store.shacl.support import did_you_mean


def _released(plan: Plan) -> set[str]:
    """The paused processes that the designer has rewritten or removed."""
    return {it for it in plan.was_paused if plan.states.get(it) != "paused" or it not in plan.design.processes}


def release_paused(plan: Plan, *, undo: bool) -> None:
    """For a design that was given whole. Raises if it would undo a rejection, unless it may."""
    if undoing := _undoing(plan, _released(plan)):
        said = f"{undoing} Rewriting or removing a process takes that change in after all."
        if not undo:
            raise ConflictError(f"{said} To do so, pass --force.")
        plan.assessment.warnings.append(said)


def keep_paused(plan: Plan) -> None:
    """For a design that was edited as RDF, where nobody could be asked about undoing a rejection."""
    for name in sorted(_released(plan).intersection(plan.design.processes)):
        plan.states[name] = "paused"
        plan.assessment.warnings.append(
            f"The process {name} was rewritten, and stays paused until you run it with --force."
        )


def withdraw_deletions(plan: Plan) -> None:
    """For a design that was given whole: what it holds is not to be deleted after all."""
    for each in plan.queue.waiting():
        if each.event.action == "delete" and not each.event.source and each.event.subject in plan.new.elements:
            plan.queue.close(each, "superseded", None, "It is back in the design.")


def decide(plan: Plan, number: int, *, approve: bool, by: str, reason: str | None) -> None:
    review = (queued := plan.queue.undecided(number)).review
    plan.queue.close(queued, "approved" if approve else "rejected", by, reason)
    processes = {*review.holds, *([plan.name_of(queued.event)] if "process" in queued.event.construct else [])}
    if approve:
        plan.assessment.is_breaking |= bool(review.empties)
        plan.act(queued.event, read_policy(review.policy), processes)
        starts = [*map(plan.design.process, processes), *([] if queued.event.source else [queued.event.subject])]
        # An earlier approval may have cut the traces to requirements whose answers change only now.
        starts += [plan.design.part("requirement", name) for name in review.requirements]
        through = dict.fromkeys(processes, ((queued.event.source, queued.event.subject),))
        plan.tracer.follow(dict.fromkeys(starts, (f"review {number}",)), review.severity, through)
        for name in sorted(set(review.holds) - plan.design.processes.keys()):
            plan.assessment.warnings += [
                f"{it} The approval removes that process." for it in [_undoing(plan, [name])] if it
            ]
        for each in plan.queue.waiting():
            if shared := sorted(set(review.holds).intersection(each.review.holds, plan.design.processes)):
                plan.assessment.warnings.append(
                    f"The change reaches {', '.join(shared)} once review {each.review.id} is decided."
                )
    else:
        plan.states |= dict.fromkeys(review.holds, "paused")
        plan.assessment.warnings += [
            f"The process {name} is paused until you run or rewrite it." for name in review.holds
        ]
    paused = {name for name in review.holds if plan.states.get(name) == "paused"} - plan.queue.held()
    plan.guarded = {name for name in paused if name in plan.design.processes and plan.queue.approvals(name)}
    plan.tracer.follow(dict.fromkeys(map(plan.design.process, () if approve else plan.guarded), ()), "harmless")


def _undoing(plan: Plan, names: Collection[str]) -> str:
    """Says which rejections a run of these processes would undo, if any."""
    return " ".join(
        f"The process {name} is paused because review {it.review.id} was rejected ({it.review.summary})."
        for name in sorted(names)
        for it in plan.queue.rejections(name)
    )


def force(plan: Plan, names: Collection[str], *, undo: bool) -> None:
    """Have these processes run whole, or all of them. Raises if that would undo a rejection, unless it may."""
    for name in names:
        if name not in plan.new.flows:
            raise NotFoundError(f"There is no process {name[:200]!r}.{did_you_mean(name, plan.new.flows)}")
    chosen = plan.loaders(names or plan.new.flows)
    if names and (held := chosen & plan.queue.held()):
        raise ConflictError(f"The process {min(held)} waits for a review. Approve or reject that first.")
    paused = {name for name in chosen if plan.states.get(name) == "paused"}
    chosen -= paused & plan.queue.held()  # they cannot run yet, so their rejections stand
    if undoing := _undoing(plan, paused & chosen):
        if not undo:
            raise ConflictError(f"{undoing} A run takes that change in after all. To do so, pass --force.")
        plan.assessment.warnings.append(f"{undoing} This run takes that change in after all.")
    plan.states |= dict.fromkeys(chosen, "due")
    plan.partly.clear()


def trace_due(plan: Plan) -> None:
    """Count the processes that are to run as affected, with all that depends on them."""
    plan.tracer.follow(dict.fromkeys(map(plan.design.process, plan.due()), ()), "harmless")
