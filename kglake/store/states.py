"""What readers and workers need of a catalog, be it the whole one or an account's view of it."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kglake.store.delta import Delta
from kglake.store.home import Home
from kglake.store.log import Position
from kglake.store.log_index import LogIndex
from kglake.store.patch import Patch
from kglake.store.store import Store
from kglake.store.terms import Term


@dataclass(frozen=True)
class Destination:
    """How a worker gets to the `state` at a place in the commit log: along its patch log to `offset`, then `detour`.

    For an account, the worker is a copy of the view that it has `shared` with others, and puts the account's `layer`
    on that before the detour.
    """

    state: Position
    offset: int
    detour: Patch | None = None
    shared: States | None = None
    layer: Patch | None = None

    @classmethod
    def in_log(cls, index: LogIndex, head: Position, at: str | None) -> Destination:
        """For the whole catalog, whose patch log is the commit log itself."""
        offset = head.offset if at is None else index.offset(at, head.offset)
        return cls(Position(head.epoch, offset), offset)


class States(Protocol):
    """The present, and the commits that led to it. The methods are called inside `read`."""

    home: Home
    head: Position
    index: LogIndex
    last_commit: Term | None

    def read(self) -> AbstractContextManager[Store]:
        """The store between two commits."""

    def patch_log(self) -> tuple[Path, Position]:
        """The log of the patches that made the store, and its end."""

    def locate(self, at: str | None) -> Destination:
        """The way to the present, or to the state `at` a commit or a time."""

    def between(self, start: int, end: int) -> Delta:
        """The net effect of the commits between two offsets."""


class Holder(Protocol):
    def hold(self) -> AbstractContextManager[States]:
        """The catalog, up to date, and kept open until the block ends."""
