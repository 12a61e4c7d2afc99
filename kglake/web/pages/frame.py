"""What all pages share: the viewer's lake, templates, notices, and the defences of forms and content."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, current_app, flash, g, make_response, redirect, render_template, request
from jinja2 import StrictUndefined
from werkzeug.wrappers import Response

from kglake.access.rule import Role
from kglake.errors import KglakeError, RefusedError, SignInError
from kglake.lake import Lake
from kglake.operation import Outcome, Session
from kglake.transport.signed_in import SignedIn
from kglake.web.pages import filters
from kglake.web.pages.paging import part_of

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_FORM_COOKIE = "kglake_form"
# Notices travel in a cookie, which holds 4 kB.
_LONGEST_NOTICE, _MOST_NOTICES = 300, 4


def section(name: str) -> Blueprint:
    return Blueprint(name, __name__)


def lake() -> Lake:
    """It acts as the viewer. Never pass it a request's text where it takes the path of a file: that is the server's."""
    found: Lake = g.lake
    return found


def open_session(role: Role | None) -> Session:
    session: Session = current_app.extensions["kglake"](role)
    return session


def viewer() -> Session:
    if "viewer" not in g:
        g.viewer = open_session("user")
    session: Session = g.viewer
    return session


def page(template: str, status: int = 200, **values: Any) -> Response:
    return make_response(render_template(template, **values), status)


def done(address: str, notice: str = "", outcome: Outcome | None = None) -> Response:
    """The answer to a form that worked: go to a page of ours, which shows the notice and any warnings."""
    notes = [("done", notice)] * bool(notice) + [("warning", each) for each in (outcome.warnings if outcome else ())]
    for kind, text in notes[:_MOST_NOTICES]:
        flash(text[:_LONGEST_NOTICE], kind)
    is_ours = address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable()
    return redirect(address if is_ours else "/", 303)


def failure_page(status: int, error: Exception, detail: str) -> Response:
    if isinstance(error, SignInError):
        back = request.full_path.rstrip("?") if request.method == "GET" else "/"
        return page("sign_in.html", status, next=back, error=None)
    return page("failure.html", status, detail=detail, code=status)


def _form_token() -> str:
    if "form_token" not in g:
        g.form_token = request.cookies.get(_FORM_COOKIE) or secrets.token_urlsafe(24)
    return str(g.form_token)


def _shared_values() -> dict[str, Any]:
    try:
        session = viewer()
    except KglakeError:
        session = None
    is_admin = bool(session and (not session.account or session.account.is_admin))
    return {"user": session and session.user, "is_signed_in": bool(session), "is_admin": is_admin}


def install(app: Flask, session: Callable[[Role | None], Session]) -> None:
    app.extensions["kglake"] = session
    app.secret_key = secrets.token_bytes(32)
    app.config.update(SESSION_COOKIE_NAME="kglake_notices", SESSION_COOKIE_SAMESITE="Strict")
    app.jinja_options = {"autoescape": True, "undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(filters.GLOBALS, form_token=_form_token, part_of=part_of)
    app.jinja_env.filters.update(filters.FILTERS)
    app.context_processor(_shared_values)

    @app.before_request
    def begin() -> None:
        if request.blueprint:
            _check_form()
            g.lake = Lake(SignedIn(session), session(None).settings)

    @app.after_request
    def defend(response: Response) -> Response:
        # A download is never a page, whatever its type.
        if response.mimetype == "text/html" and "Content-Disposition" not in response.headers:
            response.headers["Content-Security-Policy"] = _POLICY
            response.headers["Referrer-Policy"] = "same-origin"
        if "form_token" in g and _FORM_COOKIE not in request.cookies:
            response.set_cookie(_FORM_COOKIE, g.form_token, httponly=True, samesite="Lax")
        return response


def _check_form() -> None:
    """A form of ours repeats a cookie that no other site can read."""
    if request.method == "POST":
        sent, kept = request.form.get("form_token", ""), request.cookies.get(_FORM_COOKIE)
        if not kept or not secrets.compare_digest(sent.encode(), kept.encode()):
            raise RefusedError("This form did not come from one of kglake's pages. Load the page again, and retry.")
