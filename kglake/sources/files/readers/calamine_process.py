"""A program that prints a workbook's cells as text, in JSON lines of a sheet's name and some of its rows.

calamine holds each sheet as one rectangle, and ends its process if it cannot get the memory: two cells in opposite
corners are enough. So it runs apart from the scan, with limits. To start quickly, this imports nothing of kglake.
"""

from __future__ import annotations

import json
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

HAS_PASSWORD, IS_INEXACT = 3, 4  # exit statuses
_BATCH_CELLS = 100_000
_EXACT_IN_FLOAT = 1 << 53


def spellings(decimal: str) -> dict[type, Callable[[Any], str]]:
    """For each type of value, the text that a CSV export would hold. With `decimal`, fractions are beyond doubt."""

    def number(value: float) -> str:
        if value.is_integer() and abs(value) < _EXACT_IN_FLOAT:
            return str(int(value))
        text = repr(value)
        if not decimal:
            return text
        is_like_thousands = text[-4:-3] == "." and 1 <= abs(value) < 1000
        return (text + "0" if is_like_thousands else text).replace(".", decimal)

    return {
        str: str,
        int: str,
        float: number,
        bool: {True: "true", False: "false"}.__getitem__,
        date: date.isoformat,
        datetime: lambda value: value.isoformat(" ").removesuffix(" 00:00:00"),
        time: time.isoformat,
        timedelta: _duration,
    }


def _duration(value: timedelta) -> str:
    minutes, seconds = divmod(round(value.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _print_sheets(path: str, decimal: str) -> None:
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

    spell = spellings(decimal) | {CellError: lambda error: error.value}

    def texts(column: tuple[Any, ...]) -> Any:
        kinds = set(map(type, column))
        # xlsx has numbers as digits, of which a float may not keep all.
        if float in kinds and path.endswith(".xlsx"):
            numbers = column if len(kinds) == 1 else [value for value in column if type(value) is float]
            if max(map(abs, numbers)) >= _EXACT_IN_FLOAT:
                sys.exit(IS_INEXACT)
        return map(spell[kinds.pop()], column) if len(kinds) == 1 else [spell[type(it)](it) for it in column]

    book = CalamineWorkbook.from_path(path)
    for name in (each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is None:
            continue
        margin = [""] * sheet.start[1]
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        while batch := list(islice(rows, max(1, _BATCH_CELLS // (sheet.width + len(margin))))):
            used = [i for i, row in enumerate(batch) if row.count("") < len(row)]
            columns = map(texts, zip(*(batch[i] for i in used), strict=True))
            spelled: list[list[str]] = [[]] * len(batch)
            for i, cells in zip(used, zip(*columns, strict=True), strict=True):
                row = spelled[i] = [*margin, *cells]
                while row and not row[-1]:
                    row.pop()
            print(json.dumps([name, spelled], check_circular=False))
        del sheet, rows  # before the next is loaded


def main(path: str, decimal: str, most_bytes: str, most_seconds: str) -> None:
    import gc

    from python_calamine import PasswordError

    gc.disable()  # Rows hold no cycles, and looking for some takes a fifth of the time.
    for kind, most in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, most_bytes), (resource.RLIMIT_CPU, most_seconds):
        with suppress(ValueError):  # a lower limit is in force, or the system has none of this kind
            resource.setrlimit(kind, (int(most), int(most)))
    try:
        _print_sheets(path, decimal)
    except PasswordError:
        sys.exit(HAS_PASSWORD)


if __name__ == "__main__":
    main(*sys.argv[1:])
