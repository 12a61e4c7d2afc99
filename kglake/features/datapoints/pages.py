"""Data points: their list and search, one with its provenance, and the form that adds or edits one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import cast

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import ConflictError, InvalidInputError
from kglake.features.datapoints.listings import DataPoint, list_datapoints
from kglake.features.datapoints.terms import CLASSES, HELD_BY, DataPointKind
from kglake.features.datapoints.values import KEYS, SINGLE
from kglake.model.names import join_tags, split_tags
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import edited, replacing
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.refusals import PROPERTY, ROWS, FieldError, answer, asked, given, posted_properties

pages = section("datapoints")
_WHOLE = ("title", "description")
_LISTS = [key for key, predicate in KEYS.items() if predicate not in SINGLE and key not in _WHOLE]
_OF_A_CATALOG = ("publisher", "homepage", "license")
_OF_A_DATASET = ("identifier", "keyword", "publisher", "contact", "issued", "modified")
# The form opens with these, and with any key that has a value.
_USUAL: dict[DataPointKind, tuple[str, ...]] = {
    "repository": _OF_A_CATALOG,
    "catalog": _OF_A_CATALOG,
    "series": (*_OF_A_DATASET, "frequency"),
    "dataset": _OF_A_DATASET,
    "service": ("endpoint_url", "publisher", "contact"),
    "distribution": ("download_url", "access_url", "media_type", "byte_size", "license"),
}


def _list() -> Response:
    kind, parent = cast(DataPointKind | None, asked("kind")), asked("parent")
    found = viewer().run(list_datapoints, asked("text") or "", kind, parent, cursor=asked("cursor"), limit=ROWS)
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


def _form(kind: DataPointKind, title: str | None, values: Mapping[str, str], parent: str | None) -> Response:
    # A refused form keeps the properties' fields that it had, and one that was typed in a row gets no second field.
    in_rows = {PROPERTY + key.strip() for key in request.form.getlist("key")}
    named = [name for name in values if name not in in_rows] + list(request.form)
    first = [key for key in KEYS if key in (*_WHOLE, *_USUAL[kind]) or values.get(key) or given(key)]
    return page(
        "datapoint_form.html",
        kind=kind,
        kinds=CLASSES,
        title=title,
        values=values,
        parent=parent,
        first=first,
        rest=[key for key in KEYS if key not in first],
        lists=_LISTS,
        properties=[name for name in dict.fromkeys(named) if name.startswith(PROPERTY)],
        parents=HELD_BY[kind][1] if kind in HELD_BY else (),
    )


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
    values |= {"title": point.title, "parent": point.parents[0].iri if point.parents else ""}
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

    def save() -> Response:
        metadata = _metadata(key for key in KEYS if key != "title" and given(key))
        with _at_its_field():
            made = lake().datapoints.add(
                kind, given("title"), parent=given("parent") or None, metadata=metadata, properties=posted_properties()
            )
        return done(link("/datapoints", name=made.iri), f"Added the {kind}.", made)

    parent = asked("parent")
    title = parent and lake().datapoints.show(parent).title
    return answer(partial(_form, kind, None, {"parent": parent or ""}, title), save=save)


@pages.route("/datapoints/edit", methods=["GET", "POST"])
def edit() -> Response:
    points = lake().datapoints
    iri = points.show(request.args.get("name", "")).iri

    def show() -> Response:
        point = points.show(iri)
        return _form(point.kind, point.title, _values(point), point.parents[0].title if point.parents else None)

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


LINKS["menu.manage"].append(Link(40, "/datapoints", "Data points", hint="Datasets for people to find and cite"))
