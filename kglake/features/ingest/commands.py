"""The commands that put sources in the catalog, rename their parts and take them out."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import plain, print_json, print_outcome, print_rounds, print_rows, remark, say, warn
from kglake.cli.target import every_option, lake_command, lake_group, open_lake
from kglake.kernel.watch import rounds
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.ingest.records import IngestReport

_SHOWN = 20
_ROWS = click.IntRange(min=0)


@lake_command("ingest")
@click.option("--name", help="What catalog paths start with. [default: the location's last segment]")
@click.option("--tags", metavar="FILE", help="A CSV file or workbook with the columns path, title and tags.")
@click.option("--tags-separator", metavar="TEXT", help="What stands between the tags in one cell. [default: |]")
@click.option("--tags-encoding", metavar="NAME", help="The tags file's encoding.")
@click.option("--tags-delimiter", metavar="CHAR", help="What stands between the tags file's cells.")
@click.option("--exclude", metavar="GLOB", multiple=True, help="Leave out these paths. Can be repeated.")
@click.option("--match", metavar="GLOB", help="Apply the reading options below to these files only.")
@click.option("--encoding", metavar="NAME", help="The encoding of text files.")
@click.option("--delimiter", metavar="CHAR", help="What stands between cells; `tab` for a tab.")
@click.option("--quote", metavar="CHAR", help="What stands around quoted cells.")
@click.option("--decimal", metavar="CHAR", help="The decimal mark: a point or a comma.")
@click.option("--skip-rows", type=_ROWS, metavar="N", help="Rows before the header.")
@click.option("--header-rows", type=_ROWS, metavar="N", help="Rows of field names; 0 if there are none.")
@click.option("--footer-rows", type=_ROWS, metavar="N", help="Rows after the data.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order in dates such as 01/02/03.")
@click.option(
    "--null-value",
    "null_values",
    metavar="TEXT",
    multiple=True,
    help="One more mark of a missing value; `none` switches off the usual ones. Can be repeated.",
)
@click.option(
    "--samples/--no-samples",
    default=None,
    help="Record some values of each text field, for all who see it to search; or keep not even the sketches that "
    "`similar` and `organize` use. [default: only sketches]",
)
@click.option(
    "--profile/--no-profile",
    default=None,
    help="Whether to read all of every file. If not, only the footers of Parquet and ORC are read, and files that are "
    "no tables are not. For a database, whether to count nulls and distinct values; --no-profile reads none of its "
    "rows, not even for tags to suggest. [default: only for local files]",
)
@click.option(
    "--profile-seconds", type=float, metavar="N", help="The time for each query that profiles a database. [default: 30]"
)
@click.option("--schema", "schemas", metavar="GLOB", multiple=True, help="Only these of a database's. Can be repeated.")
@click.option("--reset-options", is_flag=True, help="Drop the excludes and reading options that the source remembers.")
@click.option("--reread", is_flag=True, help="Read every file, even if it looks unchanged.")
@click.option("--force", is_flag=True, help="Go on if many files are gone, or the source is at a new location.")
@click.option("--watch", is_flag=True, help="Go on scanning until Ctrl-C.")
@every_option()
def ingest(
    location: str,
    name: str | None,
    tags: str | None,
    tags_separator: str | None,
    tags_encoding: str | None,
    tags_delimiter: str | None,
    exclude: tuple[str, ...],
    null_values: tuple[str, ...],
    schemas: tuple[str, ...],
    reset_options: bool,
    reread: bool,
    force: bool,
    watch: bool,
    every: float,
    scheduler: str | None,
    dry_run: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Catalog a file, a folder, or a URL such as s3://bucket/prefix or postgresql://user@host/shop.

    A second scan reads only what changed. The source remembers its excludes and reading options.
    """
    from kglake.features.ingest.source_states import ForgottenSourceError
    from kglake.sources.files.options import ReadOptions
    from kglake.sources.schemes import is_database, without_password

    options = ReadOptions(null_values=null_values or None, schemas=schemas or None, **reading)
    if options.match and options == ReadOptions(match=options.match):
        raise click.UsageError("--match chooses the files for a reading option, such as --delimiter. Give one.")
    if watch and (dry_run or force or reread):
        raise click.UsageError("--watch goes with none of --dry-run, --force and --reread.")
    scan = partial(
        open_lake().ingest,
        location,
        tags=tags,
        tags_options=ReadOptions(encoding=tags_encoding, delimiter=tags_delimiter),
        tags_separator=tags_separator,
        scheduler=scheduler,
    )
    with _progress("table" if is_database(location) else "file") as progress:
        flags: dict[str, Any] = {"reset_options": reset_options, "reread": reread, "force": force, "dry_run": dry_run}
        first = scan(name=name, exclude=exclude, options=options, progress=progress, **flags)
    _print_report(first, as_json, dry_run)
    if watch:
        # The source remembers the options, and whatever a later scan makes of them.
        scans = rounds(partial(scan, name=first.source_iri), every, fatal=ForgottenSourceError, has_worked=True)
        print_rounds(
            f"Watching {without_password(location)}.",
            scans,
            lambda it: _print_report(it, as_json, False) if it.commit else None,
        )


def _print_report(report: IngestReport, as_json: bool, dry_run: bool) -> None:
    warn(report.warnings)
    for error in report.errors:
        remark(f"Not read: {error}")
    if as_json:
        print_json(report)
    else:
        _summarise(report, dry_run)


@contextmanager
def _progress(noun: str) -> Iterator[Callable[[int, int, str], None]]:
    """A bar on a terminal, and a line now and then elsewhere."""
    if not sys.stderr.isatty():
        due = 0.0

        def report(done: int, total: int, _path: str) -> None:
            nonlocal due
            if total and (time.monotonic() > due or done == total):
                due = time.monotonic() + 5
                remark(f"Read {done:,} of {count(total, noun)}")

        yield report
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Listing", total=None)
        yield lambda done, total, path: bar.update(
            task, completed=done, total=total, description=plain(path)[-50:] if done < total else "Storing"
        )


def _summarise(report: IngestReport, dry_run: bool) -> None:
    lines = [f"moved    {move.old_path} -> {move.new_path}" for move in report.moved]
    lines += [f"removed  {path}" for path in report.removed]
    for each in report.field_changes:
        types = " -> ".join(filter(None, (each.old_type, each.new_type)))
        detail = types if each.old_name is None else f"was {each.old_name}"
        lines.append(f"{each.change:8} {each.table}#{each.field} ({detail})")
    lines[:0] = [f"lost     {each.ref}, which had {each.had}" for each in report.lost]
    for line in lines[:_SHOWN]:
        say(line)
    if len(lines) > _SHOWN:
        say(f"and {len(lines) - _SHOWN:,} more, which --json lists")
    parts = [f"{len(getattr(report, key)):,} {key}" for key in ("added", "changed", "moved", "removed")]
    parts += [f"{report.annotated:,} annotated"] * bool(report.annotated)
    parts += [
        count(len(found), noun) for found, noun in ((report.errors, "error"), (report.warnings, "warning")) if found
    ]
    files = f" in {count(report.files, 'file')}" if report.files or not report.tables else ""
    say(f"{report.source}: {count(report.tables, 'table')}{files}; {', '.join(parts)}.")
    stored = f"Commit {report.commit}." if report.commit else "Nothing changed."
    say("Dry run: nothing was stored." if dry_run else stored)


@lake_command("rename")
def rename(ref: str, new_name: str, dry_run: bool, as_json: bool) -> None:
    """Rename a source, directory, file, table or field in the catalog.

    It keeps its IRI, tags and history, and no file is touched. NEW_NAME is a name, or a whole path. If a scan already
    found REF gone and NEW_NAME added, the two become one again.
    """
    print_outcome(open_lake().rename(ref, new_name, dry_run=dry_run), as_json, dry_run)


lost = lake_group("lost", help="Review the tables and fields that scans lost, and that may only have a new name.")


@lake_command("ls", lost)
@click.argument("ref", required=False)
def list_losses(ref: str | None, as_json: bool) -> None:
    """List what is lost, with what it may be now. `kglake rename` makes the two one.

    With REF, list only what may now be that table or one of its fields.
    """
    print_rows(
        open_lake().lost.ls(ref),
        as_json,
        ("lost", "had", "may now be"),
        lambda it: (it.ref, it.had, ", ".join([*it.candidates, *["any new table"] * it.is_awaited])),
    )


@lake_command("dismiss", lost)
def dismiss_loss(ref: str, as_json: bool) -> None:
    """Say that something lost is gone for good.

    No match is offered for it again. If it was restricted, new tables are no longer held in case they are it.
    """
    print_outcome(open_lake().lost.dismiss(ref), as_json)


@lake_command("forget")
def forget(source: str, dry_run: bool, as_json: bool) -> None:
    """Remove a source, or an external table or folder, from the catalog.

    What was said about its resources goes too. Its files are not touched, and its history stays.
    """
    print_outcome(open_lake().forget(source, dry_run=dry_run), as_json, dry_run)
