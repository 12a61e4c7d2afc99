"""Organizes a lake by one of the methods."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from kglake.discovery.navigation.annealing import anneal
from kglake.discovery.navigation.baselines import clustering, flat
from kglake.discovery.navigation.dimensions import share_out
from kglake.discovery.navigation.inputs import Inputs
from kglake.discovery.navigation.local_search import local_search
from kglake.discovery.navigation.organization import Organization
from kglake.errors import InvalidInputError

Method = Literal["annealing", "local-search", "clustering", "flat"]
METHODS: tuple[Method, ...] = get_args(Method)


def organize(inputs: Inputs, *, method: Method = "annealing", dimensions: int = 1, seed: int = 0) -> Organization:
    """The same inputs and seed give the same organization. Each tag has a state in exactly one dimension."""
    if method not in METHODS:
        raise InvalidInputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    # BLAS rounds differently with more threads, and the products here are too small to gain from them.
    with threadpool_limits(1, "blas"):
        parts = share_out(inputs, dimensions, seed, topical=method != "annealing")
        match method:
            case "annealing":
                found = anneal(parts, np.random.default_rng(seed))
            case "local-search":
                found = [local_search(part, np.random.default_rng([seed, part.number])) for part in parts]
            case "clustering":
                found = list(map(clustering, parts))
            case "flat":
                found = list(map(flat, parts))
    return Organization(tuple(found))
