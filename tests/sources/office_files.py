"""Writes the same rows in each of the formats that offices send."""

import io
import struct
import zipfile
from datetime import date
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import xlwt
from pyarrow import feather

ROWS = [
    ["id", "email", "amount", "day"],
    [1, "kit@example.org", 1.125, date(2024, 1, 31)],
    [2, None, 20.5, date(2024, 2, 1)],
    [3, "zoë@example.org", 20.5, date(2024, 2, 1)],
]
FACTS = (3, [("id", "integer", 0, 3), ("email", "string", 1, 2), ("amount", "number", 0, 2), ("day", "date", 0, 2)])


class Code(int):
    """A number in the format 00000."""


def written(write):
    write(output := io.BytesIO())
    return output.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def csv(rows):
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows).encode()


def xml(rows):
    records = (
        "".join(f"<{name}>{escape(str(cell))}</{name}>" for name, cell in zip(rows[0], row, strict=True) if cell)
        for row in rows[1:]
    )
    return f"<payments>{''.join(f'<payment>{each}</payment>' for each in records)}</payments>".encode()


def _table(rows):
    return pa.table({name: cells for name, *cells in zip(*rows, strict=True)})


def arrow(rows):
    return written(lambda output: feather.write_feather(_table(rows), output, chunksize=2))


def arrow_stream(rows):
    with pa.ipc.new_stream(output := io.BytesIO(), _table(rows).schema) as writer:
        writer.write_table(_table(rows))
    return output.getvalue()


def xlsx(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return written(book.save)


def xls(rows):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet, styles = book.add_sheet("Sheet"), {date: dated, Code: xlwt.easyxf(num_format_str="00000")}
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell, styles.get(type(cell), xlwt.Style.default_style))
    return written(book.save)


def ods(rows, repeats=1):
    """OpenDocument 1.2, part 1, section 9.1."""

    def spelled(cell):
        if isinstance(cell, str):
            return f'<table:table-cell office:value-type="string"><text:p>{escape(cell)}</text:p></table:table-cell>'
        if isinstance(cell, Code):
            value = f'office:value-type="float" office:value="{cell}"'
            return f"<table:table-cell {value}><text:p>{cell:05}</text:p></table:table-cell>"
        kind = '"date" office:date-value' if isinstance(cell, date) else '"float" office:value'
        return "<table:table-cell/>" if cell is None else f'<table:table-cell office:value-type={kind}="{cell}"/>'

    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    body = "".join(f"{start}{''.join(map(spelled, row))}</table:table-row>" for row in rows)
    spaces = (f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"' for it in ("office", "table", "text"))
    content = (
        f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
        f'<table:table table:name="Sheet">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def xlsb(rows):
    """The records of MS-XLSB that a sheet needs. Dates are text."""

    def record(kind, data=b""):
        return (bytes([kind & 127 | 128, kind >> 7]) if kind > 127 else bytes([kind])) + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(0x91)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", number) + bytes(13))
        for column, cell in enumerate(row):
            if isinstance(cell, int | float):
                sheet += record(5, struct.pack("<IId", column, isinstance(cell, Code), cell))
            elif cell:
                sheet += record(6, struct.pack("<II", column, 0) + text(str(cell)))
    listed = record(0x9C, struct.pack("<II", 0, 1) + text("rId1") + text("Sheet"))
    styles = record(0x267, struct.pack("<I", 1)) + record(0x2C, struct.pack("<H", 164) + text("00000"))
    styles += record(0x269, struct.pack("<I", 2)) + b"".join(
        record(0x2F, struct.pack("<HH12x", 0, n)) for n in (0, 164)
    )
    link = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'.format
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return zipped(
        {
            "_rels/.rels": link(f"{kinds}/officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(0x83) + record(0x8F) + listed + record(0x90) + record(0x9D) + record(0x84),
            "xl/_rels/workbook.bin.rels": link(f"{kinds}/worksheet", "worksheets/sheet1.bin"),
            "xl/styles.bin": styles,
            "xl/worksheets/sheet1.bin": sheet + record(0x92) + record(0x82),
        }
    )


WRITERS = {
    "t.xlsx": xlsx,
    "t.xls": xls,
    "t.xlsb": xlsb,
    "t.ods": ods,
    "t.xml": xml,
    "t.feather": arrow,
    "stream.arrow": arrow_stream,
    "t.zip": lambda rows: zipped({"out/t.csv": csv(rows), "readme.md": "# Payments"}),
}
