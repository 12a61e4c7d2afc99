"""Backups. The commit logs and the content are the whole record, so a backup is a home that holds nothing else."""

from __future__ import annotations

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from kglake.files.content import KEY
from kglake.graph.durable import replace_file, sync_folder
from kglake.graph.home import Home
from kglake.graph.log import DamagedRecordError, Log, read_bytes
from kglake.graph.scratch import remove_folder
from kglake.graph.sparql.pool import Download
from kglake.graph.terms import text_of
from kglake.graph.vocabulary import CONTENT_GRAPH, DCAT, KGL
from kglake.operation import Runner, Session, operation

LOG = "commits.log"
PART = re.compile(rf"(accounts/|tenants/[a-z0-9_-]+/)?(commits\.log|content/{KEY.pattern})")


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
            parts[(folder / LOG).as_posix()] = repository.head.offset
            sizes = dict(store.pairs(None, DCAT.byteSize, None, CONTENT_GRAPH, None) or ())
            for file, _, location, _ in store.match(p=KGL.storedAs, g=CONTENT_GRAPH):
                if KEY.fullmatch(text_of(location)):
                    parts[(folder / "content" / text_of(location)).as_posix()] = int(text_of(sizes[file]))
    return parts


@operation("GET", "/backup", role="operator")
def read_part(session: Session, part: str = LOG, size: int | None = None) -> Download:
    """Give the first `size` bytes of a part of a backup. `kglake restore` takes a saved commit log by itself, too."""
    if not PART.fullmatch(part):
        raise InvalidInputError("That is not the name of a part of a backup.")
    with session.service.tenant(DEFAULT_TENANT).lease.hold() as repository, repository.read():
        try:
            file = (session.service.home.path / part).open("rb")
        except FileNotFoundError:
            raise NotFoundError(f"The home has no {part}.") from None
        whole = repository.head.offset if part == LOG else os.fstat(file.fileno()).st_size
    size = whole if size is None else max(min(size, whole), 0)
    return Download("application/octet-stream", read_bytes(file, size), size)


def is_content(part: str) -> bool:
    return bool(KEY.fullmatch(part.rpartition("content/")[2]))


def verified(source: Path, parts: dict[str, int], shown: Path) -> Backup:
    commits = 0
    for part, promised in parts.items():
        path = source / part
        size = path.stat().st_size if path.is_file() else 0
        if size < promised or not path.is_file():
            raise StorageError(f"{path} is cut short: it has {size} of {promised} bytes. Nothing was changed.")
        try:
            counted = sum(1 for _ in Log(path).records()) if not is_content(part) else 0
        except DamagedRecordError as damage:
            raise StorageError(f"{path} is damaged at byte {damage.offset}. Nothing was changed.") from None
        commits += 0 if part.startswith("accounts/") else counted
    return Backup(str(shown), commits, sum(parts.values()), sum(is_content(part) for part in parts))


def _fetch(run: Runner, folder: Path) -> dict[str, int]:
    """Content that goes meanwhile means a later state, so the logs are then taken again."""
    missed = None
    while True:
        parts = run(list_parts)
        try:
            for part, size in sorted(parts.items(), key=lambda item: not is_content(item[0])):
                if not PART.fullmatch(part):
                    raise StorageError(f"The server lists {part[:200]!r}, which is no part of a backup.")
                if not (folder / part).exists() or not is_content(part):
                    (folder / part).parent.mkdir(parents=True, exist_ok=True)
                    replace_file(folder / part, run(read_part, part, size).chunks)
        except NotFoundError:
            if missed == part:
                raise StorageError(f"The home has lost {part}. `kglake check` names its file.") from None
            missed = part
            continue
        for path in content_in(folder):
            if path.relative_to(folder).as_posix() not in parts:
                path.unlink()
        return parts


def content_in(folder: Path) -> list[Path]:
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
        saved = verified(partial, parts, destination)
        for part in parts:
            if part.endswith(LOG):
                Home((partial / part).parent).write_format(parts if part == LOG else None)
        partial.replace(destination)
        sync_folder(destination.parent)
    except OSError as error:
        raise StorageError(f"Cannot write the backup {destination}: {error.strerror}.") from error
    finally:
        remove_folder(partial)
    return saved
