"""A lock for each receiver, which its sender holds in place of the home. The system drops it when that process dies.

No two processes then send the same alert, and a receiver that does not answer blocks no command.
Call `busy` and `take` only during a look. Looks exclude each other, so a turn that was free stays free until taken.
"""

from __future__ import annotations

import fcntl
import os
from contextlib import ExitStack

from kglake.errors import StorageError
from kglake.store.home import Home
from kglake.store.lock import try_lock


class Turns:
    def __init__(self, home: Home) -> None:
        self._folder = home.cache / "senders"

    def take(self, receiver: str) -> ExitStack | None:
        """The turn lasts until it is closed. None if another thread or process has it."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._folder / receiver, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise StorageError(f"Cannot lock a file in {self._folder}: {error.strerror}.") from error
        with ExitStack() as turn:
            turn.callback(os.close, descriptor)
            turn.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child may hold a copy of the descriptor
            return turn.pop_all() if try_lock(descriptor) else None

    def busy(self) -> set[str]:
        """The receivers to which something is being sent."""
        found = set()
        for path in self._folder.glob("*"):
            if turn := self.take(path.name):
                turn.close()
            else:
                found.add(path.name)
        return found
