"""A pending change: the store plus a net difference, readable as if it were committed."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from operator import itemgetter

from kglake.store.heap import trim_heap
from kglake.store.literals import normalise
from kglake.store.marks import mark_of
from kglake.store.patch import Patch, to_nquads
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple
from kglake.store.view import View

# With fewer quads than this, asking the store for each is cheaper than first asking which subjects are new.
_FEW = 8
# Indexing the added quads costs about as much as reading through them this many times.
_SCANS = 12
_LARGE = 100_000
# After reading about this many subjects, more are expected.
_MANY_LOOKUPS = 300
_NOTHING: frozenset[Quad] = frozenset()


class Draft(View):
    """`added` is never in the base and `removed` always is. Literals are normalised on the way in.

    The later steps of the write path also learn what the actor asked for, as opposed to its net effect and its
    bookkeeping: the graphs that it names, the triples that it picks out for removal, and those whose literals it
    spelled in another way than the store does.
    """

    def __init__(self, base: Store) -> None:
        self.base, self.iris = base, base.iris
        # A large change is read several times over, which is far quicker in the order in which it lies in memory.
        self._added: dict[Quad, None] = {}
        self.added = self._added.keys()
        self.removed: set[Quad] = set()
        self.asked_graphs: set[Term] = set()
        self.asked_removals: list[Quad] = []
        # The tags that the actor assigns, even those already there, and each term that was merged into another.
        self.stated: set[Triple] = set()
        self.moved: dict[Term, Term] = {}
        self.respelled: list[Quad] = []
        # New N-Quads that no step of the write path needs to read, and their subjects, of which `added` has none.
        self.spelled: list[bytes] = []
        self.spelled_subjects: list[bytes] = []
        self.most_inferred = float("inf")  # the triples that fit in the memory that a load has left
        self.warnings: list[str] = []
        # Each keeps a cache in step. It is entered before the change is stored, and never in a dry run.
        self.companions: list[AbstractContextManager[None]] = []
        self._stored: dict[Term, frozenset[Quad]] = {}
        self._added_by: dict[int, defaultdict[Term, set[Quad]]] = {}
        self._scans = [0, 0, 0]
        self._predicates: set[Term] = set()  # at least those of `added`
        self._lookups = 0

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    def add(self, quads: Collection[Quad]) -> None:
        quads = normalise(quads)
        if len(quads) > _FEW:
            for subject in {quad[0] for quad in quads}.difference(self._stored):
                if not self.base.has(subject, g=None):
                    self._stored[subject] = _NOTHING
        self.removed.difference_update(quads)
        self.add_new([quad for quad in quads if not self._is_stored(quad)])

    def add_new(self, quads: Collection[Quad]) -> None:
        """Add quads that are known to be normalised and not in the base."""
        self._added.update(dict.fromkeys(quads))
        self._predicates.update(map(itemgetter(1), quads))
        if len(quads) * 2 > len(self.added) > _FEW:
            self._added_by.clear()  # most are never asked for again
            self._scans = [0, 0, 0]
        for place, index in self._added_by.items():
            for quad in quads:
                index[quad[place]].add(quad)

    def patch(self) -> Patch:
        """It takes over what is `spelled`, which can be a gigabyte."""
        added = io.BytesIO(to_nquads(self.added))
        added.seek(0, io.SEEK_END)
        self.spelled.reverse()
        while self.spelled:
            added.write(self.spelled.pop())
        return Patch(to_nquads(self.removed), added.getvalue())

    def shed_indexes(self) -> None:
        """Between the steps of a large change. They are a third of its memory, and come back if they are needed."""
        if len(self.added) > _LARGE:
            self._added_by, self._scans = {}, [0, 0, 0]
            trim_heap()

    def remove(self, quads: Collection[Quad]) -> None:
        for quad in normalise(quads):
            if quad in self.added:
                del self._added[quad]
                for place, index in self._added_by.items():
                    index[quad[place]].discard(quad)
            elif self._is_stored(quad):
                self.removed.add(quad)

    def remove_stored(self, quads: Iterable[Quad]) -> None:
        """Remove quads that are known to be normalised and in the base."""
        self.removed.update(quads)

    def assert_quads(self, quads: Collection[Quad]) -> None:
        """Add quads, and make those that were only inferred asserted."""
        self.add(quads)
        self.remove([mark_of(quad) for quad in normalise(quads) if quad not in self.added])

    def retract_quads(self, quads: Collection[Quad]) -> None:
        """Remove those quads that are asserted. Whether an inferred one stays is for inference to say."""
        self.remove([quad for quad in normalise(quads) if not self.has(*mark_of(quad))])

    def _is_stored(self, quad: Quad) -> bool:
        stored = self._stored.get(quad[0])
        return self.base.has(*quad) if stored is None else quad in stored

    def stored_about(self, subject: Term) -> frozenset[Quad]:
        """What the base says about a subject, in every graph. Read once."""
        stored = self._stored.get(subject)
        if stored is None:
            self._lookups += 1
            if self._lookups == _MANY_LOOKUPS:
                self.base.expect_lookups()
            stored = self._stored[subject] = frozenset(self.base.match(subject, g=None)) or _NOTHING
        return stored

    def expect_lookups(self) -> None:
        """The next lookup by subject indexes the added quads, and does not first read through them several times."""
        self._scans[0] = _SCANS

    def is_unknown(self, subject: Term) -> bool:
        """Whether neither the base nor the change says anything about a subject."""
        return not self.stored_about(subject) and not self._added_with(0, subject)

    def about(self, subject: Term) -> set[Quad]:
        stored = self.stored_about(subject)
        return {*(stored - self.removed if stored else ()), *self._added_with(0, subject)}

    def _added_with(self, place: int, term: Term) -> Iterable[Quad]:
        index = self._added_by.get(place)
        if index is None:
            if self._scans[place] < _SCANS:
                self._scans[place] += 1
                return [quad for quad in self.added if quad[place] == term]
            index = self._added_by[place] = defaultdict(set)
            for quad in self.added:
                index[quad[place]].add(quad)
        return index.get(term, ())

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        candidates: Iterable[Quad]
        if s is not None and (p is None or s in self._stored):
            candidates = self.about(s)
        else:
            candidates = [quad for quad in self.base.match(s, p, o, g) if quad not in self.removed]
            candidates += self.pending(s, p, o)
        return _fitting(candidates, p, o, g)

    def finds(self, s: Term | None, p: Term | None, o: Term | None, test: Callable[[Quad], bool]) -> bool:
        """Whether any quad that fits, in any graph, passes the test."""
        return any(map(test, _fitting(self.pending(s, p, o), p, o, None))) or self.base.finds(
            s, p, o, lambda quad: quad not in self.removed and test(quad)
        )

    def pending(self, s: Term | None, p: Term | None, o: Term | None) -> Iterable[Quad]:
        """At least the added quads that fit."""
        if p is not None and p not in self._predicates:
            return ()
        for place, term in ((0, s), (2, o), (1, p)):
            if term is not None:
                return self._added_with(place, term)
        return self.added

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        if s is not None and p is not None and o is not None and g is not None:
            quad = (s, p, o, g)
            return quad in self.added or (quad not in self.removed and self._is_stored(quad))
        # The base is another draft where a change is undone to see what was before it.
        if s in self._stored or (self.removed and (s or (isinstance(self.base, Store) and self.base.in_memory(p, g)))):
            return bool(self.match(s, p, o, g))
        return self._keeps(s, p, o, g) or bool(_fitting(self.pending(s, p, o), p, o, g))

    def _keeps(self, s: Term | None, p: Term | None, o: Term | None, g: Term | None) -> bool:
        """Whether a stored quad fits and stays. It stops at the first: thousands of runs may follow one plan."""
        if not (is_stored := self.base.has(s, p, o, g)) or not self.removed:
            return is_stored
        if g:  # `finds` would read the default graph first
            return any(quad not in self.removed for quad in self.base.match(s, p, o, g))
        return self.base.finds(s, p, o, lambda quad: g in (None, quad[3]) and quad not in self.removed)


def _fitting(quads: Iterable[Quad], p: Term | None, o: Term | None, g: Term | None) -> list[Quad]:
    return [
        quad
        for quad in quads
        if (p is None or quad[1] == p) and (o is None or quad[2] == o) and (g is None or quad[3] == g)
    ]


def copy_of(draft: Draft) -> Draft:
    """The same difference, for a trial."""
    copy = Draft(draft.base)
    copy.remove_stored(draft.removed)
    copy.add_new(list(draft.added))
    return copy
