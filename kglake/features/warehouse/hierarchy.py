"""A source's hierarchies of classes and of properties, with its equivalences and those that a designer declares."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from kglake.store.terms import Pair, Term
from kglake.store.view import View, reachable
from kglake.store.vocabulary import OWL, RDFS

UPWARDS = (RDFS.subClassOf, RDFS.subPropertyOf)
LEVEL = (OWL.equivalentClass, OWL.equivalentProperty)


class Hierarchy:
    """`above` and `below` both hold the term itself."""

    def __init__(self, view: View, graph: Term, equivalences: Iterable[Pair] = ()) -> None:
        self._view, self._graph = view, graph
        self._in_use = [p for p in (*UPWARDS, *LEVEL) if view.has(None, p, None, graph)]
        self._same: defaultdict[Term, list[Term]] = defaultdict(list)
        self._next: dict[tuple[Term, bool], list[Term]] = {}
        for one, other in equivalences:
            self._same[one].append(other)
            self._same[other].append(one)

    def _step(self, term: Term, up: bool) -> list[Term]:
        if (term, up) not in self._next:
            found = self._next[term, up] = list(self._same.get(term, ()))
            for p in self._in_use:
                found += self._view.objects(term, p, self._graph) if up or p in LEVEL else []
                found += self._view.subjects(p, term, self._graph) if not up or p in LEVEL else []
        return self._next[term, up]

    def above(self, terms: Iterable[Term]) -> set[Term]:
        return reachable(terms, lambda term: self._step(term, True))

    def below(self, terms: Iterable[Term]) -> set[Term]:
        return reachable(terms, lambda term: self._step(term, False))
