"""Every failure as `application/problem+json` (RFC 9457), or as a page where one was asked for."""

from __future__ import annotations

import json
from http import HTTPStatus

from flask import Flask, request
from werkzeug.exceptions import HTTPException, InternalServerError
from werkzeug.wrappers import Response

from kglake.errors import DiskFullError, KglakeError, SignInError
from kglake.store.room import means_full
from kglake.web.hooks import PROTOCOLS
from kglake.web.monitor import notes
from kglake.web.pages.frame import failure_page


def problem_body(status: int, code: str, detail: str) -> str:
    body = {"type": f"urn:kglake:problem:{code}", "title": HTTPStatus(status).phrase, "status": status}
    return json.dumps(body | {"code": code, "detail": detail})


def _problem(error: Exception, status: int, code: str, detail: str) -> Response:
    # The detail of a caller's mistake quotes its input.
    notes().error, notes().detail = code, detail if status >= 500 else None
    is_page = request.blueprint or not (request.endpoint or request.path.startswith("/api/"))
    if is_page and "text/html" in request.headers.get("Accept", ""):
        return failure_page(status, error, detail)
    return Response(problem_body(status, code, detail), status, mimetype="application/problem+json")


def install(app: Flask) -> None:
    @app.errorhandler(KglakeError)
    def expected(error: KglakeError) -> Response:
        response = _problem(error, error.status, error.code, str(error))
        if isinstance(error, SignInError):
            response.headers["WWW-Authenticate"] = 'Bearer realm="kglake"'
            # Some tools send a password only when asked. A browser, which sends Sec-Fetch-Mode, would show a dialog.
            if request.url_rule and request.url_rule.rule in PROTOCOLS and "Sec-Fetch-Mode" not in request.headers:
                response.headers.add("WWW-Authenticate", 'Basic realm="kglake"')
        return response

    @app.errorhandler(OSError)
    def from_system(error: OSError) -> Response:
        if not means_full(error):
            raise error
        return expected(DiskFullError("The server's disk is full. Make room, and try again."))

    @app.errorhandler(HTTPException)
    def from_flask(error: HTTPException) -> Response:
        code = error.name.lower().replace(" ", "-")
        detail = error.description or error.name
        if isinstance(error, InternalServerError):
            detail = f"This is a fault in kglake. The server's log has its trace, under the request {notes().id}."
        response = _problem(error, error.code or 500, code, detail)
        response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
        return response
