"""The graphs that people name, and the terms that stand for them in permissions.

A graph's IRI may also be that of a table or a data point, so it cannot be the guard itself.
"""

from __future__ import annotations

from functools import lru_cache

from kglake.store.terms import Quad, Term, decode, encode, text_of
from kglake.store.vocabulary import ADMINS_GRAPHS, KGL, RDF, Namespace, is_system_graph

GRAPH_GUARD = Namespace("urn:kglake:named-graph:")
_CONTENT, _OPT_IN = "#triples>", KGL.ReasonedGraph


@lru_cache(maxsize=1024)
def is_owned_graph(graph: Term) -> bool:
    """Those of kglake and those of the admins have no owner."""
    return bool(graph) and not (is_system_graph(graph) or graph.startswith(ADMINS_GRAPHS))


def owned_graph(quad: Quad) -> Term | None:
    """The graph whose permissions hold for a quad: the one that it is in, or that it opts in to reasoning."""
    s, p, o, graph = quad
    if not graph and o == _OPT_IN and p == RDF.type:
        graph = s
    return graph if graph and is_owned_graph(graph) else None


@lru_cache(maxsize=1024)
def graph_guard(graph: Term) -> Term:
    return Term(f"{GRAPH_GUARD[''][:-1]}{encode(text_of(graph))}>")


def graph_content(guard: Term) -> Term:
    """It stands for the triples, which need `r`, while the guard shows with any right."""
    return Term(guard[:-1] + _CONTENT)


def graph_named_by(term: Term) -> Term:
    """From its guard, or its content."""
    name = decode(term[len(GRAPH_GUARD[""]) - 1 : -1].partition("#")[0])
    return Term(name if name.startswith("_:") else Term(f"<{name}>"))
