"""Notices the admin's rule that makes a commit pass the limits of inference, and says what becomes of that rule."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import thread_time

from kglake.errors import LimitError
from kglake.reasoning.axiom_rules import AXIOM_PREDICATES
from kglake.reasoning.clauses import Clause, name_of, objection
from kglake.reasoning.facts import Facts
from kglake.reasoning.rule import Rule
from kglake.settings import Settings
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import Term, Triple, text_of
from kglake.store.vocabulary import KGL, RDF

# A rule's share of `inference_seconds`: to begin with, and for each term that its patterns have read.
_SHARE, _SHARE_PER_TERM = 1 / 24, 1e-6
# And for each of those terms, for each filter. Oxigraph compiles a regular expression anew for each value.
_SHARE_PER_TEST = 1e-5
# A rule that drew this share of the limit on triples is held to have caused the rest, as each edge brings others.
_BLAMED_SHARE = 0.1
_MORE_ROOM = 10
_PROTECTING = frozenset({KGL.tag, KGL.effectiveTag, KGL.derivedFrom, KGL.owner})


class OverrunError(LimitError):
    """`rule` is the IRI of the rule that caused it."""

    rule: Term


class Meter:
    """Counts what each admin's rule costs one commit. Time is the processor's, so that a busy machine stops no rule."""

    def __init__(self, facts: Facts, settings: Settings) -> None:
        self._facts, self._settings, self.is_timed = facts, settings, False
        self._seconds, self._triples = defaultdict[Term, float](float), Counter[Term]()
        self._running: tuple[Rule, float, int] | None = None

    @contextmanager
    def running(self, rule: Rule) -> Iterator[None]:
        anchor, size, start = rule.axioms[0][0], len(self._facts.added), thread_time()
        self._running = rule, start, size
        try:
            yield
        finally:
            self._running = None
            self._seconds[anchor] += thread_time() - start
            self._triples[anchor] += len(self._facts.added) - size

    def check_time(self) -> None:
        """A rule's time may grow with what it reads, and not with the square of that."""
        if not (self.is_timed and self._running):
            return
        rule, start, _ = self._running
        read = sum(len(self._facts[p].objects) + len(self._facts[p].subjects) for p in {atom[1] for atom in rule.body})
        per_term = _SHARE_PER_TERM + _SHARE_PER_TEST * sum(bool(each.cost) for each in rule.filters)
        allowed = self._settings.inference_seconds * (_SHARE + per_term * read)
        if self._seconds[anchor := rule.axioms[0][0]] + thread_time() - start > allowed:
            raise self._overrun(anchor, "inference_seconds", "takes more than its share of {} s")

    def blame(self) -> None:
        """Raise if a rule caused a commit to infer too many triples."""
        drawn = self._triples.copy()
        if self._running:
            drawn[self._running[0].axioms[0][0]] += len(self._facts.added) - self._running[2]
        for anchor, count in drawn.most_common(1):
            if count >= self._settings.inference_triples * _BLAMED_SHARE:
                raise self._overrun(anchor, "inference_triples", "would make this infer more than {} triples")

    def _overrun(self, anchor: Term, limit: str, what: str) -> OverrunError:
        said = f"Nothing was stored: the rule {name_of(anchor)} {what}. Narrow a rule that pairs many resources"
        error = OverrunError(str(self._settings.passed(limit, said)))
        error.rule = anchor
        return error


def with_more_room(draft: Draft, rule: Term, settings: Settings) -> Settings:
    draft.warnings.append(
        f"The rule {name_of(rule)} passed the limits of inference, and ran on because tags, policies or other rules "
        f"may rest on it. An admin should narrow it: a change past {_MORE_ROOM} times the limits is refused."
    )
    triples, seconds = settings.inference_triples * _MORE_ROOM, settings.inference_seconds * _MORE_ROOM
    return replace(settings, inference_triples=triples, inference_seconds=seconds)


def _clauses(draft: Draft, rule: Term) -> list[Clause]:
    return [Clause.read(each) for each in draft.objects(rule, KGL.ruleClause) if not objection(rule, each)]


def is_relied_on(draft: Draft, rule: Term) -> bool:
    """Whether a tag, a schema, an axiom or another rule may rest on what it concludes."""
    from kglake.store.shacl.registry import Registry  # slow to load, and seldom needed

    concluded = {o if p == RDF.type else p for clause in _clauses(draft, rule) for _, p, o in clause.head}
    others = set(draft.subjects(KGL.ruleClause, None)) - {rule}
    named = {term for each in others for clause in _clauses(draft, each) for atom in clause.body for term in atom}
    if concluded & (named | _PROTECTING):
        return True
    places = (
        (it, p, None) if first else (None, p, it)
        for it in concluded
        for p in (*AXIOM_PREDICATES, RDF.first)
        for first in (True, False)
    )
    if any(Asserted(draft).has(*place) for place in places):
        return True
    # By its last word, since a shape's SPARQL may spell it with any prefix.
    words = {text_of(term).replace("#", ":").replace("/", ":").rpartition(":")[2] for term in concluded}
    registry = Registry(draft)
    shapes = (quad for graph in (*registry.named, *registry.rules()) for quad in draft.match(g=graph))
    return any(word in quad[2] for quad in shapes for word in words)


def stop_rule(draft: Draft, rule: Term) -> list[Triple]:
    """Takes its clauses away and keeps its text. Gives the triples that go."""
    draft.remove(clauses := draft.match(rule, KGL.ruleClause))
    draft.warnings.append(
        f"The rule {name_of(rule)} is stopped, and its conclusions are gone, since it passed the limits of inference. "
        "An admin can narrow it and set it again."
    )
    return [quad[:3] for quad in clauses]
