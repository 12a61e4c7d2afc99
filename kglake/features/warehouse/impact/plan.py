"""Applies policies to the hits on a design, in memory: the design after them, and the processes that must run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from kglake.errors import ConflictError, NotFoundError
from kglake.features.warehouse.decisions import Queued, read_queue
from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.events.event import SEVERITIES, Event
from kglake.features.warehouse.impact import edits
from kglake.features.warehouse.impact.hits import Hit
from kglake.features.warehouse.impact.queue import Queue, is_same
from kglake.features.warehouse.impact.traces import Affected, Through, Tracer, in_order
from kglake.features.warehouse.policies import Policy, in_force, read_policy
from kglake.features.warehouse.reports import JUDGEMENTS, RequirementCheck, WarehouseEvent, WarehouseReport
from kglake.store.shacl.support import did_you_mean
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

EtlState: TypeAlias = Literal["current", "due", "waiting", "stale", "paused", "failed"]

_MOST_INSTANCES, _MOST_NEW_CONCEPTS = 1000, 5


def stored_states(view: View, links: Links) -> dict[str, str]:
    states = {name: view.object(links.design.process(name), KGL.etlState) for name in links.flows.waits_for}
    return {name: text_of(state) for name, state in states.items() if state}


@dataclass(frozen=True)
class Verdict:
    """What a trial of a plan found, with each review approved: see `Findings`.

    Of the requirements, some would be `emptied`. Some would be `emptied_at_once`, by the processes that nothing holds.
    """

    checks: dict[str, RequirementCheck]
    changed: set[str]
    failed: dict[str, str]
    emptied: set[str]
    emptied_at_once: set[str]


class Plan:
    """`old` is the design that the warehouse last followed, and `new` the one that it is to follow.

    `partly` has the processes that need to run only for some instances. The `guarded` ones are paused by a
    rejection, and are to take in an approved change all the same.
    """

    def __init__(self, view: View, old: Links, new: Links) -> None:
        self.old, self.new, self.design = old, new, edits.copied(new.design)
        self.queue = Queue(read_queue(view, new.design))
        # A process whose deletion waits for a review is put back, and keeps its state.
        self.states = stored_states(view, old) | stored_states(view, new)
        self._paused = {name for name, state in self.states.items() if state == "paused"}
        self.stored_queue, self.partly = dict(self.queue), dict[str, set[Term]]()
        self._tracer, self._policies = Tracer(view, old, new), in_force(new.design.policies)
        self._events: list[WarehouseEvent] = []
        self._instances: dict[Term, Affected] = {}
        self.suggestions: list[str] = []
        self._warnings: list[str] = []
        self.hits: list[Hit] = []
        self.guarded: set[str] = set()
        mark = view.object(new.design.iri, KGL.syncedAfter)
        self._mark, self._was_failing = (
            mark and text_of(mark),
            {it for it in self.states if self.states[it] == "failed"},
        )
        self._verdict: Verdict | None = None
        self._is_breaking = self._is_untried = False
        # A field that changes type, or goes upstream, puts these requirements at risk even while their answers stand.
        self._concerned: set[str] = set()
        self._emptied: set[str] = set()
        self._unchanged: set[str] = set()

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
                self.hits.append(hit)
            self._trace(hit, f"{told.subject} of {event.source}" if event.source else told.subject)
            self._supersede(hit)
            if policy and "validate" in policy.actions:
                # What lies upstream of a table may be hidden from those who read the warehouse.
                near = f"upstream of {spell(hit.upstream_of)}" if hit.upstream_of else told.subject
                self._enqueue(hit, policy, str(replace(told, subject=near)))
            elif policy and (event.source or event.action != "delete"):
                instances = hit.instances if event.construct == "instance" else set()
                self._act(event, policy, hit.processes, instances, hit.through)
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
        self._tracer.follow(starts, hit.severity, hit.through)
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

    def _edit(self, design: Design, event: Event, actions: Collection[str]) -> None:
        is_read = event.source in design.sources
        if "update" in actions and is_read and event.successor:
            edits.rename(design, event.source, event.subject, event.successor)
        if "remove" in actions and is_read:
            edits.remove_term(design, event.source, event.subject)
        elif "remove" in actions and event.construct == "requirement":
            design.requirements.pop(self._name(event), None)
        elif "remove" in actions and not event.source:
            edits.remove_process(design, self._name(event))

    def _act(
        self,
        event: Event,
        policy: Policy,
        processes: Collection[str],
        instances: Collection[Term] = (),
        through: Through | None = None,
    ) -> None:
        design, actions = self.design, policy.actions
        if "extend" in actions and event.source in design.sources:
            needs = self._tracer.ends(map(design.process, processes), "requirement", through)
            edits.extend(design, (event.source, event.subject), needs)
        if "remove" in actions and not event.source and event.construct != "requirement":
            self.refresh(processes)
        self._edit(design, event, actions)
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
        self.queue.open(hit, summary, str(policy), holds, self._needs(hit), self._mark)
        source = self.design.sources.get(event.source)
        if hit.upstream_of or (source and source.table and event.action == "retype"):
            self._concerned |= self._needs(hit)

    def _needs(self, hit: Hit) -> set[str]:
        return self._tracer.ends(hit.starts, "requirement", hit.through)

    def _supersede(self, hit: Hit) -> None:
        """A review ends by itself when what was deleted is back, or the designer has dealt with all that it holds."""
        event, loaders = hit.event, self._loaders(hit.processes)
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

    def _released(self) -> set[str]:
        """The paused processes that the designer has rewritten or removed."""
        return {it for it in self._paused if self.states.get(it) != "paused" or it not in self.design.processes}

    def release_paused(self, *, undo: bool) -> None:
        """For a design that was given whole. Raises if it would undo a rejection, unless it may."""
        if undoing := self._undoing(self._released()):
            said = f"{undoing} Rewriting or removing a process takes that change in after all."
            if not undo:
                raise ConflictError(f"{said} To do so, pass --force.")
            self._warnings.append(said)

    def keep_paused(self) -> None:
        """For a design that was edited as RDF, where nobody could be asked about undoing a rejection."""
        for name in sorted(self._released().intersection(self.design.processes)):
            self.states[name] = "paused"
            self._warnings.append(f"The process {name} was rewritten, and stays paused until you run it with --force.")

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
            self._is_breaking |= bool(review.empties)
            self._act(queued.event, read_policy(review.policy), processes)
            starts = [*map(self.design.process, processes), *([] if queued.event.source else [queued.event.subject])]
            # An earlier approval may have cut the traces to requirements whose answers change only now.
            starts += [self.design.part("requirement", name) for name in review.requirements]
            through = dict.fromkeys(processes, ((queued.event.source, queued.event.subject),))
            self._tracer.follow(dict.fromkeys(starts, (f"review {number}",)), review.severity, through)
            for name in sorted(set(review.holds) - self.design.processes.keys()):
                self._warnings += [f"{it} The approval removes that process." for it in [self._undoing([name])] if it]
            for each in self.queue.waiting():
                if shared := sorted(set(review.holds).intersection(each.review.holds, self.design.processes)):
                    self._warnings.append(
                        f"The change reaches {', '.join(shared)} once review {each.review.id} is decided."
                    )
        else:
            self.states |= dict.fromkeys(review.holds, "paused")
            self._warnings += [f"The process {name} is paused until you run or rewrite it." for name in review.holds]
        paused = {name for name in review.holds if self.states.get(name) == "paused"} - self.queue.held()
        self.guarded = {name for name in paused if name in self.design.processes and self.queue.approvals(name)}
        self._tracer.follow(dict.fromkeys(map(self.design.process, () if approve else self.guarded), ()), "harmless")

    def _undoing(self, names: Collection[str]) -> str:
        """Says which rejections a run of these processes would undo, if any."""
        return " ".join(
            f"The process {name} is paused because review {it.review.id} was rejected ({it.review.summary})."
            for name in sorted(names)
            for it in self.queue.rejections(name)
        )

    def force(self, names: Collection[str], *, undo: bool) -> None:
        """Have these processes run whole, or all of them. Raises if that would undo a rejection, unless it may."""
        for name in names:
            if name not in self.new.flows:
                raise NotFoundError(f"There is no process {name[:200]!r}.{did_you_mean(name, self.new.flows)}")
        chosen = self._loaders(names or self.new.flows)
        if names and (held := chosen & self.queue.held()):
            raise ConflictError(f"The process {min(held)} waits for a review. Approve or reject that first.")
        paused = {name for name in chosen if self.states.get(name) == "paused"}
        chosen -= paused & self.queue.held()  # they cannot run yet, so their rejections stand
        if undoing := self._undoing(paused & chosen):
            if not undo:
                raise ConflictError(f"{undoing} A run takes that change in after all. To do so, pass --force.")
            self._warnings.append(f"{undoing} This run takes that change in after all.")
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
        self.queue.lapse([name for name, state in self.states.items() if state == "paused"])
        return links

    def due(self) -> set[str]:
        return {name for name, state in self.states.items() if state in ("due", "failed")} - self.queue.held()

    def present_states(self) -> dict[str, str]:
        """Those of the processes that are not current."""
        return self.states | dict.fromkeys(self.queue.held(), "waiting")

    def touched(self) -> set[str]:
        """The processes that load, and that an event reaches."""
        return self._loaders({name for hit in self.hits for name in hit.processes})

    def count_in(self, unseen: Plan) -> None:
        """Also run what earlier changes that were not followed would run, as the next sync will."""
        for name in unseen.due() | (unseen.touched() & self.due()):
            self.refresh([name], unseen.partly.get(name, ()))

    def requirements(self) -> set[str]:
        """Those whose answers may change: all that depend on a process which runs, since it may run whole."""
        starts = [*self._tracer.found, *map(self.design.process, self.due())]
        # An approval that had to wait for another review has cut the traces to answers that change only now.
        running = self.due() | self.guarded
        approved = (each.review for each in self.queue.values() if each.review.state == "approved")
        cut = {name for review in approved if not running.isdisjoint(review.holds) for name in review.requirements}
        return (self._tracer.ends(starts, "requirement") | cut).intersection(self.design.requirements)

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

    def leave_untried(self, why: str, at_risk: Collection[str] = ()) -> None:
        """No event that reaches a requirement is called harmless. Those that reach one `at_risk` wait for a review."""
        self._is_untried, held = True, self.queue.held()
        self._warnings.append(f"The requirements of {self.design.name} were not tried, and may be emptied. {why}")
        for at, hit in enumerate(self.hits):
            if not (needs := self._needs(hit)) or not hit.event.source:
                continue
            policy, names = self._policies[hit.event.action, hit.event.construct], sorted(needs.intersection(at_risk))
            is_told = self._loaders(hit.processes) <= held and any(
                set(names) <= set(each.review.requirements) for each in self.queue.waiting()
            )
            if names and policy.is_default and "validate" not in policy.actions and not is_told:
                self._hold(at, f"it could not be tried, and may empty {', '.join(names)}")
            if hit.severity != "breaking":
                self._events[at] = replace(self._events[at], severity="untried")

    def judge(self, verdict: Verdict) -> None:
        """An event that would empty a requirement waits for a review."""
        self._verdict, waiting = verdict, self.queue.waiting()
        foreseen = {name for each in waiting for name in each.review.empties}
        concerned, held = {name for each in waiting for name in each.review.requirements}, self.queue.held()
        causes: dict[int, list[str]] = {}
        for name in sorted(verdict.emptied_at_once | (verdict.emptied - concerned)):
            for at in self._causes(name, verdict, held if name in verdict.emptied_at_once else set()):
                causes.setdefault(at, []).append(name)
        for at, names in sorted(causes.items()):
            self._hold(at, f"it would empty {', '.join(names)}")
        self.queue.foresee(verdict.checks, verdict.emptied | verdict.emptied_at_once)
        for each in waiting:
            policy = self._policies[each.event.action, each.event.construct]
            is_for_answers = each.review.empties and "validate" not in policy.actions
            if is_for_answers and not verdict.failed and not self.queue[each.review.id].review.empties:
                self.queue.close(self.queue[each.review.id], "superseded", None, "It no longer empties a requirement.")
                self.refresh(each.review.holds)
        self._is_breaking |= bool((verdict.emptied | verdict.emptied_at_once) - foreseen)
        self._is_breaking |= not self._was_failing.issuperset(verdict.failed)
        self._emptied |= verdict.emptied | verdict.emptied_at_once
        self._unchanged = self._standing(verdict.checks)

    def _causes(self, requirement: str, verdict: Verdict, held: set[str]) -> list[int]:
        """The hits that are to wait because of it. None if the designer's own policy lets the cause through."""
        found = {
            at: self._policies[hit.event.action, hit.event.construct]
            for at, hit in enumerate(self.hits)
            if hit.event.source and self._loaders(hit.processes) - held and requirement in self._needs(hit)
        }
        if any(not each.is_default and "validate" not in each.actions for each in found.values()):
            return []
        chosen = [at for at in found if "validate" not in found[at].actions]
        chosen = [at for at in chosen if self._loaders(self.hits[at].processes) & verdict.changed] or chosen
        return [at for at in chosen if self.hits[at].severity != "additive"] or chosen

    def _hold(self, at: int, why: str) -> None:
        hit, told = replace(self.hits[at], severity="breaking"), self._events[at]
        usual = self._policies[hit.event.action, hit.event.construct]
        policy = replace(usual, actions=("validate", *usual.actions))
        detail = "; ".join(filter(None, (told.detail, why)))
        self._events[at] = replace(told, severity="breaking", policy=str(policy), detail=detail)
        self._enqueue(hit, policy, str(self._events[at]))

    def _standing(self, checks: Mapping[str, RequirementCheck]) -> set[str]:
        """The requirements that are known to keep their answers."""
        compared = (it for it in checks.values() if it.rows_before is not None and it.state in ("satisfied", "waiting"))
        return {it.requirement for it in compared if not it.gained and not it.lost} - self._concerned - self._emptied

    def observe(self, checks: Mapping[str, RequirementCheck], emptied: set[str], failed: Collection[str]) -> None:
        """Take in what the processes really did."""
        self._emptied |= emptied
        self._is_breaking |= bool(emptied) or not self._was_failing.issuperset(failed)
        current = {name: check for name, check in checks.items() if check.satisfied}
        moved = {name for name, check in checks.items() if check.gained or check.lost}
        self._unchanged = (self._unchanged | self._standing(current)) - moved - emptied

    def _affected(self) -> list[Affected]:
        found = []
        for each in self._tracer.found.values():
            if each.kind == "requirement" and each.name in self._emptied:
                found.append(replace(each, severity="breaking"))
            elif each.kind != "requirement" or each.name not in self._unchanged:
                found.append(replace(each, severity=None) if self._is_untried and each.severity != "breaking" else each)
        return found

    def report(self, *, is_preview: bool = False) -> WarehouseReport:
        listed = [each for each in self._instances.values() if each.name]
        worst = max((each.severity for each in self._events), key=JUDGEMENTS.index, default=JUDGEMENTS[0])
        checks, warnings = list[RequirementCheck](), list(self._warnings)
        if is_preview and self._verdict:
            traced = {each.name for each in self._tracer.found.values() if each.kind == "requirement"}
            checks = [it for name, it in self._verdict.checks.items() if name in traced or it.gained or it.lost]
            checks = [self._as_held(each) for each in checks]
            warnings += [f"The process {name} would fail: {why}" for name, why in sorted(self._verdict.failed.items())]
        return WarehouseReport(
            self.design.name,
            "breaking" if self._is_breaking else worst,
            tuple(self._events),
            in_order([*self._affected(), *listed]),
            len(self._instances) - len(listed),
            tuple(self.suggestions),
            tuple(each.review for each in self.queue.waiting() if each.review.id not in self.stored_queue),
            requirements=tuple(checks),
            warnings=tuple(warnings),
            is_untried=self._is_untried,
        )

    def _as_held(self, check: RequirementCheck) -> RequirementCheck:
        """With the reviews as they are after the trial, which may have opened or ended some."""
        if check.state not in ("satisfied", "waiting"):
            return check
        held = sorted(self.queue.held())
        late = [it for it in held if check.requirement in self._tracer.ends([self.design.process(it)], "requirement")]
        return replace(check, satisfied=not late, state="waiting" if late else "satisfied", not_current=tuple(late))
