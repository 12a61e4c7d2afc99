"""Signing in and out. A page that needs it shows this form in its own place, so its address still works."""

from __future__ import annotations

from typing import TypeVar

from flask import request
from werkzeug.wrappers import Response

from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import KglakeError
from kglake.features.accounts import passwords
from kglake.features.accounts.roll import roll_of
from kglake.features.accounts.settings import SignInSettings
from kglake.features.accounts.shell_sign_in import approve, checked_code
from kglake.features.accounts.tokens import NewToken
from kglake.web.callers import COOKIE, token_in
from kglake.web.hooks import CARDS, FINISHERS, PUBLIC_PATHS, Card, section
from kglake.web.pages.frame import done, open_session, page, viewer

pages = section("signing_in")
PUBLIC_PATHS.add("/sign-in")
R = TypeVar("R", bound=Response)


def with_cookie(response: R, signed_in: object, *, is_secure: bool = False) -> R:
    if isinstance(signed_in, NewToken):
        is_secure |= (request.origin or "").startswith("https:")
        response.set_cookie(
            COOKIE, signed_in.token, expires=signed_in.expires, secure=is_secure, httponly=True, samesite="Strict"
        )
    else:
        response.delete_cookie(COOKIE)
    return response


def _with_successor(response: R, change: passwords.PasswordChange) -> R:
    came_by_cookie = COOKIE in request.cookies and not token_in(request.headers.get("Authorization", ""))
    return with_cookie(response, change.token) if change.token and came_by_cookie else response


FINISHERS[passwords.sign_in] = FINISHERS[passwords.sign_out] = with_cookie
FINISHERS[passwords.set_password] = _with_successor


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response:
    form, back = request.form, request.values.get("next", "/")
    if request.method != "POST":
        return page("sign_in.html", next=back, error=None)
    try:
        tenant = form.get("tenant") or DEFAULT_TENANT
        token = passwords.sign_in(open_session(None), form.get("user", ""), form.get("password", ""), tenant)
    except KglakeError as error:
        return page("sign_in.html", error.status, next=back, error=str(error))
    return with_cookie(done(back), token)


@pages.post("/sign-out")
def sign_out() -> Response:
    passwords.sign_out(viewer())
    return with_cookie(done("/sign-in", "You are signed out."), None)


@pages.route("/sign-in/shell", methods=["GET", "POST"])
def shell() -> Response:
    roll_of(viewer())
    code = checked_code(request.values.get("code", ""))
    if request.method != "POST":
        return page("shell_sign_in.html", code=code)
    approve(viewer(), code)
    return done("/", "The shell is signed in. You can go back to it.")


def sign_in_settings() -> SignInSettings:
    return open_session(None).settings.of(SignInSettings)


CARDS["sign_in"].append(Card(10, "sign_in_ways.html", lambda: {"settings": sign_in_settings()}))
