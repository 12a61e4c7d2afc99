"""`health`: whether a field, a table, a folder or the whole catalog can be relied on, and if not, why.

Whether a visible table is at risk is asked of the whole catalog. A view would call the table healthy when the cause is
hidden, and a job would then run on bad input.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kglake.features.health import measurements
from kglake.features.health.findings import (
    Finding,
    find_scope,
    is_listed,
    is_one_table,
    lies_in,
    matters,
    read_finding,
    results_in,
)
from kglake.features.health.lateness import note_lateness
from kglake.features.health.risks import Risks
from kglake.kernel.operation import Session, operation
from kglake.model.checks import CHECK, FAILED, results_on
from kglake.model.health import State, troubles
from kglake.model.refs import ref_of
from kglake.store.members import is_field
from kglake.store.plan_edges import table_of
from kglake.store.remains import is_gone
from kglake.store.terms import Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PLAN, RDF
from kglake.wording import count

_DOUBTS = {"error": "could not be finished", "not run": "not run", "warned": "passed with a warning"}


@dataclass(frozen=True)
class Unhealthy:
    """`causes` are ids of findings. It `has_hidden_cause` if it is also at risk by something that you cannot see."""

    ref: str
    state: State
    causes: tuple[str, ...]
    has_hidden_cause: bool


@dataclass(frozen=True)
class Health:
    """The worst `state` of what was asked about. `causes` has the root causes first.

    For one table or field, `paths` has the REFs by which each cause reaches it, by the finding's id. `notes` say what
    the state leaves out, such as muted findings and checks that were not run. A catalog that `is_empty` has
    nothing to fail, and may be the wrong one.
    """

    ref: str | None
    state: State
    causes: tuple[Finding, ...] = ()
    resources: tuple[Unhealthy, ...] = ()
    has_hidden_cause: bool = False
    paths: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_empty: bool = False


def _path(view: View, risks: Risks, end: Term, result: Term) -> tuple[str, ...]:
    """With each table once, as its field if one is on the way."""
    tables: dict[Term, Term] = {}
    for each in risks.way_to(end, result):
        if each not in PLAN and not is_field(tables.get(table := table_of(view, each), table)):
            tables[table] = each
    return tuple(ref_of(view, each) for each in tables.values())


def _notes(view: View, scope: Term | None) -> Iterator[str]:
    if muted := sum(view.has(each, KGL.checkStatus, FAILED) for each in results_in(view, scope, KGL.mutedBy, None)):
        yield f"Muted, and not counted: {count(muted, 'finding')}."
    for status, words in _DOUBTS.items():
        if found := results_in(view, scope, KGL.checkStatus, literal(status)):
            yield f"{words.capitalize()}: {count(len(found), 'check')}."
    if scope and view.has(scope, RDF.type, KGL.Table) and not results_on(view, scope):
        past = measurements.read_past(view, scope)
        if not past or not any(past.is_enough(each, measurements.now()) for each in past.loads):
            yield "It has no checks of its own, and too few loads so far to tell what is usual."


@operation("GET", "/health")
def health(session: Session, ref: str | None = None) -> Health:
    """Say whether a field, a table, a folder or the whole catalog is failing, at risk or healthy, and why."""
    note_lateness(session)
    with session.read() as view:
        scope = find_scope(view, ref) if ref is not None else None
        is_one = is_one_table(view, scope)
    found = troubles(session, [scope] if scope and is_one else None)
    with session.read() as view:
        if not is_one:
            found = {
                each: trouble
                for each, trouble in found.items()
                if is_listed(view, each) or (trouble.state == "failing" and not is_field(each))
                if (not is_gone(view, each) or any(matters(view, it) for it in trouble.results))
                and lies_in(view, each, scope)
            }
        results = {each for trouble in found.values() for each in trouble.results if view.has(each)}
        causes = [read_finding(view, each) for each in results]
        resources = [
            Unhealthy(ref_of(view, each), it.state, tuple(sorted(map(CHECK, it.results))), it.has_hidden_cause)
            for each, it in found.items()
        ]
        states, risks = {each.state for each in resources}, Risks.of(view)
        is_lost = bool(scope and is_gone(view, scope))
        return Health(
            ref=ref_of(view, scope) if scope else None,
            state="failing" if "failing" in states or is_lost else "at risk" if states else "healthy",
            causes=tuple(sorted(causes, key=lambda each: (len(each.caused_by), each.ref, each.check, each.id))),
            resources=tuple(sorted(resources, key=lambda each: (each.state != "failing", each.ref))),
            has_hidden_cause=any(each.has_hidden_cause for each in resources),
            paths={
                CHECK(each): _path(view, risks, scope, each) for each in sorted(results) if scope and scope in found
            },
            is_empty=not view.has(p=KGL.path),
            notes=(*["It is gone from its source."] * is_lost, *_notes(view, scope)),
        )
