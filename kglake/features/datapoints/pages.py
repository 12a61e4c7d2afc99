"""Data points: their list and search, one with its provenance, and the form that adds or edits one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.datapoints.listings import DataPoint, list_datapoints
from kglake.features.datapoints.terms import CLASSES, HELD_BY, DataPointKind
from kglake.features.datapoints.values import KEYS, SINGLE
from kglake.model.names import join_tags, split_tags
from kglake.store.vocabulary import shorten
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import edited, replacing
from kglake.web.pages.frame import done, is_read_only, lake, page, viewer
from kglake.web.pages.offers import may_change
from kglake.web.pages.refusals import PROPERTY, ROWS, FieldError, answer, asked, given, posted_properties

pages = section("datapoints")
_WHOLE = ("title", "description")
_LISTS = [key for key, predicate in KEYS.items() if predicate not in SINGLE and key not in _WHOLE]
_OF_A_CATALOG = ("publisher", "homepage", "license")
_OF_A_DATASET = ("derived_from", "identifier", "keyword", "publisher", "contact", "issued", "modified")
# The form opens with these, and with any key that has a value.
_USUAL: dict[DataPointKind, tuple[str, ...]] = {
    "repository": _OF_A_CATALOG,
    "catalog": _OF_A_CATALOG,
    "series": (*_OF_A_DATASET, "frequency"),
    "dataset": _OF_A_DATASET,
    "service": ("endpoint_url", "publisher", "contact"),
    "distribution": ("derived_from", "download_url", "access_url", "media_type", "byte_size", "license"),
}
_PLURALS = {"repository": "repositories", "series": "series"}
_OFFERED = 200


def _list() -> Response:
    kind, parent = cast(DataPointKind | None, asked("kind")), asked("parent")
    found = viewer().run(
        list_datapoints, asked("text") or "", kind, parent, cursor=asked("cursor"), limit=ROWS, table=asked("table")
    )
    return page("datapoints.html", points=found, kinds=CLASSES, parent=parent and lake().datapoints.show(parent))


def _show(name: str) -> Response:
    point, session = lake().datapoints.show(name), viewer()
    return page(
        "datapoint.html",
        point=point,
        provenance=lake().datapoints.provenance(point.iri),
        may=lake().access.why(session.actor, point.iri) if session.user else None,
        holds=[kind for kind, (_, parents) in HELD_BY.items() if point.kind in parents],
    )


def _remove(name: str) -> Response:
    point = lake().datapoints.show(name)
    outcome = lake().datapoints.remove(point.iri, recursive=bool(given("recursive")))
    return done("/datapoints", f"Removed {point.title}. A revert in History brings it back.", outcome)


@pages.route("/datapoints", methods=["GET", "POST"])
def datapoints() -> Response:
    name = asked("name")
    return answer(partial(_show, name), remove=partial(_remove, name)) if name else answer(_list)


def _form(kind: DataPointKind, title: str | None, values: Mapping[str, str], iri: str | None = None) -> Response:
    """`iri` is that of the data point to edit."""
    schemas = lake().schemas
    schema = schemas.show(ref=iri) if iri else schemas.show(new=_PLURALS.get(kind, f"{kind}s"))
    required = [key for key, predicate in KEYS.items() if shorten(predicate) in schema.required]
    # A refused form keeps the properties' fields that it had, and one that was typed in a row gets no second field.
    in_rows = {PROPERTY + key.strip() for key in request.form.getlist("key")}
    keys = [key for key in schema.keys if PROPERTY + key.name not in in_rows]
    named = [name for name in values if name not in in_rows] + list(request.form)
    others = dict.fromkeys(name for name in named if name not in {PROPERTY + key.name for key in keys})
    first = [key for key in KEYS if key in (*_WHOLE, *_USUAL[kind], *required) or values.get(key) or given(key)]
    parents = HELD_BY[kind][1] if kind in HELD_BY else ()
    return page(
        "datapoint_form.html",
        kind=kind,
        kinds=CLASSES,
        title=title,
        values=values,
        first=first,
        rest=[key for key in KEYS if key not in first],
        required=required,
        lists=_LISTS,
        keys=keys,
        other_keys=schema.other_keys,
        properties=[name for name in others if name.startswith(PROPERTY)],
        parents=parents,
        offered=[it.title for each in parents for it in lake().datapoints.ls(kind=each, limit=_OFFERED)],
    )


def _require_write(point: DataPoint) -> None:
    """Before a form is shown. One that is sent is judged by the write path."""
    if request.method != "POST" and not may_change(point.iri):
        raise RefusedError(f"You may not change {point.title}. Its owner can give you the right to.")


def _metadata(keys: Iterable[str]) -> dict[str, str | list[str]]:
    return {key: _listed(key) if key in _LISTS else given(key) for key in keys if key in KEYS}


def _listed(key: str) -> list[str]:
    """Keywords are found as tags are, and so typed as those are."""
    lines = given(key).split("\n")
    if key != "keyword":
        return lines
    with viewer().read() as view:
        return [keyword for line in lines for keyword in split_tags(view, line)] or [""]


def _values(point: DataPoint) -> dict[str, str]:
    """By the names of the form's fields."""
    values = {key: "\n".join(each if key in _LISTS else each[:1]) for key, each in point.metadata.items()}
    if "keyword" in values:
        values["keyword"] = "\n".join(join_tags([each]) for each in point.metadata["keyword"])
    values |= {"title": point.title, "parent": point.parents[0].title if point.parents else ""}
    return values | {PROPERTY + key: str(value) for key, value in point.properties.items()}


@contextmanager
def _at_its_field() -> Iterator[None]:
    try:
        yield
    except (InvalidInputError, ConflictError) as error:
        named = re.match(r"(?:The|A data point needs a|Another data point has the) (\w+) ", str(error))
        if named and named[1] in (*KEYS, "parent") and not isinstance(error, FieldError):
            raise FieldError(named[1], str(error)) from None
        raise


@pages.route("/datapoints/add", methods=["GET", "POST"])
def add() -> Response:
    kind = cast(DataPointKind, asked("kind") if asked("kind") in CLASSES else "dataset")

    points, values = lake().datapoints, dict[str, str]()
    if parent := asked("parent") and points.show(request.args["parent"]):
        _require_write(parent)
        values["parent"] = parent.title
    if table := asked("table") and lake().show(request.args["table"]):
        values |= {"title": table.title or table.name or "", "derived_from": table.ref}

    def save() -> Response:
        metadata = _metadata(key for key in KEYS if key != "title" and given(key))
        # Another data point can have the same title as the one that the address names.
        holder = parent.iri if parent and given("parent") == parent.title.strip() else given("parent") or None
        with _at_its_field():
            made = points.add(kind, given("title"), parent=holder, metadata=metadata, properties=posted_properties())
        return done(link("/datapoints", name=made.iri), f"Added the {kind}.", made)

    return answer(partial(_form, kind, None, values), save=save)


@pages.route("/datapoints/edit", methods=["GET", "POST"])
def edit() -> Response:
    points = lake().datapoints
    iri = points.show(request.args.get("name", "")).iri

    def show() -> Response:
        point = points.show(iri)
        _require_write(point)
        return _form(point.kind, point.title, _values(point), iri)

    def save() -> Response:
        address, posted = link("/datapoints", name=iri), posted_properties()
        # A value as it is shown has lost its language or its IRI, so one that was not edited is never stored.
        changes = edited([*KEYS, "parent", *(PROPERTY + key for key in posted)])
        changes |= {PROPERTY + key: text for key, text in posted.items() if text and not given(PROPERTY + key)}
        if not changes:
            return done(address, "Nothing was changed.")
        parent = given("parent") if "parent" in changes else None
        properties = {key: text for key, text in posted.items() if PROPERTY + key in changes}
        with replacing(viewer().edit_whole(), lambda: _values(points.show(iri)), changes), _at_its_field():
            outcome = points.update(iri, parent=parent, metadata=_metadata(changes), properties=properties)
        return done(address, "Saved.", outcome)

    return answer(show, save=save)


def _card(it: Any, at: str | None) -> dict[str, Any] | None:
    if at or it.gone or {"table", "file", "directory"}.isdisjoint(it.kinds):
        return None
    points = viewer().run(list_datapoints, table=it.iri, limit=10)
    may_add = "table" in it.kinds and not is_read_only()
    return {"points": points, "may_add": may_add} if points.items or may_add else None


CARDS["resource.end"].append(Card(10, "datapoints_card.html", _card))
LINKS["menu.manage"].append(
    Link(
        40, "/datapoints", "Data points", hint="Datasets for people to find and cite", commands=("kglake datapoint ls",)
    )
)
