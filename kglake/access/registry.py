"""The tenants, accounts, groups, positions and credentials. They have a store of their own, which no query reaches."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeAlias

from kglake.access.adders import read_adders
from kglake.access.rule import Account, Role
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.home import Home
from kglake.store.label_index import name_key
from kglake.store.lease import Lease
from kglake.store.log import Position
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, encode, literal, value_of
from kglake.store.vocabulary import RDF, Namespace

DEFAULT_TENANT = "default"
# What a token can be limited to.
Scope = Literal["read", "lineage"]
_TERMS = Namespace("urn:kglake:registry:")


@dataclass(frozen=True)
class TenantRow:
    name: str

    @property
    def key(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class PositionRow:
    path: str

    @property
    def key(self) -> tuple[str, ...]:
        return (self.path,)


@dataclass(frozen=True)
class UserRow:
    """The operator's `tenant` is empty. The row of a removed account stays, so that nobody takes over its name.

    A password is provisional if an admin chose it, or if the home has not recorded who did.

    An account of single sign-on has an `issuer` and a `subject`. `claims` is a JSON array of the groups that the
    provider named at its last sign-in, and its tokens work until `vouched_until`. Each sign-in adds to its history, so
    its `adders` are recorded as a JSON array, and not read from there.
    """

    tenant: str
    name: str
    role: Role
    position: str | None = None
    password_hash: str | None = None
    is_removed: bool = False
    has_provisional_password: bool = True
    is_service: bool = False
    contact: str | None = None
    issuer: str | None = None
    subject: str | None = None
    claims: str | None = None
    vouched_until: datetime | None = None
    adders: str | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return self.tenant, self.name

    def is_above(self, position: str | None, role: Role) -> bool:
        """An admin is above the users of its own position, and above everyone in the positions under that."""
        if self.role != "admin" or self.position is None or position is None:
            return False
        return position.startswith(f"{self.position}/") or (position == self.position and role == "user")


@dataclass(frozen=True)
class GroupRow:
    """Its members are those whom its `keeper` added or, if it has a `claim`, those whom the provider says are in that.

    The row of a removed group stays, so that no account takes over its name.
    """

    tenant: str
    name: str
    keeper: str | None = None
    claim: str | None = None
    contact: str | None = None
    is_removed: bool = False

    @property
    def key(self) -> tuple[str, ...]:
        return self.tenant, self.name


@dataclass(frozen=True)
class MemberRow:
    tenant: str
    group: str
    user: str

    @property
    def key(self) -> tuple[str, ...]:
        return self.tenant, self.group, self.user


@dataclass(frozen=True)
class TokenRow:
    """A provisional token may be in an admin's hands, and ends when the account sets its password.

    So is a first token, one that was made with a provisional token or password, and one whose origin is not recorded.
    """

    hash: str
    id: str
    tenant: str
    user: str
    label: str
    created: datetime
    expires: datetime | None = None
    is_provisional: bool = True
    scope: Scope | None = None

    def __post_init__(self) -> None:
        if not self.tenant:  # nobody hands the operator its tokens
            object.__setattr__(self, "is_provisional", False)

    @property
    def key(self) -> tuple[str, ...]:
        return (self.hash,)


Row: TypeAlias = TenantRow | PositionRow | UserRow | TokenRow | GroupRow | MemberRow
_KINDS: Mapping[type[Row], str] = {
    TenantRow: "Tenant",
    PositionRow: "Position",
    UserRow: "User",
    TokenRow: "Token",
    GroupRow: "Group",
    MemberRow: "Member",
}


@dataclass
class Roll:
    """All that the registry holds at one moment."""

    tenants: dict[tuple[str, ...], TenantRow]
    positions: dict[tuple[str, ...], PositionRow]
    users: dict[tuple[str, ...], UserRow]
    tokens: dict[tuple[str, ...], TokenRow]
    adders: dict[tuple[str, ...], frozenset[str]]
    groups: dict[tuple[str, ...], GroupRow]
    members: dict[tuple[str, ...], MemberRow]
    _accounts: dict[UserRow, Account] = field(default_factory=dict, init=False)

    @cached_property
    def _memberships(self) -> tuple[dict[tuple[str, ...], set[str]], dict[tuple[str, ...], set[str]]]:
        """The members of each group, and the groups of each account."""
        pairs, claimed = [*self.members], defaultdict[tuple[str, str], list[str]](list)
        for group in self.groups.values():
            if group.claim and not group.is_removed:
                claimed[group.tenant, group.claim].append(group.name)
        for user in self.users.values():
            for claim in json.loads(user.claims or "[]"):
                pairs += [(user.tenant, group, user.name) for group in claimed.get((user.tenant, claim), ())]
        members, groups = (defaultdict[tuple[str, ...], set[str]](set) for _ in range(2))
        for tenant, group_name, name in pairs:
            members[tenant, group_name].add(name)
            groups[tenant, name].add(group_name)
        return members, groups

    def members_of(self, group: GroupRow) -> list[UserRow]:
        return [self.users[group.tenant, name] for name in sorted(self._memberships[0].get(group.key, ()))]

    def groups_of(self, user: UserRow) -> frozenset[str]:
        return frozenset(self._memberships[1].get(user.key, ()))

    @cached_property
    def _spellings(self) -> dict[tuple[str, str], list[UserRow | GroupRow]]:
        found: dict[tuple[str, str], list[UserRow | GroupRow]] = {}
        rows: list[UserRow | GroupRow] = [*self.users.values(), *self.groups.values()]
        for row in rows:
            found.setdefault((row.tenant, name_key(row.name)), []).append(row)
        return found

    def named(self, tenant: str, name: str) -> list[UserRow | GroupRow]:
        """The accounts and groups, removed ones too, that have this name in any spelling."""
        return self._spellings.get((tenant, name_key(name)), [])

    def account(self, user: UserRow) -> Account:
        if user not in self._accounts:
            others = (each for each in self.users.values() if each.tenant == user.tenant)
            below = frozenset(each.name for each in others if user.is_above(each.position, each.role))
            adders, groups = self.adders.get(user.key, frozenset()), self.groups_of(user)
            self._accounts[user] = Account(user.name, user.role == "admin", user.position, below, adders, groups)
        return self._accounts[user]


def _subject(row: Row) -> Term:
    return Term(f"{_TERMS[_KINDS[type(row)]][:-1]}/{'/'.join(map(encode, row.key))}>")


def _quads(row: Row) -> list[Quad]:
    values = ((each.name, getattr(row, each.name)) for each in fields(row))
    pairs = [(_TERMS[name], literal(value)) for name, value in values if value is not None]
    return [(_subject(row), p, o, DEFAULT_GRAPH) for p, o in [(RDF.type, _TERMS[_KINDS[type(row)]]), *pairs]]


def _rows(store: Store, kind: type[Row]) -> dict[tuple[str, ...], Any]:
    rows = []
    for subject in store.subjects(RDF.type, _TERMS[_KINDS[kind]]):
        values: dict[str, Any] = {_TERMS(p): value_of(o) for _, p, o, _ in store.match(subject) if p in _TERMS}
        rows.append(kind(**values))
    return {row.key: row for row in rows}


@dataclass
class Amendment:
    """Changes to the registry, made as one commit. `roll` is as it was before them."""

    roll: Roll
    puts: list[Row] = field(default_factory=list)
    drops: list[Row] = field(default_factory=list)


class Registry:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.lease = Lease(home, lambda _: Reasoner(settings), settings)
        self._read: tuple[Position, Roll] | None = None

    def roll(self) -> Roll:
        with self.lease.hold() as repository, repository.read() as store:
            read = self._read
            if read is None or read[0] != repository.head:
                tenants, positions, users, tokens, groups, members = (_rows(store, kind) for kind in _KINDS)
                recorded = {key: json.loads(row.adders) for key, row in users.items() if row.adders}
                adders = read_adders(store, {key: _subject(row) for key, row in users.items()}, recorded)
                self._read = read = repository.head, Roll(tenants, positions, users, tokens, adders, groups, members)
            return read[1]

    @contextmanager
    def amend(self, actor: str, message: str) -> Iterator[Amendment]:
        """Other amendments wait until the block ends."""
        with self.lease.hold() as repository, repository.write() as draft:
            yield (amendment := Amendment(self.roll()))
            for row in (*amendment.drops, *amendment.puts):
                draft.remove(draft.match(Term(_subject(row))))
            draft.add([quad for row in amendment.puts for quad in _quads(row)])
            repository.commit(draft, actor, message)
