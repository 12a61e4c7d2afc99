"""Paces `lake.publish` by the commit feed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from kglake.errors import InvalidInputError, NotFoundError, SignInError
from kglake.features.history.feed import LONGEST_WAIT, feed
from kglake.features.replicas.publisher import PublishReport, Replica, publish, withdraw
from kglake.kernel.operation import Runner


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
