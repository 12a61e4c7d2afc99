"""Lists the files at a location without opening any."""

from __future__ import annotations

import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from kglake.errors import InvalidInputError, NotFoundError
from kglake.sources.files.descriptions import Stamp, Unreadable
from kglake.sources.files.globs import matches
from kglake.sources.files.locations import is_managed, is_remote, last_segment, local_path, printable

_DATABASE = r".+\.(?:sqlite3?|db3?|duckdb|ddb)"
LITTER = re.compile(
    r"\.git|\.hg|\.svn|\.kglake.*|\.DS_Store|\._.*|__MACOSX|\.Spotlight-V100|\.fseventsd|\.Trash(?:es|-\d+)?"
    r"|Thumbs\.db|[Dd]esktop\.ini|\$RECYCLE\.BIN|System Volume Information|lost\+found"
    r"|~\$.*|\.~lock\..*#|\..*\.crc|\..*\.sw[op]|\.ipynb_checkpoints|__pycache__"
    rf"|(?i:{_DATABASE}(?:-wal|-shm|-journal|\.wal))",
    re.DOTALL,
)
_IS_DATABASE = re.compile(_DATABASE, re.IGNORECASE | re.DOTALL)
FILESYSTEM = LocalFileSystem()


@dataclass(frozen=True)
class Entry:
    """A listed file. `path` is its name in the scan, and `source` is its local path, or an object's URL."""

    path: str
    source: str
    stamp: Stamp

    @property
    def name(self) -> str:
        return last_segment(self.source) if self.is_remote else printable(os.path.basename(self.source))

    @property
    def is_remote(self) -> bool:
        return is_remote(self.source)


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)

    def empty_folders(self) -> tuple[str, ...]:
        filled = folders_of(entry.path for entry in self.entries)
        return tuple(sorted(folder for folder in self.folders if folder and folder not in filled))


def folders_of(paths: Iterable[str]) -> set[str]:
    """All that hold one of these paths, at any depth."""
    found = set[str]()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def list_files(url: str, exclude: Sequence[str], skip: Sequence[Path], within: Sequence[Path] | None) -> Listing:
    """The regular files at or under `url`, in order of path. `within` confines only a local walk, which has links."""
    if is_remote(url):
        from kglake.sources.files.prefixes import list_objects

        return list_objects(url, exclude)
    root = str(local_path(url))
    walk = _Walk(os.path.realpath(root), exclude, skip, within)
    shown = printable(root)
    # Checked first, so that the answer says nothing of what exists outside the allowed folders.
    if not walk.is_allowed(walk.real_root):
        raise InvalidInputError(f"{shown} is outside the folders that may be scanned")
    if walk.is_skipped(walk.real_root):
        raise InvalidInputError(f"{shown} is in the catalog's own home or content store, which cannot be scanned")
    try:
        info = FILESYSTEM.info(walk.real_root)
        if info["type"] == "file":
            return Listing([Entry("", root, _stamp(info))])
        if info["type"] != "directory":
            raise InvalidInputError(f"{shown} is a pipe, a socket or a device; give a folder or a regular file")
        return walk.run()
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f"{shown} does not exist") from None
    except OSError as error:
        raise InvalidInputError(f"cannot list {shown}: {error.strerror or error}") from None


def current_stamp(source: str) -> Stamp:
    return _stamp(FILESYSTEM.info(os.path.realpath(source) if os.path.islink(source) else source))


def _stamp(info: dict[str, Any]) -> Stamp:
    """A database changes with its write-ahead log too."""
    times = [info["mtime"]]
    for suffix in ("-wal", ".wal") if _IS_DATABASE.fullmatch(os.path.basename(info["name"])) else ():
        with suppress(OSError):
            times += [log.st_mtime] if (log := os.stat(info["name"] + suffix)).st_size else []
    try:
        modified = datetime.fromtimestamp(max(times), UTC)
    except (OverflowError, ValueError, OSError):
        modified = datetime.fromtimestamp(0, UTC)
    return Stamp(info["size"], modified)


def _is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class _Walk:
    """Enters each real folder once. Linked folders come last, so a folder is listed under its own name."""

    def __init__(
        self, real_root: str, exclude: Sequence[str], skip: Sequence[Path], within: Sequence[Path] | None
    ) -> None:
        self.real_root = real_root
        self._exclude = exclude
        self._skip = [os.path.realpath(folder) for folder in skip]
        self._within = None if within is None else [os.path.realpath(folder) for folder in within]
        self._listing = Listing()
        self._folders = deque([("", real_root)])
        self._entered: set[str] = set()

    def is_allowed(self, real: str) -> bool:
        return self._within is None or any(_is_under(real, folder) for folder in self._within)

    def is_skipped(self, real: str) -> bool:
        return is_managed(real) or any(_is_under(real, folder) for folder in self._skip)

    def run(self) -> Listing:
        while self._folders:
            path, real = self._folders.popleft()
            if real in self._entered or (path and _is_under(self.real_root, real)):
                self._warn(path, "it links to a folder that is already scanned, or to one above it")
                continue
            self._entered.add(real)
            self._listing.folders.append(path)
            try:
                self._enter(path, real)
            except OSError as error:
                if not path:
                    raise
                self._note_unreadable(path, error)
        self._listing.entries.sort(key=lambda entry: entry.path)
        self._listing.unreadable.sort(key=lambda item: item.path)
        return self._listing

    def _enter(self, folder: str, real: str) -> None:
        taken = set()
        for listed in sorted(os.listdir(real)):
            source, name = os.path.join(real, listed), printable(listed)
            path = f"{folder}/{name}" if folder else name
            if LITTER.fullmatch(name) or any(matches(pattern, path) for pattern in self._exclude):
                continue
            if name in taken:
                self._warn(path, "its name is not valid UTF-8, and once escaped is that of another file")
                continue
            taken.add(name)
            try:
                self._visit(path, source)
            except OSError as error:
                if not isinstance(error, FileNotFoundError) or os.path.islink(source):
                    self._note_unreadable(path, error)

    def _visit(self, path: str, source: str) -> None:
        is_link = stat.S_ISLNK((status := os.lstat(source)).st_mode)
        real = os.path.realpath(source) if is_link else source
        # A plain file lies where its folder does, which was checked.
        if not stat.S_ISREG(status.st_mode) and self.is_skipped(real):
            return
        if is_link and not self.is_allowed(real):
            self._warn(path, "it links outside the folders that may be scanned")
            return
        if is_link:
            status = os.stat(source)  # Raises for a link that leads nowhere or to itself.
        if stat.S_ISREG(status.st_mode):
            info = {"name": real, "size": status.st_size, "mtime": status.st_mtime}
            self._listing.entries.append(Entry(path, source, _stamp(info)))
        elif not stat.S_ISDIR(status.st_mode):
            self._warn(path, "it is a pipe, a socket or a device")
        elif is_link:
            self._folders.append((path, real))
        else:
            self._folders.appendleft((path, real))

    def _warn(self, path: str, reason: str) -> None:
        self._listing.warnings.append(f"{path} is left out: {reason}")

    def _note_unreadable(self, path: str, error: OSError) -> None:
        reason = "the link leads nowhere" if isinstance(error, FileNotFoundError) else error.strerror or str(error)
        self._listing.unreadable.append(Unreadable(path, printable(reason)))
