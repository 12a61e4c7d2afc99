"""`lake.push`, `lake.pull` and `lake.sync`."""

from __future__ import annotations

from kglake.features.sync import rounds
from kglake.features.sync.config import Config, ConfigSource
from kglake.features.sync.imports import ImportReport
from kglake.features.sync.push import PushReport
from kglake.features.sync.rounds import SyncReport
from kglake.kernel.calls import Calls


class Sync(Calls):
    def push(
        self,
        system: str,
        *,
        config: ConfigSource = None,
        full: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> PushReport:
        """Send what changed since the last push to a target, such as `atlas`, or with `full` everything again."""
        return rounds.push(self._run, Config.read(config), system, full=full, force=force, dry_run=dry_run)

    def pull(
        self, system: str, *, config: ConfigSource = None, force: bool = False, dry_run: bool = False
    ) -> ImportReport:
        """Fetch what a target, such as `atlas`, holds, in the place of what it said before."""
        return rounds.pull(self._run, Config.read(config), system, force=force, dry_run=dry_run)

    def sync(self, *, config: ConfigSource = None, dry_run: bool = False) -> tuple[SyncReport, ...]:
        """Push to and pull from each system in the config, once. Errors of servers are reported, and not raised."""
        return rounds.sync(self._run, Config.read(config), dry_run=dry_run)
