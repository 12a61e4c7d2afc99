"""Uploads whose path follows from the patterns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.uploads.commits import Metadata, check_count
from kglake.features.uploads.directories import add_directory
from kglake.features.uploads.places import check_path
from kglake.features.uploads.records import File
from kglake.features.uploads.uploads import upload
from kglake.features.zones.members import folder_of, in_utc, members_of
from kglake.features.zones.path_patterns import spelled
from kglake.features.zones.patterns import check_zone, patterns_of
from kglake.features.zones.tables import zoned_tables
from kglake.kernel.operation import Session, Upload, operation
from kglake.model.sources import check_name, source_named
from kglake.sources.files import formats
from kglake.sources.files.loads import LoadKind, load_name, load_of
from kglake.store.store import Store
from kglake.store.vocabulary import KGL, RDF


def _table_folder(store: Store, values: dict[str, str], chosen: str | None) -> str:
    """A table that is there keeps its folder, however that spells the zone. A new one goes by the first pattern."""
    patterns = patterns_of(store)
    fitting = [each for each in patterns.all if chosen is None or each.text == spelled(chosen)]
    if not fitting:
        raise InvalidInputError(
            f"The layout has no {'such ' * bool(chosen)}pattern. Add one with `kglake layout add bucket-per-source`."
        )
    wanted = check_zone(values["zone"], patterns.folders), values.get("source"), values.get("environment")
    for it in zoned_tables(store) if chosen is None else ():
        is_it = it.name == values["table"] and (it.zone, it.source, it.environment) == wanted
        if is_it and (folder := folder_of(store, it.path)) and store.has(folder, RDF.type, KGL.ManagedDirectory):
            return it.path
    path = next((path for each in fitting if (path := each.path(values))), None)
    if path is None:
        raise InvalidInputError(
            f"No pattern takes just this {', '.join(values)}. Give a value for each placeholder of one of: "
            f"{', '.join(each.text for each in fitting)}. One with * cannot place a file."
        )
    found = patterns.place(path, is_file=False)
    read = found and {
        "zone": found.zone,
        "source": found.source,
        "environment": found.environment,
        "table": found.table,
    }
    if not read or any(read[name] != value for name, value in (values | {"zone": wanted[0]}).items()):
        raise InvalidInputError(
            f"The path {path} would not be read back as that table, source and environment. Choose names without "
            "the pattern's separators, which neither start with _, . or @ nor end like a file's name."
        )
    return path


def _names(names: Sequence[str], kind: LoadKind | None, time: datetime) -> list[str]:
    if kind is None:
        return list(names)
    stem, width = load_name(kind, time), len(str(len(names)))
    found = []
    for number, name in enumerate(names, 1):
        if not formats.format_by_name(name).reader:
            raise InvalidInputError(f"{name[:200]} is not named as a table is. Give it an ending such as .csv.")
        ending = name[name.lower().rindex(f".{formats.extension(name)}") :]
        found.append(f"{stem}{f'-{number:0{width}}' if len(names) > 1 else ''}{ending}")
    return found


@operation("GET", "/layout/place")
def place_upload(
    session: Session,
    names: Sequence[str],
    zone: str,
    table: str,
    source: str | None = None,
    environment: str | None = None,
    kind: LoadKind | None = None,
    time: datetime | None = None,
    partition: Mapping[str, str] | None = None,
    pattern: str | None = None,
) -> tuple[str, ...]:
    """Give the paths that an upload of files with these names would have. Nothing is stored."""
    check_count(len(names))
    if kind not in (None, "snapshot", "increment") or (time and not kind):
        raise InvalidInputError("A time belongs to a snapshot or to an increment. Say which, as the kind.")
    time = in_utc(time) if time else datetime.now(UTC).replace(microsecond=0)
    if not 1900 <= time.year < 3000:
        raise InvalidInputError(f"The time of a load must be in the years 1900 to 2999, not {time.year}.")
    given = {"zone": zone, "source": source, "environment": environment, "table": table}
    values = {name: check_name(value, f"The {name}") for name, value in given.items() if value is not None}
    keys = tuple((partition or {}).items())
    if any(not re.fullmatch(r"\w[\w -]*", key) or not isinstance(value, str) or not value for key, value in keys):
        raise InvalidInputError("A partition is KEY=VALUE, with a word as its key and text as its value.")
    below = [f"{key}={quote(value, safe=' :+')}" for key, value in keys]
    if load_of([*below, ""]):
        raise InvalidInputError("That partition would be read as a load. Give the kind and the time instead.")
    with session.read() as store:
        folder = _table_folder(store, values, pattern)
        if source_named(store, top := folder.partition("/")[0], exactly=True):
            raise InvalidInputError(
                f"{top} is scanned, and uploads cannot go into it. Copy the files there, and run `kglake ingest`."
            )
        # They would be taken for further parts of it.
        for each in members_of(store, folder) if kind else ():
            if (each.kind, each.time, each.scope) == (kind, time, keys):
                raise ConflictError(f"{each.path} is the {kind} of that time. Choose another time, or delete that.")
    stored = _names([check_name(name, "A file's name") for name in names], kind, time)
    return tuple(check_path("/".join([folder, *below, name]), "A path") for name in stored)


@operation("POST", "/layout/upload")
def upload_placed(
    session: Session,
    files: Sequence[Upload],
    zone: str,
    table: str,
    source: str | None = None,
    environment: str | None = None,
    kind: LoadKind | None = None,
    time: datetime | None = None,
    partition: Mapping[str, str] | None = None,
    pattern: str | None = None,
    metadata: Metadata | None = None,
    names: Sequence[str] | None = None,
) -> tuple[File, ...]:
    """Store files where the patterns put this table: as they are, or as its snapshot or increment of a time.

    An admin's upload makes the directories that are missing. `names` replaces the names of the parts.
    """
    names = names or [each.name for each in files]
    paths = place_upload(session, names, zone, table, source, environment, kind, time, partition, pattern)
    directory = paths[0].rpartition("/")[0]
    if not directory.startswith("@"):
        _make(session, directory)
    else:
        directory = directory.partition("/")[0]
    return upload(session, files, [path[len(directory) + 1 :] for path in paths], directory, metadata)


def _make(session: Session, directory: str) -> None:
    with session.read() as view:
        if folder_of(view, directory):
            return
    if session.account and not session.account.is_admin:
        raise RefusedError(
            f"There is no directory {directory} that you may write to. Ask an admin to make it with "
            "`kglake directory add`, and to grant you the right."
        )
    add_directory(session, directory)
