"""`lake.history`, `lake.changes`, `lake.diff`, `lake.revert`, `lake.feed` and `lake.purge`."""

from __future__ import annotations

from datetime import date

from kglake.features.history import diff, feed, purge, revert
from kglake.features.history.diff import Diff
from kglake.features.history.feed import Feed
from kglake.features.history.history import Commit, show_commit
from kglake.features.history.history import history as list_commits
from kglake.features.history.purge import PurgeReport
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import gather
from kglake.kernel.times import State, moment, spell_state
from kglake.sources.files.caches import empty_scan_caches, user_cache


class History(Calls):
    changes = forward(show_commit)
    revert = forward(revert.revert)

    def history(
        self,
        ref: str | None = None,
        *,
        by: str | None = None,
        name: str | None = None,
        since: date | None = None,
        until: date | None = None,
        changes: bool = True,
        limit: int | None = None,
    ) -> tuple[Commit, ...]:
        """Commits, newest first: all, or those that changed a resource, were made `by` someone, or lie in a time range.

        `by` is a person's name or part of it, and `name` is part of the name of a resource.
        """
        rest = changes, name, moment(since), moment(until)
        return gather(lambda cursor, size: self._run(list_commits, ref, by, cursor, size, *rest), limit)

    def diff(self, old: State, new: State | None = None, *, inferred: bool = False) -> Diff:
        """The triples by which two states differ. A state is a commit, `COMMIT^` for just before it, or a time."""
        return self._run(diff.diff, spell_state(old) or "", spell_state(new), inferred)

    def feed(self, ref: str | None = None, *, cursor: str | None = None, wait: float = 0) -> Feed:
        """The commits after `cursor` that changed `ref` or anything in it. Waits up to `wait` seconds for one."""
        return feed.follow(self._run, ref, cursor, wait)

    def purge(
        self, value: str | None = None, *, samples: bool = False, force: bool = False, dry_run: bool = False
    ) -> PurgeReport:
        """Erase a value, or else all `samples` that are no longer served, from the catalog's history, for good."""
        report = self._run(purge.purge, value, force, dry_run, samples)
        if not dry_run:
            empty_scan_caches(user_cache())
        return report
