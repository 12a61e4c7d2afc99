"""The closure by owlrl: slow, and independent of our rules. For `kglake check --full` and the tests."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from itertools import permutations
from typing import Any

import rdflib
from owlrl.OWLRL import OWLRL_Semantics

from kglake.reasoning.built_in import axioms
from kglake.reasoning.datatypes import KNOWN, datatypes_of
from kglake.reasoning.trivia import is_storable, merges_catalog
from kglake.store.rdflib_view import from_rdflib, to_rdflib
from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import OWL, RDF, RDFS

_DATATYPES = KNOWN | {RDFS.Literal, RDF.langString}
# rdflib makes a namespace's term anew at each mention.
_SAME_AS, _HAS_KEY = rdflib.OWL.sameAs, rdflib.OWL.hasKey


class _Semantics(OWLRL_Semantics):  # type: ignore[misc]
    def store_triple(self, triple: Any) -> None:
        """Holds back what kglake leaves out on purpose: merged catalog resources, and claims about literals."""
        s, p, o = triple
        is_equality = p == _SAME_AS
        if isinstance(s, rdflib.Literal) and (not is_equality or isinstance(o, rdflib.Literal)):
            return
        if not (is_equality and merges_catalog(Term(f"<{s}"), Term(f"<{o}"))):
            super().store_triple(triple)

    def _properties(self, triple: Any, cycle_num: int) -> None:
        """owlrl's prp-key does not compare the last property of a key, so this one takes its place."""
        kind, predicate, key = triple
        if predicate != _HAS_KEY:
            super()._properties(triple, cycle_num)
        elif properties := list(self.graph.items(key)):
            for x, y in permutations(self.graph.subjects(rdflib.RDF.type, kind), 2):
                if all(set(self.graph.objects(x, p)) & set(self.graph.objects(y, p)) for p in properties):
                    self.store_triple((x, _SAME_AS, y))


def is_comparable(triple: Triple) -> bool:
    """owlrl types literals by their spelling and not their value, so triples about datatypes are set aside."""
    s, p, o = triple
    about_datatypes = s in _DATATYPES or (p == RDF.type and (o in _DATATYPES or o == RDFS.Datatype))
    return is_storable(triple) and p[0] == "<" and not about_datatypes


def _closure(asserted: Collection[Triple]) -> set[Triple]:
    graph = rdflib.Graph(store="SimpleMemory")
    given = {
        triple for triple in (*asserted, *axioms()) if not (triple[1] == OWL.sameAs and merges_catalog(*triple[::2]))
    }
    fillers = {o for _, p, o in given if p in (OWL.someValuesFrom, OWL.onClass)}
    given |= {(o, RDF.type, kind) for _, _, o in given if o[0] == '"' and fillers for kind in datatypes_of(o) & fillers}
    for s, p, o in given:
        graph.add((to_rdflib(s), to_rdflib(p), to_rdflib(o)))
    semantics = _Semantics(graph, False, False)
    semantics.add_error = lambda message: None  # or it would add its messages to the graph
    semantics.closure()
    return set(filter(is_comparable, ((from_rdflib(s), from_rdflib(p), from_rdflib(o)) for s, p, o in graph)))


@cache
def _built_in() -> set[Triple]:
    return _closure(())


def inferred_by_owlrl(asserted: Collection[Triple]) -> set[Triple]:
    """The comparable triples that follow from these, without them and without the built-in ontology's own."""
    return _closure(asserted).difference(asserted, _built_in())
