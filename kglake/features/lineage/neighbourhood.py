"""Lineage around a resource, table by table, for drawing. In-flight fields are folded into the edges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from kglake.features.lineage.makers import Steps
from kglake.features.lineage.names import name_end
from kglake.features.lineage.walks import parts_of, ways_from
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
# What lies beyond the map is counted up to this many tables and fields each way, so that a page stays quick.
_MOST_COUNTED = 2000


@dataclass(frozen=True)
class Beyond:
    """How many tables, and how many fields, a map leaves out. Unless it `is_exact`, there are more still."""

    tables: int
    fields: int
    is_exact: bool = True


@dataclass
class MapTable:
    """`fields` are the REFs of those on an edge, with their effective tags.

    `more` counts the tables and fields that are one edge from it and not on the map.
    """

    ref: str
    tags: tuple[str, ...]
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    more: Beyond | None = None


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
    those that are not healthy. `upstream` and `downstream` count what lies beyond it.
    """

    root: str
    tables: tuple[MapTable, ...]
    edges: tuple[MapEdge, ...]
    is_cut: bool
    gone: frozenset[str]
    upstream: Beyond
    downstream: Beyond
    health: Mapping[str, State]


def _onward(view: View, starts: set[Term], seen: set[Term], upstream: bool) -> tuple[list[Term], bool]:
    """The ends from `starts` on that were not `seen`, and whether those are all."""
    queue, seen = sorted(starts - seen), seen | starts
    for here in queue:  # grows as it is walked
        if len(queue) > _MOST_COUNTED:
            return queue, False
        found = {way[0 if upstream else -1] for way, _ in ways_from(view, here, upstream=upstream)} - seen
        seen |= found
        queue += sorted(found)
    return queue, True


def lineage_map(session: Session, ref: str, depth: int, more: Sequence[str] = ()) -> LineageMap:
    """`depth` edges each way from a field, or from a table and its fields; and one further at each of `more`."""
    with session.read() as view:
        holder, root = cache(lambda end: table_of(view, end)), resolve_even_gone(view, ref)
        held = {holder(root): {root} - {holder(root)}}
        ways: dict[tuple[Term, ...], bool] = {}
        further = {resolve_even_gone(view, each) for each in more[:MOST_TABLES]}
        cut, onward = defaultdict[Term, set[Term]](set), list[tuple[list[Term], bool]]()
        is_cut, parts, is_gone = False, parts_of(view, root), gone_test(view)
        for upstream in (True, False):
            seen = {each for each in parts if holder(each) == holder(root)}
            queue, left_out = [(each, depth) for each in sorted(seen)], set[Term]()
            for here, left in queue:  # grows as it is walked
                for way, is_indirect in ways_from(view, here, upstream=upstream):
                    there = way[0] if upstream else way[-1]
                    is_full = len(ways) >= _MOST_EDGES or (len(held) >= MOST_TABLES and holder(there) not in held)
                    if is_full or (left <= 0 and holder(here) not in further and there not in seen):
                        cut[holder(here)].add(there)
                        left_out.add(there)
                        is_cut |= is_full
                        continue
                    ways.setdefault(tuple(way), is_indirect)
                    for end in (here, there):
                        held.setdefault(holder(end), set()).update({end} - {holder(end)})
                    if there not in seen:
                        seen.add(there)
                        queue.append((there, left - 1))
            onward.append(_onward(view, left_out, seen, upstream))
        name, steps = cache(lambda end: name_end(view, end)), Steps(view)
        label = cache(lambda tag: label_of(view, tag))

        def tags(end: Term) -> tuple[str, ...]:
            return tuple(sorted(map(label, view.objects(end, KGL.effectiveTag))))

        def place(end: Term) -> tuple[str, str]:
            return name(holder(end)), "" if end == holder(end) else name(end)

        def beyond(ends: Collection[Term], is_exact: bool = True) -> Beyond:
            fields = {it for it in ends if it != holder(it) and it not in held.get(holder(it), ())}
            return Beyond(len(set(map(holder, ends)).difference(held)), len(fields), is_exact)

        def on_map(table: Term) -> MapTable:
            fields = dict(sorted((name(it), tags(it)) for it in held[table]))
            return MapTable(name(table), tags(table), fields, beyond(cut[table]) if table in cut else None)

        edges = {MapEdge(place(way[0]), place(way[-1]), indirect, steps.names(way)) for way, indirect in ways.items()}
        gone = frozenset(name(it) for table, ends in held.items() for it in (table, *ends) if is_gone(it))
        refs = {it: name(it) for table, ends in held.items() for it in (table, *ends)}
        drawn = ref_of(view, root), tuple(map(on_map, held)), tuple(sorted(edges))
        above, below = (beyond(*each) for each in onward)
    health = {refs[end]: it.state for end, it in troubles(session, refs).items()}
    return LineageMap(*drawn, is_cut, gone, above, below, health)
