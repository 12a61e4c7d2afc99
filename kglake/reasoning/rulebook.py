"""The rules of one graph. An axiom's rules are made when a term that it mentions first comes up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kglake.reasoning.alignment import ALIGNMENT_RULES
from kglake.reasoning.axiom_rules import AXIOM_CLASSES, AXIOM_PREDICATES, IN_BODIES, IN_HEADS, LISTS, specialise
from kglake.reasoning.facts import Facts
from kglake.reasoning.fixed_rules import RULES
from kglake.reasoning.propagation import PROPERTIES_FOLLOW, TAGS_FOLLOW
from kglake.reasoning.rule import Key, Rule, key_of
from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import KGL, OWL, PROP, RDF, RDFS

CELL_PREDICATES = frozenset({RDF.first, RDF.rest})
_ABOUT_A_PROPERTY = frozenset({RDFS.domain, RDFS.range, RDFS.subPropertyOf})


def is_axiom(triple: Triple) -> bool:
    return triple[1] in AXIOM_PREDICATES or (triple[2] in AXIOM_CLASSES and triple[1] == RDF.type)


def is_idle(facts: Facts, anchor: Term, predicate: Term) -> bool:
    """Whether an axiom's one rule has nothing to work on. Its anchor is loaded anyway when it gets something."""
    if predicate in _ABOUT_A_PROPERTY:
        return facts[anchor].is_empty()
    return predicate == RDFS.subClassOf and not facts[RDF.type].subjects[anchor]


def list_owners(facts: Facts, cell: Term, walked: set[Term]) -> Iterator[Term]:
    """The anchors whose lists hold this cell, unless they were found through the cells already `walked`."""
    queue = [cell]
    while queue:
        if (cell := queue.pop()) not in walked:
            walked.add(cell)
            queue += facts[RDF.rest].subjects[cell]
            for predicate in LISTS:
                yield from tuple(facts[predicate].subjects[cell])


class Rulebook:
    """It can outlive one `Facts`, for as long as no axiom changes. Whoever changes one calls `load` before."""

    def __init__(self) -> None:
        self._anchors: dict[Term, set[Rule]] = {}
        # Dicts for sets, so that the order of the rules is repeatable.
        self._by_body: defaultdict[Key, dict[tuple[Rule, int], None]] = defaultdict(dict)
        self._by_head: defaultdict[Key, dict[Rule, None]] = defaultdict(dict)
        self._known: set[tuple[Term, bool]] = set()
        self._has_admins_rules = False
        self._file((*RULES, TAGS_FOLLOW, *ALIGNMENT_RULES))
        self._by_body[KGL.copiedFrom][PROPERTIES_FOLLOW, 0] = None

    def _file(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            for place, atom in enumerate(rule.body[: len(rule.body) - rule.passive]):
                self._by_body[key_of(atom)][rule, place] = None
            if rule.head:
                self._by_head[key_of(rule.head)][rule] = None

    def load(self, facts: Facts, anchor: Term) -> set[Rule]:
        rules = self._anchors.get(anchor)
        if rules is None:
            rules = self._anchors[anchor] = set(specialise(facts, anchor))
            self._file(rules)
        return rules

    def is_loaded(self, anchor: Term) -> bool:
        return anchor in self._anchors

    def refresh(self, facts: Facts, anchor: Term) -> set[Rule]:
        """Make an anchor's rules again after its axioms changed. Gives those that are new."""
        old, now = self._anchors[anchor], set(specialise(facts, anchor))
        for rule in old - now:
            for place, atom in enumerate(rule.body):
                self._by_body[key_of(atom)].pop((rule, place), None)
            if rule.head:
                del self._by_head[key_of(rule.head)][rule]
        new = now - old
        self._anchors[anchor] = now
        self._file(new)
        return new

    def admins_rules(self, facts: Facts) -> list[Rule]:
        """They are few, so all are loaded at once. One that comes later is loaded as any new axiom is."""
        self._has_admins_rules = True
        anchors = sorted({anchor for anchor, _ in facts[KGL.ruleClause].pairs()})
        return [rule for anchor in anchors for rule in self.load(facts, anchor)]

    def _load_mentions(self, facts: Facts, key: Key, *, in_heads: bool) -> None:
        if not self._has_admins_rules:
            self.admins_rules(facts)
        term = key[1] if isinstance(key, tuple) else key
        if term is None or (term, in_heads) in self._known:
            return
        if term in PROP:
            self._by_body[term][PROPERTIES_FOLLOW, 1] = self._by_head[term][PROPERTIES_FOLLOW] = None
        anchors, walked = {term}, set[Term]()
        for predicate in IN_HEADS if in_heads else IN_BODIES:
            anchors.update(each for each in facts[predicate].subjects[term] if not is_idle(facts, each, predicate))
        if term == OWL.sameAs:
            anchors.update(_unnamed_sources(facts, in_heads=in_heads))
        for cell in tuple(facts[RDF.first].subjects[term]):
            anchors.update(list_owners(facts, cell, walked))
        for anchor in sorted(anchors):
            self.load(facts, anchor)
        self._known.add((term, in_heads))

    def started_by(self, facts: Facts, key: Key) -> list[tuple[Rule, int]]:
        """The rules with a body atom that is filed under this key, and that atom's place."""
        self._load_mentions(facts, key, in_heads=False)
        return list(self._by_body.get(key, ()))

    def concluding(self, facts: Facts, triple: Triple) -> list[Rule]:
        """The rules whose heads may give this triple."""
        s, p, o = triple
        keys: list[Key] = [(p, o), p, None] if p == RDF.type else [p, None]
        for key in keys:
            self._load_mentions(facts, key, in_heads=True)
        if p == RDFS.subClassOf:  # by scm-int and scm-uni
            for anchor, predicate in ((s, OWL.intersectionOf), (o, OWL.unionOf)):
                if facts[predicate].objects[anchor]:
                    self.load(facts, anchor)
        return [rule for key in keys for rule in self._by_head.get(key, ())]


def _unnamed_sources(facts: Facts, *, in_heads: bool) -> Iterator[Term]:
    """The anchors whose rules use owl:sameAs without their axioms naming it."""
    for kind in (OWL.FunctionalProperty, OWL.InverseFunctionalProperty) if in_heads else (OWL.AllDifferent,):
        yield from facts[RDF.type].subjects[kind]
    for predicate in (OWL.hasKey, OWL.maxCardinality, OWL.maxQualifiedCardinality) if in_heads else ():
        yield from (anchor for anchor, _ in facts[predicate].pairs())
