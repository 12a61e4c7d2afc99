"""The pages of alerts, of what the viewer follows, and of destinations."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from werkzeug.wrappers import Response

from kglake.features.alerts.alerts import list_alerts
from kglake.features.alerts.courier import is_on, sending_alerts
from kglake.features.alerts.destinations import KINDS
from kglake.features.alerts.messages import base_url
from kglake.model.names import split_tags
from kglake.web.hooks import LINKS, WHILE_SERVING, Link, section
from kglake.web.pages.frame import done, is_admin, lake, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.refusals import ROWS, answer, asked, given

pages = section("alerts")


@pages.get("/alerts")
def alerts() -> Response:
    found = list_alerts(session := viewer(), bool(asked("unsent")), asked("cursor"), ROWS)
    return page("alerts.html", alerts=found, is_on=is_on(session), unsent=asked("unsent"), base=base_url(session))


@pages.route("/following", methods=["GET", "POST"])
def following() -> Response:
    def change(call: Any, notice: str) -> Response:
        with viewer().read() as view:
            tags = split_tags(view, given("tag")) if given("do") == "follow" else [given("tag")]
        found = [call(given("ref") or None, tag=it or None, follower=given("follower") or None) for it in tags or [""]]
        warnings = tuple(dict.fromkeys(text for each in found for text in each.warnings))
        said = " ".join(notice.format(each.follow) for each in found)
        return done("/following", said, replace(found[0], warnings=warnings))

    def show() -> Response:
        follower = "" if viewer().user and not viewer().account else viewer().actor
        wanted = {"ref": asked("ref") or "", "tag": asked("tag") or "", "follower": follower}
        return page("following.html", follows=part_of(lake().follows.ls()), wanted=wanted)

    return answer(
        show,
        follow=lambda: change(lake().follows.add, "{0}."),
        unfollow=lambda: change(lake().follows.remove, "{0.follower} no longer follows {0.name}."),
    )


@pages.route("/admin/destinations", methods=["GET", "POST"])
def destinations() -> Response:
    calls, here, kinds = lake().destinations, "/admin/destinations", [(each, each) for each in KINDS]

    def save() -> Response:
        kind: Any = given("kind")
        outcome = calls.set(
            given("name"),
            kind,
            recipient=given("recipient"),
            everything=given("gets") == "all",
            url_env=given("url_env"),
            secret_env=given("secret_env"),
            address=given("address"),
        )
        return done(here, "Saved the destination.", outcome)

    return answer(
        lambda: page("destinations.html", destinations=calls.ls(), kinds=kinds, is_operator=not viewer().account),
        save=save,
        remove=lambda: done(here, "Removed the destination.", calls.remove(given("name"))),
        test=lambda: done(here, "The destination took the test message.", calls.test(given("name"))),
    )


LINKS["menu.govern"].append(
    Link(56, "/alerts", "Alerts", also=("/following",), hint="News of the tables that you follow")
)
LINKS["admin.tabs"].append(Link(55, "/admin/destinations", "Destinations", is_admin))
LINKS["resource.buttons"].append(Link(70, "/following", "Follow", lambda it: not it.gone))
LINKS["term.buttons"].append(Link(10, "/following", "Follow"))
WHILE_SERVING.append(sending_alerts)
