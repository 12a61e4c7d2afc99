"""A design: sources, ETL processes, requirements and physical tables around one ontology."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from kglake.store.terms import EMPTY, Pair, Term, Triple, encode, literal, text_of
from kglake.store.vocabulary import PREFIXES, Namespace

# A key, or None for an operand, and a value.
Argument: TypeAlias = tuple[Term | None, Term]
# A source's name, and a concept, role or field of it.
Construct: TypeAlias = tuple[str, Term]

WAREHOUSE = Namespace("urn:kglake:warehouse:")
MIRROR = Namespace("urn:kglake:source:")
ITSELF = "warehouse"  # the context of a process that reads what others have loaded


@dataclass(frozen=True)
class Step:
    """An attribute is named by a role's IRI, and is then loaded, or by a literal, and is then only worked with."""

    operator: str
    arguments: tuple[Argument, ...] = ()

    @property
    def operands(self) -> list[Term]:
        return [value for key, value in self.arguments if key is None]

    def all(self, word: str) -> list[Term]:
        return [value for key, value in self.arguments if key == literal(word)]

    def one(self, word: str) -> Term | None:
        return next(iter(self.all(word)), None)

    def text(self, word: str) -> str:
        return text_of(self.one(word) or EMPTY)

    def assignments(self, *reserved: str) -> list[Pair]:
        """Each attribute that it sets, with its argument. An operand stands for both."""
        words = set(map(literal, reserved))
        return [(key or value, value) for key, value in self.arguments if key not in words]


@dataclass(frozen=True)
class Source:
    """A cataloged `table`, or else the mirror graph of its name."""

    kind: Literal["internal", "external"] = "internal"
    table: Term | None = None
    equivalences: frozenset[Pair] = frozenset()


@dataclass(frozen=True)
class Requirement:
    """It needs its query's terms and its `concepts`. Policies keep its `parameters`: source terms that it draws on."""

    title: str | None = None
    query: str | None = None
    concepts: frozenset[Term] = frozenset()
    parameters: frozenset[Construct] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class PhysicalTable:
    holds: frozenset[Term]
    rule: str | None = None


@dataclass
class Design:
    name: str
    prefixes: dict[str, str] = field(default_factory=dict)
    ontology: frozenset[Triple] = frozenset()
    facts: frozenset[Term] = frozenset()
    dimensions: frozenset[Term] = frozenset()
    sources: dict[str, Source] = field(default_factory=dict)
    processes: dict[str, tuple[Step, ...]] = field(default_factory=dict)
    requirements: dict[str, Requirement] = field(default_factory=dict)
    tables: dict[str, PhysicalTable] = field(default_factory=dict)
    rules: dict[str, str] = field(default_factory=dict)
    policies: frozenset[str] = frozenset()

    @property
    def iri(self) -> Term:
        """Also the name of the warehouse's graph."""
        return WAREHOUSE[self.name]

    def part(self, *names: str) -> Term:
        return Term("/".join((self.iri[:-1], *map(encode, names))) + ">")

    def process(self, name: str) -> Term:
        """Also the name of the graph of what it last loaded."""
        return self.part("process", name)

    def concept(self, term: Term) -> Term:
        """The element for a term of the warehouse. A source may use the same term, so terms cannot carry traces."""
        return self.part("concept", text_of(term))

    def construct(self, source: str, term: Term) -> Term:
        return self.concept(term) if source == ITSELF else self.part("source", source, text_of(term))

    def spell(self, term: Term) -> str:
        """As the designer would write it."""
        if term[0] != "<":
            return text_of(term)
        for prefix, base in (PREFIXES | self.prefixes).items():
            if term.startswith(base, 1) and re.fullmatch(r"[^\s<>{}]*", name := term[len(base) + 1 : -1]):
                return f"{prefix}:{name}"
        return term

    def sparql(self, text: str) -> str:
        """With the design's prefixes declared, on the first line so that errors keep their line."""
        return "".join(f"PREFIX {prefix}: <{base}> " for prefix, base in self.prefixes.items()) + text
