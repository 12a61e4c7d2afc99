"""Draws a table's foreign keys, and those that lead to it, on its page."""

from __future__ import annotations

from typing import Any

from kglake.features.catalog.resources import Resource
from kglake.model.databases import foreign_keys
from kglake.model.refs import name_of, ref_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.web.hooks import CARDS, Card
from kglake.web.pages.diagram import Arrow, Box, Drawing, Line
from kglake.web.pages.filters import link
from kglake.web.pages.frame import viewer

_MOST_KEYS = 40

# A field's REF and name, and its table's REF.
_End = tuple[str, str, str]


def _keys(view: View, resource: Term) -> list[tuple[_End, _End]]:
    def end(field: Term) -> _End:
        return ref_of(view, field), name_of(view, field), ref_of(view, table_of(view, field))

    return [(end(field), end(target)) for field, target in foreign_keys(view, resource)]


def _card(it: Resource, at: str | None) -> dict[str, Any]:
    own = it.ref if "table" in it.kinds else next((each for each in reversed(it.within) if "field" in it.kinds), None)
    found = viewer().look(at, _keys, Term(f"<{it.iri}>")) if own and not it.iri.startswith("_:") else []
    keys = sorted(found, key=lambda key: (key[0][2] != own, key))[:_MOST_KEYS]
    rows: dict[str, dict[str, Line]] = {}
    for ref, name, table in (end for key in keys for end in key):
        rows.setdefault(table, {})[ref] = Line(name, link("/resource", ref=ref, at=at), ref)
    boxes = [
        Box(table, name, folder, link("/resource", ref=table, at=at), "root" * (table == own), list(lines.values()))
        for table, lines in rows.items()
        for folder, _, name in [table.rpartition("/")]
    ]
    arrows = [Arrow((field[2], field[0]), (target[2], target[0])) for field, target in keys]
    return {"keys_drawing": Drawing(boxes, arrows) if keys else None, "more_keys": len(found) - len(keys)}


CARDS["resource.main"].append(Card(5, "foreign_keys.html", _card))
