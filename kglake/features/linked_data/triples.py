"""`triples`: what the graphs say of any resource, and which of it is inferred."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from kglake.errors import InvalidInputError
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, offset_of, operation
from kglake.model.own_rdf import NAMES, said_of, texts
from kglake.model.refs import Resolver, ref_of
from kglake.store.marks import mark_of
from kglake.store.store import Store
from kglake.store.terms import Quad, Term, iri, is_literal, places_of, text_of
from kglake.store.vocabulary import ONTOLOGY_GRAPH, PREFIXES, RDF, is_system_graph, shorten


@dataclass(frozen=True)
class TripleEntry:
    """A triple, with its terms spelled as in N-Triples, and with the `names` that people know the three by.

    `graph` is None for the catalog itself.
    """

    subject: str
    predicate: str
    object: str
    graph: str | None
    inferred: bool
    names: tuple[str, ...]


def is_shown(quad: Quad) -> bool:
    """kglake's other graphs are its bookkeeping."""
    return not is_system_graph(quad[3]) or quad[3] == ONTOLOGY_GRAPH


@operation("GET", "/triples")
def triples(
    session: Session,
    ref: str,
    incoming: bool = False,
    at: str | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[TripleEntry]:
    """List the triples about a resource, its types first, or with `incoming` those that have it as their value.

    `ref` is a REF, a prefixed name, or any IRI or blank node of the catalog or of a named graph.
    """
    check_limit(limit)
    return session.look(at, _listed, ref, incoming, offset_of(cursor), limit)


def any_resource(store: Store, ref: str) -> Term:
    resolver = Resolver(store)
    if found := resolver.find(ref):
        return found
    prefix, colon, name = (given := store.iris.stored_name(ref)).partition(":")
    with suppress(InvalidInputError):
        if re.fullmatch(r"_:\w+", given, re.ASCII):
            term = store.iris.stored(Term(given))
        else:
            term = iri(PREFIXES[prefix] + name if colon and prefix in PREFIXES else given.strip("<>"))
        if any(store.finds(*place, is_shown) for place in places_of(term)):
            return term
    return resolver.resolve(ref)  # which fails with a hint


def name_for(store: Store, term: Term) -> str:
    if is_literal(term):
        return text_of(term)
    if (short := shorten(term)) != term:
        return short
    if (ref := ref_of(store, term)) != text_of(term):
        return ref
    return next(iter(texts(said_of(store, term), NAMES)), ref)


def _listed(store: Store, ref: str, incoming: bool, offset: int, limit: int) -> Page[TripleEntry]:
    resource, end, quads = any_resource(store, ref), offset + limit, list[Quad]()

    def is_last(quad: Quad) -> bool:
        quads.extend([quad] * is_shown(quad))
        return len(quads) > end

    if incoming:  # in the store's order, since a class can have millions of members
        store.finds(None, None, resource, is_last)
    else:
        quads = sorted(
            filter(is_shown, store.about([resource])), key=lambda it: (it[1] != RDF.type, shorten(it[1]), it)
        )
    name = cache(lambda term: name_for(store, term))
    found = (
        TripleEntry(*it[:3], text_of(it[3]) if it[3] else None, store.has(*mark_of(it)), tuple(map(name, it[:3])))
        for it in quads[offset:end]
    )
    return Page(tuple(found), str(end) if len(quads) > end else None)
