"""Keeps the ledger and the shared views in the cache, so that they outlast the process that made them.

What is kept is never written again. A view works on hard links to it, and takes it only if every checksum holds.
"""

from __future__ import annotations

import os
import pickle
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

from kglake import __version__
from kglake.access.clearance import Key
from kglake.access.ledger import Ledger
from kglake.access.view_states import Source
from kglake.reasoning.built_in import fingerprint
from kglake.store.builtin import ontology_digest
from kglake.store.collector import collector_paused
from kglake.store.follower import follow
from kglake.store.links import checksum_of, link_folder
from kglake.store.log import Log
from kglake.store.repository import Repository
from kglake.store.room import is_crowded
from kglake.store.scratch import remove_folder
from kglake.store.store import Store

# A view's folder has its store, and beside its patch log the folders of those that follow it, who check their own.
STORE, PATCHES = "store", "followed/patches"
_ABOUT, _LEDGER = "about", "ledger"
_UNUSED_SECONDS = 14 * 24 * 3600
_PLAIN_CLASSES = {
    ("builtins", "set"), ("collections", "defaultdict"), ("collections", "Counter"), ("datetime", "datetime"),
    ("datetime", "timedelta"), ("datetime", "timezone"), ("kglake.store.log", "Header"),
    ("kglake.store.log_index", "Entry"), ("kglake.access.ledger", "Digest"), ("kglake.access.ledger", "ChangeRecord"),
    ("kglake.access.works", "Works"), ("kglake.access.external_fields", "ExternalFields"),
}  # fmt: skip


@dataclass(frozen=True)
class Outline:
    """What a copy of a view holds beside its files. `state` is the view's own to read."""

    key: Key
    names: frozenset[str]
    is_narrowed: bool
    commits: int
    state: bytes


@dataclass(frozen=True)
class KeptView:
    folder: Path
    outline: Outline
    checksums: dict[str, str]

    def copy_to(self, folder: Path) -> Outline:
        """Raises `OSError` unless the copy is as it was kept."""
        try:
            link_view(self.folder, folder)
            if _checksums(folder) != self.checksums:
                raise OSError(f"{self.folder} is damaged")
        except OSError:
            remove_folder(self.folder)
            raise
        os.utime(self.folder)
        return self.outline


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """A home may come from elsewhere, and its cache must not run code."""
        if (module, name) not in _PLAIN_CLASSES:
            raise ValueError(f"{module}.{name} has no place in a kept view")
        return super().find_class(module, name)


def unpacked(data: bytes) -> Any:
    with collector_paused():
        return _Reader(BytesIO(data)).load()


@cache
def _makers() -> bytes:
    """All that decides what a view holds, and how it is written down."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return sha256(f"{__version__} {fingerprint()} {ontology_digest()}".encode() + code).digest()


def _sealed(log: Log, data: bytes) -> bytes:
    return sha256(_makers() + log.epoch.encode() + sha256(data).digest()).digest()


def _read(path: Path, log: Log) -> Any:
    """None unless this release wrote it, for this log, and it is whole."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        seal, data = file.read(32), file.read()
        if seal == _sealed(log, data):
            return unpacked(data)
    return None


def _write(path: Path, log: Log, data: bytes) -> None:
    with path.open("wb") as file:
        file.writelines((_sealed(log, data), data))


def link_view(source: Path, target: Path) -> None:
    """Whatever is there of a view, into a folder that exists. The patch log is the only file that grows."""
    for name in (STORE, Path(PATCHES).parent):
        if (source / name).exists() and not (target / name).exists():
            link_folder(source / name, target / name)
    (target / PATCHES).unlink()
    shutil.copyfile(source / PATCHES, target / PATCHES)


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: checksum_of(path) for path in (*(folder / STORE).iterdir(), folder / PATCHES)}


def kept_ledger(repository: Repository, store: Store) -> Ledger | None:
    """Inside the repository's `read`."""
    contents = _read(repository.home.cache / "kept" / _LEDGER, repository.log)
    is_good = contents and follow(repository, store, contents["cursor"]).start
    return Ledger.holding(repository.log, contents) if is_good else None


class Shelf:
    """It is written only by the process that holds the home, and never while a purge runs. Failing to is harmless."""

    def __init__(self, source: Source, ledger: Ledger, most: int) -> None:
        self._folder, self._ledger, self._most = source.home.cache / "kept", ledger, most

    def _folder_of(self, key: Key) -> Path:
        return self._folder / sha256(" ".join(sorted(map(" ".join, key))).encode()).hexdigest()[:32]

    def _folders(self) -> list[Path]:
        return [each for each in self._folder.glob("*") if each.name != _LEDGER]

    def _view_in(self, folder: Path) -> KeptView | None:
        """A log that is put back by hand keeps its epoch, so the view's last commit is looked for in it."""
        if about := _read(folder / _ABOUT, self._ledger.log):
            fields, last, checksums = about
            if self._last_commit((outline := Outline(*fields)).commits) == last:
                return KeptView(folder, outline, checksums)
        return None

    def _last_commit(self, count: int) -> list[str]:
        return [digest.entry.header.id for digest in self._ledger.digests[count - 1 : count]]

    def views(self, key: Key) -> Iterator[KeptView]:
        """The one with this key, or else all. The ledger has read the whole log."""
        exact = self._view_in(self._folder_of(key))
        return iter([exact]) if exact else filter(None, map(self._view_in, self._folders()))

    def latest(self, most: int) -> list[KeptView]:
        """Those that were last used, the newest last."""
        return list(filter(None, map(self._view_in, [folder for _, folder in self._by_use()[-most:]])))

    def _by_use(self) -> list[tuple[float, Path]]:
        return sorted((each.stat().st_mtime, each) for each in self._folders())

    def _may_write(self, source: Source) -> bool:
        is_present = source.head.epoch == self._ledger.log.epoch and not source.stopped_at
        return is_present and not is_crowded(source.home.path)

    def keep_ledger(self, source: Source) -> None:
        with self._ledger.contents() as contents, collector_paused():
            data = pickle.dumps(contents, pickle.HIGHEST_PROTOCOL)
        with suppress(OSError), source.read():
            if self._may_write(source):
                self._folder.mkdir(parents=True, exist_ok=True)
                _write(self._folder / _LEDGER, self._ledger.log, data)

    def keep(self, source: Source, stage: Path, copy_to: Callable[[Path], Outline], former: Key | None) -> None:
        """Put a view in the place of what was kept of it under its `former` key. `stage` is a name that is free."""
        try:
            with suppress(OSError):
                stage.mkdir()
                outline = copy_to(stage)
                about = tuple(vars(outline).values()), self._last_commit(outline.commits), _checksums(stage)
                _write(stage / _ABOUT, self._ledger.log, pickle.dumps(about))
                with source.read():
                    if self._may_write(source):
                        self._put(stage, outline, former)
        finally:
            remove_folder(stage)

    def _put(self, stage: Path, outline: Outline, former: Key | None) -> None:
        for key in {outline.key, outline.key if former is None else former}:
            remove_folder(self._folder_of(key))
        for rank, (used, folder) in enumerate(reversed(self._by_use()), 2):
            if rank > self._most or used < time.time() - _UNUSED_SECONDS or not self._view_in(folder):
                remove_folder(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        stage.rename(self._folder_of(outline.key))
