"""A table's topics and similar tables. Both can read much of the catalog, so its own page does not wait for them."""

from __future__ import annotations

from typing import Any

from flask import jsonify, request
from werkzeug.wrappers import Response

from kglake.features.search.background import progress
from kglake.features.search.pages import PATIENCE
from kglake.features.topics.pages import topics_of
from kglake.web.pages.filters import link
from kglake.web.pages.frame import lake, section, viewer

pages = section("related")


def _topics(ref: str) -> list[tuple[str, str]]:
    return [(link("/topics", topic=each.iri), each.label) for each in topics_of(ref)]


@pages.get("/resource/topics")
def topics() -> Response:
    return jsonify(_topics(request.args.get("ref", "")))


def related(ref: str) -> dict[str, Any]:
    """Comparing topics reads every sampled field, so it waits to be asked for."""
    by_topic = request.args.get("by") == "topic"
    share = progress(viewer(), PATIENCE)
    similar = lake().similar(ref, topics=by_topic, limit=25) if share is None else None
    return {"similar": similar, "share": share, "by_topic": by_topic, "topics": _topics(ref)}
