"""Turning accounts on, and tenants."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from kglake.access.registry import DEFAULT_TENANT, Amendment, TenantRow, UserRow
from kglake.access.rule import DEFAULT_ADMIN, EVERYONE, OPERATOR
from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.accounts.roll import amend, roll_of
from kglake.features.accounts.tokens import NewToken, issue
from kglake.kernel.operation import Session, operation
from kglake.kernel.service import THE_OPERATOR
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, KGL


@dataclass(frozen=True)
class Enabled:
    """The first tokens, the `users` that were made for the people who already own files, and the `home`'s path."""

    operator: NewToken
    admin: NewToken
    users: tuple[str, ...]
    home: str


def _found(amendment: Amendment, name: str) -> NewToken:
    admin = UserRow(name, DEFAULT_ADMIN, "admin")
    amendment.puts += [TenantRow(name), admin]
    return issue(amendment, admin, "first")


@operation("POST", "/accounts/enable", role="operator")
def enable_accounts(session: Session, confirm: Literal[True], new_home: bool = False) -> Enabled:
    """Turn accounts on. That is for good, so `confirm` must be true.

    Only with `new_home` does it make a home. That of a server always exists.
    """
    home = session.service.home
    if not new_home and not home.exists():
        raise NotFoundError(
            f"There is no home at {home.path}, so accounts were not turned on. Name the catalog's home with --home or "
            "KGLAKE_HOME, or its server with --url. To start an empty one there, pass --new-home (new_home=True)."
        )
    with session.edit_whole() as edit, session.service.registry.amend(session.actor, "Enable accounts") as amendment:
        if amendment.roll.tenants:
            raise ConflictError(f"The home {home.path} already has accounts.")
        holders = {AGENT(quad[2]) for quad in edit.draft.match(p=KGL.heldBy, g=ACCESS_GRAPH)}
        names = sorted(holders - {DEFAULT_ADMIN, OPERATOR, EVERYONE})
        amendment.puts += [THE_OPERATOR, *(UserRow(DEFAULT_TENANT, name, "user") for name in names)]
        operator = issue(amendment, THE_OPERATOR, "first")
        return Enabled(operator, _found(amendment, DEFAULT_TENANT), tuple(names), str(home.path))


@operation("POST", "/tenants/add", role="operator")
def add_tenant(session: Session, name: str) -> NewToken:
    """Add a tenant with a store of its own, and give a token for its default admin, `admin`."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise InvalidInputError("A tenant's name is 1 to 63 of a-z, 0-9, _ and -, and starts with a letter or digit.")
    with amend(session, f"Add the tenant {name}") as amendment:
        if (name,) in amendment.roll.tenants:
            raise ConflictError(f"There is already a tenant {name}.")
        return _found(amendment, name)


@operation("GET", "/tenants", role="operator")
def list_tenants(session: Session) -> tuple[str, ...]:
    """List the tenants."""
    return tuple(sorted(name for (name,) in roll_of(session).tenants))
