"""Finds the nodes whose conformance a change can affect, by walking each shape's paths backwards.

The walks that validation can take from a focus node form an automaton. Up to its first changed triple, a walk is the
same before and after a change, so going backwards from the changed triples in the new graph finds them all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import count
from typing import TypeAlias

from kglake.store.draft import Draft
from kglake.store.marks import inferred_graph
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import OWL, RDF, RDFS, SH

Step: TypeAlias = tuple[Term, bool]  # a property, and whether it is followed forwards
Focus: TypeAlias = dict[Term, set[Term]]  # each shape's focus nodes

TRUE = literal(True)
TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf)
NESTING = (SH.property, SH.node, SH["not"], SH.qualifiedValueShape)
LISTING = (SH["and"], SH["or"], SH.xone)
COMPARING = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
REPEATING = (SH.zeroOrMorePath, SH.oneOrMorePath, SH.zeroOrOnePath)
_ANY = Term("*")


def list_items(view: View, node: Term | None) -> Iterator[Term]:
    while node and (item := view.object(node, RDF.first)):
        yield item
        node = view.object(node, RDF.rest)


def nested_shapes(shapes: View, shape: Term) -> list[Term]:
    facts = shapes.describe(shape)
    listed = [item for p in LISTING for members in facts[p] for item in list_items(shapes, members)]
    return [inner for p in NESTING for inner in facts[p]] + listed


def declared_targets(shapes: View) -> list[Triple]:
    """With those of shapes that are classes themselves (SHACL 2.1.3.3)."""
    classes = {each for kind in (RDFS.Class, OWL.Class) for each in shapes.subjects(RDF.type, kind)}
    typed = {each for kind in (SH.NodeShape, SH.PropertyShape) for each in shapes.subjects(RDF.type, kind)}
    implicit = [(shape, SH.targetClass, shape) for shape in classes & typed]
    return sorted([quad[:3] for p in TARGETS for quad in shapes.match(p=p)] + implicit)


def changed_triples(draft: Draft) -> list[Triple]:
    """Those whose being asserted may have changed. A mark goes when its triple is asserted."""
    graphs = (DEFAULT_GRAPH, inferred_graph(DEFAULT_GRAPH))
    return [quad[:3] for side in (draft.added, draft.removed) for quad in side if quad[3] in graphs]


class Targets:
    """Understands the targets, paths and components of SHACL Core, in shapes nested without cycles.

    With `subclasses`, an instance of a class is one of the classes above it too.
    """

    def __init__(self, shapes: View, *, subclasses: bool = True) -> None:
        self._shapes, self._subclasses = shapes, subclasses
        self._states = map(str, count())
        self._out: dict[str, list[tuple[Step | None, str]]] = defaultdict(list)
        self._into: dict[str, list[tuple[Step | None, str]]] = defaultdict(list)
        # By property: the state that reads it, in which direction, and the class if it only tests for one.
        self._reading: dict[Term, list[tuple[str, bool, Term | None]]] = defaultdict(list)
        self._entries: dict[Term, str] = {}
        self.declared = [each for each in declared_targets(shapes) if not shapes.has(each[0], SH.deactivated, TRUE)]
        self.roots = {shape: next(self._states) for shape, _, _ in self.declared}
        for shape, state in self.roots.items():
            self._link(state, None, self._entry(shape))
        for shape, kind, target in self.declared:
            if kind == SH.targetClass:
                self._test_class(self.roots[shape], target)
            elif kind != SH.targetNode:
                self._link(self.roots[shape], (target, kind == SH.targetSubjectsOf))

    def _link(self, start: str, step: Step | None, end: str | None = None, tested: Term | None = None) -> str:
        end = end or next(self._states)
        self._out[start].append((step, end))
        self._into[end].append((step, start))
        if step:
            self._reading[step[0]].append((start, step[1], tested))
        return end

    def _test_class(self, state: str, tested: Term) -> None:
        kind = self._link(state, (RDF.type, True), tested=tested)
        if self._subclasses:
            self._link(kind, (RDFS.subClassOf, True), kind)

    def _entry(self, shape: Term) -> str:
        if shape not in self._entries:
            entry = self._entries[shape] = next(self._states)
            facts = self._shapes.describe(shape)
            values = self._follow(facts[SH.path][0], entry, True) if facts[SH.path] else entry
            for other in (other for p in COMPARING for other in facts[p]):
                self._link(entry, (other, True))
            for tested in facts[SH["class"]]:
                self._test_class(values, tested)
            if TRUE in facts[SH.closed]:
                self._link(values, (_ANY, True))
            for inner in nested_shapes(self._shapes, shape):
                self._link(values, None, self._entry(inner))
        return self._entries[shape]

    def _follow(self, path: Term, state: str, forwards: bool) -> str:
        """The state at the end of a path. Any repeated part counts as zero or more, which can only find more."""
        if path[0] == "<":
            return self._link(state, (path, forwards))
        facts = self._shapes.describe(path)
        for inverted in facts[SH.inversePath]:
            return self._follow(inverted, state, not forwards)
        for choices in facts[SH.alternativePath]:
            end = next(self._states)
            for choice in list_items(self._shapes, choices):
                self._link(self._follow(choice, state, forwards), None, end)
            return end
        for repeated in (inner for p in REPEATING for inner in facts[p]):
            loop = self._link(state, None)
            return self._link(self._follow(repeated, loop, forwards), None, loop)
        for part in list(list_items(self._shapes, path))[:: 1 if forwards else -1]:
            state = self._follow(part, state, forwards)
        return state

    def _next_steps(self, states: Iterable[str]) -> list[tuple[Step, str]]:
        here = reachable(states, lambda state: (end for step, end in self._out.get(state, ()) if not step))
        return [(step, end) for state in here for step, end in self._out.get(state, ()) if step]

    def properties_read(self, shape: Term) -> set[Term]:
        """The properties of the focus node itself that a shape speaks of."""
        return {p for (p, forwards), _ in self._next_steps([self._entries[shape]]) if forwards and p != _ANY}

    def is_local(self, shape: Term) -> bool:
        """Whether a shape reads only triples whose subject is the focus node."""
        first = self._next_steps([self._entries[shape]])
        return all(forwards for (_, forwards), _ in first) and not self._next_steps(end for _, end in first)

    def _above(self, view: View) -> Callable[[Term], set[Term]]:
        return cache(lambda kind: reachable([kind], lambda c: view.objects(c, RDFS.subClassOf) * self._subclasses))

    def everywhere(self, view: View) -> Focus:
        """Each shape's focus nodes in the whole default graph."""
        found = defaultdict(set)
        for shape, kind, target in self.declared:
            if kind == SH.targetClass:
                for below in reachable([target], lambda c: view.subjects(RDFS.subClassOf, c) * self._subclasses):
                    found[shape].update(view.subjects(RDF.type, below))
            elif kind == SH.targetNode:
                found[shape].add(target)
            else:
                found[shape].update(quad[0 if kind == SH.targetSubjectsOf else 2] for quad in view.match(p=target))
        return {shape: nodes for shape, nodes in found.items() if nodes}

    def among(self, view: View, nodes: Collection[Term]) -> Focus:
        """Each shape's focus nodes among these."""
        return self._targeted(view, dict.fromkeys(self.roots, nodes))

    def _targeted(self, view: View, candidates: dict[Term, Collection[Term]]) -> Focus:
        above, types = self._above(view), cache(lambda node: view.objects(node, RDF.type))
        tests: dict[Term, Callable[[Term, Term], bool]] = {
            SH.targetClass: lambda node, target: any(target in above(kind) for kind in types(node)),
            SH.targetNode: lambda node, target: node == target,
            SH.targetSubjectsOf: lambda node, target: view.has(node, target),
            SH.targetObjectsOf: lambda node, target: view.has(None, target, node),
        }
        found: Focus = defaultdict(set)
        for shape, kind, target in self.declared:
            found[shape].update(node for node in candidates.get(shape, ()) if tests[kind](node, target))
        return {shape: nodes for shape, nodes in found.items() if nodes}

    def affected(self, view: View, changed: Collection[Triple]) -> Focus:
        """Each shape's focus nodes that read a changed triple. `view` is the graph after the change."""
        above, closed = self._above(view), self._reading.get(_ANY, [])
        read = changed if closed else [triple for triple in changed if triple[1] in self._reading]
        is_same_hierarchy = not (self._subclasses and any(p == RDFS.subClassOf for _, p, _ in read))
        pending: dict[str, set[Term]] = defaultdict(set)
        for s, p, o in read:
            for state, forwards, tested in (*self._reading.get(p, ()), *closed):
                if not (tested and is_same_hierarchy) or tested in above(o):
                    pending[state].add(s if forwards else o)
        reached: dict[str, set[Term]] = defaultdict(set)
        while pending:
            state, nodes = pending.popitem()
            nodes -= reached[state]
            reached[state] |= nodes
            for step, previous in self._into.get(state, ()) if nodes else ():
                pending[previous].update(_step_back(view, step, nodes) if step else nodes)
        return self._targeted(view, {shape: reached[state] for shape, state in self.roots.items()})


def _step_back(view: View, step: Step, nodes: Iterable[Term]) -> Iterator[Term]:
    p, forwards = step
    return (near for node in nodes for near in (view.subjects(p, node) if forwards else view.objects(node, p)))
