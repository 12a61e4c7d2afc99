"""Replays a Delta log from its newest whole checkpoint (Delta's PROTOCOL.md, "Action Reconciliation")."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO
from urllib.parse import unquote

from kglake.errors import InvalidInputError
from kglake.sources.files.limits import check_depth
from kglake.sources.files.table_logs.snapshot import Column, LoggedFile, Snapshot, TableFolder, count_of, name_of

LOG_FILE = re.compile(
    r"_delta_log/(?P<version>[0-9]{20})\.(?:json|(?P<checkpoint>checkpoint)"
    r"(?:\.[0-9]{10}\.(?P<parts>[0-9]{10})\.parquet|\.parquet|\.[0-9a-f-]{36}\.(?:json|parquet)))"
)
_COLUMNS = (
    "add.path", "add.partitionValues", "add.stats", "add.stats_parsed.numRecords", "add.deletionVector", "metaData",
    "protocol", "remove.path", "sidecar.path",
)  # fmt: skip
_KNOWN_FEATURES = frozenset({
    "columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening",
    "typeWidening-preview", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
})  # fmt: skip


def read_delta(folder: TableFolder) -> Snapshot:
    version, paths = _segment(folder.entries)
    state = _State()
    for path, stream in folder.opened(paths):
        state.apply(_actions(path, stream), is_checkpoint=".checkpoint." in path)
        sidecars, state.sidecars = state.sidecars, []
        for name, sidecar in folder.opened(sidecars):
            state.apply(_actions(name, sidecar), is_checkpoint=True)
    if state.metadata is None:
        raise InvalidInputError("it has no schema")
    is_mapped = dict(state.metadata.get("configuration") or ()).get("delta.columnMapping.mode") in ("name", "id")
    keys = state.metadata.get("partitionColumns") or ()
    columns = _columns(json.loads(state.metadata["schemaString"]), keys, is_mapped, 1)
    key_names = {column.name: column.stored_names[0] for column in columns if column.is_partition_key}
    files = {}
    for (path, _), file in state.files.items():
        # The empty string is null, for any type.
        said = {key.lower(): value for key, value in file.values.items()}
        values = {name: name_of(said.get(stored.lower()) or "") or None for name, stored in key_names.items()}
        files[_below(folder.url, path)] = LoggedFile(file.rows, file.deleted, values)
    warnings: tuple[str, ...] = ()
    if unknown := sorted(set(state.features) - _KNOWN_FEATURES):
        warnings = (f"the table uses {name_of(', '.join(unknown))[:200]}, so its log may not tell its whole state",)
    return Snapshot(str(version), columns, files, warnings, recent=(_below(folder.url, path) for path in state.removed))


def _segment(paths: Iterable[str]) -> tuple[int, list[str]]:
    """The newest version, and the files to replay for it. The listing makes `_last_checkpoint` needless."""
    commits, checkpoints = {}, defaultdict(list)
    for found in filter(None, map(LOG_FILE.fullmatch, paths)):
        if not found["checkpoint"]:
            commits[int(found["version"])] = found[0]
        else:
            name = "" if found["parts"] else found[0]
            checkpoints[int(found["version"]), int(found["parts"] or 1), name].append(found[0])
    whole = max((key for key, parts in checkpoints.items() if len(parts) == key[1]), default=None)
    start, chosen = (whole[0], checkpoints[whole]) if whole else (-1, [])
    newest = max([start, *commits])
    for version in range(start + 1, newest + 1):
        if version not in commits:
            raise InvalidInputError(f"version {version} is missing")
        chosen.append(commits[version])
    return newest, chosen


def _actions(path: str, stream: BinaryIO) -> Iterator[dict[str, Any]]:
    if path.endswith(".json"):
        yield from (json.loads(line) for line in stream if line.strip())
        return
    from pyarrow import parquet

    for batch in parquet.ParquetFile(stream, pre_buffer=False).iter_batches(4096, columns=_COLUMNS, use_threads=False):
        yield from batch.to_pylist()


class _State:
    """A file goes by its path and its deletion vector, so a commit may add and remove one path in either order."""

    def __init__(self) -> None:
        self.files: dict[tuple[str, object], LoggedFile] = {}
        self.removed: set[str] = set()
        self.metadata: dict[str, Any] | None = None
        self.features: list[str] = []
        self.sidecars: list[str] = []

    def apply(self, actions: Iterable[dict[str, Any]], *, is_checkpoint: bool) -> None:
        """A checkpoint's removals are only tombstones."""
        for action in actions:
            if add := action.get("add"):
                stats = json.loads(add["stats"]) if add.get("stats") else add.get("stats_parsed")
                rows, deleted = (stats or {}).get("numRecords"), (add.get("deletionVector") or {}).get("cardinality", 0)
                self.files[_identity(add)] = LoggedFile(
                    None if rows is None else count_of(rows), count_of(deleted), dict(add.get("partitionValues") or ())
                )
            elif remove := action.get("remove"):
                self.removed.add((identity := _identity(remove))[0])
                if not is_checkpoint:
                    self.files.pop(identity, None)
            elif metadata := action.get("metaData"):
                self.metadata = metadata
            elif protocol := action.get("protocol"):
                self.features = protocol.get("readerFeatures") or []
            elif sidecar := action.get("sidecar"):
                self.sidecars.append(f"_delta_log/_sidecars/{unquote(sidecar['path']).rpartition('/')[2]}")


def _identity(file: dict[str, Any]) -> tuple[str, object]:
    vector = file.get("deletionVector")
    path = name_of(unquote(file["path"], errors="backslashreplace"))
    return path, vector and (vector["storageType"], vector["pathOrInlineDv"], vector.get("offset"))


def _below(url: str, path: str) -> str:
    """A path may be absolute, with any spelling of the scheme."""
    if absolute := re.match(r"[a-z][a-z0-9]*:/+|/", path):
        below, root = path[absolute.end() :], unquote(url.partition(":")[2]).lstrip("/") + "/"
        return below.removeprefix(root) if below.startswith(root) else path
    return path.removeprefix("./")


def _columns(struct: dict[str, Any], keys: Iterable[str], is_mapped: bool, depth: int) -> tuple[Column, ...]:
    check_depth(depth)
    columns = []
    for field in struct["fields"]:
        name, kind = name_of(field["name"]), field["type"]
        inner = kind
        while isinstance(inner, dict) and inner["type"] == "array":
            inner = inner["elementType"]
        is_struct = isinstance(inner, dict) and inner["type"] == "struct"
        notes = (field.get("metadata") or {}) if is_mapped else {}
        stored = name_of(notes.get("delta.columnMapping.physicalName", name))
        columns.append(
            Column(
                name=name,
                native_type=name_of(kind["type"] if isinstance(kind, dict) else kind),
                members=_columns(inner, (), is_mapped, depth + 1) if is_struct else (),
                stored_names=(stored,),
                field_id=count_of(notes["delta.columnMapping.id"]) if "delta.columnMapping.id" in notes else None,
                is_partition_key=name.lower() in map(str.lower, keys),  # Delta's names ignore case
                column_id=stored if is_mapped else None,  # the numbers start again in a table that is made anew
            )
        )
    return tuple(columns)
