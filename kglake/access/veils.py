"""A quad can be hidden though none of its terms is. Its veil is the term that then decides."""

from __future__ import annotations

from kglake.access.external_fields import FIELD_NAMES, field_names
from kglake.access.graphs import GRAPH_GUARD, graph_content, graph_guard, graph_named_by, owned_graph
from kglake.store.terms import Quad, Term
from kglake.store.traits import stated
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL, KGL

# By property: how the literals start that spell the names of a dataset's fields.
_SPELLINGS = stated(KGL.namesFieldsAfter)
_NAMING_FIELDS = {p: tuple(start[:-1] for each, start in _SPELLINGS if each == p) for p, _ in _SPELLINGS}


def veil_of(quad: Quad) -> Term | None:
    if graph := owned_graph(quad):
        return graph_content(graph_guard(graph))
    if quad[1] in _NAMING_FIELDS and quad[0] in EXTERNAL and quad[2].startswith(_NAMING_FIELDS[quad[1]]):
        return field_names(quad[0])
    return None


def veiled_subjects(view: View, term: Term) -> set[Term]:
    """Those that can have a quad with this term as its veil."""
    if term in GRAPH_GUARD and "#" in term:
        graph = graph_named_by(term)
        return {graph, *(quad[0] for quad in view.match(g=graph))}
    return {Term(f"<{FIELD_NAMES(term)}>")} if term in FIELD_NAMES else set()
