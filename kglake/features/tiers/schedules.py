"""Turns tier rules into the transitions of one S3 lifecycle rule, within what S3 accepts.

The limits are those of the S3 API reference (Transition), and of the User Guide's constraints on transitions.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.tiers.rules import TierRule
from kglake.features.tiers.stores import TierStore
from kglake.features.uploads.records import Tier

# In the only order in which S3 moves objects: the first day for each class, and the days until the next transition.
_CLASSES = {
    "STANDARD_IA": (30, 30), "INTELLIGENT_TIERING": (0, 30), "ONEZONE_IA": (30, 30), "GLACIER_IR": (0, 90),
    "GLACIER": (0, 90), "DEEP_ARCHIVE": (0, 180),
}  # fmt: skip


class Transition(NamedTuple):
    days: int
    tier: Tier
    storage_class: str


Schedule: TypeAlias = tuple[Transition, ...]


def days_of(rule: TierRule) -> int:
    """What is never read has been idle for as long as it is old."""
    return max(rule.age_days or 0, rule.idle_days or 0)


def _transition(store: TierStore, days: int) -> Transition:
    if store.named_class not in _CLASSES:
        raise InvalidInputError(
            f"A lifecycle rule cannot move objects to the class {store.named_class!r}. Set {store.tier}_class to one "
            f"of: {', '.join(_CLASSES)}."
        )
    return Transition(max(days, _CLASSES[store.named_class][0]), store.tier, store.named_class)


def schedule_of(rules: Sequence[TierRule], stores: Mapping[Tier, TierStore], warnings: set[str]) -> Schedule:
    """No rule is hot. A transition that S3 would refuse as too early is put off, and never brought forward."""
    asked = {rule.tier: min(days_of(each) for each in rules if each.tier == rule.tier) for rule in rules}
    steps = [_transition(stores[tier], asked[tier]) for tier in stores if tier in asked]
    if len(steps) == 2:
        warm, cold = steps
        order = [list(_CLASSES).index(each.storage_class) for each in steps]
        if order[0] > order[1] or (warm.storage_class, cold.storage_class) == ("ONEZONE_IA", "GLACIER_IR"):
            raise InvalidInputError(
                f"S3 moves nothing from {warm.storage_class} to {cold.storage_class}. Change warm_class or cold_class."
            )
        if cold.days <= warm.days:
            steps = [cold]
        elif order[0] == order[1]:
            steps = [warm]
        else:
            steps = [warm, cold._replace(days=max(cold.days, warm.days + _CLASSES[warm.storage_class][1]))]
    warnings.update(
        f"Objects go to {each.storage_class} after {each.days} days and not {asked[each.tier]}: S3 allows it no sooner."
        for each in steps
        if each.days != asked[each.tier]
    )
    return tuple(steps)
