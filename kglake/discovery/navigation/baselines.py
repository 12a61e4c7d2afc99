"""The two organizations that the paper compares with: flat, and clustering (sections 3.2 and 5.3)."""

from __future__ import annotations

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from kglake.discovery.navigation.dimensions import Part
from kglake.discovery.navigation.inputs import Floats
from kglake.discovery.navigation.organization import Dimension

_MAX_WARD = 12_000  # Ward's method holds every pair's distance twice: 1.2 GB at this size.


def flat(part: Part) -> Dimension:
    """One root over all the units."""
    return Dimension("s0", {"s0": tuple(part.units), **part.tag_states()})


def clustering(part: Part) -> Dimension:
    """Ward's binary tree over the units."""
    if len(part.units) == 1:
        return flat(part)
    children: dict[str, tuple[str, ...]] = {}
    root = _agglomerate(list(part.units), part.topics(), children)
    return Dimension(root, children | part.tag_states())


def _agglomerate(names: list[str], topics: Floats, children: dict[str, tuple[str, ...]]) -> str:
    if len(names) > _MAX_WARD:
        centred = topics - topics.mean(axis=0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        halves = np.array_split(np.argsort(centred @ axis, kind="stable"), 2)
        names = [_agglomerate([names[row] for row in half], topics[half], children) for half in halves]
        merges = [[0, 1]]
    else:
        merges = linkage(pdist(topics), "ward")[:, :2].astype(int).tolist()
    for first, second in merges:
        names.append(f"s{len(children)}")
        children[names[-1]] = (names[first], names[second])
    return names[-1]
