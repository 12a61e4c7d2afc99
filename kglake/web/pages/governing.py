"""The rules that admins set: directories and their permissions, schemas and quotas."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import cast

from werkzeug.wrappers import Response

from kglake.catalog.datapoints.spellings import read_size
from kglake.catalog.schemas import check_schemas, list_schemas, set_schema
from kglake.errors import InvalidInputError, KglakeError
from kglake.files.directories import list_directories
from kglake.graph.shacl.registry import Mode
from kglake.graph.terms import text_of
from kglake.web.pages.filters import here, link
from kglake.web.pages.frame import done, lake, open_session, page, section, viewer
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, given

pages = section("governing")


def _directories() -> Response:
    found = viewer().run(list_directories, cursor=asked("cursor"), limit=ROWS)
    return page("admin_directories.html", directories=found)


def _add_directory() -> Response:
    path = lake().directories.add(given("path")).path
    return done(link("/admin/access", ref=path) if viewer().user else here(), f"Added the directory {path}.")


def _remove_directory() -> Response:
    return done(here(), f"Removed the directory {lake().directories.remove(given('path')).path}.")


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
    return page("admin_access.html", 200, is_directory=is_directory, **values)


@pages.route("/admin/access", methods=["GET", "POST"])
def access() -> Response:
    access, ref = lake().access, asked("ref")
    if ref is None:
        return answer(_directories, add=_add_directory, remove=_remove_directory)

    def change(action: Callable[[], object], notice: str) -> Response:
        action()
        return done(here(), notice)

    user, source = given("user"), given("source")
    return answer(
        partial(_permissions, ref),
        grant=partial(change, lambda: access.grant(ref, user, given("rights")), f"Set the rights of {user}."),
        revoke=partial(change, lambda: access.revoke(ref, user), f"Revoked the permission of {user}."),
        place=partial(change, lambda: access.place(source, ref), f"{source} now has these permissions."),
        release=partial(change, lambda: access.release(source), f"Released {source}."),
    )


def _schemas(preview: tuple[str, ...] | None = None) -> Response:
    run, schemas, name, directory = viewer().run, lake().schemas, asked("name"), asked("directory")
    if name or directory:
        return page("admin_schema.html", schema=schemas.show(name, directory=directory), preview=preview)
    if asked("check"):
        return page("admin_conformance.html", found=run(check_schemas, cursor=asked("cursor"), limit=ROWS))
    found = run(list_schemas, asked("cursor"), ROWS)
    return page("admin_schemas.html", schemas=found, mode=schemas.mode(), preview=preview)


def _set_schema() -> Response:
    # Not by `lake.schemas.set`, which would take the text for the path of a file.
    name, directory, is_preview = given("name") or None, given("directory") or None, bool(given("preview"))
    if (name is None) == (directory is None):
        raise FieldError("name", "Give either a name or a directory.")
    try:
        outcome = open_session("admin").run(set_schema, given("text"), name, directory, dry_run=is_preview)
    except InvalidInputError as error:
        raise FieldError("text", str(error)) if str(error).startswith("The schema") else error from None
    if is_preview:
        return _schemas(outcome.warnings)
    return done(link("/admin/schemas", name=name, directory=directory), "Saved the schema.", outcome)


@pages.route("/admin/schemas", methods=["GET", "POST"])
def schemas() -> Response:
    schemas, mode = lake().schemas, cast(Mode, given("mode"))
    return answer(
        _schemas,
        set=_set_schema,
        mode=lambda: done(here(), f"The catalog is {mode}.", schemas.mode(mode)),
        remove=lambda: done(
            "/admin/schemas", "Removed the schema.", schemas.remove(asked("name"), directory=asked("directory"))
        ),
    )


@pages.route("/admin/quotas", methods=["GET", "POST"])
def quotas() -> Response:
    quotas, user = lake().quotas, given("user") or None

    def set_quota() -> Response:
        if (size := read_size(given("limit"))) is None:
            raise FieldError("limit", "Give a size, such as 500 MB or 20 GB.")
        quotas.set(int(text_of(size)), user=user)
        return done(here(), f"Set the quota of {user or 'the tenant'}.")

    def remove() -> Response:
        quotas.set(None, user=user)
        return done(here(), f"Removed the quota of {user or 'the tenant'}.")

    return answer(lambda: page("admin_quotas.html", quotas=quotas.ls()), set=set_quota, remove=remove)
