"""`lake.tiers`."""

from __future__ import annotations

from typing import BinaryIO

from kglake.features.tiers import lifecycle, moves, plan, rules
from kglake.features.tiers.lifecycle import BucketLifecycle
from kglake.kernel.calls import Calls, forward
from kglake.kernel.user_files import PathLike, write_chunks


class Tiers(Calls, under="tiers"):
    set = forward(rules.set_tier_rule)
    remove = forward(rules.remove_tier_rule)
    ls = forward(rules.list_tier_rules)
    plan = forward(plan.plan_tiers)
    apply = forward(moves.apply_tiers)

    def lifecycle(self, bucket: str, output: PathLike | BinaryIO | None = None) -> BucketLifecycle:
        """The S3 lifecycle configuration for a scanned bucket. If it has a rule, it is written to `output`."""
        found = self._run(lifecycle.bucket_lifecycle, bucket)
        if output is not None and found.configuration:
            write_chunks(output, [found.configuration.encode()])
        return found
