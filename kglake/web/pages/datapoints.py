"""Data points: their list and search, one with its provenance, and the form that adds or edits one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import cast

from flask import request
from werkzeug.wrappers import Response

from kglake.catalog.datapoints.browsing import list_datapoints
from kglake.catalog.datapoints.terms import CLASSES, HELD_BY, DataPointKind
from kglake.catalog.datapoints.values import KEYS, SINGLE
from kglake.errors import ConflictError, InvalidInputError
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, lake, page, section, viewer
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
        parents=HELD_BY[kind][1] if kind in HELD_BY else (),
    )


def _is_changed(field: str) -> bool:
    """Only what was edited is sent, since a value as it is shown has lost its language or its IRI."""
    return given(field) != given(f"was:{field}")


def _metadata() -> dict[str, str | list[str]]:
    return {key: given(key).split("\n") if key in _LISTS else given(key) for key in KEYS if _is_changed(key)}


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
        metadata = {key: value for key, value in _metadata().items() if key != "title"}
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
    point = lake().datapoints.show(request.args.get("name", ""))
    values = {key: "\n".join(each if key in _LISTS else each[:1]) for key, each in point.metadata.items()}
    values |= {"title": point.title, "parent": point.parents[0].iri if point.parents else ""}
    values |= {PROPERTY + key: str(value) for key, value in point.properties.items()}

    def save() -> Response:
        address, parent = link("/datapoints", name=point.iri), given("parent") if _is_changed("parent") else None
        properties = {key: it for key, it in posted_properties().items() if it != given(f"was:{PROPERTY}{key}")}
        if not (metadata := _metadata()) and not properties and parent is None:
            return done(address, "Nothing was changed.")
        with _at_its_field():
            outcome = lake().datapoints.update(point.iri, parent=parent, metadata=metadata, properties=properties)
        return done(address, "Saved.", outcome)

    return answer(
        partial(_form, point.kind, point.title, values, point.parents[0].title if point.parents else None), save=save
    )
