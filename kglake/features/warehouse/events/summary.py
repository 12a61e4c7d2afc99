"""The events of a changeset, for people."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from kglake.features.warehouse.events.event import Action
from kglake.features.warehouse.events.of_graphs import GraphChange
from kglake.store.terms import text_of

_MOST_EVENTS, _MOST_UNTYPED = 1000, 100


@dataclass(frozen=True)
class SchemaEvent:
    """`renamed_to` is the term that likely took its place."""

    action: Action
    construct: str
    term: str
    detail: str
    renamed_to: str | None


@dataclass(frozen=True)
class ChangeEvents:
    """`counts` are by action and construct, as in `add concept`. `schema` lists the first 1,000 on concepts and roles.

    Of the instances that the change does not give a type, some are `typed_by_mirror`. `untyped` counts the rest, and
    `untyped_examples` names up to 100.
    """

    counts: dict[str, int] = field(default_factory=dict)
    schema: tuple[SchemaEvent, ...] = ()
    annotated: int = 0
    typed_by_mirror: int = 0
    untyped: int = 0
    untyped_examples: tuple[str, ...] = ()

    def __add__(self, later: ChangeEvents) -> ChangeEvents:
        return ChangeEvents(
            dict(sorted((Counter(self.counts) + Counter(later.counts)).items())),
            (self.schema + later.schema)[:_MOST_EVENTS],
            self.annotated + later.annotated,
            self.typed_by_mirror + later.typed_by_mirror,
            self.untyped + later.untyped,
            (self.untyped_examples + later.untyped_examples)[:_MOST_UNTYPED],
        )


def summarise(change: GraphChange) -> ChangeEvents:
    events = [event for event in change.events if event.construct != "annotation"]
    counts = Counter(f"{'rename' if event.successor else event.action} {event.construct}" for event in events)
    schema = tuple(
        SchemaEvent(it.action, it.construct, text_of(it.subject), it.detail, it.successor and text_of(it.successor))
        for it in events
        if it.construct != "instance"
    )
    unsaid = [event.subject for event in events if event.construct == "instance" and not event.kinds]
    untyped = sorted(subject for subject in unsaid if not change.types_now(subject))
    return ChangeEvents(
        dict(sorted(counts.items())),
        schema[:_MOST_EVENTS],
        len({event.subject for event in change.events if event.construct == "annotation"}),
        len(unsaid) - len(untyped),
        len(untyped),
        tuple(map(text_of, untyped[:_MOST_UNTYPED])),
    )
