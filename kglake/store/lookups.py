"""Reading triples through two functions, so that the same code serves a store and the reasoner's own indexes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self, TypeAlias

from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term
from kglake.store.view import View

Lookup: TypeAlias = Callable[[Term, Term], list[Term]]


class LookupReader:
    """It reads by `objects(s, p)` and `subjects(p, o)`."""

    def __init__(self, objects: Lookup, subjects: Lookup) -> None:
        self._objects, self._subjects = objects, subjects

    @classmethod
    def of(cls, view: View, graph: Term = DEFAULT_GRAPH) -> Self:
        """One that reads the graph's asserted triples."""
        asserted = Asserted(view)
        return cls(lambda s, p: asserted.objects(s, p, graph), lambda p, o: asserted.subjects(p, o, graph))
