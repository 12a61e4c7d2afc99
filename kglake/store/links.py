"""Copies of files that never change, which take no room, and the checksums that tell whether they are whole."""

from __future__ import annotations

import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

# What a folder has with these endings belongs to the process that works in it.
TEMPORARY = ".tmp"
_LEFT_OUT = (TEMPORARY, ".lock")


def link_file(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # as on a file system without hard links
        shutil.copyfile(source, target)


def link_folder(source: Path, target: Path) -> None:
    """`target` is made, but not its parent. What goes from `source` meanwhile is left out."""
    target.mkdir()
    for name in os.listdir(source):
        with suppress(FileNotFoundError):
            if not name.endswith(_LEFT_OUT):
                (link_folder if (source / name).is_dir() else link_file)(source / name, target / name)


def checksum_of(path: Path) -> str:
    crc = size = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc, size = zlib.crc32(block, crc), size + len(block)
    return f"{size}-{crc:08x}"
