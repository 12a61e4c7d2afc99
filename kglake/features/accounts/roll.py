"""Finds accounts in the registry, and says who may administer whom."""

from __future__ import annotations

import unicodedata
from contextlib import AbstractContextManager

from kglake.access.registry import Amendment, Roll, UserRow
from kglake.access.rule import OPERATOR, Role
from kglake.errors import ConflictError, NotFoundError, RefusedError
from kglake.kernel.operation import Session


def roll_of(session: Session) -> Roll:
    roll = session.service.roll()
    if roll is None:
        raise ConflictError("This home has no accounts. Turn them on with `kglake accounts enable`.")
    return roll


def amend(session: Session, message: str) -> AbstractContextManager[Amendment]:
    roll_of(session)
    return session.service.registry.amend(session.actor, message)


def find_user(session: Session, roll: Roll, name: str | None, *, removed_too: bool = False) -> UserRow:
    """An account of the session's tenant, or without a name the caller's own."""
    assert session.user
    if name is None or (name == OPERATOR and not session.account):
        return roll.users[session.user.key]
    user = roll.users.get((session.tenant.name, name)) or roll.users.get(
        (session.tenant.name, unicodedata.normalize("NFC", name.strip()))
    )
    if user is None or (user.is_removed and not removed_too):
        raise NotFoundError(f"The tenant {session.tenant.name} has no account {name[:200]!r}.")
    return user


def administers(caller: UserRow, position: str | None, role: Role) -> bool:
    """An admin with a position keeps the accounts below it, and one without keeps those that have none."""
    if caller.role != "admin":
        return caller.role == "operator"
    return caller.is_above(position, role) if caller.position else position is None


def require_above(session: Session, position: str | None, role: Role, what: str) -> None:
    assert session.user
    if not administers(session.user, position, role):
        who = f"an admin above {position}" if position else "an admin without a position"
        raise RefusedError(f"Only the operator or {who} may {what}.")
