"""`lake.publish`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kglake.errors import InvalidInputError, NotFoundError, SignInError
from kglake.features.history.feed import LONGEST_WAIT, feed
from kglake.features.replicas.publisher import DEFAULT_REPLICA, PublishReport, Replica, publish, withdraw
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Runner
from kglake.kernel.user_files import PathLike


def publish_or_wait(
    run: Runner, replica: Replica, wait: float, *, full: bool, force: bool, dry_run: bool
) -> PublishReport:
    if not 0 <= wait <= LONGEST_WAIT:
        raise InvalidInputError(f"A wait must be from 0 to {LONGEST_WAIT:g} seconds.")
    try:
        return _rounds(run, replica, wait, full=full, force=force, dry_run=dry_run)
    except SignInError as error:
        raise SignInError(f"{error}{withdraw(replica, dry_run=dry_run)}") from None


def _rounds(run: Runner, replica: Replica, wait: float, *, full: bool, force: bool, dry_run: bool) -> PublishReport:
    cursor = run(feed, None, "now").cursor if wait else None
    first = publish(run, replica, is_following=bool(wait), full=full, force=force, dry_run=dry_run)
    if not wait or first.added or first.removed or first.is_full:
        return first
    with suppress(NotFoundError):  # the catalog was restored meanwhile
        run(feed, None, cursor, wait, 1)
    # Even without an event: an account is not told of the commit that hides something from it.
    second = publish(run, replica, is_following=True, full=False, force=force, dry_run=dry_run)
    return replace(second, warnings=(*first.warnings, *second.warnings))


class Replicas(Calls):
    def publish(
        self,
        endpoint: str,
        *,
        query_endpoint: str | None = None,
        graph: str = DEFAULT_REPLICA,
        user: str | None = None,
        state: PathLike | None = None,
        wait: float = 0,
        full: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> PublishReport:
        """Bring a SPARQL store in step with what you see, or as the operator with what a `user` sees.

        If it is in step already, wait up to `wait` seconds for a commit, and publish that.
        """
        replica = Replica(
            endpoint, query_endpoint, graph, user, Path(state) if state else None, self._connection.transport.token
        )
        return publish_or_wait(self._run, replica, wait, full=full, force=force, dry_run=dry_run)
