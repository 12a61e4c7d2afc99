"""Runs a designer's SPARQL on one graph, in a worker, and gives its rows as terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import pyoxigraph as ox

from kglake.errors import KglakeError
from kglake.kernel.operation import Session
from kglake.settings import MEGABYTE, Settings
from kglake.store.sparql.evaluation import dataset_arguments
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.messages import Call, Dataset
from kglake.store.store import Store
from kglake.store.terms import Term, literal, term_of
from kglake.store.vocabulary import PREFIXES

Row: TypeAlias = tuple[Term | None, ...]
# Takes a query and a graph, and gives the names of its variables and its rows.
Selector: TypeAlias = Callable[[str, Term], tuple[list[str], list[Row]]]


def select_here(store: Store, text: str, graph: Term, settings: Settings) -> tuple[list[str], list[Row]]:
    """Only a worker may call this."""
    sparql = Sparql(text)
    sparql.vet(settings)
    try:
        result: Any = store.oxigraph.query(text, prefixes=PREFIXES, **dataset_arguments(Dataset((graph,))))
    except SyntaxError:
        raise sparql.syntax_error() from None
    if isinstance(result, ox.QueryBoolean):
        return ["answer"], [(literal(bool(result)),)]
    is_table = isinstance(result, ox.QuerySolutions)
    names = [each.value for each in result.variables] if is_table else ["subject", "predicate", "object"]
    rows, size = [], 0
    for solution in result:
        rows.append(tuple(None if value is None else term_of(value) for value in solution))
        size += sum(len(value or "") + 1 for value in rows[-1]) + 1
        if size > settings.result_mb * MEGABYTE:
            raise settings.passed("result_mb", "The result is larger than {} MB")
    return names, rows


def select(session: Session, text: str, graph: Term) -> tuple[list[str], list[Row]]:
    """The names of its variables, and its rows."""
    found: tuple[list[str], list[Row]] = session.pool.call(Call(select_here, (text, graph, session.settings)))[0]
    return found


def _vet(store: Store, queries: dict[str, str], settings: Settings) -> None:
    for what, text in queries.items():
        try:
            (sparql := Sparql(text)).vet(settings)
            sparql.check_part("", 0, len(text))
        except KglakeError as error:
            raise type(error)(f"{what}: {error}") from None


def vet(session: Session, queries: dict[str, str]) -> None:
    """Raise for the first that could not run. Each is given by the words that say whose it is."""
    if queries:
        session.pool.call(Call(_vet, (queries, session.settings)))
