"""Runs processes and requirements on a query worker's copy of the catalog, and then puts that copy back as it was.

A worker is used because it already has a copy of the store, and may run a designer's SPARQL.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from kglake.errors import InvalidInputError, KglakeError, StorageError
from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import ITSELF, Design
from kglake.features.warehouse.etl.inputs import Columns, Inputs, columns_of, table_rows
from kglake.features.warehouse.etl.loads import replace_output, settle_design, settle_graph
from kglake.features.warehouse.etl.runs import MOST_RUNS, Runner
from kglake.features.warehouse.reports import RequirementCheck
from kglake.features.warehouse.requirements import Answer, answers, check_requirements
from kglake.features.warehouse.selections import Row, select_here
from kglake.kernel.operation import Session
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.collector import collector_paused
from kglake.store.draft import Draft
from kglake.store.patch import Patch
from kglake.store.sparql.messages import Call
from kglake.store.store import Store
from kglake.store.terms import Quad, Term, Triple

T = TypeVar("T")

# A trial runs whole processes, so it gets this many times the time of one query.
_QUERIES_OF_TIME = 10


@dataclass(frozen=True)
class Trial:
    """The `processes` to run, each whole or for some instances, after `removed` and `added` have changed the sources.

    The `resting` ones do not run, even if what they read of the warehouse changes.
    """

    design: Design
    processes: Mapping[str, Collection[Term] | None]
    resting: Collection[str] = ()
    removed: Collection[Quad] = ()
    added: Collection[Quad] = ()
    tables: Mapping[Columns, Sequence[Row] | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    """`changed` are the processes that would load something else, and `failed` has those that would fail, with why."""

    checks: dict[str, RequirementCheck]
    changed: set[str]
    failed: dict[str, str]


def try_requirements(
    session: Session,
    trial: Trial,
    ontology: frozenset[Triple],
    states: Mapping[str, str],
    names: Collection[str],
    earlier: Mapping[str, Answer],
) -> Findings:
    """What these requirements would answer. The warehouse now has this `ontology`, and gives the `earlier` answers."""
    return _call(session, trial, _requirements, ontology, states, names, earlier)


def try_processes(session: Session, trial: Trial) -> dict[str, set[Triple] | str]:
    """What each would load, or why it would fail."""
    return _call(session, trial, _outputs)


def _call(session: Session, trial: Trial, function: Callable[..., T], *arguments: object) -> T:
    design, flows, settings = trial.design, Flows(trial.design), session.settings
    followers = [name for name in flows.waits_for if any(ITSELF in flows[it].reads for it in flows.upstream(name))]
    tables: dict[Columns, Sequence[Row] | str] = {}
    for name in {each for loader in (*trial.processes, *followers) for each in flows.upstream(loader)}:
        for source, reads in flows[name].reads.items():
            table = source != ITSELF and design.sources[source].table
            if table and (columns := columns_of(table, reads.named)) not in tables:
                try:
                    tables[columns] = table_rows(session, columns)
                except StorageError:
                    raise
                except KglakeError as error:
                    tables[columns] = str(error)
    seconds = settings.query_seconds * _QUERIES_OF_TIME
    call = Call(function, (replace(trial, tables=tables), settings, *arguments), seconds=seconds)
    found: T = session.pool.call(call)[0]
    return found


@contextmanager
def _copy(store: Store, trial: Trial, settings: Settings) -> Iterator[tuple[Inputs, Callable[[Draft], None]]]:
    """The worker's store with the sources changed, and a function that infers and stores a draft until the end."""
    reasoner, applied = Reasoner(settings), list[Patch]()

    def keep(draft: Draft) -> None:
        if draft:
            reasoner.infer(draft)
            applied.append(Patch.of(draft.removed, draft.added))
            store.apply(applied[-1])

    def rows(columns: Columns) -> Sequence[Row]:
        if isinstance(found := trial.tables[columns], str):
            raise InvalidInputError(found)
        return found

    try:
        with collector_paused():
            draft = Draft(store)
            draft.retract_quads(trial.removed)
            draft.assert_quads(trial.added)
            keep(draft)
            yield Inputs(lambda: nullcontext(store), partial(select_here, store, settings=settings), rows), keep
    finally:
        try:
            for patch in reversed(applied):
                store.apply(patch.inverse())
        except Exception as error:
            raise SystemExit from error  # a worker with a wrong copy must answer no more queries


def _outputs(store: Store, trial: Trial, settings: Settings) -> dict[str, set[Triple] | str]:
    with _copy(store, trial, settings) as (inputs, _):
        return Runner(inputs, trial.design, Flows(trial.design)).outputs(trial.processes)


def _requirements(
    store: Store,
    trial: Trial,
    settings: Settings,
    ontology: frozenset[Triple],
    states: Mapping[str, str],
    names: Collection[str],
    earlier: Mapping[str, Answer],
) -> Findings:
    design, flows = trial.design, Flows(trial.design)
    due, runs, changed, failed = dict(trial.processes), Counter[str](), set[str](), dict[str, str]()
    with _copy(store, trial, settings) as (inputs, keep):
        gone, come = settle_design(draft := Draft(store), design, flows.waits_for, ontology), set[Triple]()
        while True:
            keep(draft)
            due |= {
                it: None for it in flows.readers_of(gone | come) if it not in trial.resting and runs[it] < MOST_RUNS
            }
            if not (level := next(filter(None, map(set(due).intersection, flows.levels)), None)):
                break
            runs.update(level)
            chosen = {name: due.pop(name) for name in sorted(level)}
            draft, gone, come = Draft(store), set(), set()
            for name, output in Runner(inputs, design, flows).outputs(chosen).items():
                if isinstance(output, str):
                    failed[name] = output
                    continue
                lost, gained = replace_output(draft, design.process(name), output, chosen[name])
                gone, come = gone | lost, come | gained
                changed.update([name] if lost or gained else [])
            settle_graph(draft, design, gone, come)
        # A query that has just run out of time would now take the whole trial with it.
        errors = {name: each for name, each in earlier.items() if isinstance(each, str)}
        now = {**answers(inputs.select, design, set(names) - errors.keys()), **errors}
        states = {**states, **dict.fromkeys(failed, "failed")}
        return Findings(check_requirements(store, Links(design, flows), names, states, now, earlier), changed, failed)
