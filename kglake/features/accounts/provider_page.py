"""Single sign-on in the browser: the way to the provider, and the way back."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from flask import current_app, request
from itsdangerous import BadData, URLSafeTimedSerializer
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, KglakeError, NotFoundError, RefusedError, SignInError
from kglake.features.accounts.identities import arrive
from kglake.features.accounts.passwords import prove
from kglake.features.accounts.roll import roll_of
from kglake.features.accounts.settings import SignInSettings
from kglake.features.accounts.sign_in_page import with_cookie
from kglake.kernel.service import Service
from kglake.web.hooks import PUBLIC_PATHS, WHILE_SERVING, section
from kglake.web.monitor import notes
from kglake.web.pages.frame import done, open_session, own_address, page, viewer
from kglake.wording import install_advice

if TYPE_CHECKING:
    from kglake.features.accounts.provider import Provider

pages = section("single_sign_on")
_START, _CALLBACK = "/sign-in/start", "/sign-in/callback"
PUBLIC_PATHS.update((_START, _CALLBACK))
_TRIP_SECONDS, _LONGEST_ADDRESS, _MOST_TRIPS = 900, 1000, 4
_TRIP_COOKIE = "kglake_trip_"


@contextmanager
def _checked(service: Service, actor: str) -> Iterator[None]:
    """A server does not start with single sign-on half set up. It does while the provider is down."""
    settings = service.settings.of(SignInSettings)
    if settings.oidc_issuer or settings.oidc_client_id:
        try:
            from kglake.features.accounts.provider import check_settings
        except ImportError:
            raise InvalidInputError(f"Single sign-on needs an extra. {install_advice('sso')}") from None
        check_settings(settings)
        if service.roll() is None:
            raise RefusedError("Single sign-on needs accounts. Turn them on with `kglake accounts enable`.")
    yield


WHILE_SERVING.insert(0, _checked)


def _root() -> str:
    return (open_session(None).settings.public_url or request.url_root).rstrip("/")


def _provider() -> Provider:
    settings = open_session(None).settings.of(SignInSettings)
    if not settings.issuer:
        raise NotFoundError("This server has no single sign-on.")
    from kglake.features.accounts.provider import Provider

    return Provider(settings, _root() + _CALLBACK)


def _signer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(current_app.config["SECRET_KEY"], "single sign-on")


def _onward(address: str) -> Response:
    """A page that moves on by itself.

    After a redirect from the provider a browser holds back our strict cookies, and a form's may not leave the site.
    """
    return page("onward.html", address=address)


def _depart(back: str, linking: str | None) -> Response:
    """The browser keeps what the trip needs, in a signed cookie of its own, so each tab can make one."""
    provider = _provider()
    from kglake.features.accounts.provider import Challenge

    address = provider.address_for(challenge := Challenge())
    response = _onward(address) if linking else current_app.redirect(address, 303)
    trip = _signer().dumps([astuple(challenge), back if len(back.encode()) <= _LONGEST_ADDRESS else "/", linking])
    for name in [each for each in request.cookies if each.startswith(_TRIP_COOKIE)][:-_MOST_TRIPS]:
        response.delete_cookie(name, "/sign-in")
    response.set_cookie(
        _TRIP_COOKIE + challenge.state[:8],
        trip,
        _TRIP_SECONDS,
        path="/sign-in",
        secure=_root().startswith("https:"),
        httponly=True,
        samesite="Lax",
    )
    return response


@pages.get(_START)
def start() -> Response:
    return _depart(request.args.get("next", "/"), None)


@pages.post("/sign-in/connect")
def connect() -> Response:
    """Whoever proves both the account and the identity joins the two."""
    user, token = viewer().user, viewer().token
    if not user or not token or token.is_provisional:
        raise RefusedError(
            "An admin may know what you signed in with. First set a password of your own, or ask the operator for "
            "`kglake user link`."
        )
    if user.issuer == viewer().settings.of(SignInSettings).issuer:
        raise RefusedError(f"{user.name} already uses single sign-on. Only the operator gives it another identity.")
    if user.password_hash:
        prove(viewer(), user, request.form.get("present"))
    return _depart("/admin", token.id)


def _trip(state: str) -> tuple[str, Any]:
    """The name of the cookie of the trip that has this state, and what it holds."""
    name = _TRIP_COOKIE + state[:8]
    with suppress(BadData):
        trip = _signer().loads(request.cookies.get(name, ""), _TRIP_SECONDS)
        if secrets.compare_digest(trip[0][0].encode(), state.encode()):
            return name, trip
    raise SignInError(
        f"The sign-in was refused, since its state is not that of one which this browser has just begun at {_root()}. "
        "Try again from there."
    )


def _arrive(secrets_kept: list[str], back: str, linking: str | None) -> Response:
    provider, session, given = _provider(), open_session(None), request.args
    from kglake.features.accounts.provider import Challenge

    if "error" in given or not given.get("code"):
        said = " ".join(filter(None, (given.get("error", "no code"), given.get("error_description"))))
        raise SignInError(f"The provider did not sign you in: {said[:200]}")
    token = next((each for each in roll_of(session).tokens.values() if each.id == linking), None)
    if linking and not token:
        raise SignInError("You were signed out meanwhile. Sign in to the account, and connect it again.")
    arrival = arrive(session, provider.claims_for(given["code"], Challenge(*secrets_kept), given.get("iss")), token)
    # The page comes first, or it would show the notices that are meant for the next one.
    response = _onward(own_address(back))
    done(back, f"{arrival.token.user} now signs in through the provider." * bool(linking), arrival)
    return with_cookie(response, arrival.token, is_secure=_root().startswith("https:"))


@pages.get(_CALLBACK)
def callback() -> Response:
    cookie, back = None, "/"
    try:
        cookie, (secrets_kept, back, linking) = _trip(request.args.get("state", ""))
        response = _arrive(secrets_kept, back, linking)
    except KglakeError as error:
        notes().error, notes().detail = error.code, str(error) if error.status >= 500 else None
        response = page("sign_in.html", error.status, next=back, error=str(error))
    if cookie:
        response.delete_cookie(cookie, "/sign-in")
    return response
