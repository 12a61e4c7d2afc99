"""A lock for many readers or one writer. A waiting writer goes before new readers."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class SharedLock:
    """Not re-entrant."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._change = threading.Condition()
        self._readers = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._turn, self._change:
            self._readers += 1
        try:
            yield
        finally:
            with self._change:
                self._readers -= 1
                self._change.notify_all()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._turn:
            with self._change:
                self._change.wait_for(lambda: not self._readers)
            yield
