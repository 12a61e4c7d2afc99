"""Accounts: one's own with its password and tokens, users, positions and tenants."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

from flask import request
from werkzeug.wrappers import Response

from kglake.access.registry import Scope
from kglake.features.accounts.roll import administers, amend, find_user, roll_of
from kglake.features.accounts.sign_in_page import sign_in_settings, with_cookie
from kglake.features.accounts.tokens import NewToken, may_keep_credentials
from kglake.features.accounts.users import User, user_of
from kglake.kernel.operation import Outcome
from kglake.kernel.service import Service
from kglake.web.hooks import LINKS, WHILE_SERVING, Link, section
from kglake.web.pages.filters import here
from kglake.web.pages.form_edits import replacing, was_shown
from kglake.web.pages.frame import done, is_admin, lake, page, viewer
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, given, given_name
from kglake.wording import count

pages = section("admin")


@pages.app_template_global("administers")
def _administers(name: str) -> bool:
    """Whether the viewer may change this account. Without accounts, anyone may set anyone's quota."""
    session = viewer()
    if not session.user:
        return True
    row = roll_of(session).users.get((session.tenant.name, name))
    return bool(row and administers(session.user, row.position, row.role))


def _show_token(token: NewToken) -> Response:
    """In the answer itself, since a notice would put the secret in a cookie."""
    return page("admin_token.html", token=token)


def _account() -> Response:
    if not viewer().user:
        used = sum(each.used for each in lake().quotas.ls() if each.user == viewer().actor)
        return page("admin_open.html", me=viewer().actor, used=used)
    name = asked("user")
    tokens = lake().tokens.ls(name)
    is_own = name in (None, viewer().actor)
    this, roll = viewer().token, roll_of(viewer())
    holder = user_of(row := find_user(viewer(), roll, name), roll)
    return page(
        "admin_account.html",
        ways=sign_in_settings(),
        holder=holder,
        is_own=is_own,
        may_change=may_keep_credentials(viewer(), roll, row),
        tokens=tokens,
        this=this and this.id,
    )


def _set_password() -> Response:
    password = request.form.get("password", "")
    if password != request.form.get("again"):
        raise FieldError("again", "The two passwords differ.")
    change = lake().users.password(password, user=asked("user"), present=request.form.get("present") or None)
    notes = []
    if known := [each.label for each in change.ended if each.is_provisional]:
        ended = f"{count(len(known), 'token')} that an admin may have known"
        notes.append(f"That ended {ended}. A program that used one needs a new token. They were: {', '.join(known)}.")
    notice = "The password is set, and the account's other sign-ins have ended."
    response = done(here(), notice, Outcome(None, 0, 0, warnings=tuple(notes)))
    return with_cookie(response, change.token) if change.token else response


def _add_token() -> Response:
    try:
        days = float(given("days")) if given("days") else None
    except ValueError:
        raise FieldError("days", "Give a number of days, or leave it empty.") from None
    return _show_token(
        lake().tokens.add(user=asked("user"), label=given("label") or "token", days=days, scope=_scope())
    )


def _scope() -> Scope | None:
    """The operation refuses one that it does not know."""
    return cast(Scope | None, given("scope") or None)


def _set_contact() -> Response:
    lake().users.contact(given("contact"), asked("user"))
    return done(here(), "The contact is saved.")


def _change(action: Callable[[str], object], field: str, notice: str) -> Response:
    action(given(field))
    return done(here(), notice.format(given(field)))


@pages.route("/admin", methods=["GET", "POST"])
def account() -> Response:
    revoke = partial(_change, lake().tokens.revoke, "id", "Revoked the token {}.")
    return answer(_account, password=_set_password, token=_add_token, revoke=revoke, contact=_set_contact)


def _positions_of(users: Iterable[User]) -> dict[str, str]:
    return {each.name: each.position or "" for each in users}


@pages.route("/admin/users", methods=["GET", "POST"])
def users() -> Response:
    users = lake().users

    def show() -> Response:
        rest = [each for each in users.ls(asked("text") or "") if each.name > (asked("cursor") or "")]
        cursor = rest[ROWS - 1].name if len(rest) > ROWS else None
        listed, positions = rest[:ROWS], lake().positions.ls()
        return page(
            "admin_users.html",
            ways=sign_in_settings(),
            users=listed,
            shown=_positions_of(listed),
            cursor=cursor,
            positions=positions,
        )

    def move() -> Response:
        name, position = given_name("name"), given("position")
        # The page lists only some of the accounts, and says nothing of where the others are.
        wanted = {name: position} if was_shown(name) else {}
        with replacing(amend(viewer(), "Move"), lambda: _positions_of(users.ls(name)), wanted, "position"):
            users.move(name, position or None)
        return done(here(), f"Moved {name}.")

    def add() -> Response:
        position, password = given("position") or None, request.form.get("password") or None
        kind = {"admin": given("role") == "admin", "service": given("role") == "service"}
        return _show_token(
            users.add(given("name"), position=position, password=password, scope=_scope(), contact=None, **kind)
        )

    return answer(
        show,
        add=add,
        move=move,
        remove=partial(_change, users.remove, "name", "Removed {}."),
        clear=partial(_change, users.clear, "name", "Cleared the quota and shares of {}."),
    )


@pages.route("/admin/positions", methods=["GET", "POST"])
def positions() -> Response:
    positions, user = lake().positions, find_user(viewer(), roll_of(viewer()), None)

    def show() -> Response:
        found = positions.ls()
        parents = {each.path.rpartition("/")[0] for each in found}
        empty = [each.path for each in found if not (each.admins or each.users or each.path in parents)]
        removable = [path for path in empty if administers(user, path, "admin")]
        return page("admin_positions.html", positions=found, removable=removable)

    return answer(
        show,
        add=partial(_change, positions.add, "path", "Added the position {}."),
        remove=partial(_change, positions.remove, "path", "Removed the position {}."),
    )


@pages.route("/admin/tenants", methods=["GET", "POST"])
def tenants() -> Response:
    tenants = lake().tenants
    return answer(
        lambda: page("admin_tenants.html", tenants=tenants.ls()), add=lambda: _show_token(tenants.add(given("name")))
    )


@contextmanager
def _with_kept_views(service: Service, _: str) -> Iterator[None]:
    for tenant in service.tenants() if service.roll() else ():
        tenant.open_kept_views()
    yield


def _is_admin_of_accounts() -> bool:
    return bool(viewer().user) and is_admin()


WHILE_SERVING.append(_with_kept_views)
LINKS["menu"].append(Link(90, "/admin", lambda: "Admin" if is_admin() else "Account", also=("/owners",)))
LINKS["admin.tabs"] += [
    Link(10, "/admin", lambda: "My account" if viewer().user else "Accounts", commands=("kglake token ls",)),
    Link(20, "/admin/users", "Users", _is_admin_of_accounts, commands=("kglake user ls", "kglake user remove")),
    Link(30, "/admin/positions", "Positions", _is_admin_of_accounts, commands=("kglake position add",)),
    Link(90, "/admin/tenants", "Tenants", lambda: (user := viewer().user) and user.role == "operator"),
]
