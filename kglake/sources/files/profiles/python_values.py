"""Profiles records that are Python values, as the JSON, XML and Avro readers give them."""

from __future__ import annotations

from collections import defaultdict
from decimal import Decimal
from typing import Any

from kglake.errors import LimitError
from kglake.sources.files.descriptions import DataType
from kglake.sources.files.limits import MAX_JSON_FIELDS, check_depth
from kglake.sources.files.profiles.cells import CellBatch, Evidence, TextValues, batch_of_cells
from kglake.sources.files.profiles.profile import FieldProfile
from kglake.sources.files.profiles.samples import is_key_name
from kglake.sources.files.profiles.spellings import TEMPORAL_READINGS
from kglake.sources.files.spools import KeptRows

_EXACT_IN_FLOAT = 1 << 53
_JSON_TYPES: dict[type, DataType] = {bool: "boolean", int: "integer", float: "number", dict: "object", list: "array"}


class RecordProfiler:
    """Adds batches of records to `root`. With `declared`, the fields and their types are already there.

    With `null_markers`, all values are text, whose types and nulls are told by their spelling.
    """

    def __init__(
        self,
        root: FieldProfile,
        *,
        declared: bool = False,
        keep: bool = False,
        null_markers: frozenset[str] | None = None,
    ) -> None:
        self._null_markers = null_markers
        self.root = root
        self._kept: KeptRows[dict[str, Any]] | None = None
        if keep:
            root.kept = self._kept = KeptRows()
        self._declared = declared
        self._fields = 0

    def add(self, records: list[Any]) -> None:
        """A record that is no object is the one field `value`."""
        if self.root.records:
            # Only the latest batch may be held as values, or rare keys would each keep one alive.
            for member in self.root.descendants():
                member.release_values()
        records = [r if type(r) is dict else {"value": r} for r in records]
        if self._kept is not None:
            self._kept.extend(records)
        self._add_members(self.root, records, 1)
        self.root.share_capacity()

    def _add_members(self, parent: FieldProfile, records: list[dict[str, Any]], depth: int) -> None:
        parent.records += len(records)
        columns: defaultdict[str, list[Any]] = defaultdict(list)
        for record in records:
            for name, value in record.items():
                columns[name].append(value)
        for name, values in columns.items():
            if (name, 0) not in parent.members:
                if self._declared:
                    continue
                self._count_field()
            self._add_values(member := parent.member((name, 0)), values, depth)
            if is_key_name(name):
                member.values.add({str(value) for value in values if type(value) is int})

    def _count_field(self) -> None:
        self._fields += 1
        if self._fields > MAX_JSON_FIELDS:
            raise LimitError(
                f"the records have more than {MAX_JSON_FIELDS:,} different keys, which is the limit; "
                "if the keys are identifiers, store them as values"
            )

    def _add_values(self, profile: FieldProfile, values: list[Any], depth: int) -> None:
        check_depth(depth)
        _sample(profile, values)
        kinds = set(map(type, values))
        for kind in sorted(kinds - {type(None)}, key=lambda kind: kind.__name__):
            group: list[Any] = values if len(kinds) == 1 else [value for value in values if type(value) is kind]
            if kind is str and self._null_markers is not None:
                profile.add_cells(batch_of_cells(group, self._null_markers), profile.texts.capacity)
                continue
            profile.filled += len(group)
            if not self._declared and kind is not str:
                profile.types.add(_JSON_TYPES[kind])
            if kind is dict:
                self._add_members(profile, group, depth + 1)
            elif kind is list:
                self._add_items(profile, group, depth + 1)
            elif kind is str:
                self._add_texts(profile, group)
            elif kind is int or kind is float:
                _add_numbers(profile, set(group))
            else:
                profile.texts.add({f"\0{value}" for value in set(group)})

    def _add_items(self, profile: FieldProfile, lists: list[list[Any]], depth: int) -> None:
        check_depth(depth)
        items = [item for items in lists for item in items]
        _sample(profile, items)
        if records := [item for item in items if type(item) is dict]:
            self._add_members(profile, records, depth)
        if nested := [item for item in items if type(item) is list]:
            self._add_items(profile, nested, depth + 1)

    def _add_texts(self, profile: FieldProfile, texts: list[str]) -> None:
        values = set(texts)
        profile.texts.add(values)
        profile.values.add(values)
        if self._declared:
            return
        # JSON has no dates, so strings may be those. A quoted number is a string by its writer's choice.
        if profile.evidence is None:
            profile.evidence = Evidence(set(TEMPORAL_READINGS), strays=None)
        profile.evidence.add(CellBatch(len(texts), {}, TextValues(values)), profile.texts.capacity)


def _sample(profile: FieldProfile, values: list[Any]) -> None:
    profile.sample.add(str(value) for value in values if type(value) in (str, int, float, Decimal))


def _add_numbers(profile: FieldProfile, numbers: set[Any]) -> None:
    # NaN fails both comparisons, and so is counted once, by its spelling.
    exact = {number for number in numbers if -_EXACT_IN_FLOAT < number < _EXACT_IN_FLOAT}
    profile.numbers.add(exact)
    if len(exact) < len(numbers):
        profile.texts.add({f"\0{number}" for number in numbers - exact})
