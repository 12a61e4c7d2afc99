"""The computed organization of the lake, a few choices at a time."""

from __future__ import annotations

from flask import g, jsonify, request
from werkzeug.wrappers import Response

from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.topics.browse import Topic, TopicView
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, lake, page
from kglake.wording import count

pages = section("topics")


def top_topic() -> TopicView | None:
    """None until the lake is organized."""
    try:
        return lake().browse(limit=8)
    except ConflictError:
        return None


def topics_of(ref: str) -> tuple[Topic, ...]:
    """There are none if the lake is not organized, or this is not one of its tables."""
    try:
        return () if g.get("has_no_topics") else lake().topics.of(ref)
    except ConflictError:
        g.has_no_topics = top_topic() is None  # a page of hits asks for each
    except (InvalidInputError, NotFoundError):
        pass
    return ()


@pages.get("/topics")
def topics() -> Response:
    topic, cursor = request.args.get("topic", ""), request.args.get("cursor")
    return page("topics.html", view=lake().browse(topic, cursor=cursor, limit=50) if top_topic() else None)


@pages.post("/topics")
def organize() -> Response:
    lake().organize()
    return done("/topics", f"Organized {count(lake().browse(limit=1).topic.count, 'table')}.")


@pages.app_template_global()
def topic_links(ref: str) -> list[tuple[str, str]]:
    return [(link("/topics", topic=each.iri), each.label) for each in topics_of(ref)]


@pages.get("/resource/topics")
def of_resource() -> Response:
    """Finding them can read much of the catalog, so a table's page does not wait for them."""
    return jsonify(topic_links(request.args.get("ref", "")))


LINKS["menu.browse"].append(Link(10, "/topics", "Topics", hint="Tables by subject"))
CARDS["home.main"].append(Card(10, "top_topics.html", lambda: {"top": top_topic()}))
CARDS["resource.end"].append(Card(10, "topics_card.html"))
