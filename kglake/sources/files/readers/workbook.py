"""Reads xlsx workbooks, giving each worksheet's cells as the text that a CSV export would hold."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import DATA_TAG, FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.functions import iterparse

from kglake.errors import InvalidInputError, LimitError
from kglake.io.compression import check_expansion
from kglake.sources.files.data_file import DataFile
from kglake.sources.files.dialects.rows import Row
from kglake.sources.files.limits import MAX_SHARED_STRINGS_BYTES
from kglake.sources.files.profiles.profile import TableProfile

_LAST_ROW = 1 << 20
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")

# openpyxl warns of styles and extensions that it would lose on saving, which a reader never does.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


def read_workbook(file: DataFile) -> Iterator[TableProfile]:
    """A table for each worksheet that is not empty."""
    for name, rows in worksheets(file.stream, file.options.decimal or "."):
        table = file.cells(rows, name)
        if rows.unsaved_formulas:
            table.warnings.append(
                f"{rows.unsaved_formulas:,} formula(s) have no saved result and count as null; "
                "open the workbook in a spreadsheet program and save it"
            )
        if table.root.members:
            yield table


def worksheets(stream: BinaryIO, decimal: str | None = None) -> Iterator[tuple[str, SheetRows]]:
    """Each worksheet's name and rows, from row 1. With `decimal`, fractions are spelled beyond doubt with it."""
    _check_archive(stream)
    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    try:
        for sheet in book.worksheets:
            yield sheet.title, SheetRows(sheet, decimal)
    finally:
        book.close()


def _check_archive(stream: BinaryIO) -> None:
    if stream.read(4) == _OLE_MAGIC:
        raise InvalidInputError("the workbook has a password, or is in the old xls format; save it as plain xlsx")
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
    check_expansion(sum(member.compress_size for member in members), sum(member.file_size for member in members))
    # Only worksheets are streamed. Shared strings and styles are held in memory.
    for member in members:
        is_held = member.filename.lower().endswith(("sharedstrings.xml", "styles.xml", "workbook.xml"))
        if is_held and member.file_size > MAX_SHARED_STRINGS_BYTES:
            raise LimitError(
                f"the workbook's {member.filename} is larger than {MAX_SHARED_STRINGS_BYTES >> 20} MiB, "
                "which is the limit; save the sheets as CSV"
            )


class SheetRows:
    """The rows of a worksheet. openpyxl's own iterator is not used, since it keeps some memory for every row."""

    def __init__(self, sheet: Any, decimal: str | None) -> None:
        self._sheet = sheet
        self._decimal = decimal
        self.unsaved_formulas = 0

    def __iter__(self) -> Iterator[Row]:
        book = self._sheet.parent
        parser = WorkSheetParser(
            None, self._sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        done = 0
        for element in self._elements():
            number, cells = parser.parse_row(element)
            parser.row_dimensions.clear()
            if max(number, done + 1) > _LAST_ROW:
                return
            yield from ([] for _ in range(done + 1, number))
            done = max(number, done + 1)
            texts = {}
            for source, cell in zip(element, cells, strict=True):
                if cell["value"] is None:
                    self.unsaved_formulas += _is_unsaved_formula(source)
                elif text := _text(ReadOnlyCell(self._sheet, **cell), self._decimal):
                    texts[cell["column"]] = text
            yield [texts.get(column, "") for column in range(1, max(texts, default=0) + 1)]

    def _elements(self) -> Iterator[Any]:
        data = None
        with self._sheet._get_source() as source:
            for event, element in iterparse(source, ("start", "end")):
                if element.tag == DATA_TAG:
                    if event == "end":
                        return
                    data = element
                elif event == "end" and element.tag == ROW_TAG and data is not None:
                    yield element
                    data.clear()


def _is_unsaved_formula(cell: Any) -> bool:
    """A formula whose saved result is the empty text has the type `str`."""
    return cell.find(FORMULA_TAG) is not None and cell.get("t") != "str" and not cell.findtext(VALUE_TAG)


def _text(cell: Any, decimal: str | None) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer() and abs(value) < 1e15):
        # A format such as 00000 is how a spreadsheet keeps the leading zeros of a code.
        number_format = cell.number_format or ""
        return str(int(value)).zfill(0 if number_format.strip("0") else len(number_format))
    text = str(value)
    if decimal and isinstance(value, float):
        return (text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text).replace(".", decimal)
    return text
