"""`lake.tiers`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import BinaryIO

from kglake.features.tiers import lifecycle, moves, plan, rules
from kglake.features.tiers.lifecycle import BucketLifecycle
from kglake.features.tiers.plan import TierReport
from kglake.features.tiers.rules import TierRule
from kglake.features.uploads.records import Tier
from kglake.kernel.operation import Runner
from kglake.kernel.user_files import PathLike, write_chunks


@dataclass(frozen=True)
class Tiers:
    _run: Runner

    def set(
        self,
        name: str,
        tier: Tier,
        *,
        path: str | None = None,
        tag: str | None = None,
        age_days: int | None = None,
        idle_days: int | None = None,
    ) -> TierRule:
        """Add a tier rule, or replace the one of that name. Nothing moves until `apply`."""
        return self._run(rules.set_tier_rule, name, tier, path, tag, age_days, idle_days)

    def remove(self, name: str) -> TierRule:
        """Remove a tier rule."""
        return self._run(rules.remove_tier_rule, name)

    def ls(self) -> tuple[TierRule, ...]:
        """The tier rules, by name."""
        return self._run(rules.list_tier_rules)

    def plan(self, path: str | None = None) -> TierReport:
        """The moves that the rules ask for now, with their monthly saving: all, or those under a path."""
        return self._run(plan.plan_tiers, path)

    def apply(self, path: str | None = None, *, dry_run: bool = False) -> TierReport:
        """Make the moves of the plan, each as one commit. A file that fails stays, and is named in `errors`."""
        return self._run(moves.apply_tiers, path, dry_run)

    def lifecycle(self, bucket: str, output: PathLike | BinaryIO | None = None) -> BucketLifecycle:
        """The S3 lifecycle configuration for a scanned bucket. If it has a rule, it is written to `output`."""
        found = self._run(lifecycle.bucket_lifecycle, bucket)
        if output is not None and found.configuration:
            write_chunks(output, [found.configuration.encode()])
        return found
