"""The first page: what the lake holds, its topics, and what changed last."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.catalog.resources import ls
from kglake.web.pages.frame import lake, page, section, viewer
from kglake.web.pages.topics import top_topic

pages = section("home")


@pages.get("/")
def home() -> Response:
    facets = lake().search(limit=1).facets
    return page(
        "home.html",
        sources=ls(viewer(), limit=12),
        kinds={each.value: each.count for each in facets if each.key == "kind"},
        tags=[each for each in facets if each.key == "tag"],
        top=top_topic(),
        commits=lake().history(limit=6),
    )
