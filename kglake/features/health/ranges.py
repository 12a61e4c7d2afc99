"""How many rows a table's next load should have, going by its earlier loads.

Sizes are compared as logarithms, and by medians and quantiles, so that one odd day does not move the range.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

HOUR, DAY, WEEK = 3600, 86_400, 604_800
ENOUGH_LOADS = 5
# However steady a table has been, it may change by this factor, and by this many rows.
_LEAST_FACTOR, _LEAST_ROWS = 1.25, 3
_DEVIATIONS = 3.5
# A table with quiet days of the week is taken to have holidays too, on which it may fall to this share.
_HOLIDAY_SHARE = 0.57
# The room that a day of the week, and the turn of a month, get until one has been seen.
_NEW_WEEKDAY_FACTOR, _FIRST_MONTH_END_FACTOR = 5, 2.5
# A table that gains fewer rows than this at a load is judged by its size, and not by its gain.
LEAST_GAIN = 20


class Load(NamedTuple):
    """`time` is in seconds since 1970. One that `is_odd` was outside its range, and is not learned from."""

    time: float
    rows: int
    is_odd: bool = False


class Range(NamedTuple):
    low: float
    high: float

    def holds(self, rows: int) -> bool:
        return self.low <= rows <= self.high


@lru_cache(maxsize=1024)
def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=min(max(day, -700_000), 2_900_000))


@lru_cache(maxsize=1024)
def _is_month_end(day: int) -> bool:
    """The last working day can be two days before the last, and its rows may come a day or two later."""
    return _date(day).day <= 2 or _date(day + 3).day <= 3


def _is_year_end(day: int) -> bool:
    return _date(day + 8).month == 1 and _date(day + 8).day <= 10


def _by_weekday(loads: Sequence[Load], time: float) -> Range | None:
    """From the same day of earlier weeks, with the trend. None if the table is not daily, or is under two weeks old."""
    today, sizes, month_ends = int(time // DAY), dict[int, float](), dict[int, float]()
    for each in loads:
        ago = round((time - each.time) / DAY)
        if _is_month_end(today - ago):
            month_ends[ago] = math.log1p(each.rows)
        elif not each.is_odd:
            sizes[ago] = math.log1p(each.rows)
    changes = [size - sizes[ago + 7] for ago, size in sizes.items() if ago + 7 in sizes]
    peers = [ago for ago in range(7, 50, 7) if ago in sizes][:4]
    if len(peers) < 2 or len(changes) < 7 or 2 * (len(sizes) + len(month_ends)) < len(loads):
        return None
    drift = median(changes)
    # Four fifths of normal deviations are within 1.28 standard ones. The estimate is less sure with few changes.
    spread = sorted(abs(each - drift) for each in changes)[len(changes) * 4 // 5] / 1.28 * (1 + 4 / len(changes))
    centre = median(sizes[ago] + drift * ago / 7 for ago in peers)
    below = above = room = max(math.log(_LEAST_FACTOR), _DEVIATIONS * spread)
    weekdays = defaultdict(list)
    for ago, size in sizes.items():
        weekdays[ago % 7].append(size + drift * ago / 7)
    usual = {weekday: median(each) for weekday, each in weekdays.items()}
    if (dip := centre - min(usual.values())) > room / 2:
        below = max(room, dip + room if _is_year_end(today) else min(dip + room, -math.log(_HOLIDAY_SHARE)))
    if _is_month_end(today):
        peaks = [size + drift * ago / 7 - usual.get(ago % 7, centre) for ago, size in month_ends.items() if ago > 20]
        above += max(0, *peaks) if len(peaks) > 2 else math.log(_FIRST_MONTH_END_FACTOR)
    rows = math.expm1(centre)
    chance = 4 * math.sqrt(max(rows, 0)) if spread else 0  # counts of events vary by their square root
    return Range(min(math.expm1(centre - below), rows - chance), max(math.expm1(centre + above), rows + chance))


def _by_extremes(good: Sequence[Load], time: float) -> Range:
    least, most, today = min(each.rows for each in good), max(each.rows for each in good), int(time // DAY)
    factor = 1.5 if most <= 1.2 * least else max(2 if len(good) < 10 else 1.5, math.sqrt((most + 1) / (least + 1)))
    days = {int(each.time // DAY) for each in good}
    if time - good[0].time < DAY / 2:
        return Range(least / factor, most * factor)
    if time - good[0].time < WEEK and today % 7 not in {each % 7 for each in days}:
        factor = max(factor, _NEW_WEEKDAY_FACTOR)
    is_first_end = _is_month_end(today) and not any(_is_month_end(each) for each in days if each < today - 20)
    return Range(least / factor, most * max(factor, _LEAST_FACTOR * _FIRST_MONTH_END_FACTOR * is_first_end))


def size_range(loads: Sequence[Load], time: float, leeway: float = 1) -> Range | None:
    """For loads that each stand alone. None with too little history. `leeway` widens it by that factor."""
    if len(good := [each for each in loads if not each.is_odd]) < ENOUGH_LOADS:
        return None
    low, high = _by_weekday(loads, time) or _by_extremes(good, time)
    return Range(max(0, low / leeway - _LEAST_ROWS), high * leeway + _LEAST_ROWS)


def gains(loads: Sequence[Load]) -> list[Load] | None:
    """The rows that each load added, if the table is one that is only appended to."""
    steps, has_lost = [], False
    for then, now in pairwise(loads):
        if then.is_odd:
            continue
        if now.rows >= then.rows:
            steps.append(Load(now.time, now.rows - then.rows, now.is_odd))
        elif has_lost or not now.is_odd:  # one loss that was found odd may be a fault, and any other is the table's way
            return None
        else:
            has_lost = True
    good = [each.rows for each in steps if not each.is_odd]
    return steps if len(good) >= ENOUGH_LOADS and median(good) >= LEAST_GAIN else None


def total_range(loads: Sequence[Load], time: float, leeway: float = 1) -> Range | None:
    """For a whole table. A day's missing rows hardly change the size of one that grows, so there its gain counts."""
    if not (steps := gains(loads)) or not (gain := size_range(steps, time, leeway)):
        return size_range(loads, time, leeway)
    pace = max(HOUR, median(now.time - then.time for then, now in pairwise(loads)))
    last, good = loads[-1], next(each for each in reversed(loads) if not each.is_odd)
    low, high = good.rows + gain.low, good.rows + gain.high * max(1, round((time - good.time) / pace))
    # After an odd load the table may be mended, or go on from there, unless much of it was lost or doubled.
    if last.is_odd and good.rows / _LEAST_FACTOR <= last.rows <= max(good.rows * _LEAST_FACTOR, high + 10 * gain.high):
        missed = max(1, round((time - last.time) / pace))
        low, high = last.rows + gain.low if last.rows <= high else low, max(high, last.rows + gain.high * missed)
    return Range(low, high)


def is_suddenly_null(usual: Sequence[float], share: float, rows: int) -> bool:
    """Whether a share of nulls among these rows is well above all the `usual` ones, and not by chance."""
    most = max(usual)
    odds = max(most, 1 / rows)
    chance = 4 * math.sqrt(odds * (1 - odds) / rows)
    is_emptied = share == 1 and most < 0.5 and rows >= ENOUGH_LOADS
    return is_emptied or share > most + max(0.1 if most else 0.05, most - min(usual), chance)
