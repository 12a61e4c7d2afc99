"""A store with some tables and their fields read ahead, which is several times quicker than a lookup for each fact."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL


class Prefetched(View):
    def __init__(self, store: Store, tables: Iterable[Term]) -> None:
        self._store, self._about = store, dict[Term, list[Quad]]()
        level = set(tables)
        while level:
            self._about |= {each: [] for each in level}
            for quad in (quads := store.about(level)):
                self._about[quad[0]].append(quad)
            level = {o for _, p, o, g in quads if p == KGL.hasField and not g and o[0] == "<" and o not in self._about}

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if s not in self._about:
            return self._store.match(s, p, o, g)
        return [it for it in self._about[s] if p in (None, it[1]) and o in (None, it[2]) and g in (None, it[3])]

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return bool(self.match(s, p, o, g)) if s in self._about else self._store.has(s, p, o, g)

    def describe(self, s: Term, g: Term = DEFAULT_GRAPH) -> defaultdict[Term, list[Term]]:
        values = defaultdict(list)
        for _, p, o, graph in self._about[s] if s in self._about else self._store.match(s, g=g):
            if graph == g:
                values[p].append(o)
        return values
