"""How far a lake has moved since it was organized, and whether to rebuild (section 4.3)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Inputs
from kglake.discovery.navigation.model import GAMMA
from kglake.discovery.navigation.organization import Dimension, Organization

REBUILD_AT = 0.1


@dataclass(frozen=True)
class Drift:
    states: tuple[dict[str, float], ...]  # by dimension and state: Eq. 23, as a share of the step's probability
    worst: float  # the largest of them
    mean: float  # the same share for a whole path, averaged over attributes

    @property
    def rebuild(self) -> bool:
        return self.mean > REBUILD_AT


def drift(before: Inputs, built: Organization, after: Inputs, current: Organization) -> Drift:
    """Compares an organization as it was built with the same one after attributes came, went or changed.

    States are matched by dimension and name, so the attributes may be renumbered. Leaves, and states that only one
    side has, count through the topics of the states above them.
    """
    pairs = zip(built.dimensions, current.dimensions, strict=True)
    states = tuple(_bounds(before, old, after, new) for old, new in pairs)
    paths = np.concatenate([_along_paths(*pair) for pair in zip(current.dimensions, states, strict=True)])
    return Drift(states, max(max(bounds.values(), default=0.0) for bounds in states), float(paths.mean()))


def _bounds(before: Inputs, old: Dimension, after: Inputs, new: Dimension) -> dict[str, float]:
    # Eq. 23 grows as the parent's choices get fewer, and a step without a choice cannot change.
    sharpness: dict[str, float] = {}
    for children in new.children.values():
        for child in children:
            if child in old.children and child in new.children:
                sharpness[child] = max(sharpness.get(child, 0.0), GAMMA / len(children) * (len(children) > 1))
    if not sharpness:
        return {}
    was = before.topics([old.members[state] for state in sharpness])
    now = after.topics([new.members[state] for state in sharpness])
    distances = np.where(was.any(axis=1) | now.any(axis=1), 1 - (was * now).sum(axis=1), 0.0).clip(0.0)
    bounds = -np.expm1(-np.array(list(sharpness.values())) * distances)
    return dict(zip(sharpness, bounds.tolist(), strict=True))


def _along_paths(dimension: Dimension, bounds: dict[str, float]) -> Floats:
    """For each leaf, the share of probability that the steps of its most changed path may have lost together."""
    kept = {dimension.root: 1.0}
    for state in dimension.downward:
        for child in dimension.children.get(state, ()):
            kept[child] = min(kept.get(child, 1.0), kept[state] * (1 - bounds.get(child, 0.0)))
    return 1 - np.array([share for state, share in kept.items() if state not in dimension.children])
