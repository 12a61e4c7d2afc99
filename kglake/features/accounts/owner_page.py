"""The list of owners, and the page of each with what it owns."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.features.accounts.owners import list_owned, list_owners
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.refusals import ROWS, answer, asked, given

pages = section("owners")


def _show() -> Response:
    if name := asked("name"):
        owner = lake().owners.show(name)
        return page("owner.html", owner=owner, owned=list_owned(viewer(), name, asked("cursor"), ROWS))
    return page("owners.html", owners=list_owners(viewer(), asked("cursor"), ROWS))


def _join() -> Response:
    owner = lake().owners.join(name := asked("name") or "", given("owner"))
    return done(link("/owners", name=owner.name), f"{name} now stands for {owner.name}.")


@pages.route("/owners", methods=["GET", "POST"])
def owners() -> Response:
    return answer(_show, join=_join)


LINKS["admin.tabs"].append(Link(27, "/owners", "Owners"))
