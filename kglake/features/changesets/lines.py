"""Reads triples that stand one to a line, and refuses or sets aside the lines that are malformed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import pyoxigraph as ox

from kglake.errors import ParseError
from kglake.store.document_checks import refuse_triple_terms
from kglake.store.patch import split_nquads
from kglake.store.terms import DEFAULT_GRAPH, Quad

_UNREADABLE = (SyntaxError, ValueError, MemoryError)


@dataclass(frozen=True)
class RejectedLine:
    """A malformed line that was skipped. Bytes of its `text` that are not UTF-8 are spelled as escapes."""

    file: str
    line: int
    reason: str
    text: str


class Lines:
    """Those of one file. Without a list of `rejects`, the first bad line raises."""

    def __init__(self, name: str, rejects: list[RejectedLine] | None) -> None:
        self.name, self._rejects = name, rejects

    def refusal(self, line: int, reason: str, step: str) -> ParseError:
        return ParseError(f"{self.name}, line {line}: {reason}. Nothing of this changeset was stored. {step}")

    def reject(self, line: int, reason: str, text: bytes) -> None:
        if self._rejects is None:
            raise self.refusal(line, reason, "Mend the file, or skip bad lines with --rejects FILE.")
        self._rejects.append(RejectedLine(self.name, line, reason, text.decode(errors="backslashreplace")))

    def quads(self, data: bytes, syntax: ox.RdfFormat) -> list[Quad]:
        if (quads := at_once(data, syntax)) is not None:
            return quads
        found = (self.of_line(number, line, syntax, line) for number, line in enumerate(data.splitlines(), 1))
        return [quad for each in found for quad in each]

    def of_line(self, number: int, line: bytes, syntax: ox.RdfFormat, shown: bytes) -> Iterable[Quad]:
        try:
            if b"<<" in line:
                refuse_triple_terms(self.name, line)
            return _parse(line, syntax)
        except ParseError:
            self.reject(number, "kglake does not store RDF 1.2 triple terms", shown)
        except _UNREADABLE as error:
            reason = re.sub(r"^Parser error [^:]*: ", "", getattr(error, "msg", str(error)))
            self.reject(number, " ".join(reason.split()).rstrip(".")[:300], shown)
        return ()


def at_once(data: bytes, syntax: ox.RdfFormat) -> list[Quad] | None:
    """None if any line is bad."""
    try:
        if b"<<" in data:
            refuse_triple_terms("", data)
        return _parse(data, syntax)
    except (ParseError, *_UNREADABLE):
        return None


def _parse(data: bytes, syntax: ox.RdfFormat) -> list[Quad]:
    # Oxigraph spells a whole file faster than Python asks it for each term.
    rows = ox.serialize(ox.parse(data, syntax), format=ox.RdfFormat.N_QUADS) or b""
    if syntax != ox.RdfFormat.N_TRIPLES:
        return split_nquads(rows)
    triples = (row.split(" ", 2) for row in rows.decode().split(" .\n")[:-1])
    return cast(list[Quad], [(s, p, o, DEFAULT_GRAPH) for s, p, o in triples])
