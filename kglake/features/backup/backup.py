"""Backups. The commit logs and the content are the whole record, so a backup is a home that holds nothing else.

A server gives one in a single answer as a tar file.
"""

from __future__ import annotations

import os
import re
import secrets
import shutil
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, filterfalse
from pathlib import Path

from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from kglake.features.uploads.content import KEY, ContentStore, key_of
from kglake.features.uploads.downloads import explained, locations_of, open_following, try_reading
from kglake.kernel.operation import Runner, Session, operation
from kglake.model.facts import Facts
from kglake.sources.files.objects import sha256_of
from kglake.store.durable import replace_file, sync_folder
from kglake.store.home import Home
from kglake.store.log import DamagedRecordError, Log, read_bytes
from kglake.store.scratch import remove_folder
from kglake.store.sparql.pool import Download
from kglake.store.terms import text_of
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, KGL
from kglake.wording import count

LOG = "commits.log"
_MOST_NAMED = 5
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
    """The size of each part. Of those that are content, also the SHA-256 and the file's path."""

    sizes: dict[str, int]
    checksums: dict[str, str]
    paths: dict[str, str] = field(default_factory=dict)


@operation("GET", "/backup/parts", role="operator")
def list_parts(session: Session) -> Parts:
    """Give what a backup holds: every commit log, and all managed content, wherever it lies."""
    service, parts = session.service, Parts({}, {})
    for lease in [*([service.registry.lease] if service.roll() else []), *(each.lease for each in service.tenants())]:
        with lease.hold() as repository, repository.read() as store:
            folder = lease.home.path.relative_to(service.home.path)
            parts.sizes[(folder / LOG).as_posix()] = repository.head.offset
            for file, _, location, _ in store.match(p=KGL.storedAs, g=CONTENT_GRAPH):
                part, facts = (folder / "content" / key_of(text_of(location))).as_posix(), Facts(store, file)
                parts.sizes[part], parts.checksums[part] = facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)
                parts.paths[part] = facts.get(KGL.path) + (f" (tenant {folder.name})" if folder.name else "")
    return parts


@operation("GET", "/backup", role="operator")
def read_part(
    session: Session, part: str | None = None, size: int | None = None, sha256: str | None = None
) -> Download:
    """Give a whole backup as one file, which `kglake restore` takes, or the first `size` bytes of one `part`.

    That file is the commit log if the home holds nothing else, and otherwise a tar archive. Content outside the home
    is found by its `sha256`.
    """
    if part is None and size is None and len(list_parts(session).sizes) > 1:
        return _read_whole(session)
    part = LOG if part is None else part
    if not PART.fullmatch(part):
        raise InvalidInputError("That is not the name of a part of a backup.")
    if sha256 and size is not None and is_content(part) and not (session.service.home.path / part).is_file():
        return _read_elsewhere(session, part, max(size, 0), sha256)
    with session.service.tenant(DEFAULT_TENANT).lease.hold() as repository, repository.read():
        try:
            file = (session.service.home.path / part).open("rb")
        except FileNotFoundError:
            raise NotFoundError(f"The home has no {part}.") from None
        whole = repository.head.offset if part == LOG else os.fstat(file.fileno()).st_size
    size = whole if size is None else max(min(size, whole), 0)
    return Download("application/octet-stream", read_bytes(file, size), size)


def _read_whole(session: Session) -> Download:
    """It is written out and verified first, since an answer that has begun can no longer fail with a status."""

    def chunks() -> Iterator[bytes]:
        with ContentStore(session).staging() as staging:
            staging.require_room(sum(list_parts(session).sizes.values()))
            back_up(session.run, None, folder := staging.new_path(""))
            yield from packed(folder)

    rest = chunks()
    return Download("application/x-tar", chain([next(rest)], rest), None)


def _read_elsewhere(session: Session, part: str, size: int, sha256: str) -> Download:
    name = part.split("/")[1] if part.startswith("tenants/") else DEFAULT_TENANT
    session = replace(session, tenant=session.service.tenant(name))
    with session.read() as whole:
        found = [each for each in locations_of(whole, sha256) if key_of(each) == key_of(part)]
    for location in found:
        try:
            try_reading(stream := open_following(session, location, sha256, part))
        except FileNotFoundError:
            break
        except OSError as error:
            raise StorageError(f"The store of {location} cannot be read: {explained(error)}.") from None
        size = min(size, stream.seek(0, os.SEEK_END))
        stream.seek(0)
        return Download("application/octet-stream", read_bytes(stream, size), size)
    raise NotFoundError(f"The home has no {part}.")


def is_content(part: str) -> bool:
    return bool(KEY.fullmatch(part.rpartition("content/")[2]))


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


def _fetch(run: Runner, folder: Path) -> tuple[Parts, dict[str, str]]:
    """Gives the parts of one state, and for each that could not be saved the reason.

    Content that goes meanwhile means a later state, so the logs are then taken again.
    """
    faults: dict[str, str] = {}
    found: dict[str, str] = {}
    while True:
        parts, known = run(list_parts), len(faults)
        for part in sorted(parts.sizes.keys() - found.keys() - faults.keys(), key=is_content, reverse=True):
            if not PART.fullmatch(part):
                raise StorageError(f"The server lists {part[:200]!r}, which is no part of a backup.")
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            try:
                replace_file(folder / part, run(read_part, part, parts.sizes[part], parts.checksums.get(part)).chunks)
            except (NotFoundError, StorageError) as error:
                if not is_content(part):
                    raise
                faults[part] = "lost" if isinstance(error, NotFoundError) else str(error).rstrip(".")
            else:
                found |= {part: sha256_of(folder / part)} if is_content(part) else {}
        if len(faults) == known:
            break
    good = {part for part, sha256 in parts.checksums.items() if found.get(part) == sha256}
    for part in found.keys() - good:
        (folder / part).unlink()
    return parts, {part: faults.get(part, "damaged") for part in parts.checksums.keys() - good}


def _lacking(parts: Parts, faults: dict[str, str]) -> str:
    named = sorted(f"{parts.paths.get(part, part)} ({why})" for part, why in faults.items())
    return f"the content of {count(len(named), 'file')}: {'; '.join(named[:_MOST_NAMED])}" + "; …" * (
        len(named) > _MOST_NAMED
    )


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


def back_up(run: Runner, home: Path | None, destination: Path, *, incomplete: bool = False) -> Backup:
    """Writers go on meanwhile. The folder becomes a backup only once that is whole and verified.

    An `incomplete` one leaves out the content that cannot be read.
    """
    destination = destination.resolve()
    if home and not Home(home).exists():
        raise NotFoundError(f"There is no catalog at {home} to back up. Name its home with --home.")
    # A folder that is there may be a disk of its own, or the only place that the user may write to.
    beside = destination if destination.is_dir() else destination.parent
    partial = beside / f".{destination.name}.{secrets.token_hex(4)}.partial"
    try:
        _check_vacant(destination)
        partial.mkdir(0o700, parents=True)  # it holds every tenant's data, and the hashes of passwords
        parts, faults = _fetch(run, partial)
        if faults and not incomplete:
            raise StorageError(
                f"No backup was written, since it would lack {_lacking(parts, faults)}. Bring the store back, or "
                "overwrite or delete those files; `kglake check --full` names all. To save the rest meanwhile, run "
                "`kglake backup --incomplete`."
            )
        sizes = {part: size for part, size in parts.sizes.items() if part not in faults}
        try:
            saved = verified(partial, sizes, destination)
        except StorageError as error:
            raise StorageError(f"{error} If a purge ran meanwhile, try again. If not, run `kglake check`.") from None
        for part in filterfalse(is_content, sizes):
            Home((partial / part).parent).write_format()
        Home(partial).write_format({part: [size, parts.checksums.get(part)] for part, size in sizes.items()})
        _put_in_place(partial, destination)
    except OSError as error:
        raise StorageError(f"Cannot write the backup {destination}: {error.strerror}.") from error
    finally:
        remove_folder(partial)
    return replace(saved, warnings=(f"This backup is incomplete. It lacks {_lacking(parts, faults)}.",) * bool(faults))


def packed(folder: Path) -> Iterator[bytes]:
    """`tarfile` cannot give a file piece by piece. The list of parts comes first, so a cut archive shows as that."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    for path in sorted(paths, key=lambda path: (path != folder / "format.json", path)):
        member = tarfile.TarInfo(path.relative_to(folder).as_posix())
        member.size, member.mode = path.stat().st_size, 0o600
        yield member.tobuf()
        yield from read_bytes(path.open("rb"), member.size)
        yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def unpack(source: Path, folder: Path, is_wanted: Callable[[str], object]) -> None:
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                if member.isfile() and is_wanted(member.name) and (content := archive.extractfile(member)):
                    (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / member.name).open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError):
        raise StorageError(f"{source} is cut short or damaged. Nothing was changed.") from None
