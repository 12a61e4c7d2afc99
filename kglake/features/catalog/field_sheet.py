"""A table's fields as a workbook, which `kglake annotate` can read back."""

from __future__ import annotations

import io
from collections.abc import Sequence

from werkzeug.wrappers import Response

from kglake.features.catalog.resources import Resource
from kglake.model.rdf_exports import NOT_XML
from kglake.sources.files.formats import XLSX
from kglake.store.sparql.pool import Download
from kglake.web.bodies import send

_WIDTHS = {
    "path": 44, "name": 28, "type": 12, "nulls": 10, "distinct": 10, "tags": 22, "inherited tags": 22,
    "suggested tags": 22, "title": 28, "description": 50,
}  # fmt: skip


def field_sheet(table: str, fields: Sequence[Resource]) -> Response:
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "Fields", "A2"
    sheet.append(list(_WIDTHS))
    for heading, width in zip(sheet[1], _WIDTHS.values(), strict=True):
        sheet.column_dimensions[heading.column_letter].width = width
    for row, each in enumerate(fields, 2):
        inherited = [tag for tag in each.effective_tags if tag not in each.tags]
        tags = map("|".join, (each.tags, inherited, each.suggested_tags))
        profile = each.data_type, each.null_count, each.distinct_count
        for column, value in enumerate((each.ref, each.name, *profile, *tags, each.title, each.description), 1):
            if isinstance(value, int):
                sheet.cell(row, column, value)
            elif value:
                cell = sheet.cell(row, column, NOT_XML.sub("\ufffd", value))
                # Text and never a formula, even after someone has edited the cell.
                cell.data_type, cell.quotePrefix = "s", True
    book.save(content := io.BytesIO())
    whole = content.getvalue()
    return send(Download(XLSX.media_type, iter([whole]), len(whole), f"{table} fields.xlsx"))
