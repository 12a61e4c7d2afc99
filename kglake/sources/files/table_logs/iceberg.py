"""Reads the current snapshot of an Iceberg table from its folder, without its catalog."""

from __future__ import annotations

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from kglake.errors import InvalidInputError
from kglake.io.compression import decompressed
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.limits import check_depth
from kglake.sources.files.table_logs.snapshot import Column, LoggedFile, Snapshot, TableFolder, count_of, name_of

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A counter, a UUID or both. Snowflake's counter is the time in nanoseconds.
LOG_FILE = re.compile(
    r"metadata/(?:v([0-9]{1,20})|(?:v?([0-9]{1,20})-)?[0-9a-f-]{36})(?:\.gz)?\.metadata\.json(?:\.gz)?"
)
OF_LOG = re.compile(
    rf"metadata/(?:version-hint\.text|.*(?:{_UUID}.*|\.avro|\.stats|\.metadata\.json(?:\.gz)?))|.*\.puffin", re.DOTALL
)
HINT = "metadata/version-hint.text"
_DATA_PATHS = ("write.data.path", "write.object-storage.path", "write.folder-storage.path")
_DELETED = 2
_DATA, _POSITION_DELETES = 0, 1
_NEWEST_FORMAT = 3
_RECENT_SNAPSHOTS = 100

# A file of a manifest, with its data sequence number.
_Live = tuple[dict[str, Any], int]


def read_iceberg(folder: TableFolder) -> Snapshot:
    path, metadata, warnings = _current(folder)
    if metadata["format-version"] > _NEWEST_FORMAT:
        raise InvalidInputError(f"its format version is above {_NEWEST_FORMAT}")
    data, deletes = {}, []
    for file, sequence in _live_files(folder, metadata):
        if (file.get("content") or _DATA) == _DATA:
            data[file["file_path"]] = file, sequence
        else:
            deletes.append((file, sequence))
    deleted, is_exact = _deleted_rows(folder, metadata, data, deletes)
    if not is_exact:
        warnings.append(
            "the rows that its delete files match by value are not found, so the row count is an upper bound"
        )
    files = {
        _below(folder, metadata, url): LoggedFile(count_of(file["record_count"]), deleted.get(url, 0))
        for url, (file, _) in data.items()
    }
    version = posixpath.relpath(f"/{folder.entries[path].path}", posixpath.join("/", folder.path, "metadata"))
    return Snapshot(version, columns_of(metadata), files, tuple(warnings), is_exact, _recent_files(folder, metadata))


def version_number(path: str) -> int:
    """Of a metadata file. It is 0 if its name has none."""
    found = LOG_FILE.fullmatch(path)
    return int(found[1] or found[2] or 0) if found else 0


def folders_named(metadata: dict[str, Any]) -> tuple[str, str, str]:
    """The table's location, and where its metadata and its data are written."""
    location, properties = metadata["location"], metadata.get("properties") or {}
    log = properties.get("write.metadata.path") or f"{location.rstrip('/')}/metadata"
    return _bare(location), _bare(log), _bare(next(filter(None, map(properties.get, _DATA_PATHS)), location))


def _bare(url: str) -> str:
    """Without its scheme, which writers spell in many ways."""
    return re.sub(r"^[a-z][a-z0-9]*:/+|^/", "", name_of(url)).rstrip("/")


def _current(folder: TableFolder) -> tuple[str, dict[str, Any], list[str]]:
    versions = defaultdict(list)
    for name in filter(LOG_FILE.fullmatch, folder.entries):
        versions[version_number(name)].append(name)
    paths = [path for named in versions.values() for path in named]
    hinted = _hinted(folder, versions)
    candidates, is_forked = set(hinted or versions[max(versions)]), len(paths) > len(versions)
    if is_forked and not hinted:  # a table that was dropped and made again starts at 0, among the old files
        candidates.add(max(paths, key=lambda path: (folder.entries[path].stamp.modified, path)))
    read = {path: read_metadata(stream) for path, stream in folder.opened(sorted(candidates))}
    path = max(read, key=lambda each: read[each].get("last-updated-ms", 0))
    seen = {each["metadata-file"].rpartition("/")[2] for each in read[path].get("metadata-log", ())}
    if not hinted and len(read) > 1 and any(each != path and each.rpartition("/")[2] not in seen for each in read):
        return path, read[path], [f"only its catalog knows which metadata file is current; the latest, {path}, is used"]
    return path, read[path], []


def _hinted(folder: TableFolder, versions: dict[int, list[str]]) -> list[str]:
    if HINT not in folder.entries:
        return []
    with folder.open(HINT) as stream:
        hint = stream.read(256).decode("utf-8-sig", "replace").strip()
    if not re.fullmatch("[0-9]+", hint):
        names = f"metadata/{hint}", f"metadata/{hint}.metadata.json"
        return [path for named in versions.values() for path in named if path in names]
    # Where files are named `vN`, to make the next one is to commit, and the hint is written only afterwards.
    number = int(hint)
    while any(path.startswith("metadata/v") for path in versions.get(number + 1, ())):
        number += 1
    return versions.get(number, [])


def read_metadata(stream: BinaryIO) -> dict[str, Any]:
    return cast(dict[str, Any], json.load(decompressed(stream)))


def _records(avro: BinaryIO) -> Iterator[dict[str, Any]]:
    import fastavro

    return cast(Iterator[dict[str, Any]], fastavro.reader(avro))


def _below(folder: TableFolder, metadata: dict[str, Any], url: str) -> str:
    """Paths are absolute, and stay as they were written when the table is moved or copied."""
    path, (location, _, data) = _bare(url), folders_named(metadata)
    below = [path.removeprefix(each).lstrip("/") for each in (location, data) if path.startswith(f"{each}/")]
    endings = [path[found.start() :] for found in re.finditer(r"(?<=/)(?:data|metadata)/", path)]
    in_log = [f"metadata/{posixpath.basename(path)}"] * path.endswith(".avro")  # wherever the log lies
    possible = [*below, *(() if below else endings), *in_log]
    return next((each for each in possible if each in folder.entries), below[0] if below else name_of(url))


def _manifests(folder: TableFolder, metadata: dict[str, Any], snapshot: dict[str, Any]) -> dict[str, int]:
    """By path, each with the sequence number that its entries inherit."""
    listed: list[Any] = [{"manifest_path": each} for each in snapshot.get("manifests", ())]
    if "manifest-list" in snapshot:
        with folder.open(_below(folder, metadata, snapshot["manifest-list"])) as stream:
            listed = list(_records(stream))
    return {_below(folder, metadata, each["manifest_path"]): each.get("sequence_number") or 0 for each in listed}


def _recent_files(folder: TableFolder, metadata: dict[str, Any]) -> Iterator[str]:
    """Newest first. What cannot be read of an old snapshot names nothing, and is no fault of the present one."""
    seen: set[str] = set()
    for snapshot in list(metadata.get("snapshots") or ())[::-1][:_RECENT_SNAPSHOTS]:
        try:
            paths = [path for path in _manifests(folder, metadata, snapshot) if path not in seen]
            seen.update(paths)
            for _, stream in folder.opened(filter(folder.entries.__contains__, paths)):
                for entry in _records(stream):
                    yield _below(folder, metadata, entry["data_file"]["file_path"])
        except StoreDownError:
            raise
        except Exception:  # a damaged file can raise any
            continue


def _live_files(folder: TableFolder, metadata: dict[str, Any]) -> Iterator[_Live]:
    current = metadata.get("current-snapshot-id")
    if current in (None, -1):
        return
    inherited = _manifests(folder, metadata, {each["snapshot-id"]: each for each in metadata["snapshots"]}[current])
    for path, stream in folder.opened(inherited):
        for entry in _records(stream):
            if entry["status"] != _DELETED:
                wanted = ("content", "file_path", "file_format", "record_count", "referenced_data_file")
                own = entry.get("sequence_number")
                yield {key: entry["data_file"].get(key) for key in wanted}, inherited[path] if own is None else own


def _deleted_rows(
    folder: TableFolder, metadata: dict[str, Any], data: dict[str, _Live], deletes: list[_Live]
) -> tuple[dict[str, int], bool]:
    """The count for each data file, and whether that is all of them. A deletion vector replaces older deletes."""
    vectors, lists, is_exact = {}, {}, True
    oldest = min((sequence for _, sequence in data.values()), default=None)
    for file, sequence in deletes:
        if file["content"] != _POSITION_DELETES:
            is_exact &= oldest is None or sequence <= oldest
        elif file["file_format"].upper() == "PUFFIN":
            vectors[file["referenced_data_file"]] = count_of(file["record_count"])
        elif (path := _below(folder, metadata, file["file_path"])) in folder.entries:
            lists[path] = file["file_format"].upper(), sequence
        else:
            is_exact = False
    positions = defaultdict(set)
    for path, stream in folder.opened(lists):
        form, sequence = lists[path]
        for row in _delete_rows(stream, form):
            if row["file_path"] in data and data[row["file_path"]][1] <= sequence:
                positions[row["file_path"]].add(row["pos"])
    return {url: len(found) for url, found in positions.items()} | vectors, is_exact


def _delete_rows(stream: BinaryIO, form: str) -> Iterator[Any]:
    from pyarrow import orc, parquet

    if form == "AVRO":
        yield from _records(stream)
        return
    file = orc.ORCFile(stream) if form == "ORC" else parquet.ParquetFile(stream, pre_buffer=False)
    for batch in file.read(["file_path", "pos"]).to_batches(4096):
        yield from batch.to_pylist()


def columns_of(metadata: dict[str, Any]) -> tuple[Column, ...]:
    """Version 1 of the format may have only one schema, and only one partition spec."""
    schemas = {each["schema-id"]: each for each in metadata.get("schemas", ())}
    specs = {each["spec-id"]: each["fields"] for each in metadata.get("partition-specs", ())}
    spec = specs.get(metadata.get("default-spec-id"), metadata.get("partition-spec", ()))
    keys = {each.get("source-id") for each in spec if each["transform"] != "void"}
    # A file that came from Hive may lack the columns that its partition gives.
    implied = {
        each.get("source-id")
        for fields in (spec, *specs.values())
        for each in fields
        if each["transform"] == "identity"
    }
    names, mapped = {}, json.loads(metadata.get("properties", {}).get("schema.name-mapping.default", "[]"))
    for each in mapped:  # grows as it is walked
        names[each.get("field-id")] = tuple(map(name_of, each["names"]))
        mapped += each.get("fields", ())

    def columns(struct: dict[str, Any], depth: int) -> tuple[Column, ...]:
        check_depth(depth)
        return tuple(column(field, depth) for field in struct["fields"])

    def column(field: dict[str, Any], depth: int) -> Column:
        name, kind, number = name_of(field["name"]), field["type"], count_of(field["id"])
        inner = kind
        while isinstance(inner, dict) and inner["type"] == "list":
            inner = inner["element"]
        return Column(
            name=name,
            native_type=name_of(kind["type"] if isinstance(kind, dict) else kind),
            members=columns(inner, depth + 1) if isinstance(inner, dict) and inner["type"] == "struct" else (),
            stored_names=names.get(number, (name,)),
            field_id=number,
            is_partition_key=number in keys,
            has_default=number in implied or field.get("initial-default") is not None,
            description=name_of(field["doc"]) if field.get("doc") else None,
            # The numbers start again in a table that is made anew.
            column_id=f"{name_of(table)}/{number}" if (table := metadata.get("table-uuid")) else None,
        )

    return columns(schemas.get(metadata.get("current-schema-id")) or metadata["schema"], 1)
