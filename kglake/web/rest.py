"""`/api/v1`: a route for each operation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from flask import Flask, Response, request
from pydantic import ValidationError
from werkzeug.exceptions import UnsupportedMediaType

import kglake.lake  # noqa: F401  (it imports every operation, which registers it)
from kglake.errors import InvalidInputError
from kglake.operation import ROUTES, Session
from kglake.transport.wire import Wire, describe_invalid, wire_of
from kglake.web.bodies import send, uploaded_files


def install(app: Flask, session: Callable[[], Session]) -> None:
    for function, route in ROUTES.items():
        app.add_url_rule(route.path, route.path, _view(function, session), methods=[route.method])


def _view(function: Callable[..., Any], session: Callable[[], Session]) -> Callable[[], Response]:
    def view() -> Response:
        wire = wire_of(function)
        result = function(session(), **_arguments(wire))
        return Response(wire.result.dump_json(result), mimetype="application/json") if wire.result else send(result)

    return view


def _arguments(wire: Wire) -> dict[str, Any]:
    try:
        if not wire.has_json_body:
            arguments = vars(wire.arguments.model_validate(request.values.to_dict()))
        elif request.args:
            raise InvalidInputError("This route takes its arguments in a JSON body, not in the URL.")
        elif request.content_length and not request.is_json:
            raise UnsupportedMediaType("The Content-Type must be application/json.")
        else:
            arguments = vars(wire.arguments.model_validate_json(request.get_data() or b"{}"))
    except ValidationError as error:
        raise describe_invalid(error) from None
    if wire.files:
        arguments[wire.files] = uploaded_files()
        if not arguments[wire.files]:
            raise InvalidInputError(f"Send the files as multipart/form-data, in parts named {wire.files!r}.")
    return arguments
