"""`import dcat` and `export dcat`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.exchange import export_file, exports, imports, output_option, syntax_option
from kglake.cli.output import count, print_json, print_outcome, say, warn
from kglake.cli.target import encoding_option, lake_command, open_lake

if TYPE_CHECKING:
    from kglake.features.datapoints.dcat.exports import DcatExport
    from kglake.features.datapoints.dcat.imports import DcatImport


def _counted(report: DcatImport | DcatExport) -> str:
    nouns = ("catalog", "dataset", "distribution", *["service"] * bool(report.services))
    return ", ".join(count(getattr(report, f"{noun}s"), noun) for noun in nouns)


@lake_command("dcat", imports)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--source", metavar="NAME", help="Replace all that was imported under this name, and nothing else.")
@encoding_option
def import_dcat(paths: tuple[str, ...], source: str | None, encoding: str | None, dry_run: bool, as_json: bool) -> None:
    """Import DCAT catalogs as data points.

    A PATH is RDF/XML, Turtle, JSON-LD or data.json, compressed or not; a folder of those; or - for standard input.
    Faults are mended, with warnings. A newer version of a file replaces the older, and keeps what people added.
    """
    files = [sys.stdin.buffer if path == "-" else path for path in paths]
    report = open_lake().imports.dcat(*files, source=source, encoding=encoding, dry_run=dry_run)
    print_outcome(report, as_json, dry_run)
    if not as_json:
        say(f"Read {_counted(report)}.")


@lake_command("dcat", exports)
@output_option
@syntax_option
def export_dcat(output: str | None, format: Any, as_json: bool) -> None:
    """Export data points and tables as DCAT-AP.

    Missing mandatory values are filled in, with warnings: a catalog's from the settings dcat_title, dcat_description
    and dcat_publisher.
    """
    file = export_file(output, as_json)
    report = open_lake().exports.dcat(file or sys.stdout.buffer, format=format)
    warn(report.warnings)
    if as_json:
        print_json(report)
    elif file:
        say(f"Wrote {_counted(report)} to {file}.")
