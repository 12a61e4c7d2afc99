"""Follows traces from the elements that an event touches: Algorithm 1, keeping the way to each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kglake.features.warehouse.design.links import Element, ElementKind, Links
from kglake.features.warehouse.design.model import MIRROR, WAREHOUSE
from kglake.features.warehouse.events.event import Severity
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL

_KINDS = ("source", "source term", "process", "concept", "role", "table", "requirement", "other", "instance")


@dataclass(frozen=True)
class Affected:
    """`path` leads to it, and ends with its own name. A trace that no event started has no `severity`."""

    kind: ElementKind
    name: str
    severity: Severity | None
    path: tuple[str, ...]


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

    def ends(self, starts: Iterable[Term], kind: ElementKind) -> set[str]:
        """The names of the elements of a kind that these lead to, or are."""
        queue = list(seen := set(starts))
        for here in queue:  # grows as it is walked
            queue += self._next[here] - seen
            seen |= self._next[here]
        return {self.elements[each].name for each in seen if each in self.elements and self.elements[each].kind == kind}

    def _outside(self, part: Term) -> list[Term]:
        view = self._view
        traced = view.subjects(KGL.tracesTo, part) if self._backward else view.objects(part, KGL.tracesTo)
        return [each for each in traced if not each.startswith(self._design.iri[:-1] + "/")]

    def follow(self, starts: Mapping[Term, tuple[str, ...]], severity: Severity | None) -> None:
        """Each start has the names on the way to it. What an earlier call found keeps its severity and its path."""
        queue = sorted(starts.items())
        for here, way in queue:  # grows as it is walked
            if here not in self.found and (here in self.elements or not here.startswith(self._design.iri[:-1] + "/")):
                name = self.spell(here)
                path = way if way[-1:] == (name,) else (*way, name)
                self.found[here] = Affected(self.elements.get(here, Element("other")).kind, name, severity, path)
                queue += [(there, path) for there in sorted(self._next[here])]
        # Traces are transitive, so the starts know all that lies outside. The last to be found is the nearest to it.
        outside = {there for here in starts for there in self._outside(here)} - self.found.keys()
        for here in reversed(list(self.found) if outside else ()):
            for there in outside.intersection(self._outside(here)) - self.found.keys():
                name = label_of(self._view, there)
                self.found[there] = Affected("other", name, severity, (*self.found[here].path, name))
