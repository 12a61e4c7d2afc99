"""`search`, `complete` and `similar`. The engine and the model load when one is first called."""

from __future__ import annotations

from dataclasses import replace

from kglake.features.search.results import Completion, SearchResult, Similar
from kglake.features.topics.outline import outline_of
from kglake.kernel.operation import Session, check_limit, offset_of, operation
from kglake.model.health import troubles
from kglake.store.terms import Term


@operation("GET", "/search")
def search(
    session: Session,
    text: str = "",
    *,
    semantic: bool = False,
    cursor: str | None = None,
    limit: int = 20,
    topic: str | None = None,
) -> SearchResult:
    """Find tables, files, fields and data points by words, "phrases", prefix*, key:value and -word.

    With a `topic`, only its tables and their fields are searched.
    """
    from kglake.features.search.answers import find

    check_limit(limit)
    offset = offset_of(cursor)
    branch = outline_of(session).find(topic) if topic else None
    found = find(session, text, offset, limit, semantic=semantic, topic=branch)
    states = {
        term[1:-1]: it.state
        for term, it in troubles(
            session, [Term(f"<{it.iri}>") for it in found.hits if not it.iri.startswith("_:")]
        ).items()
    }
    return replace(found, hits=tuple(replace(it, health=states.get(it.iri)) for it in found.hits)) if states else found


@operation("GET", "/search/complete")
def complete(session: Session, text: str, *, limit: int = 10) -> tuple[Completion, ...]:
    """Complete the last word or filter of a search, with what goes with the rest of it."""
    from kglake.features.search.answers import completions

    check_limit(limit)
    return completions(session, text, limit)


@operation("GET", "/similar")
def similar(session: Session, ref: str, *, topics: bool = True, limit: int = 10) -> Similar:
    """List the fields of other tables that share values or a topic with a field, or with the fields of a table."""
    from kglake.features.search.linkage import linked

    check_limit(limit)
    return linked(session, ref, limit, topics=topics)
