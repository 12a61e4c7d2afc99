"""Judges a request by its headers. Waitress spools a whole body to disk before the application sees any of it."""

from __future__ import annotations

import socket
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask
from waitress.utilities import InternalServerError
from werkzeug.http import parse_cookie

from kglake.errors import DiskFullError, KglakeError, StorageError
from kglake.kernel.operation import require_scope
from kglake.kernel.service import Service
from kglake.kernel.transfers import Progress
from kglake.settings import MEGABYTE
from kglake.store.room import disk_full, room_in
from kglake.web.callers import COOKIE, scopes_at, token_in
from kglake.web.hooks import FILE_PATHS
from kglake.web.monitor import ID_HEADER, Monitor, Notes, id_from
from kglake.web.problems import problem_body

_ANONYMOUS_BYTES = 1 << 16
# A page's form whose sign-in has ended is read, so that it can be kept. A schema can be this long.
_KEPT_FORM_BYTES = 2 * MEGABYTE
# The names, metadata and boundaries that come with an upload's files.
_FORM_BYTES = 4 * MEGABYTE


class _Refusal:
    """What Waitress needs of an error, to answer with it."""

    def __init__(self, error: KglakeError, status: int) -> None:
        self.cause, self.reason, self.code = error, str(error), status
        self._body = problem_body(status, error.code, self.reason)

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        return f"{self.code} Refused", [("Content-Type", "application/problem+json")], self._body.encode()


@dataclass(frozen=True)
class _Allowance:
    """The most that a request's body may hold, the answer if it holds more, and for an upload its progress."""

    most: float
    refusal: _Refusal
    progress: Progress | None = None


def _allow(service: Service, method: str, path: str, headers: dict[str, str], size: int) -> _Allowance:
    path = path.rstrip("/")
    try:
        token = token_in(headers.get("AUTHORIZATION", "")) or parse_cookie(headers.get("COOKIE")).get(COOKIE)
        user, used = service.identify(roll, token or "") if (roll := service.roll()) else (None, None)
        require_scope(used, scopes_at(method, path))
    except KglakeError as error:
        is_form = headers.get("CONTENT_TYPE") == "application/x-www-form-urlencoded"
        is_kept = is_form and "text/html" in headers.get("ACCEPT", "") and not path.startswith(("/api/", "/sign-"))
        return _Allowance(_KEPT_FORM_BYTES if is_kept else _ANONYMOUS_BYTES, _Refusal(error, error.status))
    account, is_upload = user.key if user else None, path in FILE_PATHS
    name, extra = ("file_mb", _FORM_BYTES) if is_upload else ("load_mb", 0)
    refusal = _Refusal(service.settings.passed(name, "The request is larger than {} MB"), 413)
    progress = service.transfers.add(account, Progress((), "receiving", size or None)) if is_upload else None
    most, spool = getattr(service.settings, name) * MEGABYTE + extra, tempfile.gettempdir()
    room = room_in(spool) // 2  # Waitress keeps the body there, and Werkzeug its parts
    if room < most and size <= most:
        return _Allowance(room, _Refusal(disk_full(spool), DiskFullError.status), progress)
    return _Allowance(most, refusal, progress)


def install(server: Any, service: Service, monitor: Monitor) -> None:
    class Parser(HTTPRequestParser):  # type: ignore[misc]
        allowance: _Allowance | None = None

        def received(self, data: bytes) -> int:
            try:
                consumed: int = super().received(data)
            except OSError as error:
                failure = StorageError(f"Nothing was stored: the server cannot spool the request: {error.strerror}.")
                self.refuse(_Refusal(failure, failure.status))
                return len(data)
            size = max(self.content_length, self.body_bytes_received)
            if size > min(_ANONYMOUS_BYTES, service.settings.load_mb * MEGABYTE) and not self.error:
                self.allowance = self.allowance or _allow(
                    service, self.command, self.path, self.headers, self.content_length
                )
                if size > self.allowance.most:
                    self.refuse(self.allowance.refusal)
                elif progress := self.allowance.progress:
                    progress.received = self.body_bytes_received
                    if self.completed:
                        service.transfers.drop(progress)  # the upload itself reports from here on
            return consumed

        def close(self) -> None:
            with suppress(OSError):  # a spool on a full disk cannot be flushed
                super().close()

        def refuse(self, refusal: _Refusal) -> None:
            self.error, self.completed, self.expect_continue = refusal, True, False
            self.fail(refusal.reason)

        def fail(self, reason: str) -> None:
            if self.allowance and self.allowance.progress:
                self.allowance.progress.state, self.allowance.progress.error = "failed", reason

    class Refusing(ErrorTask):  # type: ignore[misc]
        def execute(self) -> None:
            method, path = (getattr(self.request, name, None) or "" for name in ("command", "path"))
            if not isinstance(error := self.request.error, InternalServerError):  # the application has logged those
                given = self.request.headers.get("X_REQUEST_ID", "")
                noted = Notes(method, self.channel.addr[0], id_from(given), status=error.code)
                self.response_headers.append((ID_HEADER, noted.id))
                monitor.refused(noted, path, getattr(error, "cause", None))
            super().execute()

    class Channel(HTTPChannel):  # type: ignore[misc]
        parser_class, error_task_class = Parser, Refusing

        def check_client_disconnected(self) -> bool:
            """Waitress does not read from a connection while it answers, and so would not see it close."""
            try:
                return not (self.connected and self.socket.recv(1, socket.MSG_PEEK))
            except BlockingIOError:
                return False
            except (OSError, AttributeError):  # the socket was closed meanwhile
                return True

        def handle_close(self) -> None:
            if request := self.request:
                request.fail("The connection closed before the whole request came.")
                request.close()
            super().handle_close()

    server.adj.max_request_body_size = float("inf")
    server.channel_class = Channel
