"""The data as validation reads it: one graph of one state, under the eye of a clock."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from kglake.settings import Settings
from kglake.store.draft import Draft
from kglake.store.patch import Patch
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View

if TYPE_CHECKING:
    from kglake.store.shacl.queries import QueryConstraint

_REMEMBERED = 100_000
_FRAMES = 100_000


def time_limit(settings: Settings) -> Callable[[], None]:
    """A `watch` whose clock starts when it is first called."""
    deadline = cache(lambda: time.monotonic() + settings.validation_seconds)

    def watch() -> None:
        if time.monotonic() > deadline():
            raise settings.passed("validation_seconds", "Validation was stopped at the time limit of {} s")

    return watch


class Reading(View):
    """Shows `graph` as the default graph. `watch` is called all the time, and ends the validation by raising."""

    def __init__(self, view: View, graph: Term = DEFAULT_GRAPH, watch: Callable[[], None] = lambda: None) -> None:
        self._view, self._graph, self.watch = view, graph, watch
        self._found: dict[tuple[Term | None, Term, Term | None], list[Term]] = {}

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        self.watch()
        return self._view.match(s, p, o, self._graph if g == DEFAULT_GRAPH else g)

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return self._view.has(s, p, o, self._graph if g == DEFAULT_GRAPH else g)

    def _ends(self, s: Term | None, p: Term, o: Term | None) -> list[Term]:
        if (found := self._found.get((s, p, o))) is None:
            if len(self._found) > _REMEMBERED:
                self._found.clear()
            found = self._found[s, p, o] = [quad[2 if s else 0] for quad in self.match(s, p, o)]
        return found

    def objects(self, s: Term, p: Term, g: Term = DEFAULT_GRAPH) -> list[Term]:
        return super().objects(s, p, g) if g else self._ends(s, p, None)

    def subjects(self, p: Term, o: Term | None, g: Term = DEFAULT_GRAPH) -> list[Term]:
        return super().subjects(p, o, g) if g else self._ends(None, p, o)

    def gains(self, s: Term, p: Term, o: Term) -> bool:
        """Whether a pending change adds the triple."""
        return False

    def solutions(self, query: QueryConstraint, bindings: dict[str, Term], shapes: View) -> list[dict[str, Term]]:
        raise RuntimeError("Only a worker runs the query of a shape.")


class DraftReading(Reading):
    """Of the state after a change. What the change leaves alone is read once, for this state and the one `before`."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.draft, self.before = draft, Reading(draft.base)
        self._changed = {quad[1] for side in (draft.added, draft.removed) for quad in side if not quad[3]}

    def _ends(self, s: Term | None, p: Term, o: Term | None) -> list[Term]:
        return super()._ends(s, p, o) if p in self._changed else self.before._ends(s, p, o)

    def gains(self, s: Term, p: Term, o: Term) -> bool:
        return (s, p, o, DEFAULT_GRAPH) in self.draft.added


class WorkerReading(Reading):
    """Of a worker's own store, in which queries can run. The worker is watched from outside."""

    def __init__(self, store: Store, graph: Term, stack: ExitStack) -> None:
        super().__init__(store, graph)
        self._store, self._stack = store, ExitStack()
        self._shown: View | None = None
        stack.enter_context(self._stack)

    def solutions(self, query: QueryConstraint, bindings: dict[str, Term], shapes: View) -> list[dict[str, Term]]:
        if "shapesGraph" in query.variables and self._shown is not shapes:
            self._stack.close()
            quads = [(s, p, o, query.given["shapesGraph"]) for s, p, o, _ in shapes.match()]
            self._stack.enter_context(_changed(self._store, [], quads))
            self._shown = shapes
        return query.solutions(self._store, self._graph, bindings)


@contextmanager
def _changed(store: Store, removed: Collection[Quad], added: Collection[Quad]) -> Iterator[None]:
    patch = Patch.of(store.among(removed), set(added) - store.among(added))
    store.apply(patch)
    try:
        yield
    finally:
        store.apply(patch.inverse())


@contextmanager
def worker_reading(
    store: Store, removed: Collection[Quad] = (), added: Collection[Quad] = (), graph: Term = DEFAULT_GRAPH
) -> Iterator[Reading]:
    """Only in a worker. Its store has the change until the block ends, and recursive shapes have room on the stack."""
    with ExitStack() as stack:
        stack.enter_context(_changed(store, removed, added))
        stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(_FRAMES)
        yield WorkerReading(store, graph, stack)
