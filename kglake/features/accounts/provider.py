"""The client of an OpenID Connect provider: discovery, the code flow with PKCE, and the checks of an ID token."""

from __future__ import annotations

import json
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import httpx
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import BadSignatureError, ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from kglake.errors import InvalidInputError, SignInError, UnavailableError
from kglake.features.accounts.identities import claim_at
from kglake.features.accounts.settings import SignInSettings
from kglake.io.http import TooLargeError, address_of, connect, read_body
from kglake.settings import MEGABYTE
from kglake.web.origins import is_loopback

# Only those whose key the provider alone has.
_ALGORITHMS = [kind + bits for kind in ("RS", "PS", "ES") for bits in ("256", "384", "512")] + ["Ed25519", "EdDSA"]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_TIMEOUT_SECONDS, _CLOCK_SKEW_SECONDS, _DISCOVERY_SECONDS = 10, 60, 600
_random = partial(secrets.token_urlsafe, 32)


@dataclass(frozen=True)
class Challenge:
    """The secrets of one sign-in, which tie the provider's answer to the browser that asked for it."""

    state: str = field(default_factory=_random)
    nonce: str = field(default_factory=_random)
    verifier: str = field(default_factory=_random)


def _secure_address(url: object) -> httpx.URL | None:
    address = address_of(url) if isinstance(url, str) else None
    return address if address and (address.scheme == "https" or is_loopback(address.host)) else None


def check_settings(settings: SignInSettings) -> None:
    if not _secure_address(settings.issuer):
        raise InvalidInputError(f"The setting oidc_issuer must be an https URL, and not {settings.oidc_issuer!r}.")
    if not settings.oidc_client_id:
        raise InvalidInputError("Single sign-on needs the setting oidc_client_id (KGLAKE_OIDC_CLIENT_ID) too.")


def _ask(method: str, url: str, **options: Any) -> tuple[int, dict[str, Any]]:
    """The status and the JSON object of an answer. `options` are httpx's."""
    address, deadline = _secure_address(url), time.monotonic() + _TIMEOUT_SECONDS
    if address is None:
        raise UnavailableError(f"The provider of single sign-on names {url!r:.200}, which is not an https URL.")
    try:
        with (
            connect(address, timeout=_TIMEOUT_SECONDS, headers={"Accept": "application/json"}) as client,
            client.stream(method, address, **options) as response,
        ):
            body = read_body(response.iter_bytes(), MEGABYTE, deadline)
    except (httpx.HTTPError, TooLargeError) as error:
        raise UnavailableError(f"The provider of single sign-on does not answer at {url}: {error}") from None
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(body), dict) and response.status_code < 500:
            return response.status_code, answer
    raise UnavailableError(f"The provider of single sign-on gave no JSON at {url}, with status {response.status_code}.")


def _get(url: str, **options: Any) -> dict[str, Any]:
    status, answer = _ask("GET", url, **options)
    if status != 200:
        raise UnavailableError(f"The provider of single sign-on answered {url} with status {status}.")
    return answer


@lru_cache(maxsize=1)
def _discovered(issuer: str, period: float) -> dict[str, Any]:
    found = _get(f"{issuer}/.well-known/openid-configuration")
    if str(found.get("issuer")).rstrip("/") != issuer:  # OpenID Connect Discovery, 4.3
        raise UnavailableError(f"The provider calls itself {found.get('issuer')!r:.200}. Make that the oidc_issuer.")
    if wrong := [name for name in _ENDPOINTS if not _secure_address(found.get(name))]:
        raise UnavailableError(f"The provider of single sign-on has no https URL as its {wrong[0]}.")
    return found


def _refusal(fault: str) -> SignInError:
    return SignInError(f"The sign-in was refused, since {fault}. Try again, and tell the operator if it goes on.")


class Provider:
    """`callback` is our address, to which the provider sends the browser back."""

    def __init__(self, settings: SignInSettings, callback: str) -> None:
        self._settings, self._callback = settings, callback
        self._metadata = _discovered(settings.issuer, time.monotonic() // _DISCOVERY_SECONDS)

    def address_for(self, challenge: Challenge) -> str:
        address: str = prepare_grant_uri(
            self._metadata["authorization_endpoint"],
            self._settings.oidc_client_id,
            "code",
            self._callback,
            " ".join(dict.fromkeys(["openid", *self._settings.oidc_scopes.replace(",", " ").split()])),
            challenge.state,
            nonce=challenge.nonce,
            code_challenge=create_s256_code_challenge(challenge.verifier),
            code_challenge_method="S256",
        )
        return address

    def claims_for(self, code: str, challenge: Challenge, issuer: str | None) -> dict[str, Any]:
        """What the provider says of whoever got this code. `issuer` is the one that came with it, by RFC 9207."""
        if issuer not in (None, self._metadata["issuer"]):
            raise _refusal("the answer comes from another issuer")
        tokens, settings = self._trade(code, challenge), self._settings
        claims = self._verified(tokens, challenge)
        # Some providers keep an ID token short, and give the rest only when asked.
        wanted = filter(None, (settings.oidc_groups_claim, settings.oidc_name_claim, settings.oidc_tenant_claim))
        if (url := self._metadata.get("userinfo_endpoint")) and any(claim_at(claims, it) is None for it in wanted):
            more = _get(url, headers={"Authorization": f"Bearer {tokens.get('access_token')}"})
            if more.get("sub") != claims["sub"]:  # OpenID Connect Core, 5.3.2
                raise _refusal("the provider's details are those of another subject")
            claims = more | claims
        return claims

    def _trade(self, code: str, challenge: Challenge) -> dict[str, Any]:
        settings, basic = self._settings, "client_secret_basic"
        offered = self._metadata.get("token_endpoint_auth_methods_supported") or [basic]
        method = "none" if not settings.oidc_client_secret else basic if basic in offered else "client_secret_post"
        url, headers, body = ClientAuth(settings.oidc_client_id, settings.oidc_client_secret, method).prepare(
            "POST",
            self._metadata["token_endpoint"],
            {"Content-Type": "application/x-www-form-urlencoded"},
            prepare_token_request(
                "authorization_code", "", self._callback, code=code, code_verifier=challenge.verifier
            ),
        )
        status, tokens = _ask("POST", url, headers=headers, content=body)
        if status != 200 or "error" in tokens:
            raise _refusal(f"the provider did not accept the code ({tokens.get('error', status)!s:.80})")
        return tokens

    def _verified(self, tokens: dict[str, Any], challenge: Challenge) -> dict[str, Any]:
        """The keys are fetched each time, so one that the provider has withdrawn stops working at once."""
        if not isinstance(tokens.get("id_token"), str):
            raise _refusal("the provider gave no ID token")
        keys: Any = _get(self._metadata["jwks_uri"])
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        client_id = self._settings.oidc_client_id
        try:
            token = jwt.decode(tokens["id_token"], KeySet.import_key_set(keys), registry=registry)
            claims = CodeIDToken(
                token.claims,
                token.header,
                {"iss": {"values": [self._metadata["issuer"]]}, "aud": {"values": [client_id]}},
                {"nonce": challenge.nonce, "client_id": client_id, "access_token": tokens.get("access_token")},
            )
            claims.validate(leeway=_CLOCK_SKEW_SECONDS)
        except BadSignatureError:
            raise _refusal("the ID token's signature is wrong") from None
        except ExpiredTokenError:
            raise _refusal("the ID token has expired") from None
        except (JoseError, ValueError, KeyError, TypeError) as error:
            raise _refusal(f"the ID token is not valid ({error!s:.200})") from None
        return dict(claims)
