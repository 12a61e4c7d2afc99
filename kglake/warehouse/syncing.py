"""Carries out a plan: one commit for the design and the queue, and one for each level of the processes that are due.

A process stays due until the commit that has its output, so a sync that is cut short goes on at the next.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kglake.errors import KglakeError, StorageError, UnavailableError
from kglake.graph.collector import collector_paused
from kglake.graph.states import States
from kglake.graph.terms import DEFAULT_GRAPH, Term, Triple, literal
from kglake.graph.view import View
from kglake.graph.vocabulary import COMMIT, KGL
from kglake.operation import Edit, Session
from kglake.warehouse.decisions import queued_quads
from kglake.warehouse.design.links import Links
from kglake.warehouse.design.rdf import design_quads, stored_quads
from kglake.warehouse.etl.loading import drop_outputs, mend_graph, replace_output, settle_graph
from kglake.warehouse.etl.running import Runner
from kglake.warehouse.following import followed_to, mark_followed
from kglake.warehouse.impact.planning import Plan
from kglake.warehouse.reports import ProcessRun, WarehouseReport
from kglake.warehouse.requirements import answers, check_requirement

# With nothing to do, a warehouse still notes how far it has read once the log has grown by this many bytes.
_FAR_BEHIND = 1 << 18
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
        with session.lease.hold() as states, states.read() as view, collector_paused():
            plan, head = make_plan(states, view), states.head
            links = plan.finish()
        if dry_run:
            return plan.report()
        earlier = answers(session, plan.old.design, plan.requirements())
        work = _Sync(session, name)
        with session.edit() as edit:
            if edit.states.head != head:
                links = (plan := make_plan(edit.states, edit.draft.base)).finish()
            work.store(edit, plan, links, message)
        checked = plan.requirements()
        work.run(plan, links, mend=mend)
        now = answers(session, links.design, checked)
        with session.read() as view:
            checks = [check_requirement(view, links, it, now.get(it), earlier.get(it)) for it in sorted(checked)]
    clashes = [each for each in work.warnings if each.startswith("Inconsistency")]
    return replace(
        plan.report(),
        commits=tuple(work.commits),
        runs=tuple(work.runs),
        requirements=tuple(checks),
        inconsistencies=tuple(clashes),
        warnings=tuple(each for each in dict.fromkeys(work.warnings) if each not in clashes),
    )


def _set_state(edit: Edit, process: Term, state: str | None, error: str | None = None) -> None:
    for p, value in ((KGL.etlState, state), (KGL.etlError, error)):
        edit.draft.remove(edit.draft.match(process, p))
        edit.draft.add([(process, p, literal(value), DEFAULT_GRAPH)] if value else [])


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
        gone = drop_outputs(draft, design, links.flows.waits_for)
        for name, reads in links.flows.waits_for.items() if gone else ():
            if name not in plan.states and reads != plan.old.flows.waits_for.get(name):
                plan.states[name] = "due"
                _set_state(edit, design.process(name), "due")
        earlier_ontology = plan.old.design.ontology
        settle_graph(draft, design, gone | (earlier_ontology - design.ontology), design.ontology - earlier_ontology)
        start = followed_to(edit.states, draft.base, self._name)
        self._last_seen = edit.states.last_commit
        report = plan.report()
        if draft or report.events or report.suggestions or not start or edit.states.head.offset - start > _FAR_BEHIND:
            mark_followed(edit, design)
            self._commit(edit, message)
            self._last_seen = COMMIT[self.commits[-1]]

    def run(self, plan: Plan, links: Links, *, mend: bool) -> None:
        for level in links.flows.levels:
            if names := sorted(plan.due().intersection(level)):
                self._run_level(plan, links, names)
        if mend:
            with self._session.edit() as edit:
                mend_graph(edit.draft, links.design, links.flows.waits_for)
                self._commit_own(edit, links, f"Mend the warehouse {self._name}")

    def _commit_own(self, edit: Edit, links: Links, message: str) -> None:
        """It counts as seen, unless somebody else has committed since the last one that was."""
        is_next = bool(edit.draft) and edit.states.last_commit == self._last_seen
        if is_next:
            mark_followed(edit, links.design)
        self._commit(edit, message)
        self._last_seen = COMMIT[self.commits[-1]] if is_next else self._last_seen

    @collector_paused()
    def _run_level(self, plan: Plan, links: Links, names: list[str]) -> None:
        design, runner = links.design, Runner(self._session, links.design, links.flows)
        outputs: dict[str, set[Triple] | str] = {}
        for name in names:
            try:
                outputs[name] = runner.loaded(name, plan.partly.get(name))
            except KglakeError as error:
                if isinstance(error, StorageError):
                    raise
                outputs[name] = str(error)
        self.warnings += runner.warnings
        with self._session.edit() as edit:
            gone, come, changed = set[Triple](), set[Triple](), set[str]()
            for name, output in outputs.items():
                if isinstance(output, str):
                    _set_state(edit, design.process(name), "failed", output)
                    self.runs.append(ProcessRun(name, 0, 0, output))
                    continue
                lost, gained = replace_output(edit.draft, design.process(name), output, plan.partly.get(name))
                gone, come = gone | lost, come | gained
                changed.update([name] if lost or gained else [])
                _set_state(edit, design.process(name), None)
                self.runs.append(ProcessRun(name, len(gained), len(lost)))
            for name, reads in links.flows.waits_for.items():
                if reads & changed and plan.states.get(name) != "paused":
                    plan.states[name] = "due"
                    _set_state(edit, design.process(name), "due")
            settle_graph(edit.draft, design, gone, come)
            self._commit_own(edit, links, f"Run {', '.join(names)} of the warehouse {self._name}")
