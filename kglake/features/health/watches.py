"""The watch on one table: it takes each new load, and stores what is wrong with it as the results of checks."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property

from kglake.features.health import measurements
from kglake.features.health.measurements import measure, moment
from kglake.features.health.past import Oddity, Past, Share, Stream, add_share, usual_shares
from kglake.kernel.operation import Edit
from kglake.model.checks import FAILED, METRIC, Check, CheckResult, CheckWriter
from kglake.model.refs import ref_of
from kglake.store.terms import Term, literal
from kglake.store.vocabulary import DQV, EXTERNAL, KGL
from kglake.wording import count

WATCH = "kglake's watch"
# The metrics that are watched, with the names of their checks.
CHECKS = {
    "row_count": "row count",
    "rows_written": "rows written",
    "rows_checked": "rows checked",
    "arrival": "arrival",
    "null_share": "nulls",
    "schema": "schema",
}
ROW_METRICS: dict[Stream, str] = {
    "scanned": "row_count", "dated": "row_count", "written": "rows_written", "checked": "rows_checked",
}  # fmt: skip


def _when(time: float) -> str:
    return f"{moment(time):%Y-%m-%d %H:%M} UTC"


def _detail(fault: str, expected: str, seen: str) -> str:
    return f"{fault}: expected {expected}, and saw {seen}"


def _percent(share: float) -> str:
    return f"{round(100 * share, 1):g}%"


class Watch:
    """A check that has never failed has no result. Call `finish` before the commit."""

    def __init__(self, edit: Edit, table: Term, time: float) -> None:
        self._edit, self._draft, self.table, self.time = edit, edit.draft, table, time
        stored = measurements.read_past(edit.draft, table)
        self.past, self.is_new = stored or Past(time), not stored

    @cached_property
    def _writer(self) -> CheckWriter:
        return CheckWriter(self._edit, WATCH, on=self.table)

    @cached_property
    def _ids(self) -> dict[tuple[str, Term | None], tuple[str, Term]]:
        """The id and the result of each check, by its metric and its field."""
        draft = self._draft
        return {
            (METRIC(metric), draft.object(result, KGL.checkedField)): (id or "", result)
            for (id, _), result in (
                self._writer.stored.items() if draft.match(None, DQV.computedOn, self.table) else ()
            )
            for metric in draft.objects(result, DQV.isMeasurementOf)
        }

    def failing(self, metric: str) -> dict[Term | None, Term]:
        """The results that have failed, by their fields."""
        own = ((field, result) for (of, field), (_, result) in self._ids.items() if of == metric)
        return {field: result for field, result in own if self._draft.has(result, KGL.checkStatus, FAILED)}

    def is_compared(self, metric: str) -> bool:
        """Whether the table fails this check in comparison with other tables."""
        return bool((result := self.failing(metric).get(None)) and self._draft.has(result, KGL.comparedWith))

    def _put(self, field: Term | None, result: CheckResult, *others: Term) -> None:
        suffix = f" {hashlib.sha256(field.encode()).hexdigest()[:16]}" if field else ""
        id, _ = self._ids.get((result.metric, field), (result.metric + suffix, None))
        check = Check(id, self.table, result, field, others)
        self._ids[result.metric, field] = id, self._writer.put(check, is_newest=True)

    def fail(
        self,
        metric: str,
        fault: str,
        expected: str,
        seen: str,
        field: Term | None = None,
        value: float | None = None,
        compared_with: Sequence[Term] = (),
    ) -> None:
        detail = _detail(fault, expected, seen)
        # A result's history shows with it, so one that tells of other tables is never reused.
        _, result = self._ids.get((metric, field), ("", None))
        if result and (compared_with or self._draft.has(result, KGL.comparedWith)):
            self.drop(metric, field)
        # A scan reports its own errors and changes of fields.
        if metric != "schema" and field not in self.failing(metric):
            self._edit.warnings.append(f"{ref_of(self._draft, field or self.table)} is {detail}.")
        said = moment(self.time), value, detail, None, expected, seen
        self._put(field, CheckResult(CHECKS[metric], WATCH, metric, "failed", *said), *compared_with)

    def lose(self, field: Term | None, reader: Term) -> None:
        """The table or a field is gone, and is read. That tells of the reader, so the result shows only with it."""
        expected, seen = f"a {'column' if field else 'table'} that others are made from", "that it is gone"
        said = moment(self.time), None, _detail("breaking change", expected, seen), None, expected, seen
        self.drop("schema", field)
        self._put(field, CheckResult(CHECKS["schema"], WATCH, "schema", "failed", *said), reader)

    def end(self, metric: str, field: Term | None = None, detail: str = "recovered") -> None:
        if (result := self.failing(metric).get(field)) and self._draft.has(result, KGL.comparedWith):
            self.drop(metric, field)
        elif result:
            self._put(field, CheckResult(CHECKS[metric], WATCH, metric, "passed", moment(self.time), detail=detail))

    def drop(self, metric: str | None = None, field: Term | None = None) -> None:
        """Remove one result, or all, since what they are about is no longer watched."""
        keys = [key for key in self._ids if metric is None or key == (metric, field)]
        for key in keys:
            self._writer.remove([self._ids.pop(key)[1]])

    def arrive(self, stream: Stream) -> None:
        self.past.arrive(stream, self.time)
        self.end("arrival")

    def late(self, due: float) -> None:
        last = self.past.last_arrival() or due
        self.fail("arrival", "late", f"a load by {_when(due)}", f"none since {_when(last)}")

    def rows(self, stream: Stream, rows: int, of_a_day: Oddity | None = None, *, is_estimate: bool = False) -> None:
        metric, of_all = ROW_METRICS[stream], self.past.add(stream, self.time, rows, is_estimate=is_estimate)
        measure(self._draft, self.table, metric, self.time, rows)
        if oddity := of_all or of_a_day:
            self.fail_size(metric, oddity, is_of_a_day=not of_all)
        else:
            self.end(metric)

    def fail_size(self, metric: str, oddity: Oddity, *, is_of_a_day: bool, compared_with: Sequence[Term] = ()) -> None:
        load, (low, high) = oddity
        expected = f"{math.ceil(low):,} to {math.floor(high):,}" if high < math.inf else f"at least {math.ceil(low):,}"
        day = f" for {moment(load.time):%Y-%m-%d}" * is_of_a_day
        fault = "shrunk" if load.rows < low else "swollen"
        self.fail(metric, fault, f"{expected} rows{day}", count(load.rows, "row"), None, load.rows, compared_with)

    def nulls(self, field: Term, nulls: int, rows: int, *, is_judged: bool, before: Share | None = None) -> None:
        """`before` is the share that the field had until now, in case none is stored."""
        if not 0 <= nulls <= rows or not rows:
            return
        stored = measurements.read_shares(self._draft, field)
        shares = stored.copy() or ([before] if before else [])
        if add_share(shares, self.time, nulls, rows, is_judged=is_judged):
            most, seen = max(usual_shares(shares, self.time)), f"{_percent(nulls / rows)} ({nulls:,} of {rows:,})"
            expected = f"about {_percent(most)} nulls at most" if most else "no nulls"
            self.fail("null_share", "suddenly null", expected, seen, field, round(nulls / rows, 4))
        else:
            self.end("null_share", field)
        if shares != stored:
            measurements.put_shares(self._draft, field, shares)
            # A field of an external table can be hidden without its table, and its measurements would still show.
            for each in () if field in EXTERNAL else shares[-1:] if stored else shares:
                measure(self._draft, field, "null_share", each.time, each.share)

    def accept(self, metric: str, field: Term | None) -> None:
        """Take what was found as the way that the table is now."""
        for stream in (each for each in self.past.loads if ROW_METRICS[each] == metric):
            self.past.accept(stream)
        if metric == "arrival":
            self.past.arrivals.clear()
        elif metric == "null_share" and field and (shares := measurements.read_shares(self._draft, field)):
            measurements.put_shares(self._draft, field, [*shares[:-1], shares[-1]._replace(is_odd=False)])
        self.end(metric, field, f"accepted by {self._edit.actor}")

    def finish(self, *, is_expected: bool = True) -> None:
        """Unless it `is_expected` to have more loads, it cannot become late."""
        due = self.past.due() if is_expected and not self.failing("arrival") else None
        measurements.put_past(self._draft, self.table, self.past)
        measurements.put(self._draft, self.table, KGL.dueBy, literal(moment(round(min(due, 2e11)))) if due else None)
