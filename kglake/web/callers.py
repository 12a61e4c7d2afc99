"""Finds out who makes each request, and turns away those who have not signed in."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import unquote

from flask import Flask, Response, request

from kglake.access.rule import Role
from kglake.kernel.actors import name_actor
from kglake.kernel.operation import ROUTES, Caller, Session
from kglake.kernel.service import Service
from kglake.kernel.transport.wire import ACTOR_HEADER, TENANT_HEADER
from kglake.web.monitor import note_caller
from kglake.web.origins import is_foreign

COOKIE = "kglake_session"


def bearer(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def install(app: Flask, service: Service, actor: str) -> Callable[[Role | None], Session]:
    """Gives the function that opens a request's session."""
    public = {"/health", "/sign-in", *(route.path for route in ROUTES.values() if route.role is None)}

    def session(role: Role | None) -> Session:
        named, tenant = (unquote(request.headers.get(header, "")) for header in (ACTOR_HEADER, TENANT_HEADER))
        token = bearer(request.headers.get("Authorization", ""))
        cookie = None if is_foreign() else request.cookies.get(COOKIE)
        caller = Caller(name_actor(named) if named else actor, token or cookie, tenant or None)
        opened = Session.open(service, caller, role)
        if role:
            note_caller(opened)
        return opened

    @app.before_request
    def demand_token() -> None:
        # A browser sends no token with a preflight.
        if request.path not in public and request.method != "OPTIONS" and request.endpoint != "static":
            session("user")

    @app.after_request
    def forbid_caching(response: Response) -> Response:
        response.cache_control.no_store = request.endpoint != "static"
        return response

    return session
