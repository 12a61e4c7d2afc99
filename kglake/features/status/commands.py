"""The `status` commands."""

from __future__ import annotations

import click

from kglake.cli.output import print_outcome, print_rows
from kglake.cli.target import lake_command, lake_group, open_lake

status = lake_group("status", help="Certify and deprecate tables.")
_note_option = click.option("--note", metavar="TEXT", help="The reason.")


@lake_command("certify", status)
@_note_option
def certify(ref: str, note: str | None, as_json: bool) -> None:
    """Say that a table can be relied on."""
    print_outcome(open_lake().status.certify(ref, note=note), as_json)


@lake_command("deprecate", status)
@click.option("--on", metavar="YYYY-MM-DD", help="The day from which it is no longer kept up.")
@click.option("--successor", metavar="REF", help="The table to use in its place.")
@_note_option
def deprecate(ref: str, on: str | None, successor: str | None, note: str | None, as_json: bool) -> None:
    """Say that a table should no longer be used.

    What is made from it shows a warning, and so do the runs and imports that read it.
    """
    print_outcome(open_lake().status.deprecate(ref, on=on, successor=successor, note=note), as_json)


@lake_command("clear", status)
def clear(ref: str, as_json: bool) -> None:
    """Take a table's status away."""
    print_outcome(open_lake().status.clear(ref), as_json)


@lake_command("ls", status)
def list_statuses(as_json: bool) -> None:
    """List the tables that are certified or deprecated."""
    header = "table", "status", "on", "successor", "note"
    print_rows(open_lake().status.ls(), as_json, header, lambda it: (it.ref, it.state, it.on, it.successor, it.note))
