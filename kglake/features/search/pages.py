"""Search: hits with their matches marked and their topics, facets, and suggestions for the box."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from flask import jsonify, redirect, request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, LimitError
from kglake.features.search.background import progress
from kglake.features.search.language import quoted
from kglake.features.search.results import Highlight, Hit
from kglake.features.topics.browse import Topic
from kglake.features.topics.pages import topics_of
from kglake.web.pages.filters import link
from kglake.web.pages.frame import lake, page, section, viewer

pages = section("searching")

# How long the making of the index may go on before a page says so, in seconds.
PATIENCE = 5.0


@pages.app_template_filter()
def pieces(highlight: Highlight) -> Iterator[tuple[str, bool]]:
    """Its text in order, with whether each piece is a match."""
    done = 0
    for start, end in highlight.spans:
        yield from ((highlight.text[done:start], False), (highlight.text[max(start, done) : end], True))
        done = max(done, end)
    yield highlight.text[done:], False


def _topics(hit: Hit) -> tuple[Topic, ...]:
    return topics_of(hit.iri.partition("#")[0]) if hit.kind in ("table", "field") else ()


@pages.get("/search")
def search() -> Response:
    text, topic = request.args.get("q", "").strip(), request.args.get("topic") or None
    if tag := request.args.get("tag"):
        return redirect(link("/search", q=f"{text} tag:{quoted(tag)}".strip(), topic=topic))
    within = lake().browse(topic, limit=1).topic if topic else None
    if (share := progress(viewer(), PATIENCE)) is not None:
        return page("search.html", text=text, within=within, share=share)
    is_semantic = bool(request.args.get("semantic"))
    try:
        found = lake().search(text, topic=topic, semantic=is_semantic, cursor=request.args.get("cursor"))
    except (InvalidInputError, LimitError) as error:
        return page("search.html", error.status, text=text, within=within, found=None, error=str(error))
    hits = [(hit, _topics(hit)) for hit in found.hits]
    return page("search.html", text=text, within=within, found=found, hits=hits, error=None)


@pages.get("/search/suggestions")
def suggestions() -> Response:
    with suppress(InvalidInputError, LimitError):
        if progress(viewer(), PATIENCE) is None:
            return jsonify(lake().complete(request.args.get("q", ""), limit=8))
    return jsonify([])
