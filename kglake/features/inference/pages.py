"""The page that shows why a triple holds."""

from __future__ import annotations

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import AGENT, TAG
from kglake.web.hooks import section
from kglake.web.pages.frame import lake, page, viewer

pages = section("proofs")

_DEEPEST_INDENT = 8


def _names(store: Store, terms: set[str]) -> dict[str, str]:
    """The paths of resources, and the labels of tags and owners. Any other term is shown as it is."""
    names = {}
    for given in (each for each in terms if each.startswith("<")):
        term = store.iris.stored(Term(given))
        if (name := (label_of if term in TAG or term in AGENT else ref_of)(store, term)) != text_of(term):
            names[given] = name
    return names


@pages.get("/proof")
def proof() -> Response:
    terms = [request.args.get(each, "") for each in ("subject", "predicate", "object")]
    if not all(terms):
        raise InvalidInputError("This address names no triple. Open a proof from the tab Triples of a resource.")
    at, graph = request.args.get("at") or None, request.args.get("graph") or "default"
    found = lake().explain(*terms, graph=graph, at=at)
    rows = [(step, min(depth, _DEEPEST_INDENT), is_repeat) for step, depth, is_repeat in found.walk()]
    names = viewer().look(at, _names, {term for step in found.steps for term in (step.subject, step.object)})
    return page("proof.html", rows=rows, names=names, at=at, graph=graph)
