"""Organizes a lake by one of the methods."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from kglake.discovery.navigation.annealing import anneal
from kglake.discovery.navigation.baselines import clustering, flat
from kglake.discovery.navigation.dimensions import Part, share_out
from kglake.discovery.navigation.inputs import Inputs
from kglake.discovery.navigation.local_search import local_search
from kglake.discovery.navigation.organization import Dimension, Organization
from kglake.errors import InvalidInputError

Method = Literal["annealing", "local-search", "clustering", "flat"]
METHODS: tuple[Method, ...] = get_args(Method)


def organize(inputs: Inputs, *, method: Method = "annealing", dimensions: int = 1, seed: int = 0) -> Organization:
    """The same inputs and seed give the same organization. Each tag has a state in exactly one dimension."""
    parts = partition(inputs, dimensions, seed, method)
    return Organization(tuple(organize_dimension(part, method, seed) for part in parts))


def partition(inputs: Inputs, dimensions: int = 1, seed: int = 0, method: Method = "annealing") -> list[Part]:
    """What each dimension organizes. The paper's methods give each a topic; annealing spreads every topic over all."""
    with threadpool_limits(1, "blas"):
        return share_out(inputs, dimensions, seed, topical=method != "annealing")


def organize_dimension(part: Part, method: Method = "annealing", seed: int = 0) -> Dimension:
    """A pure function of picklable values, so the parts of a `partition` can be organized in any order or process."""
    if method not in METHODS:
        raise InvalidInputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    random = np.random.default_rng([seed, part.number])
    # BLAS rounds differently with more threads, and the products here are too small to gain from them.
    with threadpool_limits(1, "blas"):
        match method:
            case "annealing":
                return anneal(part, random)
            case "local-search":
                return local_search(part, random)
            case "clustering":
                return clustering(part)
            case "flat":
                return flat(part)
