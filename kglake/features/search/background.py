"""Brings search indexes up to date in threads of their own, so that a server's pages need not wait for them."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from weakref import WeakKeyDictionary

from flask import Response, after_this_request, has_request_context

from kglake.errors import StorageError, UnavailableError
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.store.home import Home
from kglake.store.log import Header
from kglake.store.repository import WATCHERS
from kglake.store.states import States
from kglake.store.waits import note_long_wait

# After a pass that took longer than this, so much may have been committed that another is due.
_SHORT_SECONDS = 1.0
# Indexing shares the interpreter with requests, and would add about 10 ms to each. So while they come this closely, an
# index that nobody waits for gets a tenth of the time.
_QUIET_SECONDS, _RESTS_A_TURN, _LONGEST_REST = 0.1, 9, 0.25
# A commit with this much of the log, about 300 tables, takes over half a second to index.
_LARGE_BYTES = 100_000


class _Job(threading.Thread):
    """Once it has ended it holds neither the states nor an error's frames, so that a view can go."""

    def __init__(self, session: Session, states: States) -> None:
        super().__init__(name="kglake-index", daemon=True)
        self.session, self._states, self.began = session, states, time.monotonic()
        self.is_done = False
        self.failure: str | None = None

    def run(self) -> None:
        from kglake.features.search.follower import follower_of

        try:
            with self.session.tenant.lease.hold():
                while not self.is_done:
                    began = time.monotonic()
                    follower_of(self._states).caught_up(self._states)
                    self.is_done = time.monotonic() - began < _SHORT_SECONDS
        except UnavailableError:
            pass  # a purge or the server's end cut it short, and the next page starts another
        except StorageError as error:
            self.failure = str(error)
        finally:
            del self._states


_jobs: WeakKeyDictionary[States, _Job] = WeakKeyDictionary()
_guard = threading.Lock()


def _job_of(session: Session, states: States) -> _Job:
    """The one that is running, or one whose failure nobody has been told of, or else a new one."""
    with _guard:
        job = _jobs.get(states)
        if not job or not (job.is_alive() or job.failure):
            _jobs[states] = job = _Job(session, states)
            job.start()
        return job


def progress(session: Session, patience: float, *, is_exact: bool = False) -> float | None:
    """None if a search would not wait for the caller's index. Otherwise the share that is done, from 0 to 1.

    It starts the work, and waits until that has run for `patience` seconds. So later callers do not wait at all.
    An answer that `is_exact` cannot do with the index from before a large commit.
    """
    from kglake.access.view import AccountView
    from kglake.features.search.follower import earlier_index, follower_of

    if not is_exact and earlier_index(session):
        return None
    with session.lease.hold() as held:
        states = held.shared if isinstance(held, AccountView) else held  # an account's own entries are few
        (follower := follower_of(states)).rest = None
        if follower.is_current(states):
            return None
        job = _job_of(session, states)
        job.join(max(0.0, job.began + patience - time.monotonic()))
        if failure := job.failure:
            job.failure = None
            raise StorageError(failure)
        return None if job.is_done else follower.share_done


def _answer_once_indexed(service: Service, actor: str, home: Home, _: Header, size: int) -> None:
    """Hears of each commit before it is applied. If it is large, its request waits for the index, and no search does.

    So whoever has been told that a large change is stored finds it.
    """
    from kglake.features.search.follower import follower_of

    if size < _LARGE_BYTES or not has_request_context() or not (tenant := service.tenant_at(home)):
        return
    session = Session(actor, service, tenant)
    with tenant.lease.hold() as repository:
        follower, start = follower_of(repository), repository.head

    def catch_up(states: States, deadline: float = math.inf) -> None:
        for _ in range(2):  # a job that was already running may not have seen the last commit
            job = _job_of(session, states)
            while job.is_alive() and time.monotonic() < deadline and not service.stopping.is_set():
                job.join(_QUIET_SECONDS)

    if (earlier := tenant.earlier) and earlier.start == start:
        earlier.followers.append(lambda old, new: catch_up(new) if follower_of(old).is_in_use else None)
    if not follower.is_in_use:
        return
    follower.large_commits.append(start)
    catch_up(repository, time.monotonic() + _SHORT_SECONDS)  # with the small commits before it

    @after_this_request
    def wait(response: Response) -> Response:
        note_long_wait()
        try:
            catch_up(repository)
        finally:
            follower.large_commits.remove(start)
        return response


@contextmanager
def indexing_ahead(service: Service, actor: str) -> Iterator[None]:
    """Start on the index of a home without accounts, and stop all such work when the block ends.

    A view's index is started by the first page of one of its accounts, since the view is only made then.
    """
    from kglake.features.search.follower import follower_of

    def give_way(worked: float) -> None:
        if time.monotonic() - service.last_request < _QUIET_SECONDS:
            time.sleep(min(_RESTS_A_TURN * worked, _LONGEST_REST))

    if service.roll() is None:
        session = Session(actor, service, service.tenants()[0])
        with session.lease.hold() as states:
            follower_of(states).rest = give_way
            _job_of(session, states)
    WATCHERS.append(watcher := partial(_answer_once_indexed, service, actor))
    try:
        yield
    finally:
        WATCHERS.remove(watcher)
        with _guard:
            running = [(states, job) for states, job in _jobs.items() if job.session.service is service]
        for states, _ in running:
            follower_of(states).is_stopped = True
        for _, job in running:
            job.join()
