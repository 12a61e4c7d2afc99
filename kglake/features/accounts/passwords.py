"""Passwords, and signing in and out with them."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from kglake.access.credentials import fits, hash_password
from kglake.access.registry import DEFAULT_TENANT, Amendment, TokenRow, UserRow
from kglake.access.rule import OPERATOR
from kglake.errors import ConflictError, InvalidInputError, RefusedError, SignInError
from kglake.features.accounts.roll import amend, roll_of
from kglake.features.accounts.settings import SignInSettings
from kglake.features.accounts.tokens import NewToken, Token, issue, own_or_operator, token_of, tokens_of
from kglake.features.accounts.users import User, user_of
from kglake.kernel.operation import Session, operation

SESSION_LABEL = "sign-in"


@dataclass(frozen=True)
class PasswordChange(User):
    """The account, and its tokens that `ended`. If the request came with one of those, `token` takes its place."""

    ended: tuple[Token, ...] = ()
    token: NewToken | None = None


@operation("POST", "/sign-in", role=None)
def sign_in(session: Session, user: str, password: str, tenant: str = DEFAULT_TENANT) -> NewToken:
    """Trade a password for a token that expires. Over HTTP it is also set as a cookie."""
    session.settings.of(SignInSettings).require_passwords()
    key = ("" if user == OPERATOR else tenant, unicodedata.normalize("NFC", user))
    row = roll_of(session).users.get(key)
    session.service.attempts.count(*key)
    if fits(password, row.password_hash if row else None) and row:
        with session.service.registry.amend(row.name, "Sign in") as amendment:
            if amendment.roll.users[key] == row:  # and not removed, or given another password, meanwhile
                session.service.attempts.forgive(*key)
                seconds = session.settings.session_seconds
                return issue(amendment, row, SESSION_LABEL, seconds, is_provisional=row.has_provisional_password)
    raise SignInError("The tenant, name or password is wrong.")


@operation("POST", "/sign-out", scopes=("read", "lineage"))
def sign_out(session: Session) -> bool:
    """Revoke the token that this request came with. Says whether there was one."""
    with amend(session, "Sign out") as amendment:
        amendment.drops += [session.token] if session.token else []
    return session.token is not None


def prove(session: Session, row: UserRow, present: str | None) -> None:
    """Raise unless this is the account's password. A token alone must not be enough to take an account over."""
    if not present:
        raise RefusedError(f"{row.name} has a password. Give the present one too, or ask the operator to reset it.")
    session.service.attempts.count(*row.key)
    if not fits(present, row.password_hash):
        raise RefusedError("The present password is wrong. If it is lost, ask the operator to reset it.")
    session.service.attempts.forgive(*row.key)


@operation("POST", "/users/password")
def set_password(
    session: Session, password: str, user: str | None = None, present: str | None = None
) -> PasswordChange:
    """Set your password, given the `present` one if you have one. The operator resets any account's without it.

    That ends the account's other sign-ins. Setting your own also ends your provisional tokens, such as the first.
    """
    session.settings.of(SignInSettings).require_passwords()
    hashed, used = hash_password(password), session.token
    row = own_or_operator(session, roll_of(session), user, "set that account's password")
    if row.is_service or row.issuer:
        kind = "is a service account" if row.is_service else "uses single sign-on"
        raise RefusedError(f"{row.name} {kind}, and so has no password.")
    # Whoever has the home's files comes without a token, and so can reset the operator's own.
    is_own = used is not None and (used.tenant, used.user) == row.key
    if is_own and row.password_hash:
        prove(session, row, present)
        if row.has_provisional_password and fits(password, row.password_hash):
            raise InvalidInputError("An admin may know that password. Choose another than the present one.")
    with amend(session, "Set a password") as amendment:
        now = own_or_operator(session, amendment.roll, user, "set that account's password")
        if now.issuer or (is_own and now.password_hash != row.password_hash):
            raise ConflictError("The password has just been changed by another request. Try again with that one.")
        amendment.puts.append(row := replace(now, password_hash=hashed, has_provisional_password=False))
        ended = [
            each
            for each in tokens_of(amendment.roll, row)
            if (is_own and each.is_provisional) or (each.label == SESSION_LABEL and each != used)
        ]
        amendment.drops += ended
        successor = _succeed(amendment, row, used) if used and used in ended else None
    session.service.attempts.forgive(*row.key)
    return PasswordChange(**vars(user_of(row, roll_of(session))), ended=tuple(map(token_of, ended)), token=successor)


def _succeed(amendment: Amendment, row: UserRow, old: TokenRow) -> NewToken:
    seconds = (old.expires - datetime.now(UTC)).total_seconds() if old.expires else None
    return issue(amendment, row, "token" if old.label == "first" else old.label, seconds, is_provisional=False)
