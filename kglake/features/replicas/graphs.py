"""A replica's graphs in a store, and all the SPARQL that is sent there. Each request names its graph."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kglake.errors import InvalidInputError
from kglake.features.replicas.endpoint import Endpoint
from kglake.io.http import RemoteError
from kglake.store.terms import (
    Term,
    Triple,
    decode,
    encode,
    iri,
    is_literal,
    literal,
    text_of,
)
from kglake.store.vocabulary import DCT, XSD, Namespace

_BLANK, _LIKE_BLANK = Namespace("urn:kglake:blank:"), "<urn:kglake:blank:"
_ESCAPE = re.compile(r"\\\\[uU]|\\.", re.DOTALL)
_PART = re.compile(r"/state$|/graph/[^/]*%3A[^/]*$")
# Virtuoso stores these, and can then neither find nor delete them.
_NOT_NUMBERS = frozenset(f'"NaN"^^{kind}' for kind in (XSD.double, XSD.float))


def is_sendable(triple: Triple) -> bool:
    return triple[2] not in _NOT_NUMBERS


def _spelled(term: Term) -> str:
    """A blank node becomes an IRI, since no later request could name it. An IRI like those is kept apart from them."""
    if term[0] == "_":
        return _BLANK[term[2:]]
    if not is_literal(term):
        return term.replace(_LIKE_BLANK, f"{_LIKE_BLANK}/")
    term = Term(term.removesuffix("--ltr").removesuffix("--rtl"))  # SPARQL 1.1 has no base direction
    # A store may expand \u before it parses (SPARQL 1.1, 19.2), so no u may follow a backslash of the text.
    return _ESCAPE.sub(lambda it: it[0] if len(it[0]) == 2 else f"\\\\\\u{ord(it[0][2]):04X}", term)


def _block(triples: Sequence[Triple]) -> str:
    return "".join(f"{_spelled(s)} {p} {_spelled(o)} .\n" for s, p, o in triples)


def _literals_of(graph: Term, triples: Sequence[Triple]) -> str:
    pairs = " ".join(dict.fromkeys(f"({_spelled(s)} {p})" for s, p, _ in triples))
    return f"{{ VALUES (?s ?p) {{ {pairs} }} GRAPH {graph} {{ ?s ?p ?o }} FILTER(isLiteral(?o)) }}"


@dataclass(frozen=True)
class Marker:
    """What the store says of the replica: whose it is, at which version, and which of the catalog's graphs it has."""

    owners: frozenset[str]
    versions: frozenset[str]
    graphs: frozenset[Term]


class Graphs:
    """Methods take a graph by the name that it has in the catalog."""

    def __init__(self, updates: Endpoint, queries: Endpoint, root: str) -> None:
        self._updates, self._queries, self._root = updates, queries, iri(root)
        if _PART.search(root):
            raise InvalidInputError(
                "A --graph cannot end in /state or /graph/ENCODED-IRI, which are a replica's parts."
            )
        self._marker, self._prefix = f"<{root}/state>", f"{root}/graph/"

    def name(self, graph: Term) -> Term:
        return Term(f"<{self._prefix}{encode(text_of(graph))}>") if graph else self._root

    def _holds(self, pattern: str) -> bool:
        return bool(self._queries.select(f"SELECT ?s WHERE {pattern} LIMIT 1"))

    def is_empty(self, graph: Term) -> bool:
        return not self._holds(f"{{ GRAPH {self.name(graph)} {{ ?s ?p ?o }} }}")

    def marker(self) -> Marker | None:
        """None if its graph is empty."""
        rows = self._queries.select(f"SELECT ?p ?o WHERE {{ GRAPH {self._marker} {{ ?s ?p ?o }} }}")

        def said(p: Term) -> frozenset[str]:
            return frozenset(row.get("o", "") for row in rows if row.get("p") == text_of(p))

        names = (decode(it.removeprefix(self._prefix)) for it in said(DCT.hasPart) if it.startswith(self._prefix))
        graphs = frozenset(Term(name if name.startswith("_:") else f"<{name}>") for name in names)
        return Marker(said(DCT.identifier), said(DCT.hasVersion), graphs) if rows else None

    def _about(self, verb: str, p: Term, o: Term) -> str:
        return f"{verb} DATA {{ GRAPH {self._marker} {{ {self._root} {p} {o} }} }}"

    def sign(self, owner: str, version: str) -> None:
        """The new values go in first, so that a replica is never without them."""
        who, which = literal(owner), literal(version)
        values = f"{self._root} {DCT.identifier} {who} ; {DCT.hasVersion} {which}"
        self._updates.update(f"INSERT DATA {{ GRAPH {self._marker} {{ {values} }} }}")
        pattern = f"GRAPH {self._marker} {{ ?s ?p ?o }}"
        older = f"FILTER(?p != {DCT.hasPart} && STR(?o) != {who} && STR(?o) != {which})"
        self._updates.update(f"DELETE {{ {pattern} }} WHERE {{ {pattern} {older} }}")

    def enlist(self, graph: Term) -> None:
        if graph:
            self._updates.update(self._about("INSERT", DCT.hasPart, self.name(graph)))

    def release(self, graph: Term) -> None:
        self._updates.update(f"DROP SILENT GRAPH {self.name(graph)}")
        self._updates.update(self._about("DELETE", DCT.hasPart, self.name(graph)))

    def clear(self, graph: Term) -> None:
        self._updates.update(f"CLEAR SILENT GRAPH {self.name(graph)}")
        if not self.is_empty(graph):
            raise RemoteError(f"{self._updates.url} did not empty the graph {self.name(graph)}. Empty it there.")

    def add(self, graph: Term, triples: Sequence[Triple]) -> str | None:
        """Gives the store's reason, if it refuses."""
        return self._updates.try_update(f"INSERT DATA {{ GRAPH {self.name(graph)} {{\n{_block(triples)}}} }}")

    def remove(self, graph: Term, triples: Sequence[Triple]) -> str | None:
        """A store may keep a literal in another form than it was sent in, so none is named here.

        All literals of the same subject and predicate go instead.
        """
        name, refusal = self.name(graph), None
        if links := [triple for triple in triples if not is_literal(triple[2])]:
            refusal = self._updates.try_update(f"DELETE DATA {{ GRAPH {name} {{\n{_block(links)}}} }}")
        if not refusal and (values := [triple for triple in triples if is_literal(triple[2])]):
            pattern = _literals_of(name, values)
            refusal = self._updates.try_update(f"DELETE {{ GRAPH {name} {{ ?s ?p ?o }} }} WHERE {pattern}")
            if not refusal and self._holds(pattern):
                return "it kept a literal"
        return refusal

    def agrees(self, graph: Term, total: int, links: int, pairs: int) -> bool:
        """Whether it has these `Copy.sizes`. A store may take two literals for one, as it may `1` and `1.0`."""
        triples = f"GRAPH {self.name(graph)} {{ ?s ?p ?o }}"
        patterns = (
            triples,
            f"{triples} FILTER(!isLiteral(?o))",
            f"SELECT DISTINCT ?s ?p WHERE {{ {triples} FILTER(isLiteral(?o)) }}",
        )
        found = [self._count(pattern) for pattern in patterns]
        return found[0] <= total and found[1:] == [links, pairs]

    def _count(self, pattern: str) -> int:
        rows = self._queries.select(f"SELECT (COUNT(*) AS ?n) WHERE {{ {pattern} }}")
        if not (text := rows[0].get("n", "") if rows else "0").isdecimal():
            raise RemoteError(f"{self._queries.url} did not answer a count with a number.")
        return int(text)
