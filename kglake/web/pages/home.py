"""The first page."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.web.pages.frame import lake, page, section

pages = section("home")


@pages.get("/")
def home() -> Response:
    return page("home.html", sources=lake().ls(), commits=lake().history(limit=8))
