"""The admins' pages for schemas, directories' rules and the mode, and everyone's page of breaches."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import groupby
from typing import cast

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.schemas.breaches import list_breaches
from kglake.features.schemas.schemas import Schema, list_schemas, set_schema
from kglake.store.shacl.registry import Mode, Registry
from kglake.store.terms import DEFAULT_GRAPH
from kglake.store.vocabulary import KGL
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import here, link
from kglake.web.pages.form_edits import replacing
from kglake.web.pages.frame import done, lake, open_session, page, viewer
from kglake.web.pages.receipts import repeatable
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, given, given_name

pages = section("schemas")

# Finding breaches takes some milliseconds a table, so a larger catalog's home page only links to them.
_FEW_PATHS = 200


def _schema_key(name: str | None, directory: str | None) -> str:
    return f"name:{name}" if name else f"directory:{(directory or '').strip('/')}"


def _texts(schemas: Iterable[Schema]) -> dict[str, str]:
    return {_schema_key(each.name, each.directory): each.text or each.turtle for each in schemas}


def _replacing_schema(name: str | None, directory: str | None, text: str) -> AbstractContextManager[None]:
    key = _schema_key(name, directory)

    def present() -> dict[str, str]:
        with suppress(NotFoundError):
            return {key: (found := lake().schemas.show(name, directory=directory)).text or found.turtle}
        return {}

    return replacing(open_session("admin").edit_whole(), present, {key: text}, text and "text")


def _chosen_mode() -> dict[str, str]:
    """A mode that only follows from there being schemas is nobody's choice, and so no loss."""
    with viewer().read() as store:
        registry = Registry(store)
        return {"mode": registry.mode if registry.chosen_mode else ""}


def _schemas(preview: tuple[str, ...] | None = None) -> Response:
    run, schemas, name, directory = viewer().run, lake().schemas, asked("name"), asked("directory")
    if name or directory:
        schema = schemas.show(name, directory=directory)
        return page("admin_schema.html", schema=schema, shown=_texts([schema]), preview=preview)
    found = run(list_schemas, asked("cursor"), ROWS)
    values = {"shown": _texts(found.items), "chosen": _chosen_mode(), "mode": schemas.mode()}
    return page("admin_schemas.html", 200, schemas=found, preview=preview, **values)


def _set_schema() -> Response:
    # Not by `lake.schemas.set`, which would take the text for the path of a file.
    name, directory, is_preview = given_name("name") or None, given("directory") or None, bool(given("preview"))
    if (name is None) == (directory is None):
        raise FieldError("name", "Give either a name or a directory.")
    text = request.form.get("text", "").replace("\r\n", "\n")  # with its indentation and its last line end
    try:
        with nullcontext() if is_preview else _replacing_schema(name, directory, text):
            outcome = open_session("admin").run(set_schema, text, name, directory, dry_run=is_preview)
    except InvalidInputError as error:
        raise FieldError("text", str(error)) if str(error).startswith("The schema") else error from None
    if is_preview:
        repeatable()
        return _schemas(outcome.warnings)
    return done(link("/admin/schemas", name=name, directory=directory), "Saved the schema.", outcome)


@pages.route("/admin/schemas", methods=["GET", "POST"])
def schemas() -> Response:
    schemas, mode = lake().schemas, cast(Mode, given("mode"))

    def set_mode() -> Response:
        with replacing(open_session("admin").edit_whole(), _chosen_mode, {"mode": mode}):
            return done(here(), f"The catalog is {mode}.", schemas.mode(mode))

    def remove() -> Response:
        name, directory = given("name") or asked("name"), given("directory") or asked("directory")
        with _replacing_schema(name, directory, ""):
            return done("/admin/schemas", "Removed the schema.", schemas.remove(name, directory=directory))

    return answer(_schemas, set=_set_schema, mode=set_mode, remove=remove)


def _has_schemas() -> bool:
    with viewer().read() as store:
        registry = Registry(store)
        return bool(registry.in_force) or registry.has_rules or registry.mode == "strict"


@pages.get("/breaches")
def breaches() -> Response:
    owner = asked("owner")
    found = viewer().run(list_breaches, owner=owner, cursor=asked("cursor"), limit=ROWS)
    groups = [(name, [each.resource for each in owned]) for name, owned in groupby(found.items, lambda it: it.owner)]
    return page("breaches.html", groups=groups, owner=owner, next_cursor=found.next_cursor, has_schemas=_has_schemas())


def _home_card() -> dict[str, bool] | None:
    if not _has_schemas():
        return None
    with viewer().read() as store:
        return {"is_small": not store.has_more_than(_FEW_PATHS, DEFAULT_GRAPH, KGL.path)}


CARDS["home.main"].append(Card(6, "breaches_card.html", _home_card))
LINKS["menu.govern"].append(
    Link(57, "/breaches", "Breaches", hint="What breaks a policy", commands=("kglake schema check",))
)
LINKS["admin.tabs"].append(Link(50, "/admin/schemas", "Schemas", commands=("kglake schema ls", "kglake schema mode")))
