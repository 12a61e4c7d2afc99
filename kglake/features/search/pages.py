"""The search page, suggestions for the box, and what search adds to the home page and to a resource's page."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus

from flask import g, jsonify, redirect, request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, LimitError, StorageError, UnavailableError
from kglake.features.search.background import indexing_ahead, progress
from kglake.features.search.kinds import KINDS
from kglake.features.search.language import quoted
from kglake.features.search.results import Highlight, Hit
from kglake.features.topics.browse import Topic
from kglake.features.topics.pages import topics_of
from kglake.web.hooks import CARDS, LINKS, WHILE_SERVING, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import lake, page, viewer

pages = section("searching")

# How long the making of the index may go on before a page says so, in seconds.
PATIENCE = 5.0
# Enough for the index to take in a few edits.
_HOME_PATIENCE = 0.5


@pages.app_template_filter()
def pieces(highlight: Highlight) -> Iterator[tuple[str, bool]]:
    """Its text in order, with whether each piece is a match."""
    done = 0
    for start, end in highlight.spans:
        yield from ((highlight.text[done:start], False), (highlight.text[max(start, done) : end], True))
        done = max(done, end)
    yield highlight.text[done:], False


@pages.app_template_filter()
def address(hit: Hit) -> str:
    start = next((each.address for each in KINDS if each.name == hit.kind), None)
    return start + quote_plus(hit.iri, safe="/:@") if start else link("/resource", ref=hit.ref)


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


def _overview() -> dict[str, Any]:
    """Nothing is counted while the index is being made. If that fails, the search page says why."""
    from kglake.features.search.follower import overview

    if "facets" not in g:
        g.facets = None
        with suppress(StorageError, UnavailableError):
            g.facets = overview(viewer()) if progress(viewer(), _HOME_PATIENCE) is None else None
    return {
        "is_counted": g.facets is not None,
        "kinds": {each.value: each.count for each in g.facets or () if each.key == "kind"},
        "tags": [each for each in g.facets or () if each.key == "tag"],
    }


def _similar_tab(it: Any) -> dict[str, Any]:
    """Comparing topics reads every sampled field, so it waits to be asked for."""
    by_topic = request.args.get("by") == "topic"
    share = progress(viewer(), PATIENCE, is_exact=True)
    similar = lake().similar(it.iri, topics=by_topic, limit=25) if share is None else None
    return {"similar": similar, "share": share, "by_topic": by_topic}


LINKS["resource.tabs"].append(
    Link(30, "similar", "Similar", lambda it, at: {"table", "field"} & {*it.kinds} and not at)
)
CARDS["resource.tabs.similar"].append(Card(10, "similar_tab.html", _similar_tab))
CARDS["frame.head"].append(Card(10, "search_script.html"))
CARDS["frame.top"].append(Card(10, "search_box.html"))
CARDS["home.top"].append(Card(10, "search_hero.html", _overview))
CARDS["home.main"].append(Card(20, "common_tags.html", _overview))
WHILE_SERVING.append(indexing_ahead)
