"""Oxigraph, read as string terms and written by patches."""

from __future__ import annotations

import secrets
import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice
from pathlib import Path
from typing import TYPE_CHECKING

import pyoxigraph as ox

from kglake.store.collector import collector_paused
from kglake.store.heap import trim_heap
from kglake.store.hot_edges import HOT, LINEAGE, MOST_EDGES, Edges
from kglake.store.label_index import LabelIndex
from kglake.store.patch import Patch, count_rows, parse_nquads, pieces_of, split_nquads, to_nquads
from kglake.store.sorted_lists import SortedLists
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, from_oxigraph, term_of, to_oxigraph, to_oxigraph_quad
from kglake.store.view import View

if TYPE_CHECKING:
    from kglake.store.recent_subjects import RecentSubjects
    from kglake.store.source_filter import SourceFilter

# Past this many quads the bulk loader beats a transaction.
_BULK_QUADS = 10_000
# The bulk loader takes about six times the size of what it is given, and small pieces leave RocksDB more to merge.
# A large scan has the least memory to spare, so only RDF that names no scanned resource gets the large pieces.
_BULK_BYTES, _OTHER_BULK_BYTES = 1 << 24, 1 << 26
# Writes that were not flushed are replayed at the next opening, at about the cost of making them.
_FLUSH_QUADS = 2_000
# RocksDB would hold up to 128 MB of writes in memory for each index. But every other flush has it rewrite the indexes,
# so a larger store waits for more: one quad for this many bytes on disk.
_BYTES_A_HELD_QUAD = 10_000
# After this many lookups of lineage edges in one operation, more are expected.
_HOT_LOOKUPS = 1_000
# One lookup costs about as much as reading this many edges in a row.
_EDGES_A_LOOKUP = 4
# Before it reads more triples than this, perhaps in vain, it counts them.
_WORTH_COUNTING = 200
# After a larger patch, asking again which predicates are in use is cheaper than reading the patch for them.
_FEW_QUADS = 200
_MOST_PREDICATES = 10_000
# Listing the subjects of this many quads costs about as much as a thousand lookups.
_SMALL_STORE = 20_000
_ANY_QUAD = "{ { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"


class Store(View):
    """No Oxigraph iterator leaves a method: one that is dropped in another thread aborts the process."""

    _HELD_QUADS = 20_000
    _sources: SourceFilter | None = None
    _recent: RecentSubjects | None = None

    def __init__(self, path: Path | None = None, *, is_read_only: bool = False) -> None:
        """One that `is_read_only` takes no checkpoint, and spends nothing on compacting its files."""
        self.oxigraph = ox.Store.read_only(str(path)) if is_read_only else ox.Store(path)
        self._path, self._room = path, self._HELD_QUADS
        self._unflushed = self._hot_lookups = self._earlier_lookups = 0
        self._edges: dict[Term, Edges] = {}
        self._is_warm, self._next_try = False, _HOT_LOOKUPS
        # By predicate and graph. None means that a removal may have taken the last triple.
        self._in_use: dict[tuple[Term | None, Term], bool | None] = {}
        self._warming = threading.Lock()
        self._subjects: frozenset[Term] | None = None  # all of them, while that is known
        self.lists, self.labels = SortedLists(), LabelIndex()
        self._has_unread_filter = path is not None

    @property
    def folder(self) -> Path | None:
        return self._path

    def warm(self, *, anyway: bool = False) -> None:
        """Read edges into memory after one wide walk, or once narrow ones have cost as much as reading would.

        It is called as an operation starts, so a process that runs just one never pays for it. The caller keeps
        writers out.
        """
        lookups = self._hot_lookups
        is_wanted = anyway or lookups - self._earlier_lookups >= _HOT_LOOKUPS
        self._earlier_lookups = lookups
        if not self._is_warm and (is_wanted or lookups >= self._next_try):
            most = MOST_EDGES if is_wanted else min(MOST_EDGES, lookups * _EDGES_A_LOOKUP)
            with self._warming, collector_paused():
                for p in () if self._is_warm else [p for p in HOT if p not in self._edges]:
                    if (pairs := self.pairs(None, p, None, DEFAULT_GRAPH, most)) is not None:
                        self._edges[p] = Edges(p, pairs)
                self._is_warm |= most == MOST_EDGES
                self._next_try = 2 * lookups

    def expect_edits(self) -> None:
        """From now on it remembers the subjects that edits read. The caller keeps other writers out."""
        if not self._recent:
            from kglake.store.recent_subjects import RecentSubjects

            self._recent = RecentSubjects()

    def _source_filter(self) -> SourceFilter | None:
        """It is read for the first write or long run of lookups, so a command that only reads starts sooner."""
        if self._has_unread_filter and self._path:
            from kglake.store.source_filter import SourceFilter

            with self._warming:
                if self._has_unread_filter:
                    self._sources, self._has_unread_filter = SourceFilter.read(self._path), False
        return self._sources

    def rules_out(self, s: Term | None, p: Term | None, o: Term | None) -> bool:
        """Whether it is known, without a lookup, that no quad of any graph fits."""
        return self._sources is not None and self._sources.rules_out(s, p, o)

    def expect_lookups(self) -> None:
        """A small store lists its subjects, and until its next write knows any other to be absent."""
        self._source_filter()
        with self._warming:
            beyond = f"ASK {{ SELECT * {_ANY_QUAD} OFFSET {_SMALL_STORE} LIMIT 1 }}"
            if self._subjects is None and not self.oxigraph.query(beyond):
                rows = self.oxigraph.query(f"SELECT DISTINCT ?s {_ANY_QUAD}")
                self._subjects = frozenset(term_of(row[0]) for row in rows)  # type: ignore[union-attr]

    def in_memory(self, p: Term | None, g: Term | None) -> Edges | None:
        return self._edges.get(p) if p and g == DEFAULT_GRAPH else None

    def _lacks(self, p: Term, g: Term) -> bool:
        """Whether the graph surely has no triple of the predicate. Rules ask about many that are seldom used."""
        known = self._in_use.get((p, g), False)
        return known is False and not self._uses(p, g)

    def _uses(self, p: Term | None, g: Term) -> bool:
        """Whether the graph has a triple of the predicate, or without one, any triple."""
        if (known := self._in_use.get((p, g))) is None:
            quads = self.oxigraph.quads_for_pattern(None, p and to_oxigraph(p), None, to_oxigraph(g))  # type: ignore[arg-type]
            if len(self._in_use) > _MOST_PREDICATES:
                self._in_use = {}
            known = self._in_use[p, g] = next(quads, None) is not None
        return known

    def _note_uses(self, patch: Patch) -> None:
        if any(count_rows(side, _FEW_QUADS) > _FEW_QUADS for side in (patch.removed, patch.added)):
            self._in_use = {}
            return
        for quads, known in zip(patch.quads(), (None, True), strict=True):
            for _, p, _, g in quads:
                for key in ((p, g), (None, g)):
                    if key in self._in_use:
                        self._in_use[key] = known

    def _find(self, s: Term | None, p: Term | None, o: Term | None, g: Term | None) -> Iterator[ox.Quad]:
        if (s and s[0] == '"') or (p and (p[0] != "<" or (g is not None and self._lacks(p, g)))):
            return iter(())
        if s and (subjects := self._subjects) is not None and s not in subjects:
            return iter(())
        if self.rules_out(s, p, o):
            return iter(())
        self._hot_lookups += p in LINEAGE
        pattern = [None if term is None else to_oxigraph(term) for term in (s, p, o, g)]
        return self.oxigraph.quads_for_pattern(*pattern)  # type: ignore[arg-type]

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if s and not (p or o) and (recent := self._recent):
            if (known := recent.get(s)) is not None:
                return [quad for quad in known if g is None or quad[3] == g]
            if g is None:
                recent.keep(s, quads := list(map(from_oxigraph, self._find(s, p, o, g))))
                return quads
        if g is None:
            return list(map(from_oxigraph, self._find(s, p, o, g)))
        if p and (s or o) and (edges := self.in_memory(p, g)):
            return [(start, p, end, g) for start, end in edges.pairs(s, o)]
        return [
            (s or term_of(quad.subject), p or term_of(quad.predicate), term_of(quad.object), g)
            for quad in self._find(s, p, o, g)
        ]

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        if s and p and o and g is not None and s[0] != '"' and p[0] == "<":
            if self._lacks(p, g) or self.rules_out(s, p, o):
                return False
            return to_oxigraph_quad((s, p, o, g)) in self.oxigraph  # which decodes no term
        if not (s or o) and g is not None and (p is None or p[0] == "<"):
            return self._uses(p, g)
        return next(self._find(s, p, o, g), None) is not None

    def among(self, quads: Collection[Quad]) -> set[Quad]:
        """Those that are stored. Oxigraph parses many quads faster than Python builds them."""
        if sources := self._source_filter():
            quads = [quad for quad in quads if not sources.rules_out(*quad[:3])]
        return set(compress(quads, map(self.oxigraph.__contains__, parse_nquads(to_nquads(quads)))))

    def about(self, subjects: Iterable[Term], graphs: Sequence[Term | None] = (None,)) -> list[Quad]:
        """Their quads, by default in every graph. Oxigraph spells many at once faster than Python does one by one."""
        quads = chain.from_iterable(self._find(subject, None, None, g) for subject in subjects for g in graphs)
        return split_nquads(ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b"")

    def finds(self, s: Term | None, p: Term | None, o: Term | None, test: Callable[[Quad], bool]) -> bool:
        """Whether any quad that fits, in any graph, passes the test. It stops at the first."""
        return any(map(test, map(from_oxigraph, self._find(s, p, o, None))))

    def unmarked(self, o: Term, marks: Term, test: Callable[[Quad], bool]) -> bool:
        """Like `finds` by an IRI as object, but SPARQL skips `marks` and the triples that they mark."""
        query = f"""SELECT ?s ?p ?g {{
            {{ ?s ?p {o} MINUS {{ GRAPH {marks} {{ ?s ?p {o} }} }} }}
            UNION {{ GRAPH ?g {{ ?s ?p {o} }} FILTER (!sameTerm(?g, {marks})) }} }}"""
        rows = self.oxigraph.query(query)
        return any(test((term_of(row[0]), term_of(row[1]), o, term_of(row[2] or ""))) for row in rows)  # type: ignore[union-attr]

    def pairs(self, s: Term | None, p: Term, o: Term | None, g: Term, most: int | None) -> list[Pair] | None:
        """The subjects and objects of one predicate, or None if there are more than `most`."""
        if (s or o) and (edges := self.in_memory(p, g)):
            pairs = edges.pairs(s, o)
        else:
            can_count = not s and all(term[0] == "<" for term in (p, o) if term)
            if most and most > _WORTH_COUNTING and can_count and self.has_more_than(most, g, p, o):
                return None
            quads = islice(self._find(s, p, o, g), None if most is None else most + 1)
            pairs = [(s or term_of(quad.subject), o or term_of(quad.object)) for quad in quads]
        return pairs if most is None or len(pairs) <= most else None

    def has_more_than(self, count: int, graph: Term, p: Term | None = None, o: Term | None = None) -> bool:
        """By SPARQL, which skips triples without decoding them. `p` and `o` are IRIs."""
        beyond = f"ASK {{ SELECT * {{ ?s {p or '?p'} {o or '?o'} }} OFFSET {count:d} LIMIT 1 }}"
        return bool(self.oxigraph.query(beyond, default_graph=to_oxigraph(graph)))  # type: ignore[arg-type]

    def select_by_subject(self, query: str) -> list[ox.QuerySolution]:
        """For a query whose rows each start with a subject, and depend on the quads of no other."""
        return list(self.oxigraph.query(query))  # type: ignore[arg-type]

    def graphs(self) -> list[Term]:
        """The named graphs. A graph exists for as long as it holds a triple."""
        return [term_of(graph) for graph in self.oxigraph.named_graphs()]

    def apply(self, patch: Patch) -> None:
        """Not atomic by itself: the caller keeps readers out, and repeats the patch after a crash."""
        recent, self._recent, self._subjects = self._recent and self._recent.after(patch), None, None
        if patch.added and (sources := self._source_filter()):
            sources.note(patch.added)
        self.lists.apply(patch)
        self.labels.apply(patch)
        shrunk = set()
        for quad in parse_nquads(patch.removed):
            self.oxigraph.remove(quad)
            shrunk.add(quad.graph_name)
            self._unflushed += 1
        if (count := count_rows(patch.added, _BULK_QUADS)) > _BULK_QUADS:
            size = _BULK_BYTES if b"<urn:kglake:resource:" in patch.added else _OTHER_BULK_BYTES
            for rows in pieces_of(patch.added, size):
                if b"_:" in rows:  # `bulk_load` is quicker, but gives blank nodes new labels
                    self.oxigraph.bulk_extend(parse_nquads(rows))
                else:
                    self.oxigraph.bulk_load(rows, ox.RdfFormat.N_QUADS, lenient=True)
                trim_heap()
        elif count:
            if b"_:" in patch.added:  # likewise
                self.oxigraph.extend(parse_nquads(patch.added))
            else:
                self.oxigraph.load(patch.added, ox.RdfFormat.N_QUADS, lenient=True)
            self._unflushed += count
        with self._warming:  # in case they were listed meanwhile
            self._subjects = None
        self._recent = recent
        self._note_uses(patch)
        for edges in self._edges.values():
            edges.apply(patch)
        for graph in shrunk - {ox.DefaultGraph()}:
            if not self.has(g=Term(str(graph))):
                self.oxigraph.remove_graph(graph)
        if self._path and self._unflushed > self._room:
            self._room = max(self._HELD_QUADS, _size(self._path) // _BYTES_A_HELD_QUAD)
            if self._unflushed > self._room:
                self._free_memory(self._path)
                trim_heap()
                self._unflushed = 0

    def _free_memory(self, path: Path) -> None:
        self.oxigraph.flush()

    def checkpoint(self, target: Path) -> None:
        """Make an independent copy, by hard links where the file system has them."""
        self.oxigraph.backup(target)
        self._unflushed = 0

    def close(self) -> None:
        try:
            if self._unflushed > _FLUSH_QUADS:
                self.oxigraph.flush()
        finally:
            del self.oxigraph


class Copy(Store):
    """The store of a view or a worker, of which a server has many.

    RocksDB also caches up to 160 MB of blocks, and only closing frees them. So a copy that has taken many writes moves
    on to a checkpoint of itself, in a folder beside its own.
    """

    _HELD_QUADS = 5_000
    _left: Path | None = None

    def _free_memory(self, path: Path) -> None:
        if self._move_on(path):
            shutil.rmtree(path, ignore_errors=True)

    def free_cache(self) -> None:
        """After many reads. The caller keeps writers out. Readers go on, so the old folder stays until next time."""
        if (path := self._path) and self._move_on(path):
            if self._left:
                shutil.rmtree(self._left, ignore_errors=True)
            self._left = path
            trim_heap()

    def _move_on(self, path: Path) -> bool:
        fresh = path.with_name(f"store-{secrets.token_hex(4)}")
        try:
            self.checkpoint(fresh)
            self.oxigraph, self._path = ox.Store(fresh), fresh
        except OSError:  # as on a full disk: it goes on where it is
            shutil.rmtree(fresh, ignore_errors=True)
        return self._path == fresh


def _size(folder: Path) -> int:
    size = 0
    for file in folder.glob("*.sst"):
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size
