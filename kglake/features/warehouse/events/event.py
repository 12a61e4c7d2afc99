"""An event, and the state that it came from."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

from kglake.store.draft import Draft
from kglake.store.store import Store
from kglake.store.terms import Quad, Term
from kglake.store.view import View

Action: TypeAlias = Literal["add", "modify", "retype", "delete"]
Severity: TypeAlias = Literal["harmless", "additive", "breaking"]
SEVERITIES: tuple[Severity, ...] = ("harmless", "additive", "breaking")


@dataclass(frozen=True, slots=True)
class Event:
    """`source` is empty for a designer's change. A rename is a modification with a `successor`.

    `predicates` are those of its changed triples, and `kinds` the types that an instance gained or lost.
    A deletion `is_disuse` if the term has lost its last instance or value, and no declaration.
    """

    action: Action
    construct: str
    subject: Term
    source: str = ""
    detail: str = ""
    successor: Term | None = None
    predicates: frozenset[Term] = frozenset()
    kinds: frozenset[Term] = frozenset()
    is_disuse: bool = False


def undone(view: View, removed: Collection[Quad], added: Collection[Quad]) -> View:
    """The view as it was before a net change."""
    past = Draft(cast(Store, view))
    past.remove_stored(added)
    past.add_new(removed)
    return past
