"""Python that opens a table in pandas as the scan read it. Every name in it is a literal, spelled by `repr`."""

from __future__ import annotations

from urllib.parse import urlsplit
from urllib.request import url2pathname

from kglake.catalog.resources import Resource
from kglake.graph.vocabulary import FILE
from kglake.scan import formats
from kglake.scan.descriptions import Dialect

_COLUMNAR = {formats.PARQUET.media_type: "parquet", formats.ORC.media_type: "orc"}
_COMPRESSIONS = {"bzip2": "bz2"}


def pandas_snippet(table: Resource, file: Resource) -> str | None:
    """`file` is the table itself, its workbook, or one of its files. None if its content is not to be had."""
    imports, lines = ["import pandas as pd"], []
    if f"<{file.iri}>" in FILE and not file.location:
        imports = ["import io", "import kglake", *imports]
        lines = [f"content = kglake.Lake.open().files.read({file.ref!r})"]
        source = "io.BytesIO(content)"
    elif file.location:
        source = repr(_path(file.location))
    else:
        return None
    media_type, dialect = file.media_type or "", (file if table.file_count else table).dialect or Dialect()
    packed = {"compression": _COMPRESSIONS.get(file.compression or "", file.compression)}
    if columnar := _COLUMNAR.get(media_type):
        if table.file_count and table.location:
            imports = ["import pyarrow.dataset as ds"]
            opened = _call("ds.dataset", repr(_path(table.location)), format=columnar, partitioning="hive")
            return "\n".join([*imports, "", f"files = {opened}", "df = files.to_table().to_pandas()"])
        call = _call(f"pd.read_{columnar}", source)
    elif media_type == formats.AVRO.media_type:
        imports = ["import fastavro", "import fsspec", *imports]
        call = f"pd.DataFrame(fastavro.reader({source if lines else f'fsspec.open({source}).open()'}))"
    elif "json" in media_type:
        is_lines = media_type == formats.JSON_LINES.media_type
        call = _call("pd.read_json", source, lines=is_lines or None, **packed)
    elif table.sheet is not None:
        call = _call("pd.read_excel", source, sheet_name=table.sheet, **_layout(dialect))
    else:
        call = _call("pd.read_csv", source, **_spelling(dialect), **_layout(dialect), **packed)
    if table.file_count:
        lines.append(f"# The first of {table.file_count:,} files")
    return "\n".join([*imports, "", *lines, f"df = {call}"])


def _path(location: str) -> str:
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


def _layout(dialect: Dialect) -> dict[str, object]:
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
