"""`/sparql`: the SPARQL 1.1 Protocol, for query and update."""

from __future__ import annotations

from dataclasses import asdict
from urllib.parse import parse_qs

from flask import Response, jsonify, request
from werkzeug.exceptions import NotAcceptable, UnsupportedMediaType

from kglake.errors import InvalidInputError
from kglake.features.sparql.queries import sparql_text
from kglake.features.sparql.service_description import service_description
from kglake.features.sparql.updates import run_update
from kglake.kernel.operation import Session
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.messages import Dataset, Query
from kglake.store.sparql.pool import Download
from kglake.store.terms import iri
from kglake.web.bodies import GRAPH_TYPES, TABLE_TYPES, check_size, negotiate, send
from kglake.web.hooks import SCOPES, protocol
from kglake.web.pages.frame import open_session

_DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}
_FORM = "application/x-www-form-urlencoded"
SCOPES["/sparql"] = {"read"}


@protocol("/sparql", "GET", "POST")
def sparql() -> Response:
    caller = open_session("user")
    check_size(caller.settings, "query_text_mb", 3 if request.mimetype == _FORM else 1)
    given = _parameters()
    queries, updates = given.get("query", []), given.get("update", [])
    if request.method != "POST" and not queries and not updates:
        return _service_description(caller)
    if len(queries) + len(updates) != 1:
        raise InvalidInputError("Send exactly one query or one update.")

    def dataset(default: str, named: str) -> Dataset:
        stored = PublicIris.of(caller.settings).stored
        names = (filter(None, given.get(key, [])) for key in (default, named))
        return Dataset(*(tuple(dict.fromkeys(stored(iri(name)) for name in each)) for each in names))

    if updates:
        if request.method != "POST":
            raise InvalidInputError("An update must be sent by POST.")
        caller.admit(())
        if "at" in given:
            raise InvalidInputError("The past cannot be updated. Leave out `at`.")
        if empty := [key for key in ("using-graph-uri", "using-named-graph-uri") if "" in given.get(key, ())]:
            raise InvalidInputError(f"The value of {empty[0]} is empty. Give a graph's IRI, or leave it out.")
        text = sparql_text(updates[0], is_update=True, base=request.base_url)
        using = dataset("using-graph-uri", "using-named-graph-uri")
        return jsonify(asdict(run_update(caller, text, using, None, dry_run=False)))
    text = sparql_text(queries[0], is_update=False, base=request.base_url)
    query = Query(text, negotiate(TABLE_TYPES), negotiate(GRAPH_TYPES), dataset("default-graph-uri", "named-graph-uri"))
    # HTTP/1.0 has no chunks, so a client could not tell a cut-off stream from a whole one.
    can_stream = request.environ.get("SERVER_PROTOCOL") == "HTTP/1.1"
    hold_seconds = caller.settings.result_hold_seconds if can_stream else float("inf")
    return send(caller.pool.download(query, hold_seconds, given["at"][-1] if "at" in given else None))


def _parameters() -> dict[str, list[str]]:
    """Those of the URL and of the body together, decoded strictly."""
    encoded, direct = request.query_string, None
    if request.method == "POST":
        if request.mimetype_params.get("charset", "utf-8").lower() not in ("utf-8", "utf8"):
            raise UnsupportedMediaType("SPARQL must be sent in UTF-8.")
        if request.mimetype == _FORM:
            encoded += b"&" + request.get_data()
        elif (direct := _DIRECT.get(request.mimetype)) is None:
            raise UnsupportedMediaType(f"The Content-Type must be one of: {', '.join([*_DIRECT, _FORM])}.")
    try:
        given = parse_qs(encoded.decode(), keep_blank_values=True, errors="strict")
        if direct:
            given.setdefault(direct, []).append(request.get_data().decode())
    except UnicodeDecodeError:
        raise InvalidInputError("The request is not valid UTF-8.") from None
    return given


def _service_description(session: Session) -> Response:
    media_type = negotiate(GRAPH_TYPES)
    if media_type is None:
        raise NotAcceptable("The service description is RDF. Ask for text/turtle.")
    content = service_description(session, request.base_url, media_type)
    return send(Download(media_type, iter([content]), len(content)))
