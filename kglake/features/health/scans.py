"""Watches the tables that a scan or an upload changes, by comparing its draft with the catalog."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from functools import cached_property

from kglake.features.health import measurements
from kglake.features.health.breaks import breaks
from kglake.features.health.changes import Before, Changes
from kglake.features.health.editions import watch_edition
from kglake.features.health.measurements import measure, noon, seconds
from kglake.features.health.past import KEPT_LOADS, Oddity, Share
from kglake.features.health.ranges import ENOUGH_LOADS, HOUR, LEAST_GAIN, Load, gains
from kglake.features.health.watches import Watch
from kglake.kernel.operation import Edit
from kglake.model.tables import fields_of
from kglake.sources.files.days import days_in
from kglake.sources.files.descriptions import NewestParts
from kglake.store.history import commit_time
from kglake.store.plan_edges import table_of
from kglake.store.remains import a_reader
from kglake.store.terms import EMPTY, Term, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, DQV, EXTERNAL, HISTORY_GRAPH, KGL, RDF

_NOT_IN_NEWEST = "no such column in its newest file"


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
    return next((noon(each) for each in days_in(path, len(folder))), None)


class _TableScan:
    def __init__(
        self, edit: Edit, before: View, table: Term, changes: Changes, now: float, newest: NewestParts | None
    ) -> None:
        self._draft, self._base, self._table, self._now = edit.draft, Before(edit.draft), table, now
        self._parts, self._fields = changes.parts.get(table, set()), changes.fields.get(table, set())
        self._is_loaded, self._watch = table in changes.loaded, Watch(edit, table, now)
        self._day_rows, self._tree, self._edit, self._newest = 0, before, edit, newest
        self._is_estimate = edit.draft.has(table, KGL.rowCountIsEstimate)

    def run(self) -> None:
        draft, table, watch = self._draft, self._table, self._watch
        if not draft.has(table, RDF.type, KGL.Table):
            self._lose_table()
            return
        if watch.is_new or not watch.past.seen:
            self._start()
        if self._is_loaded and self._is_reread:
            self._correct()
        self._is_loaded = self._is_loaded and not self._is_upkeep()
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
        if self._is_loaded and not self._is_reread and not draft.has(table, KGL.scanError):
            watch_edition(self._edit, table, _text(draft, table, KGL.path), self._now, is_new=False)

    def _is_same(self, file: Term, *predicates: Term) -> bool:
        return all(self._base.objects(file, each) == self._draft.objects(file, each) for each in predicates)

    @cached_property
    def _sources(self) -> Collection[Term]:
        """The files that may have changed it: its own, its parts, or its workbook."""
        base, table = self._base, self._table
        if base.has(table, DCT.modified):
            return [table]
        return self._parts or [each for each in base.objects(table, DCT.isPartOf) if base.has(each, DCT.modified)]

    @cached_property
    def _is_reread(self) -> bool:
        """Whether its files hold what they held. Then what differs comes from other options, or a newer kglake."""
        base, table = self._base, self._table
        if base.has(table, KGL.qualifiedName) or not self._is_same(table, KGL.logDigest):
            return False
        if not self._sources:
            return not self._newest and self._draft.has(None, KGL.dataFileOf, table)
        by_stamp = DCAT.byteSize, KGL.etag, DCT.modified
        return all(
            self._is_same(each, KGL.dataFileOf, *((KGL.sha256,) if base.has(each, KGL.sha256) else by_stamp))
            for each in self._sources
        )

    def _is_upkeep(self) -> bool:
        """Whether a growing Delta or Iceberg table has the same rows in other files, or with other columns."""
        draft, table, loads = self._draft, self._table, self._watch.past.loads.get("scanned")
        if not (loads and loads[-1].rows == _number(draft, table, KGL.rowCount) and draft.has(table, KGL.tableFormat)):
            return False
        is_rewritten = any(not draft.has(each, KGL.dataFileOf, table) for each in self._parts)
        return (is_rewritten or not self._is_same(table, KGL.hasField)) and bool(gains(loads))

    def _correct(self) -> None:
        """A new count of the same rows replaces the old one, unless that was found odd and may now be mended."""
        loads, rows = self._watch.past.loads.get("scanned"), _number(self._draft, self._table, KGL.rowCount)
        if self._watch.failing("row_count"):
            return
        if loads and rows is not None:
            loads[-1] = loads[-1]._replace(rows=rows)
        if all(self._is_same(each, DCT.modified, KGL.etag) for each in self._sources):
            self._is_loaded = False
            self._compare_days()

    def _lose_table(self) -> None:
        """That is a fault if its file is still there without rows and columns, or if something is made from it."""
        draft, base, table, watch = self._draft, self._base, self._table, self._watch
        fields = base.objects(table, KGL.hasField)
        has_heirs = draft.has(table, KGL.dataFileOf) or any(
            each in draft.moved or draft.has(each, RDF.type, KGL.Field) for each in fields
        )
        watch.drop()
        if not has_heirs and draft.has(table, RDF.type, KGL.File):
            if not self._is_reread:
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
        """A first scan stores only a measurement, so what it found becomes the first load now."""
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
            if not self._draft.has(None, DQV.computedOn, table, measurements.GRAPH):  # as in a home of format 1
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

    def _appended(self, rows: int) -> int:
        """The rows that a Delta or Iceberg table has gained, if this scan finds nothing but new files in it."""
        draft, base, table = self._draft, self._base, self._table
        if not draft.has(table, KGL.tableFormat) or any(base.has(each, KGL.dataFileOf, table) for each in self._parts):
            return 0
        new = sum(_number(draft, each, KGL.rowCount) or 0 for each in self._parts)
        return new if rows - new == _number(base, table, KGL.rowCount) else 0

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
        counts = {each: pair for each, pair in counts.items() if each not in self._lacking}
        gained = rows - earlier.rows if counts and earlier and gains(loads) else 0
        if self._is_loaded:
            watch.rows("scanned", rows, self._compare_days(), is_estimate=self._is_estimate)
        appended = self._appended(rows) if counts else 0
        gained = self._day_rows or gained or (appended if appended >= LEAST_GAIN else 0)
        for field, (old, nulls) in sorted(counts.items()):
            if old is None or not earlier:
                watch.nulls(field, nulls, rows, is_judged=False)
                continue
            before = Share(earlier.time, round(old / earlier.rows, 4)) if earlier.rows else None
            # Writers fill a column that an append lacks with nulls. Like a lost column, that needs no history.
            if nulls - old == appended >= ENOUGH_LOADS and (not old or field in failing):
                watch.nulls(field, appended, appended, is_judged=True, before=before)
            # In a table that is appended to, one day's nulls would be lost among all the rows.
            elif 0 <= nulls - old <= gained > 0 and not self._is_reread:
                watch.nulls(field, nulls - old, gained, is_judged=is_judged, before=before)
            elif nulls != old or rows != earlier.rows:
                is_doubted = field in failing or (nulls * earlier.rows > old * rows and not self._is_reread)
                watch.nulls(field, nulls, rows, is_judged=is_judged and is_doubted, before=before)

    @cached_property
    def _lacking(self) -> dict[Term, bool]:
        """The fields that its newest files lack, and whether the files before had each."""
        if not (self._newest and self._newest.lacking):
            return {}
        names = {each.iri: each.source_name for each in fields_of(self._draft, self._table)}
        return {field: name in self._newest.lost for field, name in names.items() if name in self._newest.lacking}

    def _is_undone_rename(self, field: Term) -> bool:
        """Whether it has gone, and a column that was missing is back in its place."""
        place = self._base.object(field, KGL.position)
        back = (each for each in filter(None, self._watch.failing("schema")) if not self._base.has(each, KGL.name))
        return not self._draft.has(field, KGL.name) and any(
            self._draft.object(it, KGL.position) == place for it in back
        )

    def _faults(self, field: Term, result: Term | None) -> Iterator[tuple[str, str]]:
        """What was expected of a field and what is there, if they differ. An open `result` says what was expected."""
        draft, base = self._draft, self._base
        expected = _text(draft, result, KGL.expected) if result else ""
        old_type = expected.partition(" of type ")[2] if result else _text(base, field, KGL.dataType)
        new_type, typed = (
            _text(draft, field, KGL.dataType),
            f"a column of type {old_type or _text(draft, field, KGL.dataType) or 'unknown'}",
        )
        old_name, new_name = (_text(it, field, KGL.sourceName) or _text(it, field, KGL.name) for it in (base, draft))
        is_of_parts = not draft.has(self._table, RDF.type, KGL.File)
        if expected.startswith("the name "):
            old_name = expected.removeprefix("the name ")
        if not draft.has(field, RDF.type, KGL.Field):
            yield expected or typed, "no such column"
        elif old_name and old_name != new_name:
            yield f"the name {old_name}", f"the name {new_name}"
        elif field in self._lacking and (result or self._lacking[field]):
            yield typed, _NOT_IN_NEWEST
        elif result and not self._newest and is_of_parts and _text(draft, result, KGL.seen) == _NOT_IN_NEWEST:
            yield typed, _NOT_IN_NEWEST  # this scan tells nothing of the newest file
        elif breaks(old_type, new_type, is_declared=draft.has(field, KGL.nativeType)):
            yield typed, f"one of type {new_type}"

    def _lost(self) -> list[Term]:
        """When a lost column comes back, one that only stood in for it goes again, which breaks nothing."""
        rows = _number(self._base, self._table, KGL.rowCount) or 0
        back = [each for each in filter(None, self._watch.failing("schema")) if each not in self._lacking]
        gap = max((_number(self._base, each, KGL.nullCount) or 0 for each in back), default=-1)
        lost = (each for each, is_lost in self._lacking.items() if is_lost)
        return [each for each in lost if rows - (_number(self._base, each, KGL.nullCount) or 0) > gap]

    def _compare_fields(self) -> None:
        draft, base, watch = self._draft, self._base, self._watch
        failing = watch.failing("schema")
        # A field whose nulls alone have changed is passed over, as nearly all are.
        doubted = {
            each
            for each in self._fields
            if any(quad in draft.removed for quad in draft.stored_about(each) if quad[1] in (KGL.dataType, KGL.name))
        }
        doubted = (
            set() if self._is_reread else {*(it for it in doubted if not self._is_undone_rename(it)), *self._lost()}
        )
        for field in filter(None, watch.failing("null_share")):
            if field in self._lacking or not (field in draft.moved or draft.has(field, RDF.type, KGL.Field)):
                watch.drop("null_share", field)
        for field in sorted(doubted.union(filter(None, failing)).difference(draft.moved)):
            if not draft.has(field, RDF.type, KGL.Field):
                # A member goes with its holder, which is the one change.
                holders = (each for each in base.subjects(KGL.hasField, field) if each != self._table)
                if any(not draft.has(each, RDF.type, KGL.Field) for each in holders):
                    continue
            fault = next(self._faults(field, failing.get(field)), None)
            if not fault:
                watch.end("schema", field)
            elif field not in failing or fault[1] != _text(draft, failing[field], KGL.seen):
                watch.fail("schema", "breaking change", *fault, field)


def _watch_new_tables(edit: Edit, now: float) -> None:
    """Each gets a measurement, and no more until it changes. That keeps a first scan quick."""
    draft, facts = (
        edit.draft,
        {each: dict[Term, Term]() for each in (KGL.rowCount, KGL.path, DCT.modified, KGL.dataFileOf)},
    )
    new = []
    for s, p, o, g in draft.added:
        if p in facts and not g:
            facts[p][s] = o
        elif o == KGL.Table and p == RDF.type and not g and s not in EXTERNAL:
            new.append(s)
    written = dict[Term, float]()
    for file, stamp in facts[DCT.modified].items():
        if isinstance(time := value_of(stamp), datetime):
            table = facts[KGL.dataFileOf].get(file, file)
            written[table] = max(seconds(time), written.get(table, 0))
    for path, table in sorted((text_of(facts[KGL.path].get(each, EMPTY)), each) for each in new):
        if not draft.stored_about(table):
            if type(rows := value_of(facts[KGL.rowCount].get(table, EMPTY))) is int:
                measure(draft, table, "row_count", min(now, written.get(table, now)), rows)
            watch_edition(edit, table, path, now, is_new=True)


def watch_reunion(edit: Edit, resource: Term, old_name: str) -> None:
    """A table or a field that was found gone lives on after all. A column's new name still breaks its readers."""
    draft, table = edit.draft, table_of(edit.draft, resource)
    watch, field = Watch(edit, table, measurements.now()), None if resource == table else resource
    if field not in watch.failing("schema"):
        return
    if field and old_name != (name := _text(draft, field, KGL.sourceName) or _text(draft, field, KGL.name)):
        watch.fail("schema", "breaking change", f"the name {old_name}", f"the name {name}", field)
    else:
        watch.end("schema", field)


def watch_scan(edit: Edit, before: View | None = None, newest: Mapping[Term, NewestParts] | None = None) -> None:
    """Call it once the scan or the upload is in the draft.

    `before` is a quicker way to read the draft's base. `newest` is what the scan says of tables with several files.
    """
    now, newest = measurements.now(), newest or {}
    if edit.draft.base.has(p=KGL.path):
        changes = Changes(edit.draft)
        for table in sorted(
            changes.tables.union(each for each in newest if newest[each].lost or edit.draft.base.has(each))
        ):
            _TableScan(edit, before or edit.draft.base, table, changes, now, newest.get(table)).run()
    _watch_new_tables(edit, now)
