"""When a table's next load is overdue, going by when its earlier ones came."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from statistics import median, median_high
from typing import TypeAlias

from kglake.features.health.ranges import DAY, ENOUGH_LOADS, WEEK

# The times of two loads with an unusually long gap between them.
Pause: TypeAlias = tuple[float, float]

# A burst of edits in one afternoon is no schedule.
_SHORTEST_HISTORY = 2 * DAY
_LEAST_GRACE = 900
# A table has a schedule if this share of its gaps are within a quarter of the usual one.
_REGULAR_SHARE = 0.65
_ENOUGH_WITHOUT_SCHEDULE = 20
# A longer pause is an outage, and not a night or a long weekend.
_LONGEST_PAUSE = 4.5 * DAY
_SATURDAY = 2 * DAY  # 1970 began on a Thursday


def usual_gap(times: Sequence[float]) -> float:
    return median(now - then for then, now in pairwise(times))


def pauses_in(times: Sequence[float], usual: float) -> list[Pause]:
    return [(then, now) for then, now in pairwise(times) if max(1.25 * usual, 2 * _LEAST_GRACE) < now - then]


def _after_pause(expected: float, usual: float, pauses: Sequence[Pause], since: float) -> float:
    """Later, if most earlier weeks had a pause at that time. In a table's first week, days stand in for weeks."""
    since = max([since, *(end for start, end in pauses if end - start > _LONGEST_PAUSE)])
    is_first_week = expected - WEEK < since
    ends = [
        next((end + back for start, end in pauses if start + usual / 2 < expected - back < end), expected)
        for back in ((DAY, 2 * DAY, 3 * DAY) if is_first_week else (WEEK, 2 * WEEK, 3 * WEEK))
        if expected - back >= since
    ]
    expected = median_high(ends or [expected])
    is_weekend = (expected - _SATURDAY) % WEEK < 2 * DAY
    return expected + 2 * DAY if is_first_week and is_weekend else expected


def due_time(times: Sequence[float], earlier: Sequence[Pause], since: float) -> float | None:
    """None if the loads are too few, or too irregular, to tell. `earlier` are the pauses from `since` up to these."""
    if len(times) <= ENOUGH_LOADS or times[-1] - since < _SHORTEST_HISTORY:
        return None
    gaps = [now - then for then, now in pairwise(times)]
    usual = median(gaps)
    strays = [abs(each - usual) for each in gaps if abs(each - usual) <= usual / 4]
    if len(strays) < _REGULAR_SHARE * len(gaps):
        longest = max(gaps + [end - start for start, end in earlier])
        return times[-1] + 3 * longest if len(gaps) >= _ENOUGH_WITHOUT_SCHEDULE else None
    expected = times[-1] + usual
    if usual < 2.5 * DAY:
        expected = _after_pause(expected, usual, [*earlier, *pauses_in(times, usual)], since)
    return expected + max(_LEAST_GRACE, min(usual / 2, max(DAY, usual / 5)), 2 * max(strays))
