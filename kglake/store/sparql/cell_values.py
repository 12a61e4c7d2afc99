"""Keeps the graphs and the triples that can hold tables' cell values out of an assistant's query."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kglake.errors import InvalidInputError
from kglake.store.marks import marked_graph
from kglake.store.patch import Patch
from kglake.store.sparql.lexer import Token
from kglake.store.sparql.messages import Dataset
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.traits import having, prefixes, stated
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, SAMPLES_GRAPH
from kglake.wording import some

_OF_ROWS = prefixes(having(KGL.HoldsCellValues))
# By property: how the literals start that can quote cells.
QUOTING_CELLS = {p: start[:-1] for p, start in stated(KGL.quotesCellsAfter)}


def holds_rows(graph: Term) -> bool:
    return (marked_graph(graph) or graph).startswith(_OF_ROWS)


def _has_had_rows(store: Store) -> bool:
    """Whether history names such a graph, as it does a warehouse that has been removed."""
    tests = " || ".join(f"STRSTARTS(STR(?it), {literal(each[1:])})" for each in _OF_ROWS) or "false"
    return bool(store.oxigraph.query(f"ASK {{ GRAPH {HISTORY_GRAPH} {{ ?c {KGL.changed} ?it FILTER({tests}) }} }}"))


def cell_removal(store: Store) -> Patch:
    """The patch that takes the values that can quote cells out of a worker's own copy."""
    quads = [it for p, start in QUOTING_CELLS.items() for it in store.match(p=p, g=None) if it[2].startswith(start)]
    return Patch.of(quads, [])


def cell_warnings(text: str) -> tuple[str, ...]:
    """For a query that names such a property, and would take its empty answer for the truth."""
    names = (text_of(each).rpartition(":")[2] for each in QUOTING_CELLS)
    named = [each for each in names if re.search(rf'[:"]{re.escape(each)}\b', text)]
    return tuple(f"The values of {each} can quote cells, and are left out for assistants." for each in named)


def dataset_without_cells(store: Store, text: str, tokens: Sequence[Token]) -> tuple[Dataset, tuple[str, ...]]:
    """The graphs that the query may read, and a warning if it could have matched others.

    A dataset overrides whatever the query says, so no spelling of a query reaches a graph that is left out.
    """
    has_from = any(token.keyword == "FROM" for token in tokens)
    if not has_from and "graph" not in text.lower():
        return Dataset((DEFAULT_GRAPH,)), ()
    graphs = sorted(store.graphs())
    withheld = [each for each in graphs if holds_rows(each)]
    # History has properties' old and new values, and names the rows that a commit changed by IRIs made from cells.
    if withheld or _has_had_rows(store) or any(store.has(None, KGL.property, p, HISTORY_GRAPH) for p in QUOTING_CELLS):
        withheld.append(HISTORY_GRAPH)
    withheld += [SAMPLES_GRAPH] * store.has(g=SAMPLES_GRAPH)
    if not withheld:
        return Dataset(), ()
    if has_from:
        raise InvalidInputError("An assistant cannot use FROM on this catalog. Write GRAPH <IRI> { … } instead.")
    warning = f"These graphs can hold cell values, and are left out for assistants: {some(withheld[::-1], 5)}."
    has_graph = any(token.keyword == "GRAPH" for token in tokens)
    return Dataset((DEFAULT_GRAPH,), tuple(it for it in graphs if it not in withheld)), (warning,) * has_graph
