"""The default optimiser: a binary tree over the tags and one inside each tag, improved by annealed regrafting.

A route is an attribute, reached through one of its tags. Each round weighs every route by what the tables would gain
from a rise in its log-probability, and regrafts to raise the weighted sum of those logarithms.
"""

from __future__ import annotations

import numpy as np

from kglake.discovery.navigation.dimensions import Part
from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.discovery.navigation.organization import Dimension, leaf
from kglake.discovery.navigation.regrafting import Grafts
from kglake.discovery.navigation.splitting import bisected
from kglake.discovery.navigation.trees import Tree, log_reach

MAX_DEPTH = 20
_LEVELS = MAX_DEPTH + 4  # The search may go deeper, so that a few deep routes do not bar every graft above them.
# By round: the heat, and the power of a table's probability that is maximised. A power of 1 is effectiveness itself.
_SCHEDULE = ((0.03, 0.75), (0.02, 0.85), (0.015, 0.95), (0.01, 1.05), (0.0, 1.1), (0.0, 1.1), (0.0, 1.1))
_WORK, _SMALL = 4e10, 10_000  # The budget for up to so many routes. Beyond, it grows with their fourth root.
_TOP_SHARE = 0.75  # of the budget; the rest goes inside the tags
_SMALL_TAG = 1e7  # Work that any tag may take in a round, beside a twentieth of what is left.
_BRANCH = 1024  # The most tips that a subtree can move among.
_MAX_SPLIT = 60_000  # The most routes that get sub-states.


def anneal(part: Part, random: np.random.Generator) -> Dimension:
    search = _Search(part, random)
    routes = len(part.inputs.tag_index) + len(part.inputs.untagged)
    share = len(search.table) / routes
    # Each round starts by scoring every route, so a large lake gets fewer. A tiny one needs no more.
    schedule = _SCHEDULE if 300 < routes <= 5 * _SMALL else _SCHEDULE[::3]
    work = _WORK * max(1.0, routes / _SMALL) ** 0.25 * share / len(schedule)
    search.split_tags(int(_MAX_SPLIT * share))
    for heat, power in schedule:
        search.power = power
        search.improve_top(work * _TOP_SHARE, heat)
        search.improve_tags(work * (1 - _TOP_SHARE))
    return search.dimension()


class _Search:
    def __init__(self, part: Part, random: np.random.Generator) -> None:
        self.part, self.inputs, self.random = part, part.inputs, random
        self.groups = list(part.units.values())
        sizes = np.array([len(group) for group in self.groups])
        self.cuts = np.cumsum(sizes)[:-1]
        tables = self.inputs.table_rank
        self.table = tables[np.concatenate(self.groups)]  # of each route
        everywhere = np.bincount(tables[np.concatenate([self.inputs.tag_attribute, self.inputs.untagged])])
        self.elsewhere = everywhere - np.bincount(self.table, minlength=len(everywhere))
        # A route's log-probability has two terms: down to the tag, and on from there. At first both are guesses.
        self.outer: Floats = np.zeros(len(self.table))
        self.inner: list[Floats] = [np.full(size, -0.7 * np.log(size)) for size in sizes]
        self.heights = [min(1 + (size - 1).bit_length(), 6) for size in sizes.tolist()]
        self.floor, self.power = 0.0, _SCHEDULE[0][1]
        self.inside: dict[int, Tree] = {}
        self.top = bisected(part.topics(), np.array([each.sum() for each in self.weights()]), MAX_DEPTH - 5, random)
        self.outer = log_reach(self.inputs, self.top, self.groups)
        # The 10th percentile of tables under this first tree, with flat tags, is near that of clustering.
        plain = np.bincount(self.table, np.exp(self.outer) / np.repeat(sizes, sizes))
        self.floor = 1.2 * float(np.quantile(plain[plain > 0], 0.1))

    def weights(self) -> list[Floats]:
        """By unit, the weight of each route. Tables near or below the floor count up to ten times."""
        found = np.exp(self.outer + np.concatenate(self.inner))
        # A table's routes in other dimensions are taken to be as good as the median one here.
        tables = (np.bincount(self.table, found, len(self.elsewhere)) + self.elsewhere * np.median(found))[self.table]
        missed = np.exp(-np.minimum(tables, 1))  # Eq. 5: a route helps only if the others fail.
        rescue = 1 + np.minimum(self.floor / tables, 3) ** 2
        return np.split(found * missed * tables ** (self.power - 1) * rescue, self.cuts)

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

    def improve_top(self, work: float, heat: float) -> None:
        self._regraft(self.top, self.groups, self.weights(), self.heights, _LEVELS, work, heat)
        self.outer = log_reach(self.inputs, self.top, self.groups)

    def improve_tags(self, work: float) -> None:
        weights, depths = self.weights(), self.top.depths()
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
        for position, (top, depth) in enumerate(self.random.permutation(branches).tolist()):
            allowed = (work - spent) / (len(branches) - position)
            if spent >= work:
                break
            grafts = Grafts(self.inputs, tree, top, groups, weights, heights)
            # A large subtree is costly to move, and seldom finds a better place.
            for node in self._by_lot(np.sqrt(grafts.weight[:-1]) / grafts.sizes).tolist():
                if grafts.work > allowed:
                    break
                grafts.move(node, levels - depth, heat, self.random)
            tree.forks.update(grafts.rearranged())
            spent += grafts.work
        return spent

    def _by_lot(self, weights: Floats) -> Ints:
        """A random order in which the heavy tend to come first."""
        return np.argsort(self.random.standard_exponential(len(weights)) / (weights + 1e-30), kind="stable")

    def dimension(self) -> Dimension:
        units, depths = list(self.part.units), self.top.depths()
        children = self.part.tag_states()
        for unit, tree in self.inside.items():
            tag, levels = units[unit], max(1, MAX_DEPTH - depths[unit])
            children |= _states(tree, tag, list(map(leaf, self.groups[unit].tolist())), levels)
        above = _states(self.top, "s", units, MAX_DEPTH - 1) or {"s": (units[0],)}
        return Dimension("s", above | children)


def _states(tree: Tree, root: str, tips: list[str], levels: int) -> dict[str, tuple[str, ...]]:
    """A tree's forks as states. One on the last level has all its tips as children."""
    names = tips + [root if fork == tree.root else f"{root}.{fork}" for fork in sorted(tree.forks)]
    return {
        names[node]: tuple(names[child] for child in (tree.forks[node] if depth < levels - 1 else tree.tips(node)))
        for node, depth in tree.depths().items()
        if node in tree.forks and depth < levels
    }
