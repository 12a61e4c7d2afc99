"""The `kglake` command. Its modules import the catalog only when a command runs, so that `--help` is quick."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

import click

from kglake import __version__
from kglake.cli.output import plain, remark
from kglake.cli.target import target_options
from kglake.errors import KglakeError
from kglake.features.accounts import access_commands, commands
from kglake.features.backup import commands as operating
from kglake.features.catalog import commands as browsing
from kglake.features.changesets import commands as changesets
from kglake.features.datapoints import commands as datapoints
from kglake.features.datapoints.dcat import commands as exchanging
from kglake.features.history import commands as revisiting
from kglake.features.inference import commands as inferring
from kglake.features.ingest import commands as ingesting
from kglake.features.lineage import commands as tracing
from kglake.features.lineage import import_commands
from kglake.features.replicas import commands as publishing
from kglake.features.schemas import commands as schemas
from kglake.features.search import commands as searching
from kglake.features.sparql import commands as querying
from kglake.features.sync import commands as syncing
from kglake.features.tags import commands as annotating
from kglake.features.tiers import commands as tiers
from kglake.features.topics import commands as organizing
from kglake.features.uploads import commands as files
from kglake.features.uploads import transfer_commands
from kglake.features.warehouse import commands as warehouses
from kglake.features.zones import commands as layout
from kglake.store.tickets import Ticket, under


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
    import_commands,
    syncing,
    publishing,
    querying,
    changesets,
    inferring,
    revisiting,
    operating,
    transfer_commands,
    files,
    tiers,
    access_commands,
    commands,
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
