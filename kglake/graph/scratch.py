"""Working folders that belong to one process, and that are swept away if it dies."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kglake.graph.lock import try_lock


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path, clear: Callable[[Path], None] = remove_folder) -> None:
    """Clear away the folders that nobody has locked."""
    for other in parent.glob("*"):
        with suppress(OSError):
            descriptor = os.open(other, os.O_RDONLY)
            try:
                if try_lock(descriptor):
                    clear(other)
            finally:
                os.close(descriptor)


class Scratch:
    """A new folder in `parent`, locked until it is released."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        while True:  # a sweep may take it before it is locked
            self.path = Path(tempfile.mkdtemp(dir=parent))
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
