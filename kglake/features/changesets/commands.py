"""The commands for changesets."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_rounds, print_rows, print_table, say, warn
from kglake.cli.target import dry_run_option, every_option, input_file, lake_command, lake_group, open_lake
from kglake.features.warehouse import printed_reports
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.changesets.apply import ChangesetReport

changesets = lake_group("changeset", help="Apply, make and list changesets of RDF.")


def _print_report(report: ChangesetReport, dry_run: bool) -> None:
    if report.applied:
        rows = [(each.name, each.commit, each.added, each.removed, each.absent) for each in report.applied]
        print_table(("CHANGESET", "COMMIT", "ADDED", "REMOVED", "NOT THERE"), rows)
    done = f"{count(len(report.applied), 'changeset')} to {report.source or 'the catalog'}"
    say(f"Dry run: would apply {done}. Nothing was stored." if dry_run else f"Applied {done}.")
    if absent := sum(each.absent for each in report.applied):
        say(f"{count(absent, 'removal')} matched nothing in {report.source or 'the catalog'}.")
    if typed := sum(each.typed for each in report.applied):
        say(f"The endpoint typed {count(typed, 'subject')}.")
    if report.skipped:
        say(f"Skipped {count(len(report.skipped), 'changeset')} applied before. To repeat them, pass --again.")
    if report.applied:
        printed_reports.print_events(report.events)
    for each in report.warehouses:
        printed_reports.print_report(each)


def _show(report: ChangesetReport, format: str, rejects: str | None, dry_run: bool) -> None:
    rejected = [f"Skipped {count(len(report.rejects), 'bad line')}. See {rejects}."] * bool(report.rejects)
    warn([*report.gaps, *report.warnings, *rejected])
    if format == "json":
        print_json(report)
    elif format == "mermaid":
        printed_reports.print_mermaid(each for warehouse in report.warehouses for each in warehouse.affected)
    else:
        _print_report(report, dry_run)


def _watch(folders: tuple[str, ...], every: float, format: str, options: dict[str, Any]) -> None:
    from kglake.features.changesets.arrivals import Arrivals
    from kglake.kernel.watch import rounds

    lake, arrivals = open_lake(), Arrivals(folders)

    def apply_new() -> ChangesetReport | None:
        report = lake.changesets.apply(*found, **options) if (found := arrivals.folders()) else None
        arrivals.done()
        return report

    def show(report: ChangesetReport | None) -> None:
        if report and (report.applied or report.warehouses):
            _show(replace(report, skipped=()), format, options["rejects"], False)
            sys.stdout.flush()

    print_rounds(f"Watching {', '.join(folders)}.", rounds(apply_new, every), show)


@lake_command("apply", changesets)
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--source", metavar="NAME", help="Apply to the mirror urn:kglake:source:NAME, and not to the catalog.")
@click.option("--added", metavar="FILE", help="In place of a PATH: triples to add, such as a dump.")
@click.option("--removed", metavar="FILE", help="In place of a PATH: triples to remove.")
@click.option("--modified", metavar="FILE", help="In place of a PATH: new values of the properties that it lists.")
@click.option("--endpoint", metavar="URL", help="Ask this SPARQL endpoint for the types of untyped subjects.")
@click.option("--rejects", metavar="FILE", help="Skip malformed lines, and append them to this file.")
@click.option("--again", is_flag=True, help="Also apply the changesets that were applied before.")
@click.option(
    "--no-sync", "sync", flag_value=False, default=True, help="Show the impact on warehouses, and run nothing."
)
@click.option("--watch", is_flag=True, help="Go on applying what arrives in the folders, until Ctrl-C.")
@every_option()
@dry_run_option
@printed_reports.breaking_option
@printed_reports.format_option
def apply_changesets(
    paths: tuple[str, ...],
    watch: bool,
    every: float,
    fail_on_breaking: bool,
    format: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Apply changesets, each as one commit. A second run resumes where the first stopped.

    A PATH is a file named like x.added.nt, x.removed.nt, x.modified.nt or x.rdfp, compressed or not; a folder of
    those, such as DBpedia Live's; or - for RDF Patch on standard input.
    """
    files = {kind: input_file(options[kind]) for kind in ("added", "removed", "modified") if options[kind]}
    if bool(paths) == bool(files):
        raise click.UsageError("Give either PATH..., or any of --added, --removed and --modified.")
    options.update(files)
    format = "json" if as_json else format
    if watch:
        if options["dry_run"] or options["again"] or fail_on_breaking:
            raise click.UsageError("--watch goes with none of --dry-run, --again and --fail-on-breaking.")
        if not paths or not all(os.path.isdir(os.path.expanduser(each)) for each in paths):
            raise click.UsageError("--watch follows folders. Give each PATH as a folder that exists.")
        _watch(paths, every, format, options)
        return
    lake = open_lake()
    report = lake.changesets.apply(*map(input_file, paths), **options)
    if fail_on_breaking and not options["sync"] and not options["dry_run"]:
        tried = (lake.warehouses.impact(it.warehouse) if it.is_untried else it for it in report.warehouses)
        report = replace(report, warehouses=tuple(tried))
    _show(report, format, options["rejects"], options["dry_run"])
    printed_reports.exit_after(report.warehouses, fail_on_breaking)


@lake_command("diff", changesets)
@click.option("--source", metavar="NAME", help="Make it for this source's mirror, and not for the catalog.")
@click.option(
    "-o", "--output", metavar="PATH", help="Write to this .rdfp file, or as added and removed files to this folder."
)
def diff_changeset(old: str, new: str | None, source: str | None, output: str | None, as_json: bool) -> None:
    """Make the changeset from OLD to NEW, and print it as RDF Patch.

    They are two RDF files, or two commits or times. Without NEW, a commit or time is compared with the present.
    """
    file = None if output == "-" else output
    found = open_lake().changesets.diff(
        old, new, source=source, output=file or (None if as_json else sys.stdout.buffer)
    )
    if as_json:
        print_json(found)
    elif file:
        say(f"Wrote {count(len(found.added), 'triple')} to add and {len(found.removed):,} to remove to {file}.")


@lake_command("ls", changesets)
@click.option("--source", metavar="NAME", help="List only this source's.")
def list_changesets(source: str | None, as_json: bool) -> None:
    """List the changesets that were applied, oldest first, with the gaps between them."""
    found = open_lake().changesets.ls(source=source)
    header = "CHANGESET", "SOURCE", "COMMIT", "TIME", "MISSING BEFORE"
    print_rows(found, as_json, header, lambda each: (each.name, each.source, each.commit, each.time, each.gap))
