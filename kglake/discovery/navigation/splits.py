"""Builds a binary tree top-down. Each split is a soft 2-means of unit vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.discovery.navigation.trees import Tree


def bisected(
    points: Floats, weights: Floats, levels: int, random: np.random.Generator, cuts: Sequence[int] = ()
) -> Tree:
    """A tip for each point, and another root at each cut. Splits are more even where `levels` would else run out."""
    forks: dict[int, tuple[int, int]] = {}

    def grow(rows: Ints, room: int) -> int:
        if len(rows) == 1:
            return int(rows[0])
        first, second = rows[:1], rows[1:]
        if len(rows) > 2:
            leaning = _two_means(points[rows], weights[rows], random)
            most = min(len(rows) - 1, 1 << (room - 1))
            cut = min(max(int((leaning < 0).sum()) % len(rows) or len(rows) // 2, len(rows) - most), most)
            order = rows[leaning.argsort(kind="stable")]
            first, second = order[:cut], order[cut:]
        pair = grow(first, room - 1), grow(second, room - 1)
        forks[node := len(points) + len(forks)] = pair
        return node

    shares = np.split(np.arange(len(points)), cuts)
    return Tree([grow(rows, max(levels, (len(rows) - 1).bit_length())) for rows in shares], forks)


def _two_means(points: Floats, weights: Floats, random: np.random.Generator) -> Floats:
    """How far each point leans to one centre, in standard deviations. Soft sides keep clear of poor local optima."""
    weights = (weights / weights.sum()).astype(np.float32)
    points = points - weights @ points
    leaning = random.standard_normal(len(points), np.float32)
    for _ in range(min(len(points), 12)):
        leaning = points @ ((weights * np.tanh(leaning)) @ points)
        leaning /= np.sqrt(weights @ leaning**2) + 1e-20
    return leaning
