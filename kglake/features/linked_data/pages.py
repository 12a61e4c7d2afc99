"""`/id/…`, where public IRIs lead, and the triples of any resource as a page and as a tab."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

from flask import redirect, request
from werkzeug.urls import uri_to_iri
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.linked_data.documents import asked_syntax, description, rdf_response
from kglake.features.linked_data.triples import any_resource, name_for, triples
from kglake.store.store import Store
from kglake.store.terms import Quad, Term, datatype_of, iri, is_literal, text_of
from kglake.store.twins import present_term
from kglake.store.vocabulary import shorten
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import page, viewer

pages = section("linked_data")

_ROWS, _INCOMING_ROWS = 100, 25


def _described(store: Store, path: str) -> tuple[Term, list[Quad]]:
    # A DCAT export names a table's bytes after it. A client has had to escape any letter that is not ASCII.
    for spelling in dict.fromkeys([path, path.removesuffix(";distribution"), uri_to_iri(path)]):
        if named := store.iris.at(spelling):
            resource = present_term(store, iri(text_of(named)))
            if quads := description(store, resource):
                return resource, quads
    raise NotFoundError("The catalog has no resource with this IRI.")


@pages.get("/id/<path:_name>", merge_slashes=False)
def fetch(_name: str) -> Response:
    """The name is read from the request's own line: in `_name`, an escaped slash can no longer be told from a slash."""
    syntax = asked_syntax(is_page_usual=False)
    resource, quads = viewer().look(None, _described, urlsplit(request.environ["REQUEST_URI"]).path)
    if syntax:
        return rdf_response(quads, syntax, viewer().settings)
    response = redirect(link("/resource", ref=text_of(resource)), 303)
    response.vary.add("Accept")
    return response


@pages.app_template_filter()
def term_text(term: Term) -> str:
    return text_of(term)


@pages.app_template_filter()
def literal_note(term: Term) -> str | None:
    """A literal's datatype or language, which may be empty. None for any other term."""
    if not is_literal(term):
        return None
    return shorten(datatype) if (datatype := datatype_of(term)) else term.rpartition('"')[2]


def _about(store: Store, ref: str) -> dict[str, Any]:
    resource = any_resource(store, ref)
    public = store.iris.public(resource) if resource[0] == "<" else resource
    return {"name": name_for(store, resource), "address": text_of(public), "is_served": public != resource}


def _values(ref: str) -> dict[str, Any]:
    at, cursor = request.args.get("at") or None, request.args.get
    return viewer().look(at, _about, ref) | {
        "at": at,
        "outgoing": triples(viewer(), ref, at=at, cursor=cursor("cursor"), limit=_ROWS),
        "incoming": triples(viewer(), ref, incoming=True, at=at, cursor=cursor("links"), limit=_INCOMING_ROWS),
    }


@pages.get("/triples")
def resource() -> Response:
    """For what the catalog does not describe: a resource of a named graph, a blank node, or a mere value."""
    if not (ref := request.args.get("ref")):
        raise InvalidInputError("This address names no resource. Find one by searching.")
    return page("triples.html", **_values(ref))


# It is the first tab of a resource that is no table, file or field, and the last of the others.
LINKS["resource.tabs"] += [
    Link(1, "triples", "Triples", lambda it, _: not it.kinds),
    Link(90, "triples", "Triples", lambda it, _: it.kinds),
]
CARDS["resource.tabs.triples"].append(Card(10, "triples_tab.html", lambda it: _values(it.iri)))
