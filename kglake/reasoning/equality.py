"""Applies the rules eq-sym, eq-trans, eq-rep-s and eq-rep-o to a whole group of equal resources at once.

Joined triple by triple, they find each conclusion once for every member of the group. Proofs still use the rules.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from functools import cache

from kglake.reasoning.facts import Facts
from kglake.store.terms import Term, Triple, is_literal
from kglake.store.view import reachable
from kglake.store.vocabulary import OWL

# The subjects, a predicate and the objects: it holds between each of the first and each of the last.
_Block = tuple[Iterable[Term], Term, Set[Term]]
# For fewer objects than this, testing each is cheaper than reading all that the subject has.
_FEW = 5


def by_equality(facts: Facts, triples: Collection[Triple], *, new: bool) -> Iterator[list[Triple]]:
    """What the rules give from these triples, which hold. With `new`, most of what holds already is left out.

    For an equality it gives all that its group shares. Facts may be added while the results are read.
    """
    if facts[OWL.sameAs].is_empty():
        return
    for blocks in (_of_groups, _of_members):
        for subjects, p, objects in blocks(facts, triples):
            known = facts[p].objects
            for s in subjects:
                yield [(s, p, o) for o in (objects - known[s] if new and len(objects) >= _FEW else objects)]


def _of_groups(facts: Facts, triples: Collection[Triple]) -> Iterator[_Block]:
    """For the groups that the equalities among the triples are in. Other rules join those who equal one literal."""
    same, done = facts[OWL.sameAs], set[Term]()
    for start in dict.fromkeys(s for s, p, _ in triples if p == OWL.sameAs):
        if start in done:
            continue
        group = reachable([start], lambda it: () if is_literal(it) else {*same.objects[it], *same.subjects[it]})
        members = [each for each in group if not is_literal(each)]
        done.update(members)
        yield members, OWL.sameAs, group
        for of_subject in (True, False):
            ends = defaultdict[Term, set[Term]](set)
            for member in members:
                for p in facts.predicates(member, of_subject=of_subject) - {OWL.sameAs}:
                    ends[p] |= (facts[p].objects if of_subject else facts[p].subjects)[member]
            for p, others in ends.items():
                yield (members, p, others) if of_subject else (others, p, group)


def _of_members(facts: Facts, triples: Collection[Triple]) -> Iterator[_Block]:
    """For the other triples, whose subject or object is in a group."""
    same, groups = facts[OWL.sameAs], dict[frozenset[Term], frozenset[Term]]()

    @cache
    def group_of(term: Term) -> frozenset[Term] | None:
        """All members give the same object, so that it is quick as a key."""
        if is_literal(term) or not (others := same.objects[term]):
            return None
        return groups.setdefault(group := frozenset({term, *others}), group)

    objects, subjects = (defaultdict[tuple[frozenset[Term], Term], set[Term]](set) for _ in range(2))
    for s, p, o in triples:
        if p != OWL.sameAs:
            if group := group_of(s):
                objects[group, p].add(o)
            if group := group_of(o):
                subjects[group, p].add(s)
    yield from (([each for each in group if not is_literal(each)], p, ends) for (group, p), ends in objects.items())
    yield from ((ends, p, group) for (group, p), ends in subjects.items())
