"""Finds the numbers that an xls, xlsb or ods workbook shows with leading zeros, which calamine does not report.

A format such as 00000 is how a spreadsheet keeps the zeros of a code. Sheets are read again only if there may be one.
"""

from __future__ import annotations

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

# The sheet's name, the row and the column from 0, and the number of digits shown.
Padded = tuple[str, int, int, int]

_PADDING = re.compile("00+")
# MS-XLS 2.4.126: a Format record has its type, three numbers, a flag, and then its text in one of two encodings.
_XLS_FORMAT = re.compile(rb"\x1e\x04.{6}(?:\x0000|\x010\x000)", re.DOTALL)
# MS-XLSB 2.3.2: the types of record. Those for a number are BrtCellRk, BrtCellReal and BrtFmlaNum.
_ROW, _NUMBERS, _FORMAT, _STYLE, _SHEET, _CELL_STYLES = 0, (2, 5, 9), 44, 47, 156, 617
_ODS_TEXT = re.compile(rb">-?0\d+</")
_TABLE, _TEXT, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{it}:1.0}}" for it in ("table", "text", "office"))


def padded_cells(path: str) -> Iterator[Padded]:
    if path.endswith(".xls"):
        yield from _in_xls(Path(path).read_bytes())
    else:
        with zipfile.ZipFile(path) as archive:
            yield from _in_xlsb(archive) if path.endswith(".xlsb") else _in_ods(archive.read("content.xml"))


def _digits(number_format: str) -> int:
    return len(number_format) if _PADDING.fullmatch(number_format) else 0


def _in_xls(content: bytes) -> Iterator[Padded]:
    if not _XLS_FORMAT.search(content):
        return
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    )
    digits = [_digits(book.format_map[each.format_key].format_str or "") for each in book.xf_list]
    for sheet in book if any(digits) else ():
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_NUMBER and digits[cell.xf_index]:
                    yield sheet.name, row, column, digits[cell.xf_index]
        book.unload_sheet(sheet.name)


def _records(part: bytes) -> Iterator[tuple[int, bytes]]:
    """MS-XLSB 2.1.4: each starts with its type and its length, seven bits to a byte."""
    stream = io.BytesIO(part)

    def number() -> int:
        value = shift = 0
        while (byte := ord(stream.read(1))) > 127:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    while stream.tell() < len(part):
        yield number(), stream.read(number())


def _text_at(data: bytes, start: int) -> str:
    return data[start + 4 :][: 2 * struct.unpack_from("<I", data, start)[0]].decode("utf-16-le")


def _in_xlsb(archive: zipfile.ZipFile) -> Iterator[Padded]:
    formats, digits = dict[int, int](), list[int]()
    for kind, data in _records(archive.read("xl/styles.bin") if "xl/styles.bin" in archive.namelist() else b""):
        if kind == _FORMAT:
            formats[struct.unpack_from("<H", data)[0]] = _digits(_text_at(data, 2))
        elif kind == _CELL_STYLES:  # those before it are the named styles
            digits.clear()
        elif kind == _STYLE:
            digits.append(formats.get(struct.unpack_from("<H", data, 2)[0], 0))
    if not any(digits):
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    parts = {each.get("Id"): posixpath.join("xl", each.get("Target", "")).lstrip("/") for each in links}
    for listed in (data for kind, data in _records(archive.read("xl/workbook.bin")) if kind == _SHEET):
        link, row = _text_at(listed, 8), 0
        name = _text_at(listed, 12 + 2 * len(link))
        for kind, data in _records(archive.read(parts[link])):
            if kind == _ROW:
                (row,) = struct.unpack_from("<I", data)
            elif kind in _NUMBERS and (shown := digits[int.from_bytes(data[4:7], "little")]):
                yield name, row, struct.unpack_from("<I", data)[0], shown


def _in_ods(content: bytes) -> Iterator[Padded]:
    """A cell has the text that is shown beside its value."""
    if not _ODS_TEXT.search(content):
        return
    name, row = "", 0
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            name, row = element.get(f"{_TABLE}name", ""), 0
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows, columns = range(row, row := row + int(element.get(f"{_TABLE}number-rows-repeated", 1))), range(0)
            for cell in element:
                columns = range(columns.stop, columns.stop + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
                text = cell.findtext(f"{_TEXT}p", "")
                if cell.get(f"{_OFFICE}value-type") == "float" and re.fullmatch(r"-?0\d+", text):
                    yield from ((name, *place, len(text.lstrip("-"))) for place in product(rows, columns))
            element.clear()
