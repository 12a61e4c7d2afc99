"""Reads RDF Patch, as https://afs.github.io/rdf-delta/rdf-patch.html defines it and its samples spell it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyoxigraph as ox

from kglake.features.changesets.lines import Lines, at_once
from kglake.store.blank_nodes import is_settled
from kglake.store.terms import Quad, Term

_TOKEN = re.compile(
    rb"""<[^<>\r\n]*+>|"(?:[^"\\\r\n]++|\\.)*+"?(?:@[\w-]++|\^\^<[^<>\r\n]*+>)?|#[^\r\n]*+|\r\n?|\n"""
    rb"""|[^\s<"#.]++(?:\.++[^\s<"#.]++)*+|\S"""
)
_CODES = frozenset({b"A", b"D", b"H", b"TX", b"TB", b"TC", b"TA", b"PA", b"PD", b"Z"})
# Jena's reader takes Turtle's short forms of these literals too.
_BARE = re.compile(rb"(true|false)|([-+]?\d+)|([-+]?\d*\.\d+)|([-+]?\d*\.?\d+[eE][-+]?\d+)")
_BARE_TYPES = (b"boolean", b"integer", b"decimal", b"double")
_MEND = "Mend the file, or fetch it again."


@dataclass
class _Row:
    line: int
    tokens: list[bytes] = field(default_factory=list)
    is_ended: bool = False

    @property
    def text(self) -> bytes:
        return b" ".join([*self.tokens, *[b"."] * self.is_ended])


def _rows(data: bytes) -> Iterator[_Row]:
    """A row ends at its dot, on whichever line. One that lacks it ends before the next line that starts with a code."""
    line, row, starts_line = 1, _Row(1), True
    for match in _TOKEN.finditer(data):
        token = match[0]
        if token[0] in b"\r\n":
            line, starts_line = line + 1, True
        elif token[0] not in b"#":
            if row.tokens and starts_line and token in _CODES:
                yield row
                row = _Row(line)
            row.line, starts_line = row.line if row.tokens else line, False
            if token == b".":
                row.is_ended = True
                yield row
                row = _Row(line)
            else:
                row.tokens.append(token)
    if row.tokens:
        yield row


def chain_of(data: bytes) -> tuple[str | None, str | None]:
    """The patch's `id` and `prev` headers."""
    headers = {}
    for row in _rows(data):
        if row.tokens[:1] != [b"H"]:
            break
        if len(row.tokens) == 3:
            headers[row.tokens[1].strip(b'"').lower()] = row.tokens[2].strip(b'<>"').decode(errors="replace")
    return headers.get(b"id"), headers.get(b"prev") or headers.get(b"previous")


def read_patch(data: bytes, lines: Lines, scope: Term) -> list[tuple[bool, Quad]]:
    """The changes that are not aborted, in order, each with whether it adds. Blank node labels hold within `scope`."""
    rows = _committed(data, lines)
    texts = [b" ".join([*(_term(token, scope) for token in row.tokens[1:]), b".\n"]) for row in rows]
    quads = at_once(b"".join(texts), ox.RdfFormat.N_QUADS)
    if quads is not None and len(quads) == len(rows):
        return [(row.tokens[0] == b"A", quad) for row, quad in zip(rows, quads, strict=True)]
    return [
        (row.tokens[0] == b"A", quad)
        for row, text in zip(rows, texts, strict=True)
        for quad in lines.of_line(row.line, text, ox.RdfFormat.N_QUADS, row.text)
    ]


def _committed(data: bytes, lines: Lines) -> list[_Row]:
    rows: list[_Row] = []
    opened: tuple[int, int] | None = None  # the transaction's line, and its first row
    for row in _rows(data):
        code, count = row.tokens[0] if row.tokens else b".", len(row.tokens) - 1
        if code not in _CODES:
            lines.reject(row.line, f"{code[:40].decode(errors='replace')!r} starts no row of RDF Patch", row.text)
        elif not row.is_ended:
            lines.reject(row.line, "the row does not end with a dot", row.text)
        elif code in (b"A", b"D"):
            rows.append(row)
        elif count not in {b"H": (2,), b"PA": (2, 3), b"PD": (1, 2)}.get(code, (0,)):
            lines.reject(row.line, f"a row {code.decode()} does not have {count} terms", row.text)
        elif code in (b"TX", b"TB"):
            if opened:
                raise lines.refusal(row.line, f"the transaction from line {opened[0]} is still open", _MEND)
            opened = row.line, len(rows)
        elif code in (b"TC", b"TA"):
            if not opened:
                raise lines.refusal(row.line, f"{code.decode()} ends a transaction, and none has begun", _MEND)
            if code == b"TA":
                del rows[opened[1] :]
            opened = None
    if opened:
        reason = f"the file is cut short, since the transaction from line {opened[0]} has no TC"
        raise lines.refusal(len(data.splitlines()), reason, _MEND)
    return rows


def _term(token: bytes, scope: Term) -> bytes:
    if token.startswith((b"_:", b"<_:")):
        label = token.strip(b"<>")
        if is_settled(Term(label.decode(errors="replace"))):
            return label
        return b"_:k" + hashlib.sha256(scope.encode() + label).hexdigest()[:24].encode()
    if token[0] not in b'<"' and (bare := _BARE.fullmatch(token)):
        return b'"%b"^^<http://www.w3.org/2001/XMLSchema#%b>' % (token, _BARE_TYPES[(bare.lastindex or 0) - 1])
    return token
