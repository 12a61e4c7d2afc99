"""The home page's card of dashboards, in which lineage ends."""

from __future__ import annotations

from typing import Any

from kglake.model.refs import ref_of
from kglake.model.titles import first_text
from kglake.store.vocabulary import DCT, KGL, RDF
from kglake.web.hooks import CARDS, Card
from kglake.web.pages.frame import viewer

_MOST = 5


def _dashboards() -> dict[str, Any] | None:
    with viewer().read() as view:
        found = sorted(view.subjects(RDF.type, KGL.Dashboard))
        shown = [(ref_of(view, each), first_text(view, each, DCT.title, KGL.name)) for each in found[:_MOST]]
    return {"dashboards": shown, "has_more": len(found) > _MOST} if found else None


CARDS["home.main"].append(Card(7, "dashboards_card.html", _dashboards))
