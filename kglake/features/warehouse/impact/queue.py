"""Opens and ends the reviews of one plan."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from kglake.errors import ConflictError, NotFoundError
from kglake.features.warehouse.decisions import DecisionState, Queued, Review
from kglake.features.warehouse.events.event import Event
from kglake.features.warehouse.impact.hits import Hit


def is_same(one: Event, other: Event) -> bool:
    return all(getattr(one, it) == getattr(other, it) for it in ("action", "subject", "source", "successor"))


class Queue(dict[int, Queued]):
    """By number."""

    def waiting(self) -> list[Queued]:
        return [each for each in self.values() if each.review.state == "waiting"]

    def held(self) -> set[str]:
        return {name for each in self.waiting() for name in each.review.holds}

    def open(self, hit: Hit, summary: str, policy: str, holds: set[str], requirements: set[str]) -> None:
        """Unless one for the same event already waits."""
        if not any(is_same(each.event, hit.event) and set(each.review.holds) >= holds for each in self.waiting()):
            number, held, needs = max(self, default=0) + 1, tuple(sorted(holds)), tuple(sorted(requirements))
            review = Review(number, "waiting", summary, hit.severity, policy, held, needs, datetime.now(UTC))
            self[number] = Queued(review, hit.event)

    def close(self, queued: Queued, state: DecisionState, by: str | None, reason: str | None) -> None:
        review = replace(queued.review, state=state, decided=datetime.now(UTC), decided_by=by, reason=reason)
        self[review.id] = replace(queued, review=review)

    def release(self, queued: Queued, processes: Collection[str], reason: str) -> None:
        """It holds these no longer, and ends if they were its last."""
        if left := tuple(name for name in queued.review.holds if name not in processes):
            self[queued.review.id] = replace(queued, review=replace(queued.review, holds=left))
        elif queued.review.holds:
            self.close(queued, "superseded", None, reason)

    def undecided(self, number: int) -> Queued:
        if (queued := self.get(number)) is None:
            raise NotFoundError(f"There is no review {number}. `kglake warehouse reviews` lists them.")
        if (review := queued.review).state == "superseded":
            raise ConflictError(
                f"Review {number} is superseded. {review.reason} `kglake warehouse sync` follows what has changed."
            )
        if review.state != "waiting":
            raise ConflictError(f"Review {number} is {review.state}. To undo a decision, revert its commits.")
        return queued
