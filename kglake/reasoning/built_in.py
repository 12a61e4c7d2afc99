"""The axioms of the built-in ontology, which hold in every graph that is reasoned over and are not copied into it."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from kglake.reasoning.closure import Closure
from kglake.reasoning.facts import Facts
from kglake.reasoning.feature_rules import given_by_features, rule_names
from kglake.reasoning.propagation import Stops
from kglake.reasoning.rulebook import Rulebook
from kglake.settings import Settings
from kglake.store.builtin import ontology
from kglake.store.home import FORMAT_VERSION
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, Triple
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS

# Raise this whenever the rules come to give other results, so that homes work their inferences out again.
_RULES_VERSION = 3
_OWN_DECLARATIONS = (OWL.Class, OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty, RDF.Property)


@cache
def axioms() -> frozenset[Triple]:
    """Without annotations and bare declarations of our terms, so that a loaded ontology infers nothing about those."""
    notes = {s for s, p, o, _ in ontology() if s in KGL and (p, o) == (RDF.type, OWL.AnnotationProperty)}
    return frozenset(
        (s, p, o)
        for s, p, o, _ in ontology()
        if p not in (RDFS.label, RDFS.comment)
        and p not in notes
        and not (s in KGL and p == RDF.type and (o in _OWN_DECLARATIONS or not o.endswith("Property>")))
    )


@cache
def fingerprint() -> str:
    """It starts with the home's format, so that the log tells whether its catalog was migrated."""
    rules = _RULES_VERSION, sorted(axioms()), rule_names()
    return f"{FORMAT_VERSION}-{hashlib.sha256(repr(rules).encode()).hexdigest()[:16]}"


@cache
def closed_axioms() -> Mapping[Term, frozenset[Pair]]:
    """The axioms and what follows from them alone, by predicate."""
    closure = Closure(Facts(None, DEFAULT_GRAPH, {}, Stops.among(())), Rulebook(), Settings())
    closure.add(axioms())
    pairs = defaultdict(set)
    for s, p, o in closure.facts.added:
        pairs[p].add((s, o))
    return {predicate: frozenset(each) for predicate, each in pairs.items()}


def recompute(asserted: Collection[Triple], settings: Settings) -> Closure:
    """The closure of these triples, in memory and from nothing."""
    closure = Closure(Facts(None, DEFAULT_GRAPH, closed_axioms(), Stops.among(asserted)), Rulebook(), settings)
    closure.add([*asserted, *given_by_features(asserted)])
    return closure
