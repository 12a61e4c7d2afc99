"""Finds the nodes whose conformance a change can affect, by walking each shape's paths backwards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from kglake.graph.draft import Draft
from kglake.graph.marks import Asserted, inferred_graph
from kglake.graph.terms import DEFAULT_GRAPH, Term
from kglake.graph.view import View
from kglake.graph.vocabulary import RDF, SH

Step: TypeAlias = tuple[Term, bool]  # a property, and whether it is followed forwards
Route: TypeAlias = tuple[Step, ...]


def list_items(view: View, node: Term | None) -> Iterator[Term]:
    while node and (item := view.object(node, RDF.first)):
        yield item
        node = view.object(node, RDF.rest)


class Targets:
    """Understands class and subjects-of targets, sequence and inverse paths, and shapes nested without cycles."""

    def __init__(self, shapes: View) -> None:
        self._shapes = shapes
        self._classes = [(s, o) for s, _, o, _ in shapes.match(p=SH.targetClass)]
        self._subjects_of = [(s, o) for s, _, o, _ in shapes.match(p=SH.targetSubjectsOf)]
        routes: set[Route] = {((RDF.type, True),), *(((p, True),) for _, p in self._subjects_of)}
        for shape, _ in self._classes + self._subjects_of:
            routes.update(self._routes(shape, ()))
        self._leading_to: dict[Term, set[Route]] = defaultdict(set)
        for route in routes:
            for length in range(1, len(route) + 1):
                self._leading_to[route[length - 1][0]].add(route[:length])

    def _routes(self, shape: Term, route: Route) -> Iterator[Route]:
        """Every walk from a focus node that validating this shape can take."""
        facts = self._shapes.describe(shape)
        for path in facts[SH.path]:
            route += self._steps(path)
        yield (*route, (RDF.type, True)) if facts[SH["class"]] else route
        nested = facts[SH.property] + facts[SH.node] + facts[SH["not"]]
        for members in facts[SH["or"]] + facts[SH["and"]] + facts[SH.xone]:
            nested += list_items(self._shapes, members)
        for inner in nested:
            yield from self._routes(inner, route)

    def _steps(self, path: Term) -> Route:
        if path[0] == "<":
            return ((path, True),)
        if inverted := self._shapes.object(path, SH.inversePath):
            return tuple((p, not forwards) for p, forwards in reversed(self._steps(inverted)))
        return tuple(step for part in list_items(self._shapes, path) for step in self._steps(part))

    def everywhere(self, view: View) -> dict[Term, set[Term]]:
        """Each shape's focus nodes in the whole default graph."""
        found = defaultdict(set)
        for shape, target in self._classes:
            found[shape].update(view.subjects(RDF.type, target))
        for shape, predicate in self._subjects_of:
            found[shape].update(view.subjects(predicate, None))
        return {shape: nodes for shape, nodes in found.items() if nodes}

    def affected(self, draft: Draft) -> dict[Term, set[Term]]:
        """Each shape's focus nodes that read a triple which the draft adds or removes."""
        tested = {target for _, _, target, _ in self._shapes.match(p=SH["class"])} | {c for _, c in self._classes}
        starts: dict[Route, set[Term]] = defaultdict(set)
        view, marks = Asserted(draft), inferred_graph(DEFAULT_GRAPH)  # a mark goes when its triple is asserted
        for side in (draft.added, draft.removed):
            for s, p, o, g in side:
                if p in self._leading_to and g in (DEFAULT_GRAPH, marks) and (p != RDF.type or o in tested):
                    for route in self._leading_to[p]:
                        starts[route[:-1]].add(s if route[-1][1] else o)
        found = defaultdict(set)
        for node in {node for route, ends in starts.items() for node in _walk_back(view, route, ends)}:
            facts = view.describe(node)
            for shape, target in self._classes:
                if target in facts[RDF.type]:
                    found[shape].add(node)
            for shape, predicate in self._subjects_of:
                if facts[predicate]:
                    found[shape].add(node)
        return found


def _walk_back(view: View, route: Route, nodes: Iterable[Term]) -> Iterable[Term]:
    for p, forwards in reversed(route):
        nodes = {near for node in nodes for near in (view.subjects(p, node) if forwards else view.objects(node, p))}
    return nodes
