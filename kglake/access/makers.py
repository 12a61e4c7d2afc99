"""Gives new data points and named graphs to whoever makes them, and ties a data point that moves to its new parent."""

from __future__ import annotations

from collections.abc import Iterable

from kglake.access.graphs import graph_guard, owned_graph
from kglake.access.guards import (
    CATALOGED,
    MEMBER_LINKS,
    OWNED_CLASSES,
    guard_of,
    is_new,
    parents_of,
    set_access,
    set_apart,
)
from kglake.access.rule import DEFAULT_ADMIN, EVERYONE, Account, decide, grant_pairs
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import Term
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, GUARDS_GRAPH, HISTORY_GRAPH, KGL, RDF


def claim_new(draft: Draft, account: Account | None) -> None:
    """In a home with accounts, before the guards are settled. The operator has no `account`."""
    _claim_graphs(draft, account.name if account else DEFAULT_ADMIN)
    if account:
        _claim_data_points(draft, account.name)
    _confine_moved(draft, account)


def _claim_graphs(draft: Draft, maker: str) -> None:
    """A new graph is closed. Its guard outlasts its triples, so that nobody gets its past by taking its name."""
    base = draft.base
    for graph in filter(None, set(map(owned_graph, draft.added))):
        is_there = base.has(g=graph) or base.has(graph, RDF.type, KGL.ReasonedGraph)
        if not is_there and not base.has(guard := graph_guard(graph), g=ACCESS_GRAPH):
            set_access(draft, guard, [(KGL.heldBy, AGENT[maker])])


def _claim_data_points(draft: Draft, maker: str) -> None:
    """A new data point that no other holds belongs to its maker, and everyone may read it.

    One that was there before has the permissions that it had.
    """
    made = {s for s, p, o, g in draft.added if p == RDF.type and o in OWNED_CLASSES and not g and is_new(draft.base, s)}
    made = {each for each in made if not draft.base.has(None, KGL.changed, each, HISTORY_GRAPH)}
    for point in made:
        is_held = any(
            each in made or draft.has(each, KGL.guardedBy, g=GUARDS_GRAPH) for each in parents_of(draft, point)
        )
        if not point.startswith(CATALOGED) and not is_held:
            set_access(draft, point, [(KGL.heldBy, AGENT[maker]), *grant_pairs(EVERYONE, "r")])


def _confine_moved(draft: Draft, account: Account | None) -> None:
    """A data point that moves keeps its permissions, and is open to everyone only as far as its new parent is.

    A closed one that it leaves goes on binding it. All that takes `d`, or anyone could hide a data point by listing it
    in a closed catalog.
    """
    base = draft.base
    for point in sorted({o for _, p, o, g in draft.added if p in MEMBER_LINKS and not g}):
        if point.startswith(CATALOGED) or OWNED_CLASSES.isdisjoint(Asserted(base).objects(point, RDF.type)):
            continue
        parents, guard = parents_of(draft, point), guard_of(base, point)
        if not parents or parents & parents_of(base, point) or (account and "d" not in decide(account, guard).rights):
            continue
        bounds = base.objects(point, KGL.confinedTo, ACCESS_GRAPH)
        closed = {each for each in bounds if "r" not in decide(Account(""), guard_of(base, each)).rights}
        had = base.object(point, KGL.inheritsFrom, ACCESS_GRAPH) or point
        if len({base.object(each, KGL.guardedBy, GUARDS_GRAPH) for each in (had, *parents)}) > 1:
            set_apart(draft, point, base, DEFAULT_ADMIN)
            _point_at(draft, point, KGL.confinedTo, parents | closed)
        elif had != point:  # it inherits the same in its new place
            _point_at(draft, point, KGL.inheritsFrom, [min(parents)])
            _point_at(draft, point, KGL.confinedTo, (parents - {min(parents)}) | closed)


def _point_at(draft: Draft, point: Term, link: Term, others: Iterable[Term]) -> None:
    draft.remove(draft.match(point, link, g=ACCESS_GRAPH))
    draft.add([(point, link, each, ACCESS_GRAPH) for each in others])
