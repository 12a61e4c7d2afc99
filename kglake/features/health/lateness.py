"""Finds what time alone changes: tables that have become late, and mutes that have run out.

Whoever first looks after the deadline stores the lateness. It is then an ordinary result, which inference, history and
the feed all see.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from weakref import WeakKeyDictionary

from kglake.access.registry import DEFAULT_TENANT
from kglake.features.health import measurements
from kglake.features.health.watches import Watch
from kglake.kernel.operation import Session, repeatable
from kglake.kernel.service import Service
from kglake.model.checks import MUTE
from kglake.store.log import Position
from kglake.store.states import States
from kglake.store.terms import DEFAULT_GRAPH, Term, value_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF

_ACTOR, _LOOK_SECONDS = "kglake", 30
# For each catalog, its first deadline as of a place in its log. Most looks then read nothing.
_first_deadlines: WeakKeyDictionary[States, tuple[Position, float]] = WeakKeyDictionary()


def _deadlines(view: View, predicate: Term, graph: Term) -> dict[Term, float]:
    values = ((s, value_of(o)) for s, _, o, _ in view.match(p=predicate, g=graph))
    return {s: time.timestamp() for s, time in values if isinstance(time, datetime)}


def _dues(view: View) -> dict[Term, float]:
    return _deadlines(view, KGL.dueBy, measurements.GRAPH)


def _mutes(view: View) -> dict[Term, float]:
    return _deadlines(view, KGL.mutedUntil, DEFAULT_GRAPH)


@repeatable
def _record(session: Session, now: float) -> None:
    with session.edit() as edit:
        draft = edit.draft
        ended = [result for result, until in _mutes(draft.base).items() if until <= now]
        edit.claims.remove([quad for each in ended for p in MUTE for quad in draft.match(each, p)], veto=False)
        for table in sorted(table for table, due in _dues(draft.base).items() if due <= now):
            watch = Watch(edit, table, now)
            is_there = draft.has(table, RDF.type, KGL.Table) and not draft.has(table, KGL.gone)
            if is_there and (due := watch.past.due()) and due <= now:  # a revert may have put back an older deadline
                watch.late(due)
            watch.finish(is_expected=is_there)
        edit.commit("Look for late tables, and for mutes that have ended", observed=True)


def note_lateness(session: Session) -> None:
    """Store what has become so by now, for the whole catalog and in kglake's own name. Mostly that is nothing."""
    now = measurements.now()
    with session.tenant.lease.hold() as repository, repository.read() as store:
        head, first = _first_deadlines.get(repository, (None, 0))
        if head != repository.head:
            first = min((*_dues(store).values(), *_mutes(store).values()), default=float("inf"))
            _first_deadlines[repository] = repository.head, first
    if first <= now:
        _record(Session(_ACTOR, session.service, session.tenant), now)


@contextmanager
def noting_lateness(service: Service, actor: str) -> Iterator[None]:
    """Look at every tenant twice a minute, for as long as the block lasts."""
    stop = threading.Event()

    def look() -> None:
        while not stop.wait(_LOOK_SECONDS):
            roll = service.roll()
            for (name,) in sorted(roll.tenants) if roll else [(DEFAULT_TENANT,)]:
                try:
                    note_lateness(Session(actor, service, service.tenant(name)))
                except Exception:  # the other tenants, and later looks, must go on
                    logging.getLogger("kglake").exception("Could not look for late tables in the tenant %s.", name)

    (thread := threading.Thread(target=look, name="kglake-lateness", daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
