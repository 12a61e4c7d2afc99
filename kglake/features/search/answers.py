"""Answers a search with hits and facets, and completes one that is being typed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress
from weakref import WeakKeyDictionary

from tantivy import DocAddress, Occur, Query, Searcher

from kglake.features.search.engine import (
    SCHEMA,
    Stored,
    any_of,
    count,
    exactly,
    facets,
    number_of,
    pair,
    starting,
    unscored,
)
from kglake.features.search.entries import CONCEPT
from kglake.features.search.follower import earlier_index, searching
from kglake.features.search.highlights import Highlighter
from kglake.features.search.language import TOKEN, Pair, Words, checked, parse, quoted, unquoted
from kglake.features.search.queries import Matcher
from kglake.features.search.results import Completion, Hit, SearchResult
from kglake.features.search.words import RUN, label, word
from kglake.features.topics.outline import Branch
from kglake.kernel.operation import Session
from kglake.model.concepts import find_concept
from kglake.store.public_iris import PublicIris
from kglake.store.terms import text_of
from kglake.store.twins import as_iri
from kglake.store.vocabulary import TAG

_FEW_TERMS = 64
_NO_VALUES = "No cell values are recorded. A source opts in with `kglake ingest --samples`."
_BEHIND = "A large change is still being indexed. These hits lack it, and any edit since."
_numbers: WeakKeyDictionary[Branch, frozenset[int]] = WeakKeyDictionary()


def _tag_pair(session: Session, name: str) -> tuple[str, str]:
    """A label also finds data points by their keywords and themes. An IRI finds just its concept."""
    name = PublicIris.of(session.settings).stored_name(name)
    concept = session.look(None, find_concept, name)
    if as_iri(name) == concept.term and concept.term not in TAG:
        return CONCEPT, text_of(concept.term)
    return "tag", label(concept.label if as_iri(name) or concept.term in TAG else name)


def clauses_of(session: Session, text: str) -> list[Words | Pair]:
    return parse(text, lambda name: _tag_pair(session, name))


def _unknown_kinds(searcher: Searcher, clauses: list[Words | Pair]) -> Iterator[str]:
    for each in clauses:
        if isinstance(each, Pair) and each.key == "kind" and not each.is_negated:
            is_known = count(searcher, starting("pairs", pair(each.key, each.value)))
            if not is_known and (found := facets(searcher, Query.all_query(), ("kind",))):
                kinds = ", ".join(it.value for it in found)
                yield f"Nothing is of the kind {each.value!r}. The kinds here are: {kinds}."


def find(session: Session, text: str, offset: int, limit: int, *, semantic: bool, topic: Branch | None) -> SearchResult:
    clauses, notes = clauses_of(session, text), list[str]()
    if not clauses and text.strip("* \t\n"):
        return SearchResult((), 0, (), None, ("The text has no letters or digits to search for.",))
    if earlier := earlier_index(session):
        notes.append(_BEHIND)
    with nullcontext(earlier) if earlier else searching(session) as searcher:
        related = {}
        if semantic:
            from kglake.features.search.expansion import related_words

            plain = [it.whole for it in clauses if isinstance(it, Words) and it.whole and not it.is_negated]
            related = related_words(session, searcher, plain, notes)
        for attempt in Matcher(searcher, clauses, related, not session.assistant).attempts():
            query = attempt.query
            if topic:
                inside, query = _hits_in(topic, searcher, query)
                shown, total = inside[offset : offset + limit], len(inside)
            else:
                found = searcher.search(query, limit, offset=min(offset, searcher.num_docs))
                shown, total = found.hits, int(found.count)  # type: ignore[attr-defined]
            if total:
                break
        else:
            unknown = [
                _NO_VALUES
                if each.key == "value"
                else f"Nothing has the key {each.key!r}. To search for the words, put a space after the colon."
                for each in clauses
                if isinstance(each, Pair) and not each.is_negated and each.key != CONCEPT
                if not count(searcher, starting("pairs", pair(each.key, "")))
            ]
            return SearchResult((), 0, (), None, (*notes, *unknown, *_unknown_kinds(searcher, clauses)))
        highlighter, hits = Highlighter(attempt.wanted), []
        for score, address in shown:
            it = Stored.at(searcher, address)
            if session.assistant:
                it = replace(it, texts=[text for text in it.texts if text[0] != "value"])
            ranking = round(score, 4), highlighter.of(it), it.status
            hits.append(Hit(it.ref, text_of(it.iri), it.kind, it.title, (*it.tags,), *ranking))
        cursor = str(offset + limit) if offset + limit < total else None
        return SearchResult(tuple(hits), total, facets(searcher, query), cursor, (*notes, *attempt.notes))


def completions(session: Session, text: str, limit: int) -> tuple[Completion, ...]:
    text = checked(text)
    is_open = text.count('"') % 2
    tokens = list(TOKEN.finditer(text + '"' * is_open))
    if not tokens or tokens[-1].end() < len(text):
        return ()
    last = tokens[-1]
    key, value = last["key"], unquoted(last["value"])
    if not key and last["value"].endswith(":"):
        key, value = unquoted(last["value"][:-1]), ""
    if key:
        head, field = text[: last.start("value")] if last["key"] else text, "pairs"
        prefix = pair(label(unquoted(key)), label(value))
    elif (runs := list(RUN.finditer(text))) and runs[-1].end() == len(text):
        head, field, prefix = text[: runs[-1].start()], "labels", word(runs[-1][0])
    else:
        return ()
    clauses = parse(text[: last.start()])
    with nullcontext(earlier) if (earlier := earlier_index(session)) else searching(session) as searcher:
        # A filter leaves deleted documents out of the counts, and costs as much as it matches.
        if not clauses and len(terms := searcher.terms_with_prefix(field, prefix, limit=_FEW_TERMS)) < _FEW_TERMS:
            within = any_of(exactly(field, term) for term, _ in terms)
        else:
            within = Matcher(searcher, clauses, {}).strict()
        found = searcher.terms_with_prefix(field, prefix, unscored(within), limit)
    return tuple(Completion(head + (quoted(it.partition("\t")[2]) if key else it), n) for it, n in found if n)


def _hits_in(topic: Branch, searcher: Searcher, query: Query) -> tuple[list[tuple[float, DocAddress]], Query]:
    """All the hits among its tables and their fields, the best first, and a query for just those.

    A query that named all its tables would cost as much as the topic is large.
    """
    if (inside := _numbers.get(topic)) is None:
        inside = _numbers[topic] = frozenset(number_of(table.iri) for table in topic.covered)
    hits = searcher.search(query, max(searcher.num_docs, 1), count=False).hits
    numbers = searcher.fast_field_values("number", [address for _, address in hits])
    kept, others = inside.intersection(numbers), set(numbers) - inside
    occur, named = (Occur.Must, list(kept)) if len(kept) <= len(others) else (Occur.MustNot, list(others))
    narrowed = Query.boolean_query([(Occur.Must, query), (occur, Query.term_set_query(SCHEMA, "number", named))])
    return list(compress(hits, map(inside.__contains__, numbers))), narrowed
