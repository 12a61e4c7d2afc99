"""Finds the objects for which a server turns a request down, so that the others still go through."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from kglake.features.sync.connector import Change, Failures
from kglake.io.http import RemoteError

T = TypeVar("T")


class RejectedError(RemoteError):
    """A request was turned down for what it held or named. `reason` is the server's own code."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def halving(groups: Sequence[T], attempt: Callable[[Sequence[T]], object]) -> Iterator[tuple[T, RejectedError]]:
    """A request is all or nothing, so this halves a rejected one until it has found the groups at fault."""
    try:
        if groups:
            attempt(groups)
    except RejectedError as error:
        if len(groups) == 1:
            yield groups[0], error
        else:
            yield from halving(groups[: len(groups) // 2], attempt)
            yield from halving(groups[len(groups) // 2 :], attempt)


def failing_alone(changes: Sequence[Change], step: Callable[[Sequence[Change]], Failures]) -> Failures:
    """Run a connector's step, so that a rejection costs only one table of ours, or one object of theirs."""
    groups, failures = defaultdict(list), dict[str, str]()
    for change in changes:
        groups[change.item.iri if change.item.theirs else change.unit.iri].append(change)

    def attempt(some: Sequence[list[Change]]) -> None:
        failures.update(step([change for group in some for change in group]))

    for group, error in halving(list(groups.values()), attempt):
        failures.update((change.item.iri, str(error)) for change in group)
    return failures
