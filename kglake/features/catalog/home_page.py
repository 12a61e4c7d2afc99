"""The first page: the lake's sources, beside the cards of other features."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.features.catalog.resources import ls
from kglake.store.vocabulary import KGL
from kglake.web.hooks import section
from kglake.web.pages.frame import lake, page, viewer

pages = section("home")


@pages.get("/")
def home() -> Response:
    sources = ls(viewer(), limit=12)
    with viewer().read() as store:
        has_paths = store.has(p=KGL.path)
    return page("home.html", is_empty=not (has_paths or lake().datapoints.ls(limit=1)), sources=sources)
