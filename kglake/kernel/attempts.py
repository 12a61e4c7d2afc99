"""Runs a write again, after it gave up the writer's turn so that others need not wait for its validation."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from kglake.errors import LimitError
from kglake.store.log import Position
from kglake.store.terms import Quad

T = TypeVar("T")

_INTERRUPTIONS = 2


@dataclass(frozen=True)
class Cleared:
    """A change that the schemas let pass at that position of the log, with these warnings."""

    position: Position
    removed: set[Quad]
    added: set[Quad]
    warnings: list[str]


@dataclass
class Attempt:
    """One run of an operation. It `can_repeat` only until it has committed something."""

    can_repeat: bool = False
    cleared: Cleared | None = None


class InterruptionError(Exception):
    """`finish` does the validation outside the writer's turn, and raises if the change is to be refused."""

    def __init__(self, finish: Callable[[], Cleared]) -> None:
        self.finish = finish


def attempted(run: Callable[[Attempt], T]) -> T:
    with suppress(MemoryError):  # whose traceback holds on to all that filled the memory
        return _until_done(run)
    raise LimitError(
        "kglake ran out of memory. Try it in smaller parts. A change is stored whole or not at all, and "
        "`kglake history` shows which."
    )


def _until_done(run: Callable[[Attempt], T]) -> T:
    """The last attempt keeps its turn, so that a busy catalog cannot put a change off for ever."""
    cleared = None
    for _ in range(_INTERRUPTIONS):
        attempt = Attempt(True, cleared)
        try:
            return run(attempt)
        except InterruptionError as interruption:
            finish = interruption.finish
        finally:
            attempt.can_repeat = False  # its session may outlive the call
        cleared = finish()
    return run(Attempt(False, cleared))
