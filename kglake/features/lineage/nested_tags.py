"""The rule by which a tag that is assigned to a struct, a list or a map covers the fields inside it.

A tag that such a field inherits is left to its edges, which say which of its members the values reach.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from kglake.reasoning.facts import Facts
from kglake.reasoning.propagation import Stops
from kglake.reasoning.reasoner import stops_in
from kglake.reasoning.rule import Rule
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, inferred_graph
from kglake.store.members import Members, is_field, may_be_member
from kglake.store.terms import Pair, Term, Triple
from kglake.store.vocabulary import KGL, RDFS

MEANINGS = {"member-tag": "a tag that is assigned to a nested field covers its members"}
_RULE = Rule("member-tag", (Term("?member"), KGL.effectiveTag, Term("?tag")), ())
_NAMES = (KGL.name, RDFS.label)
_READ = frozenset({KGL.tag, KGL.hasField, KGL.placeholderIn, *_NAMES})


def _covering(
    members: Members, tags_of: Callable[[Term], list[Term]], stops: Stops, member: Term
) -> Iterator[tuple[Triple, Triple]]:
    """Each triple, with its premise. Where a tag is stopped, those above it still pass."""
    for holder in members.around(member):
        for tag in tags_of(holder):
            passing = [each for each in stops.with_broader(tag) if not stops.stop_at(member, each)]
            for each in [tag] if tag in passing else passing:
                yield (member, KGL.effectiveTag, each), (holder, KGL.tag, tag)


def given_by(asserted: Collection[Triple]) -> set[Triple]:
    objects, subjects = defaultdict[Pair, list[Term]](list), defaultdict[Pair, list[Term]](list)
    fields = {s for s, p, _ in asserted if p in _NAMES and may_be_member(s)}
    for s, p, o in asserted if fields else ():
        if p in _READ:
            objects[s, p].append(o)
            subjects[p, o].append(s)
    members, stops = Members(lambda s, p: objects[s, p], lambda p, o: subjects[p, o]), Stops.among(asserted)
    return {it for each in fields for it, _ in _covering(members, lambda s: objects[s, KGL.tag], stops, each)}


def derivations(facts: Facts, triple: Triple) -> Iterator[tuple[Rule, tuple[Triple, ...]]]:
    if triple[1] == KGL.effectiveTag and may_be_member(triple[0]):
        members = Members(lambda s, p: list(facts[p].objects[s]), lambda p, o: list(facts[p].subjects[o]))
        found = _covering(members, lambda s: list(facts[KGL.tag].objects[s]), facts.stops, triple[0])
        yield from ((_RULE, (premise,)) for each, premise in found if each == triple)


class Upkeep:
    """What a draft changes: for the members of the fields that it tags or untags, and of the tables that it alters."""

    def __init__(self, draft: Draft, graph: Term, added: Collection[Triple], removed: Collection[Triple]) -> None:
        self._view, self._graph, self._added = Asserted(draft), graph, added
        self._members, self._stops = Members.of(draft, graph), stops_in(draft, graph)
        self._wanted: dict[Term, set[Triple]] = {}
        self.gone: list[Triple] = []
        self._is_idle = not draft.base.has(p=KGL.tag, g=graph) and all(p != KGL.tag for _, p, _ in added)
        if self._is_idle:
            return
        before = Members.of(draft.base, graph) if removed else self._members
        doubted = set(filter(may_be_member, self._stops.affected([*added, *removed])))
        for side, members in ((added, self._members), (removed, before)):
            holders = {s if p == KGL.hasField else o for s, p, o in side if p in (KGL.hasField, KGL.placeholderIn)}
            doubted.update(*map(members.near, holders), *map(members.inside, {s for s, p, _ in side if p == KGL.tag}))
        for renamed in {s for s, p, _ in removed if p in _NAMES and is_field(s)}:
            doubted.update(before.inside(renamed), self._members.inside(renamed), filter(may_be_member, [renamed]))
        for member in doubted:
            inferred = draft.match(member, KGL.effectiveTag, None, inferred_graph(graph))
            self.gone += {quad[:3] for quad in inferred} - self._judge(member)

    def _judge(self, member: Term) -> set[Triple]:
        found = _covering(self._members, lambda s: self._view.objects(s, KGL.tag, self._graph), self._stops, member)
        self._wanted[member] = {triple for triple, _ in found}
        return self._wanted[member]

    def missing(self, facts: Facts) -> list[Triple]:
        """What is to be added, once the removals are done. Those may have taken what this rule gives as well."""
        if self._is_idle:
            return []
        for member in {s for s, p, _ in facts.removed if p == KGL.effectiveTag and may_be_member(s)}:
            self._judge(member)
        wanted = set[Triple]().union(*self._wanted.values())
        return [each for each in wanted.difference(self._added if wanted else ()) if not facts.has(each)]
