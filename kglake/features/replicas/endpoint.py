"""Sends queries and updates by the SPARQL 1.1 protocol, signed with credentials from the environment."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

import httpx

from kglake.errors import InvalidInputError
from kglake.io.http import Client, RemoteError, address_of

USER, PASSWORD, TOKEN = "KGLAKE_REPLICA_USER", "KGLAKE_REPLICA_PASSWORD", "KGLAKE_REPLICA_TOKEN"
# A store's ways to turn down what a request says. Virtuoso answers 500 to an ill-typed literal.
_REFUSALS = frozenset({400, 413, 422, 500})
_FINAL = frozenset(range(300, 500)) - {408, 429}
_RETRIES, _SECONDS = 3, 300


def _credentials() -> dict[str, Any]:
    """The variables that are set, as arguments of `Client`."""
    given = {"token_env": TOKEN, "user_env": USER, "password_env": PASSWORD}
    named = {key: name for key, name in given.items() if os.environ.get(name)}
    if set(named.values()) not in (set(), {TOKEN}, {USER, PASSWORD}):
        raise InvalidInputError(f"Set both {USER} and {PASSWORD}, or else {TOKEN} alone.")
    return named


class Endpoint:
    """One for queries stands `beside` the one for updates."""

    def __init__(self, url: str, beside: Endpoint | None = None) -> None:
        credentials, address = _credentials(), address_of(url)
        if not address or address.userinfo or address.query or address.fragment:
            # The URL is not repeated, since it may hold a password.
            raise InvalidInputError(
                "An endpoint is a URL such as https://store.example.org/sparql, with no query and no credentials. "
                f"Those go in {USER} and {PASSWORD}, or in {TOKEN}."
            )
        origin = f"{address.scheme}://{address.netloc.decode()}"
        self.url, self._path, self._beside = url, address.raw_path.decode(), beside
        self._client = Client("replica", origin, timeout_seconds=_SECONDS, retries=_RETRIES, **credentials)
        self._has_password = "user_env" in credentials

    def close(self) -> None:
        self._client.close()

    @cached_property
    def _is_digest(self) -> bool:
        """Basic sends the password itself. So an endpoint that asks for nothing is signed like the one beside it."""
        idle = {"query": "ASK {}"} if self._beside else {"update": ""}
        asked = self._client.request("POST", self._path, allow=_FINAL | _REFUSALS, signed=False, data=idle)
        if challenge := asked.headers.get("www-authenticate", "").lower():
            return "digest " in challenge
        return self._beside is not None and self._beside._is_digest

    @cached_property
    def _signing(self) -> dict[str, Any]:
        if not (self._has_password and self._is_digest):
            return {}
        digest = httpx.DigestAuth(os.fsencode(os.environ[USER]), os.fsencode(os.environ[PASSWORD]))
        return {"signed": False, "auth": digest}

    def _post(self, field: str, text: str, expected: frozenset[int] = frozenset()) -> httpx.Response:
        accept = {"Accept": "application/sparql-results+json" + ", */*;q=0.1" * (field == "update")}
        try:
            response = self._client.request(
                "POST", self._path, allow=_FINAL | expected, data={field: text}, headers=accept, **self._signing
            )
        except (NotImplementedError, KeyError):  # httpx's, for a challenge that it cannot answer
            raise RemoteError(f"{self.url} asks for a kind of digest sign-in that is not supported.") from None
        if response.is_success or (status := response.status_code) in expected:
            return response
        step = "Give the store's own SPARQL endpoint; if queries have another, give that as --query-endpoint."
        if status in (401, 403):
            step = f"Check {USER} and {PASSWORD}, or {TOKEN}, and that they may update the graph."
        raise RemoteError(f"{self.url} refused the {field}: {self._reason(response)}. {step}")

    def _reason(self, response: httpx.Response) -> str:
        is_page = "html" in response.headers.get("content-type", "")
        said = "" if is_page else self._client.scrub(response.text[:100_000].strip().partition("\n")[0])[:200]
        return f"{response.status_code} {said or response.reason_phrase}".rstrip(".")

    def update(self, text: str) -> None:
        self._post("update", text)

    def try_update(self, text: str) -> str | None:
        """Why the store turned it down, if it did."""
        response = self._post("update", text, _REFUSALS)
        return None if response.is_success else self._reason(response)

    def select(self, text: str) -> list[dict[str, str]]:
        response = self._post("query", text)
        try:
            rows = response.json()["results"]["bindings"]
            return [{name: str(term["value"]) for name, term in row.items()} for row in rows]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise RemoteError(
                f"{self.url} did not answer a query with SPARQL results. Is it a SPARQL endpoint? If queries have "
                "another, give that as --query-endpoint."
            ) from None
