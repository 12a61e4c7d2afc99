"""`lake.history`, `lake.changes`, `lake.diff`, `lake.revert`, `lake.feed` and `lake.purge`."""

from __future__ import annotations

from kglake.features.history import diff, feed, history, purge, revert
from kglake.features.history.diff import Diff
from kglake.features.history.feed import Feed
from kglake.features.history.purge import PurgeReport
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.times import State, spell_state
from kglake.sources.files.caches import empty_scan_caches, user_cache


class History(Calls):
    changes = forward(history.show_commit)
    revert = forward(revert.revert)
    history = listing(history.history)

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
