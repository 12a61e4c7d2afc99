"""Offers, on a table's page, what a scan lost and may now be this table or one of its fields."""

from __future__ import annotations

from typing import Any

from werkzeug.wrappers import Response

from kglake.features.catalog.resources import Resource
from kglake.web.hooks import CARDS, Card, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, is_admin, lake
from kglake.web.pages.offers import may_manage
from kglake.web.pages.refusals import given

pages = section("ingest")


def _offers(it: Resource, at: str | None) -> dict[str, Any] | None:
    if at or it.gone or not {"table", "file", "field"}.intersection(it.kinds):
        return None
    offers = [
        (loss, successors)
        for loss in lake().lost.ls(it.iri)
        if (successors := [each for each in loss.candidates if f"{each}#".startswith((f"{it.ref}#", f"{it.ref}."))])
    ]
    return {"offers": offers, "may_decide": is_admin() and may_manage(it.iri)} if offers else None


@pages.post("/lost")
def decide() -> Response:
    gone, successor = given("gone"), given("successor")
    if successor:
        outcome, notice = lake().rename(gone, successor), f"{successor} now has all that was said of {gone}."
    else:
        outcome, notice = lake().lost.dismiss(gone), f"{gone} will not be offered again."
    return done(link("/resource", ref=given("ref")), notice, outcome)


CARDS["resource.top"].append(Card(20, "lost_offers.html", _offers))
