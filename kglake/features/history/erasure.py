"""Takes out of a log the samples that the catalog no longer has, and the cells that old warnings quote."""

from __future__ import annotations

from collections import Counter

from kglake.access.sampled import unquoted
from kglake.store.patch import Patch
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, SAMPLES_GRAPH


class Eraser:
    """It is given every patch in order, and each stays a net difference. `erased` has the texts that held cells."""

    def __init__(self, present: View) -> None:
        self._served = set(present.match(g=SAMPLES_GRAPH))
        self._problems = Counter[Quad]()  # two warnings can be the same once they quote nothing
        self.erased: set[Term] = set()

    def patch(self, patch: Patch) -> Patch:
        removed, added, steps = list[Quad](), list[Quad](), Counter[Quad]()
        sides = patch.quads()
        for side, kept, step in zip(sides, (removed, added), (-1, 1), strict=True):
            for quad in side:
                if quad[3] == SAMPLES_GRAPH and quad not in self._served:
                    self.erased.add(quad[2])
                elif quad[1] in (KGL.scanWarning, KGL.scanError):
                    steps[clean := unquoted(quad)] += step
                    self.erased.update({quad[2]} - {clean[2]})
                else:
                    kept.append(quad)
        for quad, step in steps.items():
            was_there = self._problems[quad] > 0
            self._problems[quad] += step
            if was_there != (self._problems[quad] > 0):
                (removed if was_there else added).append(quad)
        return patch if (set(removed), set(added)) == tuple(map(set, sides)) else Patch.of(removed, added)
