"""Compares a table that is named by a day with its earlier editions: the tables whose paths differ only in that day.

Such are daily uploads and workbooks, which a scan does not join into one table.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta

from kglake.features.health.breaks import breaks
from kglake.features.health.measurements import noon, seconds
from kglake.features.health.past import Arrivals, Oddity
from kglake.features.health.ranges import Load, size_range
from kglake.features.health.watches import Watch
from kglake.kernel.operation import Edit
from kglake.model.facts import Facts
from kglake.model.tables import fields_of
from kglake.sources.files.days import days_in, on_day
from kglake.store.terms import Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DCT, KGL, RDF

# Five weeks have four of each weekday, and reach a monthly table's last edition.
_DAYS_BACK, _MOST_NAMED = 35, 5


def _editions(view: View, path: str, day: date, step: int) -> Iterator[tuple[date, Term]]:
    """Those before the day, or with a `step` of 1 after it. The nearest comes first."""
    for other in (day + timedelta(step * days) for days in range(1, _DAYS_BACK + 1)):
        found = [each for it in sorted(on_day(path, day, other)) for each in view.subjects(KGL.path, literal(it))]
        if any(view.has(each, KGL.dataFileOf) for each in found):  # whose table has a watch of its own
            return
        if table := next((each for each in found if view.has(each, RDF.type, KGL.Table)), None):
            yield other, table


def _rows(view: View, table: Term) -> int | None:
    rows: int | None = Facts(view, table).get(KGL.rowCount, int)
    return rows


def _compare_columns(view: View, watch: Watch, earlier: Term) -> None:
    old, new = ({each.source_name: each for each in fields_of(view, it)} for it in (earlier, watch.table))
    faults = {}
    for name, was in old.items():
        if name and was.position and name not in new:
            faults[name] = f"no {name}"
        elif name and was.position:
            kind = new[name].data_type or ""
            if breaks(was.data_type or "", kind, is_declared=view.has(new[name].iri, KGL.nativeType)):
                faults[name] = f"{name} of type {kind}"
    if faults and not watch.failing("schema"):
        seen = ", ".join(list(faults.values())[:_MOST_NAMED]) + ", and more" * (len(faults) > _MOST_NAMED)
        watch.fail("schema", "breaking change", "the columns of an earlier edition", seen, compared_with=[earlier])


def _judged(loads: list[Load]) -> list[Load]:
    """The last ones may be odd without a finding, since that was accepted. The history then starts over with them."""
    judged: list[Load] = []
    for each in loads:
        expected = size_range(judged, each.time)
        judged.append(each._replace(is_odd=bool(expected and not expected.holds(each.rows))))
    start = max((at + 1 for at, each in enumerate(judged) if not each.is_odd), default=0)
    return _judged(loads[start:]) if start < len(loads) else judged


def _compare_rows(view: View, watch: Watch, day: date, earlier: Mapping[date, Watch]) -> None:
    loads = [
        Load(noon(it), rows)
        for it, each in reversed(list(earlier.items()))
        if (rows := _rows(view, each.table)) is not None and not each.failing("row_count")
    ]
    rows, expected = _rows(view, watch.table), size_range(_judged(loads), noon(day))
    if rows is not None and expected and not expected.holds(rows):
        others = [each.table for each in earlier.values()]
        watch.fail_size("row_count", Oddity(Load(noon(day), rows), expected), is_of_a_day=True, compared_with=others)


def _expect_next(edit: Edit, watch: Watch, earlier: list[Watch]) -> None:
    """The newest edition is the one that becomes late. Its page shows when the others came, so all must be as open."""
    draft, last = edit.draft, earlier[0]
    folder = draft.object(watch.table, DCT.isPartOf)
    tables = [each.table for each in (*reversed(earlier), watch)]
    if any(draft.has(each, g=ACCESS_GRAPH) or draft.object(each, DCT.isPartOf) != folder for each in tables):
        return
    stamps = [Facts(draft, each).get(DCT.modified, datetime) for each in tables[:-1]]
    if not (arrivals := last.past.arrivals.pop("scanned", None)) and all(stamps):
        times = sorted(set(map(seconds, stamps)))
        arrivals = Arrivals(times[0], times)
    if arrivals and arrivals.times[-1] < watch.time:
        watch.past.arrivals["scanned"], watch.past.seen = arrivals, watch.time
        watch.arrive("scanned")
        watch.past.loads["scanned"] = [
            Load(watch.time, rows) for rows in [_rows(draft, watch.table)] if rows is not None
        ]
        watch.finish()
    if not last.is_new and edit.may_write(last.table):
        last.end("arrival")
        last.finish(is_expected=False)


def watch_edition(edit: Edit, table: Term, path: str, now: float, *, is_new: bool) -> None:
    """A finding tells of the earlier editions, and so shows only to those who see them."""
    draft = edit.draft
    if not (days := days_in(path)) or draft.has(None, KGL.dataFileOf, table):
        return
    day, found = days[-1], _editions(draft, path, days[-1], -1)
    # The editions that a source starts with are its history, and are not judged.
    if not (first := next(found, None)) or not draft.base.has(p=KGL.path, o=literal(path.partition("/")[0])):
        return
    earlier, watch = {it: Watch(edit, each, now) for it, each in (first, *found)}, Watch(edit, table, now)
    sound = (each.table for each in earlier.values() if not each.failing("schema"))
    _compare_columns(draft, watch, next(sound, first[1]))
    _compare_rows(draft, watch, day, earlier)
    if any(_editions(draft, path, day, 1)):
        return
    for metric in ("schema", "row_count"):  # the data has recovered, as when a dated table has a good day
        for each in () if watch.failing(metric) else earlier.values():
            if each.is_compared(metric) and edit.may_write(each.table):
                each.end(metric)
    if is_new:
        _expect_next(edit, watch, list(earlier.values()))
