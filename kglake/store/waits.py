"""Lets a server hear that a request has begun a long wait, so that it can give the others another thread."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

ON_LONG_WAIT: ContextVar[Callable[[], None]] = ContextVar("on_long_wait", default=lambda: None)


def note_long_wait() -> None:
    ON_LONG_WAIT.get()()
