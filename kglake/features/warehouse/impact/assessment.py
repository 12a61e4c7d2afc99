"""Gathers what a plan's events do to a warehouse and its requirements, and makes the report of that."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.impact.hits import Hit
from kglake.features.warehouse.impact.queue import Queue
from kglake.features.warehouse.impact.traces import Affected, Tracer, in_order
from kglake.features.warehouse.reports import JUDGEMENTS, RequirementCheck, WarehouseEvent, WarehouseReport
from kglake.store.terms import Term

_MOST_INSTANCES = 1000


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


class Assessment:
    """It reads the plan's own design, tracer and queue as they change. `failing` are the processes that had failed."""

    def __init__(self, design: Design, tracer: Tracer, queue: Queue, failing: set[str]) -> None:
        self._design, self._tracer, self._queue = design, tracer, queue
        self._earlier_reviews, self._was_failing = set(queue), failing
        self.events: list[WarehouseEvent] = []
        self.suggestions: list[str] = []
        self.warnings: list[str] = []
        self.is_breaking = self.is_untried = False
        # A field that changes type, or goes upstream, puts these requirements at risk even while their answers stand.
        self.concerned: set[str] = set()
        self._instances: dict[Term, Affected] = {}
        self._verdict: Verdict | None = None
        self._emptied: set[str] = set()
        self._unchanged: set[str] = set()

    def note_instances(self, hit: Hit, origin: str) -> None:
        for instance in hit.instances - self._instances.keys():
            name = self._design.spell(instance) if len(self._instances) < _MOST_INSTANCES else ""
            self._instances[instance] = Affected("instance", name, hit.severity, (origin, name))

    def take_verdict(self, verdict: Verdict, foreseen: set[str]) -> None:
        """`foreseen` are the requirements that a waiting review had already said would be emptied."""
        self._verdict = verdict
        self.is_breaking |= bool((verdict.emptied | verdict.emptied_at_once) - foreseen)
        self.is_breaking |= not self._was_failing.issuperset(verdict.failed)
        self._emptied |= verdict.emptied | verdict.emptied_at_once
        self._unchanged = self._standing(verdict.checks)

    def _standing(self, checks: Mapping[str, RequirementCheck]) -> set[str]:
        """The requirements that are known to keep their answers."""
        compared = (it for it in checks.values() if it.rows_before is not None and it.state in ("satisfied", "waiting"))
        return {it.requirement for it in compared if not it.gained and not it.lost} - self.concerned - self._emptied

    def observe(self, checks: Mapping[str, RequirementCheck], emptied: set[str], failed: Collection[str]) -> None:
        """Take in what the processes really did."""
        self._emptied |= emptied
        self.is_breaking |= bool(emptied) or not self._was_failing.issuperset(failed)
        current = {name: check for name, check in checks.items() if check.satisfied}
        moved = {name for name, check in checks.items() if check.gained or check.lost}
        self._unchanged = (self._unchanged | self._standing(current)) - moved - emptied

    def _affected(self) -> list[Affected]:
        found = []
        for each in self._tracer.found.values():
            if each.kind == "requirement" and each.name in self._emptied:
                found.append(replace(each, severity="breaking"))
            elif each.kind != "requirement" or each.name not in self._unchanged:
                found.append(replace(each, severity=None) if self.is_untried and each.severity != "breaking" else each)
        return found

    def report(self, *, is_preview: bool = False) -> WarehouseReport:
        listed = [each for each in self._instances.values() if each.name]
        worst = max((each.severity for each in self.events), key=JUDGEMENTS.index, default=JUDGEMENTS[0])
        checks, warnings = list[RequirementCheck](), list(self.warnings)
        if is_preview and self._verdict:
            traced = {each.name for each in self._tracer.found.values() if each.kind == "requirement"}
            checks = [it for name, it in self._verdict.checks.items() if name in traced or it.gained or it.lost]
            checks = [self._as_held(each) for each in checks]
            warnings += [f"The process {name} would fail: {why}" for name, why in sorted(self._verdict.failed.items())]
        return WarehouseReport(
            self._design.name,
            "breaking" if self.is_breaking else worst,
            tuple(self.events),
            in_order([*self._affected(), *listed]),
            len(self._instances) - len(listed),
            tuple(self.suggestions),
            tuple(each.review for each in self._queue.waiting() if each.review.id not in self._earlier_reviews),
            requirements=tuple(checks),
            warnings=tuple(warnings),
            is_untried=self.is_untried,
        )

    def _as_held(self, check: RequirementCheck) -> RequirementCheck:
        """With the reviews as they are after the trial, which may have opened or ended some."""
        if check.state not in ("satisfied", "waiting"):
            return check
        held = sorted(self._queue.held())
        late = [it for it in held if check.requirement in self._tracer.ends([self._design.process(it)], "requirement")]
        return replace(check, satisfied=not late, state="waiting" if late else "satisfied", not_current=tuple(late))
