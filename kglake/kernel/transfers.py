"""The uploads that this process has under way, and the last that it ended."""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, TypeAlias

State: TypeAlias = Literal["receiving", "storing", "stored", "failed"]
_KEPT = 100


@dataclass(eq=False)
class Progress:
    names: tuple[str, ...]
    state: State
    size: int | None = None
    received: int = 0
    error: str | None = None
    started: datetime = field(default_factory=lambda: datetime.now(UTC))


class Transfers:
    """They are kept by the key of their account, which is None in a home without accounts."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._by_account: defaultdict[tuple[str, ...] | None, deque[Progress]] = defaultdict(
            lambda: deque(maxlen=_KEPT)
        )

    def add(self, account: tuple[str, ...] | None, progress: Progress) -> Progress:
        with self._guard:
            self._by_account[account].appendleft(progress)
        return progress

    def drop(self, progress: Progress) -> None:
        with self._guard:
            for kept in self._by_account.values():
                if progress in kept:
                    kept.remove(progress)

    def of(self, account: tuple[str, ...] | None) -> list[Progress]:
        with self._guard:
            return list(self._by_account[account])
