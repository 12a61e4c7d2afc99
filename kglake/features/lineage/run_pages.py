"""Pipelines' runs, and what each did."""

from __future__ import annotations

from typing import Any

from flask import request
from werkzeug.wrappers import Response

from kglake.features.lineage.runs import list_runs
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.frame import lake, page, viewer
from kglake.web.pages.paging import part_of

pages = section("runs")


@pages.get("/runs")
def runs() -> Response:
    given = {key: value for key, value in request.args.items() if value}
    if "id" in given:
        run = lake().runs.show(given["id"])
        return page("run.html", run=run, operations=part_of(run.operations))
    ref, pipeline = given.get("ref"), given.get("pipeline")
    found = list_runs(viewer(), ref, pipeline, cursor=given.get("cursor"), limit=25)
    return page("runs.html", runs=found, ref=ref, pipeline=pipeline)


def _runs_tab(it: Any) -> dict[str, Any]:
    return {"runs": list_runs(viewer(), it.iri, cursor=request.args.get("cursor"), limit=25)}


LINKS["resource.tabs"].append(Link(20, "runs", "Runs", lambda it, at: "directory" not in it.kinds and not at))
CARDS["resource.tabs.runs"].append(Card(10, "runs_tab.html", _runs_tab))
