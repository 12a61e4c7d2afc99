"""The probability that a reader with an attribute in mind finds it, and the scores that follow (Eq. 1-8, Def. 6)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Inputs, Ints
from kglake.discovery.navigation.organization import Dimension, Organization
from kglake.errors import InvalidInputError

GAMMA = 10.0  # Eq. 1. The paper gives no value; its authors' code uses this one.
THETA = 0.9  # Def. 6: attributes with this cosine are as good as each other.
_CELLS = 1 << 22  # The most similarities that are held at once.


@dataclass(frozen=True, eq=False)
class Scores:
    effectiveness: float  # Eq. 6 and 8: the mean of `tables`
    success_probability: float  # Def. 6, averaged over tables
    table_p10: float  # the 10th percentile of `tables`
    attribute_mean: float
    dimensions: int
    states: int  # without leaves
    edges: int
    max_branching: int
    depth: int
    tables: dict[int, float]  # the discovery probability of each table, by its number in `Inputs.table`
    attributes: Floats  # the discovery probability of each attribute


def score(inputs: Inputs, organization: Organization) -> Scores:
    """Scores any organization, with or without tag states. An attribute that it leaves out has probability 0."""
    dimensions = organization.dimensions
    if not dimensions:
        raise InvalidInputError("An organization needs at least one dimension.")
    missed = np.sum([log_miss(discovery(inputs, dimension)) for dimension in dimensions], axis=0)
    tables = table_probabilities(inputs, missed)
    widths = [len(children) for dimension in dimensions for children in dimension.children.values()]
    return Scores(
        effectiveness=float(tables.mean()),
        success_probability=float(table_probabilities(inputs, _with_similar(inputs, missed)).mean()),
        table_p10=float(np.quantile(tables, 0.1)),
        attribute_mean=float(-np.expm1(missed).mean()),
        dimensions=len(dimensions),
        states=len(widths),
        edges=sum(widths),
        max_branching=max(widths),
        depth=max(dimension.depth for dimension in dimensions),
        tables=dict(zip(np.unique(inputs.table).tolist(), tables.tolist(), strict=True)),
        attributes=-np.expm1(missed),
    )


def log_miss(probabilities: Floats) -> Floats:
    """log(1 - p), which turns the products of Eq. 5 and 8 into sums."""
    return np.log1p(-np.minimum(probabilities, 1 - 1e-12, dtype=np.float64))


def table_probabilities(inputs: Inputs, missed: Floats) -> Floats:
    """Eq. 5, from each attribute's `log_miss`."""
    return -np.expm1(np.bincount(inputs.table_rank, missed))


def discovery(inputs: Inputs, dimension: Dimension) -> Floats:
    """Def. 1 for every attribute, by Eq. 4. A state is evaluated for its own attributes, as it leads to no others."""
    members = dimension.members
    if (last := members[dimension.root][-1]) >= len(inputs):
        raise InvalidInputError(f"The organization has the leaf a{last}, but there are {len(inputs):,} attributes.")
    found = np.zeros(len(inputs))
    reach: dict[str, Floats] = {dimension.root: np.ones(len(members[dimension.root]))}
    for state in dimension.downward:
        here = reach.pop(state)
        if state not in dimension.children:
            found[members[state]] = here
            continue
        for child, rows, shares in steps(inputs, dimension, state):
            reach[child] = reach.get(child, 0.0) + here[rows] * shares
    return found


def steps(inputs: Inputs, dimension: Dimension, state: str) -> Iterator[tuple[str, Ints, Floats]]:
    """For each child: where its attributes are among the state's, and the probability that each of them picks it."""
    own, children = dimension.members[state], dimension.children[state]
    groups = [dimension.members[child] for child in children]
    topics = inputs.topics(groups) * np.float32(GAMMA / len(children))
    rows = np.searchsorted(own, np.concatenate(groups))
    columns = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    shares = np.empty(len(rows))
    height = max(1, _CELLS // max(topics.shape))
    for start in range(0, len(own), height):
        weights = np.exp(inputs.queries[own[start : start + height]] @ topics.T)
        wanted = np.flatnonzero(rows // height == start // height)
        local = rows[wanted] - start
        shares[wanted] = weights[local, columns[wanted]] / weights.sum(axis=1, dtype=np.float64)[local]
    end = 0
    for child, group in zip(children, groups, strict=True):
        start, end = end, end + len(group)
        yield child, rows[start:end], shares[start:end]


def _with_similar(inputs: Inputs, missed: Floats) -> Floats:
    """Eq. 24 as a `log_miss`. Similarity is symmetric, so each block of pairs is compared once."""
    pooled = missed.copy()
    side = int(_CELLS**0.5)
    blocks = [slice(start, start + side) for start in range(0, len(inputs), side)]
    for position, rows in enumerate(blocks):
        for columns in blocks[position:]:
            near = inputs.queries[rows] @ inputs.queries[columns].T >= THETA
            if rows == columns:
                near = np.triu(near, 1)
            first, second = np.divmod(np.flatnonzero(near), near.shape[1])
            pooled[rows] += np.bincount(first, missed[columns][second], near.shape[0])
            pooled[columns] += np.bincount(second, missed[rows][first], near.shape[1])
    return pooled
