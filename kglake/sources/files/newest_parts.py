"""Tells which columns a table's newest files lack. The table itself has those of all its files, and so hides a loss."""

from __future__ import annotations

import re
from collections.abc import Collection, Container, Mapping, Sequence
from datetime import date
from heapq import nlargest
from typing import TYPE_CHECKING

from kglake.sources.files.days import days_in
from kglake.sources.files.descriptions import NewestParts
from kglake.sources.files.folders import Entry
from kglake.sources.files.loads import load_of
from kglake.sources.files.natural_order import natural

if TYPE_CHECKING:
    from kglake.sources.files.profiles.profile import TableProfile

_VARYING = re.compile(r"\b[0-9a-f]{8}[-0-9a-f]*\b|\d+")
_MOST_PAIRS, _MOST_EARLIER = 20, 3

# For each of a file's columns, whether the next file should have it too.
Shape = Mapping[str, bool]


def shape_of(profile: TableProfile | None) -> Shape:
    """A key that only some records of JSON have may well be absent from a whole file."""
    if not profile or not profile.root.records:
        return {}
    has_header = bool(profile.dialect and profile.dialect.header_rows)
    return {
        name: has_header or bool(member.native_types) or member.filled == profile.root.records
        for (name, _), member in profile.root.members.items()
        if name
    }


def pairs_to_compare(table: str, parts: Sequence[Entry], changed: Container[str]) -> dict[str, list[str]]:
    """Each newest file that has changed, with the unchanged ones before it, of which the first readable one counts.

    Files are of one kind if their paths differ only in numbers. So `day=2/type=click` follows `day=1/type=click`,
    and not `day=1/type=view`. If none has changed, some were removed, and the newest that is left stands alone.
    """
    if all(each.path in changed for each in parts):
        return {}

    def age(part: Entry) -> tuple[date, float, list[str | int]]:
        return next(iter(days_in(part.path, len(table))), date.min), part.stamp.modified.timestamp(), natural(part.path)

    # Ordering all of a large table's files would cost more than the rest of its scan.
    recent = {each.path: each for each in (*parts[-200:], *nlargest(200, parts, key=lambda it: it.stamp.modified))}
    newest_first = [each.path for each in sorted(recent.values(), key=age, reverse=True)]
    kinds: dict[str, list[str]] = {}
    for path in newest_first:
        kinds.setdefault(_VARYING.sub("#", path), []).append(path)
    pairs = {}
    for newest, *others in [each for each in kinds.values() if each[0] in changed][:_MOST_PAIRS]:
        load = load_of(newest.split("/"))
        others = others or ([] if load and load.kind == "increment" else newest_first)
        pairs[newest] = [each for each in others if each not in changed][:_MOST_EARLIER]
    return pairs or {newest_first[0]: []}


def compare(pairs: Mapping[str, list[str]], shapes: Mapping[str, Shape], names: Collection[str]) -> NewestParts | None:
    """`names` are the table's columns. None if no newest file has rows under a header."""
    if not (newest := [each for each in pairs if shapes.get(each)]):
        return None
    lacking, lost = set[str](), set[str]()
    for path in newest:
        lacking.update(own := set(names).difference(shapes[path]))
        lost.update(filter(next(filter(None, map(shapes.get, pairs[path])), {}).get, own))
    return NewestParts(tuple(sorted(lacking)), tuple(sorted(lost)))
