"""Keeps the hits that are in a topic. A query that named all its tables would cost as much as the topic is large."""

from __future__ import annotations

from itertools import compress
from weakref import WeakKeyDictionary

from tantivy import DocAddress, Occur, Query, Searcher

from kglake.features.search.engine import SCHEMA, number_of
from kglake.features.topics.outline import Branch

_numbers: WeakKeyDictionary[Branch, frozenset[int]] = WeakKeyDictionary()


def hits_in(topic: Branch, searcher: Searcher, query: Query) -> tuple[list[tuple[float, DocAddress]], Query]:
    """All the hits among its tables and their fields, the best first, and a query for just those."""
    if (inside := _numbers.get(topic)) is None:
        inside = _numbers[topic] = frozenset(number_of(table.iri) for table in topic.covered)
    hits = searcher.search(query, max(searcher.num_docs, 1), count=False).hits
    numbers = searcher.fast_field_values("number", [address for _, address in hits])
    kept, others = inside.intersection(numbers), set(numbers) - inside
    occur, named = (Occur.Must, list(kept)) if len(kept) <= len(others) else (Occur.MustNot, list(others))
    narrowed = Query.boolean_query([(Occur.Must, query), (occur, Query.term_set_query(SCHEMA, "number", named))])
    return list(compress(hits, map(inside.__contains__, numbers))), narrowed
