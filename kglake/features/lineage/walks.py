"""`lineage` and `impact`: breadth-first walks along edges, at a cost that follows what they reach."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.lineage.names import Operation, is_in_flight, name_end, operations_of, steps_between
from kglake.kernel.operation import Session, operation
from kglake.model.owners import Owners
from kglake.model.refs import resolve_even_gone
from kglake.model.runs import Run, find_run
from kglake.store.members import Members
from kglake.store.plan_edges import PlanEdges
from kglake.store.remains import gone_test
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL, REMOVED_GRAPH, RUN

Direction: TypeAlias = Literal["upstream", "downstream", "both"]
# The next ends from one, upstream or not, and whether each is reached only indirectly.
Neighbours: TypeAlias = Callable[[Term, bool], Iterable[tuple[Term, bool]]]
MOST_NODES = 100_000


@dataclass(frozen=True)
class LineageNode:
    """`depth` counts the edges from the root: negative upstream, and positive downstream. One that is `gone` is no
    longer in its source, and what was made from it still holds its data.
    """

    ref: str
    iri: str
    depth: int
    in_flight: bool
    gone: bool = False


@dataclass(frozen=True)
class LineageEdge:
    """`source` and `target` are IRIs of nodes. An `indirect` edge is a filter, join key, grouping or sort."""

    source: str
    target: str
    indirect: bool
    operations: tuple[Operation, ...]


@dataclass(frozen=True)
class Lineage:
    """The first node is the root. It is `truncated` if the depth or the limit on nodes left some out."""

    nodes: tuple[LineageNode, ...]
    edges: tuple[LineageEdge, ...]
    truncated: bool

    def _repr_svg_(self) -> str:
        from kglake.features.lineage.picture import as_svg

        return as_svg(self)


@dataclass(frozen=True)
class Impacted:
    """`owners` are its own, or else those of the nearest thing that holds it and has some.

    It is `broken` if it reads something that is gone, and may be `gone` itself.
    """

    ref: str
    iri: str
    depth: int
    indirect: bool
    owners: tuple[str, ...]
    broken: bool = False
    gone: bool = False


def _present(view: View) -> Neighbours:
    in_use = [edge for edge in (KGL.derivedFrom, KGL.influencedBy) if view.has(p=edge)]

    def neighbours(end: Term, upstream: bool) -> Iterator[tuple[Term, bool]]:
        for edge in in_use:
            found = view.objects(end, edge) if upstream else view.subjects(edge, end)
            yield from ((each, edge == KGL.influencedBy) for each in sorted(found) if each[0] != '"')

    return neighbours


def _by_runs(view: View, counts: Callable[[Term], bool]) -> Neighbours:
    """Through the operations of some runs, whether or not later ones have superseded them."""

    @cache
    def is_chosen(plan: Term) -> bool:
        return any(counts(run) for run in view.subjects(KGL.followed, plan) if run in RUN)

    edges = PlanEdges(view, chosen=is_chosen)
    into = cache(edges.into)

    def neighbours(end: Term, upstream: bool) -> Iterator[tuple[Term, bool]]:
        readers = [] if upstream else sorted(edges.readers(end))
        for edge in (KGL.derivedFrom, KGL.influencedBy):
            sources = sorted(source for p, source in into(end) if p == edge) if upstream else []
            found = sources + [each for each in readers if (edge, end) in into(each)]
            yield from ((each, edge == KGL.influencedBy) for each in found)

    return neighbours


@operation("GET", "/lineage")
def lineage(
    session: Session,
    ref: str,
    direction: Direction = "both",
    depth: int | None = None,
    run: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Lineage:
    """Give what a table or field comes from and leads to: now, by one `run`, or by the runs of a time range."""
    if direction not in ("upstream", "downstream", "both") or (depth is not None and depth < 1):
        raise InvalidInputError("The direction must be upstream, downstream or both, and a depth 1 or more.")
    with session.read() as view:
        root, chosen = resolve_even_gone(view, ref), find_run(view, run) if run else None
        neighbours = _present(view)
        if chosen or since or until:
            neighbours = _by_runs(
                view, lambda each: chosen in (None, each) and Run.read(view, each).is_within(since, until)
            )
        depths, truncated = {root: 0}, False
        edges: dict[tuple[Term, Term, bool], None] = {}
        for upstream in [True] * (direction != "downstream") + [False] * (direction != "upstream"):
            queue, seen = [(root, 0)], {root}
            for here, steps in queue:  # grows as it is walked
                for there, indirect in neighbours(here, upstream):
                    if there not in seen:
                        if steps == depth or len(depths) >= MOST_NODES:
                            truncated = True
                            continue
                        seen.add(there)
                        queue.append((there, steps + 1))
                        depths.setdefault(there, -steps - 1 if upstream else steps + 1)
                    edges[(there, here, indirect) if upstream else (here, there, indirect)] = None

        has_steps, is_gone = view.has(p=KGL.output), gone_test(view)

        def behind(source: Term, target: Term) -> tuple[Operation, ...]:
            return operations_of(view, steps_between(view, source, target)) if has_steps else ()

        return Lineage(
            tuple(
                LineageNode(name_end(view, each), text_of(each), at, is_in_flight(each), is_gone(each))
                for each, at in depths.items()
            ),
            tuple(LineageEdge(text_of(s), text_of(t), indirect, behind(s, t)) for s, t, indirect in edges),
            truncated,
        )


def ways_from(view: View, start: Term, *, upstream: bool) -> Iterator[tuple[list[Term], bool]]:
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


def parts_of(view: View, resource: Term) -> set[Term]:
    """It and all that lies in it, or lay in it until it went."""

    def parts(each: Term) -> list[Term]:
        held = view.objects(each, KGL.hasField) + view.subjects(DCT.isPartOf, each)
        return held + view.subjects(KGL.placeholderIn, each) + view.subjects(KGL.formerlyIn, each, REMOVED_GRAPH)

    return reachable([resource, *Members.of(view).inside(resource)], parts)


@operation("GET", "/impact")
def impact(session: Session, ref: str) -> tuple[Impacted, ...]:
    """List all that is downstream of a resource, or of anything in it, with owners. In-flight fields are left out."""
    with session.read() as view:
        return reached_from(view, resolve_even_gone(view, ref))


def reached_from(view: View, resource: Term, *, upstream: bool = False) -> tuple[Impacted, ...]:
    """All that lineage leads to from a resource or from anything in it, nearest first. There is no limit."""
    starts, is_gone, broken = parts_of(view, resource), gone_test(view), set[Term]()
    present, found = _present(view), dict[Term, tuple[int, bool]]()
    neighbours = cache(lambda end: list(present(end, upstream)))
    for with_indirect in (False, True):  # so that what value edges reach is not called indirect
        queue, seen = [(each, 0) for each in sorted(starts)], set(starts)
        for here, steps in queue:  # grows as it is walked
            for there, indirect in neighbours(here):
                if not upstream and (is_gone(here) or (here in broken and is_in_flight(here))):
                    broken.add(there)
                if there not in seen and (with_indirect or not indirect):
                    seen.add(there)
                    queue.append((there, steps + (not is_in_flight(there))))
                    found.setdefault(there, (queue[-1][1], with_indirect))
    owners = Owners(view)
    listed = (
        Impacted(
            name_end(view, each),
            text_of(each),
            *how,
            owners.names(each),
            each in broken and not is_gone(each),
            is_gone(each),
        )
        for each, how in found.items()
        if not is_in_flight(each)
    )
    return tuple(sorted(listed, key=lambda each: (each.depth, each.ref)))
