"""What a format plug-in provides, and which one reads a file: that of its extension, or of its first bytes."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, Union

from kglake.entry_points import FORMATS
from kglake.errors import KglakeError, PluginError
from kglake.io.compression import without_suffix
from kglake.sources.files.descriptions import TableDescription
from kglake.sources.files.problems import cause_of

if TYPE_CHECKING:
    from kglake.sources.files.data_file import DataFile
    from kglake.sources.files.profiles.profile import TableProfile

Reader = Literal["delimited", "text", "json", "jsonl", "parquet", "orc", "avro", "xlsx", "plugin"]
Table: TypeAlias = Union["TableProfile", TableDescription]


class FileFormat(Protocol):
    """What a format plug-in provides. A file that `has_several_tables`, or may have, is never a part of one table."""

    @property
    def media_type(self) -> str: ...

    @property
    def has_several_tables(self) -> bool: ...

    def read(self, file: DataFile) -> Iterable[Table]:
        """Each table: from `file.cells`, `file.records` or `file.member`, or as a description of its own."""


@dataclass(frozen=True)
class Format:
    """`reader` is None for a file that is no table, and "text" for one that is a table only if clearly delimited."""

    media_type: str
    reader: Reader | None = None
    has_several_tables: bool = False
    delimiter: str | None = None

    def read(self, file: DataFile) -> Iterable[Table]:
        from kglake.sources.files.data_file import read_own

        return read_own(self, file)


@dataclass(frozen=True)
class _AddedFormat(Format):
    """That of another package. Its errors name it, and pass on no message that could quote a cell."""

    extension: str = ""

    def read(self, file: DataFile) -> Iterator[Table]:
        from kglake.sources.files.profiles.profile import TableProfile

        plugin: FileFormat = FORMATS.load(self.extension)
        try:
            for table in plugin.read(file):
                if not isinstance(table, TableProfile | TableDescription):
                    raise PluginError(f"{FORMATS.title(self.extension)} gave a {type(table).__name__}, not a table")
                yield table
        except KglakeError:
            raise
        except Exception as error:
            raise PluginError(
                f"{FORMATS.title(self.extension)} failed with {type(error).__name__}; "
                f"if the fault is the file's, {cause_of(error)}"
            ) from None


# pyproject.toml gives these their extensions.
CSV = Format("text/csv", "delimited", delimiter=",")
PSV = Format("text/csv", "delimited", delimiter="|")
TSV = Format("text/tab-separated-values", "delimited", delimiter="\t")
TEXT = Format("text/plain", "text")
DAT = Format("application/octet-stream", "text")
JSON = Format("application/json", "json")
GEOJSON = Format("application/geo+json", "json")
JSON_LINES = Format("application/jsonl", "jsonl")
PARQUET = Format("application/vnd.apache.parquet", "parquet")
ORC = Format("application/vnd.apache.orc", "orc")
AVRO = Format("application/avro", "avro")
XLSX = Format("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx", True)
XLSM = Format("application/vnd.ms-excel.sheet.macroEnabled.12", "xlsx", True)

_UNKNOWN = "application/octet-stream"
# Files that are no tables, where Python's own table lacks their type.
_MEDIA_TYPES = {
    "md": "text/markdown", "yaml": "application/yaml", "yml": "application/yaml", "toml": "application/toml",
    "ttl": "text/turtle", "sql": "application/sql", "log": "text/plain", "webp": "image/webp",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}  # fmt: skip
MAGIC_BYTES = 16


def extension(name: str) -> str:
    """The lower-case extension under any compression suffix. Part numbers such as `.0` and `.c000` are none."""
    stem, _, last = without_suffix(name.lower()).rpartition(".")
    return last if stem and not re.fullmatch(r"c?\d+", last) else ""


def format_by_name(name: str) -> Format:
    return _by_extension(extension(name))


@cache
def _by_extension(suffix: str) -> Format:
    if suffix not in FORMATS:
        return Format(_MEDIA_TYPES.get(suffix) or _standard_types().get(f".{suffix}", _UNKNOWN))
    try:
        plugin = FORMATS.load(suffix)
    except PluginError:  # which reading such a file then reports, while the other files are read
        return _AddedFormat(_UNKNOWN, "plugin", extension=suffix)
    if isinstance(plugin, Format):
        return plugin
    return _AddedFormat(str(plugin.media_type), "plugin", bool(plugin.has_several_tables), extension=suffix)


def name_as(name: str, media_type: str) -> str:
    """A name that tells this media type, for a file that may have been renamed since it was read."""
    if format_by_name(name).media_type == media_type:
        return name
    ends = (end for end in (*FORMATS.names(), *_MEDIA_TYPES) if _by_extension(end).media_type == media_type)
    return next((f"{name}.{end}" for end in ends), name)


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
