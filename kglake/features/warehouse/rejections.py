"""Lets an approved change into a process that a rejection has paused, and keeps the rejected change out.

An RDF source is read with the rejected triples put back as they were. A table has no past, so the attributes that
come from a rejected field keep the values that they were last loaded with.
"""

from __future__ import annotations

from collections.abc import Collection

from kglake.errors import InvalidInputError, LimitError
from kglake.features.warehouse.decisions import Queued
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import MIRROR, Design
from kglake.features.warehouse.etl.trials import Trial, try_processes
from kglake.features.warehouse.events.event import Event, undone
from kglake.features.warehouse.follower import offset_after
from kglake.features.warehouse.hierarchy import Hierarchy
from kglake.features.warehouse.impact import edits
from kglake.features.warehouse.impact.queue import Queue
from kglake.kernel.operation import Session
from kglake.store.states import States
from kglake.store.terms import Quad, Term, Triple
from kglake.store.view import View
from kglake.store.vocabulary import RDF

_INSEPARABLE = "The two changes cannot be told apart."


def output_without_rejected(session: Session, links: Links, queue: Queue, name: str) -> set[Triple] | str:
    """What the process is to load, or why that cannot be worked out."""
    design, rejected = edits.copied(links.design), queue.rejections(name)
    approved, kept = [each.event for each in queue.approvals(name)], set[Term]()
    put_back, taken_out = set[Quad](), set[Quad]()
    try:
        with session.lease.hold() as states, states.read() as view:
            for each in rejected:
                if (source := design.sources.get(each.event.source)) is None:
                    return _INSEPARABLE
                if source.table:
                    kept |= _roles_from(links, name, each.event, approved)
                    edits.remove_term(design, each.event.source, each.event.subject)
                else:
                    removed, added = _rejected_quads(states, view, design, each, approved)
                    put_back, taken_out = put_back | removed, taken_out | added
            old = [quad[:3] for role in kept for quad in view.match(p=role, g=design.process(name))]
        if name not in design.processes:
            return _INSEPARABLE
        output = try_processes(session, Trial(design, {name: None}, (), taken_out, put_back))[name]
    except (InvalidInputError, LimitError) as error:
        return str(error)
    if isinstance(output, str):
        return output
    subjects = {s for s, _, _ in output}
    return {each for each in output if each[1] not in kept} | {each for each in old if each[0] in subjects}


def _roles_from(links: Links, name: str, event: Event, approved: Collection[Event]) -> set[Term]:
    """The roles that a table's field fills. Raises unless the process can run without the field."""
    flow, field = links.flows[name], (event.source, event.subject)
    roles = {term for term, origins in flow.origins.loaded.items() if field in origins}
    is_shared = any((it.source, it.subject) in flow.origins.loaded[role] for it in approved for role in roles)
    if event.construct != "role" or not roles or field in flow.origins.records or is_shared:
        raise InvalidInputError(_INSEPARABLE)
    return roles


def _rejected_quads(
    states: States, view: View, design: Design, rejected: Queued, approved: Collection[Event]
) -> tuple[set[Quad], set[Quad]]:
    """Of what the source has removed and added since just before the review, the part that the review is about."""
    event, graph = rejected.event, MIRROR[rejected.event.source]
    if (start := offset_after(states, rejected.synced_after)) is None:
        raise InvalidInputError("The history no longer says what was rejected.")
    delta = states.between(start, states.head.offset)
    removed, added = ({quad for quad in side if quad[3] == graph} for side in (delta.removed, delta.added))
    before, changed = undone(view, removed, added), removed | added
    hierarchies = [Hierarchy(it, graph, design.sources[event.source].equivalences) for it in (before, view)]

    def about(it: Event, *, whole: bool) -> set[Quad]:
        """`whole` takes in the terms below its own, and all that is said of a concept's instances."""
        own = set(filter(None, (it.subject, it.successor)))
        terms = own.union(*(each.below(own) for each in hierarchies))
        then, now = (
            {s for term in terms for s in state.subjects(RDF.type, term, graph)} if it.construct != "role" else set()
            for state in (before, view)
        )
        if it.construct == "instance":
            members = {"add": now - then, "delete": then - now}.get(it.action, then & now)
            # A query step can read a property without any concept.
            return {quad for quad in changed if quad[0] in members or quad[1] in terms or it.subject == graph}
        if not whole:
            return {quad for quad in changed if not own.isdisjoint(quad[:3])}
        return {quad for quad in changed if not terms.isdisjoint(quad[:3]) or quad[0] in then ^ now}

    found = about(event, whole=True)
    for other in approved:
        if other.source == event.source and (other.construct != "instance" or event.construct == "instance"):
            found -= about(other, whole=False) - (
                about(event, whole=False) if other.subject == event.subject else set()
            )
    return found & removed, found & added
