"""Answers a query or a dump inside a worker, writing the result out as it comes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.settings import MEGABYTE, Settings
from kglake.store.marks import inferred_graph
from kglake.store.sparql.cell_values import cell_warnings, dataset_without_cells
from kglake.store.sparql.dumps import for_others
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.matches import Matches
from kglake.store.sparql.messages import Dataset, Dump, Finished, Query, Started
from kglake.store.sparql.old_names import with_present_names
from kglake.store.sparql.parameters import substitute
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, to_oxigraph
from kglake.store.unknown_terms import unknown_terms
from kglake.store.vocabulary import PREFIXES, is_system_graph

_IN_MEMORY = 1 << 16
_XML_NAME_ENDING = re.compile(r"[^\W\d][\w.-]*$")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class NotAcceptableError(InvalidInputError):
    code = "not-acceptable"
    status = 406


class Output:
    """Keeps a small result in memory and spills a large one to the spool file."""

    def __init__(self, spool: Path, announce: Callable[[Started], None], settings: Settings | None) -> None:
        self._spool, self._announce, self._settings = spool, announce, settings
        self._limit = settings.result_mb * MEGABYTE if settings else float("inf")
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self._size = 0
        self.media_type = ""
        self.warnings: tuple[str, ...] = ()

    def write(self, data: bytes) -> int:
        self._size += len(data)
        if self._settings and self._size > self._limit:
            raise self._settings.passed("result_mb", "The result is larger than {} MB. Add a LIMIT or narrow the query")
        if self._file:
            return self._file.write(data)
        self._memory += data
        if self._size > _IN_MEMORY:
            self._file = self._spool.open("wb", buffering=1 << 18)
            self._file.write(self._memory)
            self._announce(Started(self.media_type, self.warnings))
        return len(data)

    def flush(self) -> None:
        """`finish` does it."""

    def finish(self) -> Finished:
        if self._file:
            self._file.close()
        return Finished(self.media_type, None if self._file else bytes(self._memory), self.warnings)


def dataset_arguments(dataset: Dataset) -> dict[str, Any]:
    """Always both: given only one, Oxigraph would take the other from the query."""
    if not dataset:
        return {}
    return {
        "default_graph": [to_oxigraph(graph) for graph in dataset.default],
        "named_graphs": [to_oxigraph(graph) for graph in dataset.named],
    }


def answer(store: Store, query: Query, settings: Settings, output: Output, matches: Matches) -> None:
    sparql = query.sparql
    tokens = sparql.vet(settings)
    output.warnings = unknown_terms(tokens)
    text = substitute(sparql.text, tokens, query.bindings) if query.bindings else sparql.text
    if query.bindings:
        Sparql(text, sparql.base).refuse_fetching()
    text = with_present_names(store, text)
    dataset = query.dataset
    if not query.sees_cells:
        dataset, warnings = dataset_without_cells(store, sparql.text, tokens)
        output.warnings += warnings + cell_warnings(text)
    try:
        result = store.oxigraph.query(
            text,
            base_iri=sparql.base,
            prefixes=PREFIXES,
            custom_functions=matches.functions,
            **dataset_arguments(dataset),
        )
    except SyntaxError:
        sparql.check_part("", 0, len(sparql.text))
        raise InvalidInputError(
            "A parameter stands where its value cannot, as text does for a property. Give it an IRI."
        ) from None
    sink: Any = output
    if isinstance(result, ox.QueryTriples):
        if not query.graph_type:
            raise NotAcceptableError("CONSTRUCT and DESCRIBE give a graph. Ask for turtle, ntriples, xml or json.")
        output.media_type = query.graph_type
        syntax = ox.RdfFormat.from_media_type(query.graph_type)
        ox.serialize(_expressible(result, query.graph_type), sink, syntax, prefixes=PREFIXES)
    else:
        if not query.table_type:
            raise NotAcceptableError("SELECT and ASK give a table or a boolean. Ask for json, xml, csv or tsv.")
        output.media_type = query.table_type
        result.serialize(sink, ox.QueryResultsFormat.from_media_type(query.table_type))
    output.warnings += tuple(matches.warnings)


def _expressible(statements: Iterable[Any], media_type: str) -> Iterable[Any]:
    """RDF/XML cannot spell every triple, and Oxigraph would write a malformed document."""

    def check(triple: Any) -> Any:
        if not _XML_NAME_ENDING.search(triple.predicate.value[-200:]) or _NOT_IN_XML.search(
            getattr(triple.object, "value", "")
        ):
            raise InvalidInputError(
                f"RDF/XML cannot express {str(triple)[:300]}. Choose another format, such as turtle."
            )
        return triple

    return map(check, statements) if media_type == "application/rdf+xml" else statements


def _without_marked(store: ox.Store, quads: Iterator[ox.Quad], marks: Any) -> Iterator[ox.Quad]:
    return (quad for quad in quads if ox.Quad(quad.subject, quad.predicate, quad.object, marks) not in store)


def dump(store: Store, request: Dump, output: Output) -> None:
    syntax = ox.RdfFormat.from_media_type(request.media_type)
    assert syntax
    if request.graph is not None:
        graphs = [request.graph]
    else:
        graphs = [DEFAULT_GRAPH, *sorted(graph for graph in store.graphs() if not is_system_graph(graph))]
        if len(graphs) > 1 and not syntax.supports_datasets:
            raise InvalidInputError(
                f"{syntax.name} holds one graph, and the catalog has named graphs too. Choose nquads, trig or jsonld, "
                "or one graph with --graph (`default` is the catalog itself)."
            )

    def statements() -> Iterator[Any]:
        for graph in graphs:
            quads = store.oxigraph.quads_for_pattern(None, None, None, to_oxigraph(graph))  # type: ignore[arg-type]
            marks = inferred_graph(graph)
            if not request.inferred and store.has(g=marks):
                quads = _without_marked(store.oxigraph, quads, to_oxigraph(marks))
            yield from quads if request.graph is None else (quad.triple for quad in quads)

    output.media_type = request.media_type
    sink: Any = output
    spelled = for_others(store, statements(), request.iris) if request.iris else statements()
    ox.serialize(_expressible(spelled, request.media_type), sink, syntax, prefixes=PREFIXES)
