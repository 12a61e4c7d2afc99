"""Downloads for spreadsheets, in which text stays text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from werkzeug.wrappers import Response

from kglake.store.sparql.pool import Download
from kglake.web.bodies import send


def _cell(value: object) -> object:
    """A spreadsheet takes text that starts with one of these for a formula, unless an apostrophe comes first."""
    is_formula = isinstance(value, str) and (value.lstrip()[:1] in tuple("=+-@＝＋－＠") or value[:1] in ("\t", "\r"))
    return f"'{value}" if is_formula else value


def spreadsheet(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    # Every cell is quoted, so that a program that splits at semicolons finds no formula inside one.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in (header, *rows))
    content = text.getvalue().encode("utf-8-sig", errors="replace")
    return send(Download("text/csv", iter([content]), len(content), name))
