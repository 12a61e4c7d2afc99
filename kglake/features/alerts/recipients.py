"""Whom an alert concerns, where each of them is reached, and whose view a message to that place is read from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from kglake.access.guards import guard_of
from kglake.access.registry import Roll
from kglake.access.rule import Account, decide
from kglake.features.alerts.destinations import MAIL_ADDRESS, Destination
from kglake.features.alerts.outbox import Case, Cause, Kind
from kglake.features.alerts.settings import AlertSettings
from kglake.kernel.operation import Session
from kglake.model.concepts import concept_of
from kglake.model.contacts import Party, party_of
from kglake.model.owners import Owners, holder_of
from kglake.model.refs import Resolver
from kglake.store.label_index import name_key
from kglake.store.plan_edges import table_of
from kglake.store.store import Store
from kglake.store.terms import Term
from kglake.store.twins import present_term
from kglake.store.view import View, reachable
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, EXTERNAL, HISTORY_GRAPH, KGL

ACTOR = "kglake"
# In an audience, it stands for the destinations that take everything.
EVERYTHING = ""
_MEMBER_SEES_LESS = "a member of the group may write but not read something that the group may read"


class Followed(NamedTuple):
    name: str
    term: Term
    is_tag: bool


def is_known(view: View, term: Term) -> bool:
    """Whether a reader of the view may know of it, even if it is no longer there."""
    return view.has(term) or view.has(None, KGL.changed, term, HISTORY_GRAPH)


def followed_terms(view: Store, follow: Followed) -> tuple[Term, ...]:
    """What it stands for now, after any merge."""
    if follow.is_tag:
        return concept_of(view, present_term(view, follow.term)).terms
    return ((follow.term in EXTERNAL and Resolver(view).find(follow.term)) or follow.term,)


class Audience:
    """The owners and followers of things, as one view shows them."""

    def __init__(self, session: Session, view: Store, follows: Iterable[Followed]) -> None:
        self._view, self._owners, roll = view, Owners(view), session.service.roll()
        self._name = cache(lambda name: party_of(session, view, name).name)
        self._of_place = cache(self._owners_and_followers)
        users = (each for each in roll.users.values() if each.tenant == session.tenant.name) if roll else ()
        self._admins = {each.name for each in users if each.role == "admin" and not each.is_removed}
        self._followers, self._tag_followers = defaultdict[Term, set[str]](set), defaultdict[Term, set[str]](set)
        for each in follows:
            for term in followed_terms(view, each):
                (self._tag_followers if each.is_tag else self._followers)[term].add(each.name)

    def is_named(self, field: Term) -> bool:
        """Whether it has an owner or a follower that its table may not have."""
        return field in self._followers or self._view.has(field, KGL.owner)

    def _owners_and_followers(self, place: Term) -> set[str]:
        view = self._view
        around = reachable([place], lambda it: filter(None, [holder_of(view, it)])) if self._followers else ()
        owners = {*self._owners.names(place), *self._owners.names(table_of(view, place))}
        return owners.union(*(self._followers.get(each, ()) for each in around))

    def _tags(self, place: Term) -> list[Term]:
        ends = {place, table_of(self._view, place)} if self._tag_followers else ()
        return [tag for end in ends for p in (KGL.effectiveTag, KGL.holdsTag) for tag in self._view.objects(end, p)]

    def of(self, kind: Kind, cause: Cause) -> set[str]:
        names = {EVERYTHING, *self._of_place(cause.place)}
        if kind == "sensitive tag":
            names.update(self._owners.names(Term(cause.what)), self._tag_followers.get(Term(cause.what), ()))
        else:
            names.update(*(self._tag_followers.get(tag, ()) for tag in self._tags(cause.place)))
        return {name and self._name(name) for name in names} | (self._admins if kind == "review" else set())


@dataclass(frozen=True)
class Route:
    """`via` is a destination's name or an e-mail address. `reader` is the account or group whose view it gets.

    With an empty `reader`, that is what is open to the whole tenant. An `obstacle` says why it cannot be used now.
    """

    via: str
    reader: str
    destination: Destination
    obstacle: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.via, self.reader

    @property
    def receiver(self) -> str:
        """All mail goes through one server, whatever its address."""
        return "@" if self.destination.kind == "email" else self.via


class Routes:
    def __init__(self, session: Session, view: Store, destinations: Collection[Destination]) -> None:
        self._session, self._settings, self._roll = session, session.settings.of(AlertSettings), session.service.roll()
        self._party = cache(lambda name: party_of(session, view, name))
        self._view, self._destinations, self.of = view, destinations, cache(self._of)

    def _outsees_a_member(self, group: Party) -> bool:
        """A grant by name takes the place of that to everyone, so one without `r` takes the right to read away."""
        roll, tenant = self._roll, self._session.tenant.name
        assert roll
        members, shared = _members(roll, tenant, group.name), _shared_account(roll, tenant, group.name)
        grants = ((each, p, AGENT[each.name]) for each in members for p in (KGL.writableBy, KGL.deletableBy))
        guards = (
            (each, guard_of(self._view, it)) for each, p, o in grants for it in self._view.subjects(p, o, ACCESS_GRAPH)
        )
        return any("r" in decide(shared, it).rights and "r" not in decide(each, it).rights for each, it in guards)

    def _obstacle(self, party: Party | None, destination: Destination) -> str:
        user = self._roll.users.get((self._session.tenant.name, party.name)) if self._roll and party else None
        if user and user.vouched_until and user.vouched_until <= datetime.now(UTC):
            return "the account is on hold until it signs in again"
        if party and party.kind == "group" and self._outsees_a_member(party):
            return _MEMBER_SEES_LESS
        if destination.kind == "email" and not self._settings.smtp_url:
            return "no mail server is set (KGLAKE_SMTP_URL)"
        if destination.name:
            return ""
        domains = {each.lstrip("@") for each in self._settings.mail_domains.lower().replace(",", " ").split()}
        if not MAIL_ADDRESS.fullmatch(address := destination.address or ""):
            return "the address has characters that are not allowed"
        if address.partition("@")[2].lower() not in domains:
            return "the operator has not allowed its domain (KGLAKE_MAIL_DOMAINS)"
        return ""

    def route(self, destination: Destination, party: Party | None = None) -> Route | None:
        party = party or (self._party(destination.recipient) if destination.recipient else None)
        if party and party.kind == "removed":
            return None
        via, reader = destination.address or destination.name, party.name if party and party.kind != "name" else ""
        return Route(via.lower(), reader, destination, self._obstacle(party, destination))

    def _of(self, name: str) -> list[Route]:
        """A group's members stand in for it if it has no way of its own that they may all read."""
        if name == EVERYTHING:
            return list(filter(None, (self.route(each) for each in self._destinations if each.everything)))
        party = self._party(name)
        own = [
            each
            for each in self._destinations
            if each.recipient and name_key(self._party(each.recipient).name) == name_key(party.name)
        ]
        if party.contact and "://" not in party.contact:  # a URL is for people to open, and any account can set one
            own.append(Destination("", "email", address=party.contact))
        routes = list(filter(None, (self.route(each, party) for each in own)))
        if all(each.obstacle == _MEMBER_SEES_LESS for each in routes):
            routes += [route for member in party.members for route in self.of(member)]
        return routes

    def of_case(self, case: Case) -> dict[Route, set[str]]:
        """Each address once, with the names that lead to it."""
        routes: dict[tuple[str, str], Route] = {}
        names = defaultdict[tuple[str, str], set[str]](set)
        for name in case.audience:
            for route in self.of(name):
                if route.key not in routes or routes[route.key].obstacle:
                    routes[route.key] = route
                names[route.key].add(name and self._party(name).name)
        return {route: names[key] for key, route in routes.items()}


def own_session(session: Session) -> Session:
    """kglake's own, which sees the whole tenant."""
    return Session(ACTOR, session.service, session.tenant)


def reader_session(session: Session, reader: str) -> Session | None:
    """As the accounts are now. None if the reader has been removed."""
    service, tenant, roll = session.service, session.tenant, session.service.roll()
    if roll is None:
        return own_session(session)
    if user := roll.users.get((tenant.name, reader)):
        return None if user.is_removed else Session(user.name, service, tenant, user, roll.account(user))
    group = roll.groups.get((tenant.name, reader))
    if reader and (not group or group.is_removed):
        return None
    return Session(ACTOR, service, tenant, account=_shared_account(roll, tenant.name, reader))


def _members(roll: Roll, tenant: str, group: str) -> list[Account]:
    return [roll.account(each) for each in roll.members_of(roll.groups[tenant, group])] if group else []


def _shared_account(roll: Roll, tenant: str, group: str) -> Account:
    """One that has the rights of everyone, and of the group unless that is empty. No real account's name has a slash.

    All members read a group's address. The rule holds an account to the denials of its adders, so with the members in
    that place, what is denied to any of them stays out.
    """
    bounds = frozenset(name for each in _members(roll, tenant, group) for name in (each.name, *each.adders))
    return Account(f"/{group}", adders=bounds, groups=frozenset([group] if group else ()))
