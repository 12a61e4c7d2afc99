"""The groups `import` and `export`, to which features add their formats."""

from __future__ import annotations

import click

from kglake.cli.target import lake_group

imports = lake_group("import", help="Take in metadata in another system's format.")
exports = lake_group("export", help="Write the catalog in another system's format.")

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
