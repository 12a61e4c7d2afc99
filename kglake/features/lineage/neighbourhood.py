"""Lineage around a resource, table by table, for drawing. In-flight fields are folded into the edges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from kglake.features.lineage.names import is_in_flight, name_end, operation_of, steps_between
from kglake.features.lineage.walks import parts_of
from kglake.kernel.operation import Session
from kglake.model.health import State, troubles
from kglake.model.labels import label_of
from kglake.model.refs import ref_of, resolve_even_gone
from kglake.store.plan_edges import table_of
from kglake.store.remains import gone_test
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL

MOST_TABLES, _MOST_EDGES = 300, 3000


@dataclass
class MapTable:
    """`fields` are the REFs of those on an edge, with their effective tags. `has_more` lineage than is on the map."""

    ref: str
    tags: tuple[str, ...]
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    has_more: bool = False


@dataclass(frozen=True, order=True)
class MapEdge:
    """Each end is a table's REF, and a field's or else empty."""

    source: tuple[str, str]
    target: tuple[str, str]
    indirect: bool
    operations: tuple[str, ...]


@dataclass(frozen=True)
class LineageMap:
    """The first table is that of the root. It `is_cut` if a limit on its size left some out.

    `gone` has the REFs of the tables and fields that are no longer in their sources, and `health` the states of
    those that are not healthy.
    """

    root: str
    tables: tuple[MapTable, ...]
    edges: tuple[MapEdge, ...]
    is_cut: bool
    gone: frozenset[str]
    health: Mapping[str, State]


def _hops(view: View, start: Term, upstream: bool) -> Iterator[tuple[list[Term], bool]]:
    """The ways, from source to target, to the next ends that are not in flight, and whether each is indirect."""
    queue, seen = [([start], False)], {start}
    for way, was_indirect in queue:  # grows as it is walked
        for edge in (KGL.derivedFrom, KGL.influencedBy):
            is_indirect = was_indirect or edge == KGL.influencedBy
            for there in sorted(view.objects(way[-1], edge) if upstream else view.subjects(edge, way[-1])):
                if not is_in_flight(there) and there[0] != '"':
                    yield [*way, there][:: -1 if upstream else 1], is_indirect
                elif there not in seen:
                    seen.add(there)
                    queue.append(([*way, there], is_indirect))


def lineage_map(session: Session, ref: str, depth: int, more: Sequence[str] = ()) -> LineageMap:
    """`depth` edges each way from a field, or from a table and its fields; and one further at each of `more`."""
    with session.read() as view:
        holder, root = cache(lambda end: table_of(view, end)), resolve_even_gone(view, ref)
        held = {holder(root): {root} - {holder(root)}}
        ways: dict[tuple[Term, ...], bool] = {}
        further, cut = {resolve_even_gone(view, each) for each in more[:MOST_TABLES]}, set[Term]()
        is_cut, parts, is_gone = False, parts_of(view, root), gone_test(view)
        for upstream in (True, False):
            seen = {each for each in parts if holder(each) == holder(root)}
            queue = [(each, depth) for each in sorted(seen)]
            for here, left in queue:  # grows as it is walked
                for way, is_indirect in _hops(view, here, upstream):
                    there = way[0] if upstream else way[-1]
                    is_full = len(ways) >= _MOST_EDGES or (len(held) >= MOST_TABLES and holder(there) not in held)
                    if is_full or (left <= 0 and holder(here) not in further and there not in seen):
                        cut.add(holder(here))
                        is_cut |= is_full
                        continue
                    ways.setdefault(tuple(way), is_indirect)
                    for end in (here, there):
                        held.setdefault(holder(end), set()).update({end} - {holder(end)})
                    if there not in seen:
                        seen.add(there)
                        queue.append((there, left - 1))
        name, has_steps = cache(lambda end: name_end(view, end)), view.has(p=KGL.output)
        label = cache(lambda tag: label_of(view, tag))

        def tags(end: Term) -> tuple[str, ...]:
            return tuple(sorted(map(label, view.objects(end, KGL.effectiveTag))))

        def place(end: Term) -> tuple[str, str]:
            return name(holder(end)), "" if end == holder(end) else name(end)

        def operations(way: tuple[Term, ...]) -> tuple[str, ...]:
            pairs = pairwise(way) if has_steps else ()
            found = [operation_of(view, step) for pair in pairs for step in steps_between(view, *pair)]
            telling = [each.name for each in found if each.kind not in ("read", "write")]
            return tuple(dict.fromkeys(telling or [each.pipeline or each.name for each in found]))

        tables = (
            MapTable(name(table), tags(table), dict(sorted((name(it), tags(it)) for it in ends)), table in cut)
            for table, ends in held.items()
        )
        edges = {MapEdge(place(way[0]), place(way[-1]), indirect, operations(way)) for way, indirect in ways.items()}
        gone = frozenset(name(it) for table, ends in held.items() for it in (table, *ends) if is_gone(it))
        refs = {it: name(it) for table, ends in held.items() for it in (table, *ends)}
        drawn = ref_of(view, root), tuple(tables), tuple(sorted(edges))
    return LineageMap(*drawn, is_cut, gone, {refs[end]: it.state for end, it in troubles(session, refs).items()})
