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

    def rejections(self, process: str) -> list[Queued]:
        """Those that keep it paused."""
        rejected = (each for each in self.values() if each.review.state == "rejected")
        return [each for each in rejected if process in each.review.holds and process not in each.lapsed]

    def approvals(self, process: str) -> list[Queued]:
        """Those that it was given since the first event that was rejected for it."""
        first = min((each.review.raised for each in self.rejections(process)), default=None)
        approved = (each for each in self.values() if each.review.state == "approved" and process in each.review.holds)
        return [each for each in approved if first and each.review.decided and each.review.decided >= first]

    def lapse(self, paused: Collection[str]) -> None:
        """A rejection binds only the processes that are still paused."""
        for number, each in self.items():
            if each.review.state == "rejected":
                self[number] = replace(each, lapsed=tuple(sorted({*each.lapsed, *set(each.review.holds) - {*paused}})))

    def foresee(self, tried: Collection[str], emptied: Collection[str]) -> None:
        """Note which of the requirements that were tried each waiting review would empty."""
        for each in self.waiting():
            names = set(each.review.empties).difference(tried) | set(each.review.requirements).intersection(emptied)
            self[each.review.id] = replace(each, review=replace(each.review, empties=tuple(sorted(names))))

    def open(
        self, hit: Hit, summary: str, policy: str, holds: set[str], requirements: set[str], mark: str | None
    ) -> None:
        """If one for the same event already waits, that takes on the requirements."""
        for each in self.waiting():
            if is_same(each.event, hit.event) and set(each.review.holds) >= holds:
                needs = tuple(sorted(requirements.union(each.review.requirements)))
                self[each.review.id] = replace(each, review=replace(each.review, requirements=needs))
                return
        number, held, needs = max(self, default=0) + 1, tuple(sorted(holds)), tuple(sorted(requirements))
        review = Review(number, "waiting", summary, hit.severity, policy, held, needs, datetime.now(UTC))
        self[number] = Queued(review, hit.event, mark)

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
