"""Binary trees over groups of attributes, and the exact probability of each route down."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Inputs, Ints
from kglake.discovery.navigation.model import GAMMA


@dataclass(frozen=True)
class Tree:
    """Nodes are numbers. One that is no key of `forks` is a tip, and stands for the group of that number."""

    roots: list[int]  # one for each dimension
    forks: dict[int, tuple[int, int]]

    def depths(self, tops: list[int] | None = None) -> dict[int, int]:
        """The nodes from `tops` down, depth first, each with its distance from there."""
        found: dict[int, int] = {}
        waiting = [(top, 0) for top in tops or self.roots]
        while waiting:
            node, depth = waiting.pop()
            found[node] = depth
            waiting.extend((child, depth + 1) for child in self.forks.get(node, ()))
        return found

    def tips(self, tops: list[int] | None = None) -> list[int]:
        return [node for node in self.depths(tops) if node not in self.forks]

    def branches(self, most: int) -> list[tuple[list[int], int]]:
        """The highest forks with at most so many tips below, and their depth. Roots that fit together go as one."""
        depths, sizes = self.depths(), dict[int, int]()
        for node in reversed(depths):
            sizes[node] = sum(sizes[child] for child in self.forks.get(node, ())) or 1
        if sum(sizes[root] for root in self.roots) <= most:
            return [(self.roots, 0)]
        tops = [*self.roots, *(child for fork, pair in self.forks.items() if sizes[fork] > most for child in pair)]
        return [([node], depths[node]) for node in tops if 2 < sizes[node] <= most]


def log_reach(inputs: Inputs, tree: Tree, groups: list[Ints]) -> Floats:
    """log P(tip | attribute) by Eq. 1 and 2, for each attribute of each group, in the order of `groups`."""
    nodes = tree.depths()
    tips = [node for node in nodes if node not in tree.forks]
    # In the order of the tips, the routes through any node are one slice.
    attributes = np.concatenate([groups[tip] for tip in tips])
    ends = dict(zip(tips, accumulate(len(groups[tip]) for tip in tips), strict=True))
    distinct, rows = np.unique(attributes, return_inverse=True)
    queries, vectors = inputs.queries[distinct], inputs.vectors[distinct]
    counts, overlapping = inputs.counts[distinct].astype(np.float32), len(distinct) < len(rows)
    reach = np.zeros(len(rows))
    below: dict[int, tuple[int, int, Floats]] = {}
    for node in reversed(nodes):
        if node in tree.forks:
            (middle, end, late), (start, _, early) = (below.pop(child) for child in tree.forks[node])
            members = rows[start:end]
            spread: Ints | slice = np.s_[:]
            if overlapping:
                members, spread = np.unique(members, return_inverse=True)
            margins = (queries[members] @ (_sharpened(late) - _sharpened(early)))[spread]
            margins[middle - start :] *= -1
            reach[start:end] -= np.log1p(np.exp(margins))
            total = counts[members] @ vectors[members] if overlapping else early + late
        else:
            start, end = ends[node] - len(groups[node]), ends[node]
            total = counts[rows[start:end]] @ vectors[rows[start:end]]
        below[node] = start, end, total
    return np.concatenate([reach[ends[tip] - len(group) : ends[tip]] for tip, group in enumerate(groups)])


def _sharpened(total: Floats) -> Floats:
    """The topic, at the length that Eq. 1 gives it in a choice of two."""
    wide = total.astype(np.float64)
    return (wide * (GAMMA / 2 / max(math.sqrt(wide @ wide), 1e-30))).astype(np.float32)
