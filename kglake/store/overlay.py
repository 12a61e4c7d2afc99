"""A store that is another store plus a small difference, which is held in memory."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any, TypeVar, cast

import pyoxigraph as ox

from kglake.store.label_index import LabelIndex
from kglake.store.patch import Patch, parse_nquads
from kglake.store.sorted_lists import Renewal, SortedLists
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, from_oxigraph, term_of, to_oxigraph
from kglake.store.view import View

T = TypeVar("T")


class Overlay(Store):
    """It never writes its `base`. `layer` is the exact difference, and stays the same object while that is the same."""

    def __init__(self, base: Store) -> None:
        super().__init__()
        self._base, self.iris, self._joined = base, base.iris, _Joined(base)
        self.oxigraph = cast(ox.Store, self._joined)
        self.lists, self.labels = _Lists(base, self._joined), _Labels(base)

    @property
    def layer(self) -> Patch:
        return self._joined.layer

    def apply(self, patch: Patch) -> None:
        self.lists.apply(patch)
        self.labels.apply(patch)
        self._joined.apply(patch)
        self._note_uses(patch)

    def expect_lookups(self) -> None:
        """Listing its subjects would take a copy of the base."""

    def checkpoint(self, target: Path) -> None:
        self._base.checkpoint(target)
        (copy := Store(target)).apply(self.layer)
        copy.oxigraph.flush()
        copy.close()

    def stay_behind(self, moved: Patch) -> None:
        """Hold what it held before, though the base has taken this patch. `layer` is old until the next `apply`."""
        self._joined.stay_behind(moved)

    def has_more_than(self, count: int, graph: Term, p: Term | None = None, o: Term | None = None) -> bool:
        pattern: Any = [None, *(term and to_oxigraph(term) for term in (p, o)), to_oxigraph(graph)]
        gone, come = (sum(1 for _ in side.quads_for_pattern(*pattern)) for side in self._joined.sides)
        return (rest := count + gone - come) < 0 or self._base.has_more_than(rest, graph, p, o)

    def unmarked(self, o: Term, marks: Term, test: Callable[[Quad], bool]) -> bool:
        def passes(quad: Quad) -> bool:
            return self.has(*quad) and bool(quad[3] or not self.has(*quad[:3], marks)) and test(quad)

        value: Any = to_oxigraph(o)
        changed = chain.from_iterable(side.quads_for_pattern(None, None, value) for side in self._joined.sides)
        own = [(s, p, o, DEFAULT_GRAPH if g == marks else g) for s, p, _, g in map(from_oxigraph, changed)]
        return any(map(passes, own)) or self._base.unmarked(o, marks, passes)

    def select_by_subject(self, query: str) -> list[ox.QuerySolution]:
        changed, part = {quad.subject for side in self._joined.sides for quad in side}, Store()
        for subject in changed:
            part.oxigraph.extend(list(self._find(term_of(subject), None, None, None)))
        rows = [row for row in self._base.select_by_subject(query) if row[0] not in changed]
        return rows + part.select_by_subject(query)


def _rows_of(rows: bytes) -> Iterator[tuple[bytes, ox.Quad]]:
    return zip(rows.splitlines(keepends=True), parse_nquads(rows), strict=True)


class _Joined:
    """Stands where a `Store` has its Oxigraph, and answers the same reads."""

    def __init__(self, base: Store) -> None:
        self._base, self.layer = base, Patch(b"", b"")
        # What is removed from the base, and what is added to it: to look up, and as rows.
        self.sides = ox.Store(), ox.Store()
        self._rows: tuple[dict[bytes, None], ...] = {}, {}
        self._ends: set[object] = {None}  # at least their subjects and objects
        self._dropped = 0

    def _set(self, row: bytes, quad: ox.Quad, *, is_wanted: bool) -> None:
        is_stored = quad in self._base.oxigraph
        for side, held, is_adding in zip(self.sides, self._rows, (False, True), strict=True):
            if is_wanted == is_adding != is_stored:
                side.add(quad)
                held[row] = None
                self._ends.update((quad.subject, quad.object))
            elif row in held:
                side.remove(quad)
                del held[row]
                self._dropped += 1

    def stay_behind(self, moved: Patch) -> None:
        for row, quad in _rows_of(moved.removed):
            self._set(row, quad, is_wanted=row not in self._rows[0])
        for row, quad in _rows_of(moved.added):
            self._set(row, quad, is_wanted=row in self._rows[1])

    def apply(self, patch: Patch) -> None:
        for rows, is_wanted in ((patch.removed, False), (patch.added, True)):
            for row, quad in _rows_of(rows):
                self._set(row, quad, is_wanted=is_wanted)
        if (layer := Patch(*map(b"".join, self._rows))) != self.layer:
            self.layer = layer
        if self._dropped > sum(map(len, self._rows)):  # a store in memory never frees what is removed from it
            self.sides, self._dropped = (ox.Store(), ox.Store()), 0
            for side, rows in zip(self.sides, (layer.removed, layer.added), strict=True):
                side.extend(parse_nquads(rows))
            self._ends = {None, *(end for quad in chain(*self.sides) for end in (quad.subject, quad.object))}

    def __contains__(self, quad: ox.Quad) -> bool:
        gone, come = self.sides
        return quad in come or (quad in self._base.oxigraph and quad not in gone)

    def quads_for_pattern(self, *pattern: Any) -> Iterator[ox.Quad]:
        gone, come = self.sides
        stored = self._base.oxigraph.quads_for_pattern(*pattern)
        if not (pattern[0] in self._ends and pattern[2] in self._ends):
            return stored
        if self._rows[0] and (left_out := set(gone.quads_for_pattern(*pattern))):
            stored = filterfalse(left_out.__contains__, stored)
        return chain(stored, come.quads_for_pattern(*pattern))

    def named_graphs(self) -> list[ox.NamedNode | ox.BlankNode]:
        named = dict.fromkeys(chain(self._base.oxigraph.named_graphs(), self.sides[1].named_graphs()))
        return [graph for graph in named if next(self.quads_for_pattern(None, None, None, graph), None)]

    def query(self, *arguments: Any, **options: Any) -> Any:
        """Oxigraph evaluates SPARQL on one store only, so this makes one, which takes tens of milliseconds."""
        with tempfile.TemporaryDirectory(dir=self._base.folder and self._base.folder.parent) as folder:
            self._base.checkpoint(path := Path(folder, "store"))
            (whole := Store(path)).apply(self.layer)
            result: Any = whole.oxigraph.query(*arguments, **options)
            result = bool(result) if isinstance(result, ox.QueryBoolean) else list(result)
            del whole
            return result


class _Lists(SortedLists):
    """A list that the layer has no part in is the base's, and is kept there for all overlays."""

    def __init__(self, base: Store, joined: _Joined) -> None:
        super().__init__()
        self._base, self._joined = base, joined

    def get(
        self,
        key: Hashable,
        signs: Sequence[str],
        make: Callable[[], Sequence[T]],
        *,
        is_costly: bool = False,
        renew: Renewal[T] | None = None,
    ) -> Sequence[T]:
        layer = self._joined.layer
        is_own = any(sign in layer.added or sign in layer.removed for sign in map(str.encode, signs))
        return (super().get if is_own else self._base.lists.get)(key, signs, make, is_costly=is_costly, renew=renew)


class _Labels(LabelIndex):
    """It holds only what the layer brought."""

    def __init__(self, base: Store) -> None:
        super().__init__()
        self._base, self._is_read = base, True

    def get(self, store: View, key: str) -> frozenset[Term]:
        return self._base.labels.get(self._base, key) | super().get(store, key)
