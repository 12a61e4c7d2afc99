"""Brings search indexes up to date in threads of their own, so that a server's pages need not wait for them."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from kglake.errors import StorageError, UnavailableError
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.store.states import States

# After a pass that took longer than this, so much may have been committed that another is due.
_SHORT_SECONDS = 1.0
# Indexing shares the interpreter with requests, and would add about 10 ms to each. So while they come this closely, an
# index that nobody waits for gets a tenth of the time.
_QUIET_SECONDS, _RESTS_A_TURN, _LONGEST_REST = 0.1, 9, 0.25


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


def progress(session: Session, patience: float) -> float | None:
    """None if a search would not wait for the caller's index. Otherwise the share that is done, from 0 to 1.

    It starts the work, and waits until that has run for `patience` seconds. So later callers do not wait at all.
    """
    from kglake.access.view import AccountView
    from kglake.features.search.follower import follower_of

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
    try:
        yield
    finally:
        with _guard:
            running = [(states, job) for states, job in _jobs.items() if job.session.service is service]
        for states, _ in running:
            follower_of(states).is_stopped = True
        for _, job in running:
            job.join()
