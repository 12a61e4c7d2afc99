"""The `kglake` command. Its modules import the catalog only when a command runs, so that `--help` is quick."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

import click

from kglake import __version__
from kglake.cli import (
    accounts,
    annotating,
    browsing,
    changesets,
    datapoints,
    exchanging,
    files,
    importing_sql,
    inferring,
    ingesting,
    layout,
    operating,
    organizing,
    permitting,
    publishing,
    querying,
    revisiting,
    schemas,
    searching,
    syncing,
    tiers,
    tracing,
    transferring,
    warehouses,
)
from kglake.cli.output import plain, remark
from kglake.cli.target import target_options
from kglake.errors import KglakeError
from kglake.graph.tickets import Ticket, under


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """After Ctrl-C it says what was stored, also for a --watch, which takes that as its normal end."""
        with under(Ticket()) as ticket:
            try:
                return super().invoke(ctx)
            except KeyboardInterrupt:
                ticket.was_interrupted = True
                ctx.exit(1)
            finally:
                if ticket.was_interrupted:
                    remark(f"Interrupted. {ticket.fate}")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="kglake")
@target_options
def command() -> None:
    """A data-lake catalog whose record is an RDF graph.

    A REF is a path such as lake/sales.csv, a field such as lake/sales.csv#amount, or an IRI.
    """


for module in (
    ingesting,
    layout,
    browsing,
    searching,
    annotating,
    organizing,
    tracing,
    warehouses,
    schemas,
    datapoints,
    exchanging,
    importing_sql,
    syncing,
    publishing,
    querying,
    changesets,
    inferring,
    revisiting,
    operating,
    transferring,
    files,
    tiers,
    permitting,
    accounts,
):
    for each in module.COMMANDS:
        command.add_command(each)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        command.main(prog_name="kglake")
    except KglakeError as error:
        click.echo("Error: " + "\n".join(map(plain, str(error).split("\n"))), err=True)
        sys.exit(1)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or flushing at exit fails again
        click.echo(f"Error: {plain(str(error))}", err=True)
        sys.exit(1)
