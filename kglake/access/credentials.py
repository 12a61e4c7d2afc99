"""Makes tokens, hashes them and passwords, and limits failed sign-ins."""

from __future__ import annotations

import hashlib
import math
import secrets
import threading
import time
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import cache

from kglake.access.registry import Scope, TokenRow, UserRow
from kglake.errors import InvalidInputError, TooManyTriesError
from kglake.settings import Settings

TOKEN_PREFIX = "kgl_"
_SHORTEST_PASSWORD, _LONGEST_PASSWORD = 8, 1024


def hash_token(secret: str) -> str:
    """A token is 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_token(
    user: UserRow, label: str, seconds: float | None, is_provisional: bool, scope: Scope | None
) -> tuple[str, TokenRow]:
    secret, id, now = TOKEN_PREFIX + secrets.token_urlsafe(32), secrets.token_hex(6), datetime.now(UTC)
    expires = now + timedelta(seconds=seconds) if seconds else None
    return secret, TokenRow(hash_token(secret), id, user.tenant, user.name, label, now, expires, is_provisional, scope)


def is_expired(token: TokenRow) -> bool:
    return token.expires is not None and token.expires <= datetime.now(UTC)


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password.encode(errors="replace").decode())


def hash_password(password: str) -> str:
    from werkzeug.security import generate_password_hash

    if not _SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise InvalidInputError(f"A password must be {_SHORTEST_PASSWORD} to {_LONGEST_PASSWORD} characters long.")
    return generate_password_hash(_normal(password), "scrypt")


@cache
def _decoy() -> str:
    return hash_password(secrets.token_hex())


def fits(password: str, hashed: str | None) -> bool:
    """It takes as long for an account that does not exist, or has no password."""
    from werkzeug.security import check_password_hash

    return check_password_hash(hashed or _decoy(), _normal(password[: _LONGEST_PASSWORD + 1]))


class Attempts:
    """The recent tries at each account's password, whether or not there is such an account."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._guard = settings, threading.Lock()
        self._times: dict[str, list[float]] = {}

    def count(self, tenant: str, name: str) -> None:
        """Before the password is checked, so that tries made at once all count."""
        key, wait, now = hash_token(f"{tenant}\0{name}"), self._settings.sign_in_wait_seconds, time.monotonic()
        with self._guard:
            while (oldest := next(iter(self._times), None)) and self._times[oldest][-1] <= now - wait:
                del self._times[oldest]
            recent = [each for each in self._times.get(key, ()) if each > now - wait]
            if len(recent) >= self._settings.sign_in_attempts:
                left = math.ceil(recent[0] + wait - now)
                raise TooManyTriesError(
                    f"Too many failed tries at the password. Try again in {left} s. Tokens keep working."
                )
            self._times.pop(key, None)
            self._times[key] = [*recent, now]

    def forgive(self, tenant: str, name: str) -> None:
        with self._guard:
            self._times.pop(hash_token(f"{tenant}\0{name}"), None)
