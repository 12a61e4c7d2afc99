"""What a format plug-in provides, and which one reads a file: that of its extension, or of its first bytes."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, Union

from kglake.entry_points import FORMATS
from kglake.errors import KglakeError, PluginError
from kglake.io.compression import without_suffix
from kglake.sources.files.descriptions import TableDescription
from kglake.sources.files.problems import cause_of

if TYPE_CHECKING:
    from kglake.sources.files.data_file import DataFile
    from kglake.sources.files.profiles.profile import TableProfile

Reader = Literal[
    "delimited", "text", "json", "jsonl", "parquet", "orc", "arrow", "avro", "xml", "workbook", "zip", "plugin"
]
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
    """`reader` is None for a file that is no table, and "text" for one that is a table only if clearly delimited.

    Only a binary format has a `title`, for messages. It is not read from a compressed file, since its reader seeks.
    """

    media_type: str
    reader: Reader | None = None
    has_several_tables: bool = False
    delimiter: str | None = None
    title: str | None = None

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
PARQUET = Format("application/vnd.apache.parquet", "parquet", title="Parquet")
ORC = Format("application/vnd.apache.orc", "orc", title="ORC")
ARROW = Format("application/vnd.apache.arrow.file", "arrow", title="Arrow")
ARROW_STREAM = Format("application/vnd.apache.arrow.stream", "arrow", title="Arrow")
AVRO = Format("application/avro", "avro", title="Avro")
XML = Format("application/xml", "xml")
XLSX = Format("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "workbook", True, title="xlsx")
XLSM = Format("application/vnd.ms-excel.sheet.macroEnabled.12", "workbook", True, title="xlsx")
XLSB = Format("application/vnd.ms-excel.sheet.binary.macroEnabled.12", "workbook", True, title="xlsb")
XLS = Format("application/vnd.ms-excel", "workbook", True, title="xls")
ODS = Format("application/vnd.oasis.opendocument.spreadsheet", "workbook", True, title="ods")
ZIP = Format("application/zip", "zip", True, title="ZIP")

_UNKNOWN = "application/octet-stream"
# Files that are no tables, where Python's own table lacks their type.
_MEDIA_TYPES = {
    "md": "text/markdown", "yaml": "application/yaml", "yml": "application/yaml", "toml": "application/toml",
    "ttl": "text/turtle", "sql": "application/sql", "log": "text/plain", "webp": "image/webp",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}  # fmt: skip
# Files that hold data, or may, and that nothing here reads unless a plug-in does.
_UNOPENED = frozenset({
    "sav", "zsav", "por", "dta", "sas7bdat", "xpt", "rds", "rda", "rdata", "mat", "arff",  # statistics
    "dbf", "mdb", "accdb", "odb", "fdb", "gpkg", "qvd", "hyper", "tde", "pbix",  # databases and extracts
    "h5", "hdf5", "hdf", "nc", "npy", "npz", "pkl", "pickle", "bson", "msgpack", "tfrecord",  # arrays and records
    "numbers", "fods", "xlt", "xltx", "xltm", "ots",  # spreadsheets
    "7z", "rar", "tar", "tgz", "tbz2", "txz", "xz", "lz4", "lzo", "snappy", "br", "deflate",  # archives
    "gpg", "pgp",
})  # fmt: skip
_NEWLY_READ = frozenset({
    "arrow", "arrows", "feather", "ods", "xls", "xlsb", "xml", "zip", "db", "db3", "ddb", "duckdb", "sqlite", "sqlite3",
})  # fmt: skip
UNOPENED = "it may hold data, in a format that kglake cannot open; save it as CSV or Parquet, or install a plug-in"
MAGIC_BYTES = 16
ZIP_MAGIC, OLE_MAGIC, ARROW_STREAM_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xff\xff\xff\xff"


def extension(name: str) -> str:
    """The lower-case extension under any compression suffix. Part numbers such as `.0` and `.c000` are none."""
    return _extension_among(name[1:].partition(".")[2])


@lru_cache(maxsize=1024)
def _extension_among(suffixes: str) -> str:
    stem, _, last = without_suffix(f"x.{suffixes.lower()}").rpartition(".")
    return last if stem and not re.fullmatch(r"c?\d+", last) else ""


def format_by_name(name: str) -> Format:
    return _by_extension(extension(name))


def is_unopened(name: str) -> bool:
    return extension(name) in _UNOPENED and not format_by_name(name).reader


def was_passed_over(name: str) -> bool:
    """Whether a home of format 1 has such a file as a plain one. A scan now gives it a table, or says why not."""
    return (suffix := extension(name)) in _UNOPENED or suffix in _NEWLY_READ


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
    if head.startswith((b"ARROW1\0\0", b"FEA1\0\0\0\0")):
        return ARROW
    if head.startswith(b"Obj\x01"):
        return AVRO
    if head.startswith(b"ORC") and not head[3:].decode("latin-1").replace("\n", "").isprintable():
        return ORC
    return None


@cache
def _standard_types() -> dict[str, str]:
    # Python's own table, without the machine's additions, so that every machine gives the same answer.
    return mimetypes.MimeTypes().types_map[True]
