"""Signing in and out. A page that needs it shows this form in its own place, so its address still works."""

from __future__ import annotations

from flask import request
from werkzeug.wrappers import Response

from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import KglakeError
from kglake.features.accounts import passwords
from kglake.web.callers import with_cookie
from kglake.web.pages.frame import done, open_session, page, section, viewer

pages = section("signing_in")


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
