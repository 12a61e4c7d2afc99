"""`kglake triples` and `kglake export csvw`."""

from __future__ import annotations

import sys

import click

from kglake.cli.exchange import export_file, exports, output_option
from kglake.cli.output import print_rows, report, warn
from kglake.cli.target import lake_command, open_lake
from kglake.wording import count


@lake_command("triples")
@click.option("--incoming", is_flag=True, help="List the triples that have it as their value.")
def triples(ref: str, incoming: bool, at: str | None, as_json: bool) -> None:
    """List the types and values of any resource.

    REF can also be a prefixed name, or an IRI in a named graph. `kglake explain` says why a triple is inferred.
    """
    print_rows(
        open_lake().triples(ref, incoming=incoming, at=at),
        as_json,
        ("property", "resource" if incoming else "value", "source", "graph"),
        lambda it: (
            it.names[1],
            it.names[0 if incoming else 2],
            "inferred" if it.inferred else "stated",
            it.graph or "",
        ),
    )


@lake_command("csvw", exports)
@output_option
def export_csvw(ref: str, output: str | None, as_json: bool) -> None:
    """Describe a table, or the CSV tables in a folder, as CSVW metadata."""
    file = export_file(output, as_json)
    done = open_lake().exports.csvw(ref, file or sys.stdout.buffer)
    warn(done.warnings)
    if file:
        report(done, as_json, f"Described {count(done.tables, 'table')} in {file}.")
