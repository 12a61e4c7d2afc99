"""Tells inferred triples from asserted ones. A graph holds both, and a second graph marks the inferred with copies."""

from __future__ import annotations

from functools import lru_cache

from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, decode, encode
from kglake.store.view import View

_INFERRED = "<urn:kglake:inferred"
_ANONYMOUS = "<urn:kglake:anonymous:"


@lru_cache(maxsize=1024)
def inferred_graph(graph: Term) -> Term:
    return Term(f"{_INFERRED}:{encode(graph[1:-1])}>") if graph else Term(f"{_INFERRED}>")


@lru_cache(maxsize=1024)
def marked_graph(graph: Term) -> Term | None:
    """The graph whose inferences this graph marks, if it is such a graph."""
    if not graph.startswith(_INFERRED):
        return None
    name = graph[len(_INFERRED) + 1 : -1]
    return Term(f"<{decode(name)}>") if name else DEFAULT_GRAPH


def mark_of(quad: Quad) -> Quad:
    return quad[0], quad[1], quad[2], inferred_graph(quad[3])


def named_predicate(blank_node: Term) -> Term:
    """What stands for an anonymous property, such as `[ owl:inverseOf :p ]`, among the marks."""
    return Term(f"{_ANONYMOUS}{blank_node[2:]}>")


def is_anonymous(predicate: Term) -> bool:
    return predicate.startswith(_ANONYMOUS)


def anonymous_predicate(predicate: Term) -> Term:
    return Term(f"_:{predicate[len(_ANONYMOUS) : -1]}")


class Asserted(View):
    """A view without its inferred triples."""

    def __init__(self, view: View) -> None:
        self._view, self.iris = view, view.iris

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        assert g is not None
        quads = self._view.match(s, p, o, g)
        marks = {mark[:3] for mark in self._view.match(s, p, o, inferred_graph(g))} if quads else None
        return [quad for quad in quads if quad[:3] not in marks] if marks else quads

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        assert g is not None
        if not self._view.has(s, p, o, g):
            return False
        return not self._view.has(s, p, o, inferred_graph(g)) or bool(self.match(s, p, o, g))
