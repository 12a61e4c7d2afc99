"""Writes events into an edit."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from kglake.errors import InvalidInputError
from kglake.features.health.runs import watch_dropped_fields, watch_retyped_fields, watch_run
from kglake.features.lineage.openlineage import facets
from kglake.features.lineage.openlineage.adoption import adopt_named
from kglake.features.lineage.openlineage.datasets import Datasets
from kglake.features.lineage.openlineage.events import Dataset, Event, M, Named, Part, Run, checked
from kglake.features.lineage.openlineage.notes import Note
from kglake.features.lineage.openlineage.quality import record_assertions, record_metrics
from kglake.features.lineage.openlineage.steps import DECLARED, steps_into
from kglake.features.lineage.openlineage.subsets import WHOLE, parts_in
from kglake.kernel.operation import Edit
from kglake.model.labels import LONGEST_TEXT
from kglake.model.locations import is_part
from kglake.model.plans import PlanStep, RunStatus
from kglake.sources.addresses import url_of
from kglake.store.terms import DEFAULT_GRAPH, Term, text_of
from kglake.store.vocabulary import DCT, EXTERNAL, KGL, PROV, RUN

_STATUS: dict[str, RunStatus] = {
    "START": "running", "RUNNING": "running", "COMPLETE": "complete", "FAIL": "failed", "ABORT": "aborted",
}  # fmt: skip
# Not DROP: what was read from a staging table came from its sources, also once it is gone.
_EMPTYING = ("OVERWRITE", "TRUNCATE")
_NO_JOB = Named(namespace="openlineage", name="dataset events")


def _digest(text: str) -> str:
    """Notes on a run are open to all who see the run, so they do not spell the names of tables."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _is_deleted(facet: Any) -> bool:
    return isinstance(facet, dict) and facet.get("_deleted") is True


def _url(named: Named) -> str:
    return url_of(named.namespace, named.name)


class Recorder:
    """With `spare_inputs`, it says nothing about the cataloged tables that an event only reads."""

    def __init__(self, edit: Edit, *, spare_inputs: bool = False) -> None:
        self._edit, self._draft, self._spare_inputs = edit, edit.draft, spare_inputs
        self._datasets = Datasets(edit, spare_inputs=spare_inputs)
        self._notes, self._plans = self._datasets.notes, self._datasets.plans
        self._pipelines: dict[tuple[str, str], Term] = {}

    def record(self, events: Sequence[Event]) -> None:
        for event in events:
            for dataset in self._described(event):
                self._identify(dataset)
        for event in events:
            for dataset in self._described(event):
                given = dataset.facets | dataset.input_facets | dataset.output_facets
                self._describe(self._datasets.find(_url(dataset)), given, facets.OF_DATASETS, event)
            self._record_lineage(event)
        for event in sorted(events, key=lambda each: each.event_time):
            self._record_quality(event)
        self._datasets.finish()
        watch_dropped_fields(self._edit)
        watch_retyped_fields(self._edit)
        adopt_named(self._edit)
        self._edit.warnings[:] = dict.fromkeys(self._edit.warnings)

    def _record_quality(self, event: Event) -> None:
        """Only a run's last count is the size of its load. The parts of a table that it wrote are one load."""
        written: dict[Term, int | None] = {}
        for dataset in self._described(event):
            given = dataset.facets | dataset.input_facets | dataset.output_facets
            is_written = event.event_type == "COMPLETE" and any(dataset is each for each in event.outputs)
            if not (is_written or "dataQualityAssertions" in given or "dataQualityMetrics" in given):
                continue
            table = self._datasets.find(_url(dataset))
            field_of = partial(self._datasets.field if table in EXTERNAL else self._datasets.known_field, table)
            if assertions := self._facet(given, "dataQualityAssertions", facets.Assertions):
                record_assertions(self._edit, table, assertions, event.event_time, field_of)
            metrics = self._facet(given, "dataQualityMetrics", facets.Metrics)
            if metrics and event.event_type != "RUNNING":
                record_metrics(self._edit, table, metrics, event.event_time, field_of)
            if is_written:
                statistics = self._facet(given, "outputStatistics", facets.Statistics)
                rows = statistics.row_count if statistics else None
                written[table] = written.get(table) if rows is None else rows + (written.get(table) or 0)
        for table, rows in written.items():
            watch_run(self._edit, table, "written", event.event_time, rows)

    def _described(self, event: Event) -> list[Dataset]:
        inputs = [
            each
            for each in event.inputs
            if not (self._spare_inputs and self._datasets.is_spared(self._datasets.find(_url(each))))
        ]
        return [*inputs, *event.outputs, *filter(None, [event.dataset])]

    def _facet(self, given: Mapping[str, Any], name: str, model: type[M]) -> M | None:
        if given.get(name) is None or _is_deleted(given[name]):
            return None
        try:
            return checked(model, given[name], name)
        except InvalidInputError as error:
            self._edit.warnings.append(f"A facet was left out. {error}")
            return None

    def _identify(self, dataset: Dataset) -> None:
        symlinks = self._facet(dataset.facets, "symlinks", facets.Symlinks)
        lifecycle = self._facet(dataset.facets, "lifecycleStateChange", facets.Lifecycle)
        others = [*(symlinks.identifiers if symlinks else ()), lifecycle.previous_identifier if lifecycle else None]
        if any(others):
            self._datasets.identify(map(_url, [dataset, *filter(None, others)]))

    def _describe(self, subject: Term, given: Mapping[str, Any], known: Mapping[str, type[Part]], event: Event) -> None:
        offered = {name: Note(event.time, None) for name in known if _is_deleted(given.get(name))}
        for name, model in known.items():
            if facet := self._facet(given, name, model):
                offered[name] = Note(event.time, facet.model_dump(by_alias=True, exclude_defaults=True))
                # Those of an outdated facet too, since they would be there had it come first.
                for column in facets.columns_in(facet) if subject in EXTERNAL else ():
                    self._datasets.field(subject, column)
        self._datasets.describe(subject, offered)

    def _pipeline(self, job: Named) -> Term:
        if (key := (job.name, job.namespace)) not in self._pipelines:
            name = job.name if len(job.name) <= 400 else f"{job.name[:380]}…{_digest(job.name)}"
            self._pipelines[key] = self._plans.pipeline(name, job.namespace)
        return self._pipelines[key]

    def _run(self, given: Run, job: Named, order: str) -> Term:
        """A run belongs to the job that its latest event names."""
        id, pipeline = given.run_id.strip(), self._pipeline(job)
        run, was = RUN[id], self._draft.object(RUN[id], KGL.pipeline)
        if self._notes.offer(run, "job", Note(order, text_of(pipeline))) and was != pipeline:
            self._plans.run(id, pipeline, None, None, None)
            self._datasets.replan(run, {}, pipeline)
        return run

    def _record_run(self, event: Event, given: Run, job: Named) -> Term:
        run, notes = self._run(given, job, event.time), self._notes
        status, started, ended = _STATUS.get(event.event_type), None, None
        if event.event_type == "START":
            known = self._draft.object(run, PROV.startedAtTime)
            started = min(event.event_time, datetime.fromisoformat(text_of(known))) if known else event.event_time
        if status and not notes.offer(run, "status", Note("" if status == "running" else event.time, status)):
            status = None
        elif status and status != "running":
            ended = event.event_time
        if status or started:
            self._plans.run(RUN(run), self._owner(run), status, started, ended)
        key = "parent" if "parent" in given.facets else "parentRun"
        if parent := self._facet(given.facets, key, facets.Parent):
            above = RUN[parent.run.run_id.strip()]
            if self._edit.authors.may_change_run(above):
                self._run(parent.run, parent.job, "")
            if above != run and notes.offer(run, "parent", Note(event.time, text_of(above))):
                self._edit.claims.remove(self._draft.match(run, DCT.isPartOf), veto=False)
                self._edit.claims.add([(run, DCT.isPartOf, above, DEFAULT_GRAPH)])
        self._describe(run, given.facets, facets.OF_RUNS, event)
        self._describe(run, event.job.facets if event.job else {}, facets.OF_QUERIES, event)
        return run

    def _owner(self, follower: Term) -> Term:
        return self._draft.object(follower, KGL.pipeline) or follower

    def _lineages(self, event: Event) -> list[tuple[str, str, facets.Lineage]]:
        """Each with the URL of its output, and its order: `lineage` wins over `columnLineage`."""
        found = []
        for dataset in (*event.outputs, *filter(None, [event.dataset])):
            for rank, name in enumerate(("columnLineage", "lineage")):
                lineage = self._facet(dataset.facets, name, facets.Lineage)
                if lineage or _is_deleted(dataset.facets.get(name)):
                    found.append((_url(dataset), f"{rank} {event.time}", lineage or facets.Lineage()))
        declared = self._facet(event.job.facets, "lineage", facets.JobLineage) if event.job else None
        for entry in declared.entries if declared else ():
            if entry.type.upper() != "JOB" and entry.namespace and entry.name:
                found.append((url_of(entry.namespace, entry.name), f"1 {event.time}", entry))
        return found

    def _record_lineage(self, event: Event) -> None:
        lineages, notes = self._lineages(event), self._notes
        if not event.job and not lineages:
            return
        follower = self._pipeline(event.job or _NO_JOB)
        if event.job:
            self._describe(follower, event.job.facets, facets.OF_JOBS, event)
            follower = self._record_run(event, event.run, event.job) if event.run else follower
        self._datasets.overwrites.review(follower)
        before = {note.plan for note in notes.of(follower).values()}
        offers = [(Note(order, _digest(repr(lineage))), url, lineage) for url, order, lineage in lineages]
        for note, url, lineage in sorted(offers, key=lambda offer: offer[0].rank, reverse=True):
            name, steps = f"output {_digest(url)}", steps_into(self._datasets, self._datasets.find(url), lineage)
            if notes.is_newer(follower, name, note):
                self._put_plan(follower, name, note, steps)
        inputs, outputs = ([self._datasets.find(_url(each)) for each in side] for side in (event.inputs, event.outputs))
        if event.run:
            self._plans.touches(follower, inputs, outputs)
            self._note_overwrites(event, follower)
            if inputs or outputs or lineages:
                self._connect_run(follower)
        elif event.job:
            declared = {self._datasets.find(url) for url, _, lineage in lineages if lineage.inputs is not None}
            note = Note(event.time, _digest(repr([list(map(_url, side)) for side in (event.inputs, event.outputs)])))
            if notes.is_newer(follower, "tables", note):
                self._put_plan(follower, "tables", note, _connected(inputs, set(outputs) - declared))
            sql = self._facet(event.job.facets, "sql", facets.Sql)
            named, query = (*inputs, *outputs), sql.query[:LONGEST_TEXT] if sql else ""
            note = Note(event.time, _digest(repr((note.content, query))))
            if (sql or _is_deleted(event.job.facets.get("sql"))) and notes.is_newer(follower, "query", note):
                steps = [PlanStep("query", "sql", indirect=named, description=query)] if sql else []
                self._put_plan(follower, "query", note, steps)
        if (after := {note.plan for note in notes.of(follower).values()}) != before:
            others = set(self._draft.objects(follower, KGL.followed)) - before
            self._plans.follow(follower, sorted(filter(None, after | others)))
            for plan in filter(None, after - before if event.run else ()):
                self._plans.confirm(plan)

    def _note_overwrites(self, event: Event, run: Term) -> None:
        overwrites = self._datasets.overwrites
        for output in event.outputs:
            url, change = _url(output), self._facet(output.facets, "lifecycleStateChange", facets.Lifecycle)
            table, is_complete = self._datasets.find(url), event.event_type == "COMPLETE"
            replaces = bool(is_complete and change and change.lifecycle_state_change.upper() in _EMPTYING)
            subset = (output.facets | output.output_facets).get("subset")
            parts = [WHOLE] if subset is None or _is_deleted(subset) else parts_in(subset, url)
            self._datasets.drops.write(table)
            if parts is None:
                self._edit.warnings.append(
                    f"The subset of {url} names no part that is understood, so it replaces none."
                )
            if not (replaces or parts != [WHOLE]) or is_part(self._draft, url):
                continue
            if not parts or WHOLE not in parts:
                overwrites.note_parts(table, run, parts or [], replaces=replaces)
            elif replaces:
                overwrites.note(table, run, event.time)

    def _put_plan(self, follower: Term, name: str, note: Note, steps: Sequence[PlanStep]) -> None:
        plan = self._plans.plan(self._owner(follower), steps) if steps else None
        self._notes.put(follower, name, note._replace(plan=plan))

    def _connect_run(self, run: Term) -> None:
        """Each output comes from all that the run read, in any of its events, unless a facet names its inputs."""
        draft = self._draft
        declared = {
            output
            for note in self._notes.of(run).values()
            if note.plan and note.order.startswith("1 ")
            for step in draft.subjects(KGL.inPlan, note.plan)
            if draft.has(step, KGL.operationKind, Term(f'"{DECLARED}"'))
            for output in draft.objects(step, KGL.output)
        }
        steps = _connected(draft.objects(run, PROV.used), set(draft.objects(run, PROV.generated)) - declared)
        self._put_plan(run, "tables", Note("", None), steps)


def _connected(inputs: Sequence[Term], outputs: set[Term]) -> list[PlanStep]:
    return [PlanStep("write", "write", tuple(inputs), tuple(outputs))] if inputs and outputs else []
