"""The page of findings, and what the home page and a table's page show of health."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any

from werkzeug.wrappers import Response

from kglake.features.health.lateness import noting_lateness
from kglake.features.health.plots import HEIGHT, WIDTH, due_by, plots_of
from kglake.features.health.watches import WATCH
from kglake.kernel.operation import Outcome
from kglake.store.terms import iri
from kglake.web.hooks import CARDS, LINKS, WHILE_SERVING, Card, Link, section
from kglake.web.pages.filters import here
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.refusals import FieldError, answer, asked, given

pages = section("health")


def _show() -> Response:
    found = lake().health(ref := asked("ref"))
    muted = [each for each in lake().findings.ls(ref) if each.state == "muted"]
    return page("findings.html", health=found, watch=WATCH, findings=part_of([*found.causes, *muted]))


def _mute(finding: str) -> Outcome:
    try:
        until = datetime.combine(date.fromisoformat(given("until")), time()) if given("until") else None
    except ValueError:
        raise FieldError("until", "Write the day as YYYY-MM-DD.") from None
    return lake().findings.mute(finding, until=until, note=given("note"))


@pages.route("/findings", methods=["GET", "POST"])
def findings() -> Response:
    def doing(action: Callable[[str], Outcome], notice: str) -> Callable[[], Response]:
        return lambda: done(here(), notice, action(given("finding")))

    calls = lake().findings
    return answer(
        _show,
        acknowledge=doing(lambda id: calls.acknowledge(id, note=given("note")), "Acknowledged the finding."),
        mute=doing(_mute, "Muted the check."),
        unmute=doing(calls.unmute, "The check counts again."),
        accept=doing(calls.accept, "Accepted the change."),
    )


def _notice(it: Any, at: str | None) -> dict[str, Any] | None:
    if at or it.gone or "directory" in it.kinds:
        return None
    return None if (found := lake().health(it.iri)).state == "healthy" else {"health": found}


def _plots(it: Any, at: str | None) -> dict[str, Any] | None:
    if at or "table" not in it.kinds:
        return None
    with viewer().read() as view:
        plots, due = list(plots_of(view, iri(it.iri))), due_by(view, iri(it.iri))
    return {"plots": plots, "due": due, "width": WIDTH, "height": HEIGHT} if plots else None


def _overview() -> dict[str, Any] | None:
    return None if (found := lake().health()).state == "healthy" else {"health": found}


LINKS["menu.govern"].append(
    Link(
        54,
        "/findings",
        "Health",
        hint="Failing checks and tables at risk",
        commands=("kglake health", "kglake finding ls"),
    )
)
CARDS["home.main"].append(Card(5, "health_card.html", _overview))
CARDS["resource.top"].append(Card(10, "health_notice.html", _notice))
CARDS["resource.main"].append(Card(10, "health_plots.html", _plots))
WHILE_SERVING.append(noting_lateness)
