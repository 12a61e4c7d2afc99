"""What all pages share: the viewer's lake, templates, notices, and the defences of forms and content."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

from flask import (
    Flask,
    abort,
    current_app,
    flash,
    g,
    make_response,
    redirect,
    render_template,
    request,
    send_file,
)
from jinja2 import FileSystemLoader, StrictUndefined, pass_context
from markupsafe import Markup
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from kglake.access.rule import Role
from kglake.errors import KglakeError, RefusedError, SignInError
from kglake.kernel.calls import Connection
from kglake.kernel.features import folders
from kglake.kernel.operation import Session
from kglake.kernel.transport.signed_in import SignedIn
from kglake.lake import Lake
from kglake.web import hooks
from kglake.web.origins import is_foreign
from kglake.web.pages import advice, filters, form_edits, titles
from kglake.web.pages.commands import Target
from kglake.web.pages.kept_forms import KeptForms, SentForm, holder, page_of_form
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.receipts import Receipts

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_FORM_COOKIE = "kglake_form"
# Notices travel in a cookie, which holds 4 kB.
_LONGEST_NOTICE, _MOST_NOTICES = 300, 4


class Warns(Protocol):
    @property
    def warnings(self) -> tuple[str, ...]: ...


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


def _viewer_if_any() -> Session | None:
    with suppress(KglakeError):
        return viewer()
    return None


def target() -> Target:
    return Target.of(_viewer_if_any())


def titled(text: object) -> str:
    return titles.titled(str(text), _viewer_if_any)


def prose(text: str) -> Markup:
    """A message of ours, in the words for a page."""
    return advice.as_html(text, target(), titled)


def page(template: str, status: int = 200, **values: Any) -> Response:
    return make_response(render_template(template, **values), status)


def _shortened(text: str) -> str:
    """Never in the middle of a command."""
    if len(text) <= _LONGEST_NOTICE:
        return text
    start = text[:_LONGEST_NOTICE]
    return (start.rpartition("`")[0] if start.count("`") % 2 else start) + "…"


def done(address: str, notice: str = "", outcome: Warns | None = None) -> Response:
    """The answer to a form that worked: go to a page of ours, which shows the notice and any warnings."""
    notes = [("done", notice)] * bool(notice) + [("warning", each) for each in (outcome.warnings if outcome else ())]
    g.notices = [(kind, _shortened(text)) for kind, text in notes[:_MOST_NOTICES]]
    for kind, text in g.notices:
        flash(text, kind)
    return redirect(own_address(address), 303)


def own_address(address: str) -> str:
    """The first page, in place of an address that leads to another site."""
    is_ours = address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable()
    return address if is_ours else "/"


def failure_page(status: int, error: Exception, detail: str) -> Response:
    sent = None
    with suppress(HTTPException):  # the form itself may be what failed
        sent = SentForm.of_request() if _is_our_form() else None
    if not isinstance(error, SignInError):
        # What the form was about may be gone, and its page with it. The user's text must not be.
        return page("failure.html", status, detail=detail, code=status, texts=sent.typed if sent else [])
    if not sent:
        back = request.full_path.rstrip("?") if request.method == "GET" else "/"
        return page("sign_in.html", status, next=back, error=None)
    if answer := current_app.extensions["kglake.receipts"].last_redirect():
        return make_response(answer)
    back = own_address(page_of_form())
    is_kept = current_app.extensions["kglake.kept_forms"].keep(_form_token(), back)
    return page("sign_in.html", status, next=back, error=None, is_kept=is_kept)


def _kept_form() -> dict[str, Any] | None:
    kept = request.method == "GET" and current_app.extensions["kglake.kept_forms"].take(_form_token(), _viewer_if_any())
    return {"kept": kept} if kept else None


hooks.CARDS["frame.notices"].append(hooks.Card(10, "kept_form.html", _kept_form))


def _form_token() -> str:
    if "form_token" not in g:
        g.form_token = request.cookies.get(_FORM_COOKIE) or secrets.token_urlsafe(24)
    return str(g.form_token)


def _form_id() -> str:
    return str(g.setdefault("form_id", secrets.token_urlsafe(16)))


def is_admin() -> bool:
    session = _viewer_if_any()
    return bool(session and (not session.account or session.account.is_admin))


def is_read_only() -> bool:
    """Whether the viewer came with a token that has a scope, and so can send no form that writes."""
    session = _viewer_if_any()
    return bool(session and session.token and session.token.scope)


def _shared_values() -> dict[str, Any]:
    session = _viewer_if_any()
    return {"user": session and session.user, "is_signed_in": bool(session), "is_admin": is_admin()}


def _folders(name: str) -> list[Path]:
    return [Path(__file__).parent / name, *folders(name)]


def install(app: Flask, session: Callable[[Role | None], Session]) -> None:
    app.extensions["kglake"] = session
    app.secret_key = secrets.token_bytes(32)
    app.config.update(SESSION_COOKIE_NAME="kglake_notices", SESSION_COOKIE_SAMESITE="Strict")
    app.jinja_options = {"autoescape": True, "undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_loader = FileSystemLoader(_folders("templates"))
    app.jinja_env.globals.update(filters.GLOBALS, form_token=_form_token, form_id=_form_id, part_of=part_of)
    app.jinja_env.globals.update(
        was=form_edits.was, typed=form_edits.typed, command=lambda code: target().command(code)
    )
    app.jinja_env.globals.update(is_read_only=is_read_only, form_for=lambda: holder(_form_token(), _viewer_if_any()))
    app.jinja_env.globals.update(links=hooks.links, menu=hooks.menu, cards=hooks.cards)
    # With the context, or Jinja would apply it to a constant just once, for whoever came first.
    app.jinja_env.filters.update(filters.FILTERS, prose=pass_context(lambda _, text: prose(text)))
    app.jinja_env.filters.update(titled=pass_context(lambda _, text: titled(text)))
    app.context_processor(_shared_values)
    app.extensions["kglake.kept_forms"] = KeptForms()
    receipts = app.extensions["kglake.receipts"] = Receipts(lambda: session(None).service.home.cache / "receipts")
    for each in hooks.SECTIONS:
        app.register_blueprint(each)
    for endpoint, view in app.view_functions.items():
        if endpoint.partition(".")[0] in app.blueprints:
            app.view_functions[endpoint] = partial(receipts.once, cast(Callable[[], Response], view))

    static_files = {path.name: path for folder in _folders("static") for path in folder.iterdir()}

    @app.get("/static/<path:filename>")
    def static(filename: str) -> Response:
        return send_file(static_files.get(filename) or abort(404))

    @app.before_request
    def begin() -> None:
        if request.blueprint:
            if request.method == "POST" and not _is_our_form():
                raise RefusedError("This form did not come from one of kglake's pages. Load the page again, and retry.")
            g.lake = Lake(Connection(SignedIn(session), session(None).settings))

    @app.after_request
    def defend(response: Response) -> Response:
        # A download is never a page, whatever its type.
        if response.mimetype == "text/html" and "Content-Disposition" not in response.headers:
            response.headers["Content-Security-Policy"] = _POLICY
            response.headers["Referrer-Policy"] = "same-origin"
        if "form_token" in g and _FORM_COOKIE not in request.cookies:
            response.set_cookie(_FORM_COOKIE, g.form_token, httponly=True, samesite="Lax")
        return response


def _is_our_form() -> bool:
    """A form of ours repeats a cookie that no other site can read."""
    if request.method != "POST" or is_foreign() or not (kept := request.cookies.get(_FORM_COOKIE)):
        return False
    return secrets.compare_digest(request.form.get("form_token", "").encode(), kept.encode())
