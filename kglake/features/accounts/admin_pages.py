"""The rules that admins set: directories and their permissions, schemas and quotas."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import cast

from werkzeug.wrappers import Response

from kglake.access.graphs import is_owned_graph
from kglake.errors import InvalidInputError, KglakeError, NotFoundError
from kglake.features.accounts.permissions import Permissions
from kglake.features.datapoints.spellings import read_size
from kglake.features.schemas.schemas import Schema, check_schemas, list_schemas, set_schema
from kglake.features.uploads.directories import list_directories
from kglake.features.uploads.quotas import Quota
from kglake.store.shacl.registry import Mode, Registry
from kglake.store.terms import text_of
from kglake.web.pages.changes import replacing
from kglake.web.pages.filters import here, link
from kglake.web.pages.frame import done, lake, open_session, page, section, viewer
from kglake.web.pages.receipts import repeatable
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, given, given_name

pages = section("governing")


def _graphs() -> Response:
    named = sorted(str(row[0]) for row in lake().query("SELECT ?g { GRAPH ?g {} FILTER isIRI(?g) }").rows)
    rest = [each for each in named if is_owned_graph(f"<{each}>") and each > (asked("cursor") or "")]
    return page("admin_graphs.html", graphs=rest[:ROWS], cursor=rest[ROWS - 1] if len(rest) > ROWS else None)


def _directories() -> Response:
    if asked("view") == "graphs" and viewer().user:
        return _graphs()
    found = viewer().run(list_directories, cursor=asked("cursor"), limit=ROWS)
    return page("admin_directories.html", directories=found)


def _add_directory() -> Response:
    path = lake().directories.add(given("path")).path
    return done(link("/admin/access", ref=path) if viewer().user else here(), f"Added the directory {path}.")


def _remove_directory() -> Response:
    return done(here(), f"Removed the directory {lake().directories.remove(given('path')).path}.")


def _grants(permissions: Permissions) -> dict[str, str]:
    return {each.user: each.rights or "none" for each in permissions.grants}


def _permissions(ref: str) -> Response:
    access, decision, error = lake().access, None, None
    permissions, own = access.ls(ref), access.why(viewer().actor, ref)
    if user := asked("user"):
        try:
            decision = access.why(user, ref)
        except KglakeError as refusal:
            error = str(refusal)
    first = viewer().run(list_directories, permissions.ref, limit=1).items
    is_directory = bool(first) and first[0].path == permissions.ref
    values = {"permissions": permissions, "own": own, "decision": decision, "error": error}
    return page("admin_access.html", 200, is_directory=is_directory, granted=_grants(permissions), **values)


@pages.route("/admin/access", methods=["GET", "POST"])
def access() -> Response:
    access, ref = lake().access, asked("ref")
    if ref is None:
        return answer(_directories, add=_add_directory, remove=_remove_directory)

    def change(action: Callable[[], Permissions], notice: str) -> Response:
        return done(here(), notice, action())

    def regrant(action: Callable[[], Permissions], rights: str, notice: str) -> Response:
        with replacing(viewer().edit_whole(), lambda: _grants(access.ls(ref)), {user: rights}, rights and "rights"):
            return change(action, notice)

    user, source, rights = given_name("user"), given("source"), given("rights")
    return answer(
        partial(_permissions, ref),
        grant=partial(regrant, lambda: access.grant(ref, user, rights), rights, f"Set the rights of {user}."),
        revoke=partial(regrant, lambda: access.revoke(ref, user), "", f"Revoked the permission of {user}."),
        place=partial(change, lambda: access.place(source, ref), f"{source} now has these permissions."),
        release=partial(change, lambda: access.release(source), f"Released {source}."),
    )


def _schema_key(name: str | None, directory: str | None) -> str:
    return f"name:{name}" if name else f"directory:{(directory or '').strip('/')}"


def _texts(schemas: Iterable[Schema]) -> dict[str, str]:
    return {_schema_key(each.name, each.directory): each.turtle for each in schemas}


def _replacing_schema(name: str | None, directory: str | None, text: str) -> AbstractContextManager[None]:
    key = _schema_key(name, directory)

    def present() -> dict[str, str]:
        with suppress(NotFoundError):
            return {key: lake().schemas.show(name, directory=directory).turtle}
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
    if asked("check"):
        return page("admin_conformance.html", found=run(check_schemas, cursor=asked("cursor"), limit=ROWS))
    found = run(list_schemas, asked("cursor"), ROWS)
    values = {"shown": _texts(found.items), "chosen": _chosen_mode(), "mode": schemas.mode()}
    return page("admin_schemas.html", 200, schemas=found, preview=preview, **values)


def _set_schema() -> Response:
    # Not by `lake.schemas.set`, which would take the text for the path of a file.
    name, directory, is_preview = given_name("name") or None, given("directory") or None, bool(given("preview"))
    if (name is None) == (directory is None):
        raise FieldError("name", "Give either a name or a directory.")
    try:
        with nullcontext() if is_preview else _replacing_schema(name, directory, given("text")):
            outcome = open_session("admin").run(set_schema, given("text"), name, directory, dry_run=is_preview)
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


def _spelled(limit: int | None) -> str:
    return "" if limit is None else f"{limit:,} bytes"


def _limits(quotas: Iterable[Quota]) -> dict[str, str]:
    return {each.user or "": _spelled(each.limit) for each in quotas}


@pages.route("/admin/quotas", methods=["GET", "POST"])
def quotas() -> Response:
    quotas, user = lake().quotas, given_name("user") or None

    def show() -> Response:
        return page("admin_quotas.html", quotas=(found := quotas.ls()), shown=_limits(found))

    def store(limit: int | None, field: str) -> None:
        turn = open_session("admin").edit_whole()
        with replacing(turn, lambda: _limits(quotas.ls()), {user or "": _spelled(limit)}, field):
            quotas.set(limit, user=user)

    def set_quota() -> Response:
        if (size := read_size(given("limit"))) is None:
            raise FieldError("limit", "Give a size, such as 500 MB or 20 GB.")
        store(int(text_of(size)), "limit")
        return done(here(), f"Set the quota of {user or 'the tenant'}.")

    def remove() -> Response:
        store(None, "")
        return done(here(), f"Removed the quota of {user or 'the tenant'}.")

    return answer(show, set=set_quota, remove=remove)
