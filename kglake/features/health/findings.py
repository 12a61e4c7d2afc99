"""Findings, which are the results of checks that have failed, and what people can do about one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.health import measurements
from kglake.features.health.lateness import note_lateness
from kglake.features.health.watches import CHECKS, WATCH, Watch
from kglake.kernel.operation import PAGE_SIZE, Edit, Outcome, Page, Session, check_limit, operation
from kglake.model.checks import ACKNOWLEDGEMENT, CHECK, FAILED, MUTE, read_result, results_on
from kglake.model.facts import Facts
from kglake.model.labels import check_text
from kglake.model.owners import Owners, holder_of
from kglake.model.properties import set_value
from kglake.model.refs import Resolver, ref_of, resolve_even_gone
from kglake.store.history import commit_time
from kglake.store.members import is_field
from kglake.store.remains import is_gone
from kglake.store.terms import NO_TERM, Term, Value, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, DQV, HISTORY_GRAPH, KGL, PLAN, RDF

_ID = re.compile(r"[0-9a-f]{8,24}")


@dataclass(frozen=True)
class Finding:
    """A check that fails on the table or field at `ref`. `by` makes the check, and `since` is when it began to fail.

    `affected` are the tables and dashboards that it puts at risk. `caused_by` has the ids of the findings upstream that
    may explain it, and is empty for a root cause. `handled_by`, `note` and `until` go with its `state`. A muted check
    is listed even while it passes, with that `status`.
    """

    id: str
    ref: str
    table: str
    check: str
    by: str
    metric: str
    detail: str
    expected: str | None
    seen: str | None
    since: datetime | None
    time: datetime | None
    state: Literal["open", "acknowledged", "muted"]
    status: str = "failed"
    handled_by: str | None = None
    note: str | None = None
    until: datetime | None = None
    owners: tuple[str, ...] = ()
    caused_by: tuple[str, ...] = ()
    affected: tuple[str, ...] = ()


def is_listed(view: View, resource: Term) -> bool:
    """Whether it stands for itself in a list of what is at risk, where a table stands for its fields."""
    return not (is_field(resource) or resource in PLAN or is_gone(view, resource))


def _checked(view: View, result: Term) -> Term:
    return view.object(result, KGL.checkedField) or view.object(result, DQV.computedOn) or result


def _since(view: View, result: Term) -> datetime | None:
    changes = view.subjects(KGL.resource, result, HISTORY_GRAPH)
    failures = (each for each in changes if view.has(each, KGL.newValue, FAILED, HISTORY_GRAPH))
    times = (commit_time(view, it) for each in failures for it in view.objects(each, KGL.inCommit, HISTORY_GRAPH))
    return max(filter(None, times), default=None)


def _upstream(view: View, result: Term) -> list[Term]:
    """In a cycle of lineage, findings that put each other at risk are all root causes."""
    table = view.object(result, DQV.computedOn) or NO_TERM
    return [
        each
        for each in view.objects(_checked(view, result), KGL.atRiskFrom)
        if not view.has(each, DQV.computedOn, table) and not view.has(_checked(view, each), KGL.atRiskFrom, result)
    ]


def read_finding(view: View, result: Term) -> Finding:
    found, facts, checked = read_result(view, result), Facts(view, result), _checked(view, result)
    muted_by, acknowledged_by = facts.get(KGL.mutedBy), facts.get(KGL.acknowledgedBy)
    affected = (each for each in view.subjects(KGL.atRiskFrom, result) if is_listed(view, each))
    return Finding(
        id=CHECK(result),
        ref=ref_of(view, checked),
        table=ref_of(view, min(facts.values[DQV.computedOn], default=checked)),
        check=found.name,
        by=found.by,
        metric=found.metric,
        detail=found.detail or found.status,
        expected=found.expected,
        seen=found.seen,
        since=_since(view, result) or found.time if found.status == "failed" else None,
        time=found.time,
        state="muted" if muted_by else "acknowledged" if acknowledged_by else "open",
        status=found.status,
        handled_by=muted_by or acknowledged_by,
        note=facts.get(KGL.muteNote if muted_by else KGL.acknowledgementNote),
        until=facts.get(KGL.mutedUntil, datetime),
        owners=Owners(view).names(checked),
        caused_by=tuple(sorted(map(CHECK, _upstream(view, result)))),
        affected=tuple(sorted(ref_of(view, each) for each in affected)),
    )


def find_scope(view: View, ref: str) -> Term:
    """A file that is a part of a table, or a partition, stands for the table."""
    return Resolver(view).table_around(ref) or resolve_even_gone(view, ref)


def lies_in(view: View, resource: Term, scope: Term | None) -> bool:
    return not scope or scope in reachable([resource], lambda it: [above] if (above := holder_of(view, it)) else [])


def is_one_table(view: View, scope: Term | None) -> bool:
    """Or one field, dashboard or model, as opposed to a folder or a workbook."""
    return bool(scope and (view.has(scope, RDF.type, KGL.Table) or not view.has(None, DCT.isPartOf, scope)))


def results_in(view: View, scope: Term | None, predicate: Term, value: Term | None) -> set[Term]:
    """The results that have this value, of a field, of a table, of all in a folder, or with None of all."""
    if scope and is_one_table(view, scope):
        return {each for each in results_on(view, scope) if view.has(each, predicate, value)}
    found = (each for each in view.subjects(predicate, value) if each in CHECK and view.has(each, DQV.computedOn))
    return {each for each in found if lies_in(view, _checked(view, each), scope)}


def matters(view: View, result: Term) -> bool:
    """A finding on a table that is gone is over once nothing is made from that."""
    table = view.object(result, DQV.computedOn) or NO_TERM
    return not is_gone(view, table) or any(is_listed(view, each) for each in view.subjects(KGL.atRiskFrom, result))


@operation("GET", "/findings")
def list_findings(
    session: Session, ref: str | None = None, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[Finding]:
    """List the checks that fail or are muted: all, or those of a field, a table or a folder."""
    check_limit(limit)
    note_lateness(session)
    with session.read() as view:
        scope = find_scope(view, ref) if ref else None
        failed = {each for each in results_in(view, scope, KGL.checkStatus, FAILED) if matters(view, each)}
        keys = {
            f"{ref_of(view, _checked(view, it))} {CHECK(it)}": it
            for it in failed | results_in(view, scope, KGL.mutedBy, None)
        }
        rest = sorted(key for key in keys if cursor is None or key > cursor)
        return Page.of(rest, limit, lambda key: read_finding(view, keys[key]), str)


def _named(view: View, name: str, predicate: Term = KGL.checkStatus, value: Term | None = FAILED) -> list[Term]:
    """By an id or its first eight digits, or else all at a REF."""
    name, what = name.strip(), "finding" if value else "muted check"
    if _ID.fullmatch(name.lower()) and not Resolver(view).find(name):
        found = [each for each in results_in(view, None, predicate, value) if CHECK(each).startswith(name.lower())]
        if len(found) > 1:
            raise InvalidInputError(f"Several ids start with {name}. Give all of one, from `kglake finding ls --json`.")
    else:
        found = sorted(results_in(view, find_scope(view, name), predicate, value))
    if not found:
        raise NotFoundError(f"There is no {what} at {name[:200]!r}. `kglake finding ls` lists them.")
    return found


def _say(edit: Edit, results: list[Term], predicates: tuple[Term, ...], *values: Value | None) -> None:
    for result in results:
        for predicate, value in zip(predicates, values, strict=True):
            set_value(edit, result, predicate, None if value is None else literal(value))


def _note(text: str | None) -> str | None:
    return check_text(text.strip(), "A note") if text and text.strip() else None


def _commit(edit: Edit, verb: str, results: list[Term]) -> Outcome:
    first = f"{read_result(edit.draft, results[0]).name} of {ref_of(edit.draft, _checked(edit.draft, results[0]))}"
    return edit.commit(f"{verb} the check {first}" if len(results) == 1 else f"{verb} {len(results):,} checks")


@operation("POST", "/findings/acknowledge")
def acknowledge(session: Session, finding: str, *, note: str | None = None) -> Outcome:
    """Say that someone is seeing to a finding, given by its id, or to all at a REF. What it puts at risk stays so."""
    note_lateness(session)
    with session.edit() as edit:
        _say(edit, results := _named(edit.draft, finding), ACKNOWLEDGEMENT, session.actor, _note(note))
        return _commit(edit, "Acknowledge", results)


@operation("POST", "/findings/mute")
def mute(session: Session, finding: str, *, until: datetime | None = None, note: str | None = None) -> Outcome:
    """Stop counting a finding's check, now and when it fails again. A time without an offset is in UTC."""
    until = until and (until if until.tzinfo else until.replace(tzinfo=UTC))
    if until and not measurements.now() < until.timestamp() < 2e11:
        raise InvalidInputError(f"A mute cannot end at {until:%Y-%m-%d %H:%M}. Give a time that is to come, or none.")
    note_lateness(session)
    with session.edit() as edit:
        _say(edit, results := _named(edit.draft, finding), MUTE, session.actor, until, _note(note))
        return _commit(edit, "Mute", results)


@operation("POST", "/findings/unmute")
def unmute(session: Session, finding: str) -> Outcome:
    """Count a muted check again."""
    with session.edit() as edit:
        _say(edit, results := _named(edit.draft, finding, KGL.mutedBy, None), MUTE, None, None, None)
        return _commit(edit, "Unmute", results)


@operation("POST", "/findings/accept")
def accept(session: Session, finding: str) -> Outcome:
    """Say that a change which the watch found was meant. The finding ends, and later loads are compared with this."""
    note_lateness(session)
    with session.edit() as edit:
        draft, named = edit.draft, _named(edit.draft, finding)
        results = [it for it in named if (found := read_result(draft, it)).by == WATCH and found.metric in CHECKS]
        if others := sorted({read_result(draft, each).by for each in named if each not in results}):
            advice = (
                f"A finding of {', '.join(others)} ends when its check passes. Mend the data or the check, or mute it."
            )
            if not results:
                raise InvalidInputError(advice)
            edit.warnings.append(advice)
        for result in results:
            watch = Watch(edit, table := draft.objects(result, DQV.computedOn)[0], measurements.now())
            watch.accept(read_result(draft, result).metric, draft.object(result, KGL.checkedField))
            watch.finish(is_expected=draft.has(table, RDF.type, KGL.Table))
        return _commit(edit, "Accept what was found by", results)
