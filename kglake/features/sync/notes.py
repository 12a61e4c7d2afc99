"""An SQLite file on the caller's side, in which one process at a time remembers what it sent to a server."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from kglake.errors import StorageError, UnavailableError
from kglake.store.lock import try_lock

_NOTES = "CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"


class Notes:
    """Each method that writes is durable when it returns, so give it a batch's worth at once."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def note(self, key: str) -> Any:
        """Any JSON value that was kept under this key, or None."""
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def keep_note(self, key: str, value: object) -> None:
        with self._db:
            self._db.execute("REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))


@contextmanager
def opened(path: Path, tables: str, version: int, *, user: str, dry_run: bool) -> Iterator[sqlite3.Connection]:
    """A new file gets these `tables`. A dry run works on a copy in memory. `user` names the command in messages."""
    try:
        with _locked(path, user, dry_run), closing(sqlite3.connect(":memory:" if dry_run else path)) as database:
            if dry_run and path.exists():
                with closing(sqlite3.connect(path)) as stored:
                    stored.backup(database)
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > version:
                raise StorageError(f"{path} was written by a newer kglake. Upgrade kglake.")
            if not found:
                database.executescript(f"BEGIN; {_NOTES} {tables} PRAGMA user_version = {version}; COMMIT;")
            yield database
    except sqlite3.Error as error:
        raise StorageError(f"{path} cannot be used: {error}. Restore it, or remove it to start afresh.") from None


@contextmanager
def _locked(path: Path, user: str, dry_run: bool) -> Iterator[None]:
    if dry_run:
        yield
        return
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        descriptor = os.open(path.with_suffix(".lock"), os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise StorageError(f"{path.parent} cannot be written: {error.strerror}. Choose another `state`.") from None
    try:
        if not try_lock(descriptor):
            raise UnavailableError(f"Another {user} is using {path}. Try again when it has ended.")
        yield
    finally:
        os.close(descriptor)
