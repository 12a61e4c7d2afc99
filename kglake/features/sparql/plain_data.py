"""The quick way to load plain data: triples that no rule, shape or permission reads go to the store as text.

A load is plain if it names nothing of kglake's, and either goes to a named graph without inference, or has only
properties and classes that neither kglake nor an axiom gives a meaning. Its triples then have no effect on each other.
So those that need a closer look, such as the ones about a known subject, can take the usual way beside the rest.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count, islice

import numpy as np
import pyoxigraph as ox

from kglake.access.graphs import is_owned_graph
from kglake.access.guards import MEMBER_LINKS
from kglake.io.text import as_utf8
from kglake.reasoning.axiom_rules import AXIOM_PREDICATES
from kglake.reasoning.reasoner import reasoned_graphs
from kglake.store.blank_nodes import settle
from kglake.store.document_checks import refuse_triple_terms
from kglake.store.documents import SYNTAXES, Document, base_of, batches, guess_syntax
from kglake.store.draft import Draft
from kglake.store.lexical_forms import is_ill_typed
from kglake.store.literals import rewritten
from kglake.store.load_memory import LoadMemory
from kglake.store.marks import mark_of
from kglake.store.patch import split_nquads
from kglake.store.shacl.registry import has_schemas
from kglake.store.store import Store
from kglake.store.terms import Quad, Term
from kglake.store.vocabulary import KGL, OWL, PREFIXES, RDF, RDFS, is_system_graph

_PIECE_BYTES, _BYTES_A_REPEAT = 1 << 18, 200
_OURS = b"<urn:kglake:"
_MEANINGFUL = tuple(f"<{base}" for base in PREFIXES.values())
_HARMLESS = frozenset({RDF.type, RDFS.label, RDFS.comment, RDFS.seeAlso})
# These search N-Triples that start with a line break. Only a literal can hold a space, and none holds a line break.
_SUBJECT = re.compile(rb"\n([^ ]++)")
_PREDICATE = re.compile(rb"\n[^ ]++ ([^ ]++)")
_CLASS = re.compile(rb'(?m) %b (<[^ "]++) \.$' % re.escape(RDF.type.encode()))
_WITH_BLANK_NODE = re.compile(rb"\n(_[^ ]++)|\n([^ ]++) [^ ]++ _")
_TYPED = re.compile(rb'\n([^ ]++) ([^ ]++) ("[^\n]*+(?<=> \.))')


class NotPlainError(Exception):
    """The load must take the usual way, which also words any fault in its files."""


def _terms(spelled: Iterable[bytes]) -> list[Term]:
    return [Term(each.decode()) for each in spelled]


def _pieces(document: Document, syntax: str | None, base: str | None) -> Iterator[bytes]:
    """Its triples as N-Triples, each piece with whole rows."""
    data = as_utf8(document.content, document.name)
    syntax = syntax or guess_syntax(document.name, data)
    if syntax not in ("turtle", "ntriples", "nquads", "trig"):
        raise NotPlainError
    refuse_triple_terms(document.name, data)
    piece = bytearray()
    try:
        for batch in batches(ox.parse(data, SYNTAXES[syntax], base_iri=base_of(document, base))):
            piece += ox.serialize(batch, format=ox.RdfFormat.N_TRIPLES) or b""  # which refuses a named graph
            if len(piece) > _PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
    except (SyntaxError, ValueError):
        raise NotPlainError from None
    yield bytes(piece)


def _known(store: Store, subjects: Collection[bytes], graph: Term) -> set[bytes]:
    """At least those that the graph says anything about. Claims on the default graph's lie in other graphs."""
    if graph and not store.has(g=graph):
        return set()
    found, number = set[bytes](), count()

    def is_too_many(quad: Quad) -> bool:
        found.add(quad[0].encode())
        return next(number) > len(subjects) // 2

    # Reading a small store whole is quicker than asking for each.
    if store.finds(None, None, None, is_too_many):
        return {each for each in subjects if store.has(Term(each.decode()), g=graph or None)}
    return {each for each in found if each in subjects}


def plain_quads(
    draft: Draft,
    documents: Iterable[Document],
    syntax: str | None,
    graph: Term,
    base: str | None,
    memory: LoadMemory,
    when_read: Callable[[], None] = lambda: None,
) -> list[Quad]:
    """Give the draft the triples that can stay text, and return the others.

    Raises `NotPlainError`, with the draft as it was, as soon as the documents prove to be anything else.
    It calls `when_read` before it looks their subjects up in the store.
    """
    data = _PlainData(draft, graph, memory)
    for document in documents:
        data.read(document, syntax, base)
    when_read()
    return data.finish()


class _PlainData:
    def __init__(self, draft: Draft, graph: Term, memory: LoadMemory) -> None:
        self._draft, self._iris, self._memory = draft, draft.iris, memory
        self._graph = graph = draft.iris.stored(graph)
        self._is_reasoned = graph in reasoned_graphs(draft.base)
        self._documents: list[list[bytes]] = []
        self._subjects: dict[bytes, None] = {}
        self._apart: set[bytes] = set()  # the subjects whose triples take the usual way
        self._vocabulary: set[bytes] = set()
        self._hashes: list[np.typing.NDArray[np.int64]] = []
        if is_system_graph(graph) or (not graph and has_schemas(draft)):
            raise NotPlainError
        if self._is_reasoned and any(draft.base.has(p=p, g=graph) for p in (OWL.sameAs, KGL.ruleClause)):
            raise NotPlainError  # these can make any triple matter

    def read(self, document: Document, syntax: str | None, base: str | None) -> None:
        self._documents.append([self._checked(piece) for piece in _pieces(document, syntax, base)])

    def _checked(self, piece: bytes) -> bytes:
        if _OURS in piece or (self._iris.url and f"<{self._iris.url}/id/".encode() in piece):
            raise NotPlainError
        text = b"\n" + piece[:-1]
        new = {*_PREDICATE.findall(text), *_CLASS.findall(text)} - self._vocabulary
        self._vocabulary |= new
        if any(map(self._is_read, _terms(new))):
            raise NotPlainError
        if b"_:" in text:
            self._apart.update(blank or holder for blank, holder in _WITH_BLANK_NODE.findall(text))
        if b'"^^<' in text:
            piece = self._respelled(text)[1:] + b"\n"
        rows, before = piece.splitlines(keepends=True), len(self._subjects)
        self._subjects.update(named := dict.fromkeys(_SUBJECT.findall(text)))
        self._hashes.append(np.fromiter(map(hash, rows), np.int64, len(rows)))
        size = len(piece) + len(rows) * len(self._graph) + sum(map(len, named))
        self._memory.take_spelled(len(rows), len(self._subjects) - before, size)
        return piece

    def _respelled(self, text: bytes) -> bytes:
        """With its literals as the store spells them. One that is ill-typed is left to be warned of."""
        typed = _TYPED.findall(text)
        literals = _terms({value[:-2] for _, _, value in typed})
        ill_typed = {f"{each} .".encode() for each in literals if is_ill_typed(each)}
        self._apart.update(subject for subject, _, value in typed if value in ill_typed)
        changes = {f"{old} .".encode(): f"{new} .".encode() for old, new in rewritten(literals).items()}
        if not (changes := {old: new for old, new in changes.items() if old not in ill_typed}):
            return text
        return _TYPED.sub(lambda row: b"\n%b %b %b" % (row[1], row[2], changes.get(row[3], row[3])), text)

    def _is_read(self, term: Term) -> bool:
        """Whether the write path may look at the triples of this property or class."""
        store, graph = self._draft.base, self._graph
        if term in MEMBER_LINKS and not is_owned_graph(graph):  # it passes permissions on
            return True
        if not self._is_reasoned:
            return False
        if term.startswith(_MEANINGFUL) and term not in _HARMLESS:
            return True
        return store.has(term, g=graph) or any(store.has(None, p, term, graph) for p in (*AXIOM_PREDICATES, RDF.first))

    def finish(self) -> list[Quad]:
        draft = self._draft
        apart = self._apart | _known(draft.base, self._subjects, self._graph)
        # One new subject stands for the rest wherever the graph matters, as when a new graph gets its owner.
        apart.update(list(islice((each for each in self._subjects if each not in apart), 1)))
        hashes = np.sort(np.concatenate(self._hashes))
        repeated = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
        self._memory.take(len(repeated) * _BYTES_A_REPEAT)
        del hashes, self._hashes[:]
        others, twins, seen = list[Quad](), Counter[str](), set[bytes]()
        for pieces in self._documents:
            quads = list[Quad]()
            pieces.reverse()
            while pieces:
                kept, rest = _divided(pieces.pop(), apart, repeated, seen)
                draft.spelled.append(self._in_graph(kept))
                quads += self._unstored(draft.base, rest)
            others += settle(self._iris.stored_quads(quads), twins)
        draft.spelled_subjects = [each for each in self._subjects if each not in apart]
        self._subjects = {}
        return others

    def _in_graph(self, rows: bytes) -> bytes:
        return rows.replace(b" .\n", f" {self._graph} .\n".encode()) if self._graph else rows

    def _unstored(self, store: Store, rows: bytes) -> list[Quad]:
        """Without those that are asserted already, so that loading the same files again takes no more memory."""
        quads = split_nquads(self._in_graph(rows))
        if stored := store.among(quads):
            inferred = {mark[:3] for mark in store.among(list(map(mark_of, stored)))}
            quads = [quad for quad in quads if quad not in stored or quad[:3] in inferred]
        self._memory.take_read(quads)
        return quads


def _divided(piece: bytes, apart: set[bytes], repeated: set[int], seen: set[bytes]) -> tuple[bytes, bytes]:
    """The rows that stay text, each only once, and those of the subjects that are `apart`.

    `repeated` has the hashes of the rows that may come twice, and `seen` gathers those rows.
    """
    subjects = _SUBJECT.findall(b"\n" + piece[:-1])
    if not repeated and apart.isdisjoint(subjects):
        return piece, b""
    kept, rest = [], []
    for subject, row in zip(subjects, piece.splitlines(keepends=True), strict=True):
        if subject in apart:
            rest.append(row)
        elif hash(row) not in repeated:
            kept.append(row)
        elif row not in seen:
            seen.add(row)
            kept.append(row)
    return b"".join(kept), b"".join(rest)
