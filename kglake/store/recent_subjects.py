"""All quads of the subjects that were last edited, held in memory and kept in step with small patches.

RocksDB keeps each removed quad until it compacts its files, and a scan of a subject steps over all of those. So reading
a file that is overwritten every hour, or a table that gets an event every minute, would get slower for weeks.
"""

from __future__ import annotations

from collections.abc import Iterable

from kglake.store.patch import Patch, count_rows
from kglake.store.terms import Quad, Term

_MOST_SUBJECTS, _MOST_QUADS = 500, 30_000
# After a larger patch, reading the subjects again is about as cheap as reading the patch.
_FEW_ROWS = 1_000


class RecentSubjects:
    """It holds for one state of the store. What a reader adds while the store moves on is thus never seen again."""

    def __init__(self) -> None:
        self._quads: dict[Term, dict[Quad, None]] = {}
        self._count = 0

    def get(self, subject: Term) -> Iterable[Quad] | None:
        return self._quads.get(subject)

    def keep(self, subject: Term, quads: list[Quad]) -> None:
        if len(self._quads) >= _MOST_SUBJECTS or self._count + len(quads) > _MOST_QUADS:
            self._quads, self._count = {}, 0
        if len(quads) <= _MOST_QUADS:
            self._quads[subject] = dict.fromkeys(quads)
            self._count += len(quads)

    def after(self, patch: Patch) -> RecentSubjects:
        """Those of the next state. Call it before the store is written."""
        later = RecentSubjects()
        if not self._quads or any(count_rows(side, _FEW_ROWS) > _FEW_ROWS for side in (patch.removed, patch.added)):
            return later
        held, (removed, added) = self._quads.copy(), patch.quads()
        changed = {s: held[s].copy() for s in {quad[0] for quad in (*removed, *added)} if s in held}
        for quad in removed:
            changed.get(quad[0], {}).pop(quad, None)
        for quad in added:
            changed.get(quad[0], {})[quad] = None
        if (count := self._count + len(added)) <= _MOST_QUADS:
            later._quads, later._count = held | changed, count
        return later
