"""A copy of a graph that rdflib can read. Oxigraph holds it, since rdflib's own store is slow to fill."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyoxigraph as ox
import rdflib
from rdflib.plugins.stores.memory import SimpleMemory

from kglake.errors import RefusedError
from kglake.store.rdflib_view import from_rdflib, to_rdflib
from kglake.store.terms import term_of, to_oxigraph
from kglake.store.vocabulary import PREFIXES


class _Copy(SimpleMemory):
    """Of its parent it uses only the prefixes."""

    def __init__(self, ntriples: bytes) -> None:
        super().__init__()
        self._store = ox.Store()
        self._store.bulk_load(ntriples, ox.RdfFormat.N_TRIPLES, lenient=True)

    def triples(self, triple_pattern: Any, context: Any = None) -> Iterator[Any]:
        try:
            terms: list[Any] = [None if each is None else to_oxigraph(from_rdflib(each)) for each in triple_pattern]
            # A list, since Oxigraph's iterator must stay in the thread that made it.
            found = list(self._store.quads_for_pattern(*terms))
        except (TypeError, ValueError, SyntaxError):  # a literal as the subject, or text that is no IRI
            return
        for quad in found:
            yield tuple(to_rdflib(term_of(each)) for each in quad.triple), iter(())

    def __len__(self, context: Any = None) -> int:
        return len(self._store)

    def add(self, *_: Any, **__: Any) -> None:
        raise RefusedError("This graph is a read-only copy. Change the catalog with `lake.update` or `lake.load`.")

    remove = add


def read_only_copy(ntriples: bytes) -> rdflib.Graph:
    graph = rdflib.Graph(_Copy(ntriples), bind_namespaces="none")
    for prefix, namespace in PREFIXES.items():
        graph.bind(prefix, namespace)
    return graph
