"""The zone tree, a zone's tables, and the layout on a table's page."""

from __future__ import annotations

from contextlib import suppress

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.features.catalog.resources import Resource
from kglake.features.catalog.snippets import pandas_snippet
from kglake.features.zones.tables import TableLayout, ZoneCount, list_tables, outline_of
from kglake.web.hooks import CARDS, Card, section
from kglake.web.pages.frame import lake, page, viewer
from kglake.web.pages.refusals import ROWS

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
        found = viewer().look(None, outline_of, ref)
        return found if found.zone or found.snapshots or found.increments else None
    return None


@pages.get("/tree/zone")
def zone() -> Response:
    chosen = {name: request.args.get(name) or None for name in ("zone", "source", "environment")}
    tables = list_tables(viewer(), **chosen, cursor=request.args.get("cursor"), limit=ROWS)
    return page("tree_zone.html", tables=tables, chosen=chosen)


def _snippet(it: Resource, at: str | None) -> dict[str, str | None] | None:
    """The folder of a table of loads holds its past too, so only the files in force are read."""
    layout = layout_of(it.ref) if "table" in it.kinds and it.file_count and not at else None
    if not layout or not (layout.snapshots or layout.increments):
        return None
    now = lake().layout.files(it.ref, limit=1)
    return {"snippet": pandas_snippet(it, lake().show(now[0].path), layout.files) if now else None}


CARDS["tree.side"].append(Card(10, "zone_side.html"))
CARDS["resource.side"].append(Card(10, "resource_layout.html"))
CARDS["resource.snippet"].append(Card(10, "snippet.html", _snippet))
