"""Delimited text through Arrow: parses a regular stretch or declines it, and batches its cells.

`batch_of_array` is the fast twin of `cells.batch_of_cells`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kglake.sources.files.dialects.rows import Row
from kglake.sources.files.dialects.separators import Syntax
from kglake.sources.files.profiles.cells import CellBatch, TextValues
from kglake.sources.files.profiles.distinct import Batch
from kglake.sources.files.profiles.hashes import Hashes, hash_floats, hash_texts, pack
from kglake.sources.files.profiles.samples import ValueSample
from kglake.sources.files.profiles.sensitive import SAMPLE_SIZE

_END = "\ufdd0"
_MAX_LINES_BACK = 1000
_MAX_UNEVEN_ROWS = 10_000
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
# Up to this many values, Python is done before Arrow has compiled a pattern.
_FEW = 400
_PROBED, _VARIED_SHARE = 2000, 0.95


@dataclass(frozen=True)
class Block:
    """The rows in the first `chars` characters of a text. `columns` leave out blank rows."""

    chars: int
    columns: list[pa.Array]
    uneven_rows: list[Row]


def parse_block(text: str, limit: int, syntax: Syntax, width: int, *, lenient: bool) -> Block | None:
    """The whole rows within `text[:limit]`, which starts at the start of a row.

    Unless `lenient`, a row that does not have `width` cells is a reason to decline.
    """
    if syntax.padded or syntax.escape or not (syntax.delimiter + (syntax.quote or "")).isascii():
        return None
    # Arrow would drop a byte-order mark at the start, where Python keeps it.
    if "\0" in text or text.startswith("\ufeff"):
        return None
    line_end = "\n" if "\n" in text else "\r"
    end = text.rfind(line_end, 0, limit) + 1
    # Counting quotes finds the end of a row, unless some quotes are plain text.
    for cut in dict.fromkeys((_outside_quotes(text, end, line_end, syntax.quote), end)):
        if cut and (block := _parse(text[:cut], syntax, width, _MAX_UNEVEN_ROWS if lenient else 0)):
            return block
    return None


def _outside_quotes(text: str, end: int, line_end: str, quote: str | None) -> int:
    """The last line end up to `end` that follows an even number of quotes, or 0."""
    if quote is None or text.count(quote, 0, end) % 2 == 0:
        return end
    for _ in range(_MAX_LINES_BACK):
        start = text.rfind(line_end, 0, max(0, end - 1)) + 1
        if text.count(quote, start, end) % 2:
            return start
        end = start
    return 0


def _parse(text: str, syntax: Syntax, width: int, most_uneven: int) -> Block | None:
    uneven: list[str] = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row.text)
        return "skip" if len(uneven) <= most_uneven else "error"

    # A last row of our own comes back whole only if the text does not end inside a quoted cell.
    data = text.encode() + (_END + syntax.delimiter * (width - 1) + "\n").encode()
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=syntax.delimiter,
                quote_char=syntax.quote or False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if not len(table) or table.column(0)[-1].as_py() != _END:
        return None
    columns = [column.chunk(0)[:-1] for column in table.combine_chunks().columns]
    return Block(len(text), without_blank_rows(columns), list(syntax.reader(uneven)))


def without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    blank = None
    for column in columns:
        empty = pc.equal(pc.utf8_ltrim(column, WHITESPACE), _array([""])[0])
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return columns
    return [column.filter(pc.invert(blank)) for column in columns]


def has_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def batch_of_array(cells: pa.Array, markers: frozenset[str]) -> CellBatch:
    """`cells` are strings without nulls or NULs."""
    # Dropping repeats takes longer than the rest, so it is left out where the first cells have hardly any.
    is_varied = len(pc.unique(cells[:_PROBED])) > _PROBED * _VARIED_SHARE
    counted = None if is_varied else pc.value_counts(cells)
    values = pc.utf8_trim(cells if counted is None else counted.field("values"), WHITESPACE)
    found: dict[str, int] = {}
    is_marker = pc.is_in(values, _marker_array(markers))
    if is_marker.true_count:
        marked = values.filter(is_marker)
        if counted is None:
            marked, counts = pc.value_counts(marked).flatten()
        else:
            counts = counted.field("counts").filter(is_marker)
        for marker, count in zip(marked.to_pylist(), counts.to_pylist(), strict=True):
            found[marker] = found.get(marker, 0) + count
        values = values.filter(pc.invert(is_marker))
    filled = len(cells) - found.pop("", 0)
    first = (value.as_py() for value in (pc.unique(values[:_PROBED]) if is_varied else values)[:SAMPLE_SIZE])
    values = _composed(values)
    held = TextValues(set(values.to_pylist())) if len(values) <= _FEW else ArrowValues(values)
    return CellBatch(filled, found, held, first)


@cache
def _marker_array(markers: frozenset[str]) -> pa.Array:
    return _array(sorted(markers | {""}))


def _array(texts: Sequence[str]) -> pa.Array:
    """`pa.array` and `pa.scalar` import pandas where that is installed, which takes 0.4 s."""
    data, offsets = pack(texts)
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    )


def _composed(values: pa.Array) -> pa.Array:
    if values.buffers()[2] is None or np.frombuffer(values.buffers()[2], np.uint8).max(initial=0) < 128:
        return values
    is_ascii = pc.string_is_ascii(values)
    others = [normalize("NFC", value) for value in values.filter(pc.invert(is_ascii)).to_pylist()]
    return pa.concat_arrays([values.filter(is_ascii), _array(others)])


class ArrowValues:
    """Values in a string array. A pattern is tried on the first few, and then runs once over all, joined by NULs."""

    def __init__(self, values: pa.Array) -> None:
        self._values = values
        self._first = TextValues(set(values[:8].to_pylist()))

    @cached_property
    def _joined(self) -> pa.Array:
        ends = pa.Array.from_buffers(pa.int32(), 2, [None, pa.py_buffer(np.array([0, len(self._values)], np.int32))])
        return pc.binary_join(pa.ListArray.from_arrays(ends, self._values), _array(["\0"])[0])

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
        return hash_floats(np.asarray(np.from_dlpack(self._values.cast(pa.float64())), np.float64))

    def as_set(self) -> set[str]:
        return set(self._values.to_pylist())
