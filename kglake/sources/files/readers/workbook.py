"""Reads xlsx, xls, xlsb and ods workbooks, giving each worksheet's cells as the text that a CSV export would hold.

calamine reads most of them. openpyxl reads the xlsx files that calamine cannot, since calamine reports neither number
formats nor formulas without a result.
"""

from __future__ import annotations

import io
import marshal
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import IO, BinaryIO

from kglake.errors import InvalidInputError, LimitError
from kglake.io.compression import check_expansion
from kglake.sources.files.data_file import DataFile
from kglake.sources.files.dialects.rows import Row
from kglake.sources.files.formats import OLE_MAGIC
from kglake.sources.files.limits import MAX_WORKBOOK_MEMORY, MAX_WORKBOOK_SECONDS
from kglake.sources.files.profiles.profile import TableProfile
from kglake.sources.files.readers import calamine_process
from kglake.sources.files.readers.grid import Grid

# calamine takes up to three times the length of a sheet's XML.
_MOST_HELD_XML_BYTES = 256 << 20
# Below this, Python is done before Arrow has loaded.
_FEWEST_ARROW_CELLS = 50_000
_BLOCK, _OVERLAP = 1 << 20, 16 << 10
_ZERO_PADDING = re.compile(rb'formatCode="00+"')
_ESCAPE = re.compile(rb"_x[0-9A-Fa-f]{4}_")
_FORMULA_WITHOUT_VALUE = re.compile(rb"f>\s*(?:<(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>)\s*)?</(?:\w+:)?c>")
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_PASSWORD = "the workbook has a password; save it without one"


@dataclass
class Sheet:
    """`rows` start at row 1, and can be read once, before the next sheet. `unsaved_formulas` is known after that.

    Where there are `batches`, they can be read instead: each has its columns, with their cells joined by NULs.
    """

    name: str
    rows: Iterable[Row] = ()
    batches: Iterable[list[str]] | None = None
    unsaved_formulas: int = 0


def read_workbook(file: DataFile) -> Iterator[TableProfile]:
    """A table for each worksheet that is not empty."""
    for sheet in worksheets(file.stream, file.options.decimal or "."):
        if sheet.batches is None or file.keep:
            table = file.cells(sheet.rows, sheet.name)
        else:
            table = replace(_profile(sheet.batches, Grid(file.options, ragged=True)), sheet=sheet.name)
        if sheet.unsaved_formulas:
            table.warnings.append(
                f"{sheet.unsaved_formulas:,} formula(s) have no saved result and count as null; "
                "open the workbook in a spreadsheet program and save it"
            )
        if table.root.members:
            yield table


def _profile(batches: Iterable[list[str]], grid: Grid) -> TableProfile:
    """Arrow takes each large batch that is known to lie between the header and the footer."""
    for batch, following in pairwise(chain(batches, [[]])):
        is_large = (batch[0].count("\0") + 1) * len(batch) >= _FEWEST_ARROW_CELLS
        if is_large and grid.row_length and any(_has_filled(column, grid.tail_rows) for column in following):
            _add_block(grid, batch)
        else:
            grid.add_rows(_rows_of(batch))
    return grid.finish()


def _add_block(grid: Grid, batch: list[str]) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    from kglake.sources.files.readers.arrow_blocks import without_blank_rows

    columns = without_blank_rows([pc.split_pattern(pa.array([column]), "\0").flatten() for column in batch])
    if len(columns[0]):
        grid.add_block(columns, [])


def _has_filled(column: str, cells: int) -> bool:
    return len(list(islice(re.finditer(r"[^\s\0][^\0]*", column), cells))) == cells


def _rows_of(batch: list[str]) -> list[Row]:
    """Each ends at its last filled cell."""
    lines = map("\0".join, zip(*(column.split("\0") for column in batch), strict=True))
    return [line.split("\0") if line else [] for line in (line.rstrip("\0") for line in lines)]


def _printed_sheets(printed: IO[bytes]) -> Iterator[Sheet]:
    end = printed.seek(0, io.SEEK_END)
    printed.seek(0)
    pairs = (marshal.load(printed) for _ in iter(printed.tell, end))
    for name, own in groupby(pairs, itemgetter(0)):
        batches = map(itemgetter(1), own)
        yield Sheet(name, chain.from_iterable(map(_rows_of, batches)), batches)


def worksheets(stream: BinaryIO, decimal: str = "") -> Iterator[Sheet]:
    """With `decimal`, fractions are spelled beyond doubt with it. The content tells the format, whatever the name."""
    kind = _kind_of(stream)
    with tempfile.TemporaryFile() as printed:
        if (kind != "xlsx" or _suits_calamine(stream)) and _run_calamine(stream, kind, decimal, printed):
            yield from _printed_sheets(printed)
        else:
            from kglake.sources.files.readers.xlsx_stream import streamed_sheets

            yield from streamed_sheets(stream, decimal)


def _kind_of(stream: BinaryIO) -> str:
    if stream.read(len(OLE_MAGIC)) == OLE_MAGIC:
        return "xls"
    with zipfile.ZipFile(stream) as archive:
        members, names = archive.infolist(), archive.namelist()
    check_expansion(sum(member.compress_size for member in members), sum(member.file_size for member in members))
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InvalidInputError(
            "the workbook is packed in an unusual way; open it in a spreadsheet program and save it"
        )
    return "xlsb" if "xl/workbook.bin" in names else "ods" if "content.xml" in names else "xlsx"


def _suits_calamine(stream: BinaryIO) -> bool:
    """Whether this xlsx fits in memory, and has nothing that calamine would hide or change.

    It tells neither a format such as 00000 nor a formula without a result. It decodes escapes such as `_x000D_`, which
    would rename the fields that were cataloged with them.
    """
    with zipfile.ZipFile(stream) as archive:
        members = [member for member in archive.infolist() if member.filename.lower().endswith(".xml")]
        if any(member.file_size > _MOST_HELD_XML_BYTES for member in members):
            return False
        for member in members:
            if re.search(r"(?i)worksheets/|sharedstrings|styles", member.filename):
                with archive.open(member) as content:
                    if any(map(_has_hidden_detail, _blocks(content))):
                        return False
    return True


def _blocks(content: IO[bytes]) -> Iterator[bytes]:
    """Each repeats the end of the one before, so that a cell is whole in one of them."""
    block = b""
    while more := content.read(_BLOCK):
        yield (block := block[-_OVERLAP:] + more)


def _has_hidden_detail(xml: bytes) -> bool:
    for match in _FORMULA_WITHOUT_VALUE.finditer(xml):
        cell = max(xml.rfind(start, max(0, match.start() - _OVERLAP), match.start()) for start in (b"<c ", b":c "))
        if cell >= 0 and b't="str"' not in xml[cell : match.start()]:  # which marks a result that is the empty text
            return True
    return bool(_ZERO_PADDING.search(xml) or _ESCAPE.search(xml))


def _run_calamine(stream: BinaryIO, kind: str, decimal: str, printed: IO[bytes]) -> bool:
    """False for an xlsx that calamine fails on. Other formats have no second reader, and raise."""
    with tempfile.NamedTemporaryFile(suffix=f".{kind}") as copy:  # calamine goes by the extension
        stream.seek(0)
        shutil.copyfileobj(stream, copy)
        copy.flush()
        arguments = calamine_process.__file__, copy.name, decimal, str(MAX_WORKBOOK_MEMORY), str(MAX_WORKBOOK_SECONDS)
        done = subprocess.run(
            [sys.executable, "-P", *arguments], stdin=subprocess.DEVNULL, stdout=printed, stderr=subprocess.PIPE
        )
    if not done.returncode or kind == "xlsx":
        return not done.returncode
    stream.seek(0)
    if done.returncode == calamine_process.HAS_PASSWORD or any(_ENCRYPTED in block for block in _blocks(stream)):
        raise InvalidInputError(_PASSWORD)
    if done.returncode < 0 or b"MemoryError" in done.stderr:
        raise LimitError(
            f"reading the workbook takes more than {MAX_WORKBOOK_MEMORY >> 30} GiB or {MAX_WORKBOOK_SECONDS} seconds, "
            "which is the limit; delete any cells far from the rest, or save it as xlsx or CSV"
        )
    raise ValueError("calamine cannot read it")  # Its own message may quote a cell.
