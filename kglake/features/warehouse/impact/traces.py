"""Follows traces from the elements that an event touches: Algorithm 1, by attribute, and keeping every link."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from kglake.features.warehouse.design.links import Element, ElementKind, Links
from kglake.features.warehouse.design.model import ITSELF, MIRROR, WAREHOUSE, Construct
from kglake.features.warehouse.events.event import Severity
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.store.marks import Asserted
from kglake.store.terms import EMPTY, Term
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL

_KINDS = ("source", "source term", "process", "concept", "role", "table", "requirement", "other", "instance")
_OTHER = Element("other")

# An element, and for a process the source terms that the trace is about. With None it is about the whole process.
_Visit: TypeAlias = tuple[Term, frozenset[Construct] | None]
# For some processes, the source terms by which an event reaches them.
Through: TypeAlias = Mapping[str, Collection[Construct]]


@dataclass(frozen=True)
class Affected:
    """`path` is the first way found to it, and ends with its own name. `links` has the path of all that leads to it.

    It has no `severity` in a trace that no event started, or if the requirements were not tried and it is not breaking.
    """

    kind: ElementKind
    name: str
    severity: Severity | None
    path: tuple[str, ...]
    links: tuple[tuple[str, ...], ...] = ()


def in_order(found: Iterable[Affected]) -> tuple[Affected, ...]:
    return tuple(sorted(found, key=lambda each: (_KINDS.index(each.kind), each.name)))


class Tracer:
    """It follows the links of several versions of a design, and then the traces that the catalog infers beyond them."""

    def __init__(self, view: View, *versions: Links, backward: bool = False) -> None:
        self._view, self._design, self._backward = view, versions[-1].design, backward
        self.elements = {part: element for links in versions for part, element in links.elements.items()}
        self._next: defaultdict[Term, set[Term]] = defaultdict(set)
        for start, end in ((s, it) for links in versions for s, ends in links.onward.items() for it in ends):
            self._next[end if backward else start].add(start if backward else end)
        self._origins: defaultdict[tuple[str, Term | None], set[Construct]] = defaultdict(set)
        # The terms that a process reads by name alone. Any other that reaches it can change all that it loads.
        self._followed: defaultdict[str, set[Construct]] = defaultdict(set)
        for links in dict.fromkeys(versions):
            for name, flow in links.flows.items():
                for term, origins in flow.origins.loaded.items():
                    self._origins[name, term] |= origins
                for source, reads in flow.reads.items():
                    named = set() if reads.is_open else reads.named - (links.sweeping if source == ITSELF else set())
                    self._followed[name].update((source, term) for term in named)
        self._visited: set[_Visit] = set()
        self.found: dict[Term, Affected] = {}

    def spell(self, term: Term) -> str:
        """An element, or a term of a source."""
        if (element := self.elements.get(term)) is None:
            if term in MIRROR or term in WAREHOUSE:
                return MIRROR(term) if term in MIRROR else label_of(self._view, term)
            return ref_of(self._view, term) if term.startswith("<urn:kglake:") else self._design.spell(term)
        if not element.denotes:
            return element.name
        return self.spell(element.denotes) + (f" of {element.name}" if element.name else "")

    def _entering(self, part: Term, terms: Collection[Construct]) -> _Visit:
        is_narrow = terms and self._followed[self.elements.get(part, _OTHER).name].issuperset(terms)
        return part, frozenset(terms) if is_narrow else None

    def _starting(self, part: Term, through: Through | None) -> _Visit:
        element = self.elements.get(part, _OTHER)
        return self._entering(part, through.get(element.name, ()) if through and element.kind == "process" else ())

    def _onward(self, visit: _Visit) -> Iterator[_Visit]:
        here, terms = visit
        near = self.elements.get(here, _OTHER)
        for there in sorted(self._next[here]):
            far = self.elements.get(there, _OTHER)
            if near.kind == far.kind == "process":
                yield there, terms
            elif far.kind == "process" and self._backward:
                yield there, frozenset(self._origins[far.name, near.denotes])
            elif far.kind == "process":
                yield self._entering(there, [_construct(near)])
            elif terms is None:
                yield there, None
            elif self._backward:
                if _construct(far) in terms or _construct(far) not in self._followed[near.name]:
                    yield there, None
            elif not terms.isdisjoint(self._origins[near.name, far.denotes]):
                yield there, None

    def ends(self, starts: Iterable[Term], kind: ElementKind, through: Through | None = None) -> set[str]:
        """The names of the elements of a kind that these lead to, or are."""
        visits = reachable([self._starting(each, through) for each in starts], self._onward)
        return {element.name for part, _ in visits if (element := self.elements.get(part, _OTHER)).kind == kind}

    def follow(
        self, starts: Mapping[Term, tuple[str, ...]], severity: Severity | None, through: Through | None = None
    ) -> None:
        """Each start has the names on the way to it. What an earlier call found keeps its severity and its path."""
        queue = [(self._starting(part, through), way, way) for part, way in sorted(starts.items())]
        for visit, way, link in queue:  # grows as it is walked
            if (here := visit[0]) in self.elements or not self._is_inside(here):
                name = self.spell(here)
                path = way if way == (name,) and here in starts else (*way, name)
                self._note(here, path, link if path != way else (), severity)
                if visit not in self._visited:
                    self._visited.add(visit)
                    queue += [(each, path, self.found[here].path) for each in self._onward(visit)]
        if any(map(self._outside, starts)):  # traces are transitive, so the starts know all that lies outside
            self._follow_outside(severity)

    def _note(self, part: Term, path: tuple[str, ...], link: tuple[str, ...], severity: Severity | None) -> None:
        found = self.found.setdefault(part, Affected(self.elements.get(part, _OTHER).kind, path[-1], severity, path))
        if link and link not in (*found.links, found.path):
            self.found[part] = replace(found, links=(*found.links, link))

    def _is_inside(self, term: Term) -> bool:
        return term.startswith(self._design.iri[:-1] + "/")

    def _outside(self, part: Term) -> set[Term]:
        view = self._view
        traced = view.subjects(KGL.tracesTo, part) if self._backward else view.objects(part, KGL.tracesTo)
        return {each for each in traced if not self._is_inside(each)}

    def _follow_outside(self, severity: Severity | None) -> None:
        """The catalog infers traces through whole processes, so what hangs on an element that was not found is left."""
        outside = {part: self._outside(part) for part in self.elements}
        holders: defaultdict[Term, list[Term]] = defaultdict(list)
        for here in [each for each in self.found if outside.get(each)]:
            beyond = reachable([here], self._next.__getitem__) - self.found.keys()
            for there in outside[here]:
                start, end = (there, here) if self._backward else (here, there)
                if not any(there in outside[it] for it in beyond) or Asserted(self._view).has(start, KGL.tracesTo, end):
                    holders[there].append(here)
        for there, parts in sorted(holders.items()):
            for here in [each for each in parts if self._next[each].isdisjoint(parts)] or parts[-1:]:
                way = self.found[here].path
                self._note(there, (*way, label_of(self._view, there)), way, severity)


def _construct(element: Element) -> Construct:
    return element.name or ITSELF, element.denotes or EMPTY
