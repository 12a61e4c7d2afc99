"""The page of a tag's report, and its downloads."""

from __future__ import annotations

from typing import Any

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.report.api import report_file
from kglake.features.report.formats import WRITERS
from kglake.features.report.sections import sections, summary
from kglake.web.bodies import send
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.frame import lake, page, viewer
from kglake.web.pages.refusals import asked

pages = section("report")


@pages.get("/report")
def report() -> Response:
    tag, at, status = asked("tag"), asked("at"), 200
    values: dict[str, Any] = {"tag": tag or "", "at": at or "", "tags": lake().tags.ls(), "found": None, "error": None}
    try:
        if tag:
            found = lake().report(tag, at=at)
            values |= {"found": found, "summary": summary(found), "sections": sections(found), "formats": WRITERS}
    except (InvalidInputError, NotFoundError) as failure:
        values["error"], status = str(failure), failure.status
    return page("report.html", status, chosen=asked("section"), **values)


@pages.get("/report/download")
def download() -> Response:
    format: Any = request.args.get("format", "html")
    return send(report_file(viewer(), asked("tag") or "", format, asked("at")))


LINKS["menu.govern"].append(Link(55, "/report", "Report", hint="Where a tag's data is and where it flows"))
