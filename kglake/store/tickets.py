"""A write's ticket: it lets the write be cancelled until it stores something, and then tells what was stored."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from kglake.errors import ConflictError

# From the least that a caller must be told to the most.
State: TypeAlias = Literal["cancelled", "stored", "storing", "unknown"]
_SHOWN = 3


@dataclass(frozen=True)
class Fate:
    """What became of a write. One that is `storing` can no longer be cancelled, and goes on.

    `commits` are those that `history` lists, which a change of accounts is not.
    """

    state: State
    commits: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.state == "cancelled":
            return "Nothing was stored in the catalog."
        earlier = len(self.commits) - _SHOWN
        named = f"commit{'s' * (len(self.commits) > 1)} {', '.join(self.commits[-_SHOWN:])}"
        named += f" and {earlier:,} before those" * (earlier > 0)
        if self.state == "unknown":
            known = f" Stored before it: {named}." * bool(self.commits)
            return f"The server did not say if the write was stored. `kglake history` shows if it was.{known}"
        if self.state == "storing":
            begun = f", with {named}" * bool(self.commits)
            return f"The write had begun to be stored{begun}, and goes on in the server. `kglake history` shows it."
        if self.commits:
            return f"Already stored: {named}. `kglake history` shows what was done."
        return "It had already made changes that are no commit of the catalog, as to accounts or files. Those stay."


class Ticket:
    """`is_abandoned` says whether the caller has gone. Once something is stored, the write runs to its end."""

    def __init__(self, is_abandoned: Callable[[], bool] = lambda: False) -> None:
        self._is_abandoned, self._lock = is_abandoned, threading.Lock()
        self._steps: list[Fate] = []
        self._is_cancelled = False
        self.is_over = threading.Event()
        self.was_interrupted = False

    @property
    def fate(self) -> Fate:
        """For a write that has ended, or was cancelled."""
        steps = list(self._steps)
        worst = max(steps, key=lambda each: get_args(State).index(each.state), default=Fate("cancelled"))
        return Fate(worst.state, tuple(commit for each in steps for commit in each.commits))

    @property
    def is_void(self) -> bool:
        """Whether nobody wants the request any more, and it has stored nothing."""
        return not self._steps and (self._is_cancelled or self._is_abandoned())

    def note(self, fate: Fate) -> None:
        """Count in what became of a part of the write."""
        if fate.state != "cancelled":
            self._steps.append(fate)

    def admit(self, step: Fate) -> None:
        with self._lock:
            if self.is_void:
                self._is_cancelled = True
                raise ConflictError("Nothing was stored: the caller cancelled the write, or went away.")
            self._steps.append(step)

    def withdraw(self, step: Fate) -> None:
        self._steps = [each for each in self._steps if each is not step]

    def cancel(self, seconds: float) -> Fate:
        """If it is too late, this waits so long for the write to end."""
        with self._lock:
            self._is_cancelled, has_begun = True, bool(self._steps)
        return Fate("storing", self.fate.commits) if has_begun and not self.is_over.wait(seconds) else self.fate


_CURRENT: ContextVar[Ticket | None] = ContextVar("ticket", default=None)


@contextmanager
def under(ticket: Ticket) -> Iterator[Ticket]:
    """What this thread stores in the block goes on the ticket, and then on that of an outer block."""
    outer = _CURRENT.get()
    _CURRENT.set(ticket)
    try:
        yield ticket
    except KeyboardInterrupt:
        ticket.was_interrupted = True
        raise
    finally:
        _CURRENT.set(outer)
        ticket.is_over.set()
        if outer:
            outer.note(ticket.fate)
            outer.was_interrupted |= ticket.was_interrupted


def current_ticket() -> Ticket:
    return _CURRENT.get() or Ticket()


def pass_point_of_no_return() -> None:
    """Call it before a change that is no commit and cannot be taken back. Raises if the write was cancelled."""
    current_ticket().admit(Fate("stored"))
