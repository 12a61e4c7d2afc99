"""Groups a bucket's keys for S3's lifecycle rules: by schedules that S3 accepts, under the fewest prefixes.

The prefixes catch what is to move and nothing else, and no two overlap. The limits on schedules are those of the S3 API
reference (Transition), and of the User Guide's constraints on transitions.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.tiers.rules import TierRule
from kglake.features.tiers.stores import SMALLEST_BILLED, TierStore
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


@dataclass(frozen=True)
class Entry:
    """An object, or a folder if its key ends in a slash. Its prefix must have at least `depth` of the key's segments.

    One without a `schedule` must stay, and `why` says so if a rule would have moved it.
    """

    key: str
    schedule: Schedule = ()
    depth: int = 0
    size: int = 0
    age: float = 0
    why: str | None = None


@dataclass(frozen=True)
class Group:
    """A folder's entries, or if `is_object` those of one key."""

    prefix: str
    entries: Sequence[Entry]
    is_object: bool = False


def _parts(group: Group) -> list[Group]:
    parts = defaultdict(list)
    for entry in group.entries:
        name, slash, _ = entry.key[len(group.prefix) :].partition("/")
        parts[group.prefix + name + slash, not slash].append(entry)
    return [
        Group(prefix, entries, is_object) for (prefix, is_object), entries in parts.items() if prefix != group.prefix
    ]


def cover(entries: Sequence[Entry]) -> tuple[list[Group], list[tuple[str, str]]]:
    """Gives the groups that each get a rule, and the prefixes that are left out, with the reason."""
    keys, groups, left_out = sorted({each.key for each in entries}), [], []
    waiting = [Group("", entries)] if entries else []
    while waiting:
        group = waiting.pop()
        kinds, first = {(each.schedule, each.why) for each in group.entries}, group.entries[0]
        is_whole = len(kinds) == 1 and group.prefix.count("/") >= max(each.depth for each in group.entries)
        if not group.is_object and not is_whole:
            waiting += _parts(group)
        elif not first.schedule or len(kinds) > 1:
            why = min((each.why for each in group.entries if each.why), default=None)
            left_out += [(group.prefix, why or "its records have different rules")] if why or len(kinds) > 1 else []
        elif not group.is_object:
            groups.append(group)
        elif first.size >= SMALLEST_BILLED:
            after = bisect_left(keys, group.prefix) + 1
            if after < len(keys) and keys[after].startswith(group.prefix):
                left_out.append((group.prefix, f"as a prefix it would also catch {keys[after]}"))
            else:
                groups.append(group)
    return groups, left_out
