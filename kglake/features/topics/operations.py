"""`organize` and its kin. The numeric libraries are imported only when one of them runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

from kglake.errors import InvalidInputError, RefusedError
from kglake.features.topics.reports import Method, OrganizeReport, TaxonomyScore, TopicUpdate
from kglake.kernel.operation import Session, operation
from kglake.store.documents import Document


def _check(method: str, dimensions: int, seed: int) -> None:
    """Before the long work starts."""
    from kglake.discovery.navigation.dimensions import MAX_DIMENSIONS

    if method not in get_args(Method):
        raise InvalidInputError(f"There is no method {method!r}. Choose from {', '.join(get_args(Method))}.")
    for name, value, least, most in (("number of dimensions", dimensions, 1, MAX_DIMENSIONS), ("seed", seed, 0, 2**32)):
        if not isinstance(value, int) or not least <= value <= most:
            raise InvalidInputError(f"The {name} must be a whole number from {least} to {most:,}, not {value!r}.")


@operation("POST", "/organize", role="admin")
def organize(
    session: Session,
    *,
    dimensions: int = 1,
    seed: int = 0,
    method: Method = "annealing",
    dry_run: bool = False,
    scheduler: str | None = None,
) -> OrganizeReport:
    """Sort the tables into topics, optimise a navigation graph over them, and store both as SKOS.

    The first run downloads the embedding model. A server refuses any Dask `scheduler` but that of its own settings.
    """
    from kglake.features.topics.build import build

    _check(method, dimensions, seed)
    # Whoever runs a scheduler can run code in its clients.
    if session.service.is_serving and scheduler not in (None, session.settings.scheduler):
        raise RefusedError(
            "A server uses only the Dask scheduler that it was started with, in KGLAKE_SCHEDULER. Leave out "
            "--scheduler, or have the operator set that."
        )
    return build(session, method, dimensions, seed, dry_run, scheduler)


@operation("POST", "/topics/update", role="admin")
def update_topics(session: Session, *, dry_run: bool = False) -> TopicUpdate:
    """Store the topics of new tables without a rebuild, and say whether the lake has drifted enough for one."""
    from kglake.features.topics.updates import update

    return update(session, dry_run)


@operation("POST", "/topics/score", writes=False, role="admin")
def score_taxonomy(
    session: Session, files: Sequence[Document], seed: int = 0, method: Method = "annealing"
) -> TaxonomyScore:
    """Score a SKOS taxonomy of the lake's tags beside the optimiser and the baselines. Nothing is stored."""
    from kglake.features.topics import taxonomy

    _check(method, 1, seed)
    return taxonomy.score_taxonomy(session, files, method, seed)
