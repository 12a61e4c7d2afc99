"""Finds a proof of a triple: the rules that give it, down to asserted triples. None is stored; each is searched for."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count, islice

from kglake.reasoning.axiom_rules import LISTS
from kglake.reasoning.clauses import NAMED, RULE, name_of
from kglake.reasoning.closure import Closure
from kglake.reasoning.facts import Facts
from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import KGL, RDF, shorten

# Breadth first gives the shortest proofs. After this many triples depth first takes over, which suits long chains.
_BREADTH = 200
_LIST_SHOWN = 12


@dataclass(frozen=True)
class Derivation:
    """`cells` are the triples that make up the lists in the premises."""

    rule: str
    premises: tuple[Triple, ...]
    cells: frozenset[Triple]


class Prover:
    """An AND-OR search backwards from the goal. A triple counts as proved only once all of some rule's premises are,
    so no proof is circular."""

    def __init__(self, closure: Closure, is_asserted: Callable[[Triple], bool]) -> None:
        self._closure, self._is_asserted = closure, is_asserted

    def is_given(self, triple: Triple) -> bool:
        return triple[0][0] == '"' or self._is_asserted(triple) or self._closure.facts.is_built_in(triple)

    def prove(self, goal: Triple, most: int | None = None) -> dict[Triple, Derivation] | None:
        """How the goal, and each inferred triple that it needs, follows from others. Looks at up to `most` triples."""
        proved: dict[Triple, Derivation] = {}
        given: dict[Triple, bool] = {goal: False}
        waiting: defaultdict[Triple, list[tuple[Triple, Derivation, set[Triple]]]] = defaultdict(list)
        expanded: set[Triple] = set()
        order = count()
        queue = [(0, 0, next(order), goal)]

        def settle(triple: Triple, derivation: Derivation) -> None:
            ready = [(triple, derivation)]
            for triple, derivation in ready:  # grows as it is walked
                if triple not in proved:
                    proved[triple] = derivation
                    for conclusion, pending, missing in waiting.pop(triple, ()):
                        missing.discard(triple)
                        if not missing:
                            ready.append((conclusion, pending))

        def is_open(triple: Triple) -> bool:
            if triple not in given:
                given[triple] = self.is_given(triple)
            return not given[triple] and triple not in proved

        while queue and goal not in proved and (most is None or len(expanded) < most):
            _, depth, _, triple = heapq.heappop(queue)
            if triple in expanded or triple in proved:
                continue
            expanded.add(triple)
            depth = abs(depth) + 1
            for rule, body in self._closure.derivations(triple):
                derivation = Derivation(rule.name, (*body, *rule.axioms), rule.cells)
                missing = set(filter(is_open, (*derivation.premises, *rule.cells)))
                if not missing:
                    settle(triple, derivation)
                    break
                for premise in sorted(missing) if triple not in missing else ():
                    waiting[premise].append((triple, derivation, missing))
                    rank = depth if len(expanded) < _BREADTH else -depth
                    heapq.heappush(queue, (len(missing), rank, next(order), premise))
        return proved if goal in proved else None

    def causes(self, triples: Iterable[Triple]) -> list[Triple]:
        """The asserted triples that these rest on."""
        found: dict[Triple, None] = {}
        for triple in triples:
            proof = {} if self.is_given(triple) else self.prove(triple, most=5000) or {}
            queue, seen = [triple], {triple}
            for each in queue:  # grows as it is walked
                if each in proof:
                    queue += [premise for premise in proof[each].premises if premise not in seen]
                    seen.update(proof[each].premises)
                elif each[0][0] != '"':
                    found[each] = None
        return list(found)


def spell(facts: Facts, triple: Triple) -> str:
    """A triple for people to read, with an axiom's list written out."""
    s, p, o = triple
    if s in RULE and p == KGL.ruleClause:
        return f"the {NAMED}{name_of(s)}"
    if s in RULE and p in RDF and p != RDF.type:
        return f"the {NAMED}{name_of(s)} names {_brief(o)}"
    value = f"( {' '.join(_items(facts, o))} )" if p in LISTS and facts[RDF.first].objects[o] else _brief(o)
    return f"{_brief(s)} {'a' if p == RDF.type else _brief(p)} {value}"


def _brief(term: Term) -> str:
    text = shorten(term)
    return text if len(text) <= 200 else text[:199] + "…"


def _items(facts: Facts, cell: Term) -> list[str]:
    def walk(cell: Term) -> Iterable[str]:
        while items := facts[RDF.first].objects[cell]:
            yield _brief(min(items))
            cell = min(facts[RDF.rest].objects[cell], default=RDF.nil)
            if cell == RDF.nil:
                return

    items = list(islice(walk(cell), _LIST_SHOWN + 1))
    return items if len(items) <= _LIST_SHOWN else [*items[:-1], "…"]
