"""Reads many files, here or in batches on a cluster's workers, and gives their outcomes in order."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from kglake.cluster.connection import Cluster
from kglake.errors import ConflictError
from kglake.sources.files.folders import Entry
from kglake.sources.files.formats import format_by_name
from kglake.sources.files.locations import printable
from kglake.sources.files.needs import bytes_needed, fetch, fetched_ahead, is_light
from kglake.sources.files.options import ReadOptions

if TYPE_CHECKING:
    from kglake.sources.files.files import Outcome

# Of a batch, which is what a lost worker or an interruption wastes.
_MOST_FILES, _MOST_BYTES = 64, 16 << 20


class Job(NamedTuple):
    """The arguments of `read_file`."""

    entry: Entry
    options: ReadOptions
    is_part: bool


# Gives each job's position and outcome as soon as it has them, in about the order of the jobs.
Reader = Callable[[Sequence[Job]], Generator[tuple[int, "Outcome | None"], None, None]]


def read_here(jobs: Sequence[Job]) -> Generator[tuple[int, Outcome | None], None, None]:
    """Threads fetch ahead. Only this one parses, so memory is that of one reader."""
    from kglake.sources.files.files import read_file

    ahead = fetched_ahead(jobs, lambda job: fetch(*job), lambda job: is_light(job.entry, job.options))
    with closing(ahead):
        for position, (job, coming) in enumerate(ahead):
            yield position, read_file(job.entry, job.options, job.is_part, coming.result if coming else None)


def is_settled(job: Job, outcome: Outcome | None) -> bool:
    """Whether the bytes were read, and were those that the listing saw. Reading them again would then say the same."""
    if outcome is None:
        return False
    file = outcome[0]
    return file.stamp == job.entry.stamp and not file.is_unreachable


def read_in_order(
    jobs: Sequence[Job], reader: Reader, on_arrival: Callable[[Job, Outcome | None], None]
) -> Generator[Outcome | None, None, None]:
    """`on_arrival` hears of an outcome at once, even if it must wait for that of an earlier job."""
    early: dict[int, Outcome | None] = {}
    with closing(reader(jobs)) as arrivals:
        for due in range(len(jobs)):
            while due not in early:
                position, outcome = next(arrivals)
                on_arrival(jobs[position], outcome)
                early[position] = outcome
            yield early.pop(due)


def read_on(cluster: Cluster, jobs: Sequence[Job]) -> Generator[tuple[int, Outcome | None], None, None]:
    """A `Reader` that has a cluster's workers read."""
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
