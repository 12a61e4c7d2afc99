"""The `file` commands that bring content in and out."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_rounds, print_rows, remark, report, size, warn
from kglake.cli.target import every_option, key_values, lake_command, meta_option, open_lake
from kglake.features.uploads.commands import file, print_files

if TYPE_CHECKING:
    from kglake.features.uploads.replication import Replication

directory_option = click.option("-d", "--directory", metavar="PATH", help="A managed directory. [default: your space]")
savepoint_option = click.option("--savepoint", metavar="LABEL", help="Lets it stand beside others of its name.")


@lake_command("upload", file)
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@directory_option
@click.option("--name", help="What to call a single file. Standard input, given as -, needs one.")
@meta_option
@savepoint_option
@click.option(
    "--mode",
    type=click.Choice(["create", "overwrite", "append", "archive"]),
    default="create",
    help="What to do if the name is taken. archive overwrites, and keeps the old content. [default: create]",
)
@click.option("--bundle", metavar="NAME", help="Store them as one ZIP file.")
def upload(
    paths: tuple[str, ...], name: str | None, pairs: tuple[str, ...], dry_run: bool, as_json: bool, **order: Any
) -> None:
    """Store files with their metadata, as one commit."""
    if (name is not None and len(paths) > 1) or ("-" in paths and name is None):
        raise click.UsageError("--name is for a single file, and standard input needs it.")
    lake, metadata = open_lake(), key_values(pairs, "--meta")
    named = [(os.path.basename(path) if name is None else name, path) for path in paths]
    if dry_run:
        from kglake.kernel.user_files import open_upload

        with ExitStack() as stack:
            sizes = {each: 0 if path == "-" else open_upload(path, stack)[1] for each, path in named}
        taken = lake.files.check(sizes, metadata=metadata, **order)
        report(taken, as_json, f"Dry run: {', '.join(taken)} would be stored.")
        return
    sources = [(each, sys.stdin.buffer if path == "-" else path) for each, path in named]
    stored = lake.files.upload(*sources, metadata=metadata, **order)
    warn(f"{each.path}: {warning}" for each in stored for warning in each.warnings)
    print_files(stored, as_json)


@lake_command("register", file)
@click.argument("location", metavar="URL")
@directory_option
@click.option("--name", help="What to call it. [default: the URL's last segment]")
@meta_option
@savepoint_option
def register(location: str, pairs: tuple[str, ...], as_json: bool, **order: Any) -> None:
    """Catalog an out-of-band file by its URL."""
    found = open_lake().files.register(location, metadata=key_values(pairs, "--meta"), **order)
    report(found, as_json, f"Registered {found.path} as {found.uri}.")


@lake_command("download", file)
@click.option("-o", "--output", metavar="FILE", help="A file or folder to write to, or -. [default: its name, here]")
@click.option("--range", metavar="FIRST-LAST", help="Only these bytes, counted from 0. Also FIRST- and -COUNT.")
def download(ref: str, output: str | None, range: str | None) -> None:
    """Fetch a file's content, and check it against its checksum."""
    files = open_lake().files
    if output == "-":
        files.download(ref, sys.stdout.buffer, range=range)
        return
    target = Path(output or ".").expanduser()
    if output and output.endswith("/"):
        target.mkdir(parents=True, exist_ok=True)
    if target.is_dir():
        found = files.show(ref)
        ref, target = found.uri, target / Path(found.name.replace("\\", "_")).name
        if os.path.lexists(target):  # the name is someone else's choice
            raise click.ClickException(f"{target} already exists. Name it with --output to replace it.")
    files.download(ref, target, range=range)
    remark(f"Wrote {target}.")


def _print_replication(done: Replication, as_json: bool, dry_run: bool = False) -> None:
    for error in done.errors:
        remark(f"Not copied: {error}")
    counts = f"{len(done.added):,} added, {len(done.changed):,} changed, {done.unchanged:,} unchanged"
    report(done, as_json, f"Dry run: {counts}. Nothing was stored." if dry_run else f"{counts}.")


@lake_command("replicate", file)
@directory_option
@meta_option
@click.option(
    "--mode",
    type=click.Choice(["overwrite", "archive"]),
    default="overwrite",
    help="What to do with a file that changed. [default: overwrite]",
)
@click.option("--exclude", metavar="GLOB", multiple=True, help="Leave out these paths. Can be repeated.")
@click.option("--watch", is_flag=True, help="Go on until Ctrl-C, copying each file once it has stopped changing.")
@every_option()
def replicate(
    folder: str, pairs: tuple[str, ...], watch: bool, every: float, dry_run: bool, as_json: bool, **order: Any
) -> None:
    """Upload a folder's new and changed files.

    Subfolders become subdirectories. Nothing is deleted. The exit status is 1 if a file was not copied.
    """
    files, metadata = open_lake().files, key_values(pairs, "--meta")
    if not watch:
        _print_replication(
            done := files.replicate(folder, metadata=metadata, dry_run=dry_run, **order), as_json, dry_run
        )
        raise SystemExit(1 if done.errors else 0)
    if dry_run:
        raise click.UsageError("Give --watch or --dry-run, not both.")
    looks = files.watch(folder, metadata=metadata, every=every, **order)
    news = (done for done in looks if done.added or done.changed or done.errors)
    print_rounds(f"Watching {folder}.", news, lambda done: _print_replication(done, as_json))


@lake_command("transfers", file)
def transfers(as_json: bool) -> None:
    """List your uploads that the server has under way, and the last that it ended."""
    print_rows(
        open_lake().files.transfers(),
        as_json,
        ("started", "state", "received", "of", "files", "error"),
        lambda it: (f"{it.started:%F %T}", it.state, size(it.received), size(it.size), ", ".join(it.names), it.error),
    )
