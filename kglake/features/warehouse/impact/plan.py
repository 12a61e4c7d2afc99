"""Applies policies to the hits on a design, in memory: the design after them, and the processes that must run."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from kglake.errors import ConflictError, NotFoundError
from kglake.features.warehouse.decisions import Queued, read_queue
from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.events.event import SEVERITIES, Event
from kglake.features.warehouse.impact import edits
from kglake.features.warehouse.impact.hits import Hit
from kglake.features.warehouse.impact.queue import Queue, is_same
from kglake.features.warehouse.impact.traces import Affected, Tracer, in_order
from kglake.features.warehouse.policies import Policy, in_force, read_policy
from kglake.features.warehouse.reports import WarehouseEvent, WarehouseReport
from kglake.store.shacl.support import did_you_mean
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

EtlState: TypeAlias = Literal["current", "due", "waiting", "stale", "paused", "failed"]

_MOST_INSTANCES, _MOST_NEW_CONCEPTS = 1000, 5


def stored_states(view: View, links: Links) -> dict[str, str]:
    states = {name: view.object(links.design.process(name), KGL.etlState) for name in links.flows.waits_for}
    return {name: text_of(state) for name, state in states.items() if state}


class Plan:
    """`old` is the design that the warehouse last followed, and `new` the one that it is to follow.

    `partly` has the processes that need to run only for some instances.
    """

    def __init__(self, view: View, old: Links, new: Links) -> None:
        self.old, self.new, self.design = old, new, edits.copied(new.design)
        self.queue, self.states = Queue(read_queue(view, new.design)), stored_states(view, new)
        self.stored_queue, self.partly = dict(self.queue), dict[str, set[Term]]()
        self._tracer, self._policies = Tracer(view, old, new), in_force(new.design.policies)
        self._events: list[WarehouseEvent] = []
        self._instances: dict[Term, Affected] = {}
        self.suggestions: list[str] = []
        self._warnings: list[str] = []

    def take(self, hits: Sequence[Hit]) -> None:
        unplaced = []
        for hit in sorted(hits, key=lambda hit: -SEVERITIES.index(hit.severity)):
            event, spell = hit.event, self._tracer.spell
            is_ontology = not event.source and event.construct in ("concept", "role")
            policy = None if is_ontology else self._policies[event.action, event.construct]
            told = WarehouseEvent(
                event.action, event.construct, spell(event.subject), event.source or None, hit.count,
                self._respelled(event.detail), hit.severity, str(policy) if policy else None,
            )  # fmt: skip
            if event.construct == "new-concept" and policy and "validate" not in policy.actions:
                unplaced += [told.subject] * ("redesign" in policy.actions)
            else:
                self._events.append(told)
            self._trace(hit, f"{told.subject} of {event.source}" if event.source else told.subject)
            self._supersede(hit)
            if policy and "validate" in policy.actions:
                # What lies upstream of a table may be hidden from those who read the warehouse.
                near = f"upstream of {spell(hit.upstream_of)}" if hit.upstream_of else told.subject
                self._enqueue(hit, policy, str(replace(told, subject=near)))
            elif policy and (event.source or event.action != "delete"):
                self._act(event, policy, hit.processes, hit.instances if event.construct == "instance" else set())
            elif policy:  # it is out of the design already, unless a deletion that waits has put it back
                self.refresh(hit.processes)
        if unplaced:
            names = ", ".join(sorted(unplaced)[:_MOST_NEW_CONCEPTS]) + ", …" * (len(unplaced) > _MOST_NEW_CONCEPTS)
            self.suggestions.append(f"New concepts lie outside the design, {len(unplaced):,} in all: {names}.")

    def _respelled(self, detail: str) -> str:
        words = (word.partition(";") for word in detail.split(" "))
        return " ".join(
            (self.design.spell(Term(it)) if it[:1] == "<" else it) + mark + rest for it, mark, rest in words
        )

    def _trace(self, hit: Hit, origin: str) -> None:
        starts = {start: (origin, *map(self._tracer.spell, way)) for start, way in hit.starts.items()}
        self._tracer.follow(starts, hit.severity)
        for instance in hit.instances - self._instances.keys():
            name = self.design.spell(instance) if len(self._instances) < _MOST_INSTANCES else ""
            self._instances[instance] = Affected("instance", name, hit.severity, (origin, name))

    def _loaders(self, names: Collection[str]) -> set[str]:
        return self.new.flows.loaders_of(set(names))

    def refresh(self, names: Collection[str], instances: Collection[Term] = ()) -> None:
        for name in self._loaders(names):
            if instances and self.new.flows[name].is_per_instance and (name in self.partly or name not in self.states):
                self.partly.setdefault(name, set()).update(instances)
            else:
                self.partly.pop(name, None)
            self.states[name] = "paused" if self.states.get(name) == "paused" else "due"

    def _name(self, event: Event) -> str:
        return self._tracer.elements[event.subject].name if event.subject in self._tracer.elements else ""

    def _act(self, event: Event, policy: Policy, processes: Collection[str], instances: Collection[Term] = ()) -> None:
        design, actions, is_read = self.design, policy.actions, event.source in self.design.sources
        if "extend" in actions and is_read:
            needs = self._tracer.ends(map(design.process, processes), "requirement")
            edits.extend(design, (event.source, event.subject), needs)
        if "update" in actions and is_read and event.successor:
            edits.rename(design, event.source, event.subject, event.successor)
        if "remove" in actions and is_read:
            edits.remove_term(design, event.source, event.subject)
        elif "remove" in actions and event.construct == "requirement":
            design.requirements.pop(self._name(event), None)
        elif "remove" in actions and not event.source:
            self.refresh(processes)
            edits.remove_process(design, self._name(event))
        if "run" in actions:
            self.refresh(processes, instances)
        elif event.source or (event.construct == "process" and event.action != "delete"):
            for name in self._loaders(processes):
                if name not in self.states:
                    self.states[name] = "stale"
                self.partly.pop(name, None)

    def _enqueue(self, hit: Hit, policy: Policy, summary: str) -> None:
        event, holds = hit.event, self._loaders(hit.processes)
        if event.action == "delete" and not event.source:
            holds = set()
            if event.construct == "requirement":
                self.design.requirements[self._name(event)] = self.old.design.requirements[self._name(event)]
            else:
                edits.put_back(self.design, self.old.design, self._name(event))
        self.queue.open(hit, summary, str(policy), holds, self._tracer.ends(hit.starts, "requirement"))

    def _supersede(self, hit: Hit) -> None:
        """A review ends by itself when what was deleted is back, or the designer has dealt with all that it holds."""
        event, loaders = hit.event, self._loaders(hit.processes)
        is_redefined = not event.source and (event.action, event.construct) == ("modify", "process")
        deletion = replace(event, action="delete")
        for name in loaders if hit.is_rewrite else ():
            self.states.pop(name, None)
        for each in self.queue.waiting() if is_redefined or event.action == "add" else ():
            if is_redefined and (each.event.subject in event.kinds or self._rewrites(hit, each)):
                self.queue.release(each, loaders, "The processes were rewritten.")
            elif not is_redefined and event.construct != "instance" and is_same(each.event, deletion):
                self._is_back(each)

    def _rewrites(self, hit: Hit, queued: Queued) -> bool:
        """Another input of a held process has no bearing on its review."""
        source = queued.event.source
        return hit.is_rewrite and any(
            not source or name in queued.review.holds or source in self.old.flows[name].reads for name in hit.processes
        )

    def _is_back(self, queued: Queued) -> None:
        self.queue.close(queued, "superseded", None, "It is back.")
        self.refresh(queued.review.holds)

    def end_returned(self, view: View) -> None:
        """The reviews of tables and fields that the catalog has again."""
        for each in self.queue.waiting():
            event, source = each.event, self.design.sources.get(each.event.source)
            is_of_table = source and source.table and event.action == "delete" and event.subject
            if is_of_table and view.has(event.subject, KGL.name):
                self._is_back(each)

    def withdraw_deletions(self) -> None:
        """For a design that was given whole: what it holds is not to be deleted after all."""
        for each in self.queue.waiting():
            if each.event.action == "delete" and not each.event.source and each.event.subject in self.new.elements:
                self.queue.close(each, "superseded", None, "It is back in the design.")

    def decide(self, number: int, *, approve: bool, by: str, reason: str | None) -> None:
        review = (queued := self.queue.undecided(number)).review
        self.queue.close(queued, "approved" if approve else "rejected", by, reason)
        processes = {*review.holds, *([self._name(queued.event)] if "process" in queued.event.construct else [])}
        if approve:
            self._act(queued.event, read_policy(review.policy), processes)
            starts = [*map(self.design.process, processes), *([] if queued.event.source else [queued.event.subject])]
            # An earlier approval may have cut the traces to requirements whose answers change only now.
            starts += [self.design.part("requirement", name) for name in review.requirements]
            self._tracer.follow(dict.fromkeys(starts, (f"review {number}",)), review.severity)
        else:
            self.states |= dict.fromkeys(review.holds, "paused")
            self._warnings += [f"The process {name} is paused until you run or rewrite it." for name in review.holds]

    def force(self, names: Collection[str]) -> None:
        """Have these processes run whole, or all of them."""
        for name in names:
            if name not in self.new.flows:
                raise NotFoundError(f"There is no process {name[:200]!r}.{did_you_mean(name, self.new.flows)}")
        chosen = self._loaders(names or self.new.flows)
        if names and (held := chosen & self.queue.held()):
            raise ConflictError(f"The process {min(held)} waits for a review. Approve or reject that first.")
        self.states |= dict.fromkeys(chosen, "due")
        self.partly.clear()

    def trace_due(self) -> None:
        """Count the processes that are to run as affected, with all that depends on them."""
        self._tracer.follow(dict.fromkeys(map(self.design.process, self.due()), ()), "harmless")

    def finish(self) -> Links:
        """The design that policies leave."""
        # Parameters take no part in comparing requirements.
        is_kept = self.design == self.new.design and all(
            need is self.new.design.requirements[name] for name, need in self.design.requirements.items()
        )
        links = self.new if is_kept else Links(self.design, Flows(self.design))
        self.states = {name: state for name, state in self.states.items() if name in links.flows.waits_for}
        for each in self.queue.waiting():
            self.queue.release(each, set(each.review.holds) - links.flows.keys(), "Its processes are gone.")
        return links

    def due(self) -> set[str]:
        return {name for name, state in self.states.items() if state in ("due", "failed")} - self.queue.held()

    def requirements(self) -> set[str]:
        """Those whose answers may change."""
        starts = [*self._tracer.found, *map(self.design.process, self.due())]
        return self._tracer.ends(starts, "requirement").intersection(self.design.requirements)

    def report(self) -> WarehouseReport:
        listed = [each for each in self._instances.values() if each.name]
        return WarehouseReport(
            self.design.name,
            max((each.severity for each in self._events), key=SEVERITIES.index, default="harmless"),
            tuple(self._events),
            in_order([*self._tracer.found.values(), *listed]),
            len(self._instances) - len(listed),
            tuple(self.suggestions),
            tuple(each.review for each in self.queue.waiting() if each.review.id not in self.stored_queue),
            warnings=tuple(self._warnings),
        )
