"""The accounts of a tenant."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, replace

from kglake.access.credentials import hash_password
from kglake.access.registry import UserRow
from kglake.access.rule import DEFAULT_ADMIN, EVERYONE, OPERATOR, Role
from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.accounts.denials import refuse_way_in
from kglake.features.accounts.positions import known_position
from kglake.features.accounts.roll import amend, find_user, require_above, roll_of
from kglake.features.accounts.tokens import NewToken, issue
from kglake.kernel.actors import name_actor
from kglake.kernel.operation import Session, operation
from kglake.model.refs import fold


@dataclass(frozen=True)
class User:
    """The operator has no `tenant`, and nor has anyone in a home without accounts."""

    name: str
    role: Role
    tenant: str | None = None
    position: str | None = None
    is_removed: bool = False
    has_password: bool = False


def user_of(row: UserRow) -> User:
    return User(row.name, row.role, row.tenant or None, row.position, row.is_removed, row.password_hash is not None)


@operation("GET", "/whoami")
def whoami(session: Session) -> User:
    """Say which account the request is made as."""
    return user_of(session.user) if session.user else User(session.actor, "operator")


@operation("POST", "/users/add", role="admin")
def add_user(
    session: Session, name: str, *, admin: bool = False, position: str | None = None, password: str | None = None
) -> NewToken:
    """Add a user or an admin, and give its first token, which ends when the account sets its own password."""
    name = unicodedata.normalize("NFC", name_actor(name))
    if fold(name) in (OPERATOR, EVERYONE, "kglake") or "/" in name:
        raise InvalidInputError(f"An account cannot be called {name!r}. Choose another name, without a slash.")
    hashed = None if password is None else hash_password(password)
    with amend(session, f"Add {name}") as amendment:
        place = known_position(amendment.roll, position)
        row = UserRow(session.tenant.name, name, "admin" if admin else "user", place, hashed)
        require_above(session, row.position, row.role, "add that account")
        if any(each.tenant == row.tenant and fold(each.name) == fold(name) for each in amendment.roll.users.values()):
            raise ConflictError(f"The name {name} is taken. That of a removed account stays so.")
        amendment.puts.append(row)
        return issue(amendment, row, "first")


@operation("GET", "/users", role="admin")
def list_users(session: Session, text: str = "") -> tuple[User, ...]:
    """List the tenant's accounts, or those with `text` in their name or position."""
    rows = [row for row in roll_of(session).users.values() if row.tenant == session.tenant.name]
    found = [row for row in rows if fold(text) in fold(f"{row.name}\n{row.position or ''}")]
    return tuple(map(user_of, sorted(found, key=lambda row: row.name)))


def _spare_default(row: UserRow, what: str) -> None:
    if row.name in (DEFAULT_ADMIN, OPERATOR):
        raise RefusedError(f"The account {row.name} cannot be {what}.")


@operation("POST", "/users/move", role="admin")
def move_user(session: Session, name: str, position: str | None = None) -> User:
    """Give an account another position, or none. You must be above both the old one and the new one."""
    with amend(session, f"Move {name}") as amendment:
        row = find_user(session, amendment.roll, name, removed_too=True)
        _spare_default(row, "given a position")
        moved = replace(row, position=known_position(amendment.roll, position))
        for each in (row, moved):
            require_above(session, each.position, each.role, "move that account")
        refuse_way_in(session, amendment.roll, moved)
        amendment.puts.append(moved)
        return user_of(moved)


@operation("POST", "/users/remove", role="admin")
def remove_user(session: Session, name: str) -> User:
    """Close an account and revoke its tokens. Its files and directories stay, for the admins above it."""
    with amend(session, f"Remove {name}") as amendment:
        row = find_user(session, amendment.roll, name)
        _spare_default(row, "removed")
        require_above(session, row.position, row.role, "remove that account")
        amendment.puts.append(removed := replace(row, is_removed=True, password_hash=None))
        amendment.drops += [each for each in amendment.roll.tokens.values() if (each.tenant, each.user) == row.key]
        return user_of(removed)
