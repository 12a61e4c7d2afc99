"""The RDF that a client gets when it fetches a resource or the ontology."""

from __future__ import annotations

from collections.abc import Iterable

from flask import request
from werkzeug.exceptions import NotAcceptable
from werkzeug.wrappers import Response

from kglake.features.linked_data.triples import is_shown
from kglake.model.rdf_exports import Syntax, check_syntax, media_type_of, written
from kglake.settings import Settings
from kglake.store.sparql.pool import Download
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import reachable
from kglake.store.vocabulary import HISTORY_GRAPH, PREFIXES
from kglake.web.bodies import GRAPH_TYPES, negotiate, send

_PAGE = "text/html"
_SYNTAXES: dict[str, Syntax] = {media_type_of(each): each for each in ("turtle", "jsonld", "ntriples", "rdfxml")}
_RDF_TYPES = {asked: given for asked, given in GRAPH_TYPES.items() if given in _SYNTAXES}


def asked_syntax(*, is_page_usual: bool) -> Syntax | None:
    """By `?format=`, or else by Accept. None stands for the page. The usual one is for a client that takes anything."""
    if named := request.args.get("format"):
        check_syntax(named, "a resource")
        return next(each for each in _SYNTAXES.values() if each == named)
    media_type = negotiate({_PAGE: _PAGE} | _RDF_TYPES if is_page_usual else _RDF_TYPES | {_PAGE: _PAGE})
    if media_type is None:
        raise NotAcceptable(f"Ask for one of: {', '.join([*_SYNTAXES, _PAGE])}.")
    return _SYNTAXES.get(media_type)


def description(store: Store, resource: Term) -> list[Quad]:
    """Its triples, with those of its blank nodes and of the IRIs that add a fragment to its own, such as its fields'.

    They are the catalog's. Only if that has none are they those of the named graphs.
    """
    quads: list[Quad] = []
    is_cataloged = store.has(resource)

    def parts(subject: Term) -> list[Term]:
        said = store.about([subject], (DEFAULT_GRAPH if is_cataloged else None,))
        quads.extend(said := [quad for quad in said if is_shown(quad) or quad[3] == HISTORY_GRAPH])
        return [o for _, _, o, _ in said if o.startswith(("_:", f"{resource[:-1]}#"))]

    reachable([resource], parts)
    return quads


def rdf_response(quads: Iterable[Quad], syntax: Syntax, settings: Settings) -> Response:
    merged = sorted({(s, p, o, DEFAULT_GRAPH) for s, p, o, _ in quads})
    content = written(merged, syntax, PREFIXES, settings)[0].encode()
    return send(Download(media_type_of(syntax), iter([content]), len(content)))
