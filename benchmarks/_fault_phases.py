"""Runs `kglake` so that a shared file always says what it is doing. A trial aims its kills by that, and counts hits."""

import mmap
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from random import Random

from werkzeug.routing import Rule

from kglake.access.kept_views import Shelf
from kglake.access.shared_view import SharedView
from kglake.cli import main
from kglake.features.search.follower import Follower
from kglake.kernel.operation import Session
from kglake.store import store
from kglake.store.repository import Repository

VARIABLE = "TRIAL_PHASES"
_LARGE_BYTES = 500_000

# Each has a method, and which of its calls count. A kill is counted for the first phase that is under way.
PHASES = {
    "migration": (Repository, "infer_afresh", None),
    "replay": (Repository, "_advance", lambda repository, *_: repository._store is None),
    "opening": (Repository, "_open", None),
    "applying a large commit": (Repository, "_apply_behind", None),
    "logging a large commit": (Repository, "_store_record", lambda _, __, patch: len(patch.added) > _LARGE_BYTES),
    "drafting a scan": (Session, "long_edit", None),
    "keeping a view": (Shelf, "keep", None),
    "commit": (Repository, "commit", None),
    "updating a view": (SharedView, "follow", None),
    "indexing": (Follower, "_write", None),
}
# For each phase: the calls under way, the calls that ended, and the seconds that those took.
_SLOTS = {phase: range(3 * number, 3 * number + 3) for number, phase in enumerate(PHASES)}


def _numbers(path: Path) -> memoryview:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("d")


class Killer:
    """It serves one process after another, and learns from them how long each phase takes."""

    def __init__(self, path: Path, chance: Random) -> None:
        path.write_bytes(bytes(8 * 3 * len(PHASES)))
        self.path, self._numbers, self._chance, self.hits = path, _numbers(path), chance, Counter[str]()

    def aim(self, phase: str, is_too_late: Callable[[], bool]) -> bool:
        """Wait for a random moment of the phase. False if it never began."""
        under_way, ended, seconds = _SLOTS[phase]
        while not self._numbers[under_way]:
            if is_too_late():
                return False
            time.sleep(0.001)
        time.sleep(self._chance.uniform(0, self._numbers[seconds] / max(self._numbers[ended], 1)))
        return True

    def kill(self, process) -> None:
        process.kill()
        if process.wait() < 0:
            self.hits[next((phase for phase in PHASES if self._numbers[_SLOTS[phase][0]]), "other")] += 1
        for under_way, _, _ in _SLOTS.values():
            self._numbers[under_way] = 0


def _watch(phase: str, numbers: memoryview) -> None:
    (owner, name, counts), (under_way, ended, seconds), guard = PHASES[phase], _SLOTS[phase], threading.Lock()
    method = getattr(owner, name)

    @wraps(method)
    def watched(*arguments, **options):
        if counts and not counts(*arguments):
            return method(*arguments, **options)
        began = time.monotonic()
        with guard:
            numbers[under_way] += 1
        try:
            return method(*arguments, **options)
        finally:
            with guard:
                numbers[under_way] -= 1
                numbers[ended] += 1
                numbers[seconds] += time.monotonic() - began

    setattr(owner, name, watched)


def _build_urls_lazily() -> None:
    """Werkzeug compiles a builder for each route at once, which is half of the time that a forked server starts in."""
    compiled = Rule._compile_builder
    Rule._compile_builder = lambda *rule: lambda *arguments, **values: compiled(*rule)(*arguments, **values)


if __name__ == "__main__":
    _build_urls_lazily()
    # So that a commit of a megabyte is applied in pieces, as a huge one is.
    store._BULK_BYTES = store._OTHER_BULK_BYTES = _LARGE_BYTES // 2
    for each in PHASES:
        _watch(each, _numbers(Path(os.environ[VARIABLE])))
    main()
