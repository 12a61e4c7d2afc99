"""The rule by which a failed check puts at risk whatever is made from its table or field.

A fault of a whole table, such as a late load, passes along every edge. A fault of one field passes along the edges of
that field, and along an edge between tables only as far as their fields' lineage is not known.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from typing import TypeAlias

from kglake.model.checks import CHECK, FAILED
from kglake.reasoning.facts import Facts
from kglake.reasoning.rule import Rule
from kglake.store.draft import Draft
from kglake.store.lookups import Lookup, LookupReader
from kglake.store.marks import inferred_graph
from kglake.store.members import is_field
from kglake.store.terms import Pair, Term, Triple
from kglake.store.view import reachable
from kglake.store.vocabulary import DQV, KGL, PLAN, PROV, RDF, RUN

MEANINGS = {
    "failed-check": "a check that has failed and is not muted makes its table and its field fail",
    "risk-within": "the fields of what fails are at risk",
    "risk-around": "what has a field that fails or is at risk is at risk",
    "risk-lineage": "what is made from something that fails or is at risk is at risk, with its fields",
    "risk-untraced": "a field whose own lineage is not known is at risk from all that its table is made from",
}
_RULES = {name: Rule(name, (Term("?resource"), KGL.atRiskFrom, Term("?result")), ()) for name in MEANINGS}
_CONCLUDED = (KGL.failsCheck, KGL.atRiskFrom)
_CHECKED = (DQV.computedOn, KGL.checkedField)
_EDGES = (KGL.derivedFrom, KGL.influencedBy)
_OF_A_RESULT = frozenset({KGL.checkStatus, KGL.mutedBy, *_CHECKED})
_OF_LINEAGE = frozenset({*_EDGES, PROV.wasDerivedFrom, KGL.hasField, KGL.placeholderIn, KGL.output, RDF.type})
# Beyond this many changes to lineage, following each finding again is cheaper than asking which they concern.
_MANY_CHANGES = 500

# A triple, the rule that gives it, and its premises. The first premise is the step before.
Step: TypeAlias = tuple[Triple, str, tuple[Triple, ...]]


class Risks(LookupReader):
    """Good for as long as the triples that it reads do not change."""

    def __init__(self, objects: Lookup, subjects: Lookup) -> None:
        super().__init__(
            cache(lambda s, p: sorted(each for each in objects(s, p) if p in _OF_A_RESULT or each[0] != '"')),
            cache(lambda p, o: sorted(subjects(p, o))),
        )
        self._traced_tables = cache(self._traced_tables_of)

    def _members(self, holder: Term) -> list[tuple[Term, Triple]]:
        fields = [(each, (holder, KGL.hasField, each)) for each in self._objects(holder, KGL.hasField)]
        return fields + [(it, (it, KGL.placeholderIn, holder)) for it in self._subjects(KGL.placeholderIn, holder)]

    def _holders(self, field: Term) -> list[tuple[Term, Triple]]:
        holders = [(each, (each, KGL.hasField, field)) for each in self._subjects(KGL.hasField, field)]
        return holders + [(it, (field, KGL.placeholderIn, it)) for it in self._objects(field, KGL.placeholderIn)]

    def around(self, end: Term) -> set[Term]:
        """It and all that holds it."""
        return reachable([end], lambda each: [holder for holder, _ in self._holders(each)])

    def sources(self, end: Term) -> list[Term]:
        return [each for edge in _EDGES for each in self._objects(end, edge)]

    def made_from(self, source: Term) -> Iterator[Triple]:
        """`prov:wasDerivedFrom` is how a run says which files went into a model."""
        for edge in _EDGES if is_field(source) else (*_EDGES, PROV.wasDerivedFrom):
            yield from ((each, edge, source) for each in self._subjects(edge, source) if each != source)

    def _traced_tables_of(self, table: Term) -> set[Term]:
        """Those from whose fields its own are known to come."""
        fields = [each for each, _ in self._members(table)]
        first = [each for field in fields for each in self.sources(field)]
        ends = reachable(first, lambda each: self.sources(each) if each in PLAN else ())
        return {holder for each in ends for holder in self.around(each) - {each}}

    def _is_untraced(self, field: Term) -> bool:
        """A step that makes it from nothing, as for a constant, is lineage too."""
        return not self.sources(field) and not self._subjects(KGL.output, field)

    def steps(self, result: Term) -> Iterator[Step]:
        """All that follows from one result, the nearest first."""
        if result not in CHECK or FAILED not in self._objects(result, KGL.checkStatus):
            return
        if self._objects(result, KGL.mutedBy):
            return
        reached: dict[Term, Triple] = {}
        queue, filled = list[Term](), set[Term]()

        def reach(end: Term, rule: str, premises: tuple[Triple, ...]) -> Iterator[Step]:
            if end not in reached and end[0] != '"':
                reached[end] = end, KGL.failsCheck if rule == "failed-check" else KGL.atRiskFrom, result
                queue.append(end)
                yield reached[end], rule, premises

        def fill(end: Term, rule: str, premises: tuple[Triple, ...]) -> Iterator[Step]:
            inside = [(end, premises)]
            for each, because in inside:  # grows as it is walked
                yield from reach(each, rule, because)
                if each not in filled and each not in PLAN:
                    filled.add(each)
                    inside += [(member, (*because, link)) for member, link in self._members(each)]

        tables, fields = (self._objects(result, each) for each in _CHECKED)
        for link, ends in ((KGL.checkedField, fields), (DQV.computedOn, tables)):
            # What is gone has no triples, unless something is still made from it.
            for end in (each for each in ends if self._objects(each, RDF.type) or any(self.made_from(each))):
                yield from reach(end, "failed-check", ((result, KGL.checkStatus, FAILED), (result, link, end)))
        for end in filter(reached.__contains__, fields or tables):
            yield from fill(end, "risk-within", (reached[end],))
        for here in queue:  # grows as it is walked
            for holder, held in self._holders(here) if here not in PLAN else ():
                yield from reach(holder, "risk-around", (reached[here], held))
            for edge in self.made_from(here):
                if not fields or is_field(here) or here in PLAN or here not in self._traced_tables(edge[0]):
                    yield from fill(edge[0], "risk-lineage", (reached[here], edge))
                    continue
                for field, held in self._members(edge[0]):
                    if self._is_untraced(field):
                        yield from fill(field, "risk-untraced", (reached[here], edge, held))

    def way_to(self, end: Term, result: Term) -> list[Term]:
        """The tables and fields by which a result reaches it, starting at what failed."""
        before: dict[Term, Term] = {}
        for (reached, _, _), _, premises in self.steps(result):
            before[reached] = premises[0][0]
            if reached == end:
                break
        way = [end] if end in before else []
        while way and before[way[-1]] != result:
            way.append(before[way[-1]])
        return way[::-1]


def given_by(asserted: Collection[Triple]) -> set[Triple]:
    failed = [s for s, p, o in asserted if o == FAILED and p == KGL.checkStatus]
    objects, subjects = defaultdict[Pair, list[Term]](list), defaultdict[Pair, list[Term]](list)
    for s, p, o in asserted if failed else ():
        if p in _OF_LINEAGE or p in _OF_A_RESULT:
            objects[s, p].append(o)
            subjects[p, o].append(s)
    risks = Risks(lambda s, p: objects[s, p], lambda p, o: subjects[p, o])
    return {triple for each in failed for triple, _, _ in risks.steps(each)}


def derivations(facts: Facts, triple: Triple) -> Iterator[tuple[Rule, tuple[Triple, ...]]]:
    if triple[1] in _CONCLUDED:
        risks = Risks(lambda s, p: list(facts[p].objects[s]), lambda p, o: list(facts[p].subjects[o]))
        if step := next((each for each in risks.steps(triple[2]) if each[0] == triple), None):
            yield _RULES[step[1]], step[2]


class Upkeep:
    """Follows each result again that a draft changes, or whose reach it may change."""

    def __init__(self, draft: Draft, graph: Term, added: Collection[Triple], removed: Collection[Triple]) -> None:
        self._draft, self._graph, self._added = draft, graph, added
        self._risks, self._wanted = Risks.of(draft, graph), set[Triple]()
        self.gone: list[Triple] = []
        has_any, changes = draft.base.has(None, KGL.checkStatus, FAILED, graph), (added, removed)
        results = {s for side in changes for s, p, _ in side if p in _OF_A_RESULT}
        if has_any:
            results |= self._reaching(
                [each for side in changes for each in side if each[1] in _OF_LINEAGE and each[0] not in RUN]
            )
        # One that a person asserted and now takes back may still follow.
        results.update(o for _, p, o in removed if p in _CONCLUDED)
        for result in results:
            self._wanted |= (wanted := {triple for triple, _, _ in self._risks.steps(result)})
            stored = (draft.match(None, each, result, inferred_graph(graph)) for each in _CONCLUDED if has_any)
            self.gone += {quad[:3] for quads in stored for quad in quads} - wanted

    def _reaching(self, changes: list[Triple]) -> set[Term]:
        """The results that reach the tables of these triples, or the tables that those are made from."""
        base, graph, risks = self._draft.base, self._graph, self._risks
        if len(changes) > _MANY_CHANGES:
            return set(base.subjects(KGL.checkStatus, FAILED, graph))
        ends = {end for s, p, o in changes for end in ((s,) if p == RDF.type else (s, o)) if end[0] != '"'}
        ends = reachable(ends, lambda each: [edge[0] for edge in risks.made_from(each)] if each in PLAN else ())
        ends.update(*map(risks.around, [each for each in ends if each not in PLAN]))
        tables = [each for each in ends if not is_field(each) and each not in PLAN]
        ends.update(*map(risks.sources, tables), *(base.objects(each, PROV.wasDerivedFrom, graph) for each in tables))
        own = (result for end in ends for p in _CHECKED for result in base.subjects(p, end, graph))
        failed = {result for result in own if base.has(result, KGL.checkStatus, FAILED, graph)}
        return failed.union(*(base.objects(end, KGL.atRiskFrom, graph) for end in ends))

    def missing(self, facts: Facts) -> list[Triple]:
        return [each for each in self._wanted.difference(self._added if self._wanted else ()) if not facts.has(each)]
