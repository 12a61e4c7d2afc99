"""Answers a search with hits and facets, and completes one that is being typed."""

from __future__ import annotations

from tantivy import Query, Searcher

from kglake.discovery.search.engine import FACETS, Stored, count, pair, starting, unscored
from kglake.discovery.search.following import searching
from kglake.discovery.search.highlights import Highlighter
from kglake.discovery.search.language import TOKEN, Pair, Words, checked, parse, quoted, unquoted
from kglake.discovery.search.matching import Matcher
from kglake.discovery.search.results import Completion, Facet, Hit, SearchResult
from kglake.discovery.search.words import RUN, label, word
from kglake.graph.terms import text_of
from kglake.operation import Session

_FACET_VALUES = 10
# A segment reports only its commonest values, so a count is exact while none has more than this many among the hits.
_VALUES_OF_A_SEGMENT = 5000


def find(session: Session, text: str, offset: int, limit: int, *, semantic: bool) -> SearchResult:
    clauses, notes = parse(text), list[str]()
    if not clauses and text.strip("* \t\n"):
        return SearchResult((), 0, (), None, ("The text has no letters or digits to search for.",))
    with searching(session) as searcher:
        related = {}
        if semantic:
            from kglake.discovery.search.expansion import related_words

            plain = [it.whole for it in clauses if isinstance(it, Words) and it.whole and not it.is_negated]
            related = related_words(session, searcher, plain, notes)
        for attempt in Matcher(searcher, clauses, related).attempts():
            found = searcher.search(attempt.query, limit, offset=min(offset, searcher.num_docs))
            if total := int(found.count):  # type: ignore[attr-defined]
                break
        else:
            unknown = [
                f"Nothing has the key {each.key!r}. To search for the words, put a space after the colon."
                for each in clauses
                if isinstance(each, Pair) and not each.is_negated
                if not count(searcher, starting("pairs", pair(each.key, "")))
            ]
            return SearchResult((), 0, (), None, (*notes, *unknown))
        highlighter, hits = Highlighter(attempt.wanted), []
        for score, address in found.hits:
            it = Stored.at(searcher, address)
            hits.append(
                Hit(it.ref, text_of(it.iri), it.kind, it.title, (*it.tags,), round(score, 4), highlighter.of(it))
            )
        cursor = str(offset + limit) if offset + limit < total else None
        return SearchResult(tuple(hits), total, _facets(searcher, attempt.query), cursor, (*notes, *attempt.notes))


def _facets(searcher: Searcher, query: Query) -> tuple[Facet, ...]:
    sizes = {"size": _VALUES_OF_A_SEGMENT, "segment_size": _VALUES_OF_A_SEGMENT}
    counted = searcher.aggregate(query, {key: {"terms": {"field": key, **sizes}} for key in FACETS})
    return tuple(
        Facet(key, value, -rank, f"{key}:{quoted(value)}")
        for key in FACETS
        for rank, value in sorted((-it["doc_count"], str(it["key"])) for it in counted[key]["buckets"])[:_FACET_VALUES]
    )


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
    with searching(session) as searcher:
        within = unscored(Matcher(searcher, clauses, {}).strict())
        found = searcher.terms_with_prefix(field, prefix, within, limit)
    return tuple(Completion(head + (quoted(it.partition("\t")[2]) if key else it), n) for it, n in found if n)
