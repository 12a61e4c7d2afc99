"""`lake.queries`, `lake.query`, `lake.query_to`, `lake.update`, `lake.load`, `lake.dump` and `lake.graph`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO

from kglake.errors import InvalidInputError
from kglake.features.lineage.blind_spots import blind_spots
from kglake.features.sparql import library, queries, updates
from kglake.features.sparql.parameters import spell_parameters
from kglake.features.sparql.queries import ResultFormat, Syntax
from kglake.features.sparql.results import QueryResult, read_result
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import Outcome
from kglake.kernel.times import State, spell_state
from kglake.kernel.user_files import PathLike, read_document, write_chunks
from kglake.store.terms import Value

if TYPE_CHECKING:
    import rdflib

Parameters = Mapping[str, Value]


class Queries(Calls, under="queries"):
    ls = forward(library.list_queries)


class Sparql(Calls):
    update = forward(updates.update)

    def query(
        self,
        text: str | None = None,
        *,
        name: str | None = None,
        parameters: Parameters | None = None,
        at: State | None = None,
        limit: int | None = None,
    ) -> QueryResult:
        """Run a SPARQL query, given as `text` or by `name`. A parameter is a literal, unless it is an `IRI`.

        With a `limit`, only the first rows are kept.
        """
        if limit is not None and limit < 1:
            raise InvalidInputError(f"A limit must be 1 or more, not {limit}.")
        download = self._run(queries.query, text, name, spell_parameters(parameters), None, spell_state(at))
        result = read_result(download, limit)
        if tag := library.surveyed_tag(name, parameters or {}):
            return replace(result, blind_spots=self._run(blind_spots, tag=tag, at=spell_state(at)))
        return result

    def query_to(
        self,
        output: PathLike | BinaryIO,
        text: str | None = None,
        *,
        format: ResultFormat,
        name: str | None = None,
        parameters: Parameters | None = None,
        at: State | None = None,
    ) -> tuple[str, ...]:
        """Run a query, and write its result in a standard format. Gives its warnings."""
        download = self._run(queries.query, text, name, spell_parameters(parameters), format, spell_state(at))
        write_chunks(output, download.chunks)
        return download.warnings

    def load(
        self,
        *files: PathLike | BinaryIO,
        graph: str = "default",
        format: Syntax | None = None,
        base: str | None = None,
        encoding: str | None = None,
        message: str | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Add the triples of RDF files, compressed or not. `base` is what their relative IRIs are relative to."""
        documents = [read_document(file, self._settings, encoding) for file in files]
        return self._run(updates.load, documents, graph, format, base, message, dry_run)

    def dump(
        self,
        output: PathLike | BinaryIO,
        *,
        graph: str | None = None,
        format: Syntax = "nquads",
        inferred: bool = False,
        stored_iris: bool = False,
    ) -> None:
        """Write the catalog and the graphs that people loaded as RDF, or one graph: an IRI, or `default`."""
        write_chunks(output, self._run(queries.dump, graph, format, inferred, stored_iris).chunks)

    def graph(self, name: str = "default", *, inferred: bool = True) -> rdflib.Graph:
        """A read-only rdflib graph: a copy of the catalog as you see it now, or of the named graph."""
        from kglake.features.sparql.graph_copy import read_only_copy

        return read_only_copy(b"".join(self._run(queries.dump, name, "ntriples", inferred).chunks))
