"""Applies policies to the hits on a design, in memory: the design after them, and the processes that must run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from kglake.features.warehouse.decisions import Queued, read_queue
from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.events.event import SEVERITIES, Event
from kglake.features.warehouse.impact import edits
from kglake.features.warehouse.impact.assessment import Assessment
from kglake.features.warehouse.impact.hits import Hit
from kglake.features.warehouse.impact.queue import Queue, is_same
from kglake.features.warehouse.impact.traces import Through, Tracer
from kglake.features.warehouse.policies import Policy, in_force, read_policy
from kglake.features.warehouse.reports import WarehouseEvent
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

EtlState: TypeAlias = Literal["current", "due", "waiting", "stale", "paused", "failed"]


_MOST_NEW_CONCEPTS = 5


def stored_states(view: View, links: Links) -> dict[str, str]:
    states = {name: view.object(links.design.process(name), KGL.etlState) for name in links.flows.waits_for}
    return {name: text_of(state) for name, state in states.items() if state}


class Plan:
    """`old` is the design that the warehouse last followed, and `new` the one that it is to follow.

    Each of the `hits` has its event at the same place in the `assessment`.
    `partly` has the processes that need to run only for some instances. The `guarded` ones are paused by a
    rejection, and are to take in an approved change all the same.
    """

    def __init__(self, view: View, old: Links, new: Links) -> None:
        self.old, self.new, self.design = old, new, edits.copied(new.design)
        self.queue = Queue(read_queue(view, new.design))
        # A process whose deletion waits for a review is put back, and keeps its state.
        self.states = stored_states(view, old) | stored_states(view, new)
        self.was_paused = {name for name, state in self.states.items() if state == "paused"}
        self.stored_queue, self.partly = dict(self.queue), dict[str, set[Term]]()
        self.tracer, self.policies = Tracer(view, old, new), in_force(new.design.policies)
        self.hits: list[Hit] = []
        self.guarded: set[str] = set()
        mark = view.object(new.design.iri, KGL.syncedAfter)
        self._mark = mark and text_of(mark)
        failing = {name for name, state in self.states.items() if state == "failed"}
        self.assessment = Assessment(self.design, self.tracer, self.queue, failing)

    def take(self, hits: Sequence[Hit]) -> None:
        unplaced = []
        for hit in sorted(hits, key=lambda hit: -SEVERITIES.index(hit.severity)):
            event, spell = hit.event, self.tracer.spell
            is_ontology = not event.source and event.construct in ("concept", "role")
            policy = None if is_ontology else self.policies[event.action, event.construct]
            told = WarehouseEvent(
                event.action, event.construct, spell(event.subject), event.source or None, hit.count,
                self._respelled(event.detail), hit.severity, str(policy) if policy else None,
            )  # fmt: skip
            if event.construct == "new-concept" and policy and "validate" not in policy.actions:
                unplaced += [told.subject] * ("redesign" in policy.actions)
            else:
                self.assessment.events.append(told)
                self.hits.append(hit)
            self._trace(hit, f"{told.subject} of {event.source}" if event.source else told.subject)
            self._supersede(hit)
            if policy and "validate" in policy.actions:
                # What lies upstream of a table may be hidden from those who read the warehouse.
                near = f"upstream of {spell(hit.upstream_of)}" if hit.upstream_of else told.subject
                self.enqueue(hit, policy, str(replace(told, subject=near)))
            elif policy and (event.source or event.action != "delete"):
                instances = hit.instances if event.construct == "instance" else set()
                self.act(event, policy, hit.processes, instances, hit.through)
            elif policy:  # it is out of the design already, unless a deletion that waits has put it back
                self.refresh(hit.processes)
        if unplaced:
            names = ", ".join(sorted(unplaced)[:_MOST_NEW_CONCEPTS]) + ", …" * (len(unplaced) > _MOST_NEW_CONCEPTS)
            self.assessment.suggestions.append(
                f"New concepts lie outside the design, {len(unplaced):,} in all: {names}."
            )

    def _respelled(self, detail: str) -> str:
        words = (word.partition(";") for word in detail.split(" "))
        return " ".join(
            (self.design.spell(Term(it)) if it[:1] == "<" else it) + mark + rest for it, mark, rest in words
        )

    def _trace(self, hit: Hit, origin: str) -> None:
        starts = {start: (origin, *map(self.tracer.spell, way)) for start, way in hit.starts.items()}
        self.tracer.follow(starts, hit.severity, hit.through)
        self.assessment.note_instances(hit, origin)

    def loaders(self, names: Collection[str]) -> set[str]:
        return self.new.flows.loaders_of(set(names))

    def refresh(self, names: Collection[str], instances: Collection[Term] = ()) -> None:
        for name in self.loaders(names):
            if instances and self.new.flows[name].is_per_instance and (name in self.partly or name not in self.states):
                self.partly.setdefault(name, set()).update(instances)
            else:
                self.partly.pop(name, None)
            self.states[name] = "paused" if self.states.get(name) == "paused" else "due"

    def name_of(self, event: Event) -> str:
        return self.tracer.elements[event.subject].name if event.subject in self.tracer.elements else ""

    def _edit(self, design: Design, event: Event, actions: Collection[str]) -> None:
        is_read = event.source in design.sources
        if "update" in actions and is_read and event.successor:
            edits.rename(design, event.source, event.subject, event.successor)
        if "remove" in actions and is_read:
            edits.remove_term(design, event.source, event.subject)
        elif "remove" in actions and event.construct == "requirement":
            design.requirements.pop(self.name_of(event), None)
        elif "remove" in actions and not event.source:
            edits.remove_process(design, self.name_of(event))

    def act(
        self,
        event: Event,
        policy: Policy,
        processes: Collection[str],
        instances: Collection[Term] = (),
        through: Through | None = None,
    ) -> None:
        design, actions = self.design, policy.actions
        if "extend" in actions and event.source in design.sources:
            needs = self.tracer.ends(map(design.process, processes), "requirement", through)
            edits.extend(design, (event.source, event.subject), needs)
        if "remove" in actions and not event.source and event.construct != "requirement":
            self.refresh(processes)
        self._edit(design, event, actions)
        if "run" in actions:
            self.refresh(processes, instances)
        elif event.source or (event.construct == "process" and event.action != "delete"):
            for name in self.loaders(processes):
                if name not in self.states:
                    self.states[name] = "stale"
                self.partly.pop(name, None)

    def enqueue(self, hit: Hit, policy: Policy, summary: str) -> None:
        event, holds = hit.event, self.loaders(hit.processes)
        if event.action == "delete" and not event.source:
            holds = set()
            if event.construct == "requirement":
                self.design.requirements[self.name_of(event)] = self.old.design.requirements[self.name_of(event)]
            else:
                edits.put_back(self.design, self.old.design, self.name_of(event))
        self.queue.open(hit, summary, str(policy), holds, self.needs(hit), self._mark)
        source = self.design.sources.get(event.source)
        if hit.upstream_of or (source and source.table and event.action == "retype"):
            self.assessment.concerned |= self.needs(hit)

    def needs(self, hit: Hit) -> set[str]:
        return self.tracer.ends(hit.starts, "requirement", hit.through)

    def _supersede(self, hit: Hit) -> None:
        """A review ends by itself when what was deleted is back, or the designer has dealt with all that it holds."""
        event, loaders = hit.event, self.loaders(hit.processes)
        is_redefined = not event.source and (event.action, event.construct) == ("modify", "process")
        deletion = replace(event, action="delete")
        for name in loaders if hit.is_rewrite else ():
            self.states.pop(name, None)
        for each in self.queue.waiting() if is_redefined or event.action == "add" else ():
            if is_redefined and each.event.subject in event.kinds:
                self.queue.release(each, loaders, "The processes were rewritten.")
            elif is_redefined and self._rewrites(hit, each):
                mended = {name for name in loaders if not self.still_reads(name, each.event)}
                self.queue.release(each, mended, "The processes were rewritten.")
            elif not is_redefined and event.construct != "instance" and is_same(each.event, deletion):
                self._is_back(each)

    def still_reads(self, process: str, event: Event) -> bool:
        """Whether the event deletes or renames a term that the process, as it is now written, still names."""
        flows = self.new.flows
        reads = [
            flows[name].reads[event.source] for name in flows.upstream(process) if event.source in flows[name].reads
        ]
        is_lost = (event.action == "delete" or bool(event.successor)) and event.construct != "instance"
        return is_lost and any(event.subject in each.named for each in reads)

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

    def end_used_again(self, source: str, is_back: Callable[[Term], bool]) -> None:
        """The reviews of terms that an RDF source has started to use again."""
        for each in self.queue.waiting():
            event = each.event
            is_deletion = (event.source, event.action) == (source, "delete") and event.construct != "instance"
            if is_deletion and event.subject and is_back(event.subject):
                self._is_back(each)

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
        self.queue.lapse([name for name, state in self.states.items() if state == "paused"])
        return links

    def due(self) -> set[str]:
        return {name for name, state in self.states.items() if state in ("due", "failed")} - self.queue.held()

    def present_states(self) -> dict[str, str]:
        """Those of the processes that are not current."""
        return self.states | dict.fromkeys(self.queue.held(), "waiting")

    def touched(self) -> set[str]:
        """The processes that load, and that an event reaches."""
        return self.loaders({name for hit in self.hits for name in hit.processes})

    def count_in(self, unseen: Plan) -> None:
        """Also run what earlier changes that were not followed would run, as the next sync will."""
        for name in unseen.due() | (unseen.touched() & self.due()):
            self.refresh([name], unseen.partly.get(name, ()))

    def requirements(self) -> set[str]:
        """Those whose answers may change: all that depend on a process which runs, since it may run whole."""
        starts = [*self.tracer.found, *map(self.design.process, self.due())]
        # An approval that had to wait for another review has cut the traces to answers that change only now.
        running = self.due() | self.guarded
        approved = (each.review for each in self.queue.values() if each.review.state == "approved")
        cut = {name for review in approved if not running.isdisjoint(review.holds) for name in review.requirements}
        return (self.tracer.ends(starts, "requirement") | cut).intersection(self.design.requirements)

    def rewrites(self, requirement: str) -> bool:
        earlier, now = (links.design.requirements.get(requirement) for links in (self.old, self.new))
        return earlier != now

    def accepted_design(self, processes: Collection[str]) -> Design:
        """As it would be if the new reviews were approved, and the earlier ones that hold these processes."""
        design = edits.copied(self.design)
        for each in self.queue.waiting():
            if each.review.id not in self.stored_queue or not set(each.review.holds).isdisjoint(processes):
                self._edit(design, each.event, read_policy(each.review.policy).actions)
        return design
