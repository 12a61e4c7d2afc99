"""`kglake health` and the `finding` commands."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import click

from kglake import wording
from kglake.cli.output import print_json, print_outcome, print_rows, print_table, say
from kglake.cli.target import lake_command, lake_group, open_lake, time_option

if TYPE_CHECKING:
    from kglake.features.health.findings import Finding
    from kglake.features.health.states import Health

finding = lake_group("finding", help="List, acknowledge, mute and accept the checks that fail.")
_note_option = click.option("--note", metavar="TEXT", help="The reason.")


def _print_cause(cause: Finding, path: tuple[str, ...]) -> None:
    say("")
    say(f"{'Also' if cause.caused_by else 'Root cause'}: {cause.ref}: {cause.detail}")
    rows = [
        ("check", f"{cause.check}, by {cause.by}"),
        ("finding", cause.id[:8] + (f", acknowledged by {cause.handled_by}" if cause.handled_by else "")),
        ("since", cause.since and cause.since.replace(microsecond=0)),
        ("owners", cause.owners),
        ("path", " -> ".join(path) if len(path) > 1 else ""),
        ("at risk", wording.some(cause.affected, 10)),
    ]
    print_table(None, (row for row in rows if row[1]), "  ")


def _print_health(found: Health) -> None:
    say(f"{found.ref or 'The catalog'} is {'empty' if found.is_empty else found.state}.")
    if [each.ref for each in found.resources] != [found.ref]:
        print_table(None, ((each.ref, each.state) for each in found.resources), "  ")
    for cause in found.causes:
        _print_cause(cause, found.paths.get(cause.id, ()))
    if found.has_hidden_cause:
        say("A cause, or the lineage from it, is hidden from you. An admin can see it.")
    for note in found.notes:
        say(note)


@lake_command("health")
@click.option(
    "--fail-if-any", is_flag=True, help="Exit with 1 if anything is failing or at risk, or the catalog is empty."
)
def health(ref: str | None, fail_if_any: bool, as_json: bool) -> None:
    """Say what is failing or at risk, and the root cause.

    REF is a field, a table or a folder. Without one it is the whole catalog.
    """
    found = open_lake().health(ref)
    if as_json:
        print_json(found)
    else:
        _print_health(found)
    if fail_if_any and (found.state != "healthy" or found.is_empty):
        raise click.exceptions.Exit(1)


@lake_command("ls", finding)
def list_findings(ref: str | None, as_json: bool) -> None:
    """List the checks that fail or are muted."""
    header = "finding", "on", "check", "state", "found"
    print_rows(
        open_lake().findings.ls(ref), as_json, header, lambda it: (it.id[:8], it.ref, it.check, it.state, it.detail)
    )


@lake_command("acknowledge", finding)
@_note_option
def acknowledge(finding: str, note: str | None, as_json: bool) -> None:
    """Say that someone is seeing to a finding.

    FINDING is an id, or a REF for all the findings there. What it puts at risk stays at risk.
    """
    print_outcome(open_lake().findings.acknowledge(finding, note=note), as_json)


@lake_command("mute", finding)
@time_option("--until", "When the mute ends. [default: never]")
@_note_option
def mute(finding: str, until: datetime | None, note: str | None, as_json: bool) -> None:
    """Stop counting a finding's check, now and when it fails again."""
    print_outcome(open_lake().findings.mute(finding, until=until, note=note), as_json)


@lake_command("unmute", finding)
def unmute(finding: str, as_json: bool) -> None:
    """Count a muted check again."""
    print_outcome(open_lake().findings.unmute(finding), as_json)


@lake_command("accept", finding)
def accept(finding: str, as_json: bool) -> None:
    """Say that a change which the watch found was meant.

    The finding ends, and later loads are compared with the table as it is now.
    """
    print_outcome(open_lake().findings.accept(finding), as_json)
