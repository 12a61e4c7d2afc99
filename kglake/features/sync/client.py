"""Talks HTTP to another system, with time-outs, retries and back-off, and keeps credentials out of every message."""

from __future__ import annotations

import base64
import json
import os
import random
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote_plus

import httpx

from kglake.errors import InvalidInputError, KglakeError, UnavailableError
from kglake.features.sync.config import RemoteConfig

_PASSING = frozenset({408, 429, 500, 502, 503, 504})
_LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 60, 600
_LARGEST_ANSWER = 256 << 20
_KEPT_HEADERS = ("retry-after", "content-type", "www-authenticate")


class RemoteError(KglakeError):
    """The other system turned a request down, or answered with nonsense."""


def _retry_after(text: str) -> float:
    """RFC 9110, 10.2.3: seconds, or a date."""
    if text.strip().isdecimal():
        return float(text[:20])
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    return 0


class Client:
    """Any request may be sent twice, so each must be safe to repeat. It follows no redirect.

    If `renew` is set, it is asked for a bearer token before the first request, and again after a 401.
    """

    def __init__(self, system: str, config: RemoteConfig) -> None:
        self.name, self.url, self._config = system.title(), config.url or "", config
        self.requests, self._secrets = 0, set[str]()
        self.warnings: list[str] = []  # a connector's, for the report of a push
        self.renew: Callable[[], str] | None = None
        self._authorization: str | None = None
        if config.token_env:
            self._authorize("Bearer", self.secret(config.token_env).strip())
        elif config.user_env or config.password_env:
            if not (config.user_env and config.password_env):
                raise InvalidInputError(f"The config for {system} needs both user_env and password_env.")
            pair = f"{self._variable(config.user_env)}:{self.secret(config.password_env)}"
            self._authorize("Basic", base64.b64encode(os.fsencode(pair)).decode())
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL:
            raise InvalidInputError(f"The url for {system} in the config is not a server's URL.") from None
        self._http = httpx.Client(
            base_url=address,
            headers={"Accept": "application/json", "User-Agent": "kglake"},
            timeout=config.timeout_seconds,
            verify=address.scheme == "https",  # loading the certificates is slow
            trust_env=address.host not in ("localhost", "::1") and not address.host.startswith("127."),
        )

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
        deadline, body = time.monotonic() + self._config.timeout_seconds, bytearray()
        with self._http.stream(method, path, **options) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:  # httpx times each read, and not their sum
                    raise httpx.ReadTimeout("timed out")
                if len(body) > _LARGEST_ANSWER:
                    raise RemoteError(
                        f"{self.name} answered {method} {path} with over 256 MB. Lower `batch` in the config."
                    )
        headers = {key: value for key, value in response.headers.items() if key in _KEPT_HEADERS}
        return httpx.Response(response.status_code, headers=headers, content=bytes(body))

    def request(
        self, method: str, path: str, *, allow: Collection[int] = (), signed: bool = True, **options: Any
    ) -> httpx.Response:
        """A response that is a success, or has a status that you `allow`. `options` are httpx's, with bodies in memory.

        Raises `UnavailableError` when the retries are used up, and `RemoteError` for any other status.
        """
        config, attempt, is_renewed = self._config, 0, False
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
            if attempt >= config.retries or asked > _LONGEST_RETRY_AFTER:
                raise UnavailableError(
                    f"{self.name} at {self.url} failed {method} {path}, in {attempt + 1} tries: {trouble}. "
                    "Run this again later, and it goes on where it stopped."
                )
            time.sleep(max(asked, min(config.backoff_seconds * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.5, 1)))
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
