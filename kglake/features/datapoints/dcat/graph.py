"""The triples of one DCAT document, in memory while they are mended, and the notes of what was mended."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import count

from kglake.features.datapoints.terms import KNOWN_PREFIXES
from kglake.features.datapoints.values import Node
from kglake.store.blank_nodes import settle
from kglake.store.literals import rewritten
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple
from kglake.store.view import View, reachable

_MOST = 50


class Graph(View):
    """Indexed by subject, and in the order of the document."""

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        self.facts: dict[Term, dict[Term, dict[Term, None]]] = {}
        self._numbers = count()
        for triple in triples:
            self.add(*triple)

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if g:
            return []
        return [
            (subject, predicate, value, DEFAULT_GRAPH)
            for subject in (self.facts if s is None else [s] * (s in self.facts))
            for predicate in (self.facts[subject] if p is None else [p] * (p in self.facts[subject]))
            for value in (self.facts[subject][predicate] if o is None else [o] * (o in self.facts[subject][predicate]))
        ]

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        if s and p and not o and not g:
            return p in self.facts.get(s, ())
        return bool(self.match(s, p, o, g))

    def objects(self, s: Term, p: Term, g: Term = DEFAULT_GRAPH) -> list[Term]:
        return list(self.facts[s].get(p, ())) if s in self.facts and not g else []

    def triples(self) -> list[Triple]:
        return [(s, p, o) for s, facts in self.facts.items() for p, values in facts.items() for o in values]

    def blank(self) -> Term:
        return Term(f"_:m{next(self._numbers)}")

    def add(self, s: Term, p: Term, node: Node) -> None:
        if isinstance(node, list):
            pairs, node = node, self.blank()
            for pair in pairs:
                self.add(node, *pair)
        self.facts.setdefault(s, {}).setdefault(p, {})[node] = None

    def remove(self, s: Term, p: Term, o: Term) -> None:
        facts = self.facts[s]
        del facts[p][o]
        if not facts[p]:
            del facts[p]
        if not facts:
            del self.facts[s]

    def replace(self, s: Term, p: Term, old: Term, new: Node | None) -> None:
        if new != old:
            if new:
                self.add(s, p, new)
            self.remove(s, p, old)

    def rename(self, names: dict[Term, Term]) -> None:
        if names:
            self.facts = Graph((names.get(s, s), p, names.get(o, o)) for s, p, o in self.triples()).facts

    def reach(self, roots: Iterable[Term], follow: Callable[[Triple], bool] = lambda _: True) -> set[Term]:
        return reachable(roots, lambda s: (o for _, p, o, _ in self.match(s) if o in self.facts and follow((s, p, o))))

    def keep(self, subjects: set[Term]) -> None:
        self.facts = {subject: facts for subject, facts in self.facts.items() if subject in subjects}

    def normalise(self) -> None:
        """Spell literals as the store does."""
        self.rename(rewritten([o for _, _, o in self.triples()]))

    def settle(self) -> None:
        """Label blank nodes after what is said about them, whatever their labels and order were."""

        def masked(term: Term) -> str:
            return "_" if term[0] == "_" else term

        said = {
            s: sorted(p + masked(o) for p, values in facts.items() for o in values)
            for s, facts in self.facts.items()
            if s[0] == "_"
        }
        ordered = sorted(self.match(), key=lambda q: (*map(masked, q[:3]), said.get(q[0], []), said.get(q[2], [])))
        loose = [
            (Term(s.replace("_:k", "_:-", s[0] == "_")), p, Term(o.replace("_:k", "_:-", o[0] == "_")), g)
            for s, p, o, g in ordered
        ]
        self.facts = Graph(sorted(quad[:3] for quad in settle(loose))).facts


@lru_cache(maxsize=1024)
def short(term: Term) -> str:
    known = (f"{name}:{term[len(base) + 1 : -1]}" for name, base in KNOWN_PREFIXES.items() if term.startswith(base, 1))
    return next(known, term)


class Notes:
    """Warnings, gathered by kind, since a portal makes the same mistake in every dataset."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, what: str, example: str = "") -> None:
        self._counts[what] += 1
        self._examples.setdefault(what, example if len(example) <= 120 else example[:119] + "…")

    def lines(self) -> list[str]:
        lines = []
        for what, times in self._counts.items():
            example = self._examples[what] and repr(self._examples[what])
            detail = f"{times:,} times{example and ', first '}{example}" if times > 1 else example
            lines.append(f"{self._prefix}{what}{f' ({detail})' if detail else ''}.")
        return lines[:_MOST] + [f"{self._prefix}and {len(lines) - _MOST} more kinds of fault."] * (len(lines) > _MOST)
