"""One commit, with a page of what it changed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from kglake.catalog.refs import ref_of
from kglake.errors import InvalidInputError
from kglake.graph.vocabulary import COMMIT, HISTORY_GRAPH, KGL
from kglake.operation import Session, check_limit, operation
from kglake.timeline.changes import changes_in
from kglake.timeline.history import Commit, commit_of, logged, recorded

_MOST_SUBJECTS = 2000


@dataclass(frozen=True)
class CommitPage:
    """`commit.changes` is one page of the changes, and `touched` counts the resources that the whole commit touched.

    Past 2,000 of those, a page has the `refs` of some, and only the changes of theirs that the history graph records.
    """

    commit: Commit
    touched: int
    refs: tuple[str, ...]
    next_cursor: str | None


@operation("GET", "/history/show")
def show_commit(session: Session, commit: str, cursor: str | None = None, limit: int = 100) -> CommitPage:
    """Give a commit, with a page of the values that it removed and added."""
    check_limit(limit)
    if cursor and not (cursor.isdecimal() and len(cursor) < 12):
        raise InvalidInputError(f"{cursor[:80]!r} is not a cursor of this commit.")
    start, end = int(cursor or 0), int(cursor or 0) + limit
    with session.lease.hold() as states, states.read() as store:
        term = COMMIT[states.index.commit(commit, states.head.offset).header.id]
        found = commit_of(store, term)
        subjects = store.lists.get(term, [term], lambda: sorted(store.objects(term, KGL.changed, HISTORY_GRAPH)))
        if len(subjects) > _MOST_SUBJECTS:  # reading its patch would take seconds
            shown = subjects[start:end]
            changes, more = recorded(store, term, set(shown)), len(subjects) - end
            refs = tuple(ref_of(store, each) for each in shown)
        else:
            (changes, more), refs = changes_in(store, logged(states, found, None), limit, start), ()
        return CommitPage(replace(found, changes=tuple(changes)), len(subjects), refs, str(end) if more > 0 else None)
