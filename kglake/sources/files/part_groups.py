"""Groups the parts of a large table, so that the cache can keep each group's merged profile.

A change to one part then costs the merging of one group, and not of every part. Groups end where a path's hash says so,
as in content-defined chunking, so a part that comes or goes leaves the other groups as they are.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from kglake.sources.files.descriptions import Stamp
from kglake.sources.files.folders import Entry
from kglake.sources.files.options import ReadOptions

USUAL_SIZE = 128
# What the cache adds to the name of a group's first part.
GROUP_MARK = "\0group"


@dataclass(frozen=True)
class PartGroup:
    """Neighbours with the same `options`, of which all are superseded or none."""

    parts: list[Entry]
    options: ReadOptions
    is_superseded: bool
    table: str

    @cached_property
    def entry(self) -> Entry:
        """Stands for the group in the cache. Its stamp changes with any of its parts."""
        stamps = ((it.path, it.stamp.size, it.stamp.etag or it.stamp.modified.timestamp()) for it in self.parts)
        digest, first = hashlib.sha256(ascii((self.table, *stamps)).encode()).hexdigest(), self.parts[0]
        return Entry(first.path, first.source + GROUP_MARK, Stamp(0, first.stamp.modified, digest))


def groups_of(
    table: str, parts: Sequence[Entry], superseded: Container[str], options_of: Callable[[Entry], ReadOptions]
) -> list[PartGroup]:
    """There are none for a table that is too small to gain by them."""
    groups: list[PartGroup] = []
    for part in parts if len(parts) >= 2 * USUAL_SIZE else ():
        last, kind = groups[-1] if groups else None, (options_of(part), part.path in superseded)
        is_start = not crc32(part.path.encode(errors="replace")) % USUAL_SIZE
        if not last or is_start or len(last.parts) >= 4 * USUAL_SIZE or kind != (last.options, last.is_superseded):
            groups.append(PartGroup([], *kind, table))
        groups[-1].parts.append(part)
    return groups
