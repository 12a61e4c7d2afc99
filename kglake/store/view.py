"""What can be read of a dataset, whether it is the store or the store plus a pending change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from kglake.store.public_iris import PublicIris
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term

T = TypeVar("T")


class View(ABC):
    # For reading the names that people give. Its triples always have the stored terms.
    iris = PublicIris()

    @abstractmethod
    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        """The quads that fit. None matches any term, and any graph."""

    @abstractmethod
    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        """Whether any quad fits."""

    def expect_lookups(self) -> None:  # noqa: B027
        """A hint that many subjects will be asked about, as in a first scan. It changes no answer."""

    def objects(self, s: Term, p: Term, g: Term = DEFAULT_GRAPH) -> list[Term]:
        return [quad[2] for quad in self.match(s, p, None, g)]

    def subjects(self, p: Term, o: Term | None, g: Term = DEFAULT_GRAPH) -> list[Term]:
        return [quad[0] for quad in self.match(None, p, o, g)]

    def object(self, s: Term, p: Term, g: Term = DEFAULT_GRAPH) -> Term | None:
        return min(self.objects(s, p, g), default=None)

    def describe(self, s: Term, g: Term = DEFAULT_GRAPH) -> defaultdict[Term, list[Term]]:
        """The values of each property of a subject."""
        values = defaultdict(list)
        for _, p, o, _ in self.match(s, None, None, g):
            values[p].append(o)
        return values


def breadth_first(start: T, onward: Callable[[T], Iterable[T]]) -> Iterator[tuple[T, T]]:
    """Each thing that `onward` leads to, once, with the one that first led to it. The start comes with itself."""
    queue, seen = [(start, start)], {start}
    for here, before in queue:  # grows as it is walked
        yield here, before
        for there in onward(here):
            if there not in seen:
                seen.add(there)
                queue.append((there, here))


def reachable(starts: Iterable[T], onward: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and all that `onward` leads to from them."""
    found = set(starts)
    queue = list(found)
    while queue:
        new = set(onward(queue.pop())) - found
        found |= new
        queue += new
    return found
