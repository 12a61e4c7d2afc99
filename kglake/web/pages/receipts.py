"""Does what a form asks only once, however often a double click or a reload sends it.

Each page gives its forms a random `form_id`. A sending is known by that id, the browser and all that it holds, so a
form that is filled in anew is a new one. Its receipt is an empty file in the cache, which outlasts a restart. Its
answer is held only in memory, for 30 s, so that a new token never reaches the disk.
"""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from flask import flash, g, get_flashed_messages, jsonify, redirect, request
from werkzeug.wrappers import Response

from kglake.errors import KglakeError
from kglake.web.callers import COOKIE
from kglake.web.pages.filters import here

# A browser shows only the answer to the last click, so that must be the real one, even if it holds a new token.
_ANSWER_SECONDS = 30
_DAY = 86_400
_RECEIPT_SECONDS = 30 * _DAY
_NOTICE = "This form had already been sent, so nothing was done a second time."


@dataclass(frozen=True)
class _Answer:
    caller: tuple[str | None, str | None]
    until: float
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    notices: list[tuple[str, str]]


def repeatable() -> None:
    """Says that this sending may be done again, as a preview may."""
    g.is_repeatable = True


def _caller() -> tuple[str | None, str | None]:
    return request.cookies.get(COOKIE), request.headers.get("Authorization")


def _sending() -> str | None:
    if request.method != "POST" or not request.form.get("form_id"):
        return None
    files = []
    for _, file in request.files.items(multi=True):
        files.append((file.filename, hashlib.file_digest(file.stream, "sha256").hexdigest()))  # type: ignore[call-overload]
        file.stream.seek(0)
    return hashlib.sha256(ascii((request.full_path, list(request.form.items(multi=True)), files)).encode()).hexdigest()


class Receipts:
    def __init__(self, folder: Callable[[], Path]) -> None:
        self._folder = folder
        self._change = threading.Condition()
        self._running: set[str] = set()
        self._answers: dict[str, _Answer] = {}
        self._swept = 0.0

    def once(self, view: Callable[..., Response], **from_path: str) -> Response:
        """A form that is refused leaves no receipt, and can be sent again."""
        view = partial(view, **from_path)
        if (sending := _sending()) is None:
            return view()
        receipt = self._folder() / sending
        with self._turn(sending):
            if repeated := self._repeat(sending):
                return repeated
            if receipt.exists():
                flash(_NOTICE, "warning")
                is_script = request.headers.get("Accept") == "application/json"
                return jsonify(next=here()) if is_script else redirect(here(), 303)
            self._write(receipt)  # first, since a crash may come after the commit
            try:
                response = view()
            except KglakeError:
                receipt.unlink(missing_ok=True)
                raise
            if response.status_code >= 400 or g.get("is_repeatable"):
                receipt.unlink(missing_ok=True)
                return response
            parts = response.status_code, list(response.headers), response.get_data(), g.get("notices", [])
            with self._change:
                self._answers[sending] = _Answer(_caller(), time.monotonic() + _ANSWER_SECONDS, *parts)
            return response

    def last_redirect(self) -> Response | None:
        """For a form whose first sending ended the sign-in that it came with, as a new password can."""
        if (sending := _sending()) is None:
            return None
        with self._turn(sending):
            answer = self._answers.get(sending)
            return self._repeat(sending) if answer and answer.status == 303 else None

    @contextmanager
    def _turn(self, sending: str) -> Iterator[None]:
        with self._change:
            self._change.wait_for(lambda: sending not in self._running)
            self._running.add(sending)
            self._answers = {key: each for key, each in self._answers.items() if each.until > time.monotonic()}
        try:
            yield
        finally:
            with self._change:
                self._running.remove(sending)
                self._change.notify_all()

    def _repeat(self, sending: str) -> Response | None:
        answer = self._answers.get(sending)
        if answer is None or answer.caller != _caller():
            return None
        if answer.notices:
            get_flashed_messages()  # those of the first answer, if the browser took its cookie
            for kind, text in (*answer.notices, ("warning", _NOTICE)):
                flash(text, kind)
        return Response(answer.body, answer.status, answer.headers)

    def _write(self, receipt: Path) -> None:
        with suppress(OSError):  # on a full disk, the form that deletes a file must still work
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
            if (now := time.time()) > self._swept + _DAY:
                self._swept = now
                for old in receipt.parent.iterdir():
                    if old.stat().st_mtime < now - _RECEIPT_SECONDS:
                        old.unlink()
