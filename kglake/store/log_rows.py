"""Finds what a commit says about a few subjects. A large commit is read once, and kept in small compressed parts."""

from __future__ import annotations

import threading
from collections.abc import Collection
from itertools import chain

import zstandard

from kglake.store.log import Log, Record
from kglake.store.patch import Patch
from kglake.store.terms import Term

# Of compressed rows: in one part, and in all that are kept.
_PART_BYTES, _MOST_BYTES = 2000, 64_000_000
_PARTS_A_HEAP, _PACKED_AT = 256, 1 << 17


class LogRows:
    def __init__(self, log: Log) -> None:
        self._log, self._guard = log, threading.Lock()
        self._kept: dict[int, tuple[int, list[bytes]]] = {}

    def about(self, subjects: Collection[Term], start: int, end: int) -> Patch:
        """Their part of the commit between two offsets."""
        parts, wanted = self._parts(start, end), {subject.encode() for subject in subjects}
        places = sorted({hash(each) % len(parts) for each in wanted})
        return _patch([row for at in places for row in _rows(parts[at]) if _subject(row) in wanted])

    def _parts(self, start: int, end: int) -> list[bytes]:
        with self._guard:
            if not (kept := self._kept.pop(start, None)):
                parts = _divided(next(self._log.records(start, end)))
                if len(parts) == 1:
                    return parts
                kept = sum(map(len, parts)), parts
                while self._kept and kept[0] + sum(size for size, _ in self._kept.values()) > _MOST_BYTES:
                    del self._kept[next(iter(self._kept))]
            self._kept[start] = kept
            return kept[1]


def _rows(part: bytes) -> list[bytes]:
    return zstandard.decompress(part).split(b"\n")[:-1]


def _patch(rows: list[bytes]) -> Patch:
    return Patch(*(b"".join(row[2:] + b"\n" for row in rows if row[:1] == side) for side in (b"D", b"A")))


def _subject(row: bytes) -> bytes:
    return row[2 : row.find(b" ", 2)]


def _divided(record: Record) -> list[bytes]:
    """A scan's rows are twenty times its record. So they are first dealt into a few heaps, which stay compressed."""
    count, compressor = 1 + len(record.body) // _PART_BYTES, zstandard.ZstdCompressor(1)

    def compress(rows: bytearray) -> bytes:
        return memoryview(compressor.compress(rows)).tobytes()  # the first takes as much memory as the rows did

    heaps = [(bytearray(), list[bytes]()) for _ in range(1 + count // _PARTS_A_HEAP)]
    for some in record.rows():
        for row in some:
            heaps[hash(_subject(row)) % count // _PARTS_A_HEAP][0].extend(row)
        for rows, packed in (heap for heap in heaps if len(heap[0]) > _PACKED_AT):
            packed.append(compress(rows))
            rows.clear()
    divided = list[bytes]()
    for rows, packed in heaps:
        parts = [bytearray() for _ in range(min(_PARTS_A_HEAP, count - len(divided)))]
        for text in chain(map(zstandard.decompress, packed), [bytes(rows)]):
            for row in text.splitlines(keepends=True):
                parts[hash(_subject(row)) % count - len(divided)] += row
        packed.clear()
        divided += map(compress, parts)
    return divided
