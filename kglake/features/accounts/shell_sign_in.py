"""Signing in from a shell through a browser, which may be on another machine.

The shell makes a secret and shows a code that is derived from it. Someone who is signed in approves that code, and the
shell trades its secret for a token. So the server keeps nothing for those who have not signed in.
"""

from __future__ import annotations

import base64
import hashlib
import re
import threading
import time
from dataclasses import dataclass

from kglake.access.registry import TokenRow
from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.accounts.passwords import SESSION_LABEL
from kglake.features.accounts.roll import amend, roll_of
from kglake.features.accounts.tokens import NewToken, issue
from kglake.kernel.operation import Session, operation

WAIT_SECONDS = 300
_SHORTEST_SECRET = 32
# By code: the browser's token that approved it, and when.
_approvals: dict[str, tuple[TokenRow, float]] = {}
_guard = threading.Lock()


@dataclass(frozen=True)
class ShellSignIn:
    """`token` is None until someone has approved the `code` at `path`, under the server's address.

    That is the `public_url`, or else the one by which you reach it. `url` is where it listens.
    """

    code: str
    path: str
    public_url: str | None
    url: str
    token: NewToken | None


def _code_of(secret: str) -> str:
    letters = base64.b32encode(hashlib.sha256(secret.encode(errors="replace")).digest()).decode()
    return "-".join(letters[at : at + 4] for at in (0, 4, 8))


def checked_code(code: str) -> str:
    if not re.fullmatch(r"[A-Z2-7]{4}(-[A-Z2-7]{4}){2}", code):
        raise InvalidInputError("That is not a code from `kglake sign-in`. Open the whole address that it prints.")
    return code


def approve(session: Session, code: str) -> None:
    """The shell with this code gets a token of the session's account. A sign-in has one such approval at a time."""
    if not session.token:
        raise RefusedError("Only someone who has signed in can sign a shell in.")
    with _guard:
        now = time.monotonic()
        for old in [key for key, (by, at) in _approvals.items() if by == session.token or at < now - WAIT_SECONDS]:
            del _approvals[old]
        _approvals.setdefault(checked_code(code), (session.token, now))


@operation("POST", "/sign-in/shell", role=None)
def collect(session: Session, secret: str) -> ShellSignIn:
    """Give the code for a random secret of yours, and once someone has approved that in a browser, their token."""
    roll_of(session)
    if not (url := session.service.url):
        raise ConflictError("Signing in through a browser needs a server. Give its --url, or a name and its password.")
    if len(secret) < _SHORTEST_SECRET:
        raise InvalidInputError(f"The secret must be at least {_SHORTEST_SECRET} random characters.")
    code, token = _code_of(secret), None
    with _guard:
        by, at = _approvals.pop(code, (None, 0))
    if by and at > time.monotonic() - WAIT_SECONDS:
        with amend(session, "Sign a shell in") as amendment:
            if by.key in amendment.roll.tokens:
                user, seconds = amendment.roll.users[by.tenant, by.user], session.settings.session_seconds
                token = issue(amendment, user, SESSION_LABEL, seconds, is_provisional=by.is_provisional)
    return ShellSignIn(code, f"/sign-in/shell?code={code}", session.settings.public_url or None, url, token)
