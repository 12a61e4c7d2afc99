"""Batches of cells held in Arrow arrays: the fast twin of `cells.batch_of_cells`."""

from __future__ import annotations

from functools import cache, cached_property
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from kglake.sources.files.profiles.cells import CellBatch, TextValues
from kglake.sources.files.profiles.distinct import Batch
from kglake.sources.files.profiles.hashes import Hashes, hash_floats, hash_texts
from kglake.sources.files.profiles.samples import ValueSample
from kglake.sources.files.profiles.sensitive import SAMPLE_SIZE

WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
# Up to this many values, Python is done before Arrow has compiled a pattern.
_FEW = 400


def batch_of_array(cells: pa.Array, markers: frozenset[str]) -> CellBatch:
    """`cells` are strings without nulls or NULs."""
    counted = pc.value_counts(cells)
    values = pc.utf8_trim(counted.field("values"), WHITESPACE)
    found: dict[str, int] = {}
    is_marker = pc.is_in(values, _marker_array(markers))
    if is_marker.true_count:
        counts = counted.field("counts").filter(is_marker).to_pylist()
        for marker, count in zip(values.filter(is_marker).to_pylist(), counts, strict=True):
            found[marker] = found.get(marker, 0) + count
        values = values.filter(pc.invert(is_marker))
    filled = len(cells) - found.pop("", 0)
    first = (value.as_py() for value in values[:SAMPLE_SIZE])
    values = _composed(values)
    held = TextValues(set(values.to_pylist())) if len(values) <= _FEW else ArrowValues(values)
    return CellBatch(filled, found, held, first)


@cache
def _marker_array(markers: frozenset[str]) -> pa.Array:
    return pa.array(sorted(markers | {""}), pa.string())


def _composed(values: pa.Array) -> pa.Array:
    is_ascii = pc.string_is_ascii(values)
    if not is_ascii.false_count:
        return values
    others = [normalize("NFC", value) for value in values.filter(pc.invert(is_ascii)).to_pylist()]
    return pa.concat_arrays([values.filter(is_ascii), pa.array(others, pa.string())])


class ArrowValues:
    """Values in a string array. A pattern is tried on the first few, and then runs once over all, joined by NULs."""

    def __init__(self, values: pa.Array) -> None:
        self._values = values
        self._first = TextValues(set(values[:8].to_pylist()))

    @cached_property
    def _joined(self) -> pa.Array:
        return pc.binary_join(pa.ListArray.from_arrays([0, len(self._values)], self._values), "\0")

    def __len__(self) -> int:
        return len(self._values)

    def all_match(self, pattern: str) -> bool:
        if not self._first.all_match(pattern):
            return False
        return bool(pc.match_substring_regex(self._joined, rf"^(?:{pattern})(?:\x00(?:{pattern}))*$").true_count)

    def misfits(self, pattern: str, most: int) -> list[str]:
        if len(found := self._first.misfits(pattern, most)) == most:
            return found
        fits = pc.match_substring_regex(self._values, f"^(?:{pattern})$")
        return list(pc.unique(self._values.filter(pc.invert(fits)))[:most].to_pylist())

    def marks(self, candidates: str) -> set[str]:
        joined = self._joined[0].as_buffer().to_pybytes()
        return {mark for mark in candidates if mark.encode() in joined}

    @cached_property
    def _hashes(self) -> Hashes:
        return hash_texts(self._values)

    def texts(self) -> Batch:
        return self._hashes

    def offer(self, sample: ValueSample) -> None:
        sample.add_array(self._values, self._hashes)

    def plain_numbers(self) -> Batch:
        return hash_floats(self._values.cast(pa.float64()).to_numpy())

    def as_set(self) -> set[str]:
        return set(self._values.to_pylist())
