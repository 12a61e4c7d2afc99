"""The files that a table is made of, and those that hold its rows at a time or in some of its partitions."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from kglake.errors import InvalidInputError
from kglake.model.facts import Facts
from kglake.model.refs import ref_of, resolve
from kglake.sources.files.partitions import EARLIEST, Standing, in_force, is_data_name, is_hidden, standing_of
from kglake.store.marks import Asserted
from kglake.store.store import Store
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, KGL, PROV, RDF

# Every triple that a table's members depend on holds one of these.
SIGNS = (
    KGL.path, KGL.tablePath, KGL.dataFileOf, KGL.Table, KGL.File, KGL.rowCount, KGL.scanError, DCAT.byteSize,
    DCT.modified, DCAT.downloadURL, PROV.wasDerivedFrom, KGL.tableFormat,
)  # fmt: skip
_CONDITION = re.compile(r"([^=<>!]+)(<=|>=|!=|==?|<|>)(.*)", re.DOTALL)
_RANGES: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Member(Standing):
    """One that `is_derived` was made from other files, as by compaction."""

    iri: Term
    size: int
    rows: int | None
    modified: datetime | None
    url: str | None
    error: str | None
    is_derived: bool


def in_utc(time: datetime) -> datetime:
    """A time without an offset is in UTC, as those in paths are."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise InvalidInputError(f"The time {time} is too far away.") from None


def table_path(view: View, resource: Term) -> str | None:
    """Of the table that the resource is or lies in: by a pattern, or else as a scan found it."""
    if found := view.object(resource, KGL.tablePath):
        return text_of(found)
    table = view.object(resource, KGL.dataFileOf) or resource
    is_table = view.has(table, RDF.type, KGL.Table) and view.has(table, KGL.path)
    return (
        ref_of(view, table) if is_table and (view.has(table, KGL.location) or view.has(table, DCAT.byteSize)) else None
    )


def resolve_table(view: View, ref: str) -> str:
    # The folder of a table in a space is no resource.
    if view.has(None, KGL.tablePath, literal(ref.strip("/"))):
        return ref.strip("/")
    resource = resolve(view, ref)
    if (path := table_path(view, resource)) is None:
        raise InvalidInputError(
            f"{ref_of(view, resource)} is not a table with files. `kglake layout tables` lists those that the patterns "
            "find, and `kglake layout add` adds a pattern."
        )
    return path


def folder_of(view: View, path: str) -> Term | None:
    return min(view.subjects(KGL.path, literal(path)), default=None)


def members_of(store: Store, path: str) -> Sequence[Member]:
    """Oldest first. Where a scan has found the table's data files, another file counts only if its name dates it."""

    def find() -> list[Member]:
        folder = folder_of(store, path)
        scanned = set(store.subjects(KGL.dataFileOf, folder)) if folder else set()
        log, found = folder and store.object(folder, KGL.tableFormat), []
        placed = () if log else store.subjects(KGL.tablePath, literal(path))
        for file in scanned.union(placed, [folder] if folder else ()):
            facts = Facts(store, file)
            if KGL.File in facts.values[RDF.type]:
                member = _member(store, file, facts, path, text_of(log) if log else None)
                below = member.path[len(path) + 1 :].split("/")
                is_data = (KGL.Table in facts.values[RDF.type] or is_data_name(below[-1])) and not is_hidden(below)
                if file in scanned or file == folder or (is_data and (member.load or not scanned)):
                    found.append(member)
        return sorted(found, key=lambda each: each.order)

    return store.lists.get(("members", path), SIGNS, find)


def _member(view: View, file: Term, facts: Facts, table: str, log_format: str | None) -> Member:
    modified = facts.get(DCT.modified, datetime)
    return Member(
        **vars(standing_of(table, facts.get(KGL.path) or "", log_format)),
        iri=file,
        size=facts.get(DCAT.byteSize, int) or 0,
        rows=facts.get(KGL.rowCount, int),
        modified=modified and in_utc(modified),
        url=facts.get(DCAT.downloadURL),
        error=facts.get(KGL.scanError),
        is_derived=bool(facts.values[PROV.wasDerivedFrom]) and Asserted(view).has(file, PROV.wasDerivedFrom),
    )


def current(members: Sequence[Member], as_of: datetime | None = None) -> list[Member]:
    """Those in force, now or then. In a table without loads, each counts from when it was written."""
    if as_of and any(each.load for each in members):
        members = [each for each in members if each.time <= as_of]
    elif as_of:
        members = [each for each in members if (each.modified or EARLIEST) <= as_of]
    return in_force(members)


def left_out(view: View, members: Sequence[Member]) -> list[Member]:
    """Those that only a compacted snapshot supersedes, and that none holds: they came after it was made."""
    made = [each for each in members if each.kind == "snapshot" and each.is_derived]
    if not made:
        return []
    held = {source for each in made for source in Asserted(view).objects(each.iri, PROV.wasDerivedFrom)}
    held.update(each.iri for each in in_force(members))
    own = [each for each in members if not (each.kind == "snapshot" and each.is_derived)]
    return [each for each in in_force(own) if each.iri not in held]


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?", text):
        raise ValueError(text)
    return Decimal(text)


def _time(text: str) -> datetime:
    """A year or a month is its first day."""
    return in_utc(datetime.fromisoformat(f"{text}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text))


def _type_of(values: Collection[str]) -> tuple[str, Callable[[str], Any]]:
    """The first that reads them all."""
    for name, read in (("number", _number), ("time such as 2025-03-01", _time)):
        try:
            if [read(value) for value in values]:
                return name, read
        except ValueError:
            continue
    return "text", str


def _fitting(key: str, values: set[str | None], conditions: list[tuple[str, str]]) -> set[str | None]:
    name, read = _type_of([value for value in values if value])
    typed = {value: read(value) if value else None for value in values}
    fitting, equal = set(values), set[str | None]()
    for sign, text in conditions:
        try:
            wanted = read(text) if text or sign in _RANGES else None
        except ValueError:
            raise InvalidInputError(f"Compare {key} with a {name}, not with {text[:80]!r}.") from None
        # Where both 007 and 7 are there, they are codes and not the same.
        same = {text} if text and text in values else {value for value in values if typed[value] == wanted}
        if sign in _RANGES:
            fitting &= {value for value in values if value and _RANGES[sign](typed[value], wanted)}
        elif sign == "!=":
            fitting -= same
        else:
            equal |= same
    return fitting & equal if any(sign[0] == "=" for sign, _ in conditions) else fitting


def keys_of(members: Sequence[Member]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for each in members for key, _ in each.partitions))


def partition_test(members: Sequence[Member], where: Sequence[str]) -> Callable[[Member], bool]:
    """All conditions must hold, but of several `=` on one key any may. A file that lacks a key may hold any value."""
    conditions, keys = defaultdict(list), keys_of(members)
    for condition in where:
        if not (found := _CONDITION.fullmatch(condition)):
            raise InvalidInputError(
                f"{condition[:80]!r} is not a condition. Write KEY=VALUE, or use one of != < <= > >=."
            )
        if (key := found[1].strip()) not in keys:
            known = f"Its keys are: {', '.join(keys)}." if keys else "It has no partitions."
            raise InvalidInputError(f"The table has no partition key {key[:80]!r}. {known}")
        conditions[key].append((found[2], found[3].strip()))
    fitting = {
        key: _fitting(key, {value for each in members for name, value in each.partitions if name == key}, said)
        for key, said in conditions.items()
    }
    return lambda member: all(key not in fitting or value in fitting[key] for key, value in member.partitions)
