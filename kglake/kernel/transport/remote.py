"""Runs operations on a server."""

from __future__ import annotations

import inspect
import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

import httpx
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from kglake.errors import InvalidInputError, KglakeError, UnavailableError
from kglake.io.http import address_of, connect
from kglake.kernel.operation import Caller, Upload
from kglake.kernel.transport.cancellation import STORED_HEADER, TICKET_HEADER, cancel_write
from kglake.kernel.transport.wire import ACTOR_HEADER, ASSISTANT_HEADER, TENANT_HEADER, Wire, describe_invalid, wire_of
from kglake.store.documents import Document
from kglake.store.sparql.pool import WARNING_HEADER, Download
from kglake.store.tickets import Fate, Ticket, under

_CANCEL_SECONDS = 15
# With these a proxy says that it has given up on the server, which may still be at work.
_GIVEN_UP = (502, 504)


class UnreachableError(UnavailableError):
    """No request was sent, so it is safe to send it elsewhere."""


class _BrokenError(UnavailableError):
    """The request may have arrived, and no answer came."""


def _part(file: Document | Upload) -> tuple[str, Any]:
    """A form cannot carry every name in its headers, so an upload sends its names as an argument."""
    return (file.name, file.content) if isinstance(file, Document) else ("file", file.stream)


class Remote:
    def __init__(self, url: str, caller: Caller) -> None:
        self.url, self.caller, token = url, caller, caller.token
        if not (address := address_of(url)):
            raise InvalidInputError(f"{url!r} is not a server's URL, such as http://127.0.0.1:8080.")
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidInputError("A token holds only printable ASCII characters.")
        headers = {ACTOR_HEADER: quote(caller.actor), TENANT_HEADER: quote(caller.tenant or "", errors="replace")}
        headers |= {ASSISTANT_HEADER: quote(caller.assistant)} if caller.assistant else {}
        self._client = connect(
            address,
            headers=headers | ({"Authorization": f"Bearer {token.strip()}"} if token else {}),
            timeout=httpx.Timeout(None, connect=10),  # the server has the limits
            limits=httpx.Limits(keepalive_expiry=1),
        )

    @property
    def token(self) -> str | None:
        return self.caller.token

    def use_token(self, token: str) -> None:
        self.caller = replace(self.caller, token=token)
        self._client.headers["Authorization"] = f"Bearer {token}"

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        wire = wire_of(function)
        given = dict(list(inspect.signature(function).bind(None, *args, **kwargs).arguments.items())[1:])
        files = [("files", _part(file)) for file in given.pop(wire.files)] if wire.files else None
        try:
            body = wire.arguments.model_validate(given).model_dump(mode="json", exclude_defaults=True)
            text = {key: json.dumps(value) if key in wire.structured else value for key, value in body.items()}
            request = self._client.build_request(
                wire.route.method,
                wire.route.path,
                params=text if wire.route.method == "GET" else None,
                data=text if files else None,
                json=body if wire.has_json_body else None,
                files=files,
            )
        except ValidationError as error:
            raise describe_invalid(error) from None
        except (ValueError, PydanticSerializationError, httpx.InvalidURL) as error:
            raise InvalidInputError(f"The request cannot be sent: {error}.") from None
        return self._answer(wire, request) if request.method == "GET" else self._answer_or_cancel(wire, request)

    def _answer_or_cancel(self, wire: Wire, request: httpx.Request) -> Any:
        """If the wait for the answer ends in any other way, the write is cancelled, and the error tells its fate."""
        request.headers[TICKET_HEADER] = name = secrets.token_hex(16)
        sent = time.monotonic()
        with under(Ticket()) as ticket:
            try:
                return self._answer(wire, request, ticket)
            except BaseException as error:
                if isinstance(error, KglakeError) and not isinstance(error, _BrokenError):
                    raise
                fate = Fate("unknown" if wire.route.writes else "cancelled")
                with suppress(KeyboardInterrupt, httpx.HTTPError, ValidationError):
                    fate = self._cancel(name, time.monotonic() - sent)
                if ticket.fate.state == "cancelled":  # or the answer's headers have told already
                    ticket.note(fate)
                if wire.route.writes or ticket.fate.state == "stored":
                    if isinstance(error, _BrokenError):
                        raise UnavailableError(f"{error} {ticket.fate}") from None
                    error.add_note(str(ticket.fate))
                raise

    def _cancel(self, name: str, age: float) -> Fate:
        wire = wire_of(cancel_write)
        assert wire.result
        body = {"ticket": name, "age_seconds": age}
        fate: Fate = wire.result.validate_json(
            self._client.post(wire.route.path, json=body, timeout=_CANCEL_SECONDS).content
        )
        return fate

    def _answer(self, wire: Wire, request: httpx.Request, ticket: Ticket | None = None) -> Any:
        try:
            response = self._client.send(request, stream=True)
            if ticket and STORED_HEADER in response.headers:
                ticket.note(Fate("stored", tuple(filter(None, response.headers[STORED_HEADER].split(",")))))
            if response.is_success and self.caller.assistant and ASSISTANT_HEADER not in response.headers:
                response.close()
                raise KglakeError(
                    f"{self.url} does not confirm that it keeps cell values from assistants. Upgrade the server, or "
                    f"let its proxy pass the header {ASSISTANT_HEADER} both ways."
                )
            if response.is_success and wire.result is None:
                size = response.headers.get("Content-Length")
                media_type = response.headers.get("Content-Type", "").partition(";")[0]
                sha256 = response.headers.get("ETag", "").strip('"') or None
                warnings = tuple(map(unquote, response.headers.get_list(WARNING_HEADER, split_commas=True)))
                chunks = self._chunks(response)
                return Download(media_type, chunks, int(size) if size else None, sha256=sha256, warnings=warnings)
            response.read()
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise UnreachableError(f"No server answers at {self.url}: {error}. Start it with `kglake serve`.") from None
        except httpx.HTTPError as error:
            raise self._broken(error) from None
        if response.is_success and wire.result:
            with suppress(ValidationError):
                return wire.result.validate_json(response.content)
        if response.status_code in _GIVEN_UP:
            raise self._broken(f"{response.status_code} {response.reason_phrase}")
        raise self._failure(response)

    def answers_within(self, seconds: float) -> bool:
        """False if the server takes connections and does not reply, as when its process is suspended."""
        try:
            self._client.get("/health", timeout=max(seconds, 1))
        except httpx.HTTPError as error:
            return not isinstance(error, httpx.TimeoutException)
        return True

    def _chunks(self, response: httpx.Response) -> Iterator[bytes]:
        try:
            yield from response.iter_bytes()
        except httpx.HTTPError as error:
            raise self._broken(error) from None
        finally:
            response.close()

    def _broken(self, error: Exception | str) -> KglakeError:
        return _BrokenError(f"The connection to {self.url} broke: {str(error).rstrip('.')}.")

    def _failure(self, response: httpx.Response) -> KglakeError:
        with suppress(ValueError, KeyError, TypeError):
            problem = response.json()
            kinds = [KglakeError]
            for kind in kinds:  # grows as it is walked, so that a general class comes before its variants
                if kind.code == problem["code"]:
                    return kind(problem["detail"])
                kinds += kind.__subclasses__()
            return KglakeError(problem["detail"])
        return KglakeError(
            f"{self.url} did not answer as a kglake server does: {response.status_code} {response.text[:200]}"
        )

    def close(self) -> None:
        self._client.close()
