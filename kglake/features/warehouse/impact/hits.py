"""Where an event first touches a design."""

from __future__ import annotations

from dataclasses import dataclass, field

from kglake.features.warehouse.design.model import Construct
from kglake.features.warehouse.events.event import Event, Severity
from kglake.store.terms import Term


@dataclass
class Hit:
    """`starts` has each element that it reaches first, with the terms that lead there from its subject.

    `count` events on instances can be one hit, whose subject is then their concept or table. A designer's change
    `is_rewrite` if it is to a process's own steps or tables. `upstream_of` is the field that lineage led to.
    `through` has, for a process of which it touches only some attributes, the source terms that those come from.
    """

    event: Event
    severity: Severity
    starts: dict[Term, tuple[Term, ...]] = field(default_factory=dict)
    processes: set[str] = field(default_factory=set)
    instances: set[Term] = field(default_factory=set)
    count: int = 1
    is_rewrite: bool = False
    upstream_of: Term | None = None
    through: dict[str, set[Construct]] = field(default_factory=dict)

    def reach(self, process: str, terms: set[Term]) -> None:
        """It reaches a process by these terms of its source."""
        self.processes.add(process)
        self.through.setdefault(process, set()).update((self.event.source, term) for term in terms)
