"""Organizes a lake by one of the methods."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from kglake.cluster.connection import Cluster
from kglake.discovery.navigation.annealer import anneal
from kglake.discovery.navigation.baselines import clustering, flat
from kglake.discovery.navigation.dimensions import Part, share_out
from kglake.discovery.navigation.inputs import Inputs
from kglake.discovery.navigation.local_search import local_search
from kglake.discovery.navigation.organization import Dimension, Organization
from kglake.errors import InvalidInputError

Method = Literal["annealing", "local-search", "clustering", "flat"]
METHODS: tuple[Method, ...] = get_args(Method)
_TURN = threading.Lock()


def organize(inputs: Inputs, *, method: Method = "annealing", dimensions: int = 1, seed: int = 0) -> Organization:
    """The same inputs and seed give the same organization. Each tag has a state in exactly one dimension."""
    return organize_each(inputs, [method], dimensions, seed, None)[method]


def organize_each(
    inputs: Inputs, methods: Sequence[Method], dimensions: int, seed: int, cluster: Cluster | None
) -> dict[Method, Organization]:
    """As `organize` does. On a cluster the methods run side by side, and so do the dimensions that are independent."""
    tasks: list[tuple[Method, list[Part], int]] = []
    for method in dict.fromkeys(methods):
        if method not in METHODS:
            raise InvalidInputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
        with threadpool_limits(1, "blas"):
            parts = share_out(inputs, dimensions, seed, topical=method != "annealing")
        # Annealing moves subtrees between dimensions, and `flat` is less work than sending it the inputs.
        is_split = cluster and method in ("local-search", "clustering")
        size = math.ceil(len(parts) / (2 * cluster.threads)) if cluster and is_split else len(parts)
        tasks += [(method, parts[start : start + size], seed) for start in range(0, len(parts), size)]
    done = dict(cluster.map(_in_turn, tasks) if cluster else enumerate(_dimensions(*task) for task in tasks))
    found: dict[Method, list[Dimension]] = {method: [] for method in methods}
    for position, (method, _, _) in enumerate(tasks):
        found[method] += done[position]
    return {method: Organization(tuple(each)) for method, each in found.items()}


def _in_turn(method: Method, parts: list[Part], seed: int) -> list[Dimension]:
    """The limit on BLAS is the whole process's, so a worker's thread that ended would lift it for the others."""
    with _TURN:
        return _dimensions(method, parts, seed)


def _dimensions(method: Method, parts: list[Part], seed: int) -> list[Dimension]:
    # BLAS rounds differently with more threads, and the products here are too small to gain from them.
    with threadpool_limits(1, "blas"):
        match method:
            case "annealing":
                return anneal(parts, np.random.default_rng(seed))
            case "local-search":
                return [local_search(part, np.random.default_rng([seed, part.number])) for part in parts]
            case "clustering":
                return list(map(clustering, parts))
            case "flat":
                return list(map(flat, parts))
