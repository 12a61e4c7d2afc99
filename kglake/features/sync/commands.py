"""The commands for Atlas and Collibra."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from kglake.cli.exchange import export_file, exports, imports, output_option
from kglake.cli.output import print_json, print_outcome, print_rounds, remark, say, warn
from kglake.cli.output import report as print_report
from kglake.cli.target import encoding_option, every_option, lake_command, open_lake
from kglake.kernel.watch import rounds
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.sync.imports import ImportReport
    from kglake.features.sync.push import PushReport
    from kglake.features.sync.rounds import SyncReport

config_option = click.option(
    "--config", metavar="FILE", help="What to send, and where. [env: KGLAKE_SYNC_CONFIG; default: ./kglake-sync.yaml]"
)
force_option = click.option("--force", is_flag=True, help="Go on even if that deletes a large share of the objects.")


def _read(report: ImportReport) -> str:
    counts = {"table": report.tables, "field": report.fields, "file": report.files, "other object": report.objects}
    read = ", ".join(count(number, noun) for noun, number in (counts | {"lineage step": report.flows}).items())
    return f"Read {read}; {report.matched:,} matched in the lake, {report.deleted:,} deleted."


def _print_import(report: ImportReport, as_json: bool, dry_run: bool) -> None:
    print_outcome(report, as_json, dry_run)
    if not as_json:
        say(_read(report))


def add_file_commands(system: str, export_help: str, import_help: str) -> None:
    """`export SYSTEM` and `import SYSTEM`, which call the methods of that name of `lake.exports` and `lake.imports`."""

    @output_option
    @config_option
    @click.option(
        "--copies", is_flag=True, help=f"Also copy what came from {system.title()}, to fill another {system.title()}."
    )
    def export(output: str | None, config: str | None, copies: bool, as_json: bool) -> None:
        file = export_file(output, as_json)
        if not file and system == "atlas" and sys.stdout.isatty():
            raise click.UsageError("Name the file to write with --output FILE.")
        report = getattr(open_lake().exports, system)(file or sys.stdout.buffer, config=config, copies=copies)
        warn(report.warnings)
        if as_json:
            print_json(report)
        elif file:
            counts = {
                "table": report.tables,
                "field": report.fields,
                "other file": report.files,
                **({"other object": report.objects} if report.objects else {}),
                "lineage edge": report.edges,
            }
            say(f"Wrote {', '.join(count(number, noun) for noun, number in counts.items())} to {file}.")

    @click.argument("paths", metavar="PATH...", nargs=-1, required=True)
    @config_option
    @encoding_option
    def import_(paths: tuple[str, ...], config: str | None, encoding: str | None, dry_run: bool, as_json: bool) -> None:
        files = [sys.stdin.buffer if path == "-" else path for path in paths]
        report = getattr(open_lake().imports, system)(*files, config=config, encoding=encoding, dry_run=dry_run)
        _print_import(report, as_json, dry_run)

    export.__doc__, import_.__doc__ = export_help, import_help
    lake_command(system, exports)(export)
    lake_command(system, imports)(import_)


add_file_commands(
    "collibra",
    """Export files, tables, fields, tags and lineage as commands for Collibra's Import API.

    It keeps what stewards had added by the last pull. `kglake push collibra` also keeps what they added since.
    """,
    """Import commands for Collibra's Import API.

    A PATH is a JSON file, compressed or not; a folder of those; or - for standard input. They are merged in order.
    """,
)


def _pushed(report: PushReport, dry_run: bool) -> str:
    counts = ", ".join(f"{getattr(report, verb):,} {verb}" for verb in ("created", "updated", "deleted", "linked"))
    if dry_run:
        return f"Dry run for {report.system.title()}: {counts}. Nothing was sent."
    failed = f", of which {len(report.failures):,} failed" * bool(report.failures)
    return f"{report.system.title()}: {counts}{failed}, in {count(report.requests, 'request')}."


def _complain(report: PushReport) -> None:
    warn(report.warnings)
    for failure in report.failures:
        remark(f"Failed: {failure}")


@lake_command("push")
@config_option
@click.option("--full", is_flag=True, help="Send everything again, to mend what was changed or deleted there.")
@force_option
def push(system: str, config: str | None, full: bool, force: bool, dry_run: bool, as_json: bool) -> None:
    """Send what changed since the last push to another catalog.

    SYSTEM is atlas, collibra, or a target that a plug-in adds.
    The exit status is 1 if the server turned anything down. The next push tries that again.
    """
    report = open_lake().push(system, config=config, full=full, force=force, dry_run=dry_run)
    _complain(report)
    print_report(report, as_json, _pushed(report, dry_run))
    if report.failures:
        sys.exit(1)


@lake_command("pull")
@config_option
@force_option
def pull(system: str, config: str | None, force: bool, dry_run: bool, as_json: bool) -> None:
    """Fetch tables, fields, tags and lineage from another catalog.

    SYSTEM is atlas, collibra, or a target that a plug-in adds.
    """
    _print_import(open_lake().pull(system, config=config, force=force, dry_run=dry_run), as_json, dry_run)


def _is_news(report: SyncReport) -> bool:
    return bool(report.errors or (report.pushed and report.pushed.requests) or (report.pulled and report.pulled.commit))


def _print_round(report: SyncReport, as_json: bool, dry_run: bool) -> None:
    if report.pushed:
        _complain(report.pushed)
    warn(report.pulled.warnings if report.pulled else ())
    for error in report.errors:
        remark(f"Error: {error}")
    if report.pushed and not as_json:
        say(_pushed(report.pushed, dry_run))
    if report.pulled and not as_json:
        say(f"{report.system.title()}: {_read(report.pulled)}")


@lake_command("sync")
@config_option
@click.option("--watch", is_flag=True, help="Keep going until interrupted, and report only rounds with news.")
@every_option("The pause between two rounds of --watch.", default=60)
def sync(config: str | None, watch: bool, every: float, dry_run: bool, as_json: bool) -> None:
    """Push to and pull from each system in the config."""
    work = partial(open_lake().sync, config=config, dry_run=dry_run)

    def show(all_reports: tuple[SyncReport, ...]) -> None:
        reports = [each for each in all_reports if not watch or _is_news(each)]
        for report in reports:
            _print_round(report, as_json, dry_run)
        if as_json and reports:
            print_json(reports)

    if watch:
        print_rounds(f"Syncing every {every:g} s.", rounds(work, every), show)
    else:
        show(done := work())
        sys.exit(int(any(each.errors or (each.pushed and each.pushed.failures) for each in done)))


add_file_commands(
    "atlas",
    """Export files, tables, fields, tags and lineage as a ZIP for Atlas's import.

    It keeps what stewards had added by the last pull. `kglake push atlas` also keeps what they added since.
    """,
    """Import Atlas's export ZIPs, entities or notifications.

    A PATH is a ZIP; JSON or JSON lines, compressed or not; a folder of those; or - for standard input.
    """,
)
