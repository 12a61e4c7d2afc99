"""`lake.runs`, `lake.blocks`, `lake.run`, `lake.lineage`, `lake.impact`, `lake.why` and `lake.blind_spots`."""

from __future__ import annotations

from datetime import date

from kglake.features.lineage import blind_spots, blocks, runs, walks, why
from kglake.features.lineage.declarations import Policy
from kglake.features.lineage.job import Run
from kglake.features.lineage.runs import RunRecord
from kglake.features.lineage.walks import Direction, Lineage
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import gather
from kglake.kernel.times import moment


class Runs(Calls, under="runs"):
    show = forward(runs.show_run)

    def ls(
        self,
        ref: str | None = None,
        *,
        pipeline: str | None = None,
        since: date | None = None,
        until: date | None = None,
        limit: int | None = None,
    ) -> tuple[RunRecord, ...]:
        """Runs, newest first: all, or those that used or made a resource, of a pipeline, or in a time range."""
        times = moment(since), moment(until)
        return gather(lambda cursor, size: self._run(runs.list_runs, ref, pipeline, *times, cursor, size), limit)


class Blocks(Calls, under="blocks"):
    add = forward(blocks.block_tag)
    remove = forward(blocks.unblock_tag)
    masking = forward(blocks.set_masking)


class Lineages(Calls):
    impact = forward(walks.impact)
    why = forward(why.why_tag)
    blind_spots = forward(blind_spots.blind_spots)

    def run(self, pipeline: str, *, policy: Policy = "merge", id: str | None = None) -> Run:
        """A run of a pipeline, for a `with` block in which a job declares what it does. It commits when that ends.

        With the policy `override` its lineage takes the place of that of the pipeline's earlier runs.
        """
        return Run(self._run, pipeline, policy, id)

    def lineage(
        self,
        ref: str,
        *,
        direction: Direction = "both",
        depth: int | None = None,
        run: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> Lineage:
        """What a table or field comes from and leads to: now, by one `run`, or by the runs of a time range."""
        return self._run(walks.lineage, ref, direction, depth, run, moment(since), moment(until))
