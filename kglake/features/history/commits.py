"""One commit, with a page of what it changed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from kglake.errors import InvalidInputError
from kglake.features.history.changes import changes_in
from kglake.features.history.history import Commit, commit_of, logged, recorded
from kglake.features.history.revert import is_for_a_command
from kglake.kernel.operation import Session, check_limit, operation
from kglake.model.refs import ref_of
from kglake.store.delta import Delta
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL

_MOST_SUBJECTS = 2000


class _Remembering(View):
    """Naming a field can read all its siblings, and a page names many of those too."""

    def __init__(self, view: View) -> None:
        self._match, self._has = cache(view.match), cache(view.has)

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        return self._match(s, p, o, g)

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return self._has(s, p, o, g)


@dataclass(frozen=True)
class CommitPage:
    """`commit.changes` is one page of the changes, and `touched` counts the resources that the whole commit touched.

    Past 2,000 of those, a page has the `refs` of some, and only the changes of theirs that the history graph records.
    `can_revert` is false if it has nothing to undo, or if only a command can undo it. A commit that large is not read
    to find that out.
    """

    commit: Commit
    touched: int
    refs: tuple[str, ...]
    next_cursor: str | None
    can_revert: bool


@operation("GET", "/history/show")
def show_commit(session: Session, commit: str, cursor: str | None = None, limit: int = 100) -> CommitPage:
    """Give a commit, with a page of the values that it removed and added."""
    check_limit(limit)
    if cursor and not (cursor.isdecimal() and len(cursor) < 12):
        raise InvalidInputError(f"{cursor[:80]!r} is not a cursor of this commit.")
    start, end = int(cursor or 0), int(cursor or 0) + limit
    with session.lease.hold() as states, states.read() as store:
        term = COMMIT[states.index.commit(commit, states.head.offset).header.id]
        found, view = commit_of(store, term), _Remembering(store)
        subjects = store.lists.get(term, [term], lambda: sorted(store.objects(term, KGL.changed, HISTORY_GRAPH)))
        if len(subjects) > _MOST_SUBJECTS:  # reading its patch would take seconds
            shown = subjects[start:end]
            changes, more = recorded(view, term, set(shown)), len(subjects) - end
            refs, can_revert = tuple(ref_of(view, each) for each in shown), True
        else:
            delta = Delta.asserted_in(patch := logged(states, found, None))
            (changes, more), refs = changes_in(view, delta, limit, start), ()
            if not changes or changes[0].inferred:
                changes, more = changes_in(view, Delta.of(*patch.quads()), limit, start)
            has_facts = any((delta.added, delta.removed, delta.bookkeeping_added, delta.bookkeeping_removed))
            can_revert = has_facts and not is_for_a_command(delta)
        cursor = str(end) if more > 0 else None
        return CommitPage(replace(found, changes=tuple(changes)), len(subjects), refs, cursor, can_revert)
