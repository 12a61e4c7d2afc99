"""The change feed: the commits after a cursor, oldest first."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, replace
from datetime import datetime

from kglake.errors import InvalidInputError, UnavailableError
from kglake.kernel.operation import PAGE_SIZE, Runner, Session, check_limit, operation
from kglake.model.iris import RESOURCE
from kglake.model.refs import Resolver, ref_of
from kglake.store.follower import commits_after, last_commit_id, wait_for_commit
from kglake.store.history import is_unlisted
from kglake.store.log import Position
from kglake.store.marks import Asserted
from kglake.store.terms import Term, decode, text_of
from kglake.store.view import View
from kglake.store.vocabulary import COMMIT, DCT, HISTORY_GRAPH, KGL, OPERATION, REMOVED_GRAPH

LONGEST_WAIT = 60.0
_MOST_NAMED = 1000
# Each holds one of the server's threads while it waits.
_waiting = threading.Semaphore(16)


@dataclass(frozen=True)
class Event:
    """A commit, and what it `changed`: paths, with a field counted as its table, or else IRIs. At most 1,000."""

    id: str
    time: datetime
    actor: str
    message: str
    changed: tuple[str, ...]
    more_changed: int = 0


@dataclass(frozen=True)
class Feed:
    """Pass `cursor` next time, even if there were no events. If `more` is set, further events are ready."""

    events: tuple[Event, ...]
    cursor: str
    more: bool = False


class _Places:
    """Where subjects lie in the catalog, be they present, gone or forgotten."""

    def __init__(self, view: View) -> None:
        self._view = Asserted(view)
        self._known: dict[Term, tuple[Term, ...]] = {}

    def upwards(self, subject: Term) -> tuple[Term, ...]:
        """A subject, and what holds it, up to its source."""
        if subject not in self._known:
            chain = [subject]
            while (parent := self._parent(chain[-1])) and parent not in chain:
                if parent in self._known:
                    chain += self._known[parent]
                    break
                chain.append(parent)
            self._known.update({each: tuple(chain[at:]) for at, each in enumerate(chain)})
        return self._known[subject]

    def _parent(self, subject: Term) -> Term | None:
        view = self._view
        holder = view.object(subject, DCT.isPartOf) or min(view.subjects(KGL.hasField, subject), default=None)
        return holder or view.object(subject, KGL.formerlyIn, REMOVED_GRAPH)

    def path(self, subject: Term) -> str | None:
        for each in self.upwards(subject):
            if path := self._view.object(each, KGL.path) or self._view.object(each, KGL.path, REMOVED_GRAPH):
                return text_of(path)
        if subject.startswith(RESOURCE, 1):
            return decode(subject[len(RESOURCE) + 1 : -1].partition("#")[0].partition(";")[0])
        return None


def _changed(view: View, places: _Places, commit: Term, watched: Term | None) -> set[str]:
    subjects = [each for each in view.objects(commit, KGL.changed, HISTORY_GRAPH) if each[0] == "<"]
    subjects = [each for each in subjects if each not in OPERATION]  # or a reader of the feed would wake itself
    if watched:
        inside = (places.path(watched) or "") + "/"
        is_field = "#" in watched
        moves = [
            each
            for each in view.subjects(KGL.inCommit, commit, HISTORY_GRAPH)
            if view.has(each, KGL.property, KGL.path, HISTORY_GRAPH)
        ]
        moved_out = {
            resource
            for move in moves
            for old in view.objects(move, KGL.oldValue, HISTORY_GRAPH)
            if text_of(old).startswith(inside)
            for resource in view.objects(move, KGL.resource, HISTORY_GRAPH)
        }
        subjects = [
            each
            for each in subjects
            if watched in places.upwards(each)
            or (not is_field and (each in moved_out or f"{places.path(each)}/".startswith(inside)))
        ]
    paths = {each: places.path(each) for each in subjects}
    # Tags, sources and the like only come along with the resources that they describe.
    named = {path for path in paths.values() if path}
    others = [each for each, path in paths.items() if not path and not (named and each.startswith("<urn:kglake:"))]
    return named.union(ref_of(view, each) for each in others)


def _read(session: Session, ref: str | None, cursor: str | None, limit: int) -> tuple[Feed, Position]:
    with session.lease.hold() as repository, repository.read() as store:
        head, places = repository.head, _Places(store)
        watched = None if ref is None else Resolver(store, ever=True).resolve(ref)
        cursor = (last_commit_id(repository) if cursor == "now" else cursor) or "start"
        events: list[Event] = []
        for entry in commits_after(repository, "" if cursor == "start" else cursor):
            if len(events) == limit:
                return Feed(tuple(events), cursor, more=True), head
            header, cursor = entry.header, entry.header.id
            changed = sorted(_changed(store, places, COMMIT[header.id], watched))
            if changed or not (watched or is_unlisted(store, COMMIT[header.id])):
                named = tuple(changed[:_MOST_NAMED])
                events.append(
                    Event(header.id, header.time, header.actor, header.message, named, len(changed) - len(named))
                )
        return Feed(tuple(events), cursor), head


@operation("GET", "/feed")
def feed(
    session: Session, ref: str | None = None, cursor: str | None = None, wait: float = 0, limit: int = PAGE_SIZE
) -> Feed:
    """List the commits after `cursor`, oldest first: all, or those that changed `ref` or anything in it.

    The cursor is one from an earlier answer, `start` (the default) or `now`. If there is no event yet, the answer
    waits for one for up to `wait` seconds, at most 60.
    """
    check_limit(limit)
    if not 0 <= wait <= LONGEST_WAIT:
        raise InvalidInputError(f"A wait must be from 0 to {LONGEST_WAIT:g} seconds.")
    deadline = time.monotonic() + wait
    session = replace(session, may_lag=False) if wait else session  # or it would ask an earlier view without a pause

    def is_over() -> bool:
        return time.monotonic() >= deadline or session.service.stopping.is_set()

    while True:
        found, head = _read(session, ref, cursor, limit)
        if found.events or is_over():
            return found
        cursor = found.cursor
        if not _waiting.acquire(blocking=False):
            raise UnavailableError("Too many clients are waiting on the feed. Try again shortly.")
        try:
            wait_for_commit(session.tenant.home, head, is_over)
        finally:
            _waiting.release()


def follow(run: Runner, ref: str | None, cursor: str | None, wait: float) -> Feed:
    """All the events that are ready, over as many pages and waits as it takes."""
    deadline, events = time.monotonic() + wait, list[Event]()
    while True:
        patience = 0 if events else min(max(deadline - time.monotonic(), 0), LONGEST_WAIT)
        found = run(feed, ref, cursor, patience)
        events += found.events
        cursor = found.cursor
        if not found.more and (events or time.monotonic() >= deadline):
            return Feed(tuple(events), cursor)
