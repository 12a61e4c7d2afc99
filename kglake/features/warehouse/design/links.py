"""Derives a design's elements and the traces between them: source -> process -> concept -> requirement or table."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, TypeAlias

from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.mentions import Mentions, mentions
from kglake.features.warehouse.design.model import ITSELF, Design, Requirement
from kglake.store.terms import Term
from kglake.store.view import reachable

ElementKind: TypeAlias = Literal[
    "source", "source term", "process", "concept", "role", "instance", "requirement", "table", "other"
]


@dataclass(frozen=True)
class Element:
    """It has a `name`, or `denotes` a term. A source's term has both: the name is the source's."""

    kind: ElementKind
    name: str = ""
    denotes: Term | None = None


def needs_of(design: Design, requirement: Requirement) -> Mentions:
    found = mentions(design.sparql(requirement.query or ""))
    return Mentions(found.concepts | requirement.concepts, found.roles, found.others, found.is_open)


class Links:
    def __init__(self, design: Design, flows: Flows) -> None:
        self.design, self.flows = design, flows
        self.elements: dict[Term, Element] = {}
        self.onward: defaultdict[Term, set[Term]] = defaultdict(set)
        feeds, needs = flows.feeds, {name: needs_of(design, each) for name, each in design.requirements.items()}
        self._roles = feeds.roles.union(*(it.roles for it in flows.values()), *(it.roles for it in needs.values()))
        loaded = {term for flow in flows.values() for term in flow.concepts | flow.roles}
        fed = reachable(loaded, feeds.next_named)
        self.sweeping = {term for term in fed if feeds.is_sweeping([term])} if feeds.is_sweeping(fed) else set()
        self._classes = feeds.classes.union(fed, *(each.concepts for each in needs.values()))
        self.elements |= {design.part("source", name): Element("source", name) for name in design.sources}
        for term in fed:
            self.onward[self._concept(term)].update(map(self._concept, feeds.next_named(term)))
        for name in design.processes:
            self._link_process(name, fed)
        for name, need in needs.items():
            self.elements[requirement := design.part("requirement", name)] = Element("requirement", name)
            for term in need.terms | (fed if need.is_open else self.sweeping):
                self.onward[self._concept(term)].add(requirement)
            for construct in design.requirements[name].parameters:
                self.onward[self._construct(*construct)].add(requirement)
        for name, table in design.tables.items():
            self.elements[design.part("table", name)] = Element("table", name)
            for term in table.holds:
                self.onward[self._concept(term)].add(design.part("table", name))
        for term in design.facts | design.dimensions:
            self._concept(term)

    def _concept(self, term: Term) -> Term:
        kind: ElementKind = "role" if term in self._roles else "concept" if term in self._classes else "instance"
        self.elements[element := self.design.concept(term)] = Element(kind, denotes=term)
        return element

    def _construct(self, source: str, term: Term) -> Term:
        if source == ITSELF:
            return self._concept(term)
        self.elements[element := self.design.construct(source, term)] = Element("source term", source, term)
        self.onward[self.design.part("source", source)].add(element)
        return element

    def _link_process(self, name: str, fed: set[Term]) -> None:
        design, flow = self.design, self.flows[name]
        self.elements[process := design.process(name)] = Element("process", name)
        for source, reads in flow.reads.items():
            unnamed = set() if source != ITSELF else fed if reads.is_open else self.sweeping
            for term in reads.named | unnamed:
                self.onward[self._construct(source, term)].add(process)
            if reads.is_open and source != ITSELF:
                self.onward[design.part("source", source)].add(process)
        for other in flow.inputs:
            self.onward[design.process(other)].add(process)
        self.onward[process].update(map(self._concept, flow.concepts | flow.roles))
