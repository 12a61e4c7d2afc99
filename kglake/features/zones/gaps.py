"""Finds where increments that come at a steady pace have missed a beat."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low

_DAY = timedelta(days=1)
# Months differ in length by a tenth, and a job does not start on the second.
_JITTER, _MISSED = 0.15, 1.5


def gaps_in(times: Sequence[datetime], start: datetime | None) -> Iterator[tuple[datetime, datetime, int]]:
    """The times on either side of each gap, and how many are missing. `times` are sorted and distinct.

    Only what follows the `start` counts, which is a snapshot. The pace is steady if half of the steps keep to it.
    """
    steps = [late - early for early, late in pairwise(times)]
    if len(steps) < 2:
        return
    pace = median_low(steps)
    if 2 * sum(abs(step / pace - 1) <= _JITTER for step in steps) < len(steps):
        return
    # It takes more than a week to tell that nothing comes at weekends.
    skips_weekends = pace <= _DAY * (1 + _JITTER) and times[-1] - times[0] > 7 * _DAY
    skips_weekends = skips_weekends and all(time.weekday() < 5 for time in times)
    for early, late in pairwise([start, *(time for time in times if time > start)] if start else times):
        days = (early + _DAY * number for number in range(1, (late.date() - early.date()).days))
        step = late - early - _DAY * (sum(day.weekday() >= 5 for day in days) if skips_weekends else 0)
        if step / pace > _MISSED:
            yield early, late, max(round(step / pace) - 1, 1)
