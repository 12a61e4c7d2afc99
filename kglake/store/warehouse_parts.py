"""Tells the triples of a warehouse from those that only mention it."""

from __future__ import annotations

from kglake.store.terms import Quad
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROV, RDF, RDFS, WAREHOUSE

_OF_A_PART = frozenset({RDF.type, RDFS.label, RDFS.comment, PROV.used, KGL.denotes})


def is_of_warehouse(view: View, quad: Quad) -> bool:
    """Its data, and what its design and reviews say in words that others use too."""
    s, p, _, graph = quad
    if graph:
        return graph in WAREHOUSE
    return (s in WAREHOUSE and p in _OF_A_PART) or (p == RDF.value and view.has(None, KGL.argument, s))
