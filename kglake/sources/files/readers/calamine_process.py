"""A program that prints a workbook's cells as text, in batches of rows.

A batch is a marshalled pair: the sheet's name, and for each column its cells joined by NULs.

calamine holds each sheet as one rectangle, and ends its process if it cannot get the memory: two cells in opposite
corners are enough. So it runs apart from the scan, with limits. To start quickly, it imports little of kglake.
"""

from __future__ import annotations

import gc
import marshal
import resource
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

HAS_PASSWORD, IS_INEXACT = 3, 4  # exit statuses
_BATCH_CELLS, _EDGE_ROWS = 500_000, 400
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

    def joined(column: tuple[Any, ...]) -> str:
        kinds = set(map(type, column))
        # xlsx has numbers as digits, of which a float may not keep all.
        if float in kinds and path.endswith(".xlsx"):
            numbers = column if len(kinds) == 1 else [value for value in column if type(value) is float]
            if max(map(abs, numbers)) >= _EXACT_IN_FLOAT:
                sys.exit(IS_INEXACT)
        texts = list(map(spell[kinds.pop()], column)) if len(kinds) == 1 else [spell[type(it)](it) for it in column]
        text = "\0".join(texts)
        return text if text.count("\0") < len(texts) else "\0".join(it.replace("\0", "\ufffd") for it in texts)

    book, paddings = CalamineWorkbook.from_path(path), _paddings(path)
    for name in (each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is None or sheet.end is None:
            continue
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        if name in paddings:
            rows = _padded(rows, paddings.pop(name), sheet.start[1])
        for size in _batch_sizes(sheet.end[0] + 1, sheet.end[1] + 1):
            margin = ["\0" * (size - 1)] * sheet.start[1]
            marshal.dump((name, [*margin, *map(joined, zip(*islice(rows, size), strict=True))]), sys.stdout.buffer)
        del sheet, rows  # before the next is loaded


def _paddings(path: str) -> dict[str, dict[int, dict[int, int]]]:
    """By sheet, row and column, how many digits a code has. An xlsx with such codes does not come here."""
    found = defaultdict[str, dict[int, dict[int, int]]](dict)
    if not path.endswith(".xlsx"):
        from kglake.sources.files.readers.leading_zeros import padded_cells

        for name, row, column, digits in padded_cells(path):
            found[name].setdefault(row, {})[column] = digits
    return found


def _padded(rows: Iterator[list[Any]], paddings: dict[int, dict[int, int]], margin: int) -> Iterator[list[Any]]:
    for number, row in enumerate(rows):
        for column, digits in paddings.get(number, {}).items():
            if type(value := row[column - margin]) in (int, float) and value % 1 == 0:
                row[column - margin] = str(int(value)).zfill(digits)
        yield row


def _batch_sizes(height: int, width: int) -> Iterator[int]:
    """The first and the last batch are small, since the search for a header and a footer reads them row by row."""
    most, done = max(1, _BATCH_CELLS // width), 0
    while left := height - done:
        yield (size := min(most, left - _EDGE_ROWS if done and left > _EDGE_ROWS else min(left, _EDGE_ROWS)))
        done += size


def main(path: str, decimal: str, most_bytes: str, most_seconds: str) -> None:
    from python_calamine import PasswordError

    gc.disable()  # Rows hold no cycles, and looking for some is slow.
    for kind, most in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, most_bytes), (resource.RLIMIT_CPU, most_seconds):
        with suppress(ValueError):  # a lower limit is in force, or the system has none of this kind
            resource.setrlimit(kind, (int(most), int(most)))
    try:
        _print_sheets(path, decimal)
    except PasswordError:
        sys.exit(HAS_PASSWORD)


if __name__ == "__main__":
    main(*sys.argv[1:])
