"""Reads an xlsx workbook row by row: several times slower than calamine, but with every detail and little memory."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import DATA_TAG, FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.functions import iterparse

from kglake.errors import LimitError
from kglake.sources.files.dialects.rows import Row
from kglake.sources.files.limits import MAX_SHARED_STRINGS_BYTES
from kglake.sources.files.readers.calamine_process import spellings
from kglake.sources.files.readers.workbook import Sheet

_LAST_ROW = 1 << 20

# openpyxl warns of styles and extensions that it would lose on saving, which a reader never does.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


def streamed_sheets(stream: BinaryIO, decimal: str = "") -> Iterator[Sheet]:
    _check_held_parts(stream)
    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    try:
        for source in book.worksheets:
            sheet = Sheet(source.title)
            sheet.rows = _rows(source, sheet, spellings(decimal))
            yield sheet
    finally:
        book.close()


def _check_held_parts(stream: BinaryIO) -> None:
    """Only worksheets are streamed. Shared strings and styles are held in memory."""
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
    for member in members:
        is_held = member.filename.lower().endswith(("sharedstrings.xml", "styles.xml", "workbook.xml"))
        if is_held and member.file_size > MAX_SHARED_STRINGS_BYTES:
            raise LimitError(
                f"the workbook's {member.filename} is larger than {MAX_SHARED_STRINGS_BYTES >> 20} MiB, "
                "which is the limit; save the sheets as CSV"
            )


def _rows(source: Any, sheet: Sheet, spell: dict[type, Callable[[Any], str]]) -> Iterator[Row]:
    """openpyxl's own iterator is not used, since it keeps some memory for every row."""
    book = source.parent
    parser = WorkSheetParser(
        None, source._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
    )
    done = 0
    for element in _row_elements(source):
        number, cells = parser.parse_row(element)
        parser.row_dimensions.clear()
        if max(number, done + 1) > _LAST_ROW:
            return
        yield from ([] for _ in range(done + 1, number))
        done = max(number, done + 1)
        texts = {}
        for stored, cell in zip(element, cells, strict=True):
            if (value := cell["value"]) is None:
                sheet.unsaved_formulas += _is_unsaved_formula(stored)
            elif text := spell[type(value)](value):
                if type(value) in (int, float) and text.lstrip("-").isdigit():
                    # A format such as 00000 is how a spreadsheet keeps the leading zeros of a code.
                    number_format = ReadOnlyCell(source, **cell).number_format or ""
                    text = text.zfill(0 if number_format.strip("0") else len(number_format))
                texts[cell["column"]] = text
        yield [texts.get(column, "") for column in range(1, max(texts, default=0) + 1)]


def _row_elements(source: Any) -> Iterator[Any]:
    data = None
    with source._get_source() as xml:
        for event, element in iterparse(xml, ("start", "end")):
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
