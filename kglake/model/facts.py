"""What the graph says about one resource, read once."""

from __future__ import annotations

import math
from collections import defaultdict
from decimal import Decimal
from typing import Any

from kglake.model.labels import label_of
from kglake.model.properties import PropertyValue
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, term_of, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, KGL, PROP, RDF

_KINDS = {
    KGL.Directory: "directory",
    KGL.File: "file",
    KGL.Table: "table",
    KGL.Partition: "partition",
    KGL.Field: "field",
    KGL.Exposure: "exposure",
    KGL.Dashboard: "dashboard",
    KGL.Report: "report",
}


def _described(view: View, resource: Term, graph: Term) -> defaultdict[Term, list[Term]]:
    """A table has each of its files as a distribution. Of a large one, those are skipped without being decoded."""
    if graph or not isinstance(view, Store) or not view.has(resource, KGL.fileCount) or resource[0] != "<":
        return view.describe(resource, graph)
    others = f"{resource} ?p ?o FILTER (!sameTerm(?p, {DCAT.distribution}))"

    def read() -> list[Pair]:
        rows: Any = view.select_by_subject(f"SELECT ({resource} AS ?s) ?p ?o {{ {others} }}")
        return [(term_of(row[1]), term_of(row[2])) for row in rows]

    values = defaultdict(list)
    for p, o in view.lists.get(("facts", resource), [resource], read, is_costly=True):
        values[p].append(o)
    return values


class Facts:
    """A resource's triples as Python values. One of the wrong type, which only foreign RDF can have, is None."""

    def __init__(self, view: View, resource: Term, graph: Term = DEFAULT_GRAPH) -> None:
        self._view, self.values = view, _described(view, resource, graph)

    def get(self, predicate: Term, kind: type = str) -> Any:
        terms = self.values.get(predicate)
        value = None if not terms else text_of(min(terms)) if kind is str else value_of(min(terms))
        return value if type(value) is kind else None

    def number(self, predicate: Term) -> float | None:
        value = value_of(min(terms)) if (terms := self.values.get(predicate)) else None
        number = float(str(value)) if type(value) in (int, float, Decimal) else math.nan
        return number if math.isfinite(number) else None

    def labels(self, predicate: Term) -> tuple[str, ...]:
        return tuple(sorted(label_of(self._view, term) for term in self.values[predicate]))

    def kinds(self) -> tuple[str, ...]:
        return tuple(name for kind, name in _KINDS.items() if kind in self.values[RDF.type])

    def properties(self) -> dict[str, PropertyValue]:
        terms = {PROP(key): min(values) for key, values in self.values.items() if key in PROP and values}
        return {
            key: value if isinstance(value := value_of(term), bool | int | float) else text_of(term)
            for key, term in sorted(terms.items())
        }
