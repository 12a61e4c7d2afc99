"""Finds accounts and groups in the registry, and says who may administer whom."""

from __future__ import annotations

import unicodedata
from contextlib import AbstractContextManager

from kglake.access.registry import Amendment, GroupRow, Roll, UserRow
from kglake.access.rule import EVERYONE, OPERATOR, Role
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from kglake.kernel.actors import name_actor
from kglake.kernel.operation import Session
from kglake.store.label_index import name_key
from kglake.store.twins import joined_to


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
        hint = " That is a group: name one of its members." * bool(group_named(roll, session.tenant.name, name))
        raise NotFoundError(f"The tenant {session.tenant.name} has no account {name[:200]!r}.{hint}")
    return user


def group_named(roll: Roll, tenant: str, name: str, *, removed_too: bool = False) -> GroupRow | None:
    groups = (each for each in roll.named(tenant, name) if isinstance(each, GroupRow))
    return next((each for each in groups if removed_too or not each.is_removed), None)


def find_grantee(session: Session, roll: Roll, name: str, *, removed_too: bool) -> UserRow | GroupRow:
    group = group_named(roll, session.tenant.name, name, removed_too=removed_too)
    return group or find_user(session, roll, name, removed_too=removed_too)


def new_name(name: str, what: str) -> str:
    """A name that an account or a group may have, as it is stored."""
    name = unicodedata.normalize("NFC", name_actor(name))
    if name_key(name) in ("", OPERATOR, EVERYONE, "kglake"):
        raise InvalidInputError(f"{what} cannot be called {name!r}. Choose another name.")
    return name


def is_taken(session: Session, roll: Roll, name: str) -> bool:
    """By an account or a group, removed or not, or as another name for one of those."""
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        return bool(roll.named(session.tenant.name, name) or joined_to(whole, name))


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
