"""The operations that change a warehouse."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from kglake.errors import InvalidInputError, ShapeError
from kglake.features.warehouse.design.model import WAREHOUSE, Design
from kglake.features.warehouse.design.rdf import design_nodes, read_design, require_warehouse, stored_quads
from kglake.features.warehouse.design.yaml_reader import DesignReader
from kglake.features.warehouse.follower import catch_up
from kglake.features.warehouse.impact import orders
from kglake.features.warehouse.impact.plan import Plan
from kglake.features.warehouse.reports import WarehouseReport
from kglake.features.warehouse.selections import vet
from kglake.features.warehouse.sync import sync, turn_of
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.labels import check_text, clean_label
from kglake.store.documents import Document, parse_all
from kglake.store.marks import Asserted
from kglake.store.patch import Patch
from kglake.store.shacl.gate import violations
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF, RDFS


def is_yaml(document: Document) -> bool:
    is_rdf = re.search(r"(?i)\.(ttl|trig|nt|nq|rdf|owl|xml|jsonld)(\.gz)?$", document.name)
    return not is_rdf and not re.search(
        rb"(?im)^\W{0,3}@?prefix\s+\S*:\s*<", document.content[:4096].partition(b"warehouse:")[0]
    )


def _from_rdf(session: Session, files: Sequence[Document]) -> Design:
    """Whatever the files say beyond the design is its ontology."""
    quads, store = parse_all(list(files), session.settings, None, DEFAULT_GRAPH, None), Store()
    store.apply(Patch.of([], [(*quad[:3], DEFAULT_GRAPH) for quad in quads]))
    if len(roots := store.subjects(RDF.type, KGL.Warehouse)) != 1:
        raise InvalidInputError(f"{files[0].name} must describe one kgl:Warehouse, and describes {len(roots)}.")
    if found := violations(store):
        raise ShapeError(
            "\n  ".join(["Nothing was stored, because the design breaks its shapes:", *map(str, found[:10])])
        )
    name = clean_label(text_of(store.objects(roots[0], RDFS.label)[0]), "A warehouse's name")
    design, nodes = read_design(store, roots[0], name), design_nodes(store, roots[0])
    design.ontology = frozenset(quad[:3] for quad in store.match() if quad[0] not in nodes)
    return design


@operation("POST", "/warehouses/define", role="admin")
def define_warehouse(
    session: Session, files: Sequence[Document], dry_run: bool = False, force: bool = False
) -> WarehouseReport:
    """Make a warehouse follow a design, and sync it. The first file is YAML or RDF, and it names the rest.

    Rewriting or removing a process that a rejection has paused takes the rejected change in, and so needs `force`.
    """
    if is_yaml(files[0]):
        with session.read() as view:
            design = DesignReader(files[0]).design(view, {file.name: file for file in files[1:]}, session.settings)
    else:
        design = _from_rdf(session, files)
    queries = {f"The requirement {name}": need.query for name, need in design.requirements.items() if need.query}
    for name, steps in design.processes.items():
        numbered = [(at, step) for at, step in enumerate(steps, 1) if step.operator == "query" and step.operands]
        queries |= {f"The process {name}, step {at}": text_of(step.operands[0]) for at, step in numbered}
    vet(session, {what: design.sparql(text) for what, text in queries.items()})

    def plan(states: States, view: View) -> Plan:
        made = catch_up(states, view, design.name, design)
        orders.release_paused(made, undo=force or dry_run)
        return made

    return sync(session, design.name, plan, f"Define the warehouse {design.name}", dry_run=dry_run)


@operation("POST", "/warehouses/sync", role="admin")
def sync_warehouse(session: Session, name: str, *, dry_run: bool = False) -> WarehouseReport:
    """Trace what has changed in a warehouse's sources and design, apply its policies, and run what is affected."""
    return sync(session, name, partial(catch_up, name=name), f"Sync the warehouse {name}", dry_run=dry_run)


@operation("POST", "/warehouses/run", role="admin")
def run_warehouse(
    session: Session, name: str, *processes: str, force: bool = False, dry_run: bool = False
) -> WarehouseReport:
    """Run these processes whole. Without any, run all, and undo edits made to the graph by hand.

    Running one that a rejection has paused takes the rejected change in, and so needs `force`.
    """

    def plan(states: States, view: View) -> Plan:
        made = catch_up(states, view, name)
        orders.force(made, processes, undo=force or dry_run)
        if dry_run:  # it has no runs to report
            orders.trace_due(made)
        return made

    return sync(session, name, plan, f"Start to run the warehouse {name}", dry_run=dry_run, mend=not processes)


def _decide(
    session: Session, name: str, review: int, reason: str | None, dry_run: bool, approve: bool
) -> WarehouseReport:
    def plan(states: States, view: View) -> Plan:
        made = catch_up(states, view, name)
        orders.decide(made, review, approve=approve, by=session.actor, reason=reason and check_text(reason, "A reason"))
        return made

    message = f"{'Approve' if approve else 'Reject'} review {review} of the warehouse {name}"
    return sync(session, name, plan, message, dry_run=dry_run)


@operation("POST", "/warehouses/approve", role="admin")
def approve_review(
    session: Session, name: str, review: int, reason: str | None = None, *, dry_run: bool = False
) -> WarehouseReport:
    """Let the rest of a waiting event's policy go ahead."""
    return _decide(session, name, review, reason, dry_run, True)


@operation("POST", "/warehouses/reject", role="admin")
def reject_review(session: Session, name: str, review: int, reason: str, *, dry_run: bool = False) -> WarehouseReport:
    """Keep the design and the data as they are. The processes that the review held are paused."""
    if not reason.strip():
        raise InvalidInputError("Give a reason for the rejection.")
    return _decide(session, name, review, reason, dry_run, False)


@operation("POST", "/warehouses/remove", role="admin")
def remove_warehouse(session: Session, name: str, *, dry_run: bool = False) -> Outcome:
    """Remove a warehouse's design, data and reviews. Its sources stay."""
    with turn_of(session, name), session.edit() as edit:
        draft, root = edit.draft, WAREHOUSE[name]
        require_warehouse(draft, name)
        graphs = [graph for graph in draft.base.graphs() if graph == root or graph.startswith(root[:-1] + "/")]
        parts = draft.subjects(KGL.inWarehouse, root)
        quads = {quad for graph in graphs for quad in Asserted(draft).match(g=graph)}
        quads.update(stored_quads(draft, Design(name), set()), *(Asserted(draft).match(part) for part in parts))
        draft.retract_quads(quads)
        return edit.commit(f"Remove the warehouse {name}", dry_run=dry_run)
