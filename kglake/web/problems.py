"""Every failure as `application/problem+json` (RFC 9457)."""

from __future__ import annotations

import json
from http import HTTPStatus

from flask import Flask, Response
from werkzeug.exceptions import HTTPException

from kglake.errors import KglakeError, SignInError


def problem_body(status: int, code: str, detail: str) -> str:
    body = {"type": f"urn:kglake:problem:{code}", "title": HTTPStatus(status).phrase, "status": status}
    return json.dumps(body | {"code": code, "detail": detail})


def _problem(status: int, code: str, detail: str) -> Response:
    return Response(problem_body(status, code, detail), status, mimetype="application/problem+json")


def install(app: Flask) -> None:
    @app.errorhandler(KglakeError)
    def expected(error: KglakeError) -> Response:
        response = _problem(error.status, error.code, str(error))
        if isinstance(error, SignInError):
            response.headers["WWW-Authenticate"] = 'Bearer realm="kglake"'
        return response

    @app.errorhandler(HTTPException)
    def from_flask(error: HTTPException) -> Response:
        response = _problem(error.code or 500, error.name.lower().replace(" ", "-"), error.description or error.name)
        response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
        return response
