"""Reads many files: here or wherever a `Reader` sends them, and none that an interrupted scan has read."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from kglake.sources.files.folders import Entry
from kglake.sources.files.options import ReadOptions

if TYPE_CHECKING:
    from kglake.sources.files.files import Outcome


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
    from kglake.sources.files.needs import fetch
    from kglake.sources.files.read_ahead import fetched_ahead, is_light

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
