"""Puts the Flask application together."""

from __future__ import annotations

from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from flask import Flask, Request, Response, jsonify, request

from kglake import __version__
from kglake.access.service import Service
from kglake.settings import MEGABYTE
from kglake.web import callers, graph_store, openapi, openlineage, origins, problems, rest, sparql_protocol


class _Request(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Werkzeug would keep half a megabyte of each of many files in memory."""
        return SpooledTemporaryFile(max_size=1 << 14)


def create_app(service: Service, actor: str, cors: Sequence[str] = ()) -> Flask:
    """Without accounts, `actor` makes the commits of requests that name nobody."""
    app = Flask("kglake", static_folder=None)
    app.request_class = _Request
    app.url_map.strict_slashes = False
    app.config.update(MAX_FORM_MEMORY_SIZE=int(service.settings.load_mb * MEGABYTE), MAX_FORM_PARTS=10_000)

    problems.install(app)
    origins.install(app, cors, lambda: service.roll() is not None)
    session = callers.install(app, service, actor)
    sparql_protocol.install(app, lambda: session("user"))
    graph_store.install(app, lambda: session("user"))
    openlineage.install(app, lambda: session("user"))
    rest.install(app, session)

    @app.get("/health")
    def health() -> Response:
        return jsonify(status="ok")

    @app.get("/openapi.json")
    def describe_api() -> Response:
        return jsonify(openapi.document())

    @app.get("/")
    def index() -> Response:
        links = {"sparql": "sparql", "store": "store", "openapi": "openapi.json", "sources": "api/v1/ls"}
        return jsonify(
            name="kglake", version=__version__, **{key: request.url_root + path for key, path in links.items()}
        )

    return app
