"""The tenants, accounts, positions and credentials. They have a store of their own, which no query reaches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, TypeAlias

from kglake.access.adders import read_adders
from kglake.access.rule import Account, Role
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.home import Home
from kglake.store.lease import Lease
from kglake.store.log import Position
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, encode, literal, value_of
from kglake.store.vocabulary import RDF, Namespace

DEFAULT_TENANT = "default"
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
    """

    tenant: str
    name: str
    role: Role
    position: str | None = None
    password_hash: str | None = None
    is_removed: bool = False
    has_provisional_password: bool = True

    @property
    def key(self) -> tuple[str, ...]:
        return self.tenant, self.name

    def is_above(self, position: str | None, role: Role) -> bool:
        """An admin is above the users of its own position, and above everyone in the positions under that."""
        if self.role != "admin" or self.position is None or position is None:
            return False
        return position.startswith(f"{self.position}/") or (position == self.position and role == "user")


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

    def __post_init__(self) -> None:
        if not self.tenant:  # nobody hands the operator its tokens
            object.__setattr__(self, "is_provisional", False)

    @property
    def key(self) -> tuple[str, ...]:
        return (self.hash,)


Row: TypeAlias = TenantRow | PositionRow | UserRow | TokenRow
_KINDS: Mapping[type[Row], str] = {TenantRow: "Tenant", PositionRow: "Position", UserRow: "User", TokenRow: "Token"}


@dataclass
class Roll:
    """All that the registry holds at one moment."""

    tenants: dict[tuple[str, ...], TenantRow]
    positions: dict[tuple[str, ...], PositionRow]
    users: dict[tuple[str, ...], UserRow]
    tokens: dict[tuple[str, ...], TokenRow]
    adders: dict[tuple[str, ...], frozenset[str]]
    _accounts: dict[UserRow, Account] = field(default_factory=dict)

    def account(self, user: UserRow) -> Account:
        if user not in self._accounts:
            others = (each for each in self.users.values() if each.tenant == user.tenant)
            below = frozenset(each.name for each in others if user.is_above(each.position, each.role))
            adders = self.adders.get(user.key, frozenset())
            self._accounts[user] = Account(user.name, user.role == "admin", user.position, below, adders)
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
                tenants, positions, users, tokens = (_rows(store, kind) for kind in _KINDS)
                adders = read_adders(store, {key: _subject(row) for key, row in users.items()})
                self._read = read = repository.head, Roll(tenants, positions, users, tokens, adders)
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
