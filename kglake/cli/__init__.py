"""The `kglake` command. Its modules import the catalog only when a command runs, so that `--help` is quick."""

from __future__ import annotations

import gc
import io
import os
import sys
from typing import Any

import click

from kglake import __version__
from kglake.cli import serve  # noqa: F401  (it adds its command)
from kglake.cli.completion import add_completions
from kglake.cli.output import plain, remark
from kglake.cli.target import COMMANDS, target_options
from kglake.errors import KglakeError
from kglake.kernel.features import JOBS, jobs, load
from kglake.store.tickets import Ticket, under


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not load("commands", cmd_name) and cmd_name not in COMMANDS:
            load("commands")  # for click to suggest a near one
        if ctx.resilient_parsing and cmd_name in COMMANDS:  # as when a shell asks
            add_completions(COMMANDS[cmd_name])
        return COMMANDS.get(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        load("commands")
        return sorted(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = [name for name in self.list_commands(ctx) if not COMMANDS[name].hidden]
        job_of, width = jobs() | {"serve": "everyday", "completion": "operate"}, max(map(len, names))
        for heading in (*JOBS.values(), "Other"):
            listed = [name for name in names if JOBS.get(job_of.get(name, ""), "Other") == heading]
            if rows := [(it.ljust(width), COMMANDS[it].get_short_help_str(limit=200)) for it in listed]:
                with formatter.section(heading):
                    formatter.write_dl(rows)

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


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="kglake")
@target_options
def command() -> None:
    """A data-lake catalog whose record is an RDF graph.

    A REF is a path such as lake/sales.csv, a field such as lake/sales.csv#amount, or an IRI.
    """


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
    finally:
        gc.freeze()  # or Python's exit walks every object of every module, which takes a tenth of a short command
