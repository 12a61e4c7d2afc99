"""`restore`: make a home hold what a backup holds."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from kglake.access.service import Service
from kglake.errors import ConflictError, InvalidInputError, StorageError
from kglake.graph.durable import replace_file
from kglake.graph.home import Home
from kglake.graph.log import START, Log, read_bytes
from kglake.graph.scratch import remove_folder
from kglake.rdf.backup import LOG, PART, Backup, content_in, is_content, sha256_of, verified


def restore(service: Service, source: Path, *, force: bool, dry_run: bool) -> Backup:
    """Make the home hold what the backup holds. `source` is a backup's folder, or a log saved from the server."""
    saved, home = Home(source), service.home
    if not source.is_file() and not (saved.exists() and saved.log.is_file()):
        raise InvalidInputError(f"{source} is not a kglake backup. Name a folder that `kglake backup` wrote.")
    if source.resolve().is_relative_to(home.path):
        raise InvalidInputError("A home cannot be restored from itself.")
    try:
        folder, parts = (source.parent, {source.name: source.stat().st_size}) if source.is_file() else _parts_of(saved)
        restored = verified(folder, parts, source)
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


def _records(log: Path) -> Iterator[bytes]:
    file = log.open("rb")
    file.seek(START)
    return read_bytes(file, log.stat().st_size - START)
