"""What a patch means to people: the triples that became, or ceased to be, asserted or inferred."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from operator import itemgetter

from kglake.store.log import Record
from kglake.store.marks import inferred_graph, is_anonymous, marked_graph
from kglake.store.patch import Patch, is_in, rows_with, split_nquads
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.vocabulary import HISTORY_GRAPH, is_system_graph


@dataclass(frozen=True)
class Delta:
    """A triple that goes from inferred to asserted is in both `added` and `inferred_removed`.

    The bookkeeping is of claims and of what scans found gone. History is left out.
    """

    added: set[Quad]
    removed: set[Quad]
    inferred_added: set[Quad]
    inferred_removed: set[Quad]
    bookkeeping_added: set[Quad]
    bookkeeping_removed: set[Quad]

    @classmethod
    def of(cls, removed: Iterable[Quad], added: Iterable[Quad]) -> Delta:
        (gone, unmarked, unbooked), (come, marked, booked) = _sorted_out(removed), _sorted_out(added)
        return cls(
            (come - marked) | (unmarked - gone), (gone - unmarked) | (marked - come), marked, unmarked, booked, unbooked
        )

    @classmethod
    def asserted_in(cls, patch: Patch) -> Delta:
        """It may lack inferences. One tag can bring thousands, and they are cheaper to pass over than to read."""
        return cls.of(*map(_without_inferences, (patch.removed, patch.added)))

    @classmethod
    def across(cls, records: Iterable[Record]) -> Delta:
        """The net effect of consecutive commits."""
        removed: set[Quad] = set()
        added: set[Quad] = set()
        for record in records:
            gone, come = record.patch().quads()
            fold_in(removed, added, set(gone), set(come))
        return cls.of(removed, added)


def sizes(removed: Set[Quad], added: Set[Quad]) -> tuple[int, int, int, int]:
    """Those of the first four parts of `Delta.of`, without sorting out the quads that no mark concerns."""
    in_graph = Counter(map(itemgetter(3), added))
    marks = {graph for graph in in_graph if marked_graph(graph) is not None}
    marked = _sorted_out(quad for quad in added if quad[3] in marks)[1] if marks else set()
    gone, unmarked, _ = _sorted_out(removed)
    come = sum(count for graph, count in in_graph.items() if not is_system_graph(graph))
    stayed = {quad for quad in marked if quad not in added}
    asserted = come - (len(marked) - len(stayed)) + sum(quad not in added for quad in unmarked - gone)
    return asserted, len((gone - unmarked) | stayed), len(marked), len(unmarked)


def in_parts(record: Record) -> Iterator[tuple[list[Quad], list[Quad]]]:
    """What a large commit removes and adds, a little at a time. A triple and its mark come in the same part."""
    marks: dict[Quad, tuple[bool, Quad]] = {}  # by the triple, each with whether it is added
    for piece in record.pieces():
        for is_added, rows in ((False, piece.removed), (True, piece.added)):
            for quad in split_nquads(b"".join(rows_with(inferred_graph(DEFAULT_GRAPH)[:-1].encode(), rows))):
                if (graph := marked_graph(quad[3])) is not None:
                    marks[*quad[:3], graph] = is_added, quad
    graphs = {mark[3] for _, mark in marks.values()}
    for piece in record.pieces():
        gone, come = ([quad for quad in side if quad[3] not in graphs] for side in piece.quads())
        for is_added, mark in [marks.pop(quad) for quad in (*gone, *come) if quad in marks]:
            (come if is_added else gone).append(mark)
        yield gone, come
    rest = marks.values()
    yield [mark for is_added, mark in rest if not is_added], [mark for is_added, mark in rest if is_added]


def fold_in(removed: set[Quad], added: set[Quad], gone: set[Quad], come: set[Quad]) -> None:
    """Make a net difference that of itself and the one that follows it."""
    undone, restored = added & gone, removed & come
    added -= undone
    added |= come - restored
    removed -= restored
    removed |= gone - undone


def _without_inferences(text: bytes) -> list[Quad]:
    marked, told = (f" {graph} .".encode() for graph in (inferred_graph(DEFAULT_GRAPH), HISTORY_GRAPH))
    rows = {row for row in text.split(b"\n") if row and not is_in(row, told)}
    marks = {row[: -len(marked)] + b" .": row for row in rows if row.endswith(marked)}
    inferred = marks.keys() & rows
    return split_nquads(b"".join(row + b"\n" for row in rows - inferred - set(map(marks.get, inferred))))


def _sorted_out(quads: Iterable[Quad]) -> tuple[set[Quad], set[Quad], set[Quad]]:
    by_graph: dict[str, list[Quad]] = {}
    for quad in quads:
        by_graph.setdefault(quad[3], []).append(quad)
    plain: set[Quad] = set()
    marked: set[Quad] = set()
    bookkeeping: set[Quad] = set()
    for graph, members in by_graph.items():
        if (target := marked_graph(graph)) is not None:
            anonymous = set(filter(is_anonymous, {quad[1] for quad in members}))
            marked.update((s, p, o, target) for s, p, o, _ in members if p not in anonymous)
        elif graph != HISTORY_GRAPH:
            (bookkeeping if is_system_graph(Term(graph)) else plain).update(members)
    return plain, marked, bookkeeping
