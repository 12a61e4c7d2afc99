"""Keeps the last of a disk free. Oxigraph needs room even to open a store, and readers need some for their copies."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from pathlib import Path

from kglake.errors import DiskFullError
from kglake.settings import MEGABYTE

FOR_READERS = 32 * MEGABYTE
# Content stops sooner than commits do, since it takes a commit to delete a file.
FOR_COMMITS = 96 * MEGABYTE


def room_in(folder: Path | str) -> int:
    """The bytes that may still be written there. A file system that gives no size is taken to have room."""
    try:
        usage = shutil.disk_usage(folder)
    except OSError:
        return 1 << 62
    return usage.free - FOR_READERS if usage.total else 1 << 62


def disk_full(folder: Path | str) -> DiskFullError:
    return DiskFullError(f"Nothing was stored: the disk that holds {folder} is too full. Make room, and try again.")


def means_full(error: OSError) -> bool:
    """By the system's words, since Oxigraph does not pass on their number."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def require_room(folder: Path, size: int) -> None:
    if room_in(folder) < size:
        raise disk_full(folder)


def require_room_for_content(folder: Path, size: int) -> None:
    require_room(folder, size + FOR_COMMITS)


def is_crowded(home: Path) -> bool:
    """Whether readers should work in the system's temporary folder, because only that has room."""
    return room_in(home) < 0 and room_in(tempfile.gettempdir()) > 0
