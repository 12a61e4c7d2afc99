"""Finds axioms that OWL 2 RL cannot use in full (OWL 2 Profiles, section 4.2), and rules that are not run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kglake.reasoning.clauses import objection
from kglake.reasoning.facts import Facts
from kglake.reasoning.proofs import spell
from kglake.reasoning.trivia import merges_catalog
from kglake.store.terms import Term, Triple, value_of
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, SH, Namespace, shorten

SWRL = Namespace("http://www.w3.org/2003/11/swrl#")
_UNSUPPORTED = frozenset({
    OWL.hasSelf, OWL.minCardinality, OWL.minQualifiedCardinality, OWL.cardinality, OWL.qualifiedCardinality,
    OWL.disjointUnionOf, OWL.withRestrictions, OWL.datatypeComplementOf, OWL.onProperties, OWL.onDataRange,
})  # fmt: skip
_BOUNDS = (OWL.maxCardinality, OWL.maxQualifiedCardinality)
# What can only be recognised, and so be a subclass; and what can only be demanded, and so be a superclass.
_ONLY_BELOW = (OWL.someValuesFrom, OWL.unionOf, OWL.oneOf)
_ONLY_ABOVE = (OWL.allValuesFrom, OWL.complementOf, *_BOUNDS)
_DEFINING = frozenset({OWL.intersectionOf, *_ONLY_BELOW, *_ONLY_ABOVE})
_PLACING = frozenset({RDFS.subClassOf, OWL.equivalentClass, RDFS.domain, RDFS.range, OWL.disjointWith, RDF.type})
_WATCHED = _UNSUPPORTED | _DEFINING | _PLACING | {OWL.sameAs, KGL.ruleClause}


def outside_profile(facts: Facts, triples: Iterable[Triple]) -> Iterator[str]:
    """A warning for each of these newly asserted triples that is not, or not wholly, reasoned with."""
    type_of, reflexive = RDF.type, OWL.ReflexiveProperty
    watched = [t for t in triples if t[1] in _WATCHED and (t[1] != type_of or t[2][0] == "_" or t[2] == reflexive)]
    for triple in sorted(watched):
        s, p, o = triple
        if p == OWL.sameAs:
            if merges_catalog(s, o):
                yield f"{spell(facts, triple)} is stored, but equality never merges catalog resources."
        elif p == KGL.ruleClause:
            if reason := objection(s, o):
                yield f"A clause of {shorten(s)} is stored, but not run: {reason}"
        elif p in _UNSUPPORTED or o == reflexive or (p in _BOUNDS and value_of(o) not in (0, 1)):
            yield f"Outside OWL 2 RL, so nothing is inferred from it: {spell(facts, triple)}."
        elif misplaced := next(_misplacements(facts, triple), None):
            yield f"Outside OWL 2 RL, so it is used only in part: {spell(facts, triple)} has {misplaced}."


def idle_rules(triples: Iterable[Triple]) -> list[str]:
    """A warning for each language in which these newly asserted triples state rules."""
    advice = {
        SH.rule: "SHACL rules (sh:rule) are stored, but loading does not run them. Use `kglake rule set NAME FILE`.",
        SWRL.head: "SWRL rules are stored, but never run. Write each as a SPARQL CONSTRUCT for `kglake rule set`.",
    }
    return [advice[each] for each in sorted({triple[1] for triple in triples if triple[1] in advice})]


def _misplacements(facts: Facts, triple: Triple) -> Iterator[str]:
    s, p, o = triple
    if p in _DEFINING:  # on a named class, it is a definition that must hold both ways
        places = [(s, True), (s, False)] if s[0] == "<" else []
    elif p == OWL.equivalentClass:
        places = [(term, above) for term in (s, o) for above in (True, False)]
    elif p == OWL.disjointWith:
        places = [(s, False), (o, False)]
    else:
        places = [(o, True), (s, False)] if p == RDFS.subClassOf else [(o, True)]
    seen = set(places)
    for term, above in places:  # grows as it is walked
        if term == OWL.Thing and not above and p in (RDFS.subClassOf, OWL.equivalentClass) and term in (s, o):
            yield "owl:Thing as a subclass"
        if term[0] != "_" and not (term == s and p in _DEFINING):
            continue
        for predicate in _ONLY_BELOW if above else _ONLY_ABOVE:
            if facts[predicate].objects[term]:
                yield f"{shorten(predicate)} as a {'superclass' if above else 'subclass'}"
        parts = {(part, above) for part in _parts(facts, term)} - seen
        parts |= {(part, False) for part in facts[OWL.complementOf].objects[term]} - seen
        seen |= parts
        places += sorted(parts)


def _parts(facts: Facts, term: Term) -> set[Term]:
    parts = {*facts[OWL.someValuesFrom].objects[term], *facts[OWL.allValuesFrom].objects[term]}
    heads = [*facts[OWL.intersectionOf].objects[term], *facts[OWL.unionOf].objects[term]]
    cells = reachable(heads, lambda cell: facts[RDF.rest].objects[cell])
    return parts.union(*(facts[RDF.first].objects[cell] for cell in cells))
