"""The `layout` commands, and `compact`."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from datetime import datetime
from typing import Any

import click

from kglake.cli.output import print_json, print_outcome, print_rows, print_table, remark, report, say, warn
from kglake.cli.target import BYTES, key_values, lake_command, lake_group, meta_option, open_lake, time_option
from kglake.features.uploads.commands import print_files
from kglake.wording import count, size

layout = lake_group("layout", help="Zones, source systems and environments, and the files that make up a table.")
_NO_PATTERNS = "The layout has no patterns. Add one with `kglake layout add bucket-per-source`."


def _utc(time: datetime | None) -> str:
    return f"{time:%FT%TZ}" if time else ""


@lake_command("add", layout)
@click.argument("patterns", metavar="[PATTERN]...", nargs=-1)
@click.option("--alias", "aliases", metavar="FOLDER=ZONE", multiple=True, help="Another name for a zone's folder.")
def add(patterns: tuple[str, ...], aliases: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Add path patterns, such as '{source}-{environment}/{zone}/{table}'.

    That one is ready-made as bucket-per-source, and bucket-per-table is '{source}-{environment}-{zone}-{table}'. The
    zones are raw, curated, intermediate, linked, archive and export.
    """
    outcome = open_lake().layout.add(*patterns, aliases=key_values(aliases, "--alias"), dry_run=dry_run)
    print_outcome(outcome, as_json, dry_run)


@lake_command("remove", layout)
@click.argument("patterns", metavar="[PATTERN]...", nargs=-1)
@click.option("--alias", "aliases", metavar="FOLDER", multiple=True, help="An alias to remove.")
def remove(patterns: tuple[str, ...], aliases: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove path patterns and aliases. No file is touched."""
    print_outcome(open_lake().layout.remove(*patterns, aliases=aliases, dry_run=dry_run), as_json, dry_run)


@lake_command("rules", layout)
def rules(as_json: bool) -> None:
    """List the path patterns in the order in which they are tried, and the aliases."""
    found = open_lake().layout.rules()
    if as_json:
        print_json(found)
        return
    aliases = (("alias", f"{folder}={zone}") for folder, zone in found.aliases.items())
    print_table(None, [*(("pattern", each) for each in found.patterns), *aliases])
    if not found.patterns:
        remark(_NO_PATTERNS)


@lake_command("zones", layout)
def zones(as_json: bool) -> None:
    """Count the tables of each zone, by source system and environment."""
    header = "zone", "source", "environment", "tables"
    print_rows(open_lake().layout.zones(), as_json, header, lambda it: (it.zone, it.source, it.environment, it.tables))


@lake_command("tables", layout)
@click.option("--zone", help="Only those of this zone.")
@click.option("--source", metavar="SYSTEM", help="Only those from this source system.")
@click.option("--environment", metavar="NAME", help="Only those of this environment.")
@click.option("--limit", type=int, metavar="N", help="Only the first N.")
def tables(as_json: bool, **filters: Any) -> None:
    """List the tables that the patterns find."""
    print_rows(
        open_lake().layout.tables(**filters),
        as_json,
        ("path", "zone", "source", "environment", "table"),
        lambda each: (each.path, each.zone, each.source, each.environment, each.name),
    )


@lake_command("show", layout)
@click.argument("ref", metavar="TABLE")
def show(ref: str, as_json: bool) -> None:
    """Show a table's zone, source system, environment, partitions, snapshots and increments."""
    it = open_lake().layout.show(ref)
    report(it, as_json, f"{it.path}: {count(it.files, 'file')} now, {size(it.size)}")
    if as_json:
        return
    partitions = it.partition_keys and f"{it.partitions:,}, by {', '.join(it.partition_keys)}"
    facts = ("zone", it.zone), ("source", it.source), ("environment", it.environment), ("partitions", partitions)
    print_table(None, [fact for fact in facts if fact[1]], "  ")
    loads = [*(("increment", each) for each in it.increments), *(("snapshot", each) for each in it.snapshots)]
    if loads:
        say("")
        print_table(
            ("time", "kind", "files", "rows", "size", "current"),
            (
                (_utc(each.time), kind, each.files, each.row_count, size(each.size), "yes" * each.is_current)
                for kind, each in sorted(loads, key=lambda load: load[1].time)
            ),
        )


@lake_command("files", layout)
@click.argument("ref", metavar="TABLE")
@time_option("--as-of", "The files that made it up then.", is_local=False)
@click.option("--where", metavar="CONDITION", multiple=True, help="Only in such partitions, as in 'year>=2024'.")
@click.option("--limit", type=int, metavar="N", help="Only the first N.")
def files(ref: str, as_json: bool, **filters: Any) -> None:
    """List the files that make up a table, in the order in which they apply.

    A CONDITION compares a partition key by one of = != < <= > >=. All must hold, but of several = on a key any may.
    """
    print_rows(
        open_lake().layout.files(ref, **filters),
        as_json,
        ("path", "kind", "time", "rows", "size"),
        lambda each: (each.path, each.kind, _utc(each.time), each.row_count, size(each.size)),
    )


@lake_command("upload", layout)
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option("--zone", required=True, help="The zone, or an alias of it.")
@click.option("--table", metavar="NAME", required=True, help="The table's name.")
@click.option("--source", metavar="SYSTEM", help="The source system.")
@click.option("--environment", metavar="NAME", help="The environment, such as dev.")
@click.option("--kind", type=click.Choice(["snapshot", "increment"]), help="Store them as one such load.")
@time_option("--time", "The load's time, by default now.", is_local=False)
@click.option("--partition", "keys", metavar="KEY=VALUE", multiple=True, help="A partition, outermost first.")
@click.option("--pattern", help="The pattern to go by, if several fit.")
@meta_option
def upload(
    paths: tuple[str, ...], keys: tuple[str, ...], pairs: tuple[str, ...], dry_run: bool, as_json: bool, **where: Any
) -> None:
    """Store files where the patterns put a table."""
    handle, partition, metadata = open_lake().layout, key_values(keys, "--partition"), key_values(pairs, "--meta")
    if dry_run:
        from kglake.kernel.user_files import open_upload

        with ExitStack() as stack:
            names = [open_upload(path, stack)[0].name for path in paths]
        placed = handle.place(*names, partition=partition, **where)
        report(placed, as_json, f"Dry run: would go to {', '.join(placed)}, if rights, quotas and schemas allow.")
        return
    stored = handle.upload(*paths, partition=partition, metadata=metadata, **where)
    warn(f"{each.path}: {warning}" for each in stored for warning in each.warnings)
    print_files(stored, as_json)


@lake_command("check", layout)
@click.argument("path", default="")
@click.option("--tiny-size", type=BYTES, default="1MB", help="A file under this size is tiny. [default: 1MB]")
@click.option("--tiny-count", type=int, default=20, metavar="N", help="So many tiny files are too many. [default: 20]")
@click.option("--large-size", type=BYTES, default="1GB", help="A larger table needs partitions. [default: 1GB]")
@click.option("--limit", type=click.IntRange(1), default=200, metavar="N", help="Only the first N. [default: 200]")
@click.option("--fail-if-any", is_flag=True, help="Exit with status 1 if anything is found.")
def check(path: str, limit: int, fail_if_any: bool, as_json: bool, **limits: int) -> None:
    """Report the signs of a swamp, each with the next step.

    They are stray files, misnamed folders, many tiny files, large unpartitioned tables, missing and late increments,
    and schema drift between partitions.
    """
    handle = open_lake().layout
    found = handle.check(path, limit=limit + 1, **limits)
    if as_json:
        print_json(found[:limit])
    for each in () if as_json else found[:limit]:
        say(f"{each.path} ({each.kind}): {each.message}")
        say(f"  {each.next_step}")
    if not found and not as_json:
        say("No signs of a swamp.")
    if len(found) > limit:
        remark("There are more. Give a PATH, or a higher --limit.")
    if not handle.rules().patterns:
        remark(f"Only tables were checked. {_NO_PATTERNS}")
    if found and fail_if_any:
        sys.exit(1)


@lake_command("compact")
@click.argument("ref", metavar="TABLE")
@click.option("--key", metavar="COLUMN", multiple=True, required=True, help="Identifies a row. Repeat it for several.")
@click.option("--delete-column", metavar="COLUMN", help="Marks the rows that delete their key, by true, 1, yes or D.")
@click.option("--delete-value", metavar="VALUE", help="The marker's value for a deletion, if it is another.")
@time_option("--as-of", "Leave later increments for another time.", is_local=False)
def compact(ref: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Merge a table's last snapshot and later increments into a new Parquet snapshot.

    The last row of each key wins. No file is replaced or deleted.
    """
    done = open_lake().compact(ref, dry_run=dry_run, **options)
    warn(done.warnings)
    text = (
        f"{'Dry run: would write' if dry_run else 'Wrote'} {done.snapshot} from {count(len(done.merged), 'file')}: "
        f"{count(done.row_count, 'row')} ({done.inserted:,} inserted, {done.updated:,} updated, {done.deleted:,} "
        f"deleted), {size(done.size)}."
    )
    report(done, as_json, text if done.snapshot else f"Nothing to merge: {done.table} has no new increments.")
