"""The accounts of a tenant."""

from __future__ import annotations

from dataclasses import dataclass, replace

from kglake.access.credentials import hash_password
from kglake.access.registry import Roll, Scope, UserRow
from kglake.access.rule import DEFAULT_ADMIN, OPERATOR, Role
from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.accounts.denials import refuse_way_in
from kglake.features.accounts.positions import known_position
from kglake.features.accounts.roll import amend, find_user, is_taken, new_name, require_above, roll_of
from kglake.features.accounts.settings import SignInSettings
from kglake.features.accounts.tokens import NewToken, issue
from kglake.kernel.operation import Session, operation
from kglake.model.contacts import clean_contact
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
    groups: tuple[str, ...] = ()
    contact: str | None = None
    is_service: bool = False
    issuer: str | None = None
    subject: str | None = None


def user_of(row: UserRow, roll: Roll | None = None) -> User:
    """Without a `roll` it has no groups, as a removed account has none."""
    groups = tuple(sorted(roll.groups_of(row))) if roll else ()
    standing = row.name, row.role, row.tenant or None, row.position, row.is_removed, row.password_hash is not None
    return User(*standing, groups, row.contact, row.is_service, row.issuer, row.subject)


@operation("GET", "/whoami", scopes=["lineage"])
def whoami(session: Session) -> User:
    """Say which account the request is made as."""
    return user_of(session.user, roll_of(session)) if session.user else User(session.actor, "operator")


@operation("POST", "/users/add", role="admin")
def add_user(
    session: Session,
    name: str,
    *,
    admin: bool = False,
    position: str | None = None,
    password: str | None = None,
    service: bool = False,
    scope: Scope | None = None,
    contact: str | None = None,
) -> NewToken:
    """Add a user or an admin, and give its first token, which ends when the account sets its own password.

    A `service` account is a job's. It has no password, you make its tokens, and the first can have a `scope`.
    """
    if "/" in (name := new_name(name, "An account")):
        raise InvalidInputError(f"An account cannot be called {name!r}. Choose another name, without a slash.")
    if service and password is not None:
        raise InvalidInputError("A service account has tokens, and no password.")
    if scope and not service:
        raise InvalidInputError(
            "Only a service account's first token can have a scope. Make it a service account (--service)."
        )
    if password is not None:
        session.settings.of(SignInSettings).require_passwords()
    hashed = None if password is None else hash_password(password)
    with amend(session, f"Add {name}") as amendment:
        place = known_position(amendment.roll, position)
        row = UserRow(session.tenant.name, name, "admin" if admin else "user", place, hashed)
        row = replace(row, is_service=service, contact=clean_contact(contact))
        require_above(session, row.position, row.role, "add that account")
        if is_taken(session, amendment.roll, name):
            raise ConflictError(f"The name {name} is taken. That of a removed account stays so.")
        amendment.puts.append(row)
        return issue(amendment, row, "first", is_provisional=not service, scope=scope)


@operation("GET", "/users", role="admin")
def list_users(session: Session, text: str = "") -> tuple[User, ...]:
    """List the tenant's accounts, or those with `text` in their name or position."""
    roll = roll_of(session)
    rows = [row for row in roll.users.values() if row.tenant == session.tenant.name]
    found = [row for row in rows if fold(text) in fold(f"{row.name}\n{row.position or ''}")]
    return tuple(user_of(row, roll) for row in sorted(found, key=lambda row: row.name))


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
        after = replace(amendment.roll, users=amendment.roll.users | {moved.key: moved})
        refuse_way_in(session, amendment.roll, after, f"Moving {moved.name} would give an admin")
        amendment.puts.append(moved)
        return user_of(moved, after)


@operation("POST", "/users/remove", role="admin")
def remove_user(session: Session, name: str) -> User:
    """Close an account and revoke its tokens. Its files and directories stay, for the admins above it."""
    with amend(session, f"Remove {name}") as amendment:
        row = find_user(session, amendment.roll, name)
        _spare_default(row, "removed")
        require_above(session, row.position, row.role, "remove that account")
        amendment.puts.append(removed := replace(row, is_removed=True, password_hash=None, claims=None, contact=None))
        amendment.drops += [each for each in amendment.roll.members.values() if (each.tenant, each.user) == row.key]
        amendment.drops += [each for each in amendment.roll.tokens.values() if (each.tenant, each.user) == row.key]
        return user_of(removed)


@operation("POST", "/users/contact")
def set_contact(session: Session, contact: str, user: str | None = None) -> User:
    """Say how to reach you, or an account that you administer: an e-mail address or a URL. An empty one is removed."""
    with amend(session, "Set a contact") as amendment:
        row = find_user(session, amendment.roll, user)
        if row.name != session.actor:
            require_above(session, row.position, row.role, "set that account's contact")
        amendment.puts.append(row := replace(row, contact=clean_contact(contact)))
        return user_of(row, amendment.roll)
