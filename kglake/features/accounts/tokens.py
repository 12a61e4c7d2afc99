"""Tokens. Only a person and the operator can make one for that person's account, or an admin could read its files."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from kglake.access.credentials import is_expired, new_token
from kglake.access.registry import Amendment, Roll, Scope, TokenRow, UserRow
from kglake.errors import InvalidInputError, NotFoundError, RefusedError, SignInError
from kglake.features.accounts.roll import administers, amend, find_user, roll_of
from kglake.kernel.operation import Session, operation
from kglake.model.labels import clean_label

_LONGEST_DAYS = 36_500


@dataclass(frozen=True)
class Token:
    """One that `is_provisional` may be known to an admin, and ends when the account sets its password."""

    id: str
    user: str
    label: str
    created: datetime
    expires: datetime | None
    is_provisional: bool = False
    scope: Scope | None = None


@dataclass(frozen=True)
class NewToken:
    """`token` is shown this once: only its hash is kept. The operator has no `tenant`."""

    token: str
    id: str
    user: str
    tenant: str | None
    expires: datetime | None


def token_of(row: TokenRow) -> Token:
    return Token(row.id, row.user, row.label, row.created, row.expires, row.is_provisional, row.scope)


def tokens_of(roll: Roll, user: UserRow) -> list[TokenRow]:
    """Those that still work, oldest first."""
    rows = [row for row in roll.tokens.values() if (row.tenant, row.user) == user.key and not is_expired(row)]
    return sorted(rows, key=lambda row: row.created)


def issue(
    amendment: Amendment,
    user: UserRow,
    label: str,
    seconds: float | None = None,
    *,
    is_provisional: bool = True,
    scope: Scope | None = None,
) -> NewToken:
    if scope not in (None, *get_args(Scope)):
        raise InvalidInputError(f"A token's scope is read or lineage, and not {scope!r}.")
    secret, row = new_token(user, label, seconds, is_provisional, scope)
    amendment.drops += [each for each in amendment.roll.tokens.values() if is_expired(each)]
    amendment.puts.append(row)
    return NewToken(secret, row.id, user.name, user.tenant or None, row.expires)


def _keepers(roll: Roll, user: UserRow) -> list[str]:
    return sorted(roll.account(user).adders) if user.is_service else []


def may_keep_credentials(session: Session, roll: Roll, user: UserRow) -> bool:
    """Whether the caller may make the account's tokens and set its password."""
    account = session.account
    return not account or user.name == session.actor or (account.is_admin and session.actor in _keepers(roll, user))


def own_or_operator(session: Session, roll: Roll, name: str | None, what: str) -> UserRow:
    if session.token and session.token.key not in roll.tokens:  # or it could outlive its end, through a new one
        raise SignInError("The token has just been revoked. Get another with `kglake sign-in`.")
    user = find_user(session, roll, name)
    if not may_keep_credentials(session, roll, user):
        raise RefusedError(f"Only {', '.join([user.name, *_keepers(roll, user)])} and the operator may {what}.")
    return user


def _oversees(session: Session, user: UserRow) -> bool:
    assert session.user
    is_near = not session.account or user.tenant == session.tenant.name
    return user.key == session.user.key or (is_near and administers(session.user, user.position, user.role))


@operation("POST", "/tokens/add")
def add_token(
    session: Session,
    *,
    user: str | None = None,
    label: str = "token",
    days: float | None = None,
    scope: Scope | None = None,
) -> NewToken:
    """Make a token for yourself or a service account that you added, or as the operator for any account.

    It lasts `days`, or until it is revoked. With a `scope` it can only read, or only send lineage.
    """
    if days is not None and not 0 < days <= _LONGEST_DAYS:
        raise InvalidInputError(f"A token can last more than 0 and at most {_LONGEST_DAYS:,} days.")
    with amend(session, "Add a token") as amendment:
        holder = own_or_operator(session, amendment.roll, user, "make a token for that account")
        label = clean_label(label, "A token's label")
        is_provisional = bool(session.token and session.token.is_provisional) and not holder.is_service
        return issue(amendment, holder, label, days and days * 86_400, is_provisional=is_provisional, scope=scope)


@operation("GET", "/tokens")
def list_tokens(session: Session, user: str | None = None) -> tuple[Token, ...]:
    """List your tokens, or those of an account that you administer. Their secrets are not kept."""
    roll = roll_of(session)
    holder = find_user(session, roll, user)
    if not _oversees(session, holder):
        raise RefusedError(f"Only {holder.name} and its admins may list its tokens.")
    return tuple(map(token_of, tokens_of(roll, holder)))


@operation("POST", "/tokens/revoke")
def revoke_token(session: Session, id: str) -> Token:
    """Revoke a token of yours, or of an account that you administer. It fails from the next request on."""
    with amend(session, "Revoke a token") as amendment:
        roll = amendment.roll
        row = next((each for each in roll.tokens.values() if each.id == id), None)
        if row is None or not _oversees(session, roll.users[row.tenant, row.user]):
            raise NotFoundError(f"You have no token {id[:80]!r}. `kglake token ls` gives their ids.")
        amendment.drops.append(row)
        return token_of(row)
