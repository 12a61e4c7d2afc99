"""Shows a default graph to libraries that speak rdflib."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyoxigraph as ox
import rdflib
from rdflib.store import Store
from rdflib.term import Node

from kglake.store.terms import Term, to_oxigraph
from kglake.store.view import View

# rdflib logs a traceback for each ill-typed literal. Those are ours to report.
logging.getLogger("rdflib.term").addFilter(lambda record: "Failed to convert Literal" not in str(record.msg))


@lru_cache(maxsize=1 << 16)
def to_rdflib(term: Term) -> Node:
    if term[0] == "<":
        return rdflib.URIRef(term[1:-1])
    node = to_oxigraph(term)
    if not isinstance(node, ox.Literal):
        return rdflib.BNode(term[2:])
    datatype = node.datatype.value if term[-1] == ">" else None
    return rdflib.Literal(node.value, lang=node.language, datatype=datatype, normalize=False)


def from_rdflib(node: Node) -> Term:
    if isinstance(node, rdflib.Literal):
        datatype = ox.NamedNode(node.datatype) if node.datatype else None
        return Term(str(ox.Literal(str(node), language=node.language, datatype=datatype)))
    return Term(f"_:{node}") if isinstance(node, rdflib.BNode) else Term(f"<{node}>")


class _ViewStore(Store):
    context_aware = True
    graph_aware = True

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view

    def triples(self, triple_pattern: Any, context: Any = None) -> Iterator[Any]:
        s, p, o = triple_pattern
        if s is not None and p is not None:  # which a view for validation remembers
            values = map(to_rdflib, self._view.objects(from_rdflib(s), from_rdflib(p)))
            yield from (((s, p, value), iter(())) for value in values if o is None or o == value)
            return
        for quad in self._view.match(*(None if node is None else from_rdflib(node) for node in triple_pattern)):
            yield tuple(map(to_rdflib, quad[:3])), iter(())

    def add_graph(self, graph: Any) -> None:
        """There is only the one graph."""


class _Graph(rdflib.Graph):
    def __bool__(self) -> bool:
        """pySHACL asks this often, and rdflib would answer by counting the triples."""
        return True


def read_only_graph(view: View) -> rdflib.Graph:
    return _Graph(_ViewStore(view), bind_namespaces="none")
