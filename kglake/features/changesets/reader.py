"""Reads a changeset's files into the one change that they ask for."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.features.changesets.lines import Lines, RejectedLine
from kglake.features.changesets.names import Changeset, Kind, group, in_order
from kglake.features.changesets.rdf_patch import chain_of, read_patch
from kglake.io.compression import without_suffix
from kglake.io.text import as_utf8
from kglake.settings import MEGABYTE, Settings
from kglake.store.blank_nodes import settle
from kglake.store.collector import collector_paused
from kglake.store.documents import SYNTAXES, Document, guess_syntax, parse, unpack
from kglake.store.literals import respell, rewritten
from kglake.store.public_iris import PublicIris
from kglake.store.terms import Pair, Quad, Term

_FETCH_AGAIN = "Fetch the file again."
_STARTED = re.compile(rb"# started \d{4}-\d\d-\d\dT")


@dataclass
class Change:
    """What goes: all about the `cleared` subjects, all values of the `replaced` properties, and the `removed`.

    The `added` are there afterwards, whatever the rest says. Subjects and properties come with their graph. Literals
    are normalised, and `respelled` has the added quads that were written otherwise.
    """

    cleared: set[Pair] = field(default_factory=set)
    replaced: set[tuple[Term, Term, Term]] = field(default_factory=set)
    removed: set[Quad] = field(default_factory=set)
    added: set[Quad] = field(default_factory=set)
    respelled: list[Quad] = field(default_factory=list)
    rejects: list[RejectedLine] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan(
    names: Sequence[str], kinds: Sequence[Kind], document: Callable[[int], Document], settings: Settings
) -> list[Changeset]:
    """The changesets in these files, in the order to apply them. Only patches are opened, for their headers."""
    changesets = group(names, kinds)
    for each in changesets:
        if each.kinds == ["patch"]:
            with suppress(InvalidInputError):  # it is refused in its turn
                data = _text(document(each.files[0][1]), settings, settings.load_mb * MEGABYTE)
                each.id, each.previous = chain_of(data)
    return in_order(changesets)


@collector_paused()
def read_change(files: Sequence[tuple[Kind, Document]], graph: Term, settings: Settings, *, skip: bool) -> Change:
    """The change to the mirror `graph`, or to the catalog. With `skip`, bad lines are set aside."""
    change, room, iris = Change(), settings.load_mb * MEGABYTE, PublicIris.of(settings)
    for kind, file in files:
        data, lines = _text(file, settings, room), Lines(file.name, change.rejects if skip else None)
        room -= len(data)
        if kind == "patch":
            rows = read_patch(data, lines, graph)
            quads = _placed(iris.stored_quads([quad for _, quad in rows]), graph, file.name, change)
        else:
            quads = _placed(iris.stored_quads(_triples(file, data, lines, settings)), graph, file.name, change)
            quads = settle(quads, Counter())
        spellings = rewritten([quad[2] for quad in quads])
        normal = respell(quads, spellings)
        if kind == "patch":
            for quad, adds in dict(zip(normal, (adds for adds, _ in rows), strict=True)).items():
                (change.added if adds else change.removed).add(quad)
        elif kind == "clear":
            change.cleared.update((s, g) for s, _, _, g in normal)
        elif kind == "removed":
            change.removed.update(normal)
        else:
            change.added.update(normal)
            change.replaced.update((s, p, g) for s, p, _, g in (normal if kind == "modified" else ()))
        if spellings and kind not in ("clear", "removed"):
            change.respelled += [quad for quad in quads if quad[2] in spellings]
    if not any(file.content for _, file in files):
        change.warnings.append(f"{files[0][1].name} is empty. If its export failed, fetch it again.")
    change.rejects.sort(key=lambda each: (each.file, each.line))
    return change


def _text(file: Document, settings: Settings, room: float) -> bytes:
    if len(file.content) < 2 and without_suffix(file.name) != file.name:
        raise Lines(file.name, None).refusal(1, "the compressed file is cut short", _FETCH_AGAIN)
    try:
        data = unpack(file, settings, room).content
    except InvalidInputError:
        if not file.content.startswith(b"\x1f\x8b"):
            raise
        reason = "the compressed file is cut short or damaged"
        raise Lines(file.name, None).refusal(_last_line(file.content), reason, _FETCH_AGAIN) from None
    return as_utf8(data, file.name)


def _last_line(packed: bytes) -> int:
    """The line at which gzip data stops making sense."""
    stream, line = zlib.decompressobj(wbits=31), 1
    with suppress(zlib.error):
        for start in range(0, len(packed), 256):
            line += stream.decompress(packed[start : start + 256]).count(b"\n")
            if stream.eof:
                break
    return line


def _triples(file: Document, data: bytes, lines: Lines, settings: Settings) -> list[Quad]:
    if _STARTED.match(data) and b"\n# completed" not in data[-4096:] and b"\r# completed" not in data[-4096:]:
        reason = "the file is cut short, since it opens with `# started` and does not close with `# completed`"
        raise lines.refusal(len(data.splitlines()), reason, _FETCH_AGAIN)
    syntax = guess_syntax(file.name, data)
    if SYNTAXES[syntax] in (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.N_QUADS):
        return lines.quads(data, SYNTAXES[syntax])
    # RDF/XML must keep its byte order mark, which outranks the encoding that it declares.
    document = unpack(file, settings, settings.load_mb * MEGABYTE) if syntax == "rdfxml" else Document(file.name, data)
    return parse(document, settings, syntax, Term(""), None)


def _placed(quads: list[Quad], graph: Term, name: str, change: Change) -> list[Quad]:
    """A source writes to nothing but its mirror."""
    if not graph:
        return quads
    if {quad[3] for quad in quads} - {"", graph}:
        change.warnings.append(f"{name} names graphs. A mirror is one graph, so their triples were taken together.")
    return [(s, p, o, graph) for s, p, o, _ in quads]
