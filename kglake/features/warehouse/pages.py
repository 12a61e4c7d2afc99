"""Warehouses: upload a changeset, see its impact drawn, and approve or reject what waits."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, KglakeError, NotFoundError, SignInError
from kglake.features.warehouse.drawn_traces import boxes_and_arrows
from kglake.features.warehouse.impact.traces import Affected
from kglake.features.warehouse.reports import WarehouseReport
from kglake.settings import MEGABYTE
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.diagram import Arrow, Box, Drawing
from kglake.web.pages.filters import link
from kglake.web.pages.frame import lake, page
from kglake.web.pages.receipts import repeatable
from kglake.web.pages.refusals import given

pages = section("warehouses")

# Up to this size a previewed changeset stays in the page, and need not be chosen again to be applied.
_CARRIED_BYTES = 8 * MEGABYTE
_MOST_BOXES = 400


def drawing_of(affected: Iterable[Affected], *, backward: bool = False) -> Drawing | None:
    """Of what is affected, only the ways to requirements, tables and what lies outside, unless there are none."""
    found, links = boxes_and_arrows(affected, ("requirement", "table", "other", "source", "process"))
    keys, boxes = {path: str(number) for number, path in enumerate(islice(found, _MOST_BOXES))}, []
    for path, key in keys.items():
        if (each := found[path]) and each.kind != "source term":
            name, said = path[-1], " · ".join(filter(None, (each.kind, each.severity)))
        else:
            name, _, said = path[-1].partition(" of ")
        boxes.append(Box(key, name, said, style=(each and each.severity) or "root" * (not path[1:])))
    ends = [((keys[near], ""), (keys[far], "")) for near, far in links if near in keys and far in keys]
    arrows = [Arrow(far, near) if backward else Arrow(near, far) for near, far in ends]
    return Drawing(boxes, arrows, len(found) - len(boxes)) if boxes else None


def _warehouse_page(name: str, tab: str, status: int = 200, **values: Any) -> Response:
    found = lake().warehouses.show(name)
    return page("warehouse.html", status, warehouse=found, tab=tab, drawing_of=drawing_of, **values)


def _overview(name: str, status: int = 200, report: WarehouseReport | None = None, **values: Any) -> Response:
    reviews = lake().warehouses.reviews(name, decided=True)
    values.setdefault("forced", None)
    values = {"error": None, "change": None, "is_preview": False, "carried": (), "heading": "What happened"} | values
    return _warehouse_page(name, "overview", status, reviews=reviews, report=report, **values)


def _traces(name: str, element: str, *, backward: bool) -> Response:
    shown = partial(_warehouse_page, name, "traces", element=element, backward=backward)
    try:
        traced = lake().warehouses.trace(name, element, backward=backward) if element else ()
    except (InvalidInputError, NotFoundError) as error:
        return shown(error.status, traced=(), error=str(error))
    return shown(traced=traced, error=None)


@pages.get("/warehouses")
def warehouses() -> Response:
    name, tab, handle = request.args.get("name"), request.args.get("tab"), lake().warehouses
    if not name:
        return page("warehouses.html", warehouses=handle.ls())
    if tab == "requirements":
        return _warehouse_page(name, tab, check=handle.check(name))
    if tab == "design":
        return _warehouse_page(name, tab, design=handle.design(name))
    if tab == "traces":
        return _traces(name, request.args.get("element", ""), backward=request.args.get("direction") == "backward")
    if tab == "unseen":
        return _overview(name, report=handle.impact(name), is_preview=True, heading="What a sync would do")
    return _overview(name)


def _changeset() -> list[tuple[str, bytes]]:
    if files := [(it.filename, it.read()) for it in request.files.getlist("files") if it.filename]:
        return files
    try:
        carried = zip(request.form.getlist("file_name"), request.form.getlist("content"), strict=True)
        files = [(name, b64decode(content, validate=True)) for name, content in carried]
    except ValueError:
        files = []
    if not files:
        raise InvalidInputError("Choose the changeset's files.")
    return files


def _run(name: str, process: str, *, force: bool) -> Response:
    """One that would undo a rejection is previewed, and asked about."""
    handle = lake().warehouses
    if force or not any((it.name, it.state) == (process, "paused") for it in handle.show(name).processes):
        return _overview(name, report=handle.run(name, process, force=force))
    report = handle.run(name, process, dry_run=True)
    return _overview(name, report=report, is_preview=True, forced=process, heading="This run would undo a rejection")


@pages.post("/warehouses")
def act() -> Response:
    form, handle = request.form, lake().warehouses
    name, action, reason = request.args.get("name", ""), form.get("action"), given("reason")
    try:
        if action == "approve":
            return _overview(name, report=handle.approve(name, form.get("review", 0, int), reason or None))
        if action == "reject":
            return _overview(name, report=handle.reject(name, form.get("review", 0, int), reason))
        if action == "sync":
            return _overview(name, report=handle.sync(name))
        if action in ("run", "force"):
            return _run(name, given("process"), force=action == "force")
        if (source := given("source")) not in handle.show(name).mirrors:
            raise InvalidInputError("Choose one of this warehouse's RDF sources. A table follows its file instead.")
        files, is_preview = _changeset(), action != "apply"
        change = lake().changesets.apply(*files, source=source, dry_run=is_preview)
    except SignInError:
        raise
    except KglakeError as error:
        return _overview(name, error.status, error=str(error))
    if is_preview:
        repeatable()
    is_carried = is_preview and sum(len(content) for _, content in files) <= _CARRIED_BYTES
    return _overview(
        name,
        report=next((each for each in change.warehouses if each.warehouse == name), None),
        change=change,
        is_preview=is_preview,
        heading="What this changeset would do" if is_preview else "What this changeset did",
        carried=[(file, b64encode(content).decode()) for file, content in files if is_carried],
    )


@pages.get("/warehouses/answer")
def answer() -> Response:
    name, requirement = request.args.get("name", ""), request.args.get("requirement", "")
    found = lake().warehouses.answer(name, requirement)
    back = link("/warehouses", name=name, tab="requirements")
    is_unsatisfied = requirement in lake().warehouses.show(name).unsatisfied
    return page(
        "answer.html", result=found, name=name, requirement=requirement, back=back, is_unsatisfied=is_unsatisfied
    )


LINKS["menu.manage"].append(
    Link(50, "/warehouses", "Warehouses", hint="Warehouse designs and their loads", commands=("kglake warehouse ls",))
)
