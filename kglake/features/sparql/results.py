"""A query's result as Python values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import pyoxigraph as ox

from kglake import frames
from kglake.features.lineage.blind_spots import BlindSpot
from kglake.frozen import FrozenDict
from kglake.store.sparql.pool import Download
from kglake.store.terms import Term, Value, value_of
from kglake.wording import count


class IRI(str):
    """An IRI, as opposed to text. A blank node comes as an IRI that starts with `_:`."""

    __slots__ = ()


@dataclass(frozen=True)
class QueryResult:
    """Iterating gives each row as a mapping by column. As a truth value it is ASK's answer, or whether it has rows.

    CONSTRUCT and DESCRIBE have the columns `subject`, `predicate` and `object`. An unbound variable is None.
    The named query `pii-fields` comes with the `blind_spots` of its tag. `warnings` name unknown `kgl:` terms.
    """

    kind: Literal["select", "ask", "graph"]
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Value | None, ...], ...] = ()
    boolean: bool | None = None
    blind_spots: tuple[BlindSpot, ...] = ()
    warnings: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return (FrozenDict(zip(self.columns, row, strict=True)) for row in self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __bool__(self) -> bool:
        return bool(self.boolean or self.rows)

    def _table(self) -> tuple[tuple[str, ...], frames.Rows]:
        return (("answer",), [(self.boolean,)]) if self.kind == "ask" else (self.columns, self.rows)

    def to_pandas(self) -> Any:
        """ASK gives one row, with the column `answer`."""
        return frames.to_pandas(*self._table())

    def _repr_html_(self) -> str:
        spots = [f"It has {count(len(self.blind_spots), 'blind spot')}: see `blind_spots`."] * bool(self.blind_spots)
        return frames.to_html(*self._table(), [*self.warnings, *spots])


def _value(term: object) -> Value | None:
    if term is None:
        return None
    if isinstance(term, ox.Literal):
        return value_of(Term(str(term)))
    return IRI(term.value if isinstance(term, ox.NamedNode) else term)


def read_result(download: Download, most: int | None = None) -> QueryResult:
    content = b"".join(download.chunks)
    if download.media_type == "application/n-triples":
        triples = islice(ox.parse(content, ox.RdfFormat.N_TRIPLES, lenient=True), most)
        rows = tuple((_value(quad.subject), _value(quad.predicate), _value(quad.object)) for quad in triples)
        return QueryResult("graph", ("subject", "predicate", "object"), rows, warnings=download.warnings)
    parsed = ox.parse_query_results(content, ox.QueryResultsFormat.JSON)
    if isinstance(parsed, ox.QueryBoolean):
        return QueryResult("ask", boolean=bool(parsed), warnings=download.warnings)
    columns = tuple(variable.value for variable in parsed.variables)
    solutions = tuple(tuple(map(_value, solution)) for solution in islice(parsed, most))
    return QueryResult("select", columns, solutions, warnings=download.warnings)
