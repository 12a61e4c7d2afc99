"""Keeps a form that was sent after its sign-in had ended, and gives it back when the same person has signed in again.

Nothing is done on anyone's behalf: the page shows the form filled in, and the person sends it. A form is kept in
memory only, and is found by its page, by the browser's form cookie and by the account that the page was made for.
"""

from __future__ import annotations

import hashlib
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from sys import getsizeof
from urllib.parse import urlsplit

from flask import request

from kglake.kernel.operation import Session

# Anyone can send a form without signing in, so what is kept has a bound. The oldest go first.
_MOST_BYTES, _LEAST_SIZE, _SECONDS = 16_000_000, 8_000, 12 * 3600
# These belong to one showing of a page, or are passwords.
_NEVER_KEPT = {"form_token", "form_id", "form_for", "password", "again", "present"}
_NOT_TYPED = {"was", "do", "action", "place", "target", "version", "latest", "next", "content", *_NEVER_KEPT}


@dataclass(frozen=True)
class SentForm:
    action: str
    fields: list[tuple[str, str]]
    had_files: bool

    @classmethod
    def of_request(cls) -> SentForm:
        fields = [each for each in request.form.items(multi=True) if each[0] not in _NEVER_KEPT]
        return cls(request.full_path.rstrip("?"), fields, bool(request.files))

    @property
    def typed(self) -> list[tuple[str, str]]:
        """The names and texts that a person would recognise."""
        return [
            (name.removeprefix("property:"), it) for name, it in self.fields if it.strip() and name not in _NOT_TYPED
        ]

    @cached_property
    def size(self) -> int:
        """In memory, where one emoji makes each character of a text take four bytes."""
        return _LEAST_SIZE + getsizeof(self.action) + sum(getsizeof(it) for pair in self.fields for it in (pair, *pair))


def holder(form_token: str, session: Session | None) -> str:
    """The field `form_for`, which stands for one account in one browser. It is empty if nobody is signed in."""
    user = session and session.user
    return hashlib.sha256(ascii((form_token, *user.key)).encode()).hexdigest()[:32] if user else ""


def page_of_form() -> str:
    """The address of the page that held the form. Most forms post to their own page."""
    referrer = urlsplit(request.referrer or "")
    address = f"{referrer.path}?{referrer.query}" if referrer.netloc == request.host else request.full_path
    return address.rstrip("?")


class KeptForms:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._forms: dict[tuple[str, str, str], tuple[float, SentForm]] = {}

    def keep(self, form_token: str, page: str) -> bool:
        """Keeps the request's form, unless no account's page made it or it approves a sign-in."""
        sent_for = request.form.get("form_for", "")
        if len(sent_for) != 32 or len(form_token) + len(page) > _LEAST_SIZE or request.path.startswith("/sign-"):
            return False
        key, now = (form_token, sent_for, page), time.monotonic()
        with self._guard:
            self._forms = {other: it for other, it in self._forms.items() if it[0] > now and other != key}
            self._forms[key] = now + _SECONDS, SentForm.of_request()
            size = sum(form.size for _, form in self._forms.values())
            while size > _MOST_BYTES:
                size -= self._forms.pop(next(iter(self._forms)))[1].size
            return key in self._forms

    def take(self, form_token: str, session: Session | None) -> SentForm | None:
        """The one that this account left on this page, in this browser. It is given once."""
        key = form_token, holder(form_token, session), request.full_path.rstrip("?")
        with self._guard:
            until, form = self._forms.pop(key, (0.0, None))
        return form if until > time.monotonic() else None
