"""What made an edge: the job, dbt model, SQL script, database view or imported process, with its latest run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from kglake.errors import NotFoundError
from kglake.features.lineage.names import Operation, is_in_flight, name_end, operation_of, steps_between
from kglake.features.lineage.runs import RunRecord, operations_in, record_of
from kglake.features.lineage.walks import parts_of, ways_from
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import Resolver, resolve_even_gone
from kglake.model.runs import runs_by_time
from kglake.store.marks import Asserted
from kglake.store.plan_edges import PlanEdges, table_of
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, PIPELINE, RDF

_REMOTE = PIPELINE["remote"][:-1] + ":"
_DBT_KINDS = ("model", "snapshot", "seed", "exposure")
_LATEST_RUNS = 10


class Steps:
    """Finds the operations along edges."""

    def __init__(self, view: View) -> None:
        self._view, self._edges, self._has_steps = view, PlanEdges(view), view.has(p=KGL.output)
        self._into, self._facts = cache(self._read_into), cache(lambda step: Facts(view, step))

    def _read_into(self, target: Term) -> dict[Term, dict[Term, None]]:
        by_source = defaultdict[Term, dict[Term, None]](dict)
        for (_, source), step, _ in self._edges.given(target):
            by_source[source][step] = None
        return by_source

    def along(self, way: Sequence[Term]) -> Iterator[Facts]:
        """Those of the plans in force. An edge from something that is gone can outlast the plan that gave it."""
        for source, target in pairwise(way) if self._has_steps else ():
            in_force = self._into(target).get(source)
            yield from map(self._facts, in_force) if in_force else steps_between(self._view, source, target)

    def names(self, way: Sequence[Term]) -> tuple[str, ...]:
        """For a label: the transformations that a job named between two stored fields, or else its pipeline."""
        found = [(operation_of(self._view, step), step) for step in self.along(way)]
        between = [
            it.name for it, step in found if it.kind != "read" and any(map(is_in_flight, step.values[KGL.output]))
        ]
        return tuple(dict.fromkeys(between or [it.pipeline or it.name for it, _ in found]))


@dataclass(frozen=True)
class Pipeline:
    """`kind` says what it is, such as "dbt model". `runs` are the latest ones, newest first."""

    iri: str
    name: str
    kind: str
    description: str | None
    runs: tuple[RunRecord, ...]


@dataclass(frozen=True)
class MadeEdge:
    """`ends` are the terms of the source and the target, and `pipelines` the IRIs of those that give the edge."""

    target: str
    source: str
    indirect: bool
    ends: tuple[Term, Term]
    pipelines: tuple[str, ...]
    operations: tuple[Operation, ...]


@dataclass(frozen=True)
class Makers:
    """Each pipeline has just one run here: the latest that declared these edges."""

    source: str | None
    target: str
    edges: tuple[MadeEdge, ...]
    pipelines: dict[str, Pipeline]


def _kind(facts: Facts, pipeline: Term, name: str, has_runs: bool) -> str:
    namespace = facts.get(KGL.namespace) or ""
    if pipeline.startswith(_REMOTE):
        return f"{namespace.title()} process"
    if has_runs:
        return "job"
    if namespace.startswith("urn:kglake:"):  # the source or the upload that holds the database
        return "database view"
    if facts.values[KGL.scriptPlace] or name.lower().endswith(".sql"):
        return "SQL script"
    opening = name.partition(".")[0]
    return f"dbt {opening}" if opening in _DBT_KINDS else "job"


def _pipeline(store: Store, pipeline: Term, runs: Sequence[tuple[object, Term]]) -> Pipeline:
    facts, name = Facts(store, pipeline), label_of(store, pipeline)
    records = tuple(record_of(store, run) for _, run in reversed(runs))
    return Pipeline(
        text_of(pipeline), name, _kind(facts, pipeline, name, bool(runs)), facts.get(DCT.description), records
    )


def _with_fields(view: View, ref: str) -> tuple[str, set[Term]]:
    end = resolve_even_gone(view, ref)
    table = table_of(view, end)
    return name_end(view, end), {end} if end != table else {
        it for it in parts_of(view, end) if table_of(view, it) == end
    }


def makers_of(session: Session, source: str | None, target: str) -> Makers:
    """The edges into `target`, all or those from `source`. A table stands for its fields too."""
    with session.read() as store:
        source, sources = _with_fields(store, source) if source else (None, None)
        target, targets = _with_fields(store, target)
        steps, edges, plans = Steps(store), [], defaultdict[Term, set[Term]](set)
        for way, is_indirect in (each for end in targets for each in ways_from(store, end, upstream=True)):
            if sources is None or way[0] in sources:
                along = list(steps.along(way))
                made = {it: store.object(it, KGL.pipeline) for step in along for it in step.values[KGL.inPlan]}
                for plan, pipeline in made.items():
                    plans[pipeline or plan].add(plan)
                pipelines = tuple(sorted({text_of(pipeline or plan) for plan, pipeline in made.items()}))
                operations = tuple(dict.fromkeys(operation_of(store, step) for step in along))
                names = name_end(store, way[-1]), name_end(store, way[0])
                edges.append(MadeEdge(*names, is_indirect, (way[0], way[-1]), pipelines, operations))
        found = {
            text_of(pipeline): _pipeline(store, pipeline, runs_by_time(store, [(KGL.followed, it) for it in own])[-1:])
            for pipeline, own in sorted(plans.items())
        }
        return Makers(source, target, tuple(sorted(edges, key=lambda it: (it.target, it.source, it.indirect))), found)


def show_pipeline(session: Session, iri: str) -> tuple[Pipeline, tuple[Operation, ...]]:
    """With the operations that it declares without a run, as a script or a model does."""
    with session.read() as store:
        pipeline = Resolver(store).find(iri)
        if not pipeline or not store.has(pipeline, RDF.type, KGL.Pipeline):
            raise NotFoundError("There is no such pipeline. A later import may have removed it.")
        runs = runs_by_time(store, [(KGL.pipeline, pipeline)])[-_LATEST_RUNS:]
        return _pipeline(store, pipeline, runs), operations_in(Asserted(store), pipeline)
