"""What the commands that organize a lake give back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Method: TypeAlias = Literal["annealing", "local-search", "clustering", "flat"]


@dataclass(frozen=True)
class NavigationScore:
    """How well a way to organize does. `table_p10` is the 10th percentile of the tables' chances to be found."""

    name: str
    effectiveness: float
    success_probability: float
    table_p10: float
    states: int
    depth: int
    max_branching: int


@dataclass(frozen=True)
class OrganizeReport:
    """`kept` of the `topics` have the IRIs that they had. `top` has the labels of the first choices."""

    commit: str | None
    tables: int
    topics: int
    kept: int
    top: tuple[str, ...]
    scores: tuple[NavigationScore, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class TopicUpdate:
    """`drift` is the share of a path's probability that changes since the last `organize` may have cost.

    It is None for an admin who does not see all the tables that were organized.
    """

    commit: str | None
    placed: int
    drift: float | None
    rebuild: bool
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class TaxonomyScore:
    """All `scores` are on the `tables` that the taxonomy reaches, by the `tags` that match one of its concepts."""

    concepts: int
    tags: int
    tables: int
    scores: tuple[NavigationScore, ...]
    warnings: tuple[str, ...] = ()
