"""The zone tree, a zone's tables, and the layout on a table's page."""

from __future__ import annotations

from contextlib import suppress

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.features.catalog.tree_page import PAGE_ROWS
from kglake.features.zones.tables import TableLayout, ZoneCount, list_tables
from kglake.web.pages.frame import lake, page, section, viewer

pages = section("zones")


@pages.app_template_global()
def zone_counts() -> dict[str, list[ZoneCount]]:
    counts: dict[str, list[ZoneCount]] = {}
    for each in lake().layout.zones():
        counts.setdefault(each.zone, []).append(each)
    return counts


@pages.app_template_global()
def layout_of(ref: str) -> TableLayout | None:
    with suppress(InvalidInputError):
        found = lake().layout.show(ref)
        return found if found.zone or found.snapshots or found.increments else None
    return None


@pages.get("/tree/zone")
def zone() -> Response:
    chosen = {name: request.args.get(name) or None for name in ("zone", "source", "environment")}
    tables = list_tables(viewer(), **chosen, cursor=request.args.get("cursor"), limit=PAGE_ROWS)
    return page("tree_zone.html", tables=tables, chosen=chosen)
