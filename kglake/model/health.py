"""Whether tables and fields fail a check or are at risk, for whatever lists them. The health feature infers that."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal, NamedTuple, TypeAlias

from kglake.kernel.operation import Session
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL

State: TypeAlias = Literal["failing", "at risk", "healthy"]


class Trouble(NamedTuple):
    """The `results` are those that the caller can see, and can trace to the resource."""

    state: State
    results: frozenset[Term]
    has_hidden_cause: bool


def _causes(view: View, resources: Collection[Term] | None) -> dict[Term, set[Term]]:
    found: dict[Term, set[Term]] = {}
    for predicate in (KGL.failsCheck, KGL.atRiskFrom) if view.has(p=KGL.failsCheck) else ():
        for resource in [None] if resources is None else resources:
            for s, _, o, _ in view.match(resource, predicate):
                found.setdefault(s, set()).add(o)
    return found


def troubles(session: Session, resources: Collection[Term] | None = None) -> dict[Term, Trouble]:
    """Of those among the resources, or among all, that are not healthy. Call it outside `session.read`.

    A view infers only from what it shows. A job must not take bad input for good, so the whole catalog is asked too,
    and gives away this alone: that something which the account sees is at risk from something else.
    """
    everywhere: dict[Term, set[Term]] = {}
    if session.account:
        with session.tenant.lease.hold() as repository, repository.read() as whole:
            everywhere = _causes(whole, resources)
    with session.read() as view:
        seen = _causes(view, resources)
        return {
            each: Trouble(
                "failing" if view.has(each, KGL.failsCheck) else "at risk",
                frozenset(results := seen.get(each, set())),
                not results.issuperset(everywhere.get(each, ())),
            )
            for each in {*seen, *filter(view.has, everywhere)}
        }
