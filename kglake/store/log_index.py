"""Where each commit lies in the log, by id and by time. It is built from the headers when first needed."""

from __future__ import annotations

import re
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time

from kglake.errors import InvalidInputError, NotFoundError
from kglake.store.log import START, Header, Log, Record
from kglake.store.log_rows import LogRows
from kglake.store.patch import Patch
from kglake.store.terms import Term


@dataclass(frozen=True)
class Entry:
    header: Header
    start: int
    end: int


class LogIndex:
    def __init__(self, log: Log) -> None:
        self._log, self._guard = log, threading.Lock()
        self._rows = LogRows(log)
        self._entries: list[Entry] = []
        self._by_id: dict[str, Entry] = {}

    def entries(self, head: int, start: int = START) -> list[Entry]:
        """The commits from the offset `start` to `head`, oldest first."""
        self._catch_up(head)
        first, last = (bisect_left(self._entries, offset, key=lambda entry: entry.start) for offset in (start, head))
        return self._entries[first:last]

    def _catch_up(self, head: int) -> None:
        with self._guard:
            for header, start, end in self._log.headers(self._entries[-1].end if self._entries else START, head):
                self._entries.append(entry := Entry(header, start, end))
                self._by_id[header.id] = entry

    def record(self, entry: Entry) -> Record:
        return next(self._log.records(entry.start, entry.end))

    def patch_if(self, entry: Entry, is_wanted: Callable[[Patch], bool]) -> Patch:
        """The commit's patch, or an empty one. What `is_wanted` of a part must be so of the whole."""
        patch = next(self._log.records(entry.start, entry.end)).patch()
        return patch if is_wanted(patch) else Patch(b"", b"")

    def about(self, entry: Entry, subjects: Collection[Term]) -> Patch:
        """The part of a commit that has these subjects."""
        return self._rows.about(subjects, entry.start, entry.end)

    def records(self, start: int, end: int) -> Iterator[Record]:
        return self._log.records(start, end)

    def after(self, name: str, head: int) -> int:
        """Where a reader goes on who has seen this commit."""
        return self.commit(name, head).end

    def commit(self, name: str, head: int) -> Entry:
        """The commit with this id, or the only one whose id starts so."""
        self._catch_up(head)
        name = name.removeprefix("urn:kglake:commit:").lower()
        if exact := self._by_id.get(name):
            return exact
        found = [entry for entry in self._entries if len(name) >= 4 and entry.header.id.startswith(name)]
        if len(found) > 1:
            raise InvalidInputError(f"Several commits start with {name}. Give more of the id.")
        if not found:
            raise NotFoundError(f"There is no commit {name[:80]!r}. `kglake history` lists them.")
        return found[0]

    def offset(self, state: str, head: int) -> int:
        """Where a past state ends: just after `COMMIT`, just before `COMMIT^`, or as it was at a time."""
        if state.endswith("^"):
            return self.commit(state[:-1], head).start
        if not re.match(r"\d{4}-", state):
            return self.commit(state, head).end
        try:
            day = datetime.combine(date.fromisoformat(state), time.max) if len(state) == 10 else None
            moment = (day or datetime.fromisoformat(state)).astimezone()
        except (ValueError, OverflowError, OSError):
            raise InvalidInputError(
                f"{state[:80]!r} is not a time such as 2025-03-01 or 2025-03-01T12:00:00Z."
            ) from None
        entries = self.entries(head)
        before = bisect_right(entries, moment, key=lambda entry: entry.header.time)
        return entries[before - 1].end if before else START
