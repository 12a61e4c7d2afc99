"""Keyword search over a tantivy index that follows the commit log, and `similar`."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "search complete similar"},
    values={"results": "Completion Facet Highlight Hit SearchResult Similar SimilarField"},
    commands={"commands": "search similar"},
    pages=["pages"],
    functions={"matches": "matches"},
    jobs={"everyday": "search", "find": "similar"},
)
