"""The `note` command."""

import click

from kglake.cli.output import print_outcome
from kglake.cli.target import json_option, lake_command, open_lake


@lake_command("note")
@click.argument("ref")
@click.argument("text")
@json_option
def note(ref: str, text: str, as_json: bool) -> None:
    """Leave a note on a resource."""
    print_outcome(open_lake().notes.add(ref, text), as_json)
