"""Sets, lists and removes admins' rules.

Each version of a rule has an IRI of its own. Otherwise a rule that once named a hidden resource would stay hidden for
good.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kglake.errors import LimitError, NotFoundError
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import Labels, clean_label
from kglake.reasoning.clauses import RULE, Clause, name_of, objection
from kglake.store.declarations import tidy
from kglake.store.marks import Asserted
from kglake.store.sparql.messages import Call
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Pair, Term, is_literal, literal, text_of
from kglake.store.unknown_terms import unknown_term
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, KGL, PROP, RDF, RDFS, REL, TAG

_LONGEST = 100_000
_STOPPED = "it was stopped when it passed the limits of inference. Narrow it, and set it again."


@dataclass(frozen=True)
class Rule:
    """`text` is what it was set from. One that was stopped, or that raw RDF damaged, has a `problem` and is not run."""

    name: str
    iri: str
    text: str
    problem: str | None = None


def _versions(view: View, name: str) -> list[Term]:
    return sorted(each for each in _all(view) if name_of(each) == name)


def _all(view: View) -> set[Term]:
    return {each for each in view.subjects(KGL.ruleClause, None) + view.subjects(KGL.ruleText, None) if each in RULE}


def _existing(view: View, name: str) -> list[Term]:
    if not (found := _versions(view, clean_label(name, "A rule's name"))):
        raise NotFoundError(f"There is no rule {name!r}. `kglake rule ls` lists them.")
    return found


def _rule(view: View, rule: Term) -> Rule:
    problems = [objection(rule, each) for each in sorted(view.objects(rule, KGL.ruleClause))] or [_STOPPED]
    text = text_of(view.object(rule, KGL.ruleText) or EMPTY)
    return Rule(name_of(rule), text_of(rule), text, next(filter(None, problems), None))


def _in_our_spelling(edit: Edit, clause: Clause) -> Clause:
    """`<urn:kglake:tag:PII>` is the tag that the catalog has under that name, and `prop:größe` the key."""
    labels = Labels(edit.claims)

    def known(term: Term) -> Term:
        if term in TAG:
            return labels.tag(TAG(term))
        if term in AGENT:
            return labels.owner(AGENT(term))
        return labels.key(PROP(term)) if term in PROP else labels.relation(REL(term)) if term in REL else term

    return clause.with_values({term: known(term) for term in clause.terms()})


def _statements(view: View, rule: Term, clauses: Sequence[Clause]) -> Iterator[Pair]:
    """Tags and owners can be merged into others later. So a clause finds them by triples, which a merge rewrites."""
    terms = sorted({term for clause in clauses for term in clause.terms()})
    places = {term: RDF[f"_{n}"] for n, term in enumerate((it for it in terms if it in TAG or it in AGENT), 1)}
    yield from ((place, term) for term, place in places.items())
    for clause in clauses:
        names = {term: Term(f"?_named{RDF(places[term])}") for term in sorted(clause.terms()) if term in places}
        found = clause.with_values(names)
        body = (*((rule, places[term], name) for term, name in names.items()), *found.body)
        yield KGL.ruleClause, replace(found, body=body).stored()
    for term in terms:
        named = view.subjects(KGL.path, term) if is_literal(term) else [term]
        yield from ((KGL.ruleMentions, each) for each in named)


def _doubts(before: View, clauses: Sequence[Clause]) -> Iterator[str]:
    """A misspelled term or tag matches nothing, and would otherwise go unnoticed."""
    terms = sorted({term for clause in clauses for term in clause.terms()})
    yield from filter(None, map(unknown_term, terms))
    concluded = {o for clause in clauses for _, _, o in clause.head}
    for tag in terms:
        if tag in TAG and tag not in concluded and not before.has(tag, RDF.type):
            yield f"The catalog has no tag {TAG(tag)!r} yet. `kglake tag ls` lists those that it has."


def _drop(edit: Edit, rules: Sequence[Term]) -> None:
    edit.claims.remove([quad for rule in rules for quad in Asserted(edit.draft).match(rule)], veto=False)


@operation("POST", "/rules/set", role="admin")
def set_rule(session: Session, name: str, text: str, *, file_name: str = "The rule", dry_run: bool = False) -> Outcome:
    """Set a rule from a SPARQL CONSTRUCT or from SHACL rules, and infer what follows.

    What then breaks a policy is reported, as when a policy is set. `file_name` is for messages.
    """
    from kglake.features.rules.documents import read_clauses

    name, text = clean_label(name, "A rule's name"), text.removeprefix("\ufeff")
    if len(text) > _LONGEST:
        raise LimitError(f"{file_name} is longer than the {_LONGEST:,} characters of a rule. Split it.")
    stored_text = literal(text)
    clauses: list[Clause] = session.pool.call(Call(read_clauses, (text, file_name, session.settings)))[0]
    rule = Term(f"{RULE[name][:-1]}/{hashlib.sha256(text.encode()).hexdigest()[:16]}>")
    with session.edit() as edit:
        _drop(edit, _versions(edit.draft, name))
        clauses = [_in_our_spelling(edit, clause) for clause in clauses]
        pairs = [(RDF.type, KGL.Rule), (RDFS.label, literal(name)), (KGL.ruleText, stored_text)]
        edit.claims.add([(rule, p, o, DEFAULT_GRAPH) for p, o in (*pairs, *_statements(edit.draft, rule, clauses))])
        tidy(edit.claims)
        edit.warnings += _doubts(edit.draft.base, clauses)
        return edit.commit(f"Set the rule {name}", dry_run=dry_run, observed=True)


@operation("POST", "/rules/remove", role="admin")
def remove_rule(session: Session, name: str, *, dry_run: bool = False) -> Outcome:
    """Remove a rule, and all that followed only from it."""
    with session.edit() as edit:
        _drop(edit, rules := _existing(edit.draft, name))
        tidy(edit.claims)
        return edit.commit(f"Remove the rule {name_of(rules[0])}", dry_run=dry_run, observed=True)


@operation("GET", "/rules")
def list_rules(session: Session) -> tuple[Rule, ...]:
    """List the rules, by name."""
    with session.read() as view:
        return tuple(sorted((_rule(view, each) for each in _all(view)), key=lambda rule: (rule.name, rule.iri)))


@operation("GET", "/rules/show")
def show_rule(session: Session, name: str) -> Rule:
    """Give a rule, with its text."""
    with session.read() as view:
        return _rule(view, _existing(view, name)[0])
