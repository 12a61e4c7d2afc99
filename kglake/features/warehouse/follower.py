"""Finds what has changed since a warehouse last looked, by whichever door, and makes a plan of it.

A warehouse names the commit just before its own last one, since a commit cannot know its id. It follows the commit log
and not the changeset command, because a scan, an update and a revert change its sources too, and because a sync that is
cut short can then go on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.warehouse.design.flows import Flow, Flows
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import ITSELF, MIRROR, WAREHOUSE, Design
from kglake.features.warehouse.design.rdf import find_design, read_design, warehouse_names
from kglake.features.warehouse.events.event import undone
from kglake.features.warehouse.events.of_graphs import GraphChange
from kglake.features.warehouse.impact.hits import Hit
from kglake.features.warehouse.impact.of_designs import design_hits
from kglake.features.warehouse.impact.of_graphs import Matcher
from kglake.features.warehouse.impact.of_tables import table_hits
from kglake.features.warehouse.impact.orders import keep_paused, withdraw_deletions
from kglake.features.warehouse.impact.plan import Plan
from kglake.kernel.operation import Edit
from kglake.store.follower import commits_after, last_commit_id
from kglake.store.states import States
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL


def linked(design: Design) -> Links:
    return Links(design, Flows(design))


def followed_to(states: States, view: View, name: str) -> int | None:
    """The offset in the log up to which the warehouse has seen all. None if that is unknown, as after a `load`."""
    mark = view.object(WAREHOUSE[name], KGL.syncedAfter)
    return offset_after(states, mark and text_of(mark))


def offset_after(states: States, mark: str | None) -> int | None:
    if mark is not None:
        with suppress(NotFoundError, InvalidInputError):
            later = commits_after(states, mark)
            return later[0].end if later else None
    return None


def mark_followed(edit: Edit, design: Design) -> None:
    edit.draft.remove(edit.draft.match(design.iri, KGL.syncedAfter))
    edit.draft.add([(design.iri, KGL.syncedAfter, literal(last_commit_id(edit.states)), DEFAULT_GRAPH)])


def plan_for(
    view: View,
    old: Links,
    new: Links,
    removed: Collection[Quad],
    added: Collection[Quad],
    known: Mapping[Term, GraphChange] | None = None,
) -> Plan:
    """For the net change that led to `view`. `known` has the events of graphs that were already worked out."""
    sides: defaultdict[Term, tuple[list[Quad], list[Quad]]] = defaultdict(lambda: ([], []))
    for side, quads in enumerate((removed, added)):
        for quad in quads:
            sides[quad[3]][side].append(quad)
    plan, hits = Plan(view, old, new), list[Hit]()
    for name, source in new.design.sources.items():
        change = (known or {}).get(MIRROR[name])
        if not source.table and (change or MIRROR[name] in sides):
            matcher = Matcher(new, change or GraphChange(view, name, MIRROR[name], *sides[MIRROR[name]]))
            hits += matcher.hits()
            plan.assessment.suggestions += matcher.suggestions()
            plan.end_used_again(name, matcher.is_back)
    if DEFAULT_GRAPH in sides and any(source.table for source in new.design.sources.values()):
        hits += table_hits(new, view, *sides[DEFAULT_GRAPH])
    # A process that the designer has just written is taken to fit the sources as they are now, unless it is an
    # old one that goes on reading a term that is deleted or renamed.
    own = [] if old is new else design_hits(old, new)
    fresh = {name for hit in own if hit.is_rewrite or hit.event.action == "add" for name in hit.processes}
    kept = []
    for hit in hits:
        left = {it for it in hit.processes if it not in fresh or (it in old.flows and plan.still_reads(it, hit.event))}
        kept += [replace(hit, processes=left)] if left or not hit.processes else []
    plan.end_returned(view)
    plan.take([*own, *kept])
    if old.design.ontology != new.design.ontology:
        plan.refresh([name for name, flow in new.flows.items() if ITSELF in flow.reads])
    return plan


def catch_up(states: States, view: View, name: str, given: Design | None = None) -> Plan:
    """The plan for all that the warehouse has not seen, and for a design that is `given` in place of its own."""
    stored = read_design(view, WAREHOUSE[name], name) if given else find_design(view, name)
    if given:
        for key, need in given.requirements.items():
            earlier = stored.requirements.get(key, need).parameters | need.parameters
            given.requirements[key] = replace(
                need, parameters=frozenset(it for it in earlier if it[0] in given.sources)
            )
    new = linked(given or stored)
    if given:
        _refuse_unset(new, stored)
    if (start := followed_to(states, view, name)) is None:
        plan = plan_for(view, _linked_or_empty(stored) if given else linked(Design(name)), new, (), ())
        plan.refresh(new.flows.keys() & stored.processes.keys())
        return plan
    delta, inside = states.between(start, states.head.offset), WAREHOUSE[name][:-1]
    earlier_design = stored
    if any(quad[0].startswith((inside, "_:")) or quad[3].startswith(inside) for quad in delta.removed | delta.added):
        earlier_design = read_design(undone(view, delta.removed, delta.added), WAREHOUSE[name], name)
    old = new if earlier_design == new.design else _linked_or_empty(earlier_design)
    plan = plan_for(view, old, new, delta.removed, delta.added)
    if given:
        withdraw_deletions(plan)
    else:
        keep_paused(plan)
    return plan


def reached_by(states: States, view: View, commit: str) -> list[str]:
    """The warehouses in whose sources a commit has made an event."""
    entry, found = states.index.commit(commit, states.head.offset), []
    delta = states.between(entry.start, entry.end)
    for name in warehouse_names(view):
        with suppress(InvalidInputError):  # a design that cannot be followed is listed as broken already
            links = linked(find_design(view, name))
            found += [name] if plan_for(view, links, links, delta.removed, delta.added).hits else []
    return found


def _refuse_unset(new: Links, stored: Design) -> None:
    """But for the steps that a policy has left without their attribute, so that the rest can still be edited."""
    unset = [(name, *each) for name, flow in new.flows.items() for each in flow.unset.items()]
    earlier = _linked_or_empty(stored).flows if unset else dict[str, Flow]()
    for name, attribute, fault in unset:
        if name not in earlier or attribute not in earlier[name].unset:
            raise InvalidInputError(fault)


def _linked_or_empty(design: Design) -> Links:
    try:
        return linked(design)
    except InvalidInputError:
        return linked(Design(design.name, ontology=design.ontology))
