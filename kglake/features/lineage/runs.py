"""Lineage as a property of runs: what each read, did and wrote."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from kglake.features.lineage.names import Operation, name_end, operation_of
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import resolve_even_gone
from kglake.model.runs import Run, find_run, runs_by_time
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROV, RDF, RUN


@dataclass(frozen=True)
class RunRecord:
    """`operations` is filled for a single run, with each operation after those that it takes fields from."""

    id: str
    pipeline: str | None
    status: str | None
    started: datetime | None
    ended: datetime | None
    failure: str | None
    used: tuple[str, ...]
    generated: tuple[str, ...]
    operations: tuple[Operation, ...] = ()


def _named(view: View, ends: Iterable[Term]) -> tuple[str, ...]:
    return tuple(sorted(name_end(view, each) for each in ends))


def record_of(view: View, iri: Term) -> RunRecord:
    run = Run.read(view, iri)
    pipeline = run.pipeline and label_of(view, run.pipeline)
    ends = _named(view, run.used), _named(view, run.generated)
    return RunRecord(RUN(iri), pipeline, run.status, run.started, run.ended, run.failure, *ends)


@operation("GET", "/runs")
def list_runs(
    session: Session,
    ref: str | None = None,
    pipeline: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[RunRecord]:
    """List runs, newest first: all, or those that used or made a resource, of a pipeline, or in a time range."""
    check_limit(limit)
    with session.read() as view:
        table = None if ref is None else table_of(view, resolve_even_gone(view, ref))
        links = [(PROV.used, table), (PROV.generated, table)] if table else [(RDF.type, KGL.Run)]

        def is_wanted(run: Term) -> bool:
            names = (label_of(view, each) for each in view.objects(run, KGL.pipeline))
            return (pipeline is None or pipeline in names) and Run.read(view, run).is_within(since, until)

        keyed = runs_by_time(view, links)
        end = bisect_left(keyed, (Run.read(view, find_run(view, cursor)).time, RUN[cursor])) if cursor else len(keyed)
        rest = list(islice(filter(is_wanted, (keyed[index][1] for index in reversed(range(end)))), limit + 1))
        return Page.of(rest, limit, lambda run: record_of(view, run), RUN)


@operation("GET", "/runs/show")
def show_run(session: Session, id: str) -> RunRecord:
    """Give a run with its operations."""
    with session.read() as store:
        view = Asserted(store)
        run = find_run(view, id)
        return replace(record_of(view, run), operations=operations_in(view, run))


def operations_in(view: View, follower: Term) -> tuple[Operation, ...]:
    """Those of a run's or a pipeline's plans, each after those that it takes fields from."""
    parts = [each for plan in view.objects(follower, KGL.followed) for each in view.subjects(KGL.inPlan, plan)]
    waiting = [Facts(view, each) for each in sorted(parts) if view.has(each, RDF.type, KGL.Operation)]
    operations: list[Operation] = []
    while waiting:
        unmade = {end for step in waiting for end in step.values[KGL.output]}
        ready = [step for step in waiting if unmade.isdisjoint(step.values[KGL.input])] or waiting
        waiting = list(set(waiting).difference(ready))
        batch = []
        for step in ready:
            inputs, indirect, outputs = (
                _named(view, step.values[p]) for p in (KGL.input, KGL.indirectInput, KGL.output)
            )
            batch.append(replace(operation_of(view, step), inputs=inputs, indirect=indirect, outputs=outputs))
        operations += sorted(
            batch, key=lambda each: (each.kind != "read", each.kind == "write", each.name, each.outputs)
        )
    return tuple(operations)
