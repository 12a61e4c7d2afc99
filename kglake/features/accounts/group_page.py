"""The page of a tenant's groups, on which admins change their members."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.features.accounts.groups import objection
from kglake.features.accounts.roll import group_named, roll_of
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import here
from kglake.web.pages.frame import done, is_admin, lake, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.refusals import answer, given

pages = section("groups")


def _groups() -> Response:
    found, session = part_of(lake().groups.ls()), viewer()
    roll = roll_of(session)
    rows = filter(None, (group_named(roll, session.tenant.name, each.name) for each in found.items))
    kept = [row.name for row in rows if is_admin() and not objection(session, roll, row)]
    return page("admin_groups.html", groups=found, kept=kept)


def _add() -> Response:
    members = filter(None, map(str.strip, given("members").splitlines()))
    group = lake().groups.add(given("name"), *members, contact=given("contact") or None, claim=given("claim") or None)
    return done(here(), f"Saved the group {group.name}.")


def _leave() -> Response:
    lake().groups.remove(given("name"), given("member"))
    return done(here(), f"{given('member')} is no longer in {given('name')}.")


def _remove() -> Response:
    lake().groups.remove(given("name"))
    return done(here(), f"Removed the group {given('name')}, and its permissions.")


@pages.route("/admin/groups", methods=["GET", "POST"])
def groups() -> Response:
    return answer(_groups, add=_add, leave=_leave, remove=_remove)


LINKS["admin.tabs"].append(Link(25, "/admin/groups", "Groups", lambda: viewer().user, commands=("kglake group ls",)))
