"""Writes a report as text, JSON, one HTML file or a workbook."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from textwrap import wrap
from typing import Any, Literal, NamedTuple, TypeAlias

from kglake.cli.output import plain
from kglake.features.report.findings import TagReport
from kglake.features.report.sections import sections, summary

Format: TypeAlias = Literal["text", "json", "html", "xlsx"]
# Excel's limits. A sheet's first row is its header.
_LONGEST_CELL, _MOST_ROWS = 32_767, 1_048_575
_WIDEST_COLUMN, _LINE_WIDTH = 70, 80
# What XML cannot hold, beyond the control codes that `plain` spells out.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
# Excel reads `_x0041_` as `A`, unless the first underscore is itself written so (ECMA-376, ST_Xstring).
_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def _labelled(pairs: Sequence[tuple[str, str]], indent: str = "") -> list[str]:
    """Text is wrapped only at spaces, so a REF without any can be searched for and copied."""
    width, lines = len(indent) + max(len(label) for label, _ in pairs) + 2, []
    for label, text in pairs:
        text, room = plain(text), _LINE_WIDTH - width
        pieces = wrap(text, room, break_long_words=False, break_on_hyphens=False) if len(text) > room else [text]
        lines += [(indent + label * (not at)).ljust(width) + piece for at, piece in enumerate(pieces) if piece]
    return lines


def _text(report: TagReport) -> bytes:
    """Cells hold whole sentences, so each row is a short list and not a line of a table."""
    lines = _labelled(summary(report))
    for each in sections(report):
        lines += ["", f"{each.title} ({len(each.rows):,})", *["  None."] * (not each.rows)]
        for row in each.rows:
            lines += [f"  {plain(row.cells[0])}", *_labelled([*zip(each.header, row.cells, strict=True)][1:], "    ")]
    return "\n".join([*lines, ""]).encode(errors="replace")


def _json(report: TagReport) -> bytes:
    return json.dumps(asdict(report), indent=2).encode() + b"\n"


def _html(report: TagReport) -> bytes:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).parent / "templates")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    values = {"tag": report.tag, "summary": summary(report), "sections": sections(report)}
    return templates.get_template("report_file.html").render(values).encode(errors="replace")


def _xlsx(report: TagReport) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)

    def cells(sheet: Any, texts: Iterable[str], font: Any = None) -> Iterable[Any]:
        for text in texts:
            text = _ESCAPE.sub("_x005F_", _NOT_XML.sub("\ufffd", plain(text)))
            cell = WriteOnlyCell(sheet, text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…")
            # openpyxl takes `=1+1` for a formula, and `#N/A` for an error. The format keeps it text when it is edited.
            cell.data_type, cell.number_format = "s", "@" if text[:1] in tuple("=+-@") else "General"
            if font:
                cell.font = font
            yield cell

    def add(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        sheet = book.create_sheet(title)
        for number, column in enumerate(zip(header, *rows, strict=True), 1):
            sheet.column_dimensions[get_column_letter(number)].width = min(max(map(len, column)) + 3, _WIDEST_COLUMN)
        sheet.freeze_panes, sheet.auto_filter.ref = "A2", f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
        sheet.append(list(cells(sheet, header, Font(bold=True))))
        for row in rows:
            sheet.append(list(cells(sheet, row)))

    add("Summary", ("what", "value"), summary(report))
    for each in sections(report):
        for number, start in enumerate(range(0, len(each.rows) or 1, _MOST_ROWS), 1):
            rows = [row.cells for row in each.rows[start : start + _MOST_ROWS]]
            add(each.title + f" {number}" * (number > 1), each.header, rows)
    book.save(content := io.BytesIO())
    return content.getvalue()


class Writer(NamedTuple):
    write: Callable[[TagReport], bytes]
    media_type: str
    extension: str


WRITERS: dict[Format, Writer] = {
    "text": Writer(_text, "text/plain", "txt"),
    "json": Writer(_json, "application/json", "json"),
    "html": Writer(_html, "text/html", "html"),
    "xlsx": Writer(_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
}
