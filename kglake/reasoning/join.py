"""Evaluates a rule's body by nested index lookups.

A row is a tuple that starts with the rule's constants and grows by one value for each variable that gets bound, so
every term of the rule is an index into the row.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import itemgetter
from typing import Literal, TypeAlias

from kglake.errors import KglakeError
from kglake.reasoning.facts import Facts
from kglake.reasoning.rule import Guard, Rule, is_variable
from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import OWL

_MANY, _REPEATS = 1000, 8

Row: TypeAlias = tuple[Term, ...]
Entry: TypeAlias = int | Literal["head", "all"]  # the atom that is given, if any
_Kind: TypeAlias = Literal["test", "objects", "subjects", "pairs", "loops", "predicates of", "predicates to", "guard"]


@dataclass(frozen=True, slots=True)
class _Step:
    kind: _Kind
    places: tuple[int, ...]
    guard: Guard | None = None


@dataclass(frozen=True, slots=True)
class _Plan:
    constants: Row
    places: dict[Term, int]
    steps: tuple[_Step, ...]
    head: tuple[int, ...]


def _plan(rule: Rule, entry: Entry) -> _Plan:
    atoms = list(rule.body)
    given = atoms.pop(entry) if isinstance(entry, int) else rule.head if entry == "head" else None
    terms = [term for atom in (*rule.body, rule.head or ()) for term in atom]
    constants = tuple(dict.fromkeys(term for term in terms if not is_variable(term)))
    places = {term: place for place, term in enumerate(constants)}
    width, steps, guards = len(constants), [], [each for each in (rule.guard, *rule.filters) if each]

    def bind(*variables: Term) -> None:
        nonlocal width
        for variable in variables:
            places.setdefault(variable, width)
            width += 1

    def rank(atom: Triple) -> tuple[int, int]:
        bound = [term for term in (atom[0], atom[2]) if term in places]
        return (len(bound), sum(map(is_variable, bound))) if width > len(constants) else (0, 0)

    bind(*(given or ()))
    while True:
        for guard in [each for each in guards if all(variable in places for variable in each.variables)]:
            steps.append(_Step("guard", tuple(places[variable] for variable in guard.variables), guard))
            guards.remove(guard)
        if not atoms:
            return _Plan(constants, places, tuple(steps), tuple(places[term] for term in rule.head or ()))
        s, p, o = atom = max(atoms, key=rank)
        if p not in places:
            known = s if s in places else o
            steps.append(_Step("predicates of" if s in places else "predicates to", (places[known],)))
            bind(p)
            continue
        atoms.remove(atom)
        kind: _Kind = ("test" if o in places else "objects") if s in places else "subjects" if o in places else "pairs"
        steps.append(
            _Step(
                "loops" if kind == "pairs" and s == o else kind,
                tuple(places[term] for term in (p, s, o) if term in places),
            )
        )
        bind(*(term for term in (s, o) if term not in places))


class Joiner:
    """Facts may be added while its results are read. It raises `too_slow` once the deadline has passed.

    It calls `watch` now and then, which can end the work by raising.
    """

    def __init__(self, facts: Facts, seconds: float, too_slow: KglakeError, watch: Callable[[], None]) -> None:
        self._facts, self._deadline, self._too_slow = facts, time.monotonic() + seconds, too_slow
        self._credit, self._watch = 0, watch

    def spend(self, work: int) -> None:
        self._credit -= work
        if self._credit < 0:
            self._credit = 20_000
            self._watch()
            if time.monotonic() > self._deadline:
                raise self._too_slow

    def _start(self, rule: Rule, entry: Entry, given: Iterable[Triple]) -> tuple[_Plan, Iterable[Row]]:
        plan: _Plan | None = rule.plans.get(entry)
        if plan is None:
            plan = rule.plans[entry] = _plan(rule, entry)
        if entry == "all":
            return plan, [plan.constants]
        atom = rule.head if entry == "head" else rule.body[entry]
        assert atom
        s, _, o = atom
        if not is_variable(s):
            given = [triple for triple in given if triple[0] == s]
        if not is_variable(o):
            given = [triple for triple in given if triple[2] == o]
        elif s == o:
            given = [triple for triple in given if triple[0] == triple[2]]
        if plan.steps and isinstance(given, list) and len(given) > _MANY:
            given = self._sifted(plan, given)
        return plan, map(plan.constants.__add__, given)

    def _sifted(self, plan: _Plan, given: list[Triple]) -> list[Triple]:
        """If the first step reads only one term of a triple, and those terms are few, it is tried once for each."""
        places = {place - len(plan.constants) for place in plan.steps[0].places if place >= len(plan.constants)}
        if len(places) != 1:
            return given
        term_of = itemgetter(*places)
        samples = dict(zip(map(term_of, given), given, strict=True))
        if len(samples) * _REPEATS > len(given):
            return given
        passing = {term for term, it in samples.items() if any(self._run(plan.steps[:1], [plan.constants + it]))}
        return list(compress(given, map(passing.__contains__, map(term_of, given)))) if passing else []

    def _cannot_fire(self, rule: Rule, entry: Entry) -> bool:
        """A quick look that saves planning most of a large ontology's rules."""
        if entry == "all" and len(rule.body) == 1 and not is_variable(rule.body[0][2]):
            return not self._facts[rule.body[0][1]].subjects[rule.body[0][2]]
        return any(not is_variable(p) and self._facts[p].is_empty() for _, p, _ in rule.body)

    def conclusions(self, rule: Rule, entry: Entry, given: Iterable[Triple] = (), *, new: bool) -> Iterable[Triple]:
        """The heads that follow. With `new`, most of those that already hold are left out."""
        if self._cannot_fire(rule, entry):
            return ()
        plan, rows = self._start(rule, entry, given)
        steps = plan.steps
        if new and steps and steps[-1].kind in ("objects", "subjects"):
            last = max(plan.places.values())
            if (plan.head[0] == last) != (plan.head[2] == last):
                return self._new_heads(self._run(steps[:-1], rows), steps[-1], plan.head, last)
        heads: Iterable[Triple] = map(itemgetter(*plan.head), self._run(steps, rows))
        return heads if steps else set(heads)

    def derivations(self, rule: Rule, entry: Entry, given: Iterable[Triple] = ()) -> Iterator[tuple[Triple, ...]]:
        """Each way in which the body holds, as its triples."""
        if not self._cannot_fire(rule, entry):
            plan, rows = self._start(rule, entry, given)
            getters = [itemgetter(*(plan.places[term] for term in atom)) for atom in rule.body]
            for row in self._run(plan.steps, rows):
                yield tuple(getter(row) for getter in getters)

    def _run(self, steps: Iterable[_Step], rows: Iterable[Row]) -> Iterable[Row]:
        for number, step in enumerate(steps, 1):
            rows = self._guard(step.guard, step, rows) if step.guard else self._step(step, rows)
            if number % 100 == 0:
                rows = list(rows)  # or a very long list's chain of generators would overflow the stack
        return rows

    def _paid_for(self, rows: Iterable[Row], cost: int) -> Iterator[Row]:
        for row in rows:
            self.spend(cost)
            yield row

    def _guard(self, guard: Guard, step: _Step, rows: Iterable[Row]) -> Iterator[Row]:
        test: Callable[..., bool] = guard.test
        if guard.asks_stops:
            test = partial(test, self._facts.stops)
        if guard.cost:
            rows = self._paid_for(rows, guard.cost)
        return (row for row in rows if test(*[row[place] for place in step.places]))

    def _step(self, step: _Step, rows: Iterable[Row]) -> Iterator[Row]:
        facts, kind, (first, *rest) = self._facts, step.kind, step.places
        for row in rows:
            if kind == "test":
                if facts[row[first]].has(row[rest[0]], row[rest[1]]):
                    yield row
                continue
            found: Sequence[Row]
            if kind == "objects":
                found = list(zip(facts[row[first]].objects[row[rest[0]]]))
            elif kind == "subjects":
                found = list(zip(facts[row[first]].subjects[row[rest[0]]]))
            elif kind == "pairs":
                found = facts[row[first]].pairs()
            elif kind == "loops":
                found = [(s, o) for s, o in facts[row[first]].pairs() if s == o]
            else:
                # Only equality leaves a predicate open, and its own symmetry and transitivity cover owl:sameAs.
                found = [
                    (p,) for p in facts.predicates(row[first], of_subject=kind == "predicates of") if p != OWL.sameAs
                ]
            if found:
                self.spend(len(found))
                yield from map(row.__add__, found)

    def _new_heads(self, rows: Iterable[Row], step: _Step, head: tuple[int, ...], last: int) -> Iterator[Triple]:
        """Takes the known heads from the last lookup as a set, which spares transitive rules a cubic loop."""
        facts, (predicate, key), (s, p, o) = self._facts, step.places, head
        for row in rows:
            relation = facts[row[predicate]]
            values = (relation.objects if step.kind == "objects" else relation.subjects)[row[key]]
            if values:
                self.spend(len(values))
                target = facts[row[p]]
                if o == last:
                    fresh = values - target.objects[row[s]] if len(values) > 4 else tuple(values)
                    yield from [(row[s], row[p], value) for value in fresh]
                else:
                    fresh = (
                        values - target.subjects[row[o]] if len(values) > 4 and target is relation else tuple(values)
                    )
                    yield from [(value, row[p], row[o]) for value in fresh]
