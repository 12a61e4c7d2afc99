"""The rules that admins write, as clauses in the graph: what one may say, and the Datalog rules that it gives.

A clause is an axiom, so a past state, an account's view and a loaded dump each have their own rules. Raw RDF can state
one too, which is why the checks are here and not where a rule is set.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from kglake.errors import InvalidInputError
from kglake.reasoning.facts import Facts
from kglake.reasoning.filters import guard_of
from kglake.reasoning.rule import Guard, Rule, is_variable
from kglake.store.terms import Term, Triple, is_literal, literal, term_of, text_of, to_oxigraph
from kglake.store.traits import having, stated
from kglake.store.view import reachable
from kglake.store.vocabulary import DCAT, DCT, KGL, OWL, PROP, PROV, RDF, RDFS, REL, SH, SKOS, Namespace, shorten

RULE = Namespace("urn:kglake:rule:")
NAMED = "rule "  # what the name of such a rule starts with, in a proof
_MOST_PARTS = 30
_OPEN = having(KGL.RulesMayConclude) | {RDFS.comment, RDFS.seeAlso, PROV.wasAttributedTo, SKOS.related}
_SCHEMA = "it would change the ontology. Load an axiom instead"
_CLOSED_NAMESPACES = (
    (RDF, _SCHEMA),
    (RDFS, _SCHEMA),
    (OWL, _SCHEMA),
    (SH, "it would change the shapes"),
    (SKOS, "it would change what tags mean"),
    (PROV, "it would forge history"),
)
_STRUCTURE = {
    DCT.isPartOf, DCT.modified, DCT.created, DCAT.byteSize, DCAT.mediaType, DCAT.downloadURL,
    *having(KGL.HoldsMember), *having(KGL.OwnedByItsMaker),
}  # fmt: skip
_TO_RESOURCES = {s for s, o in stated(RDF.type) if o == OWL.ObjectProperty}


@dataclass(frozen=True)
class Clause:
    """Wherever all of `body` and `filters` hold, so does all of `head`. In a filter, `constants` replace variables."""

    head: tuple[Triple, ...]
    body: tuple[Triple, ...]
    filters: tuple[str, ...] = ()
    constants: tuple[tuple[Term, Term], ...] = ()

    def stored(self) -> Term:
        return literal(json.dumps(vars(self), ensure_ascii=False))

    @classmethod
    def read(cls, stored: Term) -> Clause:
        try:
            parts = json.loads(text_of(stored))
            head, body = (tuple((_term(s), _term(p), _term(o)) for s, p, o in parts[key]) for key in ("head", "body"))
            constants = tuple((_term(name), _term(value)) for name, value in parts["constants"])
            if not any(is_variable(value) for _, value in constants):
                return cls(head, body, tuple(map(str, parts["filters"])), constants)
        except (ValueError, TypeError, LookupError, RecursionError):
            pass
        raise InvalidInputError("it is not a clause that `kglake rule set` makes.")

    def terms(self) -> set[Term]:
        """The IRIs and literals that it names."""
        named = (*(term for pattern in (*self.head, *self.body) for term in pattern), *dict(self.constants).values())
        return {term for term in named if not is_variable(term)}

    def with_values(self, values: Mapping[Term, Term]) -> Clause:
        """With others in the place of some terms. A variable can take the place of a constant, and the reverse."""

        def now(term: Term) -> Term:
            return values.get(term, term)

        head, body = (tuple((now(s), now(p), now(o)) for s, p, o in part) for part in (self.head, self.body))
        constants = {name: now(term) for name, term in self.constants}
        constants |= {name: term for name, term in values.items() if is_variable(name)}
        freed = {name: term for name, term in constants.items() if is_variable(term)}
        filters = (re.sub(r"\?\w+", lambda it: freed.get(Term(it[0]), it[0]), each) for each in self.filters)
        return Clause(head, body, tuple(filters), tuple(pair for pair in constants.items() if pair[0] not in freed))

    def guards(self) -> tuple[Guard, ...]:
        """Those of its filters. Raises with the reason if the reasoner cannot run the clause, or must not."""
        if not self.head:
            raise InvalidInputError("a rule needs a triple to conclude.")
        if any(term[0] == "_" for term in self.terms()):
            raise InvalidInputError("a rule cannot conclude a blank node: it would be new each time, and never end.")
        if max(len(self.head), len(self.filters), sum(s not in RULE for s, _, _ in self.body)) > _MOST_PARTS:
            raise InvalidInputError(f"a rule has at most {_MOST_PARTS} each of patterns, filters and conclusions.")
        for s, p, _ in (*self.head, *self.body):
            if p[0] != "<" or is_literal(s):
                raise InvalidInputError("each pattern needs an IRI as its property, and no literal as its subject.")
        guards = tuple(guard_of(each, dict(self.constants)) for each in self.filters)
        used = {*_variables(*self.head), *(name for guard in guards for name in guard.variables)}
        if unbound := used - _variables(*self.body):
            raise InvalidInputError(f"{min(unbound)} is in no triple pattern, so it never has a value.")
        for conclusion in self.head:
            _check_conclusion(conclusion)
        _check_joined(self.body)
        return guards


def _term(text: str) -> Term:
    term = Term(text)
    if not (is_variable(term) or (term[0] in '<"' and term_of(to_oxigraph(term)) == term)):
        raise ValueError(text)
    return term


def _variables(*patterns: Triple) -> set[Term]:
    return {term for pattern in patterns for term in pattern if is_variable(term)}


def _check_conclusion(conclusion: Triple) -> None:
    _, p, o = conclusion
    if p == RDF.type and o[0] != "<":
        raise InvalidInputError("a rule must name each class that it concludes.")
    if p in _TO_RESOURCES and is_literal(o):
        raise InvalidInputError(f"{shorten(p)} takes an IRI, such as <urn:kglake:tag:pii> for a tag, and not {o[:80]}.")
    term = o if p == RDF.type else p
    if term in _OPEN or term in PROP or term in REL:
        return
    reason = next((reason for namespace, reason in _CLOSED_NAMESPACES if term in namespace), None)
    if term.startswith("<urn:kglake:") or term in _STRUCTURE:
        reason = "permissions, history, stops and what scans find come only from kglake's commands"
    if reason:
        raise InvalidInputError(
            f"a rule may not conclude {shorten(term)}: {reason}. docs/reference/rules.md lists what it may."
        )


def _check_joined(body: tuple[Triple, ...]) -> None:
    """Patterns that start from one named resource, such as a threshold, have few matches and may stand apart."""
    tags = {o for s, _, o in body if s in RULE}  # each of these variables stands for a constant
    places = {pattern: _variables(pattern) - tags for pattern in body}

    def neighbours(pattern: Triple) -> list[Triple]:
        return [other for other in body if places[other] & places[pattern]]

    groups = {frozenset(reachable([pattern], neighbours)) for pattern in body}
    wide = sorted(min(s for s, _, _ in group) for group in groups if all(it[0] in places[it] for it in group))
    if len(wide) > 1:
        raise InvalidInputError(
            f"no pattern links {wide[0]} to {wide[1]}, so the rule would pair every match of one with every match of "
            "the other. Link them by a variable that both use."
        )


def name_of(rule: Term) -> str:
    """A rule's IRI is its name, a slash, and a digest of its text."""
    return RULE(rule).rpartition("/")[0]


@lru_cache(maxsize=256)
def _compiled(stored: Term) -> tuple[Clause, tuple[Guard, ...]]:
    clause = Clause.read(stored)
    return clause, clause.guards()


def objection(rule: Term, stored: Term) -> str | None:
    """Why this `kgl:ruleClause` is not run, if it is not."""
    try:
        _compiled(stored)
    except InvalidInputError as error:
        return str(error)
    return None if rule in RULE else "its subject is not a rule that `kglake rule set` made."


def rules_of(facts: Facts, rule: Term) -> Iterator[Rule]:
    for stored in facts[KGL.ruleClause].objects[rule] if rule in RULE else ():
        with suppress(InvalidInputError):  # the commit that stored it gave the objection
            clause, guards = _compiled(stored)
            for head in clause.head:
                takes_resource = head[1] in _TO_RESOURCES and is_variable(head[2])
                filters = (*guards, Guard(lambda value: not is_literal(value), head[2:])) if takes_resource else guards
                yield Rule(NAMED + name_of(rule), head, clause.body, ((rule, KGL.ruleClause, stored),), filters=filters)
