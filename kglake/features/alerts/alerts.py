"""The list of alerts, with who was told of each and who could not be."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from kglake.errors import InvalidInputError
from kglake.features.alerts.deliveries import is_owed
from kglake.features.alerts.destinations import read_destinations, read_whole
from kglake.features.alerts.follows import read_follows, speaks_for
from kglake.features.alerts.messages import Message, Reader, moment
from kglake.features.alerts.outbox import Case, filled, list_cases
from kglake.features.alerts.recipients import EVERYTHING, Audience, Routes
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation


@dataclass(frozen=True)
class Delivery:
    """`recipient` is an owner or a follower, or None for a destination that takes everything.

    `via` is a destination or an e-mail address. What is "waiting" is tried again, and `problem` says what held it up.
    An ordinary account gets only the `state` of others' deliveries, and their `recipient` only if that is an owner.
    """

    recipient: str | None
    via: str | None
    state: Literal["sent", "waiting", "not sent"]
    problem: str | None = None
    time: datetime | None = None


@dataclass(frozen=True)
class Alert(Message):
    """Its `state` is "waiting" while a delivery is, and "not sent" if it has reached nobody."""

    state: Literal["sent", "waiting", "not sent"] = "not sent"
    deliveries: tuple[Delivery, ...] = ()


def _deliveries(case: Case, routes: Routes, concerned: set[str]) -> Iterator[tuple[str, Delivery]]:
    """Each with the name of whoever reads it. Only to those of whom the caller can tell why it concerns them."""
    present = {} if case.is_settled else routes.of_case(case)
    owed, reached = {route.key: (route, names) for route, names in present.items() if is_owed(case, route)}, set[str]()
    for key in {*owed, *(key for key, each in case.receipts.items() if each.told)}:
        receipt = case.receipts.get(key)
        names = concerned.intersection(owed[key][1] if key in owed else case.receipts[key].names)
        reached |= names
        recipient, time = max(names, default="") or None, receipt and moment(receipt.time)
        if not names:
            continue
        if key in owed and (obstacle := owed[key][0].obstacle):
            yield key[1], Delivery(recipient, key[0], "not sent", obstacle)
        elif key in owed:
            yield key[1], Delivery(recipient, key[0], "waiting", (receipt and receipt.problem) or None, time)
        elif receipt and receipt.told == "withheld":
            yield key[1], Delivery(recipient, key[0], "not sent", "it was over, or hidden from its reader", time)
        else:
            yield key[1], Delivery(recipient, key[0], "sent", None, time)
    for name in concerned.intersection(case.audience) - reached - {EVERYTHING}:
        yield name, Delivery(name, None, "not sent", "it has no e-mail address and no destination")


def _as_shown(session: Session, deliveries: Iterable[tuple[str, Delivery]], owners: set[str]) -> tuple[Delivery, ...]:
    """Who else follows something, where others are reached and what they may see is for admins to know."""
    shown = set()
    for reader, it in deliveries:
        is_named = it.recipient and (it.recipient in owners or speaks_for(session, it.recipient))
        shown.add(it if speaks_for(session, reader) else Delivery(it.recipient if is_named else None, None, it.state))
    return tuple(sorted(shown, key=lambda each: (each.recipient or "", each.via or "", each.state)))


@operation("GET", "/alerts")
def list_alerts(
    session: Session, unsent: bool = False, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[Alert]:
    """List the alerts whose cause you can see, newest first. With `unsent`, only those that wait or reached nobody."""
    check_limit(limit)
    with read_whole(session) as whole:
        cases, follows, destinations = list_cases(whole)[::-1], read_follows(whole), read_destinations(whole)
    if cursor and cursor not in (ids := [each.id for each in cases]):
        raise InvalidInputError("The cursor is not one that this list gave. Leave it out for the first page.")
    rest, found = iter(cases[ids.index(cursor) + 1 :] if cursor else cases), list[Alert]()
    while len(found) <= limit and (some := list(islice(rest, max(limit + 1, 50)))):
        with read_whole(session) as whole:
            some = [filled(whole, each) for each in some]
        reader = Reader(session, some, {account.name, *account.groups} if (account := session.account) else ())
        with session.read() as view:
            audience, routes = Audience(session, view, follows), Routes(session, view, destinations)
            owning = Audience(session, view, ())
            for case in some:
                causes = reader.seen(view, case)
                if not any(each.role == "root" for each in causes):
                    continue
                concerned = set[str]().union(*(audience.of(case.kind, each) for each in causes))
                deliveries = _deliveries(case, routes, concerned if session.account else {*case.audience, *concerned})
                listed = _as_shown(session, deliveries, set[str]().union(*(owning.of(case.kind, it) for it in causes)))
                states = {each.state for each in listed}
                alert = Alert(
                    **vars(reader.message(view, case, causes)),
                    state="waiting" if "waiting" in states else "sent" if "sent" in states else "not sent",
                    deliveries=listed,
                )
                found += [alert] * (not unsent or alert.state != "sent")
    return Page.of(found, limit, lambda each: each, lambda each: each.id)
