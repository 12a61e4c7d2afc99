"""Working folders that belong to one process, and that are swept away if it dies."""

from __future__ import annotations

import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kglake.store.home import Home
from kglake.store.lock import try_lock
from kglake.store.room import FOR_COMMITS, is_crowded, room_in


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path, clear: Callable[[Path], None] = remove_folder, prefix: str = "") -> None:
    """Clear away the folders that nobody has locked."""
    for other in parent.glob(f"{prefix}*"):
        with suppress(OSError):
            descriptor = os.open(other, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if try_lock(descriptor):
                    clear(other)
            finally:
                os.close(descriptor)


class Scratch:
    """A new folder in `parent`, locked until it is released."""

    def __init__(self, parent: Path, prefix: str | None = None) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        while True:  # a sweep may take it before it is locked
            self.path = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            with suppress(FileNotFoundError):
                self._claim = os.open(self.path, os.O_RDONLY)
                if try_lock(self._claim) and self.path.exists():
                    return
                os.close(self._claim)

    def release(self) -> None:
        """Leave it to the next sweep."""
        os.close(self._claim)

    def remove(self) -> None:
        remove_folder(self.path)
        self.release()


class Workplace(Scratch):
    """A reader's folder: in the home's cache, or while the home's disk is full in the system's temporary folder."""

    def __init__(self, home: Home, kind: str) -> None:
        self._home, self.is_away = home, is_crowded(home.path)
        parent, prefix = _away(home) if self.is_away else (home.cache / kind, "")
        sweep(parent, prefix=prefix)
        super().__init__(parent, prefix)

    def is_usable(self) -> bool:
        """It comes back only once there is room to spare, since its leaving makes some."""
        home = self._home.path
        return self.path.exists() and (room_in(home) < FOR_COMMITS if self.is_away else not is_crowded(home))


def _away(home: Home) -> tuple[Path, str]:
    return Path(tempfile.gettempdir()), f"kglake.{zlib.crc32(os.fsencode(home.path)):08x}."


def empty_cache(home: Home) -> None:
    parent, prefix = _away(home)
    for folder in (home.cache, *parent.glob(f"{prefix}*")):
        remove_folder(folder)
