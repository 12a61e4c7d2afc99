"""`explain`: why a triple holds, down to the commit and actor of each asserted fact."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import pyoxigraph as ox

from kglake.errors import InvalidInputError, NotFoundError, StorageError
from kglake.kernel.operation import Session, operation
from kglake.model.agents import find_agent
from kglake.model.refs import Resolver
from kglake.reasoning.built_in import closed_axioms
from kglake.reasoning.closure import Closure
from kglake.reasoning.facts import Facts
from kglake.reasoning.meanings import meaning_of
from kglake.reasoning.proofs import Prover, spell
from kglake.reasoning.reasoner import assertion_test, reasoned_graphs, stops_in
from kglake.reasoning.rulebook import Rulebook
from kglake.reasoning.trivia import is_trivial
from kglake.settings import Settings
from kglake.store.literals import normalise
from kglake.store.marks import mark_of
from kglake.store.patch import Patch, to_nquads
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.messages import Call
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple, iri, literal, term_of
from kglake.store.twins import concepts_named
from kglake.store.view import View, breadth_first
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL, PREFIXES, RDF, SKOS

_QUOTED = re.compile(r'(?s)".*"(@[\w-]+|\^\^<[^\s>]*>)?')


@dataclass(frozen=True)
class Step:
    """One triple of a proof, with its terms spelled as in N-Triples, and as `text` for people.

    One that is asserted has its `commit`, `actor` and `time`. One that is inferred has its `rule`, and as `premises`
    the places of other steps. The first step can be both. One that is neither is `built_in`.
    """

    subject: str
    predicate: str
    object: str
    text: str
    rule: str | None = None
    meaning: str | None = None
    premises: tuple[int, ...] = ()
    built_in: bool = False
    commit: str | None = None
    actor: str | None = None
    time: datetime | None = None


@dataclass(frozen=True)
class Proof:
    """The first step is the triple that was asked about."""

    steps: tuple[Step, ...]

    def walk(self) -> Iterator[tuple[Step, int, bool]]:
        """Each step before its premises, with its depth, and whether those premises were given earlier."""
        stack, shown = [(0, 0)], set()
        while stack:
            place, depth = stack.pop()
            step = self.steps[place]
            yield step, depth, (is_repeat := place in shown and bool(step.premises))
            shown.add(place)
            stack += [(premise, depth + 1) for premise in reversed(step.premises) if not is_repeat]


@operation("GET", "/explain")
def explain(
    session: Session, subject: str, predicate: str, object: str, graph: str = "default", at: str | None = None
) -> Proof:
    """Say why a triple holds. Each term is a REF, a prefixed name or an IRI; the object can be a value or a tag."""
    name = DEFAULT_GRAPH if graph == "default" else PublicIris.of(session.settings).stored(iri(graph))
    steps, position = session.pool.call(Call(_prove, ((subject, predicate, object), name, session.settings)), at)
    with session.lease.hold() as repository, repository.read() as store:
        patches: dict[str, Patch] = {}
        return Proof(
            tuple(
                _attributed(repository, store, step, name, position.offset, patches) if is_asserted else step
                for step, is_asserted in steps
            )
        )


def _readings(view: Store, text: str) -> list[Term]:
    """The terms that a person may mean, likeliest first."""
    terms, text = [RDF.type] if text == "a" else [], view.iris.stored_name(text)
    prefix, colon, name = text.partition(":")
    if re.fullmatch(r"_:\w+", text, re.ASCII):
        terms.append(Term(text))
    elif colon and prefix in PREFIXES:
        with suppress(InvalidInputError):
            terms.append(iri(PREFIXES[prefix] + name))
    elif not _QUOTED.fullmatch(text) and (resource := Resolver(view).find(text)):
        terms.append(resource)
    elif re.fullmatch(r"<?[a-zA-Z][\w+.-]*:[^\s<>\"]+>?", text):
        with suppress(InvalidInputError):
            terms.append(iri(text.strip("<>")))
    if re.fullmatch(r'(?s)".*"(@[\w-]+|\^\^[\w<][^\s(]*)?|[-+.\deE]+|true|false', text) and "<<" not in text:
        declarations = "".join(f"@prefix {prefix}: <{base}> .\n" for prefix, base in PREFIXES.items())
        with suppress(SyntaxError):
            terms += [
                term_of(quad.object) for quad in ox.parse(f"{declarations}<a:s> <a:p> {text} .", ox.RdfFormat.TURTLE)
            ][:1]
    tags = [term for concept in concepts_named(view, text) for term in concept]
    return [*terms, *tags, *view.subjects(SKOS.prefLabel, literal(text)), *find_agent(view, text).terms, literal(text)]


def _prove(store: Store, texts: Triple, graph: Term, settings: Settings) -> list[tuple[Step, bool]]:
    """The steps, and whether each is asserted."""
    is_reasoned = graph in reasoned_graphs(store)
    facts = Facts(store, graph, closed_axioms() if is_reasoned else {}, stops_in(store, graph))
    is_asserted = assertion_test(store, graph)
    subjects, predicates, objects = (_readings(store, text) for text in texts)
    quads = normalise([(s, predicates[0], o, graph) for s in subjects if s[0] != '"' for o in objects])
    triples = [quad[:3] for quad in quads]
    goal = next((triple for triple in triples if facts.has(triple) or store.has(*triple, g=graph)), None)
    if goal is None:
        if trivial := next(filter(is_trivial, triples), None):
            raise NotFoundError(f"{spell(facts, trivial)} is true of everything, and such trivia are not stored.")
        raise NotFoundError(f"The triple {' '.join(texts)[:500]} is neither asserted nor inferred.")
    prover = Prover(Closure(facts, Rulebook(), settings), is_asserted)
    is_given = prover.is_given(goal)
    proof = (prover.prove(goal, 200 if is_given else None) if is_reasoned else None) or {}
    if not proof and not is_given:
        raise StorageError(f"{spell(facts, goal)} is stored as inferred, but nothing implies it. Run `kglake check`.")

    def premises(triple: Triple) -> dict[Triple, None]:
        """A list is shown inside its axiom, unless some of it had to be inferred."""
        derivation = proof.get(triple)
        return dict.fromkeys((*derivation.premises, *sorted(derivation.cells & proof.keys())) if derivation else ())

    places, steps = {triple: place for place, (triple, _) in enumerate(breadth_first(goal, premises))}, []
    for triple in places:
        step = Step(*triple, spell(facts, triple), premises=tuple(places[each] for each in premises(triple)))
        if derivation := proof.get(triple):
            step = replace(step, rule=derivation.rule, meaning=meaning_of(derivation.rule))
        asserted = triple[0][0] != '"' and is_asserted(triple)
        steps.append((replace(step, built_in=not asserted and not derivation), asserted))
    return steps


def _attributed(
    repository: States, view: View, step: Step, graph: Term, offset: int, patches: dict[str, Patch]
) -> Step:
    """The step with the last commit before `offset` that asserted it."""
    quad: Quad = (Term(step.subject), Term(step.predicate), Term(step.object), graph)
    row, mark = to_nquads([quad]), to_nquads([mark_of(quad)])
    commits = view.subjects(KGL.changed, Term(step.subject), HISTORY_GRAPH)
    entries = [repository.index.commit(COMMIT(commit), repository.head.offset) for commit in commits]
    for entry in sorted((entry for entry in entries if entry.end <= offset), key=lambda entry: -entry.end):
        header = entry.header
        patch = patches.get(header.id) or patches.setdefault(header.id, repository.index.record(entry).patch())
        came, marked, went, unmarked = (
            side.startswith(line) or b"\n" + line in side
            for side in (patch.added, patch.removed)
            for line in (row, mark)
        )
        if (came and not marked) or (unmarked and not went):
            return replace(step, commit=header.id, actor=header.actor, time=header.time)
    return replace(step, built_in=True)  # a triple of kglake's own graphs
