"""Keeps the graphs that hold tables' cell values out of an assistant's query."""

from __future__ import annotations

from collections.abc import Sequence

from kglake.errors import InvalidInputError
from kglake.store.marks import marked_graph
from kglake.store.sparql.lexer import Token
from kglake.store.sparql.messages import Dataset
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.traits import having, prefixes
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, SAMPLES_GRAPH
from kglake.wording import some

_OF_ROWS = prefixes(having(KGL.HoldsCellValues))


def holds_rows(graph: Term) -> bool:
    return (marked_graph(graph) or graph).startswith(_OF_ROWS)


def _has_had_rows(store: Store) -> bool:
    """Whether history names such a graph, as it does a warehouse that has been removed."""
    tests = " || ".join(f"STRSTARTS(STR(?it), {literal(each[1:])})" for each in _OF_ROWS) or "false"
    return bool(store.oxigraph.query(f"ASK {{ GRAPH {HISTORY_GRAPH} {{ ?c {KGL.changed} ?it FILTER({tests}) }} }}"))


def dataset_without_cells(store: Store, text: str, tokens: Sequence[Token]) -> tuple[Dataset, tuple[str, ...]]:
    """The graphs that the query may read, and a warning if it could have matched others.

    A dataset overrides whatever the query says, so no spelling of a query reaches a graph that is left out.
    """
    has_from = any(token.keyword == "FROM" for token in tokens)
    if not has_from and "graph" not in text.lower():
        return Dataset((DEFAULT_GRAPH,)), ()
    graphs = sorted(store.graphs())
    withheld = [each for each in graphs if holds_rows(each)]
    if withheld or _has_had_rows(store):
        withheld.append(HISTORY_GRAPH)  # it lists the rows that each commit changed, by IRIs that are made from cells
    withheld += [SAMPLES_GRAPH] * store.has(g=SAMPLES_GRAPH)
    if not withheld:
        return Dataset(), ()
    if has_from:
        raise InvalidInputError("An assistant cannot use FROM on this catalog. Write GRAPH <IRI> { … } instead.")
    warning = f"These graphs can hold cell values, and are left out for assistants: {some(withheld[::-1], 5)}."
    has_graph = any(token.keyword == "GRAPH" for token in tokens)
    return Dataset((DEFAULT_GRAPH,), tuple(it for it in graphs if it not in withheld)), (warning,) * has_graph
