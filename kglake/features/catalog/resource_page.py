"""The page of a table, file, field, directory or external dataset, and the edits made on it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from flask import redirect, request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, KglakeError, NotFoundError, ShapeError
from kglake.features.catalog.field_sheet import field_sheet
from kglake.features.catalog.resources import Resource, ls
from kglake.features.catalog.snippets import pandas_snippet
from kglake.kernel.operation import Outcome
from kglake.model.own_rdf import NAMES
from kglake.model.properties import PropertyValue
from kglake.model.titles import first_text
from kglake.sources.databases.files import DUCKDB, SQLITE
from kglake.store.terms import Term
from kglake.web.hooks import links, section
from kglake.web.pages.filters import here, link
from kglake.web.pages.form_edits import StaleFormError, edited, is_as_shown, replacing
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.offers import may_change
from kglake.web.pages.refusals import PROPERTY, ROWS, Refusal, given_name

pages = section("resource")

_MOST_REASONS = 10


def _asked() -> tuple[Resource, str | None]:
    if not (ref := request.args.get("ref")):
        raise InvalidInputError("This address names no resource. Find one under Folders, or by searching.")
    at = request.args.get("at") or None
    return lake().show(ref, at=at), at


def field_rows(parent: Resource, depth: int = 0) -> Iterator[tuple[int, Resource]]:
    for field in parent.fields:
        yield depth, field
        yield from field_rows(field, depth + 1)


def _name_of_parts(it: Resource) -> str:
    if any(each.is_partition_key for each in it.fields):
        return "Partitions"
    if it.table_kind:
        return "Partitions"
    if "file" in it.kinds and it.media_type in (SQLITE.media_type, DUCKDB.media_type):
        return "Tables"
    return "Files" if it.file_count else "Sheets" if "file" in it.kinds else "Contents"


def _tabs(it: Resource, at: str | None) -> dict[str, str]:
    if it.gone and not it.kinds:
        return {}
    is_field = "field" in it.kinds
    holds_parts = not is_field and [each.iri for each in ls(viewer(), it.iri, limit=1, at=at).items] != [it.iri]
    own = [
        ("tags", "Why these tags", is_field and not at),
        ("fields", "Fields", "table" in it.kinds or it.fields),
        ("contents", _name_of_parts(it), holds_parts),
    ]
    tabs = {name: text for name, text, is_offered in own if is_offered}
    return tabs | {each.path: each.text for each in links("resource.tabs", it, at)}


def _tab_values(it: Resource, tab: str, at: str | None) -> dict[str, Any]:
    cursor = request.args.get("cursor")
    if tab == "fields":
        rows, wanted = list(field_rows(it)), request.args.get("find", "").strip().casefold()
        texts = ((each.name or "", each.data_type or "", *each.effective_tags) for _, each in rows)
        found = [row for row, said in zip(rows, texts, strict=True) if any(wanted in text.casefold() for text in said)]
        return {"fields": part_of(found), "found": len(found), "total": len(rows)}
    if tab == "contents":
        return {"entries": ls(viewer(), it.iri, cursor=cursor, limit=ROWS, at=at)}
    return {}


def _reasons(it: Resource) -> list[Any]:
    """For the tag that the address asks about, and for the first others that it has."""
    inherited = [tag for tag in it.effective_tags if tag not in it.tags]
    own = it.tags if "field" in it.kinds or it.gone else ()
    tags = [*filter(None, [request.args.get("why")]), *it.blocked_tags, *inherited, *own]
    return [lake().why(it.iri, tag) for tag in list(dict.fromkeys(tags))[:_MOST_REASONS]]


def _heirs(it: Resource) -> dict[str, list[Resource]]:
    """For each tag that a table could block, those of its fields that inherit it."""
    found: dict[str, list[Resource]] = {tag: [] for tag in it.effective_tags if tag not in it.tags}
    for _, field in field_rows(it):
        for tag in field.effective_tags:
            if tag not in (*field.tags, *field.blocked_tags):
                found.setdefault(tag, []).append(field)
    return dict(sorted(found.items())) if "table" in it.kinds else {}


@pages.app_template_global()
def snippet_of(it: Resource) -> str | None:
    if "table" not in it.kinds:
        return None
    file = it
    if it.sheet is not None and it.within and not it.media_type:
        file = lake().show(it.within[-1])
    while (
        not file.media_type and it.file_count and not it.table_format
    ):  # a partitioned table is read as its first file is
        first = ls(viewer(), file.iri, limit=1).items
        if not first or first[0].iri == file.iri:
            return None
        file = lake().show(first[0].iri)
    return pandas_snippet(it, file)


def _point_kind(it: Resource) -> str | None:
    """If it is a data point, whose standard metadata has another page."""
    with suppress(InvalidInputError, NotFoundError):
        return None if it.kinds or it.gone else lake().datapoints.show(it.iri).kind
    return None


def _term(it: Resource) -> Term:
    return Term(it.iri if it.iri.startswith("_:") else f"<{it.iri}>")


def _values(it: Resource) -> dict[str, str]:
    """What the page's forms can replace, as they spell it."""
    spelled = {key: str(each).lower() if isinstance(each, bool) else str(each) for key, each in it.properties.items()}
    values = {PROPERTY + key: text for key, text in spelled.items()}
    return values | {"title": it.title or "", "description": it.description or ""}


def _shown(status: int = 200, refusal: Refusal | None = None) -> Response:
    it, at = _asked()
    tabs = _tabs(it, at)
    tab = asked if (asked := request.args.get("tab")) in tabs else next(iter(tabs), "")
    values: dict[str, Any] = {"schema": None, "related": (), "reasons": (), "may_edit": False}
    if it.gone and not it.kinds:  # only its lineage is left
        values["reasons"] = () if at else _reasons(it)
    elif not at:
        values = {
            "schema": lake().schemas.show(ref=it.iri),
            "related": lake().links.ls(it.iri) if "directory" not in it.kinds else (),
            "reasons": _reasons(it),
            "may_edit": may_change(it.iri),
        }
    values |= _tab_values(it, tab, at) | {"point_kind": _point_kind(it), "shown": _values(it), "heirs": _heirs(it)}
    values["label"] = None if it.kinds or it.title else viewer().look(at, first_text, _term(it), *NAMES)
    return page("resource.html", status, it=it, at=at, tabs=tabs, tab=tab, refusal=refusal, **values)


@pages.get("/resource")
def resource() -> Response:
    try:
        return _shown()
    except NotFoundError:
        ref, at = request.args["ref"], request.args.get("at") or None
        with suppress(NotFoundError):  # what a named graph describes, or nothing does, has only its triples
            lake().triples(ref, at=at, limit=1)
            return redirect(link("/triples", ref=ref, at=at))
        raise


@pages.get("/resource/fields")
def download_fields() -> Response:
    it, _ = _asked()
    return field_sheet(it.name or "table", [field for _, field in field_rows(it)])


def _as_before(ref: str, key: str, text: str) -> PropertyValue:
    """A form gives text. A number or a boolean that is edited stays one, if the text spells one."""
    if not isinstance(lake().show(ref).properties.get(key, ""), str):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(text), bool | int | float):
                return value
    return text


def _describe(ref: str) -> Outcome:
    changes = edited(["title", "description"])
    with replacing(viewer().edit_whole(), lambda: _values(lake().show(ref)), changes):
        return lake().describe(ref, **changes) if changes else Outcome(None, 0, 0)


def _set_property(ref: str, key: str, text: str | None) -> Outcome:
    """None removes it."""
    properties = lake().properties
    if text is not None and is_as_shown(PROPERTY + key, text) and key not in lake().show(ref).inherited_keys:
        return Outcome(None, 0, 0)
    wanted, field = ({PROPERTY + key: ""}, "") if text is None else ({PROPERTY + key: text}, "value")
    with replacing(viewer().edit_whole(), lambda: _values(lake().show(ref)), wanted, field):
        return properties.remove(ref, key) if text is None else properties.set(ref, {key: _as_before(ref, key, text)})


def _block(ref: str, tag: str, reason: str) -> Outcome:
    """It does not replace the reason of a block that the page did not show."""

    def present() -> dict[str, str]:
        is_unseen = tag in lake().show(ref).blocked_tags and tag not in request.form.getlist("blocked")
        return {tag: lake().why(ref, tag).reason} if is_unseen else {}

    with replacing(viewer().edit_whole(), present, {tag: reason}, "value"):
        return lake().blocks.add(ref, tag, reason)


def _edit(action: str, ref: str) -> tuple[Outcome, str]:
    form, it = request.form, lake()
    name, value = form.get("name", ""), form.get("value", "").replace("\r\n", "\n")
    edits: dict[str, tuple[Callable[[], Outcome], str]] = {
        "tag": (lambda: it.tags.add(ref, name, split=True), f"Tagged {name}."),
        "untag": (lambda: it.tags.remove(ref, name), f"Removed the tag {name}."),
        "accept": (lambda: it.tags.accept(ref, name), f"Tagged {name}."),
        "dismiss": (lambda: it.tags.dismiss(ref, name), f"{name} will not be suggested here again."),
        "block": (lambda: _block(ref, name, value), f"{name} is blocked here."),
        "unblock": (lambda: it.blocks.remove(ref, name), f"{name} is no longer blocked here."),
        "link": (lambda: it.links.add(ref, name, value), f"Linked to {value}."),
        "unlink": (lambda: it.links.remove(ref, name, value), f"Removed the link to {value}."),
        "own": (lambda: it.owners.add(ref, name), f"{name} is now an owner."),
        "disown": (lambda: it.owners.remove(ref, name), f"{name} is no longer an owner."),
        "set": (lambda: _set_property(ref, given_name("name"), value), f"Saved {name}."),
        "unset": (lambda: _set_property(ref, given_name("name"), None), f"Removed {name}."),
        "describe": (lambda: _describe(ref), "Saved."),
    }
    if action not in edits:
        raise NotFoundError("This page has no such form. Load it again, and retry.")
    return edits[action][0](), edits[action][1]


@pages.post("/resource")
def edit() -> Response:
    form = request.form
    try:
        outcome, notice = _edit(form.get("do", ""), form.get("target", ""))
    except KglakeError as error:
        lines = str(error).split("\n")
        # A schema's first and last lines are for the shell. At the field, the problems say it all.
        message = "\n".join(map(str.strip, lines[1:-1])) if isinstance(error, ShapeError) else ""
        if not form.get("place"):
            raise
        theirs = error.theirs if isinstance(error, StaleFormError) else {}
        return _shown(error.status, Refusal(form["place"], message or str(error), {}, theirs))
    return done(here(), notice if outcome.commit else "Nothing changed.", outcome)
