"""Watches the tables that runs write, and stores what runs assert of them as the results of checks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from kglake.features.health import measurements
from kglake.features.health.breaks import breaks
from kglake.features.health.measurements import measure, seconds
from kglake.features.health.past import Stream
from kglake.features.health.watches import ROW_METRICS, Watch
from kglake.kernel.operation import Edit
from kglake.model.checks import Check, CheckResult, CheckStatus, CheckWriter
from kglake.sources.databases.listing import family
from kglake.store.members import Members, is_field
from kglake.store.plan_edges import table_of
from kglake.store.remains import a_reader
from kglake.store.terms import EMPTY, Term, literal, text_of
from kglake.store.vocabulary import EXTERNAL, KGL, RDF
from kglake.wording import count

_CLOCK_SKEW, _MOST_ROWS, _MEASURE = 300, 2**62, "run.measure"
_NOT_WRITTEN = "none in the run that replaced them"


class Measures(NamedTuple):
    resource: Term
    rows: int | None
    errors: int | None
    warnings: int | None
    quality: float | None


def watch_run(
    edit: Edit, table: Term, stream: Stream, at: datetime, rows: int | None, nulls: Mapping[Term, int] | None = None
) -> None:
    """A run has `written` the table, or has `checked` it. A report that comes after a newer one is not judged."""
    rows = rows if rows is not None and 0 <= rows <= _MOST_ROWS else None
    if at.year < 1971 or not (edit.draft.has(table, RDF.type, KGL.Table) and edit.may_write(table)):
        return
    watch = Watch(edit, table, time := seconds(at))
    past, soon = watch.past, measurements.now() + _CLOCK_SKEW
    if time < soon:  # or one event with a wrong date would block all later ones
        past.forget_after(stream, soon)
    loads, arrivals = past.loads.get(stream), past.arrivals.get(stream)
    last_arrival = arrivals.times[-1] if arrivals else 0
    if stream == "written" and time > last_arrival:
        watch.arrive(stream)
    if rows is not None and loads and time <= loads[-1].time:
        measure(edit.draft, table, ROW_METRICS[stream], time, rows)
    elif rows is not None:
        is_judged = past.is_enough(stream, time)
        watch.rows(stream, rows)
        for field, number in (nulls or {}).items():
            watch.nulls(field, number, rows, is_judged=is_judged)
    watch.finish()


def watch_dropped_fields(edit: Edit) -> None:
    """For the fields of external tables that the draft marks as gone, or as back.

    Some producers list only part of a schema, so a loss counts only if something is made from the field.
    """
    draft = edit.draft
    marked = {s for side in (draft.added, draft.removed) for s, p, _, g in side if p == KGL.gone and not g}
    for field in sorted(filter(is_field, marked.difference(draft.moved))):
        if not (draft.base.has(field, RDF.type, KGL.Field) and edit.may_write(table := table_of(draft, field))):
            continue
        watch = Watch(edit, table, measurements.now())
        if not draft.has(field, KGL.gone):
            watch.end("schema", field)
        elif reader := a_reader(draft, field):
            watch.drop("null_share", field)
            watch.lose(field, reader)


def watch_written_fields(edit: Edit, outputs: Collection[Term], lost: Collection[Term]) -> None:
    """For a run of `lake.run` with these `outputs`. Only the runs that it replaced wrote the fields that are `lost`.

    Where a scan or a schema has numbered a table's columns, that says which it has.
    """
    draft, members = edit.draft, Members.of(edit.draft)

    def is_written(field: Term) -> bool:
        return any(each in outputs for each in (field, *members.around(field), *members.inside(field)))

    tables = {members.table(each) for each in outputs if is_field(each)}
    for table in sorted(each for each in tables if each in EXTERNAL and edit.may_write(each)):
        watch = Watch(edit, table, measurements.now())
        for field, result in watch.failing("schema").items():
            if field and draft.has(result, KGL.seen, literal(_NOT_WRITTEN)) and is_written(field):
                watch.end("schema", field)
        fields = draft.objects(table, KGL.hasField) if lost else []
        if not any(draft.has(each, KGL.position) for each in fields):
            for field in sorted(each for each in fields if each in lost and not is_written(each)):
                watch.fail("schema", "breaking change", "a column that earlier runs wrote", _NOT_WRITTEN, field)


def _kind(native_type: Term) -> str:
    """Tools spell nested types in too many ways to be compared. `long`, `short` and `byte` are Spark's."""
    text = text_of(native_type).strip()
    kind = "integer" if text.lower() in ("long", "short", "byte") else family(text)
    return "unknown" if kind in ("object", "map", "array") else kind


def watch_retyped_fields(edit: Edit) -> None:
    """For the fields of external tables to which the draft gives another type."""
    draft = edit.draft
    before = {s: o for s, p, o, g in draft.removed if p == KGL.nativeType and not g and s in EXTERNAL}
    for field, old in sorted(before.items()):
        new, table = draft.object(field, KGL.nativeType), table_of(draft, field)
        if not new or field in draft.moved or draft.has(field, KGL.gone) or not edit.may_write(table):
            continue
        watch = Watch(edit, table, measurements.now())
        if result := watch.failing("schema").get(field):
            old = literal(text_of(draft.object(result, KGL.expected) or EMPTY).partition(" of type ")[2])
        if breaks(_kind(old), _kind(new), is_declared=True):
            expected, seen = f"a column of type {text_of(old)[:200]}", f"one of type {text_of(new)[:200]}"
            watch.fail("schema", "breaking change", expected, seen, field)
        else:
            watch.end("schema", field)


def _record_count(edit: Edit, resource: Term, noun: str, number: int, bad: CheckStatus, at: datetime) -> None:
    table, seen = table_of(edit.draft, resource), count(number, noun)
    field, status = resource if resource != table else None, bad if number else "passed"
    said = at, number, f"the run counted {seen}", None, f"no {noun}s", seen
    result = CheckResult(f"{noun}s", _MEASURE, f"{noun}_count", status, *said)
    CheckWriter(edit, _MEASURE, on=table).put(Check(f"{noun}s {field or ''}".strip(), table, result, field))


def watch_measures(edit: Edit, written: Collection[Term], measured: Sequence[Measures], at: datetime) -> None:
    """For a run of `lake.run`. Its errors fail a check, and its warnings make one warn."""

    def total(resource: Term, name: str) -> int | None:
        numbers = [it for each in by_resource[resource] if (it := getattr(each, name)) is not None]
        return sum(numbers) if numbers else None

    by_resource = defaultdict[Term, list[Measures]](list)
    for each in measured:
        by_resource[each.resource].append(each)
        if each.quality is not None and edit.may_write(each.resource) and not is_field(each.resource):
            measure(edit.draft, each.resource, "quality_score", seconds(at), each.quality)
    for resource in sorted({*written, *by_resource}):
        if (rows := total(resource, "rows")) is not None or resource in written:
            watch_run(edit, resource, "written", at, rows)
        if (errors := total(resource, "errors")) is not None:
            _record_count(edit, resource, "error", errors, "failed", at)
        if (warnings := total(resource, "warnings")) is not None:
            _record_count(edit, resource, "warning", warnings, "warned", at)
