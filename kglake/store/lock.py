"""The lock that lets one process at a time use a home. The system drops it when its holder dies."""

from __future__ import annotations

import fcntl
import json
import os
import sys
import time
from pathlib import Path

from kglake.errors import UnavailableError
from kglake.store.home import Home


class ServedError(UnavailableError):
    """A server holds the home for good. Ask it instead of waiting."""

    def __init__(self, home: Home, url: str, pid: object) -> None:
        super().__init__(f"{home.path} is being served at {url} by process {pid}. Stop that server first.")
        self.url, self.pid = url, pid


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _release(descriptor: int) -> None:
    # Closing is not enough: a forked child may hold a copy of the descriptor.
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


class HomeLock:
    """A waiter first takes `queue`. That tells the holder to let go, and stops it from cutting back in."""

    def __init__(self, home: Home, seconds: float) -> None:
        self._home = home
        self._queue = os.open(home.queue, os.O_RDWR | os.O_CREAT, 0o666)
        self._lock = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o666)
        deadline = time.monotonic() + seconds
        try:
            self._wait(self._queue, deadline)
            self._wait(self._lock, deadline)
            self.announce(None)
        except BaseException:
            _release(self._queue)
            _release(self._lock)
            raise
        fcntl.flock(self._queue, fcntl.LOCK_UN)

    def _wait(self, descriptor: int, deadline: float) -> None:
        while not try_lock(descriptor):
            try:
                holder = json.loads(os.pread(self._lock, 4096, 0))
            except ValueError:
                holder = {}
            if holder.get("url") and holder["host"] == os.uname().nodename:
                if not try_lock(self._lock):
                    raise ServedError(self._home, holder["url"], holder["pid"])
                os.ftruncate(self._lock, 0)  # the note of a server that was killed
                fcntl.flock(self._lock, fcntl.LOCK_UN)
            elif time.monotonic() > deadline:
                who = "process {pid} ({command}) on {host}".format(**holder) if holder else "another process"
                raise UnavailableError(
                    f"{self._home.path} is in use by {who}. Try again when it is done, or wait longer by raising "
                    "the setting lock_seconds (KGLAKE_LOCK_SECONDS)."
                )
            time.sleep(0.005)

    def announce(self, url: str | None) -> None:
        """Say who holds the lock and, for a server, where it answers."""
        command = Path(sys.argv[0]).name if sys.argv and sys.argv[0] else "python"
        holder = {"pid": os.getpid(), "host": os.uname().nodename, "command": command, "url": url}
        os.ftruncate(self._lock, 0)
        os.pwrite(self._lock, json.dumps(holder).encode(), 0)

    def is_wanted(self) -> bool:
        if not try_lock(self._queue):
            return True
        fcntl.flock(self._queue, fcntl.LOCK_UN)
        return False

    def release(self) -> None:
        os.ftruncate(self._lock, 0)
        _release(self._lock)
        _release(self._queue)
