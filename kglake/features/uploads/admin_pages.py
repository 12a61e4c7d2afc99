"""The rules that admins set: directories and their permissions, and quotas."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from werkzeug.wrappers import Response

from kglake.access.graphs import is_owned_graph
from kglake.access.rule import EVERYONE
from kglake.errors import KglakeError, NotFoundError
from kglake.features.accounts.permissions import Permissions
from kglake.features.uploads.directories import list_directories
from kglake.features.uploads.quotas import Quota
from kglake.model.sizes import read_size
from kglake.store.terms import text_of
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import here, link
from kglake.web.pages.form_edits import replacing
from kglake.web.pages.frame import done, is_admin, lake, open_session, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.offers import may_manage
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, filled_properties, given, given_name

pages = section("governing")


def _graphs() -> Response:
    named = sorted(str(row[0]) for row in lake().query("SELECT ?g { GRAPH ?g {} FILTER isIRI(?g) }").rows)
    rest = [each for each in named if is_owned_graph(f"<{each}>") and each > (asked("cursor") or "")]
    return page("admin_graphs.html", graphs=rest[:ROWS], cursor=rest[ROWS - 1] if len(rest) > ROWS else None)


def _directories() -> Response:
    if asked("view") == "graphs" and viewer().user:
        return _graphs()
    found = viewer().run(list_directories, cursor=asked("cursor"), limit=ROWS)
    parents = {each.path.rpartition("/")[0] for each in found.items}
    empty = [each for each in found.items if not (each.files or each.sources or each.path in parents)]
    removable = [each.path for each in empty if is_admin() and may_manage(each.iri)]
    return page(
        "admin_directories.html", directories=found, removable=removable, schema=lake().schemas.show(new="directories")
    )


def _add_directory() -> Response:
    path = lake().directories.add(given("path"), metadata=filled_properties()).path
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
    directory = first[0] if first and first[0].path == permissions.ref else None
    values = {"permissions": permissions, "own": own, "decision": decision, "error": error}
    return page(
        "admin_access.html",
        200,
        directory=directory,
        granted=_grants(permissions),
        **values,
    )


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


def _restriction(it: Any, _: str | None) -> dict[str, Any] | None:
    """For the page of a table, or of anything else in a folder, that not everyone may read."""
    with suppress(NotFoundError):  # a past state can show what is gone
        if viewer().user and it.kinds and (found := lake().access.ls(it.iri)).guard:
            return None if "r" in _grants(found).get(EVERYONE, "") else {"permissions": found}
    return None


def _spelled(limit: int | None) -> str:
    return "" if limit is None else f"{limit:,} bytes"


def _limits(quotas: Iterable[Quota]) -> dict[str, str]:
    return {each.user or "": _spelled(each.limit) for each in quotas}


@pages.route("/admin/quotas", methods=["GET", "POST"])
def quotas() -> Response:
    quotas, user = lake().quotas, given_name("user") or None

    def show() -> Response:
        found = sorted(quotas.ls(everyone=is_admin()), key=lambda it: (bool(it.user), -it.used, it.user or ""))
        return page(
            "admin_quotas.html", quotas=part_of(found), shown=_limits(it for it in found if it.limit is not None)
        )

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


CARDS["resource.top"].append(Card(5, "restriction.html", _restriction))
LINKS["admin.tabs"] += [
    Link(40, "/admin/access", "Directories", commands=("kglake directory add", "kglake directory ls")),
    Link(60, "/admin/quotas", "Quotas"),
]
