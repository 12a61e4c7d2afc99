"""The one way to follow the commit log: what is new since a cursor, and when a follower must start over.

A follower keeps a cursor, which is text, wherever it keeps its work. There are two kinds of follower:

- A copy of the catalog, such as an index or a replica, needs every change to the triples. It calls `follow`. A purge or
  a restore ends its cursor, since the copy may hold what is no longer in the catalog.
- A reader of events, such as the feed, must hear of each commit once. It calls `commits_after`, and its cursor is a
  commit's id. That outlasts a purge, and a restore to a backup that has the commit.

Call both inside `states.read()`. With an account's view for `states`, they give only what that account sees.
"""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kglake import __version__
from kglake.errors import UnavailableError
from kglake.store.home import Home
from kglake.store.log import PURGED, START, Log, Position, Record
from kglake.store.log_index import Entry
from kglake.store.states import States
from kglake.store.view import View
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH
from kglake.store.waits import note_long_wait

_LOOK_SECONDS = 0.02


@dataclass(frozen=True)
class News:
    """The changes from a follower's cursor up to the present, which is at `cursor`.

    Without a `start` the follower must read the whole store again, and then go on from `cursor`.
    """

    cursor: str
    patch_log: Path
    start: int | None
    end: Position

    def is_within(self, size: int) -> bool:
        """Whether the follower can go on, with at most this many bytes of the log to read."""
        return self.start is not None and self.end.offset - self.start <= size

    def records(self) -> Iterator[Record]:
        """Each is a net difference, inferences included. Raises `UnavailableError` if the log has been replaced."""
        if self.start is None or self.start == self.end.offset:
            return iter(())
        return Log(self.patch_log, self.end.epoch).records(self.start, self.end.offset)

    def refuse_purged(self, states: States) -> None:
        """For work that goes on outside the first `read`. A purge replaces the log, and removes the views' trails."""
        patch_log, now = states.patch_log()
        if now.epoch != self.end.epoch if patch_log == states.home.log else not patch_log.exists():
            raise UnavailableError(PURGED)


def cursor_at(position: Position, commit: str) -> str:
    """It is sealed with the log's epoch, which is secret, or an account could wind it back to what is now hidden."""
    seal = hashlib.sha256(f"{__version__} {position.epoch} {position.offset} {commit}".encode(errors="replace"))
    return f"{position.offset}-{commit}-{seal.hexdigest()[:24]}"


def follow(states: States, store: View, cursor: str | None) -> News:
    """What has changed since the cursor of earlier news. Any other text means starting over."""
    patch_log, end = states.patch_log()
    # A log that is copied back by hand keeps its epoch and may grow past the offset again, so the commit is named too.
    # A view's patch log is never copied, and its commits can become hidden.
    present = cursor_at(end, last_commit_id(states) if patch_log == states.home.log else "")
    digits, commit, *_ = *(cursor or "").split("-"), ""
    start = int(digits) if digits.isdecimal() and len(digits) < 20 else 0
    can_go_on = cursor == present or (
        START <= start < end.offset
        and cursor == cursor_at(Position(end.epoch, start), commit)
        and (not commit or store.has(COMMIT[commit], g=HISTORY_GRAPH))
    )
    return News(present, patch_log, start if can_go_on else None, end)


def last_commit_id(states: States) -> str:
    """The cursor of a reader of events that has heard of everything. It is empty before the first commit."""
    return COMMIT(states.last_commit) if states.last_commit else ""


def commits_after(states: States, commit: str) -> list[Entry]:
    """Oldest first, and all of them if `commit` is empty. Raises `NotFoundError` if the log does not have it."""
    head = states.head.offset
    return states.index.entries(head, states.index.after(commit, head) if commit else START)


def wait_for_commit(home: Home, head: Position, is_over: Callable[[], bool]) -> None:
    """Call it outside `read`. It looks only at the size of the log, so the home stays free for whoever writes next."""
    note_long_wait()
    with suppress(OSError):
        while home.log.stat().st_size == head.offset and not is_over():
            time.sleep(_LOOK_SECONDS)
    time.sleep(_LOOK_SECONDS / 4)  # or a log that is ahead of the store would be asked about without a pause
