"""Passwords, and signing in and out with them."""

from __future__ import annotations

import unicodedata
from dataclasses import replace

from kglake.access.credentials import fits, hash_password
from kglake.access.registry import DEFAULT_TENANT, UserRow
from kglake.access.rule import OPERATOR
from kglake.accounts.roll import amend, roll_of
from kglake.accounts.tokens import NewToken, issue, own_or_operator
from kglake.accounts.users import User, user_of
from kglake.errors import SignInError
from kglake.operation import Session, operation

_SESSION = "sign-in"


@operation("POST", "/sign-in", role=None)
def sign_in(session: Session, user: str, password: str, tenant: str = DEFAULT_TENANT) -> NewToken:
    """Trade a password for a token that expires. Over HTTP it is also set as a cookie."""
    key = ("" if user == OPERATOR else tenant, unicodedata.normalize("NFC", user))
    row = roll_of(session).users.get(key)
    session.service.attempts.count(*key)
    if fits(password, row.password_hash if row else None) and row:
        with session.service.registry.amend(row.name, "Sign in") as amendment:
            if amendment.roll.users[key] == row:  # and not removed, or given another password, meanwhile
                session.service.attempts.forgive(*key)
                return issue(amendment, row, _SESSION, session.settings.session_seconds)
    raise SignInError("The tenant, name or password is wrong.")


@operation("POST", "/sign-out")
def sign_out(session: Session) -> bool:
    """Revoke the token that this request came with. Says whether there was one."""
    with amend(session, "Sign out") as amendment:
        amendment.drops += [session.token] if session.token else []
    return session.token is not None


@operation("POST", "/users/password")
def set_password(session: Session, password: str, user: str | None = None) -> User:
    """Set your password, or as the operator any account's. That ends the account's other sign-ins."""
    hashed = hash_password(password)
    with amend(session, "Set a password") as amendment:
        row: UserRow = own_or_operator(session, amendment.roll, user, "set that account's password")
        amendment.puts.append(replace(row, password_hash=hashed))
        theirs = [each for each in amendment.roll.tokens.values() if (each.tenant, each.user) == row.key]
        amendment.drops += [each for each in theirs if each.label == _SESSION and each != session.token]
    session.service.attempts.forgive(row.tenant, row.name)
    return user_of(row)
