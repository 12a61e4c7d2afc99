"""`/api/v1`: a route for each operation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Flask, Response, jsonify, request
from pydantic import ValidationError
from pydantic_core import from_json
from werkzeug.exceptions import UnsupportedMediaType

from kglake.access.rule import Role
from kglake.errors import InvalidInputError
from kglake.kernel.operation import ROUTES, Session
from kglake.kernel.transport.wire import Wire, call_with, describe_invalid, wire_of
from kglake.web.bodies import send, streamed_files, uploaded_files
from kglake.web.hooks import FINISHERS, RECEIVERS


def install(app: Flask, session: Callable[[Role | None], Session]) -> None:
    for function, route in ROUTES.items():
        app.add_url_rule(route.path, route.path, _view(function, session), methods=[route.method])

    def answer(receive: Callable[[Session], object]) -> Response:
        return jsonify(receive(session("user")))

    for path, (receive, _, _) in RECEIVERS.items():
        app.add_url_rule(path, receive.__name__, partial(answer, receive), methods=["POST"])


def _view(function: Callable[..., Any], session: Callable[[Role | None], Session]) -> Callable[[], Response]:
    def view() -> Response:
        wire = wire_of(function)
        result = call_with(function, session(wire.route.role), _arguments(wire))
        if not wire.result:
            return send(result)
        response = Response(wire.result.dump_json(result), mimetype="application/json")
        return FINISHERS[function](response, result) if function in FINISHERS else response

    return view


def _given_as_text(wire: Wire) -> dict[str, Any]:
    if repeated := [name for name, values in request.values.lists() if len(values) > 1]:
        raise InvalidInputError(f'The argument {repeated[0]} is given twice. Write a list as JSON, as in ["a", "b"].')
    given: dict[str, Any] = request.values.to_dict()
    for name in wire.structured.intersection(given):
        try:
            given[name] = from_json(given[name])
        except ValueError as error:
            raise InvalidInputError(f"The argument {name} must be JSON: {error}.") from None
    # RFC 9110 lets a server ignore a Range, as we do one of several parts.
    wanted = request.range
    if "range" in wire.arguments.model_fields and wanted and wanted.units == "bytes" and len(wanted.ranges) == 1:
        given |= {"range": wanted.to_header().removeprefix("bytes="), "if_range": request.headers.get("If-Range")}
    return given


def _arguments(wire: Wire) -> dict[str, Any]:
    try:
        if not wire.has_json_body:
            arguments = vars(wire.arguments.model_validate(_given_as_text(wire)))
        elif request.args:
            raise InvalidInputError("This route takes its arguments in a JSON body, not in the URL.")
        elif request.content_length and not request.is_json:
            raise UnsupportedMediaType("The Content-Type must be application/json.")
        else:
            arguments = vars(wire.arguments.model_validate_json(request.get_data() or b"{}"))
    except ValidationError as error:
        raise describe_invalid(error) from None
    if wire.files:
        arguments[wire.files] = streamed_files() if wire.streams else uploaded_files()
        if not arguments[wire.files]:
            raise InvalidInputError(f"Send the files as multipart/form-data, in parts named {wire.files!r}.")
    return arguments
