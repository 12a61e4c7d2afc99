"""`lake.runs` and `lake.blocks`."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from kglake.features.lineage import blocks, runs
from kglake.features.lineage.runs import RunRecord
from kglake.kernel.operation import Outcome, Runner, gather
from kglake.kernel.times import moment


@dataclass(frozen=True)
class Runs:
    _run: Runner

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

    def show(self, id: str) -> RunRecord:
        """A run with its operations."""
        return self._run(runs.show_run, id)


@dataclass(frozen=True)
class Blocks:
    _run: Runner

    def add(self, ref: str, tag: str, reason: str) -> Outcome:
        """Keep a field from inheriting a tag, and those under it."""
        return self._run(blocks.block_tag, ref, tag, reason)

    def remove(self, ref: str, tag: str) -> Outcome:
        """Let a field inherit a tag again."""
        return self._run(blocks.unblock_tag, ref, tag)

    def masking(self, tag: str, *, clears: bool) -> Outcome:
        """Say whether a step that masks or hashes a field clears this tag. By default none does."""
        return self._run(blocks.set_masking, tag, clears)
