"""The commands for other systems' formats."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import count, print_json, print_outcome, print_rows, say, warn
from kglake.cli.target import dry_run_option, json_option, lake_command, open_lake

if TYPE_CHECKING:
    from kglake.features.datapoints.dcat.exports import DcatExport
    from kglake.features.datapoints.dcat.imports import DcatImport

imports = click.Group("import", help="Take in metadata in another system's format.")
exports = click.Group("export", help="Write the catalog in another system's format.")


def _counted(report: DcatImport | DcatExport) -> str:
    nouns = ("catalog", "dataset", "distribution", *["service"] * bool(report.services))
    return ", ".join(count(getattr(report, f"{noun}s"), noun) for noun in nouns)


@lake_command("dcat", imports)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--source", metavar="NAME", help="Replace all that was imported under this name, and nothing else.")
@dry_run_option
@json_option
def import_dcat(paths: tuple[str, ...], source: str | None, dry_run: bool, as_json: bool) -> None:
    """Import DCAT catalogs as data points.

    A PATH is RDF/XML, Turtle, JSON-LD or data.json, compressed or not; a folder of those; or - for standard input.
    Faults are mended, with warnings. A newer version of a file replaces the older, and keeps what people added.
    """
    files = [sys.stdin.buffer if path == "-" else path for path in paths]
    report = open_lake().imports.dcat(*files, source=source, dry_run=dry_run)
    print_outcome(report, as_json, dry_run)
    if not as_json:
        say(f"Read {_counted(report)}.")


@lake_command("openlineage", imports)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@dry_run_option
@json_option
def import_openlineage(paths: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Import OpenLineage events.

    A PATH is one event, an array or JSON lines, compressed or not; a folder of those; or - for standard input.
    Neither their order nor repeats matter.
    """
    files = [sys.stdin.buffer if path == "-" else path for path in paths]
    report = open_lake().imports.openlineage(*files, dry_run=dry_run)
    print_outcome(report, as_json, dry_run)
    if not as_json:
        say(f"Read {count(report.events, 'event')}.")


@lake_command("unresolved", imports)
@json_option
def list_unresolved(as_json: bool) -> None:
    """List the datasets that lineage names and no scan has found."""
    found, header = open_lake().imports.unresolved(), ("DATASET", "FIELDS", "RUNS", "ALIASES")
    print_rows(found, as_json, header, lambda each: (each.ref, each.fields, each.runs, ", ".join(each.aliases)))


@lake_command("alias", imports)
@click.argument("ref")
@click.argument("location", metavar="URL")
@click.option("--remove", is_flag=True, help="Remove the alias. Lineage that has moved stays.")
@json_option
def declare_alias(ref: str, location: str, remove: bool, as_json: bool) -> None:
    """Say that events know a table or a directory by this URL too."""
    print_outcome(open_lake().imports.alias(ref, location, remove=remove), as_json)


output_option = click.option("-o", "--output", metavar="FILE", help="Write to this file, and not to standard output.")
syntax_option = click.option(
    "--format",
    type=click.Choice(["turtle", "ntriples", "rdfxml", "jsonld"]),
    help="The syntax. [default: by the extension of --output, else turtle]",
)


def export_file(output: str | None, as_json: bool) -> str | None:
    """None for standard output."""
    file = None if output == "-" else output
    if as_json and not file:
        raise click.UsageError("--json prints a report, so the export needs --output FILE.")
    return file


@lake_command("dcat", exports)
@output_option
@syntax_option
@json_option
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


COMMANDS = (imports, exports)
