"""Works out which entries of an index a change to the triples can reach."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from tantivy import Searcher

from kglake.features.search import engine
from kglake.features.search.entries import LABELLED, LABELS, holders_of, may_make_entry
from kglake.model.own_rdf import is_own_graph
from kglake.store.marks import inferred_graph
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.vocabulary import DCT, KGL, SAMPLES_GRAPH, SKOS

_READ_GRAPHS = (DEFAULT_GRAPH, SAMPLES_GRAPH, inferred_graph(DEFAULT_GRAPH))
# Gives terms a few at a time, each time with the store to read them from.
Chunks: TypeAlias = Callable[[set[Term]], Iterable[tuple[Store, list[Term]]]]


def units_changed(chunks: Chunks, touched: Iterable[list[Quad]], before: Searcher, has_owners: bool) -> set[Term]:
    """Those whose entries may differ from what the index had `before` these quads came or went."""
    changed, relabelled, reowned = set[Term](), set[Term](), set[Term]()
    owning = (KGL.owner, DCT.isPartOf) if has_owners else (KGL.owner,)
    for quads in touched:
        read = {g for g in {quad[3] for quad in quads} if g in _READ_GRAPHS or is_own_graph(g)}
        changed.update(quad[0] for quad in quads if quad[3] in read and may_make_entry(quad))
        others = {quad[0] for quad in quads if quad[3] in read} - changed
        changed.update(each for each in others if before.doc_freq("id", engine.key_of(each)))
        relabelled.update(s for s, p, _, g in quads if (p in LABELS or p == SKOS.definition) and not g)
        reowned.update(s for s, p, _, g in quads if p in owning and not g)
    for store, chunk in chunks(relabelled):
        changed.update(user for each in chunk for link in LABELLED for user in store.subjects(link, each))
        reowned.update(owned for each in chunk for owned in store.subjects(KGL.owner, each))
    level = set(reowned)
    while level:  # all that a folder holds has its owners
        level = {it for store, chunk in chunks(level) for each in chunk for it in store.subjects(DCT.isPartOf, each)}
        level -= reowned
        reowned |= level
    return {
        holder for store, chunk in chunks(changed | reowned) for each in chunk for holder in holders_of(store, each)
    }
