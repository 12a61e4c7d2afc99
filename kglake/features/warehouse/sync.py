"""Carries out a plan: one commit for the design and the queue, and one for each level of the processes that are due.

A process stays due until the commit that has its output, so a sync that is cut short goes on at the next.
"""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from kglake.errors import UnavailableError
from kglake.features.warehouse.cautions import idle_steps
from kglake.features.warehouse.decisions import queued_quads
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.rdf import design_quads, stored_quads
from kglake.features.warehouse.etl.inputs import Inputs
from kglake.features.warehouse.etl.loads import mend_graph, replace_output, settle_design, settle_graph
from kglake.features.warehouse.etl.runs import MOST_RUNS, Runner
from kglake.features.warehouse.follower import followed_to, mark_followed
from kglake.features.warehouse.impact.plan import Plan
from kglake.features.warehouse.previews import emptied, judge, present_answers, preview, try_plan
from kglake.features.warehouse.rejections import output_without_rejected
from kglake.features.warehouse.reports import ProcessRun, WarehouseReport
from kglake.features.warehouse.requirements import answers, check_requirements, has_rows, marked_empty
from kglake.features.warehouse.selections import select
from kglake.kernel.operation import Edit, Session
from kglake.store.collector import collector_paused
from kglake.store.states import States
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple, literal
from kglake.store.view import View
from kglake.store.vocabulary import COMMIT, KGL

# With nothing to do, a warehouse still notes how far it has read once the log has grown by this many bytes.
_FAR_BEHIND = 1 << 18
# A plan is tried again if its sources change during the trial. After this many tries it counts as untried.
_MOST_TRIES = 3
# One process holds a home, so its threads are all who can sync it.
_TURNS: defaultdict[tuple[Path, str], threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def turn_of(session: Session, name: str) -> Iterator[None]:
    with session.tenant.lease.hold():
        turn = _TURNS[session.tenant.home.path, name]
        if not turn.acquire(timeout=session.settings.lock_seconds):
            raise UnavailableError(f"The warehouse {name} is being synced. Try again when that is done.")
        try:
            yield
        finally:
            turn.release()


def sync(
    session: Session,
    name: str,
    make_plan: Callable[[States, View], Plan],
    message: str,
    *,
    dry_run: bool = False,
    mend: bool = False,
) -> WarehouseReport:
    with turn_of(session, name):
        work = _Sync(session, name)
        for tries_left in reversed(range(_MOST_TRIES)):
            with session.lease.hold() as states, states.read() as view, collector_paused():
                plan, head = make_plan(states, view), states.head
                links = plan.finish()
                cautions = tuple(idle_steps(view, links)) if links.design != plan.old.design else ()
            if dry_run:
                return replace(report := preview(session, plan), warnings=(*report.warnings, *cautions))
            earlier = present_answers(session, plan)
            is_at_risk = any(hit.event.source for hit in plan.hits) and any(map(has_rows, earlier.values()))
            verdict, tried = try_plan(session, plan, earlier) if is_at_risk else None, plan.hits
            with session.edit() as edit:
                if edit.states.head != head:
                    links = (plan := make_plan(edit.states, edit.draft.base)).finish()
                    if plan.hits != tried and tries_left:
                        continue
                    if plan.hits != tried and is_at_risk:
                        verdict = "Its sources kept changing during the trial."
                if verdict:
                    judge(plan, verdict, earlier)
                work.store(edit, plan, links, message)
            break
        checked = plan.requirements()
        work.run(plan, links, mend=mend)
        now = answers(partial(select, session), links.design, checked)
        with session.read() as view:
            checks = check_requirements(view, links, checked, plan.present_states(), now, earlier)
            marked = marked_empty(view, links.design)
        empty = {name for name, check in checks.items() if check.state == "emptied"}
        work.mark_empty(links, empty - marked, {it for it in marked - empty if it in checks and not checks[it].error})
        plan.assessment.observe(checks, emptied(checks, earlier), [run.process for run in work.runs if run.error])
    clashes = [each for each in work.warnings if each.startswith("Inconsistency")]
    report = plan.assessment.report()
    warnings = (*report.warnings, *cautions, *work.warnings)
    return replace(
        report,
        commits=tuple(work.commits),
        runs=tuple(work.runs),
        requirements=tuple(checks.values()),
        inconsistencies=tuple(clashes),
        warnings=tuple(each for each in dict.fromkeys(warnings) if each not in clashes),
    )


def _set_state(edit: Edit, process: Term, state: str | None, error: str | None = None) -> None:
    for p, value in ((KGL.etlState, state), (KGL.etlError, error)):
        edit.draft.remove(edit.draft.match(process, p))
        edit.draft.add([(process, p, literal(value), DEFAULT_GRAPH)] if value else [])


def _rerun(edit: Edit, plan: Plan, links: Links, names: set[str]) -> None:
    for name in names:
        if plan.states.get(name) != "paused":
            plan.states[name] = "due"
            _set_state(edit, links.design.process(name), "due")


class _Sync:
    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name
        self.commits: list[str] = []
        self.runs: list[ProcessRun] = []
        self.warnings: list[str] = []
        self._last_seen: Term | None = None

    def _commit(self, edit: Edit, message: str) -> None:
        outcome = edit.commit(message, observed=True)
        self.warnings += outcome.warnings
        if outcome.commit:
            self.commits.append(outcome.commit)

    def store(self, edit: Edit, plan: Plan, links: Links, message: str) -> None:
        draft, design, wanted = edit.draft, links.design, design_quads(links)
        stored = stored_quads(draft.base, design, {quad[0] for quad in wanted})
        draft.retract_quads(stored - wanted)
        draft.assert_quads(wanted - stored)
        for number, queued in plan.queue.items():
            if queued != (earlier := plan.stored_queue.get(number)):
                draft.remove(queued_quads(design, earlier) if earlier else ())
                draft.add(queued_quads(design, queued))
        for name in design.processes:
            if plan.states.get(name) != "failed":
                _set_state(edit, design.process(name), plan.states.get(name))
        for name in filter(plan.rewrites, design.requirements):
            draft.remove(draft.match(design.part("requirement", name), KGL.emptied))
        gone = settle_design(draft, design, links.flows.waits_for, plan.old.design.ontology)
        _rerun(edit, plan, links, links.flows.readers_of(gone))
        start = followed_to(edit.states, draft.base, self._name)
        self._last_seen = edit.states.last_commit
        report = plan.assessment.report()
        if draft or report.events or report.suggestions or not start or edit.states.head.offset - start > _FAR_BEHIND:
            mark_followed(edit, design)
            self._commit(edit, message)
            self._last_seen = COMMIT[self.commits[-1]]

    def run(self, plan: Plan, links: Links, *, mend: bool) -> None:
        for name in sorted(plan.guarded):
            self._run_guarded(plan, links, name)
        runs = Counter[str]()
        while True:
            due = {name for name in plan.due() if runs[name] < (1 if plan.states[name] == "failed" else MOST_RUNS)}
            if not (names := next(filter(None, map(due.intersection, links.flows.levels)), None)):
                break
            runs.update(names)
            self._run_level(plan, links, sorted(names))
        if mend:
            with self._session.edit() as edit:
                mend_graph(edit.draft, links.design, links.flows.waits_for)
                self._commit_own(edit, links, f"Mend the warehouse {self._name}")

    def mark_empty(self, links: Links, empty: set[str], refilled: set[str]) -> None:
        def marks(names: set[str]) -> list[Quad]:
            return [(links.design.part("requirement", it), KGL.emptied, literal(True), DEFAULT_GRAPH) for it in names]

        if empty or refilled:
            with self._session.edit() as edit:
                edit.draft.remove(marks(refilled))
                edit.draft.add(marks(empty))
                self._commit(edit, f"Note the emptied requirements of the warehouse {self._name}")

    def _commit_own(self, edit: Edit, links: Links, message: str) -> None:
        """It counts as seen, unless somebody else has committed since the last one that was."""
        is_next = bool(edit.draft) and edit.states.last_commit == self._last_seen
        if is_next:
            mark_followed(edit, links.design)
        self._commit(edit, message)
        self._last_seen = COMMIT[self.commits[-1]] if is_next else self._last_seen

    @collector_paused()
    def _run_level(self, plan: Plan, links: Links, names: list[str]) -> None:
        runner = Runner(Inputs.of(self._session), links.design, links.flows)
        outputs = runner.outputs({name: plan.partly.get(name) for name in names})
        self.warnings += runner.warnings
        self._load(plan, links, outputs)

    def _run_guarded(self, plan: Plan, links: Links, name: str) -> None:
        output = output_without_rejected(self._session, links, plan.queue, name)
        if isinstance(output, str):
            rejected = ", ".join(str(each.review.id) for each in plan.queue.rejections(name))
            self.warnings.append(
                f"The approved change has not reached the process {name}, which the rejection of review {rejected} "
                f"holds up. {output} Rewrite the process, or take both in with `kglake warehouse run --force`."
            )
        else:
            plan.partly.pop(name, None)
            self._load(plan, links, {name: output})

    def _load(self, plan: Plan, links: Links, outputs: dict[str, set[Triple] | str]) -> None:
        design, names = links.design, list(outputs)
        with self._session.edit() as edit:
            gone, come = set[Triple](), set[Triple]()
            for name, output in outputs.items():
                if isinstance(output, str):
                    _set_state(edit, design.process(name), "failed", output)
                    plan.states[name] = "failed"
                    self.runs.append(ProcessRun(name, 0, 0, output))
                    continue
                lost, gained = replace_output(edit.draft, design.process(name), output, plan.partly.get(name))
                gone, come = gone | lost, come | gained
                plan.partly.pop(name, None)
                if plan.states[name] != "paused":
                    del plan.states[name]
                    _set_state(edit, design.process(name), None)
                self.runs.append(ProcessRun(name, len(gained), len(lost)))
            _rerun(edit, plan, links, links.flows.readers_of(gone | come))
            settle_graph(edit.draft, design, gone, come)
            self._commit_own(edit, links, f"Run {', '.join(names)} of the warehouse {self._name}")
