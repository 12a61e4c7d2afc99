"""Backups. The commit logs and the content are the whole record, so a backup is a home that holds nothing else."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kglake.access.registry import DEFAULT_TENANT
from kglake.access.service import Service
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from kglake.files.content import KEY
from kglake.graph.durable import replace_file, sync_folder
from kglake.graph.home import Home
from kglake.graph.log import START, DamagedRecordError, Log, read_bytes
from kglake.graph.scratch import remove_folder
from kglake.graph.sparql.pool import Download
from kglake.graph.terms import text_of
from kglake.graph.vocabulary import CONTENT_GRAPH, DCAT, KGL
from kglake.operation import Runner, Session, operation

_LOG = "commits.log"
_PART = re.compile(rf"(accounts/|tenants/[a-z0-9_-]+/)?(commits\.log|content/{KEY.pattern})")


@dataclass(frozen=True)
class Backup:
    """A backup that was written or restored. `files` counts the managed files whose content it holds."""

    path: str
    commits: int
    size: int
    files: int = 0


@operation("GET", "/backup/parts", role="operator")
def list_parts(session: Session) -> dict[str, int]:
    """Give what a backup holds, with the size of each part: every commit log, and the content kept in the home."""
    service, parts = session.service, {}
    for lease in [*([service.registry.lease] if service.roll() else []), *(each.lease for each in service.tenants())]:
        with lease.hold() as repository, repository.read() as store:
            folder = lease.home.path.relative_to(service.home.path)
            parts[(folder / _LOG).as_posix()] = repository.head.offset
            sizes = dict(store.pairs(None, DCAT.byteSize, None, CONTENT_GRAPH, None) or ())
            for file, _, location, _ in store.match(p=KGL.storedAs, g=CONTENT_GRAPH):
                if KEY.fullmatch(text_of(location)):
                    parts[(folder / "content" / text_of(location)).as_posix()] = int(text_of(sizes[file]))
    return parts


@operation("GET", "/backup", role="operator")
def read_part(session: Session, part: str = _LOG, size: int | None = None) -> Download:
    """Give the first `size` bytes of a part of a backup. `kglake restore` takes a saved commit log by itself, too."""
    if not _PART.fullmatch(part):
        raise InvalidInputError("That is not the name of a part of a backup.")
    with session.service.tenant(DEFAULT_TENANT).lease.hold() as repository, repository.read():
        try:
            file = (session.service.home.path / part).open("rb")
        except FileNotFoundError:
            raise NotFoundError(f"The home has no {part}.") from None
        whole = repository.head.offset if part == _LOG else os.fstat(file.fileno()).st_size
    size = whole if size is None else max(min(size, whole), 0)
    return Download("application/octet-stream", read_bytes(file, size), size)


def _is_content(part: str) -> bool:
    return bool(KEY.fullmatch(part.rpartition("content/")[2]))


def _verified(source: Path, parts: dict[str, int], shown: Path) -> Backup:
    commits = 0
    for part, promised in parts.items():
        path = source / part
        size = path.stat().st_size if path.is_file() else 0
        if size < promised or not path.is_file():
            raise StorageError(f"{path} is cut short: it has {size} of {promised} bytes. Nothing was changed.")
        try:
            counted = sum(1 for _ in Log(path).records()) if not _is_content(part) else 0
        except DamagedRecordError as damage:
            raise StorageError(f"{path} is damaged at byte {damage.offset}. Nothing was changed.") from None
        commits += 0 if part.startswith("accounts/") else counted
    return Backup(str(shown), commits, sum(parts.values()), sum(_is_content(part) for part in parts))


def _fetch(run: Runner, folder: Path) -> dict[str, int]:
    """Content that goes meanwhile means a later state, so the logs are then taken again."""
    missed = None
    while True:
        parts = run(list_parts)
        try:
            for part, size in sorted(parts.items(), key=lambda item: not _is_content(item[0])):
                if not _PART.fullmatch(part):
                    raise StorageError(f"The server lists {part[:200]!r}, which is no part of a backup.")
                if not (folder / part).exists() or not _is_content(part):
                    (folder / part).parent.mkdir(parents=True, exist_ok=True)
                    replace_file(folder / part, run(read_part, part, size).chunks)
        except NotFoundError:
            if missed == part:
                raise StorageError(f"The home has lost {part}. `kglake check` names its file.") from None
            missed = part
            continue
        for path in _content_in(folder):
            if path.relative_to(folder).as_posix() not in parts:
                path.unlink()
        return parts


def _content_in(folder: Path) -> list[Path]:
    return [*folder.glob("content/??/*"), *folder.glob("tenants/*/content/??/*")]


def back_up(run: Runner, home: Path | None, destination: Path) -> Backup:
    """Writers go on meanwhile. The folder appears only once it is whole and verified."""
    destination = destination.resolve()
    if home and not Home(home).exists():
        raise NotFoundError(f"There is no catalog at {home} to back up. Name its home with --home.")
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise ConflictError(f"{destination} already exists. Name a new or empty folder.")
    partial = destination.with_name(f".{destination.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.mkdir(parents=True)
        parts = _fetch(run, partial)
        saved = _verified(partial, parts, destination)
        for part in parts:
            if part.endswith(_LOG):
                Home((partial / part).parent).write_format(parts if part == _LOG else None)
        partial.replace(destination)
        sync_folder(destination.parent)
    except OSError as error:
        raise StorageError(f"Cannot write the backup {destination}: {error.strerror}.") from error
    finally:
        remove_folder(partial)
    return saved


def restore(service: Service, source: Path, *, force: bool, dry_run: bool) -> Backup:
    """Make the home hold what the backup holds. `source` is a backup's folder, or a log saved from the server."""
    saved, home = Home(source), service.home
    if not source.is_file() and not (saved.exists() and saved.log.is_file()):
        raise InvalidInputError(f"{source} is not a kglake backup. Name a folder that `kglake backup` wrote.")
    if source.resolve().is_relative_to(home.path):
        raise InvalidInputError("A home cannot be restored from itself.")
    try:
        folder, parts = (source.parent, {source.name: source.stat().st_size}) if source.is_file() else _parts_of(saved)
        restored = _verified(folder, parts, source)
        if not force and (home.accounts.exists() or (home.log.exists() and home.log.stat().st_size > START)):
            raise ConflictError(
                f"{home.path} already holds a catalog. Choose a new --home, or replace it with --force."
            )
        if not dry_run:
            with service.closed():
                _replace(home, source, parts)
            for tenant in service.tenants():
                with tenant.lease.hold():  # builds the store now, and not at the next command
                    pass
    except OSError as error:
        raise StorageError(f"Cannot restore {source}: {error}.") from error
    return restored


def _parts_of(saved: Home) -> tuple[Path, dict[str, int]]:
    """A copy of a stopped home lists no parts, and is taken as it is."""
    folder = saved.path
    found = [
        *folder.glob(_LOG),
        *folder.glob(f"accounts/{_LOG}"),
        *folder.glob(f"tenants/*/{_LOG}"),
        *_content_in(folder),
    ]
    parts = saved.check_format() or {path.relative_to(folder).as_posix(): path.stat().st_size for path in found}
    return folder, {part: size for part, size in parts.items() if _PART.fullmatch(part)}


def _replace(home: Home, source: Path, parts: dict[str, int]) -> None:
    """Content and accounts come first and go last, so no log is ever left without its files or its protection."""
    if source.is_file():
        Log.write(home.log, _records(source))
        home.write_format()
        return
    for part in sorted(parts, key=lambda part: (not _is_content(part), part == _LOG)):
        (target := home.path / part).parent.mkdir(parents=True, exist_ok=True)
        if _is_content(part):
            replace_file(target, read_bytes((source / part).open("rb"), parts[part]))
        else:
            Log.write(target, _records(source / part))
            Home(target.parent).write_format()
    for path in _content_in(home.path):
        if path.relative_to(home.path).as_posix() not in parts:
            path.unlink()
    for folder in (*home.tenants.glob("*"), home.accounts):
        if (folder / _LOG).relative_to(home.path).as_posix() not in parts:
            remove_folder(folder)


def _records(log: Path) -> Iterator[bytes]:
    file = log.open("rb")
    file.seek(START)
    return read_bytes(file, log.stat().st_size - START)
