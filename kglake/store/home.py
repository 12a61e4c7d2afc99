"""The folder that holds a catalog: its layout and its format version."""

from __future__ import annotations

import json
import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from kglake.errors import InvalidInputError, StorageError
from kglake.store.durable import replace_file, sync_folder
from kglake.store.log import Log

FORMAT_VERSION = 2
# In format 1, these caches held cell values in clear text.
_CLEAR_CACHES = ("search", "profiles", "journals", "views", "workers")
_OWN_NAMES = {
    "format.json",
    "commits.log",
    "store",
    "cache",
    "lock",
    "queue",
    "lost+found",
    "content",
    "accounts",
    "tenants",
    "key",
}


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.format_file = path / "format.json"
        self.log = path / "commits.log"
        self.store = path / "store"
        self.cache = path / "cache"
        self.lock = path / "lock"
        self.queue = path / "queue"
        self.content = path / "content"
        self.accounts = path / "accounts"
        self.tenants = path / "tenants"
        self.key = path / "key"

    def exists(self) -> bool:
        return self.format_file.exists()

    def check_vacant(self) -> None:
        """Make sure that a home made here would not be mixed with someone's files."""
        if self.path.is_file():
            raise InvalidInputError(f"{self.path} is a file. A home is a folder: choose another with --home.")
        if any(entry.name not in _OWN_NAMES and entry.name[0] != "." for entry in self.path.glob("*")):
            raise InvalidInputError(
                f"{self.path} holds other files and is not a kglake home. Choose a new or empty folder with --home."
            )

    def make_folder(self) -> None:
        if not self.exists():
            self.check_vacant()
            self.path.mkdir(parents=True, exist_ok=True)
            # Whoever can read a home is its operator. A folder that its group may write to is meant to be shared.
            if (status := self.path.stat()).st_uid == os.getuid():
                self.path.chmod(status.st_mode & ~(0o007 if status.st_mode & stat.S_IWGRP else 0o077))

    def create(self) -> None:
        """Start an empty catalog. The format file comes last, so a home that has one is complete."""
        if not self.log.exists():
            Log.write(self.log)
        self.write_format()
        sync_folder(self.path.parent)

    def write_format(self, parts: Mapping[str, object] | None = None) -> None:
        """A backup also records the size of each part, and the checksum of content."""
        fields = {"format": FORMAT_VERSION, **({"parts": parts} if parts else {})}
        replace_file(self.format_file, [json.dumps(fields).encode() + b"\n"])

    def upgrade(self) -> None:
        """Raise an older format, so that older releases keep out. The caller holds the lock.

        The catalog itself is migrated by a commit, which the log shows to be due, and so also after a restore.
        """
        version, parts = self._read_format()
        if version < FORMAT_VERSION:
            for name in _CLEAR_CACHES:
                shutil.rmtree(self.cache / name, ignore_errors=True)
            self.write_format(parts)

    def check_format(self) -> dict[str, tuple[int, str | None]]:
        """Refuse a format that is too new. Gives the parts of a backup."""
        return self._read_format()[1]

    def _read_format(self) -> tuple[int, dict[str, tuple[int, str | None]]]:
        try:
            fields = json.loads(self.format_file.read_bytes())
            version = int(fields["format"])
            listed = fields.get("parts", {}) if version <= FORMAT_VERSION else {}
            parts = {key: (int(size), sha256) for key, (size, sha256) in listed.items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise StorageError(f"{self.format_file} does not name a format version. Restore a backup.") from None
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self.path} has format {version}, and this kglake reads up to {FORMAT_VERSION}. Upgrade kglake."
            )
        return version, parts
