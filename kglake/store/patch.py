"""A net difference between two states, and its spelling as RDF Patch."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import cast

import pyoxigraph as ox

from kglake.store.terms import Quad, Term

# Work on a large patch is quicker in pieces that fit the processor's cache.
_PIECE_ROWS, _PIECE_BYTES = 500, 1 << 16
_COPIED_BYTES = 1 << 20


def to_nquads(quads: Iterable[Quad]) -> bytes:
    rest, text = iter(quads), io.BytesIO()
    while rows := [f"{s} {p} {o} {g} .\n" if g else f"{s} {p} {o} .\n" for s, p, o, g in islice(rest, _PIECE_ROWS)]:
        text.write("".join(rows).encode())
    return text.getvalue()


def count_rows(rows: bytes, enough: int) -> int:
    """Exact unless it is more than `enough`."""
    count = 0
    for start in range(0, len(rows), _PIECE_BYTES):
        if (count := count + rows.count(b"\n", start, start + _PIECE_BYTES)) > enough:
            break
    return count


def pieces_of(rows: bytes, size: int) -> Iterator[bytes]:
    """Whole rows, about `size` bytes at a time."""
    start = 0
    while start < len(rows):
        end = rows.find(b"\n", start + size) + 1 or len(rows)
        yield rows[start:end]
        start = end


def rows_with(sign: bytes, rows: bytes) -> Iterator[bytes]:
    """Without splitting all the rows, since few have one."""
    end = 0
    while (found := rows.find(sign, end)) >= 0:
        end = rows.index(b"\n", found) + 1
        yield rows[rows.rfind(b"\n", 0, found) + 1 : end]


def parse_nquads(rows: bytes) -> Iterable[ox.Quad]:
    """Read rows that we wrote ourselves, and so need not check again."""
    return ox.parse(rows, ox.RdfFormat.N_QUADS, lenient=True)


def split_nquads(rows: bytes) -> list[Quad]:
    """The inverse of `to_nquads`. Only a literal can hold a space."""
    quads = []
    for row in rows.decode().split("\n")[:-1]:
        s, p, rest = row[:-2].split(" ", 2)
        end = rest.find(" ", rest.rfind('"') + 1)
        quads.append((s, p, rest, "") if end < 0 else (s, p, rest[:end], rest[end + 1 :]))
    return cast(list[Quad], quads)


def is_in(row: bytes, ending: bytes) -> bool:
    """Whether a row is in the graph that `ending` names. With only three spaces, that name is a triple's object."""
    return row.endswith(ending) and row.count(b" ") > 3


@dataclass(frozen=True)
class Patch:
    """Each side is N-Quads, which is what the store loads fastest. Applying a patch twice equals applying it once."""

    removed: bytes
    added: bytes

    @classmethod
    def of(cls, removed: Iterable[Quad], added: Iterable[Quad]) -> Patch:
        return cls(to_nquads(removed), to_nquads(added))

    def quads(self) -> tuple[list[Quad], list[Quad]]:
        """What it removes, and what it adds."""
        return split_nquads(self.removed), split_nquads(self.added)

    @classmethod
    def across(cls, patches: Iterable[Patch]) -> Patch:
        """The net effect of patches that follow one another."""
        removed, added = dict[bytes, None](), dict[bytes, None]()
        for patch in patches:
            for rows, undone, done in ((patch.removed, added, removed), (patch.added, removed, added)):
                for row in rows.splitlines(keepends=True):
                    if row in undone:
                        del undone[row]
                    else:
                        done[row] = None
        return cls(b"".join(removed), b"".join(added))

    def split(self, graph: Term) -> tuple[Patch, Patch]:
        """Its part in a named graph, and the rest."""
        ending = f" {graph} .\n".encode()
        if ending not in self.removed and ending not in self.added:
            return Patch(b"", b""), self
        sides = self.removed.splitlines(keepends=True), self.added.splitlines(keepends=True)
        inside, outside = (
            Patch(*(b"".join(row for row in rows if is_in(row, ending) == wanted) for rows in sides))
            for wanted in (True, False)
        )
        return inside, outside

    def inverse(self) -> Patch:
        return Patch(self.added, self.removed)

    def to_rdf_patch(self) -> bytes:
        return b"".join(self.rdf_patch_pieces())

    def rdf_patch_pieces(self) -> Iterator[bytes]:
        """A side can be hundreds of megabytes, so it is never copied whole."""
        yield b"TX .\n"
        for mark, rows in ((b"D ", self.removed), (b"A ", self.added)):
            for piece in pieces_of(rows, _COPIED_BYTES):
                yield mark + piece.replace(b"\n", b"\n" + mark)[: -len(mark)]
        yield b"TC .\n"

    @classmethod
    def from_rdf_patch(cls, text: bytes) -> Patch:
        """The inverse of `to_rdf_patch`, which puts every `D` row before every `A` row."""
        rows = text[len(b"TX .") : -len(b"\nTC .\n")]
        split = rows.find(b"\nA ")
        removed, added = (rows, b"") if split < 0 else (rows[:split], rows[split:])
        return cls((removed.replace(b"\nD ", b"\n") + b"\n")[1:], (added.replace(b"\nA ", b"\n") + b"\n")[1:])
