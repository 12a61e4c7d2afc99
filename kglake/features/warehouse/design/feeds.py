"""Which terms of an ontology gain triples, by OWL 2 RL, from the triples of which others: the paper's Usage(C)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from kglake.store.terms import Term, Triple
from kglake.store.view import reachable
from kglake.store.vocabulary import OWL, RDF, RDFS

_BOTH_WAYS = (OWL.equivalentClass, OWL.equivalentProperty, OWL.inverseOf)
_ONWARDS = (RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range, *_BOTH_WAYS)
# A process that loads one of these as a role changes what the terms stand for.
_REDEFINING = frozenset({RDF.type, *_ONWARDS})
_CLASSES = (OWL.Class, RDFS.Class)
_EQUATING = (OWL.FunctionalProperty, OWL.InverseFunctionalProperty)


class Feeds:
    """A term feeds another `surely` if its triples suffice, and `possibly` if they can play a part."""

    def __init__(self, ontology: frozenset[Triple]) -> None:
        self._said: defaultdict[tuple[Term, Term], list[Term]] = defaultdict(list)
        self._sure: defaultdict[Term, set[Term]] = defaultdict(set)
        self._possible: defaultdict[Term, set[Term]] = defaultdict(set)
        self.equating: set[Term] = {OWL.sameAs}  # these can make two instances one, which changes any answer
        for s, p, o in ontology:
            self._said[s, p].append(o)
        for triple in ontology:
            for start, end, is_sure in self._edges(*triple):
                self._possible[start].add(end)
                self._sure[start].update([end] if is_sure else [])
        self.classes = {s for s, p, o in ontology if (p == RDF.type and o in _CLASSES) or p == RDFS.subClassOf}
        self.roles = {s for s, p, o in ontology if p == RDF.type and o.endswith("Property>")}

    @staticmethod
    @lru_cache(maxsize=8)
    def of(ontology: frozenset[Triple]) -> Feeds:
        return Feeds(ontology)

    def _members(self, head: Term) -> list[Term]:
        cells = reachable([head], lambda cell: self._said.get((cell, RDF.rest), ()))
        return [member for cell in cells for member in self._said.get((cell, RDF.first), ())]

    def _edges(self, s: Term, p: Term, o: Term) -> Iterator[tuple[Term, Term, bool]]:
        roles = self._said.get((s, OWL.onProperty), ())
        if p in _ONWARDS:
            yield from [(s, o, True), *[(o, s, True)] * (p in _BOTH_WAYS)]
        elif p == OWL.intersectionOf:
            yield from (edge for each in self._members(o) for edge in ((s, each, True), (each, s, False)))
        elif p in (OWL.unionOf, OWL.propertyChainAxiom):
            yield from ((each, s, p == OWL.unionOf) for each in self._members(o))
        elif p == OWL.someValuesFrom:
            yield from ((each, s, False) for each in (o, *roles))
        elif p == OWL.allValuesFrom:
            yield from ((each, o, False) for each in (s, *roles))
        elif p == OWL.hasValue:
            yield from (edge for role in roles for edge in ((s, role, True), (role, s, False)))
        elif p == OWL.hasKey:
            self.equating.update([s, *self._members(o)])
        elif p in (OWL.maxCardinality, OWL.maxQualifiedCardinality):
            self.equating.update([s, *roles, *self._said.get((s, OWL.onClass), ())])
        elif p == RDF.type and o in _EQUATING:
            self.equating.add(s)

    def surely(self, terms: Iterable[Term]) -> set[Term]:
        return reachable(terms, lambda term: self._sure.get(term, ()))

    def possibly(self, terms: Iterable[Term]) -> set[Term]:
        return reachable(terms, lambda term: self._possible.get(term, ()))

    def is_sweeping(self, terms: Iterable[Term]) -> bool:
        """Whether their triples can change the answer to any query."""
        fed = self.possibly(terms)
        return not (fed.isdisjoint(self.equating) and fed.isdisjoint(_REDEFINING))

    def next_named(self, term: Term) -> set[Term]:
        """The named terms that it possibly feeds, directly or through class expressions."""
        found = reachable([term], lambda it: self._possible.get(it, ()) if it == term or it[0] == "_" else ())
        return {each for each in found if each[0] == "<" and each not in (term, OWL.Thing) and "XMLSchema#" not in each}
