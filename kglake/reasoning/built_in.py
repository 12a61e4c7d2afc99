"""The axioms of the built-in ontology, which hold in every graph that is reasoned over and are not copied into it.

The fingerprint, which the log records, also names the home's format. So a log that is restored without its format file
is still migrated.
"""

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
from kglake.store.traits import having
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, SKOS

# Raise this whenever the rules come to give other results, so that homes work their inferences out again.
_RULES_VERSION = 3
_OWN_DECLARATIONS = (OWL.Class, OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty, RDF.Property)
_NOTES = (RDFS.label, RDFS.comment, OWL.versionInfo, OWL.versionIRI, SKOS.closeMatch, SKOS.broadMatch)


@cache
def axioms() -> frozenset[Triple]:
    """Without annotations and bare declarations of our terms, so that a loaded ontology infers nothing about those.

    Our domains and ranges are left out too. kglake states each class itself, so they could only turn a mistake in raw
    RDF into a table or a run, where a shape should refuse it.
    """
    notes = {s for s, p, o, _ in ontology() if o == OWL.AnnotationProperty and p == RDF.type and s in KGL}.union(_NOTES)
    inferred = having(KGL.GivenByDomain)
    said = defaultdict(list)
    for s, p, o, _ in ontology():
        is_bare = p == RDF.type and s in KGL and (o in _OWN_DECLARATIONS or not o.endswith("Property>"))
        if p not in notes and not is_bare and (p not in (RDFS.domain, RDFS.range) or o in inferred):
            said[s].append((s, p, o))
    # A union that only a domain named goes with it.
    kept = reachable([s for s in said if s[0] == "<"], lambda s: [o for _, _, o in said.get(s, ()) if o[0] == "_"])
    return frozenset(triple for s in kept for triple in said.get(s, ()))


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


def recompute(asserted: Collection[Triple], settings: Settings, most_inferred: float = float("inf")) -> Closure:
    """The closure of these triples, in memory and from nothing."""
    closure = Closure(Facts(None, DEFAULT_GRAPH, closed_axioms(), Stops.among(asserted)), Rulebook(), settings)
    closure.most_inferred = most_inferred
    closure.add([*asserted, *given_by_features(asserted)])
    return closure
