"""Tells a file's format, compression and media type from its name and first bytes."""

from __future__ import annotations

import mimetypes
import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from kglake.io.compression import without_suffix

Reader = Literal["delimited", "text", "json", "jsonl", "parquet", "orc", "avro", "xlsx"]


@dataclass(frozen=True)
class Format:
    """`reader` is None for a file that is no table, and "text" for one that is a table only if clearly delimited."""

    media_type: str
    reader: Reader | None = None


CSV = Format("text/csv", "delimited")
TSV = Format("text/tab-separated-values", "delimited")
TEXT = Format("text/plain", "text")
JSON_LINES = Format("application/jsonl", "jsonl")
PARQUET = Format("application/vnd.apache.parquet", "parquet")
ORC = Format("application/vnd.apache.orc", "orc")
AVRO = Format("application/avro", "avro")
XLSX = Format("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx")
UNKNOWN = Format("application/octet-stream")

_BY_EXTENSION = {
    "csv": CSV, "psv": CSV, "tsv": TSV, "tab": TSV, "txt": TEXT, "dat": Format(UNKNOWN.media_type, "text"),
    "json": Format("application/json", "json"), "geojson": Format("application/geo+json", "json"),
    "jsonl": JSON_LINES, "ndjson": JSON_LINES,
    "parquet": PARQUET, "parq": PARQUET, "pq": PARQUET, "orc": ORC, "avro": AVRO,
    "xlsx": XLSX, "xlsm": Format("application/vnd.ms-excel.sheet.macroEnabled.12", "xlsx"),
    "md": Format("text/markdown"), "yaml": Format("application/yaml"), "yml": Format("application/yaml"),
    "toml": Format("application/toml"), "ttl": Format("text/turtle"), "sql": Format("application/sql"),
    "log": Format("text/plain"), "webp": Format("image/webp"),
    "ods": Format("application/vnd.oasis.opendocument.spreadsheet"),
    "docx": Format("application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    "pptx": Format("application/vnd.openxmlformats-officedocument.presentationml.presentation"),
}  # fmt: skip
MAGIC_BYTES = 16


def extension(name: str) -> str:
    """The lower-case extension under any compression suffix. Part numbers such as `.0` and `.c000` are none."""
    stem, _, last = without_suffix(name.lower()).rpartition(".")
    return last if stem and not re.fullmatch(r"c?\d+", last) else ""


def format_by_name(name: str) -> Format:
    suffix = extension(name)
    return _BY_EXTENSION.get(suffix) or Format(_standard_types().get(f".{suffix}", UNKNOWN.media_type))


def name_as(name: str, media_type: str) -> str:
    """A name that tells this media type, for a file that may have been renamed since it was read."""
    if format_by_name(name).media_type == media_type:
        return name
    return next((f"{name}.{end}" for end, form in _BY_EXTENSION.items() if form.media_type == media_type), name)


def format_by_magic(head: bytes) -> Format | None:
    if head.startswith(b"PAR1") and head[4:5] < b" ":
        return PARQUET
    if head.startswith(b"Obj\x01"):
        return AVRO
    if head.startswith(b"ORC") and not head[3:].decode("latin-1").replace("\n", "").isprintable():
        return ORC
    return None


@cache
def _standard_types() -> dict[str, str]:
    # Python's own table, without the machine's additions, so that every machine gives the same answer.
    return mimetypes.MimeTypes().types_map[True]
