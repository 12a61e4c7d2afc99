"""Writes the optimised graph as SKOS into a named graph of its own, which inference and history leave alone."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kglake.features.topics.inventory import Inventory, inventory_of
from kglake.store.terms import Quad, Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF, SKOS, Namespace

ORGANIZATION = Namespace("urn:kglake:organization:")


@dataclass(frozen=True)
class States:
    """`below` has each state's narrower states, and the fields and tables that it holds."""

    roots: list[Term]
    below: dict[Term, list[Term]]
    labels: dict[Term, str]

    def quads(self, graph: Term) -> list[Quad]:
        quads = [(root, SKOS.topConceptOf, graph, graph) for root in self.roots]
        for state, below in self.below.items():
            quads += [(state, RDF.type, SKOS.Concept, graph), (state, SKOS.inScheme, graph, graph)]
            quads.append((state, SKOS.prefLabel, literal(self.labels[state]), graph))
            quads += [
                (each, SKOS.broader, state, graph) if each in self.below else (state, KGL.member, each, graph)
                for each in below
            ]
        return quads


def name_state(members: Sequence[Term], seen: Counter[str]) -> Term:
    """A state with the same fields has the same IRI in the next organization."""
    digest = hashlib.sha256("".join(sorted(members)).encode()).hexdigest()[:20]
    seen[digest] += 1
    return Term(f"{ORGANIZATION[digest][:-1]}/{seen[digest]}>")


def read_states(view: View, graph: Term) -> States:
    below = defaultdict[Term, list[Term]](list)
    for state, _, broader, _ in sorted(view.match(p=SKOS.broader, g=graph)):
        below[broader].append(state)
    for state, _, held, _ in sorted(view.match(p=KGL.member, g=graph)):
        below[state].append(held)
    return States(sorted(view.subjects(SKOS.topConceptOf, graph, graph)), dict(below), {})


def organization_in(view: View) -> Term | None:
    """None also for an account that does not see all of its tables."""
    return max((each for each in view.subjects(RDF.type, KGL.Organization) if each in ORGANIZATION), default=None)


def as_built(view: View, graph: Term) -> tuple[Inventory, States]:
    """For a worker that stands at the commit which stored the organization."""
    return inventory_of(view), read_states(view, graph)
