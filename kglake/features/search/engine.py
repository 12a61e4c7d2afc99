"""The tantivy index: its schema, the documents that entries become, and the queries that they answer."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import xxhash
from tantivy import (
    DocAddress,
    Document,
    Filter,
    Index,
    Occur,
    Query,
    SchemaBuilder,
    Searcher,
    TextAnalyzerBuilder,
    Tokenizer,
)

from kglake.features.search.entries import Entry
from kglake.features.search.kinds import KINDS
from kglake.features.search.language import quoted
from kglake.features.search.results import Facet
from kglake.features.search.words import indexed, label
from kglake.store.terms import Term

# Raise it whenever the schema, the entries or the cutting of words change.
VERSION = f"8 {KINDS}"
# A field's own name is a `column`. It is apart from tables' `fields`, since BM25 compares the lengths of like texts.
WEIGHTS = {
    "title": 4.0,
    "name": 3.0,
    "tags": 1.5,
    "fields": 1.5,
    "text": 1.5,
    "meaning": 0.5,
    "values": 0.4,
    "column": 0.2,
    "cells": 0.1,
}
CELLS = ("values", "cells")
FACETS = ("kind", "tag", "owner", "format", "source", "type", "status")
_FACET_VALUES = 10
# A segment reports only its commonest values, so a count is exact while none has more than this many among the hits.
_VALUES_OF_A_SEGMENT = 5000
_OWN = {"title": "title", "name": "name", "tag": "tags", "field": "column", "value": "cells", "table": "table"}
_OWN |= {"synonym": "name", "meaning": "meaning"}
_LENT = {"field": "fields", "value": "values", "meaning": "meaning"}
_STEMS = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()


def _schema() -> SchemaBuilder:
    schema = SchemaBuilder()
    for name in (*WEIGHTS, "table"):
        schema.add_text_field(name, tokenizer_name="stems")
    # Words as they are spelled: all of them to mend typos, and those of metadata to complete a prefix.
    for name in ("words", "labels"):
        schema.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    for name in ("id", "unit", "pairs"):
        schema.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in FACETS:
        schema.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    schema.add_integer_field("number", indexed=True, fast=True)
    return schema.add_bytes_field("stored", stored=True)


SCHEMA = _schema().build()


@dataclass(frozen=True)
class Stored:
    """What a hit gives back of its entry."""

    unit: Term
    iri: Term
    ref: str
    kind: str
    title: str | None
    tags: list[str]
    texts: list[tuple[str, str, str | None]]
    distinct: int
    status: str | None

    @classmethod
    def at(cls, searcher: Searcher, address: DocAddress) -> Stored:
        return cls(*json.loads(searcher.doc(address)["stored"][0]))


def open_index(folder: Path) -> Index:
    index = Index(SCHEMA, str(folder))
    index.register_tokenizer("stems", _STEMS)
    index.config_reader("manual")
    return index


def key_of(term: Term) -> str:
    """An IRI may be longer than tantivy's longest term."""
    return xxhash.xxh3_128_hexdigest(term.encode())


def number_of(unit: Term) -> int:
    """Unlike its key, it can be read from many hits at once."""
    return xxhash.xxh3_64_intdigest(unit.encode()) >> 1


def pair(key: str, value: str) -> str:
    return f"{key}\t{value}"


def document(unit: Term, entry: Entry) -> Document:
    made, texts = Document(), defaultdict(list)
    for place, text, lent in entry.texts:
        if words := indexed(text):
            texts[(_LENT if lent else _OWN).get(place, "text")].append(words)
    for name, members in texts.items():
        for words in members:
            made.add_text(name, words)
        if name != "table":
            made.add_text("words", joined := " ".join(members))
            if name not in CELLS:
                made.add_text("labels", joined)
    made.add_text("id", key_of(entry.iri))
    made.add_text("unit", key_of(unit))
    made.add_integer("number", number_of(unit))
    for name, values in entry.facets.items():
        for value in values:
            made.add_text(name, value[:500])
            made.add_text("pairs", pair(name, label(value)))
    for key, value in entry.pairs:
        made.add_text("pairs", pair(key, value))
    status = min(entry.facets["status"], default=None)
    stored = Stored(
        unit, entry.iri, entry.ref, entry.kind, entry.title, entry.tags, entry.texts, entry.distinct, status
    )
    made.add_bytes("stored", json.dumps(list(vars(stored).values())).encode())
    return made


@lru_cache(maxsize=1 << 14)
def stem(word: str) -> str:
    return "".join(_STEMS.analyze(word))


def exactly(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, "freq" if field in WEIGHTS else "basic")


def starting(field: str, prefix: str) -> Query:
    escaped = "".join(each if each.isalnum() else f"\\x{{{ord(each):x}}}" for each in prefix)
    return Query.regex_query(SCHEMA, field, escaped + ".*")


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, each) for each in queries])


def best(searcher: Searcher, query: Query, most: int) -> list[Stored]:
    return [Stored.at(searcher, address) for _, address in searcher.search(query, most, count=False).hits]


def facets(searcher: Searcher, query: Query, keys: Sequence[str] = FACETS) -> tuple[Facet, ...]:
    sizes = {"size": _VALUES_OF_A_SEGMENT, "segment_size": _VALUES_OF_A_SEGMENT}
    counted = searcher.aggregate(query, {key: {"terms": {"field": key, **sizes}} for key in keys})
    return tuple(
        Facet(key, value, -rank, f"{key}:{quoted(value)}")
        for key in keys
        for rank, value in sorted((-it["doc_count"], str(it["key"])) for it in counted[key]["buckets"])[:_FACET_VALUES]
    )


def overview(searcher: Searcher) -> tuple[Facet, ...]:
    return facets(searcher, Query.all_query(), ("kind", "tag"))


def count(searcher: Searcher, query: Query) -> int:
    """Unlike the frequency of a term, it leaves out deleted documents."""
    return int(searcher.search(unscored(query), 1).count)  # type: ignore[attr-defined]
