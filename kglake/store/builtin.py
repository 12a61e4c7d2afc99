"""The ontology and shapes that ship with kglake, read once."""

from __future__ import annotations

import hashlib
from functools import cache

from kglake import __version__
from kglake.packaged import packaged_files
from kglake.store.blank_nodes import settle
from kglake.store.literals import normalise
from kglake.store.store import Store
from kglake.store.terms import Quad, Term, literal
from kglake.store.traits import ontology_files
from kglake.store.vocabulary import ONTOLOGY_GRAPH, SH


@cache
def ontology() -> frozenset[Quad]:
    quads: list[Quad] = []
    for triples in ontology_files():
        quads += settle([(s, p, o, ONTOLOGY_GRAPH) for s, p, o, _ in triples])
    return frozenset(normalise(quads))


@cache
def ontology_digest() -> str:
    """It changes whenever `ontology` may, and is far quicker to get."""
    files = b"".join(path.read_bytes() for path in packaged_files("ontology", "*.ttl"))
    return hashlib.sha256(__version__.encode() + files).hexdigest()


@cache
def shapes() -> Store:
    store = Store()
    for path in packaged_files("shapes", "*.ttl"):
        store.oxigraph.load(path=path)
    return store


@cache
def single_valued() -> frozenset[Term]:
    """The properties that the shapes allow once on a resource."""
    limited = shapes().subjects(SH.maxCount, literal(1))
    return frozenset(path for shape in limited for path in shapes().objects(shape, SH.path) if path[0] == "<")
