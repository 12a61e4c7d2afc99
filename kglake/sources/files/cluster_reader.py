"""Has a cluster's workers read files, in batches."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from kglake.cluster.connection import Cluster
from kglake.errors import ConflictError
from kglake.sources.files.batches import Job, is_settled, read_here
from kglake.sources.files.formats import format_by_name
from kglake.sources.files.locations import printable
from kglake.sources.files.needs import bytes_needed

if TYPE_CHECKING:
    from kglake.sources.files.files import Outcome

# Of a batch, which is what a lost worker or an interruption wastes.
_MOST_FILES, _MOST_BYTES = 64, 16 << 20


def read_on(cluster: Cluster, jobs: Sequence[Job]) -> Generator[tuple[int, Outcome | None], None, None]:
    """A `Reader`."""
    batches = _batches(jobs, cluster.batch_size(len(jobs), _MOST_FILES))
    with closing(cluster.map(_read_batch, [(jobs[each.start : each.stop],) for each in batches])) as results:
        for number, outcomes in results:
            for offset, outcome in outcomes:
                job = jobs[position := batches[number][offset]]
                is_read = outcome is not None and is_settled(job, outcome) and not outcome[0].error
                if is_read and outcome and format_by_name(job.entry.name).reader == "plugin":
                    is_read = bool(outcome[0].tables or outcome[1])  # a worker without the plug-in finds no table
                yield position, outcome if is_read else _second_look(job, outcome)


def _batches(jobs: Sequence[Job], most: int) -> list[range]:
    batches, start, size = [], 0, 0
    for end, job in enumerate(jobs, 1):
        size += bytes_needed(job.entry, job.options)
        if end - start == most or size >= _MOST_BYTES or end == len(jobs):
            batches.append(range(start, end))
            start, size = end, 0
    return batches


def _read_batch(jobs: Sequence[Job]) -> list[tuple[int, Outcome | None]]:
    return list(read_here(jobs))


def _second_look(job: Job, theirs: Outcome | None) -> Outcome | None:
    """A worker's word that a file is gone, changed or unreadable counts only if this process finds the same.

    So does its word that a file is damaged, which is also what a reader says when it lacks a library or memory.
    """
    ((_, ours),) = read_here([job])
    if is_settled(job, ours) and not is_settled(job, theirs):
        seen = "it does not exist" if theirs is None else theirs[0].error or "it has another size or time"
        raise ConflictError(
            f"A Dask worker does not see {printable(job.entry.source)} as this machine does: there, {seen}. Nothing "
            "was changed. Every worker needs the files at the same path, and the right to read them."
        )
    return ours
