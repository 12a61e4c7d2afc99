"""`restore`: make a home hold what a backup holds."""

from __future__ import annotations

import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kglake.errors import ConflictError, InvalidInputError, StorageError
from kglake.features.backup.backup import LOG, PART, Backup, content_in, is_content, unpack, verified
from kglake.features.uploads.content import key_of
from kglake.kernel.service import Service
from kglake.sources.files.objects import sha256_of
from kglake.store.durable import replace_file
from kglake.store.home import Home
from kglake.store.log import START, Log, read_bytes
from kglake.store.scratch import remove_folder
from kglake.store.terms import text_of
from kglake.store.tickets import pass_point_of_no_return
from kglake.store.vocabulary import CONTENT_GRAPH, KGL
from kglake.wording import count


def restore(service: Service, source: Path, *, force: bool, dry_run: bool) -> Backup:
    """Make the home hold what the backup holds. `source` is a backup's folder, or a file saved from the server."""
    try:
        if not (source.is_file() and tarfile.is_tarfile(source)):
            return _restore(service, source, force, dry_run)
        with tempfile.TemporaryDirectory(prefix="kglake-") as folder:
            unpack(source, Path(folder), lambda name: name == "format.json" or PART.fullmatch(name))
            if not (Path(folder) / LOG).exists():
                raise StorageError(f"{source} is cut short, or is not a kglake backup. Nothing was changed.")
            return replace(_restore(service, Path(folder), force, dry_run), path=str(source))
    except OSError as error:
        raise StorageError(f"Cannot restore {source}: {error}.") from error


def _restore(service: Service, source: Path, force: bool, dry_run: bool) -> Backup:
    saved, home = Home(source), service.home
    if not source.is_file() and not (saved.exists() and saved.log.is_file()):
        raise InvalidInputError(f"{source} is not a kglake backup. Name a folder that `kglake backup` wrote.")
    if source.resolve().is_relative_to(home.path):
        raise InvalidInputError("A home cannot be restored from itself.")
    folder, parts = (source.parent, {source.name: source.stat().st_size}) if source.is_file() else _parts_of(saved)
    restored = verified(folder, parts, source)
    if not force and (home.accounts.exists() or (home.log.exists() and home.log.stat().st_size > START)):
        raise ConflictError(f"{home.path} already holds a catalog. Choose a new --home, or replace it with --force.")
    if dry_run:
        return restored
    with service.closed():
        pass_point_of_no_return()
        _replace(home, source, parts)
    absent = 0
    for tenant in service.tenants():
        # This also builds the store now, and not at the next command.
        with tenant.lease.hold() as repository, repository.read() as store:
            keys = [key_of(text_of(quad[2])) for quad in store.match(p=KGL.storedAs, g=CONTENT_GRAPH)]
        absent += sum(not (tenant.home.content / key).is_file() for key in keys)
    lack = f"The backup lacks the content of {count(absent, 'file')}. `kglake check` names those that cannot be read."
    return replace(restored, warnings=(lack,) * bool(absent))


def _parts_of(saved: Home) -> tuple[Path, dict[str, int]]:
    """A copy of a stopped home lists no parts, and is taken as it is."""
    folder = saved.path
    found = [
        *folder.glob(LOG),
        *folder.glob(f"accounts/{LOG}"),
        *folder.glob(f"tenants/*/{LOG}"),
        *content_in(folder),
    ]
    listed = saved.check_format() or {
        path.relative_to(folder).as_posix(): (path.stat().st_size, None) for path in found
    }
    parts = {part: each for part, each in listed.items() if PART.fullmatch(part)}
    for part, (_, sha256) in parts.items():
        if sha256 and (folder / part).is_file() and sha256_of(folder / part) != sha256:
            raise StorageError(f"{folder / part} does not match its checksum. Nothing was changed.")
    return folder, {part: size for part, (size, _) in parts.items()}


def _replace(home: Home, source: Path, parts: dict[str, int]) -> None:
    """Content and accounts come first and go last, so no log is ever left without its files or its protection."""
    if source.is_file():
        Log.write(home.log, _records(source))
        home.write_format()
        return
    for part in sorted(parts, key=lambda part: (not is_content(part), part == LOG)):
        (target := home.path / part).parent.mkdir(parents=True, exist_ok=True)
        if is_content(part):
            replace_file(target, read_bytes((source / part).open("rb"), parts[part]))
        else:
            Log.write(target, _records(source / part))
            Home(target.parent).write_format()
    for path in content_in(home.path):
        if path.relative_to(home.path).as_posix() not in parts:
            path.unlink()
    for folder in (*home.tenants.glob("*"), home.accounts):
        if (folder / LOG).relative_to(home.path).as_posix() not in parts:
            remove_folder(folder)
    if not home.accounts.exists():
        remove_folder(home.tenants)  # it marks a home as one with accounts


def _records(log: Path) -> Iterator[bytes]:
    file = log.open("rb")
    file.seek(START)
    return read_bytes(file, log.stat().st_size - START)
