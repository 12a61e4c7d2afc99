"""Finds out who makes each request, and turns away those who have not signed in."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from urllib.parse import unquote

from flask import Flask, Response, request
from werkzeug.datastructures import Authorization

from kglake.access.credentials import TOKEN_PREFIX
from kglake.access.registry import Scope
from kglake.access.rule import Role
from kglake.errors import InvalidInputError
from kglake.kernel.actors import name_actor
from kglake.kernel.operation import ROUTES, Caller, Session
from kglake.kernel.service import Service
from kglake.kernel.transport.wire import ACTOR_HEADER, ASSISTANT_HEADER, TENANT_HEADER
from kglake.web.hooks import PUBLIC_PATHS, SCOPES
from kglake.web.monitor import note_caller
from kglake.web.origins import is_foreign

COOKIE, ACTOR_COOKIE = "kglake_session", "kglake_actor"


def token_in(authorization: str, *, basic: bool = True) -> str | None:
    """A bearer token, or one that is given as HTTP Basic's password. Any other password is meant for a proxy."""
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    given = Authorization.from_header(authorization) if basic and authorization.isascii() else None
    password = (given.password or "").strip() if given and given.type == "basic" else ""
    return password if password.startswith(TOKEN_PREFIX) else None


def actor_in_cookie() -> str | None:
    """The name that this browser's user gave. It counts only where there are no accounts."""
    with suppress(InvalidInputError):
        return name_actor(unquote(request.cookies.get(ACTOR_COOKIE, "")))
    return None


def scopes_at(method: str, path: str) -> Collection[Scope]:
    """Those of the limited tokens that may make this request."""
    method = "GET" if method == "HEAD" else method
    if route := next((each for each in ROUTES.values() if each.path == path and each.method == method), None):
        return route.scopes
    return ["read"] if method == "GET" else SCOPES.get(path, ())


def install(app: Flask, service: Service, actor: str) -> Callable[[Role | None], Session]:
    """Gives the function that opens a request's session."""
    public = {"/health", *PUBLIC_PATHS, *(route.path for route in ROUTES.values() if route.role is None)}

    def session(role: Role | None) -> Session:
        named, tenant = (unquote(request.headers.get(header, "")) for header in (ACTOR_HEADER, TENANT_HEADER))
        # A browser adds a cookie or a Basic password by itself, also to the requests of another site's page.
        token = token_in(request.headers.get("Authorization", ""), basic=not is_foreign())
        cookie = None if is_foreign() else request.cookies.get(COOKIE)
        assistant = name_actor(unquote(given)) if (given := request.headers.get(ASSISTANT_HEADER)) else None
        name = name_actor(named) if named else actor_in_cookie() or actor
        caller = Caller(name, token or cookie, tenant or None, assistant=assistant)
        opened = Session.open(service, caller, role)
        if role:
            note_caller(opened)
        return opened.admit(scopes_at(request.method, request.url_rule.rule if request.url_rule else request.path))

    @app.before_request
    def demand_token() -> None:
        # A browser sends no token with a preflight.
        if request.path not in public and request.method != "OPTIONS" and request.endpoint != "static":
            session("user")

    @app.after_request
    def forbid_caching(response: Response) -> Response:
        response.cache_control.no_store = request.endpoint != "static"
        return response

    @app.after_request
    def confirm_assistant(response: Response) -> Response:
        if request.headers.get(ASSISTANT_HEADER):
            response.headers[ASSISTANT_HEADER] = "accepted"
        return response

    return session
