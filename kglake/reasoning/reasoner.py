"""The inference step of the write path: brings the inferred triples of each reasoned graph up to a draft."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache

from kglake.errors import InvalidInputError
from kglake.reasoning import findings
from kglake.reasoning.built_in import closed_axioms, fingerprint, recompute
from kglake.reasoning.clauses import NAMED
from kglake.reasoning.closure import Closure, TooWideError
from kglake.reasoning.facts import Facts
from kglake.reasoning.feature_rules import feature_rules
from kglake.reasoning.overruns import OverrunError, is_relied_on, stop_rule, with_more_room
from kglake.reasoning.profile import idle_rules, outside_profile
from kglake.reasoning.proofs import Prover
from kglake.reasoning.propagation import READ_BY_FOLLOWS, READ_BY_STOPS, Stops
from kglake.reasoning.rulebook import Rulebook
from kglake.settings import Settings
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, inferred_graph, is_anonymous, marked_graph, named_predicate
from kglake.store.store import Store
from kglake.store.tag_hierarchy import stated_broader
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, Triple, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, PROP, RDF, SKOS, is_system_graph

_SHOWN = 10
# Deleting and rederiving a triple costs about as much as inferring this many from nothing.
_REDERIVATION_COST = 10
_TRIPLES_PER_TIME_LIMIT = 100_000


def reasoned_graphs(view: View) -> set[Term]:
    """The default graph, and the named graphs that opted in."""
    return {DEFAULT_GRAPH, *Asserted(view).subjects(RDF.type, KGL.ReasonedGraph)}


def assertion_test(view: View, graph: Term) -> Callable[[Triple], bool]:
    marks = inferred_graph(graph)

    @cache
    def is_asserted(triple: Triple) -> bool:
        s, p, o = triple
        return p[0] == "<" and not view.has(s, p, o, marks) and view.has(s, p, o, graph)

    return is_asserted


def stops_in(view: View, graph: Term) -> Stops:
    def asserted(subject: Term | None, predicate: Term) -> list[Pair]:
        if subject and predicate == SKOS.broader:
            return [(subject, each) for each in stated_broader(view, subject, graph)]
        return [(s, o) for s, _, o, _ in Asserted(view).match(subject, predicate, None, graph)]

    def may_have(predicate: Term) -> bool:
        if isinstance(view, Draft):  # whose own answer would read them all
            return view.finds(None, predicate, None, lambda quad: quad[3] == graph)
        return view.has(None, predicate, None, graph)

    return Stops(asserted, may_have)


def rule_behind(store: Store, triple: Triple) -> str | None:
    """The name of an admin's rule that gives a triple of the default graph in one step, if one does."""
    facts = Facts(store, DEFAULT_GRAPH, closed_axioms(), stops_in(store, DEFAULT_GRAPH))
    names = (rule.name for rule, _ in Closure(facts, Rulebook(), Settings()).derivations(triple))
    return min((name.removeprefix(NAMED) for name in names if name.startswith(NAMED)), default=None)


def _turned(base: Store, graph: Term, stops: Stops, changed: Iterable[Triple]) -> list[Term]:
    """The tags in use that begin or cease to follow lineage. A tag is in use whenever one under it is."""

    def in_use(tags: Iterable[Term]) -> list[Term]:
        return [each for each in tags if base.has(None, KGL.effectiveTag, each, graph)]

    touched = in_use({o if p == SKOS.narrower else s for s, p, o in changed if p in READ_BY_FOLLOWS})
    tags, before = reachable(touched, lambda it: in_use(base.subjects(SKOS.broader, it, graph))), stops_in(base, graph)
    return [each for each in tags if before.follows(each) != stops.follows(each)]


def _restopped(draft: Draft, graph: Term, facts: Facts, changed: list[Triple]) -> tuple[set[Term], list[Triple]]:
    """The fields whose stops changed and that have sources, and the inferred triples that they may have inherited."""
    edges = [facts[KGL.derivedFrom], facts[KGL.copiedFrom]]
    if all(each.is_empty() for each in edges):
        return set(), []
    fields = {field for field in facts.stops.affected(changed) if any(each.objects[field] for each in edges)}
    for tag in _turned(draft.base, graph, facts.stops, changed):
        fields.update(*(edges[0].subjects[each] for each in draft.base.subjects(KGL.effectiveTag, tag, graph)))
    marks = [mark for field in fields for mark in draft.match(field, g=inferred_graph(graph))]
    return fields, [(s, p, o) for s, p, o, _ in marks if p == KGL.effectiveTag or p in PROP]


def _unmarked(draft: Draft, graph: Term) -> Callable[[Triple], bool]:
    """Like `assertion_test`, for triples that are known to be stored."""
    marks = inferred_graph(graph)
    return cache(lambda triple: triple[1][0] == "<" and not draft.has(triple[0], triple[1], triple[2], marks))


def stored_form(triples: Collection[Triple], graph: Term) -> tuple[list[Quad], list[Quad]]:
    """Inferred triples as the quads in their graph, and as their marks."""
    marks = inferred_graph(graph)
    plain = [triple for triple in triples if triple[1][0] == "<"]
    anonymous = [(s, named_predicate(p), o, marks) for s, p, o in triples if p[0] == "_"]
    return [(s, p, o, graph) for s, p, o in plain], [(s, p, o, marks) for s, p, o in plain] + anonymous


class Reasoner:
    """One belongs to one open store, and remembers each graph's rules until an axiom changes."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rulebooks: dict[Term, Rulebook] = {}
        # A size that each graph was found to exceed. If it has shrunk since, a removal only takes the slower way.
        self._exceeds: defaultdict[Term, int] = defaultdict(int)

    def is_current(self, store: Store) -> bool:
        """Whether the stored inferences come from this release's rules and ontology."""
        return store.has(ONTOLOGY_GRAPH, KGL.reasonedWith, literal(fingerprint()), HISTORY_GRAPH)

    def infer(self, draft: Draft, *, afresh: bool = False) -> None:
        before, after = reasoned_graphs(draft.base), reasoned_graphs(draft)
        for graph in after - before:
            if graph[0] != "<" or is_system_graph(graph):
                raise InvalidInputError(f"{graph} is not a graph of yours, so it cannot be reasoned over.")
        added: dict[Term, list[Triple]] = defaultdict(list)
        removed: dict[Term, list[Triple]] = defaultdict(list)
        for side, by_graph in ((draft.added, added), (draft.removed, removed)):
            for quad in side:
                if quad[3] in after:
                    by_graph[quad[3]].append(quad[:3])
        # An inferred triple that is now asserted changes nothing, unless it stops something.
        endorsed: dict[Term, list[Triple]] = defaultdict(list)
        for s, p, o, marks in draft.removed:
            if (p in READ_BY_STOPS or p in PROP) and (marked := marked_graph(marks)) is not None:
                endorsed[marked].append((s, p, o))
        if not self.is_current(draft.base):
            afresh = True
            draft.remove(draft.match(ONTOLOGY_GRAPH, KGL.reasonedWith, None, HISTORY_GRAPH))
            draft.add([(ONTOLOGY_GRAPH, KGL.reasonedWith, literal(fingerprint()), HISTORY_GRAPH)])
        for graph in before - after:
            self._rulebooks.pop(graph, None)
            _replace_inferred(draft, graph, set())
        for graph in sorted(after):
            asked = [quad[:3] for quad in draft.asked_removals if quad[3] == graph]
            if afresh or graph not in before:
                closure, new = self._start_over(draft, graph, self._settings)
                _report(draft, graph, closure, added[graph] if graph in before else new, asked)
            elif added[graph] or removed[graph] or asked or endorsed[graph]:
                closure = self._keep_up_despite_rules(draft, graph, added[graph], removed[graph], endorsed[graph])
                _report(draft, graph, closure, added[graph], asked)
                closure.facts.release()

    def _start_over(self, draft: Draft, graph: Term, settings: Settings) -> tuple[Closure, list[Triple]]:
        self._rulebooks.pop(graph, None)
        asserted = [quad[:3] for quad in Asserted(draft).match(g=graph)]
        # What earlier commits inferred does not count against this one's limits.
        earlier = len(draft.match(g=inferred_graph(graph)))
        seconds = settings.inference_seconds * (1 + earlier / _TRIPLES_PER_TIME_LIMIT)
        closure = recompute(
            asserted,
            replace(settings, inference_triples=settings.inference_triples + earlier, inference_seconds=seconds),
            draft.most_inferred + earlier,
        )
        _replace_inferred(draft, graph, closure.facts.added.difference(asserted))
        return closure, asserted

    def _keep_up_despite_rules(
        self, draft: Draft, graph: Term, added: list[Triple], removed: list[Triple], endorsed: list[Triple]
    ) -> Closure:
        """A rule that outgrows the limits must not keep a scan out. Only the commit that brings it is refused."""
        settings = self._settings
        while True:
            try:
                return self._keep_up(draft, graph, added, removed, endorsed, settings)
            except OverrunError as overrun:
                if graph or any(triple[:2] == (overrun.rule, KGL.ruleClause) for triple in added):
                    raise
                if not is_relied_on(draft, overrun.rule):
                    removed = [*removed, *stop_rule(draft, overrun.rule)]
                elif settings is self._settings:
                    settings = with_more_room(draft, overrun.rule, settings)
                else:
                    raise

    def _keep_up(
        self,
        draft: Draft,
        graph: Term,
        added: list[Triple],
        removed: list[Triple],
        endorsed: list[Triple],
        settings: Settings,
    ) -> Closure:
        rulebook = self._rulebooks.pop(graph, None) or Rulebook()
        stops = stops_in(draft, graph)
        closure = Closure(Facts(draft.base, graph, closed_axioms(), stops), rulebook, settings)
        closure.meter.is_timed, closure.most_inferred = True, draft.most_inferred
        restopped, doubted = _restopped(draft, graph, closure.facts, [*added, *removed, *endorsed])
        upkeeps = [each.Upkeep(draft, graph, added, removed) for each in feature_rules()]
        doubted += [triple for each in upkeeps for triple in each.gone]
        next_look = 500

        def is_wide(touched: int) -> bool:
            nonlocal next_look
            if touched < next_look:
                return False
            next_look, size = touched * 2, touched * _REDERIVATION_COST
            if size > self._exceeds[graph] and draft.base.has_more_than(size, graph):
                self._exceeds[graph] = size
            return size > self._exceeds[graph]

        try:
            if removed or doubted:
                closure.remove([*removed, *doubted], _unmarked(draft, graph), is_wide)
        except TooWideError:
            closure, _ = self._start_over(draft, graph, settings)
            new = set(added)
            closure.clashes = {
                key: clash for key, clash in closure.clashes.items() if not new.isdisjoint(clash.triples)
            }
            return closure
        closure.add(added + [triple for each in upkeeps for triple in each.missing(closure.facts)], restopped)
        facts = closure.facts
        draft.remove_stored([quad for side in stored_form(facts.removed.difference(removed), graph) for quad in side])
        draft.add_new([quad for side in stored_form(facts.added.difference(added), graph) for quad in side])
        kept, marks = stored_form([t for t in removed if t not in facts.removed and closure.takes_part(t)], graph)
        draft.add(kept + marks)
        if not closure.changed_axioms:
            self._rulebooks[graph] = rulebook
        return closure


def _replace_inferred(draft: Draft, graph: Term, inferred: set[Triple]) -> None:
    old_marks = draft.match(g=inferred_graph(graph))
    old = {*old_marks, *((s, p, o, graph) for s, p, o, _ in old_marks if not is_anonymous(p))}
    new = {quad for side in stored_form(inferred, graph) for quad in side}
    draft.remove_stored(old - new)
    draft.add_new(new - old - draft.removed)
    draft.removed -= new


def _report(draft: Draft, graph: Term, closure: Closure, new: list[Triple], asked: list[Triple]) -> None:
    prover = Prover(closure, assertion_test(draft, graph))
    # As they were written: the store keeps "300"^^xsd:byte as a plain integer.
    written = [*new, *(quad[:3] for quad in draft.respelled if quad[3] == graph)]
    clashes = findings.inconsistencies(closure, prover, written, graph)
    draft.warnings += findings.capped(clashes, _SHOWN, "inconsistencies, which `kglake check` lists")
    draft.warnings += findings.capped(outside_profile(closure.facts, new), _SHOWN, "axioms like these")
    draft.warnings += idle_rules(new)
    draft.warnings += findings.capped(findings.survivors(closure, prover, asked), 5, "removed triples that remain")
