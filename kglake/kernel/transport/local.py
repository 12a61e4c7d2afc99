"""Runs operations on a home on this machine: here, or through the server that holds it."""

from __future__ import annotations

import inspect
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kglake.errors import UnavailableError
from kglake.kernel.operation import ROUTES, Caller, Session
from kglake.kernel.service import Service
from kglake.kernel.transport.empty_arguments import refuse_empty
from kglake.settings import Settings
from kglake.store.lock import ServedError
from kglake.store.tickets import Ticket, under

if TYPE_CHECKING:
    from kglake.kernel.transport.remote import Remote


class Local:
    def __init__(self, path: Path, caller: Caller, settings: Settings, *, temporary: bool = False) -> None:
        self.service, self._caller, self._temporary = Service(path, settings), caller, temporary
        self._remote: Remote | None = None
        self._empty: Local | None = None

    @classmethod
    def temporary(cls, caller: Caller, settings: Settings) -> Local:
        return cls(Path(tempfile.mkdtemp(prefix="kglake-")), caller, settings, temporary=True)

    @property
    def token(self) -> str | None:
        return self._caller.token

    def use_token(self, token: str) -> None:
        self._caller = replace(self._caller, token=token)

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        home, arguments = self.service.home, inspect.signature(function).bind(None, *args, **kwargs).arguments
        refuse_empty(function, arguments)
        if not self._temporary and not home.exists() and not home.lock.exists():
            home.check_vacant()
            if (not ROUTES[function].writes and not arguments.get("wait")) or arguments.get("dry_run"):
                # Only a write, or a wait for one, makes the home.
                self._empty = self._empty or Local.temporary(self._caller, self.service.settings)
                return self._empty.run(function, *args, **kwargs)
        try:
            return self._run_here(function, args, kwargs)
        except ServedError as served:
            url, pid = served.url, served.pid
        from kglake.kernel.transport.remote import Remote, UnreachableError

        caller = replace(self._caller, token=self._caller.token or self._server_key())
        if self._remote is None or (self._remote.url, self._remote.caller) != (url, caller):
            self._remote = Remote(url, caller)
        if not self._remote.answers_within(self.service.settings.lock_seconds):
            raise UnavailableError(
                f"{home.path} is held by the server at {url}, process {pid}, which does not answer. Resume or stop it."
            )
        try:
            return self._remote.run(function, *args, **kwargs)
        except UnreachableError:
            pass  # the server is stopping, and is about to let go of the home
        deadline = time.monotonic() + min(self.service.settings.lock_seconds, 10)
        while True:
            try:
                return self._run_here(function, args, kwargs)
            except ServedError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def _run_here(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        route, caller = ROUTES[function], replace(self._caller, has_home=True)
        with under(Ticket()) as ticket:
            try:
                return function(Session.open(self.service, caller, route.role).admit(route.scopes), *args, **kwargs)
            except KeyboardInterrupt as interrupt:
                if route.writes or ticket.fate.state != "cancelled":
                    interrupt.add_note(str(ticket.fate))
                raise

    def _server_key(self) -> str | None:
        try:
            return self.service.home.key.read_text()
        except OSError:
            return None

    def close(self) -> None:
        for part in (self._remote, self._empty, self.service):
            if part:
                part.close()
        if self._temporary:
            shutil.rmtree(self.service.home.path, ignore_errors=True)
