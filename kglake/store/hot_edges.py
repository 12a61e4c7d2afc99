"""The edges that tags travel along, held in memory by a store that walks them often. Oxigraph costs far more.

These are the edges of lineage and `kgl:hasField`. They are read into memory by a server, after one operation of 1,000
lookups, or once lookups have cost as much as reading them would. So neither a single command nor a few small edits pay
for reading them all.
"""

from __future__ import annotations

from collections.abc import Iterable

from kglake.store.patch import Patch, rows_with, split_nquads
from kglake.store.terms import Pair, Term, intern
from kglake.store.vocabulary import KGL

LINEAGE = (KGL.derivedFrom, KGL.influencedBy, KGL.copiedFrom)
# Each field that a tag reaches passes it up to its table.
HOT = (*LINEAGE, KGL.hasField)
# About 350 bytes each.
MOST_EDGES = 2_000_000


class Edges:
    """The default graph's triples of one predicate, by either end."""

    def __init__(self, predicate: Term, pairs: Iterable[Pair]) -> None:
        self._predicate = predicate
        self._objects: dict[Term, list[Term]] = {}
        self._subjects: dict[Term, list[Term]] = {}
        for s, o in pairs:
            self._add(s, o)

    def pairs(self, s: Term | None, o: Term | None) -> list[Pair]:
        """At least one end is given."""
        if s is None:
            assert o
            return [(each, o) for each in self._subjects.get(o, ())]
        return [(s, each) for each in self._objects.get(s, ()) if o in (None, each)]

    def _add(self, s: Term, o: Term) -> None:
        s, o = intern(s), intern(o)
        self._objects.setdefault(s, []).append(o)
        self._subjects.setdefault(o, []).append(s)

    def _has(self, s: Term, o: Term) -> bool:
        objects, subjects = self._objects.get(s, ()), self._subjects.get(o, ())
        return o in objects if len(objects) < len(subjects) else s in subjects

    def _among(self, rows: bytes) -> set[Pair]:
        quads = split_nquads(b"".join(rows_with(self._predicate.encode(), rows)))
        return {(s, o) for s, p, o, g in quads if p == self._predicate and not g}

    def apply(self, patch: Patch) -> None:
        gone = self._among(patch.removed)
        for s in {s for s, _ in gone if s in self._objects}:
            self._objects[s] = [o for o in self._objects[s] if (s, o) not in gone]
        for o in {o for _, o in gone if o in self._subjects}:
            self._subjects[o] = [s for s in self._subjects[o] if (s, o) not in gone]
        for s, o in [pair for pair in self._among(patch.added) if not self._has(*pair)]:
            self._add(s, o)
