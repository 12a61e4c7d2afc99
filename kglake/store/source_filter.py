"""Tells, without a lookup, that the store has nothing about a source's resources, or no lineage between them.

Oxigraph keeps no Bloom filter on its quads, so finding nothing costs as much as finding something, and more as the
store grows. A source's first scan asks that about each table and field, and its first lineage about each edge.

The filter is a file in the store's folder. Each source's name is hashed to one byte, whose bits say that a quad named
one of the source's resources, and which predicates of lineage came in the same patch. A bit is on disk before its patch
is applied and is never cleared, so a clear bit is always right. Only an empty store can be given a filter.
"""

from __future__ import annotations

import re
import zlib
from pathlib import Path

from kglake.store.durable import replace_file
from kglake.store.hot_edges import LINEAGE
from kglake.store.patch import pieces_of
from kglake.store.terms import Term
from kglake.store.vocabulary import PROV

FILE_NAME = "sources.filter"
_SLOTS, _PIECE_BYTES = 1 << 14, 1 << 20
# The file depends on these bits, so a change to them needs another file name.
_NAMED = 1
_BITS: dict[Term | None, int] = {p: 2 << place for place, p in enumerate((*LINEAGE, PROV.wasDerivedFrom))}
_PREFIX = b"<urn:kglake:resource:"
_SOURCE = re.compile(_PREFIX + rb"[^/#> \n]*")


def _slot(source: bytes) -> int:
    return zlib.crc32(source) % _SLOTS


class SourceFilter:
    def __init__(self, file: Path, slots: bytes) -> None:
        self._file, self._slots = file, slots

    @staticmethod
    def create(folder: Path) -> None:
        """For a store that is still empty."""
        replace_file(folder / FILE_NAME, [zlib.compress(bytes(_SLOTS))])

    @classmethod
    def read(cls, folder: Path) -> SourceFilter | None:
        """None if the store has none, or a damaged one."""
        try:
            return cls(file := folder / FILE_NAME, zlib.decompress(file.read_bytes()))
        except (FileNotFoundError, zlib.error):
            return None

    def rules_out(self, s: Term | None, p: Term | None, o: Term | None) -> bool:
        """Whether surely no quad fits, in any graph."""
        for term in (s, o):
            found = term and _SOURCE.match(term.encode(errors="surrogatepass"))
            if found and not self._slots[_slot(found[0])] & _BITS.get(p, _NAMED):
                return True
        return False

    def note(self, rows: bytes) -> None:
        """Call it before these N-Quads are added."""
        if _PREFIX not in rows:  # far quicker than the pattern, for a large load of other RDF
            return
        sources = {source for piece in pieces_of(rows, _PIECE_BYTES) for source in set(_SOURCE.findall(piece))}
        bits, slots = _NAMED + sum(bit for p, bit in _BITS.items() if p and p.encode() in rows), bytearray(self._slots)
        for source in sources:
            slots[_slot(source)] |= bits
        if slots != self._slots:
            replace_file(self._file, [zlib.compress(slots)])
            self._slots = bytes(slots)
