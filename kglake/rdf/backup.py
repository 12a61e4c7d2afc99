"""Backups. The commit logs and the content are the whole record, so a backup is a home that holds nothing else."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from kglake.access.registry import DEFAULT_TENANT
from kglake.catalog.resources import Facts
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from kglake.files.content import KEY, key_of
from kglake.files.following import locations_of, open_following, try_reading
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
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Parts:
    """The size of each part, the SHA-256 of those that are content, and how many files lie on another store."""

    sizes: dict[str, int]
    checksums: dict[str, str]
    elsewhere: int = 0


@operation("GET", "/backup/parts", role="operator")
def list_parts(session: Session) -> Parts:
    """Give what a backup holds: every commit log, and the content that is kept in the home.

    Unless new content goes elsewhere, that includes what moved from there to another tier.
    """
    service, sizes, checksums, elsewhere = session.service, {}, {}, 0
    for lease in [*([service.registry.lease] if service.roll() else []), *(each.lease for each in service.tenants())]:
        with lease.hold() as repository, repository.read() as store:
            folder = lease.home.path.relative_to(service.home.path)
            sizes[(folder / LOG).as_posix()] = repository.head.offset
            for file, _, location, _ in store.match(p=KGL.storedAs, g=CONTENT_GRAPH):
                part, facts = (folder / "content" / key_of(text_of(location))).as_posix(), Facts(store, file)
                is_tiered = facts.get(KGL.tier) in ("warm", "cold") and not session.settings.content_url
                if is_tiered or KEY.fullmatch(text_of(location)) or (service.home.path / part).is_file():
                    sizes[part], checksums[part] = facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)
                else:
                    elsewhere += 1
    return Parts(sizes, checksums, elsewhere)


@operation("GET", "/backup", role="operator")
def read_part(session: Session, part: str = LOG, size: int | None = None, sha256: str | None = None) -> Download:
    """Give the first `size` bytes of a part of a backup. `kglake restore` takes a saved commit log by itself, too.

    Content in another tier is found by its `sha256`.
    """
    if not PART.fullmatch(part):
        raise InvalidInputError("That is not the name of a part of a backup.")
    if sha256 and size is not None and is_content(part) and not (session.service.home.path / part).is_file():
        return _read_tiered(session, part, max(size, 0), sha256)
    with session.service.tenant(DEFAULT_TENANT).lease.hold() as repository, repository.read():
        try:
            file = (session.service.home.path / part).open("rb")
        except FileNotFoundError:
            raise NotFoundError(f"The home has no {part}.") from None
        whole = repository.head.offset if part == LOG else os.fstat(file.fileno()).st_size
    size = whole if size is None else max(min(size, whole), 0)
    return Download("application/octet-stream", read_bytes(file, size), size)


def _read_tiered(session: Session, part: str, size: int, sha256: str) -> Download:
    name = part.split("/")[1] if part.startswith("tenants/") else DEFAULT_TENANT
    with suppress(OSError, StorageError):
        session = replace(session, tenant=session.service.tenant(name))
        with session.read() as whole:
            found = [each for each in locations_of(whole, sha256) if key_of(each) == key_of(part)]
        for location in found:
            try_reading(stream := open_following(session, location, sha256, part))
            return Download("application/octet-stream", read_bytes(stream, size), size)
    raise NotFoundError(f"The home has no {part}.")


def is_content(part: str) -> bool:
    return bool(KEY.fullmatch(part.rpartition("content/")[2]))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verified(source: Path, sizes: dict[str, int], shown: Path) -> Backup:
    commits = 0
    for part, promised in sizes.items():
        path = source / part
        size = path.stat().st_size if path.is_file() else 0
        if size < promised or not path.is_file():
            raise StorageError(f"{path} is cut short: it has {size} of {promised} bytes. Nothing was changed.")
        try:
            counted = 0 if is_content(part) else sum(1 for _ in Log(path).records())
        except DamagedRecordError as damage:
            raise StorageError(f"{path} is damaged at byte {damage.offset}. Nothing was changed.") from None
        commits += 0 if part.startswith("accounts/") else counted
    return Backup(str(shown), commits, sum(sizes.values()), sum(map(is_content, sizes)))


def _fetch(run: Runner, folder: Path) -> tuple[Parts, int]:
    """Gives what was saved, and how many files are lost or damaged in the home.

    Content that goes meanwhile means a later state, so the logs are then taken again.
    """
    missed: set[str] = set()
    found: dict[str, str] = {}
    while True:
        parts, known = run(list_parts), len(missed)
        for part in sorted(parts.sizes.keys() - found.keys() - missed, key=is_content, reverse=True):
            if not PART.fullmatch(part):
                raise StorageError(f"The server lists {part[:200]!r}, which is no part of a backup.")
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            try:
                replace_file(folder / part, run(read_part, part, parts.sizes[part], parts.checksums.get(part)).chunks)
            except NotFoundError:
                missed.add(part)
            else:
                found |= {part: sha256_of(folder / part)} if is_content(part) else {}
        if len(missed) == known:
            break
    good = {part: sha256 for part, sha256 in parts.checksums.items() if found.get(part) == sha256}
    for part in found.keys() - good.keys():
        (folder / part).unlink()
    sizes = {part: size for part, size in parts.sizes.items() if part in good or not is_content(part)}
    return Parts(sizes, good, parts.elsewhere), len(parts.checksums) - len(good)


def content_in(folder: Path) -> list[Path]:
    return [*folder.glob("content/??/*"), *folder.glob("tenants/*/content/??/*")]


def _check_vacant(destination: Path, *own: str) -> None:
    if destination.exists() and (not destination.is_dir() or set(os.listdir(destination)) - {"lost+found", *own}):
        left = [f" {each.name} in it is a backup that runs, or was killed." for each in destination.glob(".*.partial")]
        raise ConflictError(f"{destination} already exists. Name a new or empty folder.{'' if own else ''.join(left)}")


def _put_in_place(partial: Path, destination: Path) -> None:
    if partial.parent != destination:
        partial.replace(destination)
    else:
        _check_vacant(destination, partial.name)
        for entry in sorted(partial.iterdir(), key=lambda entry: entry == Home(partial).format_file):
            entry.chmod(0o700 if entry.is_dir() else 0o600)
            sync_folder(destination)  # so that no crash leaves the format file without the rest
            entry.rename(destination / entry.name)
    sync_folder(partial.parent)


def back_up(run: Runner, home: Path | None, destination: Path) -> Backup:
    """Writers go on meanwhile. The folder becomes a backup only once that is whole and verified."""
    destination = destination.resolve()
    if home and not Home(home).exists():
        raise NotFoundError(f"There is no catalog at {home} to back up. Name its home with --home.")
    # A folder that is there may be a disk of its own, or the only place that the user may write to.
    beside = destination if destination.is_dir() else destination.parent
    partial = beside / f".{destination.name}.{secrets.token_hex(4)}.partial"
    try:
        _check_vacant(destination)
        partial.mkdir(0o700, parents=True)  # it holds every tenant's data, and the hashes of passwords
        parts, lost = _fetch(run, partial)
        try:
            saved = verified(partial, parts.sizes, destination)
        except StorageError as error:
            raise StorageError(f"{error} If a purge ran meanwhile, try again. If not, run `kglake check`.") from None
        for part in filterfalse(is_content, parts.sizes):
            Home((partial / part).parent).write_format()
        Home(partial).write_format({part: [size, parts.checksums.get(part)] for part, size in parts.sizes.items()})
        _put_in_place(partial, destination)
    except OSError as error:
        raise StorageError(f"Cannot write the backup {destination}: {error.strerror}.") from error
    finally:
        remove_folder(partial)
    notes = {
        "that are lost or damaged in the home or its tiers. `kglake check --full` names them": lost,
        "that lie under content_url, or in its tiers. Back those stores up by themselves": parts.elsewhere,
    }
    return replace(
        saved, warnings=tuple(f"It lacks the content of {n:,} files {why}." for why, n in notes.items() if n)
    )
