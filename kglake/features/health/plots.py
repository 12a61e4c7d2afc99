"""A table's recent rows, nulls and arrivals, as points for its page to draw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from kglake.features.health import measurements
from kglake.features.health.measurements import moment
from kglake.features.health.past import Stream
from kglake.features.health.ranges import DAY, HOUR
from kglake.model.refs import name_of
from kglake.store.terms import EMPTY, Term, value_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

WIDTH, HEIGHT = 600, 90
_MOST_FIELDS = 6
_TITLES: dict[Stream, str] = {
    "scanned": "Rows", "dated": "Rows of each day", "written": "Rows written", "checked": "Rows checked",
}  # fmt: skip


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    text: str
    is_odd: bool


@dataclass(frozen=True)
class Plot:
    """Its scale goes from 0 to `top`. One that `is_steps` keeps each value until the next."""

    title: str
    points: list[Point]
    top: str
    start: datetime
    end: datetime
    is_steps: bool


def _plot(
    title: str, values: Sequence[tuple[float, float, bool]], spell: Callable[[float], str], *, is_steps: bool = False
) -> Plot:
    start, end, top = values[0][0], values[-1][0], max(each[1] for each in values)
    points = [
        Point(
            round(WIDTH * (time - start) / (end - start) if end > start else WIDTH / 2, 1),
            round(HEIGHT * (1 - value / (top or 1)), 1),
            f"{moment(time):%Y-%m-%d %H:%M} UTC: {spell(value)}",
            is_odd,
        )
        for time, value, is_odd in values
    ]
    return Plot(title, points, spell(top), moment(start), moment(end), is_steps)


def _duration(seconds: float) -> str:
    size, unit = (DAY, "days") if seconds >= 3 * DAY else (HOUR, "hours") if seconds >= HOUR else (60, "minutes")
    return f"{round(seconds / size, 1):g} {unit}"


def plots_of(view: View, table: Term) -> Iterator[Plot]:
    if not (past := measurements.read_past(view, table)):
        return
    for stream, title in _TITLES.items():
        if loads := past.loads.get(stream):
            yield _plot(title, loads, lambda rows: f"{rows:,.0f}")
    fields = {field: it for field in view.objects(table, KGL.hasField) if (it := measurements.read_shares(view, field))}
    end = max([past.last_arrival() or 0, *(each[-1].time for each in past.loads.values() if each)])
    with_nulls = [field for field, shares in fields.items() if any(each.share for each in shares)]
    for field in sorted(with_nulls, key=lambda it: (not fields[it][-1].is_odd, -fields[it][-1].share, it))[
        :_MOST_FIELDS
    ]:
        shares = fields[field] + [fields[field][-1]._replace(time=end)] * (end > fields[field][-1].time)
        yield _plot(f"Nulls in {name_of(view, field)}", shares, lambda share: f"{share:.1%}", is_steps=True)
    for stream, arrivals in sorted(past.arrivals.items()):
        if gaps := [(now, now - then, False) for then, now in pairwise(arrivals.times)]:
            yield _plot(f"Arrival: time since the {'run' if stream == 'written' else 'load'} before", gaps, _duration)


def due_by(view: View, table: Term) -> datetime | None:
    time = value_of(view.object(table, KGL.dueBy, measurements.GRAPH) or EMPTY)
    return time if isinstance(time, datetime) else None
