"""The page that shows why a triple holds."""

from __future__ import annotations

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.web.hooks import section
from kglake.web.pages.frame import lake, page

pages = section("proofs")

_DEEPEST_INDENT = 8


@pages.get("/proof")
def proof() -> Response:
    terms = [request.args.get(each, "") for each in ("subject", "predicate", "object")]
    if not all(terms):
        raise InvalidInputError("This address names no triple. Open a proof from the tab Triples of a resource.")
    at, graph = request.args.get("at") or None, request.args.get("graph") or "default"
    found = lake().explain(*terms, graph=graph, at=at)
    rows = [(step, min(depth, _DEEPEST_INDENT), is_repeat) for step, depth, is_repeat in found.walk()]
    return page("proof.html", rows=rows, at=at, graph=graph)
