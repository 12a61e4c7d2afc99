"""The command that keeps a read replica in step."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_rounds, warn
from kglake.cli.output import report as print_report
from kglake.cli.target import every_option, lake_command, open_lake
from kglake.errors import NotFoundError
from kglake.kernel.watch import rounds
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.replicas.publisher import PublishReport


@lake_command("publish")
@click.option("--query-endpoint", metavar="URL", help="Where the store takes queries, if not at ENDPOINT.")
@click.option("--graph", metavar="IRI", default="urn:kglake:replica", show_default=True, help="The replica's graph.")
@click.option("--user", metavar="NAME", help="As the operator, whose view to publish. [default: yours]")
@click.option(
    "--state",
    metavar="FOLDER",
    help="Where a copy of what was sent is kept. [default: kglake/replicas in XDG_STATE_HOME or ~/.local/state]",
)
@click.option("--full", is_flag=True, help="Empty the replica's graphs, and send everything again.")
@click.option("--force", is_flag=True, help="Replace a graph that holds other triples, or another catalog or view.")
@click.option("--watch", is_flag=True, help="Go on publishing each commit until Ctrl-C.")
@every_option("The longest pause between two looks of --watch.", most=60)
def publish(
    endpoint: str, full: bool, force: bool, watch: bool, every: float, dry_run: bool, as_json: bool, **replica: Any
) -> None:
    """Keep a SPARQL 1.1 store in step with the catalog, inferences included.

    ENDPOINT is the URL that takes updates. Credentials come from KGLAKE_REPLICA_USER and KGLAKE_REPLICA_PASSWORD, or
    from KGLAKE_REPLICA_TOKEN.
    """
    if watch and (dry_run or full or force):
        raise click.UsageError("--watch goes with none of --dry-run, --full and --force.")
    send = partial(open_lake().publish, endpoint, **replica)
    if not watch:
        _print_round(send(full=full, force=force, dry_run=dry_run), as_json, dry_run)
        return
    is_first = True  # the first round waits for no commit, and is reported even if it changed nothing

    def show(report: PublishReport) -> None:
        nonlocal is_first
        if is_first or report.added or report.removed or report.warnings:
            _print_round(report, as_json, dry_run=False)
        is_first = False

    sent = rounds(lambda: send(wait=0 if is_first else every), every, fatal=NotFoundError, waits_itself=True)
    print_rounds("Publishing each commit.", sent, show)


def _print_round(report: PublishReport, as_json: bool, dry_run: bool) -> None:
    warn(report.warnings)
    text = "The replica is in step."
    if report.is_full:
        text = f"{'Would copy' if dry_run else 'Copied'} {count(report.added, 'triple')} to the replica."
    elif report.added or report.removed:
        added, removed = ("Would add", "remove") if dry_run else ("Added", "removed")
        text = f"{added} {count(report.added, 'triple')} and {removed} {report.removed:,}."
    text += f" It lacks {count(report.left_out, 'triple')} that it cannot take." * bool(report.left_out)
    print_report(report, as_json, text)
