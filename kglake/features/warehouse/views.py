"""The operations that read a warehouse."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal, TypeAlias, cast

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.sparql.queries import MEDIA_TYPES, ResultFormat, sparql_text
from kglake.features.warehouse.cautions import empty_mirrors, idle_steps
from kglake.features.warehouse.decisions import Review, read_queue
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import WAREHOUSE
from kglake.features.warehouse.design.rdf import design_quads, find_design, warehouse_names
from kglake.features.warehouse.design.yaml_writer import to_yaml
from kglake.features.warehouse.follower import catch_up, linked
from kglake.features.warehouse.impact.plan import EtlState, Plan, stored_states
from kglake.features.warehouse.impact.queue import Queue
from kglake.features.warehouse.impact.traces import Affected, Tracer, in_order
from kglake.features.warehouse.policies import in_force
from kglake.features.warehouse.previews import preview
from kglake.features.warehouse.reports import RequirementCheck, WarehouseReport
from kglake.features.warehouse.requirements import answers, check_requirements, marked_empty
from kglake.features.warehouse.selections import select
from kglake.kernel.operation import Session, operation
from kglake.model.refs import Resolver
from kglake.reasoning.built_in import recompute
from kglake.reasoning.findings import inconsistencies
from kglake.reasoning.proofs import Prover
from kglake.settings import Settings
from kglake.store.marks import Asserted
from kglake.store.shacl.support import did_you_mean
from kglake.store.shacl.turtle import to_turtle
from kglake.store.sparql.messages import Call, Dataset, Query
from kglake.store.sparql.pool import Download
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL

WarehouseState: TypeAlias = Literal["ok", "behind", "waiting", "broken"]

_MOST_INCONSISTENCIES = 20


@dataclass(frozen=True)
class EtlProcess:
    """One that loads nothing gives its records to others, and is always `current`."""

    name: str
    sources: tuple[str, ...]
    loads: tuple[str, ...]
    state: EtlState
    error: str | None


@dataclass(frozen=True)
class Warehouse:
    """`graph` is the IRI to query it by. `waiting` counts its open reviews.

    `mirrors` are the `sources` that take changesets. The others are cataloged tables.
    In a list, one whose design cannot be followed has an `error`, and no parts.

    It is `behind` by the events that it has not followed. Its `state` is `broken` if one of those is breaking, a
    process has failed, or a requirement is emptied or unfed. Else it is `waiting` with a review open or a process
    paused, and `behind` while any of its data is out of date. Any of this leaves requirements `unsatisfied`.
    """

    name: str
    graph: str
    sources: tuple[str, ...]
    processes: tuple[EtlProcess, ...]
    requirements: tuple[str, ...]
    policies: tuple[str, ...]
    waiting: int
    error: str | None = None
    mirrors: tuple[str, ...] = ()
    state: WarehouseState = "ok"
    behind: int = 0
    unsatisfied: tuple[str, ...] = ()


@dataclass(frozen=True)
class WarehouseCheck:
    """It is `ok` if it is consistent, up to date and satisfies each requirement. `behind` counts unseen events.

    `unsourced` are requirements that no source leads to, and `unneeded` sources that lead to no requirement.
    """

    warehouse: str
    ok: bool
    requirements: tuple[RequirementCheck, ...]
    unsourced: tuple[str, ...]
    unneeded: tuple[str, ...]
    inconsistencies: tuple[str, ...]
    not_current: tuple[EtlProcess, ...]
    behind: int
    warnings: tuple[str, ...]


def _states(view: View, links: Links) -> dict[str, str]:
    return stored_states(view, links) | dict.fromkeys(Queue(read_queue(view, links.design)).held(), "waiting")


def _unseen(session: Session, name: str) -> Plan:
    with session.lease.hold() as states, states.read() as view:
        (plan := catch_up(states, view, name)).finish()
    return plan


def _checked(session: Session, plan: Plan, run: Iterable[str]) -> dict[str, RequirementCheck]:
    """Every requirement, though only some are `run`. A process that an unseen event reaches is stale."""
    links = plan.new
    now = answers(partial(select, session), links.design, run)
    with session.read() as view:
        states = dict.fromkeys(plan.touched(), "stale") | _states(view, links)
        return check_requirements(view, links, links.design.requirements, states, now, {})


def _judged(session: Session, name: str, *, tries: bool) -> Warehouse:
    """With `tries`, the unseen events are judged by what they do to the answers, and not only by their kind."""
    plan = _unseen(session, name)
    with session.read() as view:
        found, marked = _described(view, plan.new), marked_empty(view, plan.new.design)
    checks = _checked(session, plan, marked).values()
    unseen = (
        preview(session, plan)
        if tries and plan.hits and plan.assessment.report().severity != "breaking"
        else plan.assessment.report()
    )
    faults = {each.state for each in checks} | {each.state for each in found.processes}
    state: WarehouseState = "behind" if unseen.events or faults - {"satisfied", "current"} else "ok"
    state = "waiting" if found.waiting or "paused" in faults else state
    state = "broken" if unseen.severity == "breaking" or faults & {"failed", "emptied", "unfed"} else state
    unsatisfied = tuple(each.requirement for each in checks if not each.satisfied)
    return replace(found, state=state, behind=len(unseen.events), unsatisfied=unsatisfied)


def _described(view: View, links: Links) -> Warehouse:
    design, queue, states = links.design, Queue(read_queue(view, links.design)), _states(view, links)
    processes = tuple(
        EtlProcess(
            name,
            tuple(sorted(flow.reads)),
            tuple(sorted(map(design.spell, flow.concepts)) + sorted(map(design.spell, flow.roles))),
            cast(EtlState, states.get(name, "current")),
            next(map(text_of, view.objects(design.process(name), KGL.etlError)), None),
        )
        for name, flow in sorted(links.flows.items())
    )
    policies = tuple(map(str, in_force(design.policies).values()))
    waiting = len(queue.waiting())
    names = tuple(sorted(design.sources)), tuple(sorted(design.requirements))
    mirrors = tuple(name for name in names[0] if not design.sources[name].table)
    return Warehouse(design.name, text_of(design.iri), names[0], processes, names[1], policies, waiting, None, mirrors)


def _listed(session: Session, name: str) -> Warehouse:
    try:
        return _judged(session, name, tries=True)
    except InvalidInputError as error:
        return Warehouse(name, text_of(WAREHOUSE[name]), (), (), (), (), 0, str(error), state="broken")


@operation("GET", "/warehouses")
def list_warehouses(session: Session) -> tuple[Warehouse, ...]:
    """List the warehouses, with the state of each and of its processes."""
    with session.read() as view:
        names = warehouse_names(view)
    return tuple(_listed(session, name) for name in names)


@operation("GET", "/warehouses/show")
def show_warehouse(session: Session, name: str) -> Warehouse:
    """Give a warehouse's parts, the state of each process, and the policies in force."""
    return _judged(session, name, tries=False)


@operation("GET", "/warehouses/design")
def warehouse_design(session: Session, name: str, *, format: Literal["yaml", "turtle"] = "yaml") -> str:
    """Give a warehouse's design as it now is, with what policies changed, in a form that can be defined again."""
    with session.read() as view:
        design = find_design(view, name)
        return to_yaml(view, design) if format == "yaml" else to_turtle({it[:3] for it in design_quads(linked(design))})


@operation("GET", "/warehouses/reviews")
def list_reviews(session: Session, name: str, *, decided: bool = False) -> tuple[Review, ...]:
    """List the events that wait for a decision, oldest first, and with `decided` the others too."""
    with session.read() as view:
        queue = read_queue(view, find_design(view, name))
        return tuple(each.shown(view) for each in queue.values() if decided or each.review.state == "waiting")


@operation("GET", "/warehouses/impact")
def warehouse_impact(session: Session, name: str) -> WarehouseReport:
    """Say what the changes that a warehouse has not yet followed would affect, and try the requirements on them."""
    return preview(session, _unseen(session, name))


def _starts(view: View, links: Links, tracer: Tracer, element: str) -> dict[Term, tuple[str, ...]]:
    names = {part: {tracer.spell(part), text_of(part)} for part in links.elements}
    for part, it in links.elements.items():
        names[part] |= {tracer.spell(it.denotes), text_of(it.denotes)} if it.denotes else set()
    if found := [part for part in names if element in names[part]]:
        return dict.fromkeys(found, ())
    if resource := Resolver(view, gone=True).find(element):
        edges = (KGL.derivedFrom, KGL.influencedBy)
        fed = reachable(
            [resource], lambda it: view.objects(it, KGL.hasField) + [s for p in edges for s in view.subjects(p, it)]
        )
        return {part: (element,) for part, it in links.elements.items() if it.denotes in fed}
    hint = did_you_mean(element, [name for each in names.values() for name in each])
    raise NotFoundError(f"There is no {element[:200]!r} in the warehouse or the catalog.{hint}")


@operation("GET", "/warehouses/trace")
def trace_warehouse(session: Session, name: str, element: str, *, backward: bool = False) -> tuple[Affected, ...]:
    """List what depends on a source, term, process, requirement or REF, or `backward` what it depends on."""
    with session.read() as view:
        tracer = Tracer(view, links := linked(find_design(view, name)), backward=backward)
        starts = _starts(view, links, tracer, element)
        tracer.follow(starts, None)
        return in_order(each for each in tracer.found.values() if len(each.path) > 1)


@operation("POST", "/warehouses/answer", writes=False)
def answer_requirement(session: Session, name: str, requirement: str, format: ResultFormat | None = None) -> Download:
    """Run a requirement's query on its warehouse."""
    with session.read() as view:
        design = find_design(view, name)
    if requirement not in design.requirements:
        raise NotFoundError(
            f"There is no requirement {requirement[:200]!r}.{did_you_mean(requirement, design.requirements)}"
        )
    if not (query := design.requirements[requirement].query):
        raise InvalidInputError(f"The requirement {requirement} has no query.")
    sparql = sparql_text(design.sparql(query), is_update=False)
    return session.pool.download(Query(sparql, *MEDIA_TYPES[format], Dataset((design.iri,))))


def _clashes(store: Store, graph: Term, settings: Settings) -> list[str]:
    asserted = {quad[:3] for quad in Asserted(store).match(g=graph)}
    closure = recompute(asserted, replace(settings, inference_triples=10**9))
    found = inconsistencies(closure, Prover(closure, asserted.__contains__), asserted, graph)
    return list(islice(found, _MOST_INCONSISTENCIES))


@operation("GET", "/warehouses/check")
def check_warehouse(session: Session, name: str) -> WarehouseCheck:
    """Check a warehouse's consistency, run every requirement, and find what has no source or is not needed."""
    plan = _unseen(session, name)
    links, design = plan.new, plan.new.design
    checks = tuple(_checked(session, plan, design.requirements).values())
    call = Call(_clashes, (design.iri, session.settings), seconds=session.settings.inference_seconds)
    clashes = tuple(session.pool.call_aside(call))
    with session.read() as view:
        tracer, late = (
            Tracer(view, links),
            tuple(it for it in _described(view, links).processes if it.state != "current"),
        )
        served = {source: tracer.ends([design.part("source", source)], "requirement") for source in design.sources}
        warnings = (*empty_mirrors(view, links), *idle_steps(view, links))
    unsourced = tuple(sorted(set(design.requirements).difference(*served.values())))
    unneeded, behind = (
        tuple(sorted(source for source in served if not served[source])),
        len(plan.assessment.report().events),
    )
    is_ok = all(each.satisfied for each in checks) and not (clashes or late or behind)
    return WarehouseCheck(name, is_ok, checks, unsourced, unneeded, clashes, late, behind, warnings)
