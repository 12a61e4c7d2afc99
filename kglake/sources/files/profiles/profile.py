"""The running summary of a table: what readers fill, and what the parts of a table merge into."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from kglake.sources.files.descriptions import DataType
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.limits import EXACT_DISTINCT, check_width, distinct_capacity
from kglake.sources.files.profiles.cells import CellBatch, Evidence
from kglake.sources.files.profiles.distinct import Distinct
from kglake.sources.files.profiles.samples import ValueSample
from kglake.sources.files.profiles.sensitive import Sample, Traits, personal_tags, suggest

# A name, and how many earlier siblings have it too.
Key = tuple[str, int]


@dataclass
class FieldProfile:
    """One field. A member is null in each of its parent's `records` in which it is not `filled`.

    `types` are those that the format declares. Text with no declared type leaves `evidence` instead.
    A table's root has the records themselves in `kept`, if the reader was asked to keep them.
    A footer tells no values, and may not tell the nulls. `field_id` is what Iceberg knows a stored column by.
    """

    filled: int = 0
    records: int = 0
    members: dict[Key, FieldProfile] = field(default_factory=dict)
    types: set[DataType] = field(default_factory=set)
    native_types: set[str] = field(default_factory=set)
    texts: Distinct = field(default_factory=Distinct)
    numbers: Distinct = field(default_factory=Distinct)
    evidence: Evidence | None = None
    sample: Sample = field(default_factory=Sample)
    values: ValueSample = field(default_factory=ValueSample)
    kept: Iterable[dict[Any, Any]] = ()
    knows_values: bool = True
    knows_nulls: bool = True
    field_id: int | None = None

    def member(self, key: Key) -> FieldProfile:
        if key not in self.members:
            self.members[key] = FieldProfile()
        return self.members[key]

    def add_cells(self, batch: CellBatch, capacity: int = EXACT_DISTINCT) -> None:
        if self.evidence is None:
            self.evidence = Evidence()
        self.filled += batch.filled
        self.evidence.add(batch, capacity)
        self.sample.add(batch.first)
        self.texts.capacity = capacity
        self.texts.add(batch.values.texts())
        batch.values.offer(self.values)

    def locate_strays(self, cells: Iterable[str], first_row: int | None) -> None:
        """Notes the rows of the strays that the last batch brought. Its `cells` are read only if it brought one."""
        assert self.evidence
        rows = self.evidence.stray_rows
        if new := (self.evidence.strays or set()) - rows.keys():
            rows |= dict.fromkeys(new)
            for number, cell in enumerate(cells if first_row else (), first_row or 0):
                if (cell := cell.strip()) in new:
                    rows[cell] = number
                    new.remove(cell)
                    if not new:
                        break

    def merge(self, other: FieldProfile) -> None:
        self.filled += other.filled
        self.records += other.records
        self.knows_values &= other.knows_values
        self.knows_nulls &= other.knows_nulls
        self.types |= other.types
        self.native_types |= other.native_types
        self.texts.merge(other.texts)
        self.numbers.merge(other.numbers)
        self.sample.merge(other.sample)
        self.values.merge(other.values)
        if other.evidence is not None:
            self.evidence = self.evidence or Evidence()
            self.evidence.merge(other.evidence)
        for key, member in other.members.items():
            self.member(key).merge(member)
        # Where one part's JSON keys are data, so are those of a part in which they did not look it.
        if "map" in self.types and not self.native_types:
            self.leave_out(list(self.members))
            self.types.discard("object")

    def leave_out(self, keys: list[Key]) -> None:
        """Drops members whose names are data. What they suggest, this field now does."""
        gone = FieldProfile(members={key: self.members.pop(key) for key in keys})
        self.sample.hold(tag for name, _ in keys for tag in personal_tags(name))
        for each in (gone, *gone.descendants()):
            for tags in suggest([member.traits(name) for (name, _), member in each.members.items()]):
                self.sample.hold(tags)

    def descendants(self) -> Iterator[FieldProfile]:
        for member in self.members.values():
            yield member
            yield from member.descendants()

    def traits(self, name: str, data_type: DataType = "unknown", distinct: int | None = None) -> Traits:
        return Traits(name, data_type, self.sample, distinct, is_unread=not (self.knows_values or self.sample.size))

    def suggested_tags(self) -> set[str]:
        """Those that the identifiers in the fields under this one give."""
        return {
            tag
            for (name, _), member in self.members.items()
            for tag in (*member.sample.tags(name), *member.suggested_tags())
        }

    def counters(self) -> Iterator[Distinct]:
        yield self.texts
        yield self.numbers
        if self.evidence is not None:
            yield from self.evidence.numbers.values()

    def release_values(self) -> None:
        """Frees the memory of values that a first batch left unhashed."""
        self.values.release_values()
        for counter in self.counters():
            counter.release_values()

    def share_capacity(self) -> None:
        """Divides the memory for distinct counts among the fields under this one."""
        fields = list(self.descendants())
        check_width(len(fields))
        capacity = distinct_capacity(len(fields))
        for member in fields:
            for counter in member.counters():
                counter.capacity = min(counter.capacity, capacity)


@dataclass
class TableProfile:
    """A table as read. Its rows are the `records` of `root`.

    One whose parts differ in dialect has none, and may still say that it `is_delimited`. Records that
    `are_spelled` hold only text, as XML does, and have its types and nulls told as those of cells are.
    """

    root: FieldProfile = field(default_factory=FieldProfile)
    dialect: Dialect | None = None
    sheet: str | None = None
    warnings: list[str] = field(default_factory=list)
    is_delimited: bool = False
    are_spelled: bool = False


def keys_of(names: Iterable[str]) -> list[Key]:
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys
