"""Answers the SPARQL function `kgl:matches` from the asker's search index."""

from __future__ import annotations

from kglake.errors import InvalidInputError
from kglake.features.search.answers import clauses_of
from kglake.features.search.engine import best, count, unscored
from kglake.features.search.follower import searching
from kglake.features.search.queries import Matcher
from kglake.kernel.operation import Session
from kglake.store.sparql.matches import Found


def matches(session: Session, text: str) -> Found:
    """Every hit that has all the words. A person can judge search's guesses, but a count or an update cannot."""
    clauses = clauses_of(session, text)
    if not clauses and text.strip("* \t\n"):
        raise InvalidInputError(f"kgl:matches got {text[:80]!r}, which has no letters or digits to search for.")
    with searching(session) as searcher:
        matcher = Matcher(searcher, clauses, {}, not session.assistant)
        query = unscored(matcher.strict())
        if total := count(searcher, query):
            return Found(frozenset(each.iri for each in best(searcher, query, total)))
        has_guesses = any(count(searcher, each.query) for each in matcher.attempts())
    warning = f"Nothing has all the words of {text[:80]!r}. Search offers near hits, which kgl:matches leaves out."
    return Found(frozenset(), (warning,) * has_guesses)
