"""The page of a tenant's groups, on which admins change their members."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import here
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.paging import part_of
from kglake.web.pages.refusals import answer, given

pages = section("groups")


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
    return answer(
        lambda: page("admin_groups.html", groups=part_of(lake().groups.ls())), add=_add, leave=_leave, remove=_remove
    )


LINKS["admin.tabs"].append(Link(25, "/admin/groups", "Groups", lambda: viewer().user))
