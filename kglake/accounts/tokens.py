"""Tokens. Only an account itself and the operator can make one for it, or an admin could read its files."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from kglake.access.credentials import is_expired, new_token
from kglake.access.registry import Amendment, Roll, UserRow
from kglake.accounts.roll import administers, amend, find_user, roll_of
from kglake.catalog.labels import clean_label
from kglake.errors import InvalidInputError, NotFoundError, RefusedError
from kglake.operation import Session, operation

_LONGEST_DAYS = 36_500


@dataclass(frozen=True)
class Token:
    id: str
    user: str
    label: str
    created: datetime
    expires: datetime | None


@dataclass(frozen=True)
class NewToken:
    """`token` is shown this once: only its hash is kept. The operator has no `tenant`."""

    token: str
    id: str
    user: str
    tenant: str | None
    expires: datetime | None


def issue(amendment: Amendment, user: UserRow, label: str, seconds: float | None = None) -> NewToken:
    secret, row = new_token(user, label, seconds)
    amendment.drops += [each for each in amendment.roll.tokens.values() if is_expired(each)]
    amendment.puts.append(row)
    return NewToken(secret, row.id, user.name, user.tenant or None, row.expires)


def own_or_operator(session: Session, roll: Roll, name: str | None, what: str) -> UserRow:
    user = find_user(session, roll, name)
    if session.account and user.name != session.actor:
        raise RefusedError(f"Only {user.name} and the operator may {what}.")
    return user


def _oversees(session: Session, user: UserRow) -> bool:
    assert session.user
    is_near = not session.account or user.tenant == session.tenant.name
    return user.key == session.user.key or (is_near and administers(session.user, user.position, user.role))


@operation("POST", "/tokens/add")
def add_token(session: Session, user: str | None = None, label: str = "token", days: float | None = None) -> NewToken:
    """Make a token for yourself, or as the operator for any account. It lasts `days`, or until it is revoked."""
    if days is not None and not 0 < days <= _LONGEST_DAYS:
        raise InvalidInputError(f"A token can last more than 0 and at most {_LONGEST_DAYS:,} days.")
    with amend(session, "Add a token") as amendment:
        holder = own_or_operator(session, amendment.roll, user, "make a token for that account")
        return issue(amendment, holder, clean_label(label, "A token's label"), days and days * 86_400)


@operation("GET", "/tokens")
def list_tokens(session: Session, user: str | None = None) -> tuple[Token, ...]:
    """List your tokens, or those of an account that you administer. Their secrets are not kept."""
    roll = roll_of(session)
    holder = find_user(session, roll, user)
    if not _oversees(session, holder):
        raise RefusedError(f"Only {holder.name} and its admins may list its tokens.")
    rows = [row for row in roll.tokens.values() if (row.tenant, row.user) == holder.key and not is_expired(row)]
    rows.sort(key=lambda row: row.created)
    return tuple(Token(row.id, row.user, row.label, row.created, row.expires) for row in rows)


@operation("POST", "/tokens/revoke")
def revoke_token(session: Session, id: str) -> Token:
    """Revoke a token of yours, or of an account that you administer. It fails from the next request on."""
    with amend(session, "Revoke a token") as amendment:
        roll = amendment.roll
        row = next((each for each in roll.tokens.values() if each.id == id), None)
        if row is None or not _oversees(session, roll.users[row.tenant, row.user]):
            raise NotFoundError(f"You have no token {id[:80]!r}. `kglake token ls` gives their ids.")
        amendment.drops.append(row)
        return Token(row.id, row.user, row.label, row.created, row.expires)
