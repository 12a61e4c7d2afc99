"""The catalog as RDF: queries, updates, loads and dumps, and the upkeep of its home."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "queries.* query query_to update load dump graph"},
    values={"library": "NamedQuery Parameter", "results": "IRI QueryResult"},
    commands={"commands": "query queries update load dump"},
    pages=["pages", "protocol", "graph_store"],
    jobs={"find": "query queries", "rdf": "update load dump"},
)
