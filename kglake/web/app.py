"""Puts the Flask application together."""

from __future__ import annotations

import io
import logging
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from flask import Flask, Request, Response, jsonify
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import FormDataParser

from kglake.kernel.features import load
from kglake.kernel.service import Service
from kglake.settings import MEGABYTE
from kglake.web import callers, cancellation, hooks, large_commits, openapi, origins, problems, rest
from kglake.web.logs import log
from kglake.web.monitor import Monitor
from kglake.web.pages import frame, offers, references  # noqa: F401  (they add pages, and what templates use)

_MOST_FIELDS = 10_000


class _FormParser(FormDataParser):
    def parse(self, stream: IO[bytes], mimetype: str, *args: Any, **kwargs: Any) -> Any:
        """Werkzeug counts only a multipart form's fields. Tiny ones take fifty times their size in memory."""
        if mimetype == "application/x-www-form-urlencoded":
            if (body := stream.read()).count(b"&") >= _MOST_FIELDS:
                raise RequestEntityTooLarge(f"A form can have at most {_MOST_FIELDS:,} fields.")
            stream = io.BytesIO(body)
        return super().parse(stream, mimetype, *args, **kwargs)


class _Request(Request):
    form_data_parser_class = _FormParser

    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Werkzeug would keep half a megabyte of each of many files in memory."""
        return SpooledTemporaryFile(max_size=1 << 14)


class _Application(Flask):
    request_class = _Request

    def log_exception(self, exc_info: Any) -> None:
        log("error", logging.ERROR, trace=exc_info[1])


def create_app(service: Service, actor: str, cors: Sequence[str] = ()) -> tuple[Flask, Monitor]:
    """Without accounts, `actor` makes the commits of requests that name nobody."""
    load("calls")  # which import every operation, and so register it
    load("pages")
    app = _Application("kglake", static_folder=None)
    app.url_map.strict_slashes = False
    app.config.update(MAX_FORM_MEMORY_SIZE=int(service.settings.load_mb * MEGABYTE), MAX_FORM_PARTS=_MOST_FIELDS)

    monitor = Monitor(app, service)
    problems.install(app)
    origins.install(app, cors, lambda: service.roll() is not None)
    session = callers.install(app, service, actor)
    cancellation.install(app)
    large_commits.install(app, service)
    frame.install(app, session)
    for path, (view, methods) in hooks.PROTOCOLS.items():
        app.add_url_rule(path, view_func=view, methods=methods)
    rest.install(app, session)

    @app.get("/health")
    def health() -> Response:
        return jsonify(status="ok")

    @app.get("/metrics")
    def metrics() -> Response:
        session("operator")  # its counts span tenants, and include what is hidden from an admin
        return monitor.scrape()

    @app.get("/openapi.json")
    def describe_api() -> Response:
        return jsonify(openapi.document())

    return app, monitor
