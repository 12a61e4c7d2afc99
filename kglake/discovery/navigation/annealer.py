"""The default optimiser: a binary tree over the tags and one inside each tag, improved by annealed regrafting.

A route is an attribute, reached through one of its tags. Each round weighs every route by what the tables would gain
from a rise in its log-probability, and regrafts to raise the weighted sum of those logarithms.
"""

from __future__ import annotations

import numpy as np

from kglake.discovery.navigation.dimensions import Part
from kglake.discovery.navigation.grafts import Grafts
from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.discovery.navigation.model import log_miss
from kglake.discovery.navigation.organization import Dimension, leaf
from kglake.discovery.navigation.splits import bisected
from kglake.discovery.navigation.trees import Tree, log_reach

MAX_DEPTH = 20
_LEVELS = MAX_DEPTH + 4  # The search may go deeper, so that a few deep routes do not bar every graft above them.
_HEATS = (0.045, 0.04, 0.035, 0.03, 0.025, 0.02, 0.015, 0.008, 0.0, 0.0)  # by round
# Routes count by their probability to a power. 1 is effectiveness itself; a little more gets there in fewer rounds.
_TOP_POWER, _TAG_POWER = 1.13, 1.25
_WIDTH = 128  # Warm rounds weigh moves on so many main axes of the vectors.
_WORK, _SMALL = 4.3e9, 10_000  # A round's budget for up to so many routes. Beyond, it grows with their power 0.4.
_TOP_SHARE = 0.87  # of the budget, at most; the rest goes inside the tags
_SMALL_TAG = 1e7  # Work that any tag may take in a round, beside a twentieth of what is left.
_BRANCH = 1024  # The most tips that a subtree can move among.
_MAX_SPLIT = 60_000  # The most routes that get sub-states.


def anneal(parts: list[Part], random: np.random.Generator) -> list[Dimension]:
    """As many dimensions as parts. The parts are only a start, as subtrees move between dimensions."""
    search = _Search(parts, random)
    routes = len(search.table)
    # Each round starts by scoring every route, so a large lake gets fewer and longer ones. A tiny one needs no more.
    heats, length = (_HEATS, 1.0) if 300 < routes <= 5 * _SMALL else (_HEATS[-5:-1], 2.5)
    work, spare = _WORK * length * max(1.0, routes / _SMALL) ** 0.4, 0.0
    search.split_tags(_MAX_SPLIT)
    for number, heat in enumerate(heats):
        spare += work - min(search.improve_top(work * _TOP_SHARE, heat), work * _TOP_SHARE)
        if number % 2:
            search.improve_tags(spare)
            spare = 0.0
        search.guard_floor()
    return search.dimensions()


class _Search:
    def __init__(self, parts: list[Part], random: np.random.Generator) -> None:
        self.inputs, self.random = parts[0].inputs, random
        self.narrow = self.inputs.narrowed(_WIDTH)
        self.whole = Part(self.inputs, {name: group for part in parts for name, group in part.units.items()})
        self.groups = list(self.whole.units.values())
        sizes = np.array([len(group) for group in self.groups])
        self.cuts = np.cumsum(sizes)[:-1]
        self.table = self.inputs.table_rank[np.concatenate(self.groups)]  # of each route
        # A route's log-probability has two terms: down to the tag, and on from there. At first both are guesses.
        self.outer: Floats = np.full(len(self.table), -0.7 * np.log(len(sizes) / len(parts)))
        self.inner: list[Floats] = [np.full(size, -0.7 * np.log(size)) for size in sizes]
        self.heights = [min(1 + (size - 1).bit_length(), 6) for size in sizes.tolist()]
        self.floor = 0.0
        self.inside: dict[int, Tree] = {}
        weights, cuts = (
            np.array([each.sum() for each in self.weights()]),
            np.cumsum([len(part.units) for part in parts]),
        )
        self.top = bisected(self.whole.topics(), weights, MAX_DEPTH - 5, random, cuts[:-1].tolist())
        self.outer = log_reach(self.inputs, self.top, self.groups)
        # The 10th percentile of tables under this first tree, with flat tags, is at or above that of clustering.
        plain = np.bincount(self.table, np.exp(self.outer) / np.repeat(sizes, sizes))
        self.floor = self.least = float(np.quantile(plain[plain > 0], 0.1))

    def tables(self) -> Floats:
        """Eq. 5 and 8, as if the routes to an attribute were independent."""
        return -np.expm1(np.bincount(self.table, log_miss(np.exp(self.outer + np.concatenate(self.inner)))))

    def guard_floor(self) -> None:
        """Rescues more tables if the 10th percentile has sunk below the first tree's."""
        self.floor *= float(np.clip(self.least / np.quantile(self.tables(), 0.1), 1, 2))

    def weights(self, power: float = 1.0) -> list[Floats]:
        """By unit, the weight of each route. Tables near or below the floor count up to ten times."""
        found = np.exp(self.outer + np.concatenate(self.inner))
        tables = self.tables()[self.table]
        missed = np.maximum(1 - tables, 0.1) / np.maximum(1 - found, 0.1)  # A route helps only if the others fail.
        rescue = 1 + np.minimum(self.floor / tables, 3) ** 2
        return np.split(found**power * missed * rescue, self.cuts)

    def split_tags(self, most: int) -> None:
        """Gives sub-states to the tags with the most weight for their size."""
        weights, depths = self.weights(), self.top.depths()
        for unit in np.argsort([-each.mean() for each in weights], kind="stable").tolist():
            group = self.groups[unit]
            if 1 < len(group) <= most:
                most -= len(group)
                room = _LEVELS - depths[unit]
                self.inside[unit] = bisected(self.inputs.queries[group], weights[unit], room, self.random)
                self.inner[unit] = log_reach(self.inputs, self.inside[unit], list(group[:, None]))
            else:
                self.inner[unit] = np.full(len(group), -np.log(len(group)))

    def improve_top(self, work: float, heat: float) -> float:
        spent = self._regraft(self.top, self.groups, self.weights(_TOP_POWER), self.heights, _LEVELS, work, heat)
        self.outer = log_reach(self.inputs, self.top, self.groups)
        return spent

    def improve_tags(self, work: float) -> None:
        weights, depths = self.weights(_TAG_POWER), self.top.depths()
        units = np.array([unit for unit in self.inside if len(self.groups[unit]) > 2], int)
        for unit in units[self._by_lot(np.array([weights[unit].mean() for unit in units]))].tolist():
            if work <= 0:
                break
            tree, singles = self.inside[unit], list(self.groups[unit][:, None])
            each, room = list(weights[unit][:, None]), _LEVELS - depths[unit]
            allowed = min(work, work / 20 + _SMALL_TAG)
            work -= self._regraft(tree, singles, each, [0] * len(singles), room, allowed, 0.0)
            self.inner[unit] = log_reach(self.inputs, tree, singles)
            self.heights[unit] = min(max(tree.depths().values()), 2 + len(singles).bit_length())

    def _regraft(
        self,
        tree: Tree,
        groups: list[Ints],
        weights: list[Floats],
        heights: list[int],
        levels: int,
        work: float,
        heat: float,
    ) -> float:
        """Moves each node at most once, in place, and returns the work done."""
        branches, spent = tree.branches(_BRANCH), 0.0
        for position, branch in enumerate(self.random.permutation(len(branches)).tolist()):
            tops, depth = branches[branch]
            allowed = (work - spent) / (len(branches) - position)
            if spent >= work:
                break
            grafts = Grafts(self.narrow if heat else self.inputs, tree, tops, groups, weights, heights)
            # A large subtree is costly to move, and seldom finds a better place.
            for node in self._by_lot(np.sqrt(grafts.weight[:-1]) / grafts.sizes).tolist():
                if grafts.work > allowed:
                    break
                grafts.move(node, levels - depth, heat, self.random)
            better = grafts.rearranged()
            tree.forks.update(better.forks)
            if len(tops) > 1:
                tree.roots[:] = better.roots
            spent += grafts.work
        return spent

    def _by_lot(self, weights: Floats) -> Ints:
        """A random order in which the heavy tend to come first."""
        return np.argsort(self.random.standard_exponential(len(weights)) / (weights + 1e-30), kind="stable")

    def dimensions(self) -> list[Dimension]:
        units, depths = list(self.whole.units), self.top.depths()
        flat = self.whole.tag_states()
        below = [{unit: flat[unit]} if unit in flat else {} for unit in units]
        for unit, tree in self.inside.items():
            tag, levels = units[unit], max(1, MAX_DEPTH - depths[unit])
            below[unit] = _states(tree, tree.roots[0], tag, list(map(leaf, self.groups[unit].tolist())), levels)
        dimensions = []
        for root in self.top.roots:
            children = _states(self.top, root, "s", units, MAX_DEPTH - 1) or {"s": (units[root],)}
            for unit in self.top.tips([root]):
                children |= below[unit]
            dimensions.append(Dimension("s", children))
        return dimensions


def _states(tree: Tree, top: int, root: str, tips: list[str], levels: int) -> dict[str, tuple[str, ...]]:
    """The forks from `top` down as states. One on the last level has all its tips as children."""
    names = tips + [root if fork == top else f"{root}.{fork}" for fork in sorted(tree.forks)]
    return {
        names[node]: tuple(names[child] for child in (tree.forks[node] if depth < levels - 1 else tree.tips([node])))
        for node, depth in tree.depths([top]).items()
        if node in tree.forks and depth < levels
    }
