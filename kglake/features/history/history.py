"""`history`: who changed what and when, and one commit with a page of its changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import chain, islice, pairwise

from kglake.access.sight import PLAIN_MESSAGE
from kglake.access.tag_losses import sentences, tag_losses
from kglake.errors import InvalidInputError
from kglake.features.history.changes import Change, change_of, changes_in
from kglake.features.history.revert import is_for_a_command
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, offset_of, operation
from kglake.model.iris import RESOURCE
from kglake.model.refs import Resolver, former, ref_of
from kglake.store.delta import Delta
from kglake.store.draft import Draft
from kglake.store.history import commit_time, is_unlisted
from kglake.store.log import DamagedRecordError
from kglake.store.patch import Patch
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import (
    AGENT,
    COMMIT,
    DIRECTORY,
    HISTORY_GRAPH,
    KGL,
    OPERATIONS_GRAPH,
    ORIGIN,
    PROV,
    RDFS,
    REMOVED_GRAPH,
)

_MOST_CHANGES = 100
_FIRST_STEPS = 64
_SIGNS_OF_A_DROP = (KGL.gone.encode(), KGL.formerlyIn.encode())
_MOST_SUBJECTS = 2000
# A list of commits reads no larger record for its lost tags. Its own page reads a part of it.
_MOST_LISTED_BYTES = 2_000_000


@dataclass(frozen=True)
class Commit:
    """`changes` is filled in the history of a resource or an actor, up to 100. `more_changes` counts the rest.

    `lost_tags` says which fields it took a sensitive tag off, and why.
    """

    id: str
    time: datetime
    actor: str
    message: str
    changes: tuple[Change, ...] = ()
    more_changes: int = 0
    lost_tags: tuple[str, ...] = ()


def _time(view: View, commit: Term) -> datetime:
    time = commit_time(view, commit)
    if time is None:
        raise InvalidInputError(f"{COMMIT(commit)[:80]!r} is not a cursor of this history.")
    return time


def _commit_of(view: View, commit: Term) -> Commit:
    actor = view.objects(commit, PROV.wasAssociatedWith, HISTORY_GRAPH)[0]
    message = view.objects(commit, RDFS.comment, HISTORY_GRAPH)[0]
    return Commit(COMMIT(commit), _time(view, commit), AGENT(actor), text_of(message))


def _remarks(view: View, resource: Term | None = None) -> dict[Term, tuple[Term, str]]:
    """By commit, an operation and what it says to those who may not see the message: all, or those on a resource."""
    return {
        commit: (step, text_of(remark))
        for step, _, remark, _ in view.match(p=RDFS.comment, g=OPERATIONS_GRAPH)
        if resource is None or view.has(step, PROV.used, resource, OPERATIONS_GRAPH)
        for commit in view.subjects(KGL.changed, step, HISTORY_GRAPH)
    }


def _remarked(commit: Commit, remarks: Callable[[], dict[Term, tuple[Term, str]]]) -> Commit:
    found = remarks().get(COMMIT[commit.id]) if commit.message == PLAIN_MESSAGE else None
    return replace(commit, message=found[1]) if found else commit


def _with_fields(view: View, resource: Term) -> set[Term]:
    return reachable([resource], lambda it: [*view.objects(it, KGL.hasField), *former(view, it, fields=True)])


def _chain(view: View, commit: Term | None) -> Iterator[Term]:
    while commit:
        yield commit
        commit = view.object(commit, PROV.wasInformedBy, HISTORY_GRAPH)


def _newest_first(store: Store, marks: Collection[Pair], start: Term | None) -> Iterator[Term]:
    """The commits from `start` back that have one of these properties and values.

    Sorting reads all such commits, and walking back from `start` reads those of others. So the walk goes on only while
    it has cost less than the sorting would, and a page of a busy table's commits costs the same at any age.
    """
    most = _FIRST_STEPS + 2 * len(marks)
    while start:
        if (found := _marked(store, marks, most)) is not None:
            timed, newest = sorted(((_time(store, each), each) for each in found), reverse=True), _time(store, start)
            yield from (commit for time, commit in timed if time <= newest)
            return
        walk = _chain(store, start)
        for commit in islice(walk, max(most // len(marks), _FIRST_STEPS)):
            if any(store.has(commit, p, o, HISTORY_GRAPH) for p, o in marks):
                yield commit
        start, most = next(walk, None), most * 4


def _marked(store: Store, marks: Collection[Pair], most: int) -> set[Term] | None:
    """The commits with one of these properties and values, or None if that takes reading more than `most` triples."""
    found = set[Term]()
    for p, o in marks:
        if (pairs := store.pairs(None, p, o, HISTORY_GRAPH, most)) is None:
            return None
        found.update(commit for commit, _ in pairs)
        most -= len(pairs)
    return found


def _recorded(view: View, commit: Term, subjects: set[Term]) -> list[Change]:
    records = [record for each in sorted(subjects) for record in view.subjects(KGL.resource, each, HISTORY_GRAPH)]
    described = [view.describe(record, HISTORY_GRAPH) for record in records if record.startswith(commit[:-1])]
    changes = [
        change_of(view, facts[KGL.resource][0], facts[KGL.property][0], facts[KGL.oldValue], facts[KGL.newValue])
        for facts in described
    ]
    return sorted(changes, key=lambda change: (change.ref, change.property))


def _logged(repository: States, commit: Commit, subjects: set[Term] | None) -> Patch:
    index = repository.index
    entry = index.commit(commit.id, repository.head.offset)
    return index.record(entry).patch() if subjects is None else index.about(entry, subjects)


def _may_lose_tags(patch: Patch) -> bool:
    return KGL.effectiveTag.encode() in patch.removed or any(it in patch.added for it in _SIGNS_OF_A_DROP)


def _lost_tags(store: Store, patch: Patch, subjects: set[Term] | None = None) -> tuple[str, ...]:
    """All that the patch took off, or what concerns these subjects."""
    if not _may_lose_tags(patch):
        return ()
    removed, added = patch.quads()
    before = Draft(store)  # near enough to name what the commit removed
    before.add([quad for quad in removed if not quad[3]])
    # What went may have kept its tags for an heir that is hidden, or has been rebuilt since.
    went = (s for s, p, _, g in added if (p, g) == (KGL.formerlyIn, REMOVED_GRAPH))
    claimed = (quad for each in went for quad in store.match(each, KGL.tag, g=None) if quad[3] in ORIGIN)
    before.add([(s, KGL.effectiveTag, tag, DEFAULT_GRAPH) for s, _, tag, _ in claimed])
    losses = tag_losses(before, removed, added)
    return tuple(sentences([each for each in losses if subjects is None or not subjects.isdisjoint(each.resources)]))


def _with_losses(states: States, store: Store, commit: Commit, subjects: set[Term] | None = None) -> Commit:
    try:
        entry = states.index.commit(commit.id, states.head.offset)
        if (is_large := entry.end - entry.start > _MOST_LISTED_BYTES) and subjects is None:
            return commit
        patch = states.index.about(entry, subjects or ()) if is_large else states.index.patch_if(entry, _may_lose_tags)
    except DamagedRecordError:  # the list itself comes from the store, and helps to choose a backup
        return replace(commit, lost_tags=("The log is damaged, so it is not known whether tags were lost.",))
    return replace(commit, lost_tags=_lost_tags(store, patch, subjects))


@operation("GET", "/history")
def history(
    session: Session,
    ref: str | None = None,
    by: str | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
    changes: bool = True,
) -> Page[Commit]:
    """List commits, newest first: all, those that changed a resource or its fields, or those made `by` an actor.

    Without `changes` it leaves the values out, and need not read the commits.
    """
    check_limit(limit)
    with session.lease.hold() as repository, repository.read() as store:
        if cursor:
            _time(store, COMMIT[cursor])  # which refuses an unknown one
        last = store.object(COMMIT[cursor], PROV.wasInformedBy, HISTORY_GRAPH) if cursor else repository.last_commit
        resource = None if ref is None else Resolver(store, ever=True).resolve(ref)
        remarks = cache(lambda: _remarks(store, resource) if resource is None or resource in DIRECTORY else {})
        if ref is None and by is None:
            rest = list(islice((each for each in _chain(store, last) if not is_unlisted(store, each)), limit + 1))

            def plain(term: Term) -> Commit:
                commit = _remarked(_commit_of(store, term), remarks)
                return _with_losses(repository, store, commit) if changes else commit

            return Page.of(rest, limit, plain, COMMIT)
        actor = None if by is None else (PROV.wasAssociatedWith, AGENT[by])
        subjects = None if resource is None else _with_fields(store, resource)
        marks = [actor] if actor else []
        if resource and subjects:
            steps = {step for step, _ in remarks().values()}
            marks = [(KGL.changed, each) for each in (resource, *sorted((subjects | steps) - {resource}))]
        commits, first = [], None
        for term, earlier in pairwise(chain(_newest_first(store, marks, last), [None])):
            if term and (actor is None or store.has(term, *actor, HISTORY_GRAPH)):
                commits.append(term)
                first = term if not earlier and resource and resource.startswith(RESOURCE, 1) else None
                if len(commits) > limit:
                    break
        page = []
        for term in commits[:limit]:
            commit = _remarked(_commit_of(store, term), remarks)
            if not changes:
                listed, more = list[Change](), 0
            elif subjects and term == first:  # of the scan that first found it, only what people said is worth listing
                listed, more = _recorded(store, term, subjects), 0
            else:
                delta = Delta.of(*_logged(repository, commit, subjects).quads())
                listed, more = changes_in(store, delta, _MOST_CHANGES)
            if changes and term != first:  # what is new has no tag to lose
                commit = _with_losses(repository, store, commit, subjects)
            page.append(replace(commit, changes=tuple(listed), more_changes=more))
        return Page(tuple(page), page[-1].id if len(commits) > limit else None)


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
    start = offset_of(cursor)
    end = start + limit
    with session.lease.hold() as states, states.read() as store:
        term = COMMIT[states.index.commit(commit, states.head.offset).header.id]
        found, view = _commit_of(store, term), _Remembering(store)
        subjects = store.lists.get(term, [term], lambda: sorted(store.objects(term, KGL.changed, HISTORY_GRAPH)))
        if len(subjects) > _MOST_SUBJECTS:  # reading its patch would take seconds
            shown = subjects[start:end]
            changes, more = _recorded(view, term, set(shown)), len(subjects) - end
            refs, can_revert = tuple(ref_of(view, each) for each in shown), True
            found = replace(found, lost_tags=_lost_tags(store, _logged(states, found, set(shown))))
        else:
            delta = Delta.asserted_in(patch := _logged(states, found, None))
            (changes, more), refs = changes_in(view, delta, limit, start), ()
            if not changes or changes[0].inferred:
                changes, more = changes_in(view, Delta.of(*patch.quads()), limit, start)
            found = replace(found, lost_tags=_lost_tags(store, patch))
            has_facts = any((delta.added, delta.removed, delta.bookkeeping_added, delta.bookkeeping_removed))
            can_revert = has_facts and not is_for_a_command(delta)
        cursor = str(end) if more > 0 else None
        return CommitPage(replace(found, changes=tuple(changes)), len(subjects), refs, cursor, can_revert)
