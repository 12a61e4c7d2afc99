"""Prints results to stdout and remarks to stderr. Users' text never reaches a terminal as control codes."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kglake.errors import KglakeError
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.kernel.operation import Outcome

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_WIDEST_COLUMN = 90


def plain(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, tuple):
        return ", ".join(map(plain, value))
    text = (
        value.isoformat() if isinstance(value, date) else str(value).lower() if isinstance(value, bool) else str(value)
    )
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str) -> None:
    click.echo(plain(text))


def remark(text: str) -> None:
    click.echo(plain(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        remark(f"Warning: {warning}")


def _jsonable(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return value.isoformat().replace("+00:00", "Z")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=_jsonable, indent=2))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def table_lines(header: Sequence[str] | None, rows: Iterable[Sequence[object]], indent: str = "") -> list[str]:
    """Columns are aligned and nothing is cut, so the output can be searched and copied."""
    cells = [[plain(value) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    if header:
        cells.insert(1, ["-" * width for width in widths])
    return [
        indent
        + "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]], indent: str = "") -> None:
    if lines := table_lines(header, rows, indent):
        click.echo("\n".join(lines))


def report(value: object, as_json: bool, text: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(text)


def print_rows(
    items: Sequence[T], as_json: bool, header: Sequence[str] | None, row: Callable[[T], Sequence[object]]
) -> None:
    if as_json:
        print_json(items)
    else:
        print_table(header, map(row, items))


def print_rounds(notice: str, rounds: Iterable[T | KglakeError], show: Callable[[T], None]) -> None:
    """Show each round of a `--watch` until Ctrl-C, which is its normal end. A failure that lasts is reported once."""
    failure = ""
    with suppress(KeyboardInterrupt):
        remark(f"{notice} Ctrl-C stops it.")
        for result in rounds:
            if not isinstance(result, KglakeError):
                if failure:
                    remark("It works again.")
                failure = ""
                show(result)
            elif str(result) != failure:
                warn([failure := str(result)])


def print_outcome(outcome: Outcome, as_json: bool, dry_run: bool = False) -> None:
    warn(outcome.warnings)
    triples = f"{count(outcome.added, 'triple')} added, {outcome.removed:,} removed"
    if outcome.inferred_added or outcome.inferred_removed:
        triples += f"; {outcome.inferred_added:,} inferred, {outcome.inferred_removed:,} no longer inferred"
    if as_json:
        print_json(outcome)
    elif dry_run:
        say(f"Dry run: {triples}. Nothing was stored.")
    else:
        say(f"Commit {outcome.commit}: {triples}." if outcome.commit else "Nothing changed.")
