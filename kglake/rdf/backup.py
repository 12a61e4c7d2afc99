"""Backups. The commit log is the whole record, so a backup is a home that holds nothing else."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kglake.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from kglake.graph.durable import replace_file, sync_folder
from kglake.graph.home import Home
from kglake.graph.lease import Lease
from kglake.graph.log import START, DamagedRecordError, Log, read_bytes
from kglake.graph.sparql.pool import Download
from kglake.operation import Runner, Session, operation


@dataclass(frozen=True)
class Backup:
    """A backup that was written or restored."""

    path: str
    commits: int
    size: int


@operation("GET", "/backup")
def read_log(session: Session) -> Download:
    """Give the commit log as of now. `kglake restore` takes the saved file."""
    with session.lease.hold() as repository, repository.read():
        size = repository.head.offset
        return Download("application/octet-stream", read_bytes(repository.home.log.open("rb"), size), size)


def _count_commits(log: Log) -> int:
    try:
        return sum(1 for _ in log.records())
    except DamagedRecordError as damage:
        raise StorageError(f"{log.path} is damaged at byte {damage.offset}. Nothing was changed.") from None


def back_up(run: Runner, home: Path | None, destination: Path) -> Backup:
    """Writers go on meanwhile. The folder appears only once it is whole and verified."""
    destination = destination.resolve()
    if home and not Home(home).exists():
        raise NotFoundError(f"There is no catalog at {home} to back up. Name its home with --home.")
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise ConflictError(f"{destination} already exists. Name a new or empty folder.")
    partial = Home(destination.with_name(f".{destination.name}.{secrets.token_hex(4)}.partial"))
    try:
        partial.path.mkdir(parents=True)
        replace_file(partial.log, run(read_log).chunks)
        commits, size = _count_commits(Log(partial.log)), partial.log.stat().st_size
        partial.write_format(log_size=size)
        partial.path.replace(destination)
        sync_folder(destination.parent)
    except OSError as error:
        raise StorageError(f"Cannot write the backup {destination}: {error.strerror}.") from error
    finally:
        shutil.rmtree(partial.path, ignore_errors=True)
    return Backup(str(destination), commits, size)


def restore(lease: Lease, source: Path, *, force: bool, dry_run: bool) -> Backup:
    """Make the home hold what the backup holds. `source` is a backup's folder, or a log saved from the server."""
    saved = Home(source)
    if not source.is_file() and not (saved.exists() and saved.log.is_file()):
        raise InvalidInputError(f"{source} is not a kglake backup. Name a folder that `kglake backup` wrote.")
    if source.resolve() in (lease.home.path, lease.home.log):
        raise InvalidInputError("A home cannot be restored from itself.")
    try:
        promised = saved.check_format() if source.is_dir() else 0
        log = Log(source if source.is_file() else saved.log)
        commits, size = _count_commits(log), log.path.stat().st_size
        if size < promised:
            raise StorageError(f"{log.path} is cut short: it has {size} of {promised} bytes. Nothing was changed.")
        home = lease.home
        if not force and home.log.exists() and home.log.stat().st_size > START:
            raise ConflictError(
                f"{home.path} already holds a catalog. Choose a new --home, or replace it with --force."
            )
        if not dry_run:
            with lease.closed():
                Log.write(home.log, _records(log, size))
                home.write_format()
            with lease.hold():  # builds the store now, and not at the next command
                pass
    except OSError as error:
        raise StorageError(f"Cannot restore {source}: {error}.") from error
    return Backup(str(source), commits, size)


def _records(log: Log, size: int) -> Iterator[bytes]:
    file = log.path.open("rb")
    file.seek(START)
    return read_bytes(file, size - START)
