"""The tool `sparql`, and the resources that help to write a query: the vocabulary and the named queries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError
from kglake.features.mcp.answers import Answer, joined, quoted
from kglake.features.mcp.answers import name as spelled
from kglake.features.mcp.lineage_tools import blind_spot_warnings
from kglake.features.mcp.tools import Start, tool
from kglake.features.sparql.library import named_queries
from kglake.features.sparql.results import IRI
from kglake.lake import Lake
from kglake.packaged import packaged_files
from kglake.store.vocabulary import HISTORY_GRAPH, PREFIXES, shorten
from kglake.wording import count

if TYPE_CHECKING:
    from kglake import NamedQuery

_COUNTED_ROWS, _PAGE_ROWS, _LONGEST_CELL = 10_000, 100, 400
_ADVICE = "Only SELECT, ASK, CONSTRUCT and DESCRIBE run here. The resource kglake://vocabulary has the terms."
_NAMED_ADVICE = "Call `sparql` without arguments for the stored queries, whose values go in `parameters`."


def _cell(value: object) -> str:
    if isinstance(value, IRI):
        return value if value.startswith("_:") else shorten(f"<{value}>")
    if isinstance(value, str):
        return quoted(value, _LONGEST_CELL)
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _signature(query: NamedQuery) -> str:
    parameters = (f"{it.name}{f'={it.default}' * (it.default is not None)} ({it.type})" for it in query.parameters)
    return joined(f"{query.name}: {query.question}", ", ".join(parameters))


@tool(advice=_NAMED_ADVICE)
def sparql(
    lake: Lake,
    query: str = "",
    name: str = "",
    parameters: dict[str, bool | int | float | str] | None = None,
    start: Start = 0,
) -> Answer:
    """Run a read-only SPARQL 1.1 `query` on the catalog, for counts and questions that no other tool answers, or a
    stored query by `name` with its `parameters`. Without either, list the stored queries. Prefixes kgl: rdf: rdfs: xsd:
    skos: dct: dcat: prov: are declared. Main terms: ?t a kgl:Table; kgl:path; kgl:rowCount; dct:title; dct:description;
    dcat:byteSize; kgl:owner/rdfs:label; kgl:hasField ?f. ?f kgl:name; kgl:dataType; kgl:nullCount; kgl:references;
    kgl:derivedFrom; kgl:effectiveTag/skos:prefLabel. The resource kglake://vocabulary has the rest. The graph holds
    metadata, and not the rows of tables.
    """
    if not query.strip() and not name:
        return Answer("The stored queries, with their parameters.", [_signature(it) for it in lake.queries.ls()])
    if query and name:
        raise InvalidInputError("Give either `query` or `name`.")
    most = start + _COUNTED_ROWS
    try:
        found = lake.query(query or None, name=name or None, parameters=parameters, limit=most)
    except InvalidInputError as error:
        raise InvalidInputError(f"{error} {_NAMED_ADVICE if name else _ADVICE}") from None
    warnings = [*found.warnings, *blind_spot_warnings(found.blind_spots)]
    if any(HISTORY_GRAPH in each for each in found.warnings):
        warnings.append("This answer lacks all that commits changed. Ask the tool `history` for that.")
    if found.kind == "ask":
        return Answer(_cell(found.boolean), warnings=warnings)
    is_open_ended = len(found) == most
    heading = f"{'At least ' * is_open_ended}{count(len(found), 'row')}: {' | '.join(map(spelled, found.columns))}"
    rows = [" | ".join(map(_cell, row)) for row in found.rows[start : start + _PAGE_ROWS]]
    return Answer(heading, rows, warnings, start, len(found), is_open_ended)


@dataclass(frozen=True)
class Document:
    """An MCP resource. All of them ship with kglake, so they tell nothing about a catalog."""

    uri: str
    description: str
    media_type: str
    text: str


def documents() -> Iterator[Document]:
    parts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(packaged_files("ontology", "*.ttl"))}
    overview = [
        f"A query may use these prefixes without declaring them: {', '.join(f'{it}:' for it in PREFIXES)}",
        "The default graph is the catalog's present, with its inferences. Commits are in GRAPH <urn:kglake:history>.",
        "Titles and descriptions are dct:title and dct:description, and dct:isPartOf leads to a resource's folder.",
        "A tag is a skos:Concept with a skos:prefLabel, and an owner has an rdfs:label.",
        f"The terms of each area are in kglake://vocabulary/AREA, where AREA is one of: {', '.join(parts)}.",
        "Those of the area catalog follow.",
    ]
    text = "".join(f"# {line}\n" for line in overview) + parts["catalog"]
    yield Document("kglake://vocabulary", "The vocabulary for SPARQL queries. Read this first.", "text/turtle", text)
    for area, text in parts.items():
        yield Document(f"kglake://vocabulary/{area}", f"The vocabulary's terms for: {area}.", "text/turtle", text)
    listing = "\n".join(map(_signature, named_queries()))
    yield Document("kglake://queries", "The named queries, which the tool `sparql` runs.", "text/plain", listing)
    for each in named_queries():
        yield Document(f"kglake://queries/{each.name}", each.question, "application/sparql-query", each.text)
