"""Keeps one graph closed under the rules as triples come and go.

Additions are propagated semi-naively. Removals use delete and rederive (Gupta, Mumick and Subrahmanian, 1993), except
that a triple which follows in one step from asserted triples that stay is never deleted in the first place.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from kglake.reasoning.alignment import ALIGNMENT_RULES
from kglake.reasoning.axiom_rules import AXIOM_CLASSES, AXIOM_PREDICATES
from kglake.reasoning.clauses import NAMED
from kglake.reasoning.equality import by_equality
from kglake.reasoning.facts import Facts
from kglake.reasoning.feature_rules import feature_rules
from kglake.reasoning.fixed_rules import EQUALITY_RULES
from kglake.reasoning.join import Entry, Joiner
from kglake.reasoning.overruns import Meter
from kglake.reasoning.propagation import LINEAGE_RULES
from kglake.reasoning.rule import Key, Rule, key_of
from kglake.reasoning.rulebook import CELL_PREDICATES, Rulebook, is_axiom, is_idle, list_owners
from kglake.reasoning.trivia import is_storable, merges_catalog
from kglake.settings import Settings
from kglake.store.load_memory import too_large
from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS

MOST_CLASHES = 1000
_MANY_EQUALS = 16
_SCHEMA = AXIOM_PREDICATES | CELL_PREDICATES


@dataclass(frozen=True)
class Clash:
    """Triples that cannot all be true, by this rule."""

    rule: str
    triples: tuple[Triple, ...]


def _unordered(triples: Iterable[Triple]) -> Iterator[Triple]:
    """With each equality one way round, so that its mirror image is not reported as well."""
    return ((min(s, o), p, max(s, o)) if p == OWL.sameAs else (s, p, o) for s, p, o in triples)


class TooWideError(Exception):
    """A removal reaches so much of the graph that starting over is quicker."""


class Closure:
    def __init__(self, facts: Facts, rulebook: Rulebook, settings: Settings) -> None:
        self.facts, self._rulebook, self._settings = facts, rulebook, settings
        too_slow = settings.passed("inference_seconds", "Nothing was stored: inference took more than {} s")
        self.meter = Meter(facts, settings)
        self.joiner = Joiner(facts, settings.inference_seconds, too_slow, self.meter.check_time)
        self.clashes: dict[frozenset[Triple], Clash] = {}
        self.changed_axioms = False
        self._stale: set[Term] = set()
        self._walked: set[Term] = set()
        self._agenda: list[Triple] = []
        self._room = self.most_inferred = float("inf")
        self._is_memory_short = False

    def takes_part(self, triple: Triple) -> bool:
        """Whether asserting or retracting the triple changes what the rules see."""
        return not self.facts.is_built_in(triple) and not (triple[1] == OWL.sameAs and merges_catalog(*triple[::2]))

    def _firings(self, triples: Iterable[Triple]) -> Iterator[tuple[Rule, int, list[Triple]]]:
        groups: dict[Key, list[Triple]] = defaultdict(list)
        for triple in triples:
            groups[triple[1]].append(triple)
        if not self.facts[OWL.sameAs].is_empty():
            groups[None] = [triple for group in groups.values() for triple in group]
        for triple in groups.get(RDF.type, ()):
            groups[triple[1:]].append(triple)
        for key, group in groups.items():
            for rule, place in self._rulebook.started_by(self.facts, key):
                self.joiner.spend(len(group))
                yield rule, place, group

    def _copies(self, triples: Collection[Triple], *, new: bool) -> Iterator[Triple]:
        for some in by_equality(self.facts, triples, new=new):
            self.joiner.spend(1 + len(some))
            yield from some

    def derivations(self, triple: Triple) -> Iterator[tuple[Rule, tuple[Triple, ...]]]:
        """Each rule that gives the triple in one step, with the triples of its body."""
        for each in feature_rules():
            yield from each.derivations(self.facts, triple)
        for rule in self._rulebook.concluding(self.facts, triple):
            for body in self.joiner.derivations(rule, "head", [triple]):
                yield rule, body

    def beyond_owl(self) -> set[Triple]:
        """What the rules of alignment and admins' rules give in one step."""
        rules = [*ALIGNMENT_RULES, *(rule for rule in self._rulebook.admins_rules(self.facts) if rule.head)]
        return {head for rule in rules for head in self.joiner.conclusions(rule, "all", new=False) if is_storable(head)}

    def _note_axiom(self, triple: Triple) -> None:
        """Before the triple comes or goes: have the rules that it affects made again afterwards."""
        if not self._rulebook.is_loaded(triple[0]) and is_idle(self.facts, triple[0], triple[1]):
            self.changed_axioms = True
            return
        is_cell = triple[1] in CELL_PREDICATES
        for anchor in list_owners(self.facts, triple[0], self._walked) if is_cell else (triple[0],):
            if anchor not in self._stale:
                self.changed_axioms = True
                self._rulebook.load(self.facts, anchor)
                self._stale.add(anchor)

    def _refresh(self) -> list[Rule]:
        stale, self._stale, self._walked = self._stale, set(), set()
        return [rule for anchor in stale for rule in self._rulebook.refresh(self.facts, anchor)]

    def _insert(self, triples: Iterable[Triple], *, asserted: bool = False) -> None:
        facts, agenda, type_of = self.facts, self._agenda, RDF.type
        for triple in triples:
            s, p, o = triple
            if triple not in facts.added if asserted else not facts[p].has(s, o) and is_storable(triple):
                if p in _SCHEMA or (o in AXIOM_CLASSES and p == type_of):
                    self._note_axiom(triple)
                facts.add(triple)
                agenda.append(triple)
                if len(facts.added) > self._room:
                    if self._is_memory_short:
                        raise too_large(self._settings)
                    self.meter.blame()
                    what = "Nothing was stored: this would infer more than {} triples. Look for a long chain of a "
                    what += "transitive property, much owl:sameAs, or a rule that pairs many resources"
                    raise self._settings.passed("inference_triples", what)

    def _fire(self, rule: Rule, entry: Entry, given: Iterable[Triple] = ()) -> None:
        if rule.name.startswith(NAMED):
            with self.meter.running(rule):
                self._insert(self.joiner.conclusions(rule, entry, given, new=True))
        elif rule.head:
            self._insert(self.joiner.conclusions(rule, entry, given, new=True))
        elif len(self.clashes) < MOST_CLASHES:
            for body in self.joiner.derivations(rule, entry, given):
                triples = tuple(dict.fromkeys((*body, *rule.axioms)))
                if not (self.facts.added.isdisjoint(triples) and self.facts.added.isdisjoint(rule.cells)):
                    self.clashes.setdefault(frozenset(_unordered(triples)), Clash(rule.name, triples))
                    if len(self.clashes) == MOST_CLASHES:
                        return

    def add(self, asserted: Collection[Triple], unstopped: Collection[Term] = ()) -> None:
        """Add asserted triples that the store lacks, and all that follows.

        The limit grows with them, so that it stops only explosions. `unstopped` are fields that may inherit more now.
        """
        allowed = self._settings.inference_triples + 2 * len(asserted)
        self._room, self._is_memory_short = (
            len(asserted) + min(allowed, self.most_inferred),
            self.most_inferred < allowed,
        )
        by_predicate: dict[Term, list[Triple]] = defaultdict(list)
        for triple in asserted:
            by_predicate[triple[1]].append(triple)
        for p, triples in by_predicate.items():
            if p in self.facts or p in _SCHEMA or p in (RDF.type, OWL.sameAs) or self.facts.has_built_in(p):
                self._insert(filter(self.takes_part, triples), asserted=True)
            else:
                self.facts.add_all(p, triples)
                self._agenda += triples
        for rule in LINEAGE_RULES if unstopped else ():
            edge = rule.body[0][1]
            self._fire(
                rule, 0, [(field, edge, source) for field in unstopped for source in self.facts[edge].objects[field]]
            )
        while self._agenda or self._stale:
            if self._agenda:
                agenda, self._agenda = self._agenda, []
                self._insert(self._copies(agenda, new=True))
                for rule, place, group in self._firings(agenda):
                    self._fire(rule, place, group)
            else:
                for rule in self._refresh():
                    self._fire(rule, "all")

    def remove(
        self, retracted: Iterable[Triple], is_asserted: Callable[[Triple], bool], is_wide: Callable[[int], bool]
    ) -> None:
        """Remove what no longer follows. `add` must come next, to propagate what was derived again.

        `is_asserted` judges triples that hold now, by the state after the change.
        `is_wide` says when so many deletions are too many.
        """
        doomed = self._doomed(set(filter(self.takes_part, retracted)), is_asserted, is_wide)
        for triple in doomed:
            if is_axiom(triple) or triple[1] in CELL_PREDICATES:
                self._note_axiom(triple)
        for triple in doomed:
            self.facts.remove(triple)
        for rule in self._refresh():  # a shortened list makes new rules
            self._fire(rule, "all")
        self._rederive(doomed)

    def _rederive(self, doomed: set[Triple]) -> None:
        candidates: dict[Rule, list[Triple]] = defaultdict(list)
        kinds: dict[object, list[Triple]] = defaultdict(list)
        for triple in doomed:  # those of one kind can come from the same rules
            kinds[triple if triple[1] == RDFS.subClassOf else key_of(triple)].append(triple)
        for group in kinds.values():
            for rule in self._rulebook.concluding(self.facts, group[0]):
                candidates[rule] += group
        # These are all found before any is put back, or each would be found again through every other.
        copies = (self.joiner.conclusions(it, "head", candidates.pop(it, ()), new=False) for it in EQUALITY_RULES)
        self._insert(set(chain.from_iterable(copies)))
        absent = self.facts.removed
        for rule, group in candidates.items():
            self._insert(self.joiner.conclusions(rule, "head", [each for each in group if each in absent], new=False))

    def _doomed(
        self, seeds: set[Triple], is_asserted: Callable[[Triple], bool], is_wide: Callable[[int], bool]
    ) -> set[Triple]:
        """Every triple that some derivation ties to the seeds, found while all of them still hold."""
        facts, doomed, judged, walked = self.facts, set(seeds), set(seeds), set[Term]()
        firm_lists: dict[frozenset[Triple], bool] = {}
        same = facts[OWL.sameAs]

        def is_firm(triple: Triple) -> bool:
            return triple[0][0] == '"' or facts.is_built_in(triple) or (triple not in seeds and is_asserted(triple))

        def stands(triple: Triple) -> bool:
            if triple[1] in (RDFS.domain, RDFS.range, KGL.effectiveTag, KGL.holdsTag):
                return False  # rederiving these together is cheaper than looking at each
            if not same.is_empty() and max(len(same.objects[end]) for end in triple[::2]) > _MANY_EQUALS:
                return False  # likewise
            rules = self._rulebook.concluding(facts, triple)
            # Those that only test come first, since the others may have to list a hub's neighbours.
            for rule in sorted(rules, key=lambda rule: rule.name != "cax-sco"):
                for body in self.joiner.derivations(rule, "head", [triple]):
                    if rule.cells not in firm_lists:
                        firm_lists[rule.cells] = all(map(is_firm, rule.cells))
                    if not (firm_lists[rule.cells] and all(map(is_firm, rule.axioms))):
                        break
                    if all(map(is_firm, body)):
                        return True
            return False

        def consequences(triples: list[Triple]) -> Iterator[Iterable[Triple]]:
            yield self._copies(triples, new=False)
            for rule, place, group in self._firings(triples):
                if rule.head:
                    yield self.joiner.conclusions(rule, place, group, new=False)
            for triple in triples:
                if triple[1] in CELL_PREDICATES:
                    owners = list_owners(facts, triple[0], walked)
                    lost = [rule for owner in owners for rule in self._rulebook.load(facts, owner) if rule.cells]
                elif is_axiom(triple) and not is_idle(facts, triple[0], triple[1]):
                    lost = [rule for rule in self._rulebook.load(facts, triple[0]) if triple in rule.axioms]
                else:
                    continue
                yield from (self.joiner.conclusions(rule, "all", new=False) for rule in lost if rule.head)

        if is_wide(len(seeds)):
            raise TooWideError
        agenda = list(seeds)
        while agenda:
            current, agenda = agenda, []
            for heads in consequences(current):
                for head in heads:
                    if head not in judged:
                        judged.add(head)
                        if is_storable(head) and facts.has(head) and not is_firm(head) and not stands(head):
                            doomed.add(head)
                            agenda.append(head)
                        if is_wide(len(judged)):
                            raise TooWideError
        return doomed
