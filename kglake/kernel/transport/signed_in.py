"""Runs operations inside a server, for the caller of one request."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kglake.access.rule import Role
from kglake.kernel.operation import ROUTES, Session


@dataclass(frozen=True)
class SignedIn:
    session: Callable[[Role | None], Session]

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """The request decides whether its reads may lag, since one that writes must read back what it wrote."""
        route = ROUTES[function]
        (session := self.session(route.role)).admit(route.scopes)
        return function(session, *args, **kwargs)

    @property
    def token(self) -> None:
        """The request holds it."""

    def use_token(self, token: str) -> None:
        """The answer to the request passes it on, as a cookie."""

    def close(self) -> None:
        """The server keeps the home."""
