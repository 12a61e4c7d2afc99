"""Reads Avro container files."""

from __future__ import annotations

from typing import Any, BinaryIO

import fastavro

from kglake.sources.files.descriptions import DataType
from kglake.sources.files.limits import check_depth, check_width
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.profiles.python_values import RecordProfiler

_BATCH_BYTES = 1 << 20
_BATCH_RECORDS = 20_000
_TYPES: dict[str, DataType] = {
    "boolean": "boolean", "int": "integer", "long": "integer", "float": "number", "double": "number",
    "bytes": "binary", "fixed": "binary", "string": "string", "enum": "string",
    "record": "object", "error": "object", "array": "array", "map": "map",
}  # fmt: skip
_LOGICAL_TYPES: dict[str, DataType] = {
    "decimal": "number", "uuid": "string", "date": "date", "time": "time", "timestamp": "datetime",
    "local": "datetime", "duration": "duration",
}  # fmt: skip


def read_avro(stream: BinaryIO, *, keep: bool = False) -> TableProfile:
    blocks: Any = fastavro.block_reader(stream)
    schema = blocks.writer_schema
    if not (isinstance(schema, dict) and schema["type"] == "record"):
        schema = {"type": "record", "name": "", "fields": [{"name": "value", "type": schema}]}
    root = FieldProfile()
    _Schema().declare(root, schema, ())
    root.share_capacity()
    profiler = RecordProfiler(root, declared=True, keep=keep)
    batch: list[Any] = []
    size = 0
    for block in blocks:
        record_bytes = block.bytes_.getbuffer().nbytes // max(1, block.num_records)
        for record in block:
            batch.append(record if schema["name"] else {"value": record})
            size += record_bytes
            if size > _BATCH_BYTES or len(batch) >= _BATCH_RECORDS:
                profiler.add(batch)
                batch, size = [], 0
    profiler.add(batch)
    return TableProfile(root)


class _Schema:
    """Turns an Avro schema into fields. A record that holds itself is described once."""

    def __init__(self) -> None:
        self._named: dict[str, Any] = {}
        self._fields = 0

    def declare(self, profile: FieldProfile, schema: Any, parents: tuple[str, ...], *, is_item: bool = False) -> None:
        check_depth(len(parents))
        if isinstance(schema, list):
            for branch in schema:
                self.declare(profile, branch, parents, is_item=is_item)
            return
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        kind, logical = schema["type"], schema.get("logicalType", "")
        if kind in ("int", "long") and logical.startswith(("date", "timestamp", "local")):
            # Python has no year past 9999, which writers use for "never", so these stay numbers when decoded.
            del schema["logicalType"]
        if "name" in schema:
            self._named[schema["name"]] = schema
        if kind != "null" and not is_item:
            profile.types.add(_LOGICAL_TYPES.get(logical.partition("-")[0]) or _TYPES.get(kind, "unknown"))
            profile.native_types.add(logical or kind)
        if kind == "array":
            self.declare(profile, schema["items"], parents, is_item=True)
        elif kind == "map":
            # Its values are not fields, but may define names that later fields use.
            self.declare(FieldProfile(), schema["values"], parents)
        elif "fields" in schema and schema["name"] not in parents:
            for member in schema["fields"]:
                self._fields += 1
                check_width(self._fields)
                self.declare(profile.member((member["name"], 0)), member["type"], (*parents, schema["name"]))
