"""Reading the graph: `query` and `dump`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Literal, TypeAlias

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.sparql import library
from kglake.features.sparql.parameters import Spelled, read_parameter
from kglake.kernel.operation import Session, operation
from kglake.store.documents import SYNTAXES
from kglake.store.literals import rewritten
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.messages import Dump, Query
from kglake.store.sparql.pool import Download
from kglake.store.terms import DEFAULT_GRAPH, Term, iri, literal

ResultFormat: TypeAlias = Literal["csv", "tsv", "json", "xml", "turtle", "ntriples"]
Syntax: TypeAlias = Literal["turtle", "ntriples", "nquads", "trig", "rdfxml", "jsonld"]

# For SELECT and ASK, and for CONSTRUCT and DESCRIBE.
MEDIA_TYPES: dict[str | None, tuple[str | None, str | None]] = {
    None: ("application/sparql-results+json", "application/n-triples"),
    "csv": ("text/csv", None),
    "tsv": ("text/tab-separated-values", None),
    "json": ("application/sparql-results+json", "application/ld+json"),
    "xml": ("application/sparql-results+xml", "application/rdf+xml"),
    "turtle": (None, "text/turtle"),
    "ntriples": (None, "application/n-triples"),
}


def graph_term(name: str) -> Term:
    return DEFAULT_GRAPH if name == "default" else iri(name)


def sparql_text(text: str, *, is_update: bool, base: str | None = None) -> Sparql:
    literal(text)  # refuses what is not Unicode
    return Sparql(text.removeprefix("\ufeff"), base, is_update)


@operation("POST", "/query", writes=False)
def query(
    session: Session,
    text: str | None = None,
    name: str | None = None,
    parameters: Mapping[str, Spelled] | None = None,
    format: ResultFormat | None = None,
    at: str | None = None,
) -> Download:
    """Run a SPARQL query, given as `text` or by `name`, and answer once its result is whole.

    `parameters` gives variables their values. A name such as `table:iri` says how to read a value that is text.
    `at` is a commit or a time, for a past state. Without a format, tables come as SPARQL JSON and graphs as N-Triples.
    """
    if (text is None) == (name is None):
        raise InvalidInputError("Give either the text of a query or the name of one.")
    if format not in MEDIA_TYPES:
        raise InvalidInputError(f"{format!r} is not a format. Choose: {', '.join(filter(None, MEDIA_TYPES))}.")

    look = partial(session.look, at)
    given = [(*key.partition(":")[::2], value) for key, value in (parameters or {}).items()]
    if text is None:
        text, bindings = library.prepare(name or "", {key: value for key, _, value in given}, look)
    else:
        bindings = {key: read_parameter(key, kind, value, look) for key, kind, value in given}
    stored = rewritten(list(bindings.values()))
    bindings = {key: stored.get(term, term) for key, term in bindings.items()}
    sparql = sparql_text(text, is_update=False)
    request = Query(sparql, *MEDIA_TYPES[format], bindings=bindings, sees_cells=not session.assistant)
    return session.pool.download(request, at=at)


@operation("GET", "/dump")
def dump(
    session: Session,
    graph: str | None = None,
    format: Syntax = "nquads",
    inferred: bool = False,
    stored_iris: bool = False,
) -> Download:
    """Give the catalog and the graphs that people loaded as RDF, or one graph: an IRI, or `default`.

    Inferred triples come only with `inferred`, and history only when its graph is named,
    so that a dump can be loaded again. IRIs are under the setting `public_url`, unless `stored_iris` is set.
    """
    if format not in SYNTAXES:
        raise InvalidInputError(f"{format!r} is not an RDF syntax. Choose one of: {', '.join(SYNTAXES)}.")
    iris = PublicIris.of(session.settings)
    term = None if graph is None else iris.stored(graph_term(graph))
    if term:
        with session.read() as store:
            if not store.has(g=term):
                raise NotFoundError(f"There is no graph {term}.")
    media_type = SYNTAXES[format].media_type.partition(";")[0]
    return session.pool.download(Dump(term, media_type, inferred, PublicIris() if stored_iris else iris))
