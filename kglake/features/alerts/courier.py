"""Looks for alerts and has them sent: on request, and all the while that a server runs.

A sender has the receiver's turn until it has recorded what it sent, so no two send the same alert. The home is free
while it waits for an answer.
"""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import KglakeError, NotFoundError
from kglake.features.alerts import channels, outbox
from kglake.features.alerts.causes import Events, Look
from kglake.features.alerts.channels import AddressError, DeliveryError, Letter
from kglake.features.alerts.deliveries import Parcel, is_owed
from kglake.features.alerts.destinations import find_destination, read_destinations, read_whole
from kglake.features.alerts.follows import read_follows
from kglake.features.alerts.messages import Message, base_url, breaches_in, moment
from kglake.features.alerts.outbox import Case, Cause
from kglake.features.alerts.recipients import ACTOR, EVERYTHING, Audience, Followed, Routes, own_session
from kglake.features.alerts.settings import AlertSettings
from kglake.features.alerts.turns import Turns
from kglake.features.health.lateness import note_lateness
from kglake.kernel.operation import Session, operation
from kglake.kernel.service import Service
from kglake.kernel.tenant import Tenant
from kglake.store.follower import commits_after, last_commit_id
from kglake.store.history import is_unlisted
from kglake.store.home import Home
from kglake.store.lock import ServedError
from kglake.store.repository import WATCHERS, Repository
from kglake.store.shacl.registry import INDEX
from kglake.store.vocabulary import COMMIT
from kglake.wording import count, some

_LOG = logging.getLogger("kglake")
_TICK, _IDLE_LOOK, _FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60, 1, 300
# A server rests this many times as long as a look took, and as a check of all schemas took.
_REST, _SURVEY_REST = 4, 20
_couriers: WeakKeyDictionary[Tenant, Courier] = WeakKeyDictionary()


@dataclass(frozen=True)
class SendReport:
    """`raised` counts new alerts, and `sent` messages. `errors` name the destinations that failed."""

    is_on: bool = True
    raised: int = 0
    sent: int = 0
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass
class _Round:
    raised: int = 0
    sent: list[str] = field(default_factory=list)
    errors: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)
    tried: set[tuple[str, str]] = field(default_factory=set)
    # The receivers that the last look left alone, since another sender had their turn.
    skipped: set[str] = field(default_factory=set)


def is_on(session: Session) -> bool:
    with read_whole(session) as whole:
        return bool(session.settings.of(AlertSettings).smtp_url or read_destinations(whole))


class Courier:
    """One tenant's. Each receiver is served by a thread of its own, so one that is down holds up no other."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._lanes: dict[str, threading.Thread] = {}
        # For each route that is failing: when to try it next, and the pause that led to that.
        self._retries: dict[tuple[str, str], tuple[float, float]] = {}
        self._needs_survey, self._next_survey = True, 0.0
        self.next_look = 0.0

    def _events(self, session: Session, repository: Repository) -> tuple[Events, str | None, str]:
        """Also the stored cursor and the new one. A look that finds nothing keeps its cursor in a cache."""
        with repository.read() as whole:
            stored, head, entries = outbox.read_cursor(whole), last_commit_id(repository), []
            cursors = [] if stored is None else [stored]
            with suppress(OSError, ValueError):
                base, seen = (repository.home.cache / "alerts").read_text().split(" ")
                cursors += [seen] * (base == stored)
            for cursor in reversed(cursors):
                with suppress(NotFoundError):
                    entries = commits_after(repository, cursor)
                    break
            self._needs_survey |= any(not is_unlisted(whole, COMMIT[each.header.id]) for each in entries)
        oldest = time.time() - session.settings.of(AlertSettings).alert_days * 86_400
        recent = [each for each in entries if each.header.time.timestamp() > oldest]
        return Events.of(repository.index.records(recent[0].start, recent[-1].end) if recent else ()), stored, head

    def _survey(self, session: Session, round: _Round, *, is_asked: bool) -> set[Cause] | None:
        """All breaches, or None if they were not looked for."""
        with read_whole(session) as whole:
            if not whole.has(g=INDEX):
                return set()
        if not self._needs_survey:
            return None
        if (began := time.monotonic()) < self._next_survey and not is_asked:
            self.next_look = min(self.next_look, self._next_survey)
            return None
        try:
            found = breaches_in(session)
        except KglakeError as error:
            found = None
            round.warnings.add(f"Breaches could not be looked for. {error}")
        self._next_survey = began + _SURVEY_REST * (time.monotonic() - began)
        return found

    def look(self, session: Session, round: _Round, *, is_asked: bool = False) -> None:
        """Record what has begun and ended, and start sending. If it `is_asked`, what failed is tried again at once."""
        session = own_session(session)
        with self._guard, session.tenant.lease.hold() as repository:
            self.next_look = time.monotonic() + _IDLE_LOOK
            # Before the receipts are read: a lane that ends after that may have sent what they lack.
            busy = Turns(repository.home).busy()
            events, stored, head = self._events(session, repository)
            breaches, now = self._survey(session, round, is_asked=is_asked), time.time()
            oldest = now - session.settings.of(AlertSettings).alert_days * 86_400
            with repository.read() as whole:
                known = outbox.list_cases(whole)
                expired = {each.id: each for each in known if each.ended and each.ended < oldest}
                cases = [outbox.filled(whole, it) for it in known if not it.is_settled and it.id not in expired]
                before = {each.id: replace(each, causes=set(each.causes)) for each in cases}
                follows, look = read_follows(whole), Look(whole, cases, now)
                audience, routes = Audience(session, whole, follows), Routes(session, whole, read_destinations(whole))
                look.findings(events, audience.is_named)
                look.sensitive_tags(events)
                look.reviews()
                if breaches is not None:
                    look.breaches(breaches)
                for case in cases:
                    if case.id not in before or not case.ended:
                        names = set(case.audience).union(*(audience.of(case.kind, each) for each in case.causes))
                        case.audience = sorted(names if routes.of(EVERYTHING) else names - {EVERYTHING})
                parcels = self._parcels(cases, routes)
                new = [each for each in cases if each.id not in before]
                unsent = sum(all(route.obstacle for route in routes.of_case(each)) for each in new)
            changed = [each for each in cases if each != before.get(each.id)]
            if changed or expired or stored is None:
                with session.edit_whole() as edit:
                    for case in expired.values():
                        outbox.drop_case(edit.draft, case)
                    for case in changed:
                        outbox.put_case(edit.draft, case)
                    outbox.put_cursor(edit.draft, head)
                    edit.commit(f"Raise {count(len(new), 'alert')}" if new else "Update the alerts", observed=True)
            else:
                with suppress(OSError):
                    repository.home.cache.mkdir(exist_ok=True)
                    (repository.home.cache / "alerts").write_text(f"{stored} {head}")
            self._needs_survey &= breaches is None
            round.raised += len(new)
            if unsent:
                round.warnings.add(f"{count(unsent, 'alert')} could be sent to nobody. See `kglake alert ls`.")
            self._start(session, parcels, follows, busy, round, is_asked=is_asked)

    def _parcels(self, cases: list[Case], routes: Routes) -> list[Parcel]:
        """It also settles the cases of which nothing is left to send."""
        parcels: dict[tuple[str, str], Parcel] = {}
        for case in cases:
            is_due = False
            for route, names in routes.of_case(case).items():
                parcel = parcels.setdefault(route.key, Parcel(route))
                if is_owed(case, route):
                    parcel.owed.append((case, names))
                    is_due = True
                elif case.receipts[route.key].is_vague and not case.ended:
                    parcel.vague.append(case)
            case.is_settled = bool(case.ended) and not is_due
        return [each for each in parcels.values() if each.owed and not each.route.obstacle]

    def _start(
        self,
        session: Session,
        parcels: list[Parcel],
        follows: Sequence[Followed],
        busy: set[str],
        round: _Round,
        *,
        is_asked: bool,
    ) -> None:
        lanes, now = defaultdict[str, list[Parcel]](list), time.monotonic()
        round.skipped = busy & {each.route.receiver for each in parcels if each.route.key not in round.tried}
        for parcel in parcels:
            key, receiver = parcel.route.key, parcel.route.receiver
            due = now + _FIRST_PAUSE if receiver in busy else now if is_asked else self._retries.get(key, (now,))[0]
            if due > now:
                self.next_look = min(self.next_look, due)
            elif key not in round.tried:
                lanes[receiver].append(parcel)
        for receiver, lane in lanes.items():
            if turn := Turns(session.tenant.home).take(receiver):
                work = turn, session, lane, follows, round
                thread = threading.Thread(target=self._serve_in_turn, args=work, name="kglake-alerts", daemon=True)
                thread.start()
                self._lanes[receiver] = thread

    def _serve_in_turn(
        self, turn: ExitStack, session: Session, parcels: list[Parcel], follows: Sequence[Followed], round: _Round
    ) -> None:
        with turn:
            self._serve(session, parcels, follows, round)

    def _serve(self, session: Session, parcels: list[Parcel], follows: Sequence[Followed], round: _Round) -> None:
        outage = ""
        for parcel in parcels:
            route, problem = parcel.route, outage
            try:
                for _ in () if outage else parcel.deliver(session, follows):
                    round.sent.append(route.via)
                    if session.service.stopping.is_set():
                        return
            except ServedError:  # a server has started meanwhile, and takes over
                return
            except DeliveryError as error:
                problem = str(error)
                outage = "" if isinstance(error, AddressError) else problem
            except Exception as error:  # the other routes must go on. Its words could name what others may not see
                problem = "the message could not be made or recorded, and the log of the process that sends says why"
                _LOG.error(
                    "Could not send alerts to %s: %s", route.via, error, exc_info=not isinstance(error, KglakeError)
                )
            if not problem:
                self._retries.pop(route.key, None)
                continue
            whose = "e-mail" if outage and route.receiver == "@" else route.via
            # An address that a user gave is not the operator's to mend, so it is no error.
            told = round.errors if route.destination.name or outage else round.warnings
            if (text := f"Alerts for {whose} wait, since {problem}.") not in told and route.key not in self._retries:
                _LOG.log(logging.WARNING if session.service.is_serving else logging.DEBUG, "%s", text)
            told.add(text)
            pause = min(2 * self._retries.get(route.key, (0, _FIRST_PAUSE / 2))[1], _LONGEST_PAUSE)
            self._retries[route.key] = time.monotonic() + pause, pause
            self.next_look = min(self.next_look, time.monotonic() + pause)
            round.tried.add(route.key)
            with suppress(KglakeError):  # as on a full disk. What is owed stays so
                parcel.fail(session, problem)

    def wait(self, seconds: float | None = None) -> None:
        for lane in list(self._lanes.values()):
            lane.join(seconds)


def _courier(tenant: Tenant) -> Courier:
    return _couriers.setdefault(tenant, Courier())


@operation("POST", "/alerts/send", role="admin")
def send_alerts(session: Session) -> SendReport:
    """Look for new alerts, and send all that waits. A server does so by itself, and so does `apply`."""
    if not is_on(session):
        return SendReport(is_on=False)
    note_lateness(session)
    courier, round = _courier(session.tenant), _Round()
    for _ in range(2):  # the second look settles what was sent, and finds free the receivers that were busy
        courier.look(session, round, is_asked=True)
        courier.wait()
    if round.skipped:
        whom = some(sorted("e-mail" if each == "@" else each for each in round.skipped))
        round.warnings.add(f"Alerts for {whom} are being sent already. What that leaves goes with the next run.")
    return SendReport(True, round.raised, len(round.sent), tuple(sorted(round.errors)), tuple(sorted(round.warnings)))


@operation("POST", "/destinations/test", role="admin")
def try_destination(session: Session, name: str) -> SendReport:
    """Send a destination a message that says nothing of the catalog."""
    with read_whole(session) as whole:
        destination = find_destination(whole, name)
    id, base = secrets.token_hex(16), base_url(session)
    details = (f"Alerts reach the destination {destination.name}",)
    message = Message(id, "test", "A test from kglake", details, (), (), f"{base}/alerts", moment(time.time()), None)
    try:
        channels.send(session.settings.of(AlertSettings), destination, Letter(id, [message], base))
    except DeliveryError as error:
        raise DeliveryError(f"Nothing reached {destination.name}, since {error}.") from None
    return SendReport(sent=1)


@contextmanager
def sending_alerts(service: Service, actor: str) -> Iterator[None]:
    """Look at a tenant after its commits, and when something is due to be tried again, while the block lasts."""
    stop, roll = threading.Event(), service.roll()
    changed = {name for (name,) in roll.tenants} if roll else {DEFAULT_TENANT}
    active: dict[str, Courier] = {}
    resting: dict[str, float] = {}

    def committed(home: Home, *_: object) -> None:
        if home.path == service.home.accounts:
            changed.update(list(active))
        else:
            changed.add(DEFAULT_TENANT if home.path == service.home.path else home.path.name)

    def look(name: str) -> None:
        session = Session(ACTOR, service, service.tenant(name))
        with session.tenant.lease.hold() as repository:
            if repository.head.offset < repository.home.log.stat().st_size:
                changed.add(name)  # a commit is announced before it can be read
        if is_on(session):
            active[name] = _courier(session.tenant)
            active[name].look(session, round := _Round())
            for warning in round.warnings:
                _LOG.warning("%s", warning)
        else:
            active.pop(name, None)

    def work() -> None:
        while not stop.wait(_TICK):
            due = {name for name, courier in active.items() if courier.next_look <= time.monotonic()}
            for name in sorted(due.union(list(changed))):
                if (began := time.monotonic()) >= resting.get(name, 0) and not stop.is_set():
                    changed.discard(name)
                    try:
                        look(name)
                    except Exception as error:  # the other tenants, and later looks, must go on
                        trace = not isinstance(error, KglakeError)
                        _LOG.error("Could not look for alerts in the tenant %s: %s", name, error, exc_info=trace)
                    resting[name] = time.monotonic() + min(_REST * (time.monotonic() - began), _IDLE_LOOK)

    WATCHERS.append(committed)
    (thread := threading.Thread(target=work, name="kglake-alerts", daemon=True)).start()
    try:
        yield
    finally:
        WATCHERS.remove(committed)
        stop.set()
        thread.join()
        for courier in active.values():
            courier.wait(service.settings.of(AlertSettings).alert_seconds)
