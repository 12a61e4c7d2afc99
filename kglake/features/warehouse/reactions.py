"""What applied changesets mean: their events, and their impact on the warehouses that read their source."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial

from kglake.errors import KglakeError
from kglake.features.warehouse.design.model import MIRROR, Design
from kglake.features.warehouse.design.rdf import find_design, warehouse_names
from kglake.features.warehouse.events.of_graphs import GraphChange
from kglake.features.warehouse.events.summary import ChangeEvents, summarise
from kglake.features.warehouse.follower import catch_up, linked, plan_for
from kglake.features.warehouse.impact.plan import Plan
from kglake.features.warehouse.impact.verdicts import leave_untried
from kglake.features.warehouse.previews import preview
from kglake.features.warehouse.reports import WarehouseReport
from kglake.features.warehouse.sync import sync
from kglake.kernel.operation import Session
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import PROV

_MOST_TRIED = 1000  # triples


class Reaction:
    """`view` has the net change to `graph` in it, and is not kept. One warehouse's trouble is only a warning."""

    def __init__(
        self, view: View, graph: Term, removed: Collection[Quad], added: Collection[Quad], *, preview: bool
    ) -> None:
        sides = [[quad for quad in side if quad[3] == graph] for side in (removed, added)]
        change = GraphChange(view, MIRROR(graph) if graph else "", graph, *sides)
        self.events: ChangeEvents = summarise(change)
        self.reports: list[WarehouseReport] = []
        self.warnings: list[str] = []
        self.readers = list(_readers(view, graph))
        self._sides, self._plans = sides if graph else [[], []], list[Plan]()
        for name in self.readers if preview else ():
            try:
                links = linked(find_design(view, name))
                self._plans.append(plan := plan_for(view, links, links, sides[0], sides[1], {graph: change}))
                plan.finish()
            except KglakeError as error:
                self.warnings.append(f"The impact on the warehouse {name} is not known. {error}")

    def preview(self, session: Session, *, is_stored: bool) -> None:
        """Call it once `view` is let go. A large change that is stored is only traced, to keep applying quick."""
        for plan in self._plans:
            if is_stored and plan.hits and sum(map(len, self._sides)) > _MOST_TRIED:
                leave_untried(plan, f"`kglake warehouse impact {plan.design.name}` tries them.")
                self.reports.append(plan.assessment.report())
            else:
                if plan.hits:
                    with session.lease.hold() as states, states.read() as view:
                        (unseen := catch_up(states, view, plan.design.name)).finish()
                    plan.count_in(unseen)
                self.reports.append(preview(session, plan, *([] if is_stored else self._sides)))

    def follow(self, session: Session) -> None:
        for name in self.readers:
            try:
                self.reports.append(sync(session, name, partial(catch_up, name=name), f"Sync the warehouse {name}"))
            except KglakeError as error:
                self.warnings.append(f"The warehouse {name} did not follow. {error} Then run `kglake warehouse sync`.")


def _readers(view: View, graph: Term) -> Iterator[str]:
    for name in warehouse_names(view):
        design = Design(name)
        if view.has(design.part("source", MIRROR(graph))) if graph else view.has(design.iri, PROV.used):
            yield name
