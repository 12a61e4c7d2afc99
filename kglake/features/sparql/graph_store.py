"""`/store`: the SPARQL 1.1 Graph Store Protocol."""

from __future__ import annotations

import uuid
from urllib.parse import quote

from flask import Response, request
from werkzeug.exceptions import NotAcceptable, UnsupportedMediaType

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.sparql.updates import write_graph
from kglake.kernel.operation import Session
from kglake.store.documents import SYNTAXES, Document, parse_all
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.messages import Dump
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, iri
from kglake.store.vocabulary import shorten
from kglake.web.bodies import GRAPH_TYPES, negotiate, send, uploaded_files, with_warnings
from kglake.web.hooks import protocol
from kglake.web.pages.frame import open_session

_SYNTAX_OF = {syntax.media_type.partition(";")[0]: name for name, syntax in SYNTAXES.items()}
_DATASET_TYPES = {name: name for name in ("application/n-quads", "application/trig", "application/ld+json")}


@protocol("/store", "GET", "PUT", "POST", "DELETE")
@protocol("/store/<path:name>", "GET", "PUT", "POST", "DELETE")
def store(name: str | None = None) -> Response:
    caller, graph = open_session("user"), _graph(name)
    graph = graph and PublicIris.of(caller.settings).stored(graph)
    if request.method in ("GET", "HEAD"):
        return _read(caller, graph)
    if graph is None and request.method != "POST":
        raise InvalidInputError("Name the graph with ?graph=IRI or ?default.")
    target = f"<urn:kglake:graph:{uuid.uuid4()}>" if graph is None else graph
    quads = [] if request.method == "DELETE" else _quads(caller, Term(target))
    message = f"{request.method} {shorten(Term(target)) if target else 'the default graph'}"
    existed, outcome = write_graph(caller, Term(target), quads, message, replace=request.method != "POST")
    if request.method == "DELETE" and not existed:
        raise NotFoundError(f"There is no graph {target}.")
    if existed or not quads:
        return with_warnings(Response(status=204), outcome.warnings)
    created = Response(status=201, headers={"Location": target[1:-1]} if graph is None else {})
    return with_warnings(created, outcome.warnings)


def _graph(name: str | None) -> Term | None:
    named = request.args.getlist("graph")
    if len(named) + ("default" in request.args) + (name is not None) > 1:
        raise InvalidInputError("Name one graph only.")
    if name is not None:
        return iri(f"{request.url_root}store/{quote(name)}")
    return iri(named[0]) if named else DEFAULT_GRAPH if "default" in request.args else None


def _read(session: Session, graph: Term | None) -> Response:
    offers = _DATASET_TYPES if graph is None else GRAPH_TYPES
    if graph:
        with session.read() as store:
            if not store.has(g=graph):
                raise NotFoundError(f"There is no graph {graph}.")
    media_type = negotiate(offers)
    if media_type is None:
        raise NotAcceptable(f"Ask for one of: {', '.join(dict.fromkeys(offers.values()))}.")
    return send(session.pool.download(Dump(graph, media_type, iris=PublicIris.of(session.settings))))


def _quads(session: Session, graph: Term) -> list[Quad]:
    syntax = None
    if request.mimetype == "multipart/form-data":
        documents = uploaded_files()
        if not documents or request.form:
            raise InvalidInputError("Each part of the form must be an RDF file, with a file name.")
    else:
        documents = [Document("request body", request.get_data())]
        syntax = _SYNTAX_OF.get(GRAPH_TYPES.get(request.mimetype, ""))
        if syntax is None and request.mimetype not in ("", "application/octet-stream"):
            raise UnsupportedMediaType(f"The Content-Type must be one of: {', '.join(_SYNTAX_OF)}.")
    quads = parse_all(documents, session.settings, syntax, graph, graph[1:-1] or request.base_url)
    if any(quad[3] != graph for quad in quads):
        raise InvalidInputError("The body names other graphs. Send a dataset to /api/v1/load instead.")
    return quads
