"""Puts the Flask application together."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import unquote

from flask import Flask, Response, jsonify, request

from kglake import __version__
from kglake.access.rule import name_actor
from kglake.operation import Session
from kglake.transport.engine import Engine
from kglake.transport.wire import ACTOR_HEADER
from kglake.web import graph_store, openapi, origins, problems, rest, sparql_protocol


def create_app(engine: Engine, actor: str, cors: Sequence[str] = ()) -> Flask:
    """`actor` makes the commits of requests that name nobody."""
    app = Flask("kglake", static_folder=None)
    app.url_map.strict_slashes = False
    app.config.update(MAX_FORM_MEMORY_SIZE=None, MAX_FORM_PARTS=10_000)

    def session() -> Session:
        named = request.headers.get(ACTOR_HEADER)
        return engine.session(name_actor(unquote(named)) if named else actor)

    problems.install(app)
    origins.install(app, cors)
    sparql_protocol.install(app, session)
    graph_store.install(app, session)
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
