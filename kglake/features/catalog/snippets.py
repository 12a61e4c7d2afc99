"""Python that opens a table in pandas as the scan read it. Every name in it is a literal, spelled by `repr`."""

from __future__ import annotations

import posixpath
import shlex
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from kglake.features.catalog.resources import Resource
from kglake.sources.files import formats
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.locations import is_remote
from kglake.store.series_tables import is_series_table
from kglake.store.terms import Term
from kglake.store.vocabulary import FILE
from kglake.web.pages.frame import target

_COLUMNAR = {formats.PARQUET.media_type: "parquet", formats.ORC.media_type: "orc"}
_COMPRESSIONS = {"bzip2": "bz2"}
_SUFFIXES = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd"}


def pandas_snippet(table: Resource, file: Resource, in_force: int | None = None) -> str | None:
    """`file` is the table itself, its workbook, or one of its files. None if its content is not to be had.

    Of a table of loads, it is the first of the `in_force` files. That folder is never read whole, as it holds the past.
    """
    if table.table_format and table.location:
        return _logged(table, _path(table.location))
    if not file.media_type or formats.format_by_name(file.ref).reader == "plugin":
        return None  # a table that is no file, or one whose reader kglake does not know
    imports, lines = ["import pandas as pd"], []
    if Term(f"<{file.iri}>") in FILE and not file.location:
        needed, lake = target().python()
        imports = ["import io", *needed, "import kglake", *imports]
        lines = [f"lake = {lake}", f"content = lake.files.read({file.ref!r})"]
        source = "io.BytesIO(content)"
    elif file.location:
        source = repr(_path(file.location))
    else:
        return None
    media_type, dialect = file.media_type or "", (file if table.file_count else table).dialect or Dialect()
    packed = {"compression": _COMPRESSIONS.get(file.compression or "", file.compression)}
    is_object, sheet = is_remote(file.location or ""), table.sheet
    if media_type == formats.ZIP.media_type and sheet:
        imports = ["import zipfile", *["import fsspec"] * is_object, *imports]
        source = f"fsspec.open({source}, expand=False).open()" if is_object else source
        while media_type == formats.ZIP.media_type and sheet:
            member, sheet = _split_member(sheet)
            archive = _call("zipfile.ZipFile", source, metadata_encoding=None if member.isascii() else "utf-8")
            lines.append(f"member = {archive}.open({member!r})")
            form, source, is_object = formats.format_by_name(member), "member", False
            if form.reader in (None, "plugin"):
                return None
            media_type = formats.CSV.media_type if dialect.delimiter else form.media_type
            packed = {"compression": _SUFFIXES.get(member.lower().rpartition(".")[2])}
    if media_type == formats.ARROW_STREAM.media_type:
        imports = ["import fsspec", "import pyarrow as pa"] if not lines else [*imports[:-1], "import pyarrow as pa"]
        call = f"pa.ipc.open_stream({source if lines else f'fsspec.open({source}, expand=False).open()'}).read_pandas()"
    elif media_type == formats.ARROW.media_type:
        call = _call("pd.read_feather", source)
    elif media_type == formats.XML.media_type:
        xpath = ".//" + "/".join(f"{{*}}{name}" for name in sheet.replace(" ", "_x0020_").split("/")) if sheet else None
        encoding = None if dialect.encoding == "utf-8" else dialect.encoding
        call = _call("pd.read_xml", source, xpath=xpath, parser="etree", encoding=encoding, **packed)
    elif columnar := _COLUMNAR.get(media_type):
        if table.file_count and table.location and in_force is None and not is_series_table(Term(f"<{table.iri}>")):
            imports = ["import pyarrow.dataset as ds"]
            folder = repr(_path(table.location))
            if is_remote(table.location):  # so that it finds its store and credentials as the scan did
                imports = ["import fsspec", *imports, "", f"system, path = fsspec.url_to_fs({folder})"]
                folder = "path, filesystem=system"
            opened = _call("ds.dataset", folder, format=columnar, partitioning="hive")
            return "\n".join([*imports, "", f"files = {opened}", "df = files.to_table().to_pandas()"])
        if is_object:
            imports, source = ["import fsspec", *imports], f"fsspec.open({source}, expand=False).open()"
        call = _call(f"pd.read_{columnar}", source)
    elif media_type == formats.AVRO.media_type:
        imports = ["import fastavro", "import fsspec", *imports]
        call = f"pd.DataFrame(fastavro.reader({source if lines else f'fsspec.open({source}).open()'}))"
    elif "json" in media_type:
        is_lines = media_type == formats.JSON_LINES.media_type
        call = _call("pd.read_json", source, lines=is_lines or None, **packed)
    elif sheet is not None:
        call = _call("pd.read_excel", source, sheet_name=sheet, engine="calamine", **_header_options(dialect))
    else:
        # Under a header that is one name short, pandas would take the first column for the index.
        has_extra = bool(table.fields and table.fields[0].name and not table.fields[-1].name)
        options = _spelling(dialect) | _header_options(dialect) | packed | {"index_col": False if has_extra else None}
        call = _call("pd.read_csv", source, **options)
    if in_force and in_force > 1:
        listing = target().command(f"kglake layout files {shlex.quote(table.ref)}")
        # A line end in a name would end the comment, and what follows would run.
        lines.append(f"# The first of the {in_force:,} files that `{' '.join(listing.splitlines())}` lists")
    elif table.file_count and in_force is None:
        lines.append(f"# The first of {table.file_count:,} files")
    return "\n".join([*imports, "", *lines, f"df = {call}"])


def _split_member(sheet: str) -> tuple[str, str | None]:
    """`2026/book.xlsx/Costs` is the sheet `Costs` of the archive's member `2026/book.xlsx`."""
    segments = sheet.split("/")
    end = next((i for i, name in enumerate(segments, 1) if formats.format_by_name(name).reader), len(segments))
    return "/".join(segments[:end]), "/".join(segments[end:]) or None


def _logged(table: Resource, folder: str) -> str:
    """Only a reader of its log finds the table's present rows."""
    if table.table_format == "delta":
        return f"from deltalake import DeltaTable\n\ndf = {_call('DeltaTable', repr(folder))}.to_pandas()"
    start, mark, path = f"{folder}/metadata/{table.table_version}".rpartition("://")  # which may lead out of the folder
    opened = _call("StaticTable.from_metadata", repr(start + mark + posixpath.normpath(path)))
    return f"from pyiceberg.table import StaticTable\n\ntable = {opened}\ndf = table.scan().to_pandas()"


def _path(location: str) -> str:
    """fsspec and pandas take an object's key as it is."""
    if is_remote(location):
        return unquote(location)
    return url2pathname(urlsplit(location).path) if location.startswith("file:") else location


def _spelling(dialect: Dialect) -> dict[str, object]:
    given = {
        "sep": (dialect.delimiter, ","),
        "encoding": (dialect.encoding, "utf-8"),
        "quotechar": (dialect.quote, '"'),
        "decimal": (dialect.decimal, "."),
        "thousands": (dialect.thousands, None),
        "engine": ("python" if dialect.footer_rows else None, None),
    }
    return {key: value for key, (value, usual) in given.items() if value and value != usual}


def _header_options(dialect: Dialect) -> dict[str, object]:
    rows = 1 if dialect.header_rows is None else dialect.header_rows
    header = {} if rows == 1 else {"header": list(range(rows))}
    return {"skiprows": dialect.skip_rows or None, "skipfooter": dialect.footer_rows or None, **header}


def _call(function: str, source: str, **options: object) -> str:
    """An option that is None is left out, and an empty list stands for pandas' own None."""
    given = [f"{key}={None if value == [] else value!r}" for key, value in options.items() if value is not None]
    arguments = [source, *given]
    if len(line := f"{function}({', '.join(arguments)})") <= 80:
        return line
    return "".join([f"{function}(\n", *(f"    {each},\n" for each in arguments), ")"])
