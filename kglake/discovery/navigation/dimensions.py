"""Shares a lake's tags out among dimensions (section 2.5): by topic as in the paper, or each topic among them all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Inputs, Ints
from kglake.discovery.navigation.organization import leaf, tag_state
from kglake.discovery.navigation.splits import bisected
from kglake.errors import InvalidInputError

MAX_DIMENSIONS = 100


@dataclass(frozen=True, eq=False)
class Part:
    """What one dimension organizes. Its units are tag states, and the leaves of untagged attributes."""

    inputs: Inputs
    units: dict[str, Ints]  # each unit's name and attributes
    number: int = 0

    def topics(self) -> Floats:
        return self.inputs.topics(list(self.units.values()))

    def tag_states(self) -> dict[str, tuple[str, ...]]:
        """Each tag state directly over its leaves."""
        return {name: tuple(map(leaf, group.tolist())) for name, group in self.units.items() if name[0] == "t"}


def share_out(inputs: Inputs, dimensions: int, seed: int, *, topical: bool) -> list[Part]:
    """Each unit is in exactly one part. There are fewer parts than asked for only if there are fewer units."""
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise InvalidInputError(f"The number of dimensions must be from 1 to {MAX_DIMENSIONS}, not {dimensions}.")
    if seed < 0:
        raise InvalidInputError(f"The seed must be 0 or more, not {seed}.")
    units = {tag_state(tag): group for tag, group in inputs.tags.items()}
    units |= {leaf(attribute): np.array([attribute]) for attribute in inputs.untagged.tolist()}
    count = min(dimensions, len(units))
    groups: Ints = np.zeros(len(units), int)
    if count > 1:
        topics, random = Part(inputs, units).topics(), np.random.default_rng(seed)
        if topical:
            groups = medoids(topics, count, random)[1]
        else:
            # Neighbours in a tree are alike, so dealing them out in turn parts those that a reader would confuse.
            groups[bisected(topics, np.ones(len(units)), 30, random).tips()] = np.arange(len(units)) % count
    shares: list[dict[str, Ints]] = [{} for _ in range(count)]
    for name, group in zip(units, groups.tolist(), strict=True):
        shares[group][name] = units[name]
    return [Part(inputs, share, number) for number, share in enumerate(shares)]


def medoids(points: Floats, count: int, random: np.random.Generator, rounds: int = 20) -> tuple[Ints, Ints]:
    """Cosine k-medoids by alternation: the medoids' rows, and each point's group. No group is empty."""
    centres = random.choice(len(points), count, replace=False)
    for remaining in reversed(range(rounds)):
        blocks = np.array_split(points, 1 + len(points) * count // (1 << 22))
        chosen = points[centres].T
        groups = np.concatenate([(block @ chosen).argmax(axis=1) for block in blocks])
        groups[centres] = np.arange(count)
        # A point's total cosine with its group is its product with the group's sum, so no pairs are needed.
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        better = np.array([rows[(points[rows] @ points[rows].sum(axis=0)).argmax()] for rows in members])
        if not remaining or (better == centres).all():
            break
        centres = better
    return centres, groups
