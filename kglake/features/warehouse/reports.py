"""What a change did, or would do, to a warehouse."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.features.warehouse.decisions import Review
from kglake.features.warehouse.events.event import Action, Severity
from kglake.features.warehouse.impact.traces import Affected


@dataclass(frozen=True)
class WarehouseEvent:
    """Events on instances are counted together, under their concept or table. A designer's own have no `source`."""

    action: Action
    construct: str
    subject: str
    source: str | None
    count: int
    detail: str
    severity: Severity
    policy: str | None

    def __str__(self) -> str:
        what = (
            f"{self.count:,} instance{'s' * (self.count != 1)} of" if self.construct == "instance" else self.construct
        )
        where = f" in {self.source}" if self.source else ""
        return f"{self.action} {what} {self.subject}{where}" + (f": {self.detail}" if self.detail else "")


@dataclass(frozen=True)
class ProcessRun:
    """The triples that a process came to load, and ceased to. After an `error`, what it had loaded stays."""

    process: str
    added: int
    removed: int
    error: str | None = None


@dataclass(frozen=True)
class RequirementCheck:
    """It is `satisfied` if its query runs, and its concepts and roles are neither `missing` nor `unfed`.

    `gained` and `lost` count the rows by which its answer changed, and the examples show up to five of each.
    """

    requirement: str
    title: str | None
    satisfied: bool
    missing: tuple[str, ...]
    unfed: tuple[str, ...]
    rows: int | None = None
    gained: int = 0
    lost: int = 0
    gained_examples: tuple[tuple[str | None, ...], ...] = ()
    lost_examples: tuple[tuple[str | None, ...], ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class WarehouseReport:
    """`severity` is that of its worst event. `affected` has up to 1,000 instances, and there are `more_instances`.

    `reviews` are those that now wait for the first time. A dry run has no `commits`, `runs` or `requirements`.
    """

    warehouse: str
    severity: Severity
    events: tuple[WarehouseEvent, ...]
    affected: tuple[Affected, ...]
    more_instances: int
    suggestions: tuple[str, ...]
    reviews: tuple[Review, ...]
    commits: tuple[str, ...] = ()
    runs: tuple[ProcessRun, ...] = ()
    requirements: tuple[RequirementCheck, ...] = ()
    inconsistencies: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
