"""`history`: who changed what and when, and one commit with a page of its changes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import chain, islice, pairwise, takewhile

from kglake.access.sight import PLAIN_MESSAGE
from kglake.access.tag_losses import sentences, tag_losses
from kglake.errors import InvalidInputError
from kglake.features.history.changes import Change, change_of, changes_in
from kglake.features.history.name_parts import MOST_RESOURCES, actors_meant, resources_like, too_many
from kglake.features.history.revert import is_for_a_command
from kglake.features.history.summaries import summarize
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, offset_of, operation
from kglake.kernel.times import moment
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
from kglake.wording import count

_MOST_CHANGES = 100
_FIRST_STEPS = 64
_INFERRED = (KGL.effectiveTag, KGL.failsCheck, KGL.atRiskFrom)
_SIGNS_OF_A_DROP = (KGL.gone.encode(), KGL.formerlyIn.encode())
# A commit that touched more resources is not read for its own page, or for its summary in a list.
_MOST_SUBJECTS, _MOST_LISTED_SUBJECTS, _FEW_SUBJECTS = 2000, 300, 5
# A list of commits reads no larger record for its lost tags. Its own page reads a part of it.
_MOST_LISTED_BYTES = 2_000_000


@dataclass(frozen=True)
class Commit:
    """`changes` is filled in the history of a resource or an actor, up to 100. `more_changes` counts the rest.

    `summary` says in a few sentences what it changed. It is empty if only the message can say that, as for a quota.
    `lost_tags` says which fields it took a sensitive tag off, and why.
    """

    id: str
    time: datetime
    actor: str
    message: str
    changes: tuple[Change, ...] = ()
    more_changes: int = 0
    lost_tags: tuple[str, ...] = ()
    summary: tuple[str, ...] = ()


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


def _records(view: View, commit: Term, subjects: set[Term]) -> list[Term]:
    records = (record for each in sorted(subjects) for record in view.subjects(KGL.resource, each, HISTORY_GRAPH))
    return [record for record in records if record.startswith(commit[:-1])]


def _recorded(view: View, commit: Term, subjects: set[Term]) -> list[Change]:
    described = [view.describe(record, HISTORY_GRAPH) for record in _records(view, commit, subjects)]
    changes = [
        change_of(view, facts[KGL.resource][0], facts[KGL.property][0], facts[KGL.oldValue], facts[KGL.newValue])
        for facts in described
    ]
    return sorted(changes, key=lambda change: (change.ref, change.property))


def _logged(repository: States, commit: Commit, subjects: set[Term] | None) -> Patch:
    index = repository.index
    entry = index.commit(commit.id, repository.head.offset)
    return index.record(entry).patch() if subjects is None else index.about(entry, subjects)


def _told(view: View, delta: Delta) -> tuple[str, ...]:
    """Inherited tags and health are told only if nothing else is, as in the history of a field downstream."""
    asserted = chain(delta.removed, delta.bookkeeping_removed), chain(delta.added, delta.bookkeeping_added)
    old, new = ((it for it in side if it[1] in _INFERRED) for side in (delta.inferred_removed, delta.inferred_added))
    return summarize(view, *asserted) or summarize(view, old, new)


def _told_by_records(view: View, records: Iterable[Term]) -> tuple[str, ...]:
    described = [view.describe(record, HISTORY_GRAPH) for record in records]
    old, new = (
        [(facts[KGL.resource][0], facts[KGL.property][0], o, DEFAULT_GRAPH) for facts in described for o in facts[role]]
        for role in (KGL.oldValue, KGL.newValue)
    )
    return summarize(view, old, new)


def _told_unread(store: Store, commit: Term, most: int, touched: str) -> tuple[str, ...]:
    """For a large commit: the changes that the history graph records, if those are few, as when a tag flows far."""
    records = store.pairs(None, KGL.inCommit, commit, HISTORY_GRAPH, most) or ()
    told = _told_by_records(store, (record for record, _ in records))
    return (*told, f"touched {touched}" + " in all" * bool(told))


def _with_summary(states: States, store: Store, commit: Commit, *, briefly: bool = False) -> Commit:
    """Its size is judged by the resources that the viewer sees, since that of its record would tell of hidden ones."""
    term = COMMIT[commit.id]
    most = _FEW_SUBJECTS if briefly and commit.message != PLAIN_MESSAGE else _MOST_LISTED_SUBJECTS
    if (changed := store.pairs(term, KGL.changed, None, HISTORY_GRAPH, most)) is None:
        return replace(commit, summary=_told_unread(store, term, most, f"more than {most} resources"))
    try:
        patch = _logged(states, commit, {subject for _, subject in changed})
    except DamagedRecordError:
        return commit
    return replace(commit, summary=_told(store, Delta.asserted_in(patch)))


def summarized(session: Session, commits: Page[Commit], *, briefly: bool = False) -> Page[Commit]:
    """Adds summaries to commits that were listed without their changes.

    With `briefly`, a commit whose message says what it did is read only if it touched a few resources.
    """
    with session.lease.hold() as states, states.read() as store:
        items = tuple(_with_summary(states, store, each, briefly=briefly) for each in commits.items)
    return replace(commits, items=items)


def commit_named(session: Session, name: str) -> Commit:
    with session.lease.hold() as states, states.read() as store:
        return _commit_of(store, COMMIT[states.index.commit(name, states.head.offset).header.id])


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


def _start(states: States, store: Store, cursor: str | None, until: datetime | None) -> Term | None:
    """The newest commit that a page may list."""
    if cursor:
        _time(store, COMMIT[cursor])  # which refuses an unknown one
    last = store.object(COMMIT[cursor], PROV.wasInformedBy, HISTORY_GRAPH) if cursor else states.last_commit
    if last and until and _time(store, last) >= until:
        entries = states.index.entries(states.head.offset)
        earlier = bisect_left(entries, until, key=lambda entry: entry.header.time)
        return COMMIT[entries[earlier - 1].header.id] if earlier else None
    return last


def _subjects(store: Store, resource: Term | None, name: str | None) -> set[Term] | None:
    """Those whose changes are asked for, or None for all."""
    own = None if resource is None else _with_fields(store, resource)
    if name is None:
        return own
    found = set[Term]()
    for each in sorted(resources_like(store, name)):
        found |= _with_fields(store, each)
        if len(found) > MOST_RESOURCES:
            raise too_many(name)
    return found if own is None else found & own


@operation("GET", "/history")
def history(
    session: Session,
    ref: str | None = None,
    by: str | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
    changes: bool = True,
    name: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Page[Commit]:
    """List commits, newest first: all, those that changed a resource or its fields, or those made `by` an actor.

    `by` may be part of an actor's name, and `name` is part of the name of the resources that were changed.
    The commits are those from `since` on, and before `until`.
    Without `changes` it leaves the summaries and values out, and need not read the commits.
    """
    check_limit(limit)
    since, until = moment(since), moment(until)
    with session.lease.hold() as repository, repository.read() as store:

        def is_recent(commit: Term | None) -> bool:
            return commit is not None and (since is None or _time(store, commit) >= since)

        last = _start(repository, store, cursor, until)
        resource = None if ref is None else Resolver(store, ever=True).resolve(ref)
        remarks = cache(lambda: _remarks(store, resource) if resource is None or resource in DIRECTORY else {})
        if ref is None and by is None and name is None:
            recent = takewhile(is_recent, _chain(store, last))
            rest = list(islice((each for each in recent if not is_unlisted(store, each)), limit + 1))

            def plain(term: Term) -> Commit:
                commit = _remarked(_commit_of(store, term), remarks)
                return _with_losses(repository, store, _with_summary(repository, store, commit)) if changes else commit

            return Page.of(rest, limit, plain, COMMIT)
        actors = None if by is None else [(PROV.wasAssociatedWith, AGENT[each]) for each in actors_meant(store, by)]
        subjects, marks = _subjects(store, resource, name), actors or []
        if subjects is not None:
            steps = {step for step, _ in remarks().values()} if name is None else set()
            marks = [(KGL.changed, each) for each in sorted(subjects | steps, key=lambda it: (it != resource, it))]
        if not marks or actors == []:
            return Page((), None)
        commits, first = [], None
        for term, earlier in pairwise(chain(_newest_first(store, marks, last), [None])):
            if not term or not is_recent(term):
                break
            if actors is None or any(store.has(term, *actor, HISTORY_GRAPH) for actor in actors):
                commits.append(term)
                first = term if not earlier and resource and resource.startswith(RESOURCE, 1) and not name else None
                if len(commits) > limit:
                    break

        def detailed(term: Term) -> Commit:
            commit = _remarked(_commit_of(store, term), remarks)
            if not changes:
                return commit
            if resource and subjects and term == first:
                # Of the scan that found it, only what people said is worth listing. What is new has no tag to lose.
                said = _told_by_records(store, _records(store, term, subjects))
                summary = (f"added {ref_of(store, resource)} to the catalog", *said)
                return replace(commit, changes=tuple(_recorded(store, term, subjects)), summary=summary)
            delta = Delta.of(*_logged(repository, commit, subjects).quads())
            listed, more = changes_in(store, delta, _MOST_CHANGES)
            if subjects is None:
                commit = _with_summary(repository, store, commit)
            else:
                commit = replace(commit, summary=_told(store, delta))
            return replace(_with_losses(repository, store, commit, subjects), changes=tuple(listed), more_changes=more)

        return Page.of(commits, limit, detailed, COMMIT)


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
            summary = _told_unread(store, term, _MOST_LISTED_SUBJECTS, count(len(subjects), "resource"))
            found = replace(found, summary=summary, lost_tags=_lost_tags(store, _logged(states, found, set(shown))))
        else:
            delta = Delta.asserted_in(patch := _logged(states, found, None))
            (changes, more), refs = changes_in(view, delta, limit, start), ()
            if not changes or changes[0].inferred:
                changes, more = changes_in(view, Delta.of(*patch.quads()), limit, start)
            summary = _told(view, delta)
            found = replace(found, summary=summary, lost_tags=_lost_tags(store, patch))
            has_facts = any((delta.added, delta.removed, delta.bookkeeping_added, delta.bookkeeping_removed))
            can_revert = has_facts and not is_for_a_command(delta)
        cursor = str(end) if more > 0 else None
        return CommitPage(replace(found, changes=tuple(changes)), len(subjects), refs, cursor, can_revert)
