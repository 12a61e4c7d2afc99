"""The HTTP client: how every connection is set up, and time-outs, retries and back-off for other systems."""

from __future__ import annotations

import base64
import json
import os
import random
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote_plus

import httpx

from kglake.errors import InvalidInputError, KglakeError, UnavailableError

_PASSING = frozenset({408, 429, 500, 502, 503, 504})
_LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 60, 600
_LARGEST_ANSWER = 256 << 20
_KEPT_HEADERS = ("retry-after", "content-type", "www-authenticate")


class RemoteError(KglakeError):
    """The other system turned a request down, or answered with nonsense."""


class TooLargeError(RemoteError):
    """An answer has more bytes than its reader allows."""


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def address_of(url: str) -> httpx.URL | None:
    """None unless it is the http or https URL of a host."""
    with suppress(httpx.InvalidURL, ValueError):  # the second for text that cannot be encoded
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port is None or 0 < address.port < 65536):
            return address
    return None


def connect(address: httpx.URL, **options: Any) -> httpx.Client:
    """A client that follows no redirect, and takes no proxy to this machine. `options` are httpx's."""
    return httpx.Client(
        base_url=address,
        verify=address.scheme == "https",  # loading the certificates is slow
        trust_env=not is_loopback(address.host),
        **options,
    )


def read_body(chunks: Iterable[bytes], most_bytes: float, deadline: float) -> bytes:
    """An answer's chunks, joined. The deadline is by the monotonic clock: httpx times each read, and not their sum."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > most_bytes:
            raise TooLargeError(f"The answer is larger than {most_bytes:,.0f} bytes.")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("timed out")
    return bytes(body)


def _retry_after(text: str) -> float:
    """RFC 9110, 10.2.3: seconds, or a date."""
    if text.strip().isdecimal():
        return float(text[:20])
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    return 0


class Client:
    """Talks to another system, and keeps credentials out of every message.

    Any request may be sent twice, so each must be safe to repeat. Each `_env` argument names an environment variable.
    If `renew` is set, it is asked for a bearer token before the first request, and again after a 401.
    """

    def __init__(
        self,
        system: str,
        url: str,
        *,
        timeout_seconds: float,
        retries: int,
        backoff_seconds: float = 0.5,
        token_env: str | None = None,
        user_env: str | None = None,
        password_env: str | None = None,
    ) -> None:
        self.name, self.url = system.title(), url
        self._timeout, self._retries, self._backoff = timeout_seconds, retries, backoff_seconds
        self.requests, self._secrets = 0, set[str]()
        self.warnings: list[str] = []  # a connector's, for the report of a push
        self.renew: Callable[[], str] | None = None
        self._authorization: str | None = None
        if token_env:
            self._authorize("Bearer", self.secret(token_env).strip())
        elif user_env or password_env:
            if not (user_env and password_env):
                raise InvalidInputError(f"The config for {system} needs both user_env and password_env.")
            pair = f"{self._variable(user_env)}:{self.secret(password_env)}"
            self._authorize("Basic", base64.b64encode(os.fsencode(pair)).decode())
        address = address_of(url) if url else httpx.URL()  # a system that is read through a feed has no URL
        if address is None:
            raise InvalidInputError(f"The url for {system} in the config is not a server's URL.")
        headers = {"Accept": "application/json", "User-Agent": "kglake"}
        self._http = connect(address, headers=headers, timeout=timeout_seconds)

    def _variable(self, name: str) -> str:
        if not (value := os.environ.get(name)):
            raise InvalidInputError(f"Set the environment variable {name}, which the config names for {self.name}.")
        return value

    def secret(self, variable: str) -> str:
        """An environment variable's value, which no message will then repeat."""
        value = self._variable(variable)
        self._secrets |= {value, json.dumps(value)[1:-1], quote_plus(value, errors="replace")}
        return value

    def _authorize(self, scheme: str, credential: str) -> None:
        if not (credential and credential.isascii() and credential.isprintable()):
            raise InvalidInputError(f"The token for {self.name} must be printable ASCII.")
        self._secrets.add(credential)
        self._authorization = f"{scheme} {credential}"

    def scrub(self, text: str) -> str:
        """A server's words, made fit for a message."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return " ".join(text.split())[:500]

    def _once(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        self.requests += 1
        deadline = time.monotonic() + self._timeout
        with self._http.stream(method, path, **options) as response:
            try:
                body = read_body(response.iter_bytes(), _LARGEST_ANSWER, deadline)
            except TooLargeError:
                raise RemoteError(
                    f"{self.name} answered {method} {path} with over 256 MB. Lower `batch` in the config."
                ) from None
        headers = {key: value for key, value in response.headers.items() if key in _KEPT_HEADERS}
        return httpx.Response(response.status_code, headers=headers, content=body)

    def request(
        self, method: str, path: str, *, allow: Collection[int] = (), signed: bool = True, **options: Any
    ) -> httpx.Response:
        """A response that is a success, or has a status that you `allow`. `options` are httpx's, with bodies in memory.

        Raises `UnavailableError` when the retries are used up, and `RemoteError` for any other status.
        """
        attempt, is_renewed = 0, False
        while True:
            if signed and self.renew and not self._authorization:
                self._authorize("Bearer", self.renew())
                is_renewed = True
            headers = {"Authorization": self._authorization} if signed and self._authorization else {}
            try:
                response = self._once(method, path, {**options, "headers": options.get("headers", {}) | headers})
            except httpx.HTTPError as error:
                trouble, asked = self.scrub(str(error)) or type(error).__name__, 0.0
            else:
                status = response.status_code
                if response.is_success or status in allow:
                    return response
                if status == 401 and signed and self.renew and not is_renewed:
                    self._authorization = None
                    continue
                trouble = f"{status} {self.scrub(response.text[:100_000])}".strip()
                if status not in _PASSING:
                    step = " Check the credentials that the config names, and their rights." * (status in (401, 403))
                    step += " Give the config the server's own URL." * (300 <= status < 400)
                    raise RemoteError(f"{self.name} at {self.url} refused {method} {path}: {trouble}.{step}")
                asked = _retry_after(response.headers.get("Retry-After", ""))
            if attempt >= self._retries or asked > _LONGEST_RETRY_AFTER:
                raise UnavailableError(
                    f"{self.name} at {self.url} failed {method} {path}, in {attempt + 1} tries: {trouble}. "
                    "Run this again later, and it goes on where it stopped."
                )
            time.sleep(max(asked, min(self._backoff * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.5, 1)))
            attempt += 1

    def json(self, method: str, path: str, **options: Any) -> Any:
        """The body of `request`'s response, or None if it is empty."""
        content = self.request(method, path, **options).content
        try:
            return json.loads(content) if content else None
        except (ValueError, RecursionError):
            raise RemoteError(
                f"{self.url} did not answer {method} {path} with JSON. Is it {self.name}'s URL?"
            ) from None

    def close(self) -> None:
        self._http.close()
