"""Cuts a subtree out of a binary tree, weighs every place where it could go, and grafts it on at a good one.

The aim is a weighted sum of log-probabilities, which is a sum over the tree's steps. Each step is judged for the
weighted mean of the queries that should take it, so a node is three sums, and all places are weighed in a few products.
"""

from __future__ import annotations

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Inputs, Ints
from kglake.discovery.navigation.model import GAMMA
from kglake.discovery.navigation.trees import Tree

# Queries scatter about their mean, which makes a choice a little less sure than Eq. 1 says of the mean itself.
_SHARPNESS = 0.9 * GAMMA / 2
# The moved routes' worth is taken to grow with their probability to this power. At 1, moves undo each other's gains.
_RETURNS = 0.6
_TINY = 1e-15
# Work is counted in multiplications. NumPy's overhead for a move, and for setting up a node, is worth this many.
_MOVE, _SETUP = 1_500_000, 200_000


class Grafts:
    """A tree that is being rearranged. Tips are numbered first, then forks, then one node that stands for none."""

    def __init__(
        self, inputs: Inputs, tree: Tree, tops: list[int], groups: list[Ints], weights: list[Floats], heights: list[int]
    ) -> None:
        """Takes the part below `tops`. By tip: its attributes, their weights, and the levels to keep free below it."""
        nodes, tips = tree.depths(tops), tree.tips(tops)
        self.names = tips + [node for node in reversed(nodes) if node in tree.forks]
        groups, weights = [groups[tip] for tip in tips], [weights[tip] for tip in tips]
        self.none, size = len(nodes), len(nodes) + 1
        numbers = {name: number for number, name in enumerate(self.names)}
        self.roots, self.forks = [numbers[top] for top in tops], dict[int, tuple[int, int]]()
        self.parent, self.sibling = np.full(size, self.none), np.full(size, self.none)
        self.height = [heights[tip] for tip in tips] + [0] * (size - len(tips))
        self.sums = np.zeros((size, inputs.vectors.shape[1]), np.float32)  # of values: the topic, before scaling
        self.wishes = np.zeros_like(self.sums)  # of weighted queries
        self.weight = np.zeros(size, np.float32)
        scale = 1 / max(np.mean([each.sum() for each in weights]), _TINY)
        for tip, (group, each) in enumerate(zip(groups, weights, strict=True)):
            self.sums[tip] = inputs.counts[group] @ inputs.vectors[group]
            self.wishes[tip] = (each * scale) @ inputs.queries[group]
            self.weight[tip] = each.sum() * scale
        self.shared, self.copies = _shared(inputs, groups, size)
        shrink = 1 / max(float(np.abs(self.sums).max()), 1e-30)
        self.sums *= shrink
        self.shared *= shrink
        for fork in range(len(tips), self.none):
            first, second = (numbers[child] for child in tree.forks[self.names[fork]])
            self._join(fork, first, second)
            self._total(fork, first, second)
        self.sizes = np.ones(self.none)  # tips below each node, at the start
        for fork, (first, second) in self.forks.items():
            self.sizes[fork] = self.sizes[first] + self.sizes[second]
        self.square, self.own, self.cross = np.zeros((3, size), np.float32)
        self._measure(np.arange(size))
        self.work = size * _SETUP

    def rearranged(self) -> Tree:
        """The part as it is now, in the tree's own numbers. A lone top keeps its number, which its parent knows."""
        names = self.names.copy()
        if len(self.roots) == 1:
            names[self.roots[0]], names[-1] = names[-1], names[self.roots[0]]
        forks = {names[fork]: (names[first], names[second]) for fork, (first, second) in self.forks.items()}
        return Tree([names[root] for root in self.roots], forks)

    def move(self, node: int, levels: int, heat: float, random: np.random.Generator) -> None:
        """Regrafts a node, within `levels`. With no heat it takes the best place, and else one by Boltzmann's law."""
        if node in self.roots:
            return
        fork, home = int(self.parent[node]), int(self.sibling[node])
        held = np.flatnonzero(self.copies[:, node])
        self._replace(fork, home)
        self.parent[[fork, node]] = self.none
        self._carry(node, held, home, -1)
        others, own, depth, top = self._weigh(node, held)
        weight = self.weight[node]
        gain = others + weight * np.exp(_RETURNS * (own - own[home])) / _RETURNS
        if heat:
            gain -= heat * np.sqrt(weight) * np.log(random.standard_exponential(len(gain), np.float32) + _TINY)
        fits = (top != node) & (depth + np.maximum(self.height, self.height[node]) < levels)
        fits[[fork, self.none, home]] = False, False, True
        place = int(np.where(fits, gain, -np.inf).argmax())
        if place != home:
            self._reweigh(node, np.exp(_RETURNS * (own[place] - own[home])))
        self._replace(place, fork)
        self._join(fork, place, node)
        self._total(fork, place, node)
        self._carry(node, held, fork, 1)

    def _weigh(self, node: int, held: Ints) -> tuple[Floats, Floats, Floats, Ints]:
        """With the node beside each other node: the gain of the rest, its own log-probability, the depth, the root."""
        total, wish, weight = self.sums[node], self.wishes[node], self.weight[node] + _TINY
        sibling, weights = self.sibling, np.maximum(self.weight, _TINY)
        overlap, appeal, lure = self.sums @ total, self.sums @ wish, self.wishes @ total
        inverse = 1 / np.sqrt(self.square + _TINY)
        # A state grows only by the attributes that it lacks (Def. 5).
        square = self.square + 2 * overlap + self.square[node]
        stay, stray, come = self.own + lure, (self.cross + lure)[sibling], appeal + self.own[node]
        self.work += _MOVE + 3 * self.sums.size + 300 * self.none
        if len(held):
            present = self.copies[held] > 0
            rows = np.flatnonzero(present.any(axis=0))
            inside, pools = present[:, rows].T.astype(np.float32), self.shared[held]
            doubled = inside @ (pools @ pools.T) - 2 * (self.sums[rows] @ pools.T + pools @ total)
            square[rows] += (inside * doubled).sum(axis=1)
            come[rows] -= inside @ (pools @ wish)
            stay[rows] -= (inside * (self.wishes[rows] @ pools.T)).sum(axis=1)
            stray[rows] -= (inside * (self.wishes[sibling[rows]] @ pools.T)).sum(axis=1)
            self.work += _MOVE // 2 + len(rows) * len(total) * (15 + len(held) // 2)
        after = 1 / np.sqrt(np.abs(square) + _TINY)
        liked, rival, drawn = self.own * inverse, self.cross * inverse[sibling], appeal * inverse
        margins = np.array(
            [
                (liked - rival) / weights,
                (stay * after - rival) / weights,
                (liked[sibling] - stray * after) / weights[sibling],
                (liked - lure * inverse[node]) / weights,
                (come * after - drawn[sibling]) / weight,
                (liked[node] - drawn) / weight,
            ]
        )
        now, kept, beside, forked, passing, arriving = -np.log(1 + np.exp(-_SHARPNESS * margins.clip(-2, 2)))
        along = np.array([weights * (kept - now) + weights[sibling] * (beside - now[sibling]), passing, passing])
        along[2] = 1
        tops = np.flatnonzero(self.parent == self.none)
        along[:, tops] = 0
        above = self.parent.copy()
        above[tops] = tops
        # Sums along the paths to the root, by pointer doubling.
        for _ in range(max(self.height[top] for top in (node, *self.roots)).bit_length()):
            along += along.take(above, axis=1)
            above = above[above]
        return along[0] + weights * forked, along[1] + arriving, along[2], above

    def _reweigh(self, node: int, factor: float) -> None:
        """Routes that got likelier have more to lose by the next moves."""
        rows = [node]
        for row in rows:
            rows.extend(self.forks.get(row, ()))
        for column in (self.wishes, self.weight, self.own, self.cross):
            column[rows] *= factor

    def _replace(self, old: int, new: int) -> None:
        if old in self.roots:
            self.roots[self.roots.index(old)] = new
            self.parent[new] = self.sibling[new] = self.none
        else:
            self._join(int(self.parent[old]), new, int(self.sibling[old]))

    def _join(self, fork: int, first: int, second: int) -> None:
        self.forks[fork] = first, second
        self.parent[first] = self.parent[second] = fork
        self.sibling[first], self.sibling[second] = second, first
        self.height[fork] = 1 + max(self.height[first], self.height[second])

    def _total(self, fork: int, first: int, second: int) -> None:
        for column in (self.sums, self.wishes, self.weight):
            column[fork] = column[first] + column[second]
        if len(self.shared):
            self.sums[fork] -= self.shared[(self.copies[:, first] > 0) & (self.copies[:, second] > 0)].sum(axis=0)
            self.copies[:, fork] = self.copies[:, first] + self.copies[:, second]

    def _carry(self, node: int, held: Ints, start: int, sign: int) -> None:
        """Adds the node to the ancestors of `start`, or takes it from them."""
        path = [start]
        while (fork := int(self.parent[path[-1]])) != self.none:
            first, second = self.forks[fork]
            self.height[fork] = 1 + max(self.height[first], self.height[second])
            path.append(fork)
        rows = np.array(path)
        above, change = rows[1:], self.sums[node]
        if len(held):
            before = self.copies[held[:, None], above]
            after = self.copies[held[:, None], above] = before + sign * self.copies[held, node, None]
            change = change - (np.minimum(before, after) > 0).T.astype(np.float32) @ self.shared[held]
        self.sums[above] += sign * change
        self.wishes[above] += sign * self.wishes[node]
        self.weight[above] = np.abs(self.weight[above] + sign * self.weight[node])
        self._measure(np.concatenate([rows, self.sibling[rows], self.forks[start] if sign > 0 else rows[:0]]))

    def _measure(self, rows: Ints) -> None:
        sums, wishes = self.sums[rows], self.wishes[rows]
        self.square[rows], self.own[rows] = _dots(sums, sums), _dots(wishes, sums)
        self.cross[rows] = _dots(wishes, self.sums[self.sibling[rows]])


def _dots(first: Floats, second: Floats) -> Floats:
    products: Floats = (first[:, None, :] @ second[:, :, None])[:, 0, 0]
    return products


def _shared(inputs: Inputs, groups: list[Ints], size: int) -> tuple[Floats, Ints]:
    """Pools the attributes that are in the same two or more groups: each pool's sum, and its copies in each node."""
    homes: dict[int, list[int]] = {}
    for tip, group in enumerate(groups):
        for attribute in group.tolist():
            homes.setdefault(attribute, []).append(tip)
    pools: dict[tuple[int, ...], list[int]] = {}
    for attribute, tips in homes.items():
        if len(tips) > 1:
            pools.setdefault(tuple(tips), []).append(attribute)
    sums, copies = np.zeros((len(pools), inputs.vectors.shape[1]), np.float32), np.zeros((len(pools), size), np.int16)
    for row, (places, attributes) in enumerate(pools.items()):
        sums[row] = inputs.counts[attributes] @ inputs.vectors[attributes]
        copies[row, places] = 1
    return sums, copies
