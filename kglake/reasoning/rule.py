"""A Datalog rule over triples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from kglake.store.terms import Pair, Term, Triple
from kglake.store.vocabulary import RDF

# What a rule is filed under: a predicate, `rdf:type` with a class, or None for any triple.
Key: TypeAlias = Term | Pair | None


def is_variable(term: Term) -> bool:
    return term[0] == "?"


def key_of(atom: Triple) -> Key:
    _, p, o = atom
    return None if is_variable(p) else (p, o) if p == RDF.type and not is_variable(o) else p


@dataclass(frozen=True, slots=True)
class Guard:
    """A test of some of a rule's variables. One that `asks_stops` gets the graph's `Stops` first.

    `cost` is the number of triples that could be looked up in the time of one test, if that is many.
    """

    test: Callable[..., bool]
    variables: tuple[Term, ...]
    asks_stops: bool = False
    cost: int = 0


@dataclass(frozen=True, slots=True)
class Rule:
    """If all of `body` holds, so does `head`. A rule with no head describes an inconsistency.

    A rule that was specialised to an axiom holds as long as its `axioms` and the `cells` of their lists do. The last
    `passive` atoms never start the rule: they are constant, or another rule covers them. `filters` are more guards.
    """

    name: str
    head: Triple | None
    body: tuple[Triple, ...]
    axioms: tuple[Triple, ...] = ()
    cells: frozenset[Triple] = frozenset()
    guard: Guard | None = field(default=None, compare=False)
    passive: int = 0
    filters: tuple[Guard, ...] = field(default=(), compare=False)
    plans: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)
