"""Tells from paths alone which of a table's files hold its rows, and in what order they apply."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from kglake.sources.files.loads import Load, LoadKind, load_of
from kglake.sources.files.natural_order import natural
from kglake.sources.files.partitions import partitions_of

Keys = tuple[tuple[str, str | None], ...]
EARLIEST = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Standing:
    """Of a file in its table. `scope` has the partitions that lie above its load, which is a load of those alone."""

    path: str
    load: Load | None
    partitions: Keys
    scope: Keys

    @property
    def kind(self) -> LoadKind | None:
        return self.load.kind if self.load else None

    @property
    def time(self) -> datetime:
        return self.load.time if self.load else EARLIEST

    @property
    def order(self) -> tuple[datetime, bool, list[str | int], str]:
        """Undated files come first, and a load's part 2 before its part 10."""
        return self.time, self.kind == "increment", natural(self.path), self.path


S = TypeVar("S", bound=Standing)


def standing_of(table: str, path: str, log_format: str | None = None) -> Standing:
    """A table with a log has no loads."""
    below = path[len(table) + 1 :] if table else path
    load, partitions = None if log_format else load_of(below.split("/")), partitions_of("", below, log_format)
    scope = (each for each in partitions if not load or each.path.count("/") < load.first)
    return Standing(
        path, load, tuple((it.key, it.value) for it in partitions), tuple((it.key, it.value) for it in scope)
    )


def in_force(files: Sequence[S]) -> list[S]:
    """The last snapshot and the later increments. A snapshot holds the increments up to and at its time."""
    snapshots = sorted((each for each in files if each.kind == "snapshot"), key=lambda each: each.time)
    latest = {each.scope: each.time for each in snapshots}

    def is_superseded(file: Standing) -> bool:
        scopes = (file.partitions[:depth] for depth in range(len(file.partitions) + 1))
        return any(
            latest[scope] > file.time
            or (latest[scope] == file.time and (file.kind != "snapshot" or len(scope) < len(file.scope)))
            for scope in scopes
            if scope in latest
        )

    return [each for each in files if not (latest and is_superseded(each))]


def superseded(table: str, paths: Iterable[str]) -> set[str]:
    files = [standing_of(table, path) for path in paths]
    return {each.path for each in files}.difference(each.path for each in in_force(files))
