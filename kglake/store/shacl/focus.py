"""Finds the nodes whose conformance a change can affect, by walking each shape's paths backwards.

The walks that validation can take from a focus node form an automaton. Up to its first changed triple, a walk is the
same before and after a change, so going backwards from the changed triples in the new graph finds them all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import TYPE_CHECKING, TypeAlias

from kglake.store.draft import Draft
from kglake.store.marks import inferred_graph
from kglake.store.shacl.paths import Path, list_items, read_path
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, SH

if TYPE_CHECKING:
    from kglake.store.shacl.queries import QueryConstraint

Step: TypeAlias = tuple[Term, bool]  # a property, and whether it is followed forwards
Focus: TypeAlias = dict[Term, set[Term]]  # each shape's focus nodes

TRUE = literal(True)
ANY = Term("*")  # in the place of a property
TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf)
NESTING = (SH.property, SH.node, SH["not"], SH.qualifiedValueShape)
LISTING = (SH["and"], SH["or"], SH.xone)
COMPARING = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
_LABELLING = (SH.name, SH.description, SH.order, SH.group, SH.severity, SH.message, SH.deactivated)
# Shapes that nest deeper could overflow the stack of a thread.
_SHALLOW = 30


def is_undefined(shapes: View, shape: Term) -> bool:
    """Whether it is only named, as are many of the property shapes that DCAT-AP's files list."""
    return all(p not in SH or p in _LABELLING for p in shapes.describe(shape))


def nested_shapes(shapes: View, shape: Term) -> list[Term]:
    """Those by which it judges its values. To keep them apart, it also needs its siblings' (SHACL 4.7.3)."""
    facts = shapes.describe(shape)
    listed = [item for p in LISTING for members in facts[p] for item in list_items(shapes, members)]
    for parent in shapes.subjects(SH.property, shape) if TRUE in facts[SH.qualifiedValueShapesDisjoint] else ():
        siblings = shapes.objects(parent, SH.property)
        listed += [inner for sibling in siblings for inner in shapes.objects(sibling, SH.qualifiedValueShape)]
    return [inner for p in NESTING for inner in facts[p]] + listed


def _is_deep(nested: dict[Term, list[Term]]) -> bool:
    depths: dict[Term, int] = {}
    try:
        for shape in TopologicalSorter(nested).static_order():
            depths[shape] = 1 + max((depths[inner] for inner in nested[shape]), default=0)
    except CycleError:
        return True
    return max(depths.values(), default=0) > _SHALLOW


def declared_targets(shapes: View) -> list[Triple]:
    """With those of shapes that are classes themselves (SHACL 2.1.3.3)."""
    kinds = reachable([RDFS.Class, OWL.Class], lambda kind: shapes.subjects(RDFS.subClassOf, kind))
    classes = {each for kind in kinds for each in shapes.subjects(RDF.type, kind)}
    typed = {each for kind in (SH.NodeShape, SH.PropertyShape) for each in shapes.subjects(RDF.type, kind)}
    implicit = [(shape, SH.targetClass, shape) for shape in classes & typed]
    return sorted([quad[:3] for p in TARGETS for quad in shapes.match(p=p)] + implicit)


def changed_triples(draft: Draft) -> list[Triple]:
    """Those that come or go, or that turn from inferred to asserted or back."""
    graphs = (DEFAULT_GRAPH, inferred_graph(DEFAULT_GRAPH))
    return list({quad[:3]: None for side in (draft.added, draft.removed) for quad in side if quad[3] in graphs})


class Targets:
    """Understands the targets, paths and components of SHACL Core. Of a query it knows only the properties.

    With `subclasses`, an instance of a class is one of the classes above it too. Shapes that are recursive, or
    nest very far, are `is_deep`.
    """

    def __init__(self, shapes: View, *, subclasses: bool = True) -> None:
        self._shapes, self._subclasses = shapes, subclasses
        self._states = map(str, count())
        self._out: dict[str, list[tuple[Step | None, str]]] = defaultdict(list)
        self._into: dict[str, list[tuple[Step | None, str]]] = defaultdict(list)
        # By property: the state that reads it, in which direction, and the class if it only tests for one.
        self._reading: dict[Term, list[tuple[str, bool, Term | None]]] = defaultdict(list)
        self.declared = [each for each in declared_targets(shapes) if not shapes.has(each[0], SH.deactivated, TRUE)]
        self.roots = {shape: next(self._states) for shape, _, _ in self.declared}
        nested = cache(lambda shape: nested_shapes(shapes, shape))
        self.in_use = sorted(reachable(self.roots, nested))
        self.is_deep = _is_deep({shape: nested(shape) for shape in self.in_use})
        self._entries = {shape: next(self._states) for shape in self.in_use}
        for shape in self.in_use:
            self._enter(shape, nested(shape))
        for shape, state in self.roots.items():
            self._link(state, None, self._entries[shape])
        self._exempt = {shape: shapes.objects(shape, KGL.exemptClass) for shape in self.roots}
        self.queries: dict[Term, list[QueryConstraint]] = {}
        # By root, the properties that its queries read.
        self._queried: dict[Term, set[Term]] = {}
        if any(shapes.has(p=p) for p in (SH.sparql, SH.parameter)):
            from kglake.store.shacl.queries import query_constraints  # few schemas have any

            self.queries = {it: found for it in self.in_use if (found := list(query_constraints(shapes, it)))}
            read = {it: {p for each in found for p in each.properties()} for it, found in self.queries.items()}
            for root in self.roots:
                if found_here := [read[each] for each in reachable([root], nested) if each in read]:
                    self._queried[root] = set().union(*found_here)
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

    def _enter(self, shape: Term, nested: list[Term]) -> None:
        entry, facts = self._entries[shape], self._shapes.describe(shape)
        values = self._follow(read_path(self._shapes, facts[SH.path][0]), entry) if facts[SH.path] else entry
        for other in (other for p in COMPARING for other in facts[p]):
            self._link(entry, (other, True))
        for tested in facts[SH["class"]]:
            self._test_class(values, tested)
        if TRUE in facts[SH.closed]:
            self._link(values, (ANY, True))
        for inner in nested:
            self._link(values, None, self._entries[inner])

    def _follow(self, path: Path, state: str) -> str:
        """The state at the end of a path. Any repeated part counts as zero or more, which can only find more."""
        if not path.parts:
            return self._link(state, (Term(path.form), path.forwards))
        if path.form == "/":
            for part in path.parts:
                state = self._follow(part, state)
            return state
        if path.form == "|":
            end = next(self._states)
            for choice in path.parts:
                self._link(self._follow(choice, state), None, end)
            return end
        loop = self._link(state, None)
        return self._link(self._follow(path.parts[0], loop), None, loop)

    def _next_steps(self, states: Iterable[str]) -> list[tuple[Step, str]]:
        here = reachable(states, lambda state: (end for step, end in self._out.get(state, ()) if not step))
        return [(step, end) for state in here for step, end in self._out.get(state, ()) if step]

    def properties_read(self, shape: Term) -> set[Term]:
        """The properties of the focus node itself that a shape speaks of."""
        return {p for (p, forwards), _ in self._next_steps([self._entries[shape]]) if forwards and p != ANY}

    def is_local(self, shape: Term) -> bool:
        """Whether a shape reads only triples whose subject is the focus node."""
        first = self._next_steps([self._entries[shape]])
        stays = all(forwards for (_, forwards), _ in first) and not self._next_steps(end for _, end in first)
        return stays and shape not in self._queried

    def _above(self, view: View) -> Callable[[Term], set[Term]]:
        return cache(lambda kind: reachable([kind], lambda c: view.objects(c, RDFS.subClassOf) * self._subclasses))

    def everywhere(self, view: View, roots: Collection[Term] | None = None) -> Focus:
        """The focus nodes in the whole default graph, of each shape or of these."""
        found, instances = defaultdict(set), cache(lambda kind: view.subjects(RDF.type, kind))
        for shape, kind, target in self.declared:
            if roots is not None and shape not in roots:
                continue
            if kind == SH.targetClass:
                for below in reachable([target], lambda c: view.subjects(RDFS.subClassOf, c) * self._subclasses):
                    found[shape].update(instances(below))
            elif kind == SH.targetNode:
                found[shape].add(target)
            else:
                found[shape].update(quad[0 if kind == SH.targetSubjectsOf else 2] for quad in view.match(p=target))
        return self._without_exempt(view, found)

    def _without_exempt(self, view: View, found: Focus) -> Focus:
        for shape, nodes in found.items():
            for kind in self._exempt[shape]:
                nodes -= {node for node in nodes if view.has(node, RDF.type, kind)}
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
        return self._without_exempt(view, found)

    def affected(self, view: View, changed: Collection[Triple]) -> Focus:
        """Each shape's focus nodes that read a changed triple. `view` is the graph after the change."""
        above, closed = self._above(view), self._reading.get(ANY, [])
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
        found = self._targeted(view, {shape: reached[state] for shape, state in self.roots.items()})
        properties = {ANY, *(p for _, p, _ in changed)} if changed and self._queried else set()
        return found | self.everywhere(view, [root for root, read in self._queried.items() if read & properties])


def _step_back(view: View, step: Step, nodes: Iterable[Term]) -> Iterator[Term]:
    p, forwards = step
    return (near for node in nodes for near in (view.subjects(p, node) if forwards else view.objects(node, p)))
