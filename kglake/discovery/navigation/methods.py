"""Organizes a lake by one of the methods."""

from __future__ import annotations

from typing import Literal, get_args

from kglake.discovery.navigation.baselines import clustering, flat
from kglake.discovery.navigation.dimensions import Part, partition
from kglake.discovery.navigation.inputs import Inputs
from kglake.discovery.navigation.organization import Dimension, Organization
from kglake.errors import InvalidInputError

Method = Literal["annealing", "local-search", "clustering", "flat"]
METHODS: tuple[Method, ...] = get_args(Method)


def organize(inputs: Inputs, *, method: Method = "annealing", dimensions: int = 1, seed: int = 0) -> Organization:
    """The same inputs and seed give the same organization. Each tag has a state in exactly one dimension."""
    return Organization(tuple(organize_dimension(part, method, seed) for part in partition(inputs, dimensions, seed)))


def organize_dimension(part: Part, method: Method = "annealing", seed: int = 0) -> Dimension:
    """A pure function of picklable values, so the parts of a `partition` can be organized in any order or process."""
    if method not in METHODS:
        raise InvalidInputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    return flat(part) if method == "flat" else clustering(part)
