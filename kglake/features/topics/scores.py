"""Scores an organization beside the paper's baselines."""

from __future__ import annotations

from kglake.cluster.connection import Cluster
from kglake.discovery.navigation import Inputs, Organization, score
from kglake.discovery.navigation.methods import organize_each
from kglake.features.topics.reports import Method, NavigationScore

_BASELINES: tuple[Method, ...] = ("clustering", "flat")


def scored(name: str, inputs: Inputs, organization: Organization) -> NavigationScore:
    found = score(inputs, organization)
    chances = found.effectiveness, found.success_probability, found.table_p10
    return NavigationScore(name, *chances, found.states, found.depth, found.max_branching)


def organize_and_score(
    inputs: Inputs, method: Method, dimensions: int, seed: int, cluster: Cluster | None = None
) -> tuple[Organization, dict[str, NavigationScore]]:
    """The scores are by method, with the chosen one first."""
    made = organize_each(inputs, (method, *_BASELINES), dimensions, seed, cluster)
    return made[method], {name: scored(name, inputs, each) for name, each in made.items()}
