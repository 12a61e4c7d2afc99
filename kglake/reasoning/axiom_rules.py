"""Specialises the OWL 2 RL rules to the axioms about one node (OWL 2 Profiles, tables 4 to 7).

All the triples of an axiom have one subject, its *anchor*, apart from the cells of its list. The rules for
equivalence, cls-int2 and cls-uni are not here: they follow from the schema rules with cax-sco and prp-spo1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from kglake.errors import LimitError
from kglake.reasoning.clauses import rules_of
from kglake.reasoning.datatypes import KNOWN, differ, is_outside
from kglake.reasoning.facts import Facts
from kglake.reasoning.rule import Guard, Rule
from kglake.store.terms import Term, Triple, value_of
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, shorten

A, SAME = RDF.type, OWL.sameAs
X, Y, Z = Term("?x"), Term("?y"), Term("?z")
_DIFFERING = Guard(differ, (Y, Z))
_LONGEST_LIST = 200
_MOST_STEPS = 10_000

LISTS = frozenset({
    OWL.intersectionOf, OWL.unionOf, OWL.oneOf, OWL.propertyChainAxiom, OWL.hasKey, OWL.members, OWL.distinctMembers,
})  # fmt: skip
# The predicates whose objects occur in the bodies of their subjects' rules, and those whose objects occur in heads.
IN_BODIES = (
    OWL.inverseOf, OWL.onProperty, OWL.someValuesFrom, OWL.onClass, OWL.disjointWith, OWL.complementOf,
    OWL.propertyDisjointWith, OWL.assertionProperty,
)  # fmt: skip
IN_HEADS = (
    RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range, OWL.inverseOf, OWL.onProperty, OWL.allValuesFrom,
)  # fmt: skip
AXIOM_PREDICATES = LISTS.union(IN_BODIES, IN_HEADS, {
    OWL.hasValue, OWL.maxCardinality, OWL.maxQualifiedCardinality, OWL.sourceIndividual, OWL.targetIndividual,
    OWL.targetValue, KGL.ruleClause,
})  # fmt: skip
AXIOM_CLASSES = frozenset({
    OWL.FunctionalProperty, OWL.InverseFunctionalProperty, OWL.SymmetricProperty, OWL.AsymmetricProperty,
    OWL.TransitiveProperty, OWL.IrreflexiveProperty, OWL.AllDifferent, OWL.AllDisjointClasses,
    OWL.AllDisjointProperties,
})  # fmt: skip


def specialise(facts: Facts, anchor: Term) -> Iterator[Rule]:
    def triples(predicate: Term) -> list[Triple]:
        return [(anchor, predicate, value) for value in facts[predicate].objects[anchor]] if predicate in used else []

    yield from rules_of(facts, anchor)
    used = set(facts.predicates(anchor, of_subject=True, prefix="<http://www.w3.org/"))
    kinds = {kind for _, _, kind in triples(A)} & AXIOM_CLASSES
    for kind in kinds:
        yield from _characteristic(anchor, kind)
    for predicate in used & AXIOM_PREDICATES:
        for axiom in triples(predicate):
            if predicate in LISTS:
                yield from _listed(facts, axiom, kinds)
            elif predicate == OWL.onProperty:
                yield from _restriction(axiom, triples)
            elif predicate == OWL.assertionProperty:
                for source in triples(OWL.sourceIndividual):
                    for name, kind in (("prp-npa1", OWL.targetIndividual), ("prp-npa2", OWL.targetValue)):
                        for target in triples(kind):
                            yield Rule(name, None, ((source[2], axiom[2], target[2]),), (source, axiom, target))
            else:
                yield from _binary(axiom)


def _outside(datatype: Term) -> Guard:
    return Guard(lambda value: is_outside(value, datatype), (Y,))


def _binary(axiom: Triple) -> Iterator[Rule]:
    this, predicate, that = axiom
    rule = partial(Rule, axioms=(axiom,))
    if predicate == RDFS.subClassOf:
        yield rule("cax-sco", (X, A, that), ((X, A, this),))
    elif predicate == RDFS.subPropertyOf:
        yield rule("prp-spo1", (X, that, Y), ((X, this, Y),))
    elif predicate == RDFS.domain:
        yield rule("prp-dom", (X, A, that), ((X, this, Y),))
    elif predicate == RDFS.range:
        yield rule("prp-rng", (Y, A, that), ((X, this, Y),))
        if that in KNOWN:
            yield rule("dt-not-type", None, ((X, this, Y),), guard=_outside(that))
    elif predicate == OWL.inverseOf:
        yield rule("prp-inv1", (Y, that, X), ((X, this, Y),))
        yield rule("prp-inv2", (Y, this, X), ((X, that, Y),))
    elif predicate in (OWL.disjointWith, OWL.complementOf):
        yield rule("cax-dw" if predicate == OWL.disjointWith else "cls-com", None, ((X, A, this), (X, A, that)))
    elif predicate == OWL.propertyDisjointWith:
        yield rule("prp-pdw", None, ((X, this, Y), (X, that, Y)))


def _characteristic(p: Term, kind: Term) -> Iterator[Rule]:
    rule = partial(Rule, axioms=((p, A, kind),))
    if kind == OWL.FunctionalProperty:
        yield rule("prp-fp", (Y, SAME, Z), ((X, p, Y), (X, p, Z)))
        yield rule("dt-diff", None, ((X, p, Y), (X, p, Z)), guard=_DIFFERING)
    elif kind == OWL.InverseFunctionalProperty:
        yield rule("prp-ifp", (Y, SAME, Z), ((Y, p, X), (Z, p, X)))
    elif kind == OWL.SymmetricProperty:
        yield rule("prp-symp", (Y, p, X), ((X, p, Y),))
    elif kind == OWL.TransitiveProperty:
        yield rule("prp-trp", (X, p, Z), ((X, p, Y), (Y, p, Z)))
    elif kind == OWL.AsymmetricProperty:
        yield rule("prp-asyp", None, ((X, p, Y), (Y, p, X)))
    elif kind == OWL.IrreflexiveProperty:
        yield rule("prp-irp", None, ((X, p, Y),), guard=Guard(str.__eq__, (X, Y)))


def _typed(term: Term, kind: Term) -> tuple[Triple, ...]:
    return () if kind == OWL.Thing else ((term, A, kind),)


def _restriction(on: Triple, triples: Callable[[Term], list[Triple]]) -> Iterator[Rule]:
    this, _, p = on
    member = (X, A, this)
    for axiom in triples(OWL.someValuesFrom):
        name = "cls-svf2" if axiom[2] == OWL.Thing else "cls-svf1"
        yield Rule(name, member, ((X, p, Y), *_typed(Y, axiom[2])), (on, axiom))
    for axiom in triples(OWL.allValuesFrom):
        yield Rule("cls-avf", (Y, A, axiom[2]), (member, (X, p, Y)), (on, axiom))
        if axiom[2] in KNOWN:
            yield Rule("dt-not-type", None, (member, (X, p, Y)), (on, axiom), guard=_outside(axiom[2]))
    for axiom in triples(OWL.hasValue):
        yield Rule("cls-hv1", (X, p, axiom[2]), (member,), (on, axiom))
        yield Rule("cls-hv2", member, ((X, p, axiom[2]),), (on, axiom))
    bounds: list[tuple[str, str, Term, tuple[Triple, ...]]] = [
        ("cls-maxc1", "cls-maxc2", OWL.Thing, (axiom, on)) for axiom in triples(OWL.maxCardinality)
    ]
    for axiom in triples(OWL.maxQualifiedCardinality):
        for of in triples(OWL.onClass):
            names = ("cls-maxqc2", "cls-maxqc4") if of[2] == OWL.Thing else ("cls-maxqc1", "cls-maxqc3")
            bounds.append((*names, of[2], (axiom, on, of)))
    for none, one, kind, axioms in bounds:
        first = (member, (X, p, Y), *_typed(Y, kind))
        if value_of(axioms[0][2]) == 0:
            yield Rule(none, None, first, axioms)
        elif value_of(axioms[0][2]) == 1:
            both = (*first, (X, p, Z), *_typed(Z, kind))
            yield Rule(one, (Y, SAME, Z), both, axioms)
            yield Rule("dt-diff", None, both, axioms, guard=_DIFFERING)


def _cells(facts: Facts, start: Term) -> tuple[list[Term], frozenset[Triple]]:
    """The cells on the ways from `start` to the end of a list, and their triples. Equality can make several ways."""
    first, rest = facts[RDF.first].objects, facts[RDF.rest].objects
    reached, before = [start], dict[Term, list[Term]]({start: []})
    for cell in reached:  # grows as it is walked
        for following in rest[cell] if cell != RDF.nil and first[cell] else ():
            if following not in before:
                reached.append(following)
            before.setdefault(following, []).append(cell)
    ending = reachable(before.get(RDF.nil, ()), lambda cell: before.get(cell, ()))
    cells = [cell for cell in reached if cell in ending]
    triples = [(cell, p, value) for cell in cells for p in (RDF.first, RDF.rest) for value in facts[p].objects[cell]]
    return cells, frozenset(triples)


def _readings(facts: Facts, axiom: Triple, cells: list[Term]) -> Iterator[tuple[Term, ...]]:
    """Each sequence that the list spells."""
    stack: list[tuple[Term, tuple[Term, ...], tuple[Term, ...]]] = [(axiom[2], (), ())]
    usable, work = set(cells), 0
    while stack:
        cell, passed, items = stack.pop()
        work += 1
        if len(items) > _LONGEST_LIST or work > _MOST_STEPS:
            raise LimitError(
                f"The list in {shorten(axiom[0])} {shorten(axiom[1])} has over {_LONGEST_LIST} members, or branches "
                "too often. Nothing was stored. Split the axiom."
            )
        if cell == RDF.nil:
            yield items
        elif cell in usable and cell not in passed:
            for item in facts[RDF.first].objects[cell]:
                stack += [(after, (*passed, cell), (*items, item)) for after in facts[RDF.rest].objects[cell]]


def _listed(facts: Facts, axiom: Triple, kinds: set[Term]) -> Iterator[Rule]:
    this, predicate, start = axiom
    cells, triples = _cells(facts, start)
    if not cells:
        return
    rule = partial(Rule, axioms=(axiom,), cells=triples)
    places: dict[Term, set[Term]] = {}
    for cell in cells:
        for item in facts[RDF.first].objects[cell]:
            places.setdefault(item, set()).add(cell)
    if predicate == OWL.unionOf:
        yield from (rule("scm-uni", (item, RDFS.subClassOf, this), ()) for item in places)
    elif predicate == OWL.oneOf:
        yield from (rule("cls-oo", (item, A, this), ()) for item in places)
    elif predicate in (OWL.members, OWL.distinctMembers):
        yield from _pairwise(axiom, kinds, places, triples)
    elif predicate == OWL.intersectionOf:
        yield from (rule("scm-int", (this, RDFS.subClassOf, item), ()) for item in places)
        for items in _readings(facts, axiom, cells):
            if body := tuple(atom for item in dict.fromkeys(items) for atom in _typed(X, item)):
                yield rule("cls-int1", (X, A, this), body)
    elif predicate == OWL.propertyChainAxiom:
        for items in _readings(facts, axiom, cells):
            steps = tuple((Term(f"?{at}"), item, Term(f"?{at + 1}")) for at, item in enumerate(items))
            yield rule("prp-spo2", (Term("?0"), this, Term(f"?{len(items)}")), steps)
    elif predicate == OWL.hasKey:
        for items in _readings(facts, axiom, cells):
            values = tuple((who, item, Term(f"?{at}")) for at, item in enumerate(items) for who in (X, Y))
            yield rule("prp-key", (X, SAME, Y), (*_typed(X, this), *values, *_typed(Y, this)))


def _pairwise(
    axiom: Triple, kinds: set[Term], places: dict[Term, set[Term]], cells: frozenset[Triple]
) -> Iterator[Rule]:
    """A guard stands in for the pairs of members, so the number of rules follows the length of the list."""

    def apart(first: Term, second: Term) -> bool:
        return first in places and second in places and len(places[first] | places[second]) > 1

    for kind in kinds:
        rule = partial(Rule, head=None, axioms=((axiom[0], A, kind), axiom), cells=cells)
        if kind == OWL.AllDifferent:
            name = "eq-diff2" if axiom[1] == OWL.members else "eq-diff3"
            yield rule(name, body=((X, SAME, Y),), guard=Guard(apart, (X, Y)))
            if any(len(each) > 1 for each in places.values()):  # a member is listed twice
                yield rule(name, body=())
        for item in places:
            guard = Guard(partial(apart, item), (Z,))
            if kind == OWL.AllDisjointClasses:
                yield rule("cax-adc", body=((X, A, item), (X, A, Z)), guard=guard, passive=1)
            elif kind == OWL.AllDisjointProperties:
                yield rule("prp-adp", body=((X, item, Y), (X, Z, Y)), guard=guard, passive=1)
