"""`layout check`: the signs of a swamp, each with the next step."""

from __future__ import annotations

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Literal, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.zones.members import SIGNS, Member, current, folder_of, left_out, members_of
from kglake.features.zones.path_patterns import Patterns
from kglake.features.zones.patterns import patterns_of
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.refs import ref_of, resolve
from kglake.sources.files.partitions import Keys, is_hidden
from kglake.store.store import Store
from kglake.store.terms import Term, literal, text_of
from kglake.store.vocabulary import EXTERNAL, KGL, RDF
from kglake.wording import count, size

_DAY = timedelta(days=1)
# Months differ in length by a tenth, and a job does not start on the second.
_JITTER, _MISSED = 0.15, 1.5
FindingKind: TypeAlias = Literal[
    "stray-file", "misnamed-folder", "tiny-files", "unpartitioned", "increment-gap", "late-increment", "schema-drift"
]
_SIGNS = (*SIGNS, KGL.Layout, KGL.zone, KGL.hasField, KGL.name, KGL.dataType, KGL.scanWarning, KGL.Directory)
_README = re.compile(r"/readme(?:\.\w+)?$", re.IGNORECASE)
_RESCAN = "or leave it out with `kglake ingest --exclude`"


def _gaps(times: Sequence[datetime], start: datetime | None) -> Iterator[tuple[datetime, datetime, int]]:
    """Where increments at a steady pace have missed a beat: the times on either side, and how many are missing.

    `times` are sorted and distinct. Only what follows the `start` counts, which is a snapshot.
    The pace is steady if half of the steps keep to it.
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


@dataclass(frozen=True)
class LayoutFinding:
    """A sign of a swamp at a `path`, and the `next_step` against it."""

    path: str
    kind: FindingKind
    message: str
    next_step: str


@dataclass(frozen=True)
class _Limits:
    tiny_size: int
    tiny_count: int
    large_size: int


def _unplaced(store: Store, patterns: Patterns, paths: dict[Term, str], files: set[Term]) -> Iterator[LayoutFinding]:
    """Of a folder that fits no pattern, only the folder is named. What people keep in their spaces is their own."""
    placed, folders = set(store.subjects(KGL.tablePath, None)), set(store.subjects(RDF.type, KGL.Directory))
    misnamed, every = set(), ", ".join(each.text for each in patterns.all)
    for resource in (files | folders) - placed:
        segments = (path := paths.get(resource, "@")).split("/")
        if path.startswith("@") or resource in EXTERNAL or is_hidden(segments) or store.has(resource, KGL.savepoint):
            continue
        tops = (segments[:depth] for depth in range(1, len(segments) + (resource in folders)))
        if top := next((top for top in tops if not any(each.leads_to(top) for each in patterns.all)), None):
            misnamed.add("/".join(top))
        elif resource in files:
            yield LayoutFinding(
                path, "stray-file", "It lies in no table.", f"Move it into a table's folder, {_RESCAN}."
            )
    for path in misnamed:
        *above, name = path.split("/")
        close = difflib.get_close_matches(name.lower(), patterns.folders, 1)
        if any(each.leads_to([*above, "raw"]) and not each.leads_to([*above, "x"]) for each in patterns.all):
            zone = patterns.folders[close[0]] if close else "ZONE"
            step = f"Rename it to {close[0] if close else 'a zone'}, or run `kglake layout add --alias {name}={zone}`."
            yield LayoutFinding(path, "misnamed-folder", "Its name is that of no zone.", step)
        else:
            step = f"Rename it to fit {every}, or add a pattern for it with `kglake layout add`."
            yield LayoutFinding(path, "misnamed-folder", "It fits no pattern.", step)


def _strays(table: str, paths: Sequence[str], step: str) -> Iterator[LayoutFinding]:
    for path in paths:
        yield LayoutFinding(path, "stray-file", f"It lies in {table}, and is no part of that table.", step)


def _inside(table: str, members: Sequence[Member], others: Sequence[str]) -> Iterator[LayoutFinding]:
    """What lies in a table's folder, and does not fit in there."""
    is_dated = any(each.kind == "snapshot" and not each.is_derived for each in members)
    step = "Name it as the table's other files are, such as increment-20250301.csv, or move it out."
    yield from _strays(table, [*others, *(each.path for each in members if is_dated and not each.load)], step)
    orders = Counter(tuple(key for key, _ in each.partitions) for each in members if each.partitions)
    usual = min(orders, key=lambda order: (-orders[order], order), default=())
    odd = set()
    for each in members:
        if each.partitions and tuple(key for key, _ in each.partitions) != usual:
            odd.add(each.path.rpartition("/")[0])
    for path in [*others, *(each.path for each in members if not each.load)] if usual else ():
        if "/" in (below := path[len(table) + 1 :]) and "=" not in below.partition("/")[0]:
            odd.add(f"{table}/{below.partition('/')[0]}")
    for path in odd:
        form = "/".join(f"{key}=VALUE" for key in usual)
        yield LayoutFinding(path, "misnamed-folder", f"The partitions of {table} are {form}.", "Rename it to match.")


def _sizes(table: str, now: Sequence[Member], limits: _Limits) -> Iterator[LayoutFinding]:
    tiny, total = sum(each.size < limits.tiny_size for each in now), sum(each.size for each in now)
    if tiny >= limits.tiny_count and 2 * tiny > len(now):
        step = "Have its job write fewer, larger files, or partition it more coarsely."
        if any(each.kind == "increment" for each in now):
            step = f"Merge them with `kglake compact {table} --key COLUMN`."
        message = f"{tiny:,} of its {count(len(now), 'file')} are under {size(limits.tiny_size)}."
        yield LayoutFinding(table, "tiny-files", message, step)
    if total > limits.large_size and not any(each.partitions for each in now):
        step = "Write it in KEY=VALUE folders, by a column that queries filter on, such as a date."
        yield LayoutFinding(table, "unpartitioned", f"It has {size(total)}, and no partitions.", step)


def _increments(store: Store, table: str, members: Sequence[Member]) -> Iterator[LayoutFinding]:
    """A snapshot from the source makes up for what is missing before it. One that was compacted does not."""
    scopes: defaultdict[Keys, list[Member]] = defaultdict(list)
    for each in members:
        scopes[each.scope] += [each] if each.kind == "increment" else []
    snapshots = [each for each in members if each.kind == "snapshot"]
    for scope, increments in scopes.items():
        over = [each for each in snapshots if scope[: len(each.scope)] == each.scope] if increments else []
        start = max((each.time for each in over if not each.is_derived), default=None)
        where = "".join(f"{key}={value}/" for key, value in scope)
        for early, late, missing in _gaps(sorted({each.time for each in increments}), start):
            message = f"{count(missing, 'increment')} missing between {early:%F %R} and {late:%F %R} UTC"
            step = "Fetch what is missing from the source system, or take a new full snapshot."
            yield LayoutFinding(table, "increment-gap", f"{message}{f' in {where}' * bool(where)}.", step)
    for each in left_out(store, members):
        message = "It came after the table was compacted past its time, so its rows are not in the table."
        step = "Take away the compacted snapshots from its time on, and compact again."
        yield LayoutFinding(each.path, "late-increment", message, step)


def _drift(store: Store, table: str, members: Sequence[Member]) -> Iterator[LayoutFinding]:
    """Between the files that are read side by side. An increment may add columns, and compaction takes those in."""
    step = "Write the odd files again with the table's columns and types."
    parts, folder = [each for each in current(members) if each.kind != "increment"], folder_of(store, table)
    if len(parts) < 2:
        return
    if folder and store.has(None, KGL.dataFileOf, folder):
        for warning in sorted(map(text_of, store.objects(folder, KGL.scanWarning))):
            if warning.startswith(("the parts differ", "no field is in every part")):
                yield LayoutFinding(table, "schema-drift", f"{warning[0].upper()}{warning[1:]}.", step)
        return
    schemas = {}
    for each in parts:
        fields = [Facts(store, field) for field in store.objects(each.iri, KGL.hasField)]
        schemas[each.path] = {it.get(KGL.name): it.get(KGL.dataType) for it in fields}
    names = Counter(name for schema in schemas.values() for name in schema)
    types = Counter(pair for schema in schemas.values() for pair in schema.items() if pair[1] != "unknown")
    usual, read = {name: kind for (name, kind), _ in reversed(types.most_common())}, sum(map(bool, schemas.values()))
    for path, schema in schemas.items():
        faults = [f"lacks {name!r}" for name, times in names.items() if name not in schema and 2 * times > read]
        faults += [f"adds {name!r}" for name in schema if 2 * names[name] <= read]
        faults += [
            f"has {name!r} as {kind} and not {usual[name]}"
            for name, kind in schema.items()
            if kind not in ("unknown", usual.get(name))
        ]
        if schema and faults:
            message = f"Against the rest of {table}, it {', '.join(sorted(faults)[:5])}."
            yield LayoutFinding(path, "schema-drift", message, step)


def _findings(store: Store, limits: _Limits) -> list[LayoutFinding]:
    paths = {s: text_of(o) for s, _, o, _ in store.match(p=KGL.path)}
    files, patterns = set(store.subjects(RDF.type, KGL.File)), patterns_of(store)
    found = list(_unplaced(store, patterns, paths, files)) if patterns.all else []
    placed = {s: text_of(o) for s, _, o, _ in store.match(p=KGL.tablePath)}
    scanned = {s: o for s, _, o, _ in store.match(p=KGL.dataFileOf)}
    lone = files.intersection(store.subjects(RDF.type, KGL.Table))
    tables = {placed.get(each) or paths.get(each) for each in lone.union(scanned.values())}.union(placed.values())
    for table in filter(None, tables):
        now = current(members := members_of(store, table))
        held, folder = {each.iri for each in members}, folder_of(store, table)
        others = [paths[it] for it in store.subjects(KGL.tablePath, literal(table)) if it in files and it not in held]
        others = [it for it in others if not is_hidden(it[len(table) + 1 :].split("/"))]
        if folder and store.has(folder, KGL.tableFormat):  # whose folders are its writer's business
            found += _strays(table, others, f"Move it out, {_RESCAN}.")
        else:
            found += _inside(table, members, others)
        found += [*_sizes(table, now, limits), *_increments(store, table, members), *_drift(store, table, members)]
    misnamed = tuple(f"{each.path}/" for each in found if each.kind == "misnamed-folder")
    kept = (
        it for it in found if it.kind != "stray-file" or not (it.path.startswith(misnamed) or _README.search(it.path))
    )
    return sorted(kept, key=astuple)


@operation("GET", "/layout/check")
def check_layout(
    session: Session,
    path: str = "",
    tiny_size: int = 10**6,
    tiny_count: int = 20,
    large_size: int = 10**9,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[LayoutFinding]:
    """List the signs of a swamp, by path: in all that you can see, or at and under a path.

    A table has too many tiny files if `tiny_count` or more, and most of all its files, are under `tiny_size` bytes.
    """
    check_limit(limit)
    if min(tiny_size, tiny_count, large_size) < 1:
        raise InvalidInputError("The sizes and the count must be 1 or more.")
    if cursor and not (cursor.isdecimal() and len(cursor) < 12):
        raise InvalidInputError("That is not a cursor of this list. Start again without it.")
    limits = _Limits(tiny_size, tiny_count, large_size)
    with session.read() as store:
        top = f"{ref_of(store, resolve(store, path))}/" if path.strip("/") else ""
        found = store.lists.get(("swamp", limits), _SIGNS, lambda: _findings(store, limits), is_costly=True)
    rest = [each for each in found if f"{each.path}/".startswith(top)]
    end = (start := int(cursor or 0)) + limit
    return Page(tuple(rest[start:end]), str(end) if len(rest) > end else None)
