"""Keeps idle workers, so that a request seldom waits for one to start."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from kglake.settings import Settings
from kglake.store.log import Position
from kglake.store.states import Destination

if TYPE_CHECKING:  # it is slow to load, and most commands start no worker
    from kglake.store.sparql.process import WorkerProcess

# With more of the log than this to replay, a new checkpoint is quicker.
_REPLAY_BYTES = 1 << 18
# A worker serves one view, so with accounts more are kept than can run at once.
_IDLE_PER_TURN = 5


class Workers:
    """The processes of a home, shared by its tenants and their accounts' views."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.turns = threading.Semaphore(settings.query_workers)
        self._guard = threading.Lock()
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._closed = False

    def take(self, patch_log: Path, end: Position, destination: Destination) -> WorkerProcess | None:
        """An idle worker that has less of its patch log to go through than a new one would, give or take its start."""
        offset, layer = destination.offset, destination.layer
        with self._guard:
            dead = [each for each in self._idle if each.patch_log == patch_log and each.position.epoch != end.epoch]
            dead += [each for each in self._idle if each not in dead and not each.is_usable()]
            self._idle = [each for each in self._idle if each not in dead]
            fit = [each for each in reversed(self._idle) if each.patch_log == patch_log]
            nearest = min(fit, key=lambda it: (it.layer != layer, abs(it.position.offset - offset)), default=None)
            if nearest and abs(nearest.position.offset - offset) < min(end.offset - offset, offset) + _REPLAY_BYTES:
                self._idle.remove(nearest)
            else:
                nearest = None
        for each in dead:
            each.kill()
        return nearest

    def lend(self, worker: WorkerProcess) -> None:
        with self._guard:
            self._busy.add(worker)

    def census(self) -> tuple[list[WorkerProcess], list[WorkerProcess]]:
        """Those that are lent, and those that are idle."""
        with self._guard:
            return list(self._busy), list(self._idle)

    def give_back(self, worker: WorkerProcess, *, keep: bool) -> None:
        with self._guard:
            self._busy.discard(worker)
            self._idle.append(worker)
            unfit = worker.is_busy or worker.is_bloated or self._closed or not keep
            spare = self._idle.pop() if unfit else None
            same = [each for each in self._idle if each.patch_log == worker.patch_log]
            if len(same) > self.settings.query_workers:
                self._idle.remove(spare := same[0])
            elif len(self._idle) > self.settings.query_workers * _IDLE_PER_TURN:
                spare = self._idle.pop(0)
        if spare:
            spare.kill()

    def close(self) -> None:
        self._closed = True
        self.stop_idle()

    def stop_idle(self) -> None:
        with self._guard:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.kill()
