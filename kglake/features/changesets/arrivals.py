"""Notices that a folder of changesets has new files, for `changeset apply --watch`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kglake.errors import NotFoundError
from kglake.features.changesets.names import PATCH_EXTENSIONS, RDF_EXTENSIONS
from kglake.kernel.user_files import files_in

# A changeset has several files, and each takes time to write. A folder that never rests is applied all the same.
_QUIET_SECONDS, _MOST_WAITS = 1.0, 10


class Arrivals:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders
        self._done: dict[str, set[tuple[Path, int, int]]] = {}
        self._seen = self._done

    def _look(self) -> dict[str, set[tuple[Path, int, int]]]:
        found: dict[str, set[tuple[Path, int, int]]] = {}
        for folder in self._folders:
            if not os.path.isdir(path := os.path.expanduser(folder)):
                raise NotFoundError(f"There is no folder {folder}.")
            with suppress(NotFoundError):  # it has no changeset yet
                for file in files_in(Path(path), [*RDF_EXTENSIONS, *PATCH_EXTENSIONS]):
                    with suppress(FileNotFoundError):
                        status = file.stat()
                        found.setdefault(folder, set()).add((file, status.st_size, status.st_mtime_ns))
        return found

    def folders(self) -> list[str]:
        """Those that have files, once they have come to rest. None if nothing has changed since `done`."""
        self._seen = self._look()
        for _ in range(_MOST_WAITS if self._seen != self._done else 0):
            time.sleep(_QUIET_SECONDS)
            earlier, self._seen = self._seen, self._look()
            if earlier == self._seen:
                break
        return list(self._seen) if self._seen != self._done else []

    def done(self) -> None:
        self._done = self._seen
