"""Reads the hierarchy of tags as it was asserted, which a thesaurus does by `skos:broader` or by `skos:narrower`."""

from __future__ import annotations

from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term
from kglake.store.view import View
from kglake.store.vocabulary import SKOS


def stated_broader(view: View, tag: Term, graph: Term = DEFAULT_GRAPH) -> list[Term]:
    said = Asserted(view)
    return sorted({*said.objects(tag, SKOS.broader, graph), *said.subjects(SKOS.narrower, tag, graph)})
