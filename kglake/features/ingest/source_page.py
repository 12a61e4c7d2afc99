"""The admins' page of sources, on which the server scans the locations that its operator allowed."""

from __future__ import annotations

from dataclasses import replace

from werkzeug.wrappers import Response

from kglake.features.ingest.scanner import ingest_on_server
from kglake.model.sources import sources
from kglake.sources.files.options import ReadOptions
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import here
from kglake.web.pages.frame import done, is_admin, open_session, page
from kglake.web.pages.refusals import answer, given
from kglake.wording import count

pages = section("sources")


def _sources() -> Response:
    session = open_session("admin")
    with session.read() as store:
        found = sources(store)
    allowed = [*session.service.buckets, *(each.as_uri() for each in session.service.readable)]
    return page("admin_sources.html", sources=found, allowed=[(each, each) for each in allowed])


def _scan() -> Response:
    """What is left empty stays as the source remembers it."""
    schemas = tuple(filter(None, map(str.strip, given("schemas").split(","))))
    options = ReadOptions(schemas=schemas or None, profile={"yes": True, "no": False}.get(given("profile")))
    name = given("name").strip() or None
    report = open_session("admin").run(ingest_on_server, given("location"), name, options=[options])
    changes = ", ".join(f"{len(getattr(report, key)):,} {key}" for key in ("added", "changed", "moved", "removed"))
    notice = f"{report.source}: {count(report.tables, 'table')}" + (
        f"; {changes}." if report.commit else ". Nothing changed."
    )
    return done(here(), notice, replace(report, warnings=(*report.errors, *report.warnings)))


@pages.route("/admin/sources", methods=["GET", "POST"])
def source_list() -> Response:
    return answer(_sources, scan=_scan)


LINKS["admin.tabs"].append(Link(35, "/admin/sources", "Sources", is_admin))
