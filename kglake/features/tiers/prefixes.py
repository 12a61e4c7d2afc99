"""Finds the fewest key prefixes that catch what is to move, and nothing that is not. No two of them overlap."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kglake.features.tiers.schedules import Schedule
from kglake.features.tiers.stores import SMALLEST_BILLED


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
