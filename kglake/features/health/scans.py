"""Watches the tables that a scan or an upload changes, by comparing its draft with the catalog."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from kglake.features.health import measurements
from kglake.features.health.measurements import measure, seconds
from kglake.features.health.past import KEPT_LOADS, Oddity, Share
from kglake.features.health.ranges import HOUR, Load, gains
from kglake.features.health.watches import Watch
from kglake.kernel.operation import Edit
from kglake.store.draft import Draft
from kglake.store.history import commit_time
from kglake.store.plan_edges import table_of
from kglake.store.remains import a_reader
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Quad, Term, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, EXTERNAL, HISTORY_GRAPH, KGL, RDF

_OF_A_LOAD = frozenset({DCT.modified, KGL.rowCount, KGL.sha256, KGL.etag, KGL.logDigest})
_OF_A_FIELD = frozenset({KGL.nullCount, KGL.dataType, KGL.nativeType, KGL.name})
_READ = _OF_A_LOAD | _OF_A_FIELD | {KGL.dataFileOf, KGL.scanError, KGL.hasField, RDF.type}
# Such as 2031-06-30, 20310630, 2031/06/30 and year=2031/month=6/day=30.
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:(\d\d)(\d\d)|[-_./ ](?:\w+=)?(\d\d?)[-_./ ](?:\w+=)?(\d\d?)(?!\d))")
_NUMBERS, _TIMES = {"integer", "number"}, {"date", "datetime"}


def _number(view: View, subject: Term, predicate: Term) -> int | None:
    value = value_of(view.object(subject, predicate) or EMPTY)
    return value if type(value) is int and value >= 0 else None


def _text(view: View, subject: Term, predicate: Term) -> str:
    return text_of(view.object(subject, predicate) or EMPTY)


def _modified(view: View, file: Term) -> float | None:
    time = value_of(view.object(file, DCT.modified) or EMPTY)
    return seconds(time) if isinstance(time, datetime) else None


def _day_of(view: View, part: Term, table: Term) -> float | None:
    """Noon of the day that its path names, below its table's folder."""
    path, own = _text(view, part, KGL.path), _text(view, table, KGL.path)
    folder = own if path.startswith(f"{own}/") else own.rpartition("/")[0]  # a series may lie beside its parts
    for found in _DAY.finditer(path, len(folder)):
        with suppress(ValueError):
            year, month, day = map(int, filter(None, found.groups()))
            return datetime(year, month, day, 12, tzinfo=UTC).timestamp()
    return None


def _breaks(old: str, new: str, *, is_declared: bool) -> bool:
    """Whether readers of the old type may fail on the new. The type of text is a guess from its present values."""
    kinds = {old, new}
    is_guess = not is_declared and (old == "string" or kinds <= _TIMES)
    return len(kinds) == 2 and not (is_guess or kinds <= _NUMBERS or kinds & {"", "unknown"})


class _Before(View):
    """The catalog without the draft. The scan has read all about what it changes, so that is not looked up again."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if not (s and p):
            return self._draft.base.match(s, p, o, g)
        return [it for it in self._draft.stored_about(s) if it[1] == p and o in (None, it[2]) and g in (None, it[3])]

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return bool(self.match(s, p, o, g))


class _Changes:
    """What a draft changes of the tables that the catalog had or has had, by table."""

    def __init__(self, draft: Draft) -> None:
        self.loaded: set[Term] = set()
        self.parts, self.fields = defaultdict[Term, set[Term]](set), defaultdict[Term, set[Term]](set)
        changed = defaultdict[Term, set[Term]](set)
        for s, p, o, g in (*draft.removed, *draft.added):
            if p in _READ and not g and s not in EXTERNAL and (p != RDF.type or o == KGL.Table):
                changed[s].add(p)
        base, known = _Before(draft), {each: stored for each in changed if (stored := draft.stored_about(each))}
        self.tables = {each for each in known if (each, RDF.type, KGL.Table, "") in known[each]}
        self.tables.update(each for each in known if RDF.type in changed[each])
        for each, predicates in changed.items():
            is_load = not predicates.isdisjoint(_OF_A_LOAD)
            if each in self.tables:
                self.loaded.update([each] if is_load else ())
            elif "#" in each and each in known and not predicates.isdisjoint(_OF_A_FIELD):
                spelled = Term(f"{each.partition('#')[0]}>")
                is_own = spelled in self.tables and (spelled, KGL.hasField, each, "") in known[spelled]
                table = spelled if is_own else table_of(draft, each)
                self.fields[table].add(each)
            elif is_load or KGL.dataFileOf in predicates:
                self._note_file(draft, each, each in known)
        self.loaded.update(self.parts)
        self.tables.update(each for each in (*self.loaded, *self.fields) if base.has(each, RDF.type, KGL.Table))

    def _note_file(self, draft: Draft, file: Term, is_known: bool) -> None:
        """A part of a table, or a workbook of several."""
        before = draft.base.objects(file, KGL.dataFileOf) if is_known else []
        for table in (tables := {*draft.objects(file, KGL.dataFileOf), *before}):
            self.parts[table].add(file)
        if is_known and not tables:
            self.loaded.update(draft.base.subjects(DCT.isPartOf, file))


class _TableScan:
    def __init__(self, edit: Edit, before: View, table: Term, changes: _Changes, now: float) -> None:
        self._draft, self._base, self._table, self._now = edit.draft, _Before(edit.draft), table, now
        self._parts, self._fields = changes.parts.get(table, set()), changes.fields.get(table, set())
        self._is_loaded, self._watch = table in changes.loaded, Watch(edit, table, now)
        self._day_rows, self._tree = 0, before
        self._is_estimate = edit.draft.has(table, KGL.rowCountIsEstimate)

    def run(self) -> None:
        draft, table, watch = self._draft, self._table, self._watch
        if not draft.has(table, RDF.type, KGL.Table):
            self._lose_table()
            return
        if watch.is_new or not watch.past.seen:
            self._start()
        if self._is_loaded:
            self._arrive()
        if draft.has(table, KGL.scanError):
            watch.fail("schema", "breaking change", "a table that can be read", "an error, which `kglake show` has")
            self._compare_days()  # so that the parts which could be read are counted
        else:
            watch.end("schema")
            self._compare_fields()
            self._compare_sizes()
        watch.finish()

    def _lose_table(self) -> None:
        """That is a fault if its file is still there without rows and columns, or if something is made from it."""
        draft, base, table, watch = self._draft, self._base, self._table, self._watch
        fields = base.objects(table, KGL.hasField)
        has_heirs = draft.has(table, KGL.dataFileOf) or any(
            each in draft.moved or draft.has(each, RDF.type, KGL.Field) for each in fields
        )
        watch.drop()
        if not has_heirs and draft.has(table, RDF.type, KGL.File):
            watch.fail("schema", "breaking change", "a table", "a file without one")
        elif not has_heirs and (reader := a_reader(draft.base, table)):
            watch.lose(None, reader)
        if not watch.is_new:
            watch.finish(is_expected=False)

    def _files(self, view: View) -> list[float]:
        """When the files that hold its rows were written: its own, those of its parts that changed, or its workbook."""
        own = [self._table] if view.has(self._table, DCT.modified) else self._parts
        return [time for each in own or view.objects(self._table, DCT.isPartOf) if (time := _modified(view, each))]

    def _start(self) -> None:
        """A first scan stores nothing for the watch, so what it found becomes the first load now."""
        base, table, past = self._tree, self._table, self._watch.past
        commits = (commit_time(base, each) for each in base.subjects(KGL.changed, table, HISTORY_GRAPH))
        past.seen = past.known_since = min((seconds(each) for each in commits if each), default=self._now)
        parts = base.subjects(KGL.dataFileOf, table)
        written = {each: _modified(base, each) or past.seen for each in parts}
        time = min(past.seen, max([*written.values(), *self._files(base)], default=past.seen))
        days, times = Counter[float](), defaultdict[float, list[float]](list)
        for part in () if base.has(table, KGL.tableFormat) else parts:
            if day := _day_of(base, part, table):
                days[day] += _number(base, part, KGL.rowCount) or 0
                times[day].append(written[part])
        if days:
            past.loads["dated"] = [Load(day, days[day]) for day in sorted(days)[-KEPT_LOADS:]]
            past.filled = [day for day in sorted(times) if max(times[day]) - min(times[day]) > HOUR][-2:]
        for each in sorted({*(min(time, max(each)) for each in times.values()), time})[-KEPT_LOADS:]:
            past.arrive("scanned", each)
        if (rows := _number(base, table, KGL.rowCount)) is not None:
            past.loads["scanned"] = [Load(time, rows)]
            measure(self._draft, table, "row_count", time, rows)

    def _arrive(self) -> None:
        """A load counts from when a scan finds it, since lateness can only be seen then.

        But a file that is dated before the last scan is being filled in, and counts from its own date.
        """
        watch, written = self._watch, max(self._files(self._draft), default=None)
        past, last = watch.past, arrivals.times[-1] if (arrivals := watch.past.arrivals.get("scanned")) else 0
        watch.time = written if written and last < written <= past.seen else max(self._now, last + 0.001)
        past.seen = self._now
        if self._is_estimate:  # which moves now and then, and not with each load
            past.arrivals.pop("scanned", None)
            if not past.arrivals:
                watch.end("arrival")
        elif written or not self._parts:  # days that only expire are no load
            watch.arrive("scanned")

    def _compare_days(self) -> Oddity | None:
        """The files of a table with a log are rewritten at any time, and so tell nothing of its loads."""
        draft, table = self._draft, self._table
        changes, held = defaultdict[float, int](int), (set[tuple[float, Term]](), set[tuple[float, Term]]())
        for part in () if draft.has(table, KGL.tableFormat) else self._parts:
            for view, sign, files in zip((self._base, draft), (-1, 1), held, strict=True):
                if view.has(part, KGL.dataFileOf, table) and (day := _day_of(view, part, table)):
                    changes[day] += sign * (_number(view, part, KGL.rowCount) or 0)
                    files.add((day, part))
        if not changes and "dated" not in self._watch.past.loads:
            return None
        self._day_rows = sum(each for each in changes.values() if each > 0)
        grown, shed = ({day for day, _ in one - other} for one, other in (held[::-1], held))
        return self._watch.past.change_days(changes, grown, shed)

    def _compare_sizes(self) -> None:
        draft, base, watch = self._draft, self._base, self._watch
        if (rows := _number(draft, self._table, KGL.rowCount)) is None:
            return
        loads, is_judged = watch.past.loads.get("scanned", []), watch.past.is_enough("scanned", watch.time)
        earlier, failing = loads[-1] if loads else None, set(filter(None, watch.failing("null_share")))
        counts = {
            each: (_number(base, each, KGL.nullCount), nulls)
            for each in self._fields | failing
            if (nulls := _number(draft, each, KGL.nullCount)) is not None
        }
        counts = {each: pair for each, pair in counts.items() if pair[0] != pair[1] or each in failing}
        gained = rows - earlier.rows if counts and earlier and gains(loads) else 0
        if self._is_loaded:
            watch.rows("scanned", rows, self._compare_days(), is_estimate=self._is_estimate)
        gained = self._day_rows or gained
        for field, (old, nulls) in sorted(counts.items()):
            if old is None or not earlier:
                watch.nulls(field, nulls, rows, is_judged=False)
                continue
            before = Share(earlier.time, round(old / earlier.rows, 4)) if earlier.rows else None
            # In a table that is appended to, one day's nulls would be lost among all the rows.
            if 0 <= nulls - old <= gained > 0:
                watch.nulls(field, nulls - old, gained, is_judged=is_judged, before=before)
            elif nulls != old or rows != earlier.rows:
                watch.nulls(field, nulls, rows, is_judged=is_judged, before=before)

    def _faults(self, field: Term, result: Term | None) -> Iterator[tuple[str, str]]:
        """What was expected of a field and what is there, if they differ. An open `result` says what was expected."""
        draft, base = self._draft, self._base
        expected = _text(draft, result, KGL.expected) if result else ""
        old_type = expected.partition(" of type ")[2] if result else _text(base, field, KGL.dataType)
        new_type, typed = _text(draft, field, KGL.dataType), f"a column of type {old_type or 'unknown'}"
        old_name, new_name = (_text(it, field, KGL.sourceName) or _text(it, field, KGL.name) for it in (base, draft))
        if expected.startswith("the name "):
            old_name = expected.removeprefix("the name ")
        if not draft.has(field, RDF.type, KGL.Field):
            yield expected or typed, "no such column"
        elif old_name and old_name != new_name:
            yield f"the name {old_name}", f"the name {new_name}"
        elif _breaks(old_type, new_type, is_declared=draft.has(field, KGL.nativeType)):
            yield typed, f"one of type {new_type}"

    def _compare_fields(self) -> None:
        draft, base, watch = self._draft, self._base, self._watch
        failing = watch.failing("schema")
        # A field whose nulls alone have changed is passed over, as nearly all are.
        doubted = {
            each
            for each in self._fields
            if any(quad in draft.removed for quad in draft.stored_about(each) if quad[1] in (KGL.dataType, KGL.name))
        }
        for field in sorted(doubted.union(filter(None, failing)).difference(draft.moved)):
            if not draft.has(field, RDF.type, KGL.Field):
                watch.drop("null_share", field)
                # A member goes with its holder, which is the one change.
                holders = (each for each in base.subjects(KGL.hasField, field) if each != self._table)
                if any(not draft.has(each, RDF.type, KGL.Field) for each in holders):
                    continue
            fault = next(self._faults(field, failing.get(field)), None)
            if not fault:
                watch.end("schema", field)
            elif field not in failing or fault[1] != _text(draft, failing[field], KGL.seen):
                watch.fail("schema", "breaking change", *fault, field)


def watch_scan(edit: Edit, before: View | None = None) -> None:
    """Call it once the scan or the upload is in the draft. A table that is new costs nothing.

    `before` is a quicker way to read the draft's base.
    """
    if edit.draft.base.has(p=KGL.path):
        changes, now = _Changes(edit.draft), measurements.now()
        for table in sorted(changes.tables):
            _TableScan(edit, before or edit.draft.base, table, changes, now).run()
