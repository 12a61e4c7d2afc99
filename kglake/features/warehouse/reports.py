"""What a change did, or would do, to a warehouse."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from kglake.features.warehouse.decisions import Review
from kglake.features.warehouse.events.event import Action, Severity
from kglake.features.warehouse.impact.traces import Affected

RequirementState: TypeAlias = Literal["satisfied", "emptied", "unfed", "failed", "paused", "waiting", "stale", "due"]
# What reaches a requirement that was not run is `untried`, unless its kind alone makes it breaking.
Judgement: TypeAlias = Severity | Literal["untried"]

JUDGEMENTS: tuple[Judgement, ...] = ("harmless", "additive", "untried", "breaking")


@dataclass(frozen=True)
class WarehouseEvent:
    """Events on instances are counted together, under their concept or table. A designer's own have no `source`."""

    action: Action
    construct: str
    subject: str
    source: str | None
    count: int
    detail: str
    severity: Judgement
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
    """It is `satisfied` unless its `state` names a fault.

    It is `emptied` if a change took its whole answer, and `unfed` if it has concepts or roles that are `missing` or
    `unfed`. It has `failed` if its query gives an `error`. Else it has the worst state of its processes that are
    `not_current`.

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
    state: RequirementState = "satisfied"
    rows_before: int | None = None
    not_current: tuple[str, ...] = ()


@dataclass(frozen=True)
class WarehouseReport:
    """`severity` is that of its worst event, and breaking if a requirement is emptied or a process starts to fail.

    `affected` has up to 1,000 instances, and there are `more_instances`. `reviews` are those that now wait for the
    first time. A preview has no `commits` or `runs`, and its `requirements` have the rows that they would have once
    each review is approved. If they were not run, it `is_untried`.
    """

    warehouse: str
    severity: Judgement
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
    is_untried: bool = False
