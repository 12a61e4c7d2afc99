"""A table's recent loads, and the verdict on each new one. It has a fixed size, so a day costs the same at any age.

The loads are kept as one JSON text, because reading the DQV measurements back would grow with their number.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from kglake.features.health.ranges import (
    DAY,
    ENOUGH_LOADS,
    WEEK,
    Load,
    Range,
    is_suddenly_null,
    size_range,
    total_range,
)
from kglake.features.health.rhythm import Pause, due_time, pauses_in, usual_gap

# The rows that a scan counted, those in each day's files of a dated table, those that a run wrote, and those that a
# tool such as Great Expectations counted.
Stream: TypeAlias = Literal["scanned", "dated", "written", "checked"]

# Ten weeks of daily loads, which always have two month ends.
KEPT_LOADS = 70
_KEPT_TIMES = _KEPT_PAUSES = _KEPT_SHARES = 30
# A change settles after this many odd loads, if it is within these factors of the range and of the earlier sizes.
_SETTLING_LOADS, _SETTLING_LEEWAY, _MILD = 7, 1.5, 1.8
# A share of nulls is noted when it has moved this far.
_NULL_STEP = 0.02


class Oddity(NamedTuple):
    load: Load
    expected: Range


def _keep(loads: list[Load]) -> None:
    """A long fault must not push out all that is known of the table before it."""
    if len(loads) > 2 * _SETTLING_LOADS and all(each.is_odd for each in loads[-2 * _SETTLING_LOADS - 1 :]):
        del loads[-2 * _SETTLING_LOADS - 1]
    del loads[:-KEPT_LOADS]


def _has_settled(loads: Sequence[Load], near: Range | None) -> bool:
    """Whether a mild change has lasted, and so is the table's new size. A loss of half its rows never is."""
    rows, good = loads[-1].rows, [each.rows for each in loads if not each.is_odd]
    has_lasted = all(each.is_odd for each in loads[-_SETTLING_LOADS:])
    return has_lasted and bool(near and near.holds(rows)) and min(good) / _MILD < rows < max(good) * _MILD


def _judge(loads: list[Load], at: int, expect: Callable[..., Range | None]) -> Oddity | None:
    """Mark one of the loads as odd or not, by those before it."""
    earlier, (time, rows, _) = loads[:at], loads[at]
    expected = expect(earlier, time)
    loads[at] = Load(time, rows, bool(expected and not expected.holds(rows)))
    if not (expected and loads[at].is_odd):
        return None
    if at == len(loads) - 1 and _has_settled(loads, expect(earlier, time, _SETTLING_LEEWAY)):
        loads[:] = [Load(each.time, each.rows) for each in loads[-_SETTLING_LOADS:]]
        return None
    return Oddity(loads[at], expected)


@dataclass
class Arrivals:
    """The times of loads, as scans or as runs tell of them. `pauses` are from before the oldest of `times`."""

    since: float
    times: list[float] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)

    def add(self, time: float) -> None:
        self.times.append(time)
        if len(self.times) > _KEPT_TIMES:
            self.pauses = [*self.pauses, *pauses_in(self.times[:2], usual_gap(self.times))][-_KEPT_PAUSES:]
            del self.times[0]


@dataclass
class Past:
    """`known_since` is when the catalog first had the table, and `seen` when a scan last found a load.

    `filled` are the last days of a dated table that gained files in more than one scan.
    """

    known_since: float
    seen: float = 0
    loads: dict[Stream, list[Load]] = field(default_factory=dict)
    arrivals: dict[Stream, Arrivals] = field(default_factory=dict)
    filled: list[float] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> Past:
        known_since, seen, loads, arrivals, filled = json.loads(text)
        loads = {name: [Load(*each) for each in rows] for name, rows in loads.items()}
        return cls(known_since, seen, loads, {name: Arrivals(*each) for name, each in arrivals.items()}, filled)

    def text(self) -> str:
        loads = {name: [each if each.is_odd else each[:2] for each in rows] for name, rows in self.loads.items()}
        arrivals = {name: (each.since, each.times, each.pauses) for name, each in self.arrivals.items()}
        return json.dumps((self.known_since, self.seen, loads, arrivals, self.filled), separators=(",", ":"))

    def is_enough(self, stream: Stream, time: float) -> bool:
        """A scan that finds no change is not recorded, so a table that was scanned a week ago has a history too."""
        if stream == "scanned" and (time - self.known_since >= WEEK or self.is_enough("dated", time)):
            return True
        return len(self.loads.get(stream, ())) >= ENOUGH_LOADS

    def last_arrival(self) -> float | None:
        return max((each.times[-1] for each in self.arrivals.values()), default=None)

    def last_time(self) -> float:
        counted = (loads[-1].time for stream, loads in self.loads.items() if loads and stream != "dated")
        return max([self.last_arrival() or 0, *counted])

    def arrive(self, stream: Stream, time: float) -> None:
        self.arrivals.setdefault(stream, Arrivals(time)).add(time)

    def due(self) -> float | None:
        """A table that both runs and scans tell of is late only once it is so by both."""
        dues = (due_time(each.times, each.pauses, each.since) for each in self.arrivals.values())
        due = max(filter(None, dues), default=None)
        return due if due and due > (self.last_arrival() or 0) else None

    def add(self, stream: Stream, time: float, rows: int, *, is_estimate: bool = False) -> Oddity | None:
        """Take a load that is newer than the others."""

        def quarter(earlier: Sequence[Load], time: float, leeway: float = 1) -> Range | None:
            """A database's estimate can be off by half, either way."""
            good = [each.rows for each in earlier if not each.is_odd][-ENOUGH_LOADS:]
            return Range(min(good) // 4, math.inf) if good and is_enough else None

        def half(earlier: Sequence[Load], time: float, leeway: float = 1) -> Range | None:
            good = [each.rows for each in earlier if not each.is_odd]
            return Range(good[-1] // 2 - 1, math.inf) if good and is_enough else None

        def usual(earlier: Sequence[Load], time: float, leeway: float = 1) -> Range | None:
            return total_range(earlier, time, leeway) or half(earlier, time)

        is_enough = self.is_enough(stream, time)
        (loads := self.loads.setdefault(stream, [])).append(Load(time, rows))
        # Old days may expire from a dated table, so only its days say what is usual.
        expect = half if stream == "scanned" and self.is_enough("dated", time) else usual
        oddity = _judge(loads, len(loads) - 1, quarter if is_estimate else expect)
        _keep(loads)
        return oddity

    def change_days(
        self, changes: Mapping[float, int], grown: Collection[float] = (), shed: Collection[float] = ()
    ) -> Oddity | None:
        """Take the rows that days of a dated table gained or lost. Some have `grown` by files, or `shed` some."""
        rows = {each.time: each for each in self.loads.get("dated", ())}
        newest, oldest = max(rows, default=0), min(rows, default=0)
        self.filled = sorted({*self.filled, *(day for day in grown if day in rows and day not in shed)})[-2:]
        for day in (day for day in changes if day >= oldest):  # of an earlier one, the size before is not known
            size = (rows[day].rows if day in rows else 0) + changes[day]
            rows[day] = Load(day, size)
            if size < 0 or (size == 0 and day in shed and day not in grown):
                del rows[day]
        loads = self.loads["dated"] = sorted(rows.values())
        is_filling = len(self.filled) == 2 and self.filled[0] > newest - WEEK

        def so_far(earlier: Sequence[Load], time: float, leeway: float = 1) -> Range | None:
            expected = size_range(earlier, time, leeway)
            return expected and expected._replace(low=0)

        # Where a day's files come one by one, a day is complete once the next has begun.
        doubted = {*changes, *(each.time for each in loads[-1 - is_filling :])}
        found = None
        for at in [at for at, each in enumerate(loads) if each.time in doubted][-KEPT_LOADS:]:
            found = _judge(loads, at, so_far if is_filling and at == len(loads) - 1 else size_range) or found
        _keep(loads)
        return found

    def accept(self, stream: Stream) -> None:
        """Start over from the loads that were found odd."""
        loads = self.loads.get(stream, [])
        if any(each.is_odd for each in loads[-2:]):
            start = max((at + 1 for at, each in enumerate(loads[:-1]) if not each.is_odd), default=0)
            loads[:] = [Load(each.time, each.rows) for each in loads[start:]]
        else:
            loads[:] = [Load(each.time, each.rows) for each in loads]

    def forget_after(self, stream: Stream, time: float) -> None:
        if arrivals := self.arrivals.get(stream):
            arrivals.times = [each for each in arrivals.times if each <= time]
            if not arrivals.times:
                del self.arrivals[stream]
        self.loads[stream] = [each for each in self.loads.get(stream, ()) if each.time <= time]


class Share(NamedTuple):
    """The share of a field's values that were null, from this time until the next."""

    time: float
    share: float
    is_odd: bool = False


def usual_shares(shares: Sequence[Share], time: float) -> list[float]:
    """Those of the last ten weeks, with the one that held when these began."""
    good = [each for each in shares if not each.is_odd]
    start = max((at for at, each in enumerate(good) if each.time < time - KEPT_LOADS * DAY), default=0)
    return [each.share for each in good[start:]]


def add_share(shares: list[Share], time: float, nulls: int, rows: int, *, is_judged: bool) -> bool:
    """Note a load's share of nulls if it is news, and say whether it is odd."""
    share, usual = round(nulls / rows, 4), usual_shares(shares, time)
    is_odd = bool(is_judged and usual) and is_suddenly_null(usual, share, rows)
    last = shares[-1] if shares else None
    if not last or is_odd != last.is_odd or abs(share - last.share) >= _NULL_STEP or (last.share and not share):
        shares.append(Share(time, share, is_odd))
    if len(shares) > _KEPT_SHARES:
        del shares[len(usual) == 1 and not shares[0].is_odd]  # the last usual share stays
    return is_odd
