"""One state of the catalog, for long work that must keep nobody waiting.

It notes every pattern that is read. A change that was drafted on it may be committed later if the commits in between
leave the answers to all of those as they were, since drafting it again would then give the same change.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import product
from pathlib import Path
from typing import TypeAlias

import pyoxigraph as ox

from kglake.errors import UnavailableError
from kglake.store.delta import Delta
from kglake.store.follower import follow
from kglake.store.label_index import LabelIndex
from kglake.store.log import PURGED, Position
from kglake.store.patch import Patch
from kglake.store.repository import Repository, passing_copy
from kglake.store.sorted_lists import SortedLists
from kglake.store.states import Destination, States
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term

Pattern: TypeAlias = tuple[Term | None, Term | None, Term | None, Term | None]
# With more of the log than this in between, drafting again is about as quick as comparing.
_MOST_BYTES = 1 << 20


class Snapshot(Store):
    """What it keeps in memory starts empty, so all is read through it.

    One of the whole catalog is the `States` of its own moment too.
    """

    def __init__(self, repository: Repository, copy: Store, cursor: str) -> None:
        """Inside the `read` of what was copied, which the `cursor` follows from there."""
        self._cursor = cursor
        self._repository, self._store, self.iris = repository, copy, copy.iris
        self.home, self.index = repository.home, repository.index
        self.head, self.last_commit = repository.head, repository.last_commit
        self.lists, self.labels, self._edges = SortedLists(), LabelIndex(), {}
        # Each has what `has` said, or None if the quads were read.
        self._read: dict[Pattern, bool | None] = {}
        self._graphs: set[Term] | None = None

    def note_read(self, s: Term | None, p: Term | None, o: Term | None, g: Term | None) -> None:
        """Call it for what a cache answered in the store's place."""
        self._read[s, p, o, g] = None

    @property
    def oxigraph(self) -> ox.Store:  # type: ignore[override]
        self.note_read(None, None, None, None)  # a query may read anything
        return self._store.oxigraph

    def _find(self, s: Term | None, p: Term | None, o: Term | None, g: Term | None) -> Iterator[ox.Quad]:
        self._read[s, p, o, g] = None
        return self._store._find(s, p, o, g)

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        self._read.setdefault((s, p, o, g), answer := self._store.has(s, p, o, g))
        return answer

    def expect_lookups(self) -> None:
        self._store.expect_lookups()

    def among(self, quads: Collection[Quad]) -> set[Quad]:
        self._read.update(dict.fromkeys(quads))
        return self._store.among(quads)

    def unmarked(self, o: Term, marks: Term, test: Callable[[Quad], bool]) -> bool:
        self.note_read(None, None, o, None)
        return self._store.unmarked(o, marks, test)

    def has_more_than(self, count: int, graph: Term, p: Term | None = None, o: Term | None = None) -> bool:
        self.note_read(None, p, o, graph)
        return self._store.has_more_than(count, graph, p, o)

    def graphs(self) -> list[Term]:
        self._graphs = set(graphs := self._store.graphs())
        return graphs

    def is_as_read(self, states: States) -> bool:
        """Whether their present gives every answer that this gave. The caller has the writer's turn."""
        with states.read() as present:
            news = follow(states, present, self._cursor)
        if not news.is_within(_MOST_BYTES):
            return False
        removed, added = Patch.across(it.patch() for it in news.records()).quads()
        fitting = {pattern for quad in (*removed, *added) for pattern in product(*((term, None) for term in quad))}
        doubted: list[Pattern] = list(self._read.keys() & fitting)
        return all(self._read[each] is not None and self._read[each] == present.has(*each) for each in doubted) and (
            self._graphs in (None, set(present.graphs()))
        )

    def move_to(self, present: Store) -> None:
        """For whatever still holds the snapshot, once its draft has the writer's turn."""
        self._store, self._read, self.lists, self.labels = present, {}, present.lists, present.labels

    @contextmanager
    def unpurged(self) -> Iterator[None]:
        """Around writing what was read to a cache, which a purge may have emptied since."""
        with self._repository.read():
            if self._repository.head.epoch != self.head.epoch:
                raise UnavailableError(PURGED)
            yield

    def read(self) -> AbstractContextManager[Store]:
        return nullcontext(self)

    def patch_log(self) -> tuple[Path, Position]:
        return self.home.log, self.head

    def locate(self, at: str | None) -> Destination:
        return Destination.in_log(self.index, self.head, at)

    def between(self, start: int, end: int) -> Delta:
        return self._repository.between(start, end)


@contextmanager
def snapshot_of(repository: Repository, view: States | None = None) -> Iterator[Snapshot | None]:
    """Of the whole catalog, or of a view of it. None if the disk has no room for one."""
    with ExitStack() as stack:
        with (states := view or repository).read() as store:
            copy = stack.enter_context(passing_copy(repository.home, store, is_read_only=True))
            snapshot = Snapshot(repository, copy, follow(states, store, None).cursor) if copy else None
        try:
            yield snapshot
        except OSError:
            if snapshot and repository.head.epoch != snapshot.head.epoch:  # a purge removes its files
                raise UnavailableError(PURGED) from None
            raise
