"""The `report` command."""

from __future__ import annotations

import sys
from typing import Any

import click

from kglake.cli.output import remark
from kglake.cli.target import lake_command, open_lake


@lake_command("report")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "html", "xlsx"]),
    help="[default: by the extension of --output, else text]",
)
@click.option("-o", "--output", metavar="FILE", help="Write to this file, and not to standard output.")
def report(tag: str, format: Any, output: str | None, at: str | None, as_json: bool) -> None:
    """List all that holds a tag, and what could not be seen.

    Each field, table, file and dashboard comes with its owners, and with the evidence for the tag.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError("Give --json or --format, not both.")
    file = None if output == "-" else output
    if format == "xlsx" and not file and sys.stdout.isatty():
        raise click.UsageError("A workbook cannot be shown here. Name a file for it: --output report.xlsx")
    open_lake().report_to(file or sys.stdout.buffer, tag, format="json" if as_json else format, at=at)
    if file:
        remark(f"Wrote {file}.")
