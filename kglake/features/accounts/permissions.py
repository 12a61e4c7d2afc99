"""Says who may use a resource or a named graph, and why."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from kglake.access.graphs import GRAPH_GUARD, graph_guard, graph_named_by, is_owned_graph
from kglake.access.guards import CATALOGED, OWNED_CLASSES, guard_of
from kglake.access.rule import (
    Account,
    Guard,
    Verdict,
    closed_to,
    decide,
)
from kglake.errors import InvalidInputError, NotFoundError, RefusedError
from kglake.features.accounts.roll import find_user, roll_of
from kglake.features.datapoints.hierarchy import as_term, resolve_point
from kglake.kernel.operation import Session, operation
from kglake.model.refs import Resolver, ref_of, resolve
from kglake.model.rights import UNRESTRICTED, verdict_on
from kglake.store.marks import Asserted
from kglake.store.terms import Term, iri, text_of
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, EXTERNAL, KGL, PIPELINE, RDF, RUN

# Before an IRI that a graph shares with a data point, these say which is meant.
AS_GRAPH, AS_POINT = "graph:", "datapoint:"


@dataclass(frozen=True)
class Grant:
    """`user` is an account or a group. `rights` holds any of r, w and d. With none, the account is denied all."""

    user: str
    rights: str


@dataclass(frozen=True)
class InheritedGrant(Grant):
    """One that was made on a data point above, its `source`."""

    source: str


@dataclass(frozen=True)
class Permissions:
    """`guard` is the directory, file, data point or graph whose permissions decide, or None if the resource is open.

    A data point's `grants` add to those that are `inherited`. After a move, what everyone may do holds only for those
    who may read the data points that it is `confined_to`.
    """

    ref: str
    guard: str | None
    owner: str | None
    grants: tuple[Grant, ...]
    kind: str | None = None
    inherited: tuple[InheritedGrant, ...] = ()
    confined_to: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decision:
    user: str
    ref: str
    guard: str | None
    can_read: bool
    can_write: bool
    can_delete: bool
    can_grant: bool
    reason: str


def _thing(view: View, ref: str) -> Term:
    """By REF, a data point by its identifier or title, or a run by its id."""
    with suppress(NotFoundError):
        return Resolver(view).find(ref) or resolve_point(view, ref)
    return RUN[ref] if view.has(RUN[ref], RDF.type, KGL.Run) else resolve(view, ref)


def _graph(view: View, ref: str) -> Term | None:
    """The guard of the named graph with this IRI."""
    with suppress(InvalidInputError):
        graph = as_term(ref) if ref.startswith("_:") else iri(ref.removeprefix("<").removesuffix(">"))
        if graph and is_owned_graph(graph):
            is_there = view.has(g=graph) or view.has(graph, RDF.type, KGL.ReasonedGraph)
            return graph_guard(graph) if is_there or view.has(graph_guard(graph), g=ACCESS_GRAPH) else None
    return None


def _has_own_meaning(view: View, resource: Term) -> bool:
    """As opposed to RDF that only describes the graph of that name."""
    return view.has(resource, KGL.path) or guard_of(view, resource) is not None or is_point(view, resource)


def named_by(view: View, ref: str) -> list[Term]:
    """What has this name, and then the graph that has it too."""
    if ref.startswith(AS_POINT):
        with suppress(NotFoundError):
            return [resolve_point(view, ref.removeprefix(AS_POINT))]
    if ref.startswith(AS_GRAPH) and (graph := _graph(view, ref.removeprefix(AS_GRAPH))):
        return [graph]
    if not (graph := _graph(view, ref)):
        return [_thing(view, ref)]
    thing = graph_named_by(graph)
    return [thing, graph] if view.has(thing) and _has_own_meaning(view, thing) else [graph]


def name_of(view: View, resource: Term) -> str:
    if resource not in GRAPH_GUARD:
        return ref_of(view, resource)
    graph = graph_named_by(resource)
    return AS_GRAPH * (view.has(graph) and _has_own_meaning(view, graph)) + text_of(graph)


def _decide(view: View, account: Account, resource: Term) -> tuple[Verdict, Guard | None]:
    """With the guard that decides."""
    if resource in PIPELINE:
        runs = [each for each in view.subjects(KGL.pipeline, resource) if each in RUN]
        works = runs + view.objects(resource, KGL.followed)
        if works and not any(decide(account, guard_of(view, each)).rights for each in works):
            return Verdict("", f"{account.name} may see none of the pipeline's runs and plans that you see"), None
    guard = guard_of(view, resource)
    return decide(account, guard), guard and (closed_to(account, guard) or guard)


def grants_of(guard: Guard) -> tuple[Grant, ...]:
    return tuple(Grant(*each) for each in sorted(guard.grants.items()))


def _inherited(view: View, guard: Guard) -> Iterator[InheritedGrant]:
    """Without those that a denial further down stops."""
    denied = set[str]()
    for lower, level in pairwise((guard, *guard.above)):
        denied.update(name for name, rights in lower.grants.items() if not rights)
        source = ref_of(view, level.iri)
        yield from (
            InheritedGrant(each.user, each.rights, source) for each in grants_of(level) if each.user not in denied
        )


def permissions_of(view: View, resource: Term) -> Permissions:
    guard, named = guard_of(view, resource), name_of(view, resource)
    if guard is None:
        return Permissions(named, None, None, ())
    bounds = sorted({ref_of(view, each.iri) for level in (guard, *guard.above) for each in level.confined_to})
    return Permissions(
        named,
        name_of(view, guard.iri),
        guard.holder,
        grants_of(guard),
        guard.kind,
        (*_inherited(view, guard),),
        (*bounds,),
    )


@operation("GET", "/access")
def list_permissions(session: Session, ref: str) -> Permissions:
    """Give the owner of a resource or a named graph, and the permissions that decide who else may use it."""
    with session.read() as view:
        return permissions_of(view, named_by(view, ref)[0])


def _is_without_source(session: Session, account: Account, resource: Term) -> bool:
    """Whether it is an external field, or a run that reads one, which only the account's view can tell is hidden."""
    if account == session.account or not (resource in RUN or (resource in EXTERNAL and "#" in resource)):
        return False
    with session.tenant.lease.hold() as repository:
        return session.tenant.view(repository, account).sight.hides(resource)


@operation("GET", "/access/why")
def why(session: Session, user: str, ref: str) -> Decision:
    """Say what an account may do with a resource or a named graph that you can see, and why."""
    roll = roll_of(session)
    row = find_user(session, roll, user)
    account = roll.account(row) if row.tenant else None
    with session.read() as view:
        resource = named_by(view, ref)[0]
        verdict, guard = _decide(view, account, resource) if account else (UNRESTRICTED, guard_of(view, resource))
        named, deciding = name_of(view, resource), name_of(view, guard.iri) if guard else None
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        is_admin = session.account and session.account.is_admin
        if row.name != session.actor and not is_admin and not verdict_on(session, whole, resource).manages:
            raise RefusedError("Only admins and a resource's owner may ask about another account.")
        if account and guard and guard.kind == "data point" and not guard.needs:
            verdict = decide(account, guard_of(whole, resource))  # it may inherit from one that the caller cannot see
    if account and verdict.rights and _is_without_source(session, account, resource):
        what = "it reads an external field that comes" if resource in RUN else "the field comes"
        verdict = Verdict("", f"{what} only from tables that {row.name} may not read")
    can_read, can_write, can_delete = (right in verdict.rights for right in "rwd")
    return Decision(row.name, named, deciding, can_read, can_write, can_delete, verdict.manages, f"{verdict.reason}.")


def is_point(view: View, resource: Term) -> bool:
    return not resource.startswith(CATALOGED) and not OWNED_CLASSES.isdisjoint(
        Asserted(view).objects(resource, RDF.type)
    )
