"""`lake.status`: certifies and deprecates tables, and lists them."""

from __future__ import annotations

from datetime import date, datetime

from kglake import wording
from kglake.errors import ConflictError, InvalidInputError
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import PAGE_SIZE, Edit, Outcome, Page, Session, check_limit, operation
from kglake.model.labels import check_text
from kglake.model.properties import set_value
from kglake.model.refs import ref_of, resolve
from kglake.model.status import TableStatus, deprecated_sources, status_of
from kglake.store.plan_edges import EDGES, table_of
from kglake.store.remains import is_gone
from kglake.store.terms import Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, PLAN, RDF


def _table(view: View, ref: str) -> Term:
    if not view.has(table := resolve(view, ref), RDF.type, KGL.Table):
        raise InvalidInputError(f"{ref_of(view, table)} is not a table, and only a table has a status.")
    return table


def _day(given: date | str) -> date:
    if isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    try:
        return date.fromisoformat(given.strip())
    except ValueError:
        raise InvalidInputError(f"{given[:80]!r} is not a day. Write it as YYYY-MM-DD, such as 2031-06-30.") from None


def _put(
    edit: Edit,
    table: Term,
    status: Term | None,
    note: str | None,
    on: date | None = None,
    successor: Term | None = None,
) -> None:
    text = literal(check_text(note.strip(), "A note")) if note and note.strip() else None
    values = {KGL.tableStatus: status, KGL.statusNote: text, KGL.deprecatedOn: literal(on) if on else None}
    for predicate, value in (values | {KGL.successor: successor}).items():
        set_value(edit, table, predicate, value)


def _dependents(view: View, table: Term) -> list[str]:
    def onward(end: Term) -> list[Term]:
        return [*view.objects(end, KGL.hasField), *(each for edge in EDGES for each in view.subjects(edge, end))]

    tables = {table_of(view, each) for each in reachable([table], onward) if each not in PLAN} - {table}
    return sorted(ref_of(view, each) for each in tables if not is_gone(view, each))


@operation("POST", "/status/certify")
def certify(session: Session, ref: str, *, note: str | None = None) -> Outcome:
    """Say that a table can be relied on. This replaces its earlier status."""
    with session.edit() as edit:
        _put(edit, table := _table(edit.draft, ref), KGL.Certified, note)
        edit.warnings += [f"It depends on a deprecated table. {each}" for each in deprecated_sources(edit.draft, table)]
        return edit.commit(f"Certify {ref_of(edit.draft, table)}")


@operation("POST", "/status/deprecate")
def deprecate(
    session: Session, ref: str, *, on: date | str | None = None, successor: str | None = None, note: str | None = None
) -> Outcome:
    """Say that a table should no longer be used, from which day, and what to use. This replaces its earlier status."""
    with session.edit() as edit:
        draft, table = edit.draft, _table(edit.draft, ref)
        heir = _table(draft, successor) if successor else None
        if heir and table in reachable([heir], lambda each: draft.objects(each, KGL.successor)):
            raise ConflictError(f"{successor} cannot succeed {ref}, which would then be its own successor.")
        _put(edit, table, KGL.Deprecated, note, _day(on) if on else None, heir)
        if heir and draft.has(heir, KGL.tableStatus, KGL.Deprecated):
            edit.warnings.append(f"The successor is deprecated too. {status_of(draft, heir)}")
        if dependents := _dependents(draft, table):
            edit.warnings.append(f"These depend on it, and now show a warning: {wording.some(dependents)}.")
        return edit.commit(f"Deprecate {ref_of(draft, table)}")


@operation("POST", "/status/clear")
def clear_status(session: Session, ref: str) -> Outcome:
    """Take a table's status away. An import that gave it does not put it back."""
    with session.edit() as edit:
        _put(edit, table := resolve(edit.draft, ref), None, None)
        return edit.commit(f"Clear the status of {ref_of(edit.draft, table)}")


@operation("GET", "/status")
def list_statuses(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[TableStatus]:
    """List the tables that are certified or deprecated, by path."""
    check_limit(limit)
    with session.read() as view:
        found = filter(None, (status_of(view, each) for each in set(view.subjects(KGL.tableStatus, None))))
        rest = sorted((each for each in found if cursor is None or each.ref > cursor), key=lambda each: each.ref)
        return Page.of(rest, limit, lambda each: each, lambda each: each.ref)


class Status(Calls, under="status"):
    certify = forward(certify)
    deprecate = forward(deprecate)
    clear = forward(clear_status)
    ls = listing(list_statuses)
