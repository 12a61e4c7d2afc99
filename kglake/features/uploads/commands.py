"""The `file` commands."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.long_lists import Paging, paged
from kglake.cli.output import print_rounds, print_rows, print_table, remark, report, say, warn
from kglake.cli.target import (
    BYTES,
    every_option,
    key_values,
    lake_command,
    lake_group,
    meta_option,
    open_lake,
    time_option,
)
from kglake.features.accounts.access_commands import print_permissions
from kglake.wording import count, size

if TYPE_CHECKING:
    from kglake.features.uploads.records import File
    from kglake.features.uploads.replication import Replication

file = lake_group("file", help="Upload, download, find, share and change managed files.")
directory_option = click.option("-d", "--directory", metavar="PATH", help="A managed directory. [default: your space]")
savepoint_option = click.option("--savepoint", metavar="LABEL", help="Lets it stand beside others of its name.")


def print_files(files: Sequence[File], as_json: bool) -> None:
    def row(each: File) -> tuple[object, ...]:
        status = each.status + ", locked" * bool(each.locked_by) + ", shared" * bool(each.shared_with)
        return each.path, status, size(each.size), each.modified and f"{each.modified.astimezone():%F %R}", each.uri

    print_rows(files, as_json, ("path", "status", "size", "modified", "uri"), row)


@lake_command("ls", file)
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@click.option("-d", "--directory", metavar="PATH", help="Only below this directory or space; @ is yours.")
@click.option("--name", metavar="GLOB", help="Only with such a name.")
@click.option("--extension", metavar="EXT", help="Only with this extension.")
@time_option("--since", "Only those written then or later.")
@time_option("--until", "Only those written before then.")
@click.option("--min-size", type=BYTES, help="Only this large or larger, such as 10MB.")
@click.option("--max-size", type=BYTES, help="Only this large or smaller.")
@meta_option
@click.option(
    "--status",
    type=click.Choice(["stored", "archived", "external", "deleted", "scanned"]),
    help="[default: all but deleted]",
)
@click.option("--shared", is_flag=True, help="Only those shared by you or with you.")
@click.option("--limit", type=int, metavar="N", help="Only the first N.")
def list_files(words: tuple[str, ...], pairs: tuple[str, ...], as_json: bool, **filters: Any) -> None:
    """List the files that pass every filter.

    Each word of TEXT must occur in the path, title, description, tags or metadata. In --meta, * is any value.
    """
    print_files(open_lake().files.ls(" ".join(words), metadata=key_values(pairs, "--meta"), **filters), as_json)


@lake_command("show", file)
def show_file(ref: str, as_json: bool) -> None:
    """Show a file's URI, status, checksum, metadata, shares and links."""
    found = open_lake().files.show(ref)
    report(found, as_json, f"{found.path} ({found.status})")
    if as_json:
        return
    rows: list[tuple[str, object]] = [("uri", found.uri), ("url", found.url), ("savepoint", found.savepoint)]
    rows += [("size", size(found.size)), ("sha256", found.sha256), ("media type", found.media_type)]
    rows += [("tier", found.tier)]
    rows += [("rows", found.row_count), ("owner", found.owner), ("uploaded by", found.uploaded_by)]
    rows += [("modified", found.modified and found.modified.replace(microsecond=0)), ("locked by", found.locked_by)]
    rows += [("shared with", ", ".join(found.shared_with)), ("tags", ", ".join(found.tags))]
    rows += [(f"meta:{key}", value) for key, value in found.metadata.items()]
    rows += [("link", f"{each.source} -{each.relation}-> {each.target}") for each in found.links]
    rows += [*(("bundles", name) for name in found.bundled), *(("warning", text) for text in found.warnings)]
    print_table(None, [row for row in rows if row[1] not in (None, "")], "  ")


@lake_command("history", file)
@click.option("--action", metavar="NAME", help='Only this kind, such as download or "move out".')
@paged
def file_history(ref: str, action: str | None, paging: Paging, as_json: bool) -> None:
    """List the operations on a file, newest first.

    Of a directory, it also lists who moved which file out of it.
    """
    with paging.page(lambda limit: open_lake().files.history(ref, action=action, limit=limit)) as operations:
        print_rows(
            operations,
            as_json,
            ("time", "actor", "action", "size", "message"),
            lambda each: (f"{each.time.astimezone():%F %T}", each.actor, each.action, size(each.size), each.message),
        )


@lake_command("statistics", file)
def statistics(as_json: bool) -> None:
    """Count the managed files that you can see, and the operations on them."""
    found = open_lake().files.statistics()
    report(found, as_json, f"{count(found.files, 'file')}, {size(found.size)}")
    groups = {"status": found.by_status, "directory": found.by_directory, "extension": found.by_extension}
    for title, tallies in (groups | {"uploader": found.by_uploader, "operation": found.operations}).items():
        if tallies and not as_json:
            say("")
            print_table((title, "count", "size"), ((each.name, each.count, size(each.size)) for each in tallies))


@lake_command("share", file)
def share(ref: str, users: tuple[str, ...], as_json: bool) -> None:
    """Let other accounts see and download a file of your space."""
    print_permissions(open_lake().files.share(ref, *users), as_json)


@lake_command("unshare", file)
def unshare(ref: str, users: tuple[str, ...], as_json: bool) -> None:
    """Take a share back."""
    print_permissions(open_lake().files.unshare(ref, *users), as_json)


@lake_command("move", file)
@click.option("--name", help="Its new name.")
def move(ref: str, directory: str | None, name: str | None, as_json: bool) -> None:
    """Move a file to a directory or a space, or rename it.

    It keeps its URI and its versions, and takes on the permissions of where it goes. @ is your own space.
    """
    moved = open_lake().files.move(ref, directory, name=name)
    report(moved, as_json, f"It is now {moved.path}.")


@lake_command("lock", file)
def lock(ref: str, as_json: bool) -> None:
    """Stop everyone from replacing, moving or deleting a file."""
    locked = open_lake().files.lock(ref)
    report(locked, as_json, f"{locked.path} is locked.")


@lake_command("unlock", file)
def unlock(ref: str, as_json: bool) -> None:
    """Lift a lock."""
    unlocked = open_lake().files.unlock(ref)
    report(unlocked, as_json, f"{unlocked.path} is not locked.")


@lake_command("versions", file)
def versions(ref: str, as_json: bool) -> None:
    """List a file's other versions, newest first."""
    print_files(open_lake().files.versions(ref), as_json)


@lake_command("restore", file)
def restore(ref: str, as_json: bool) -> None:
    """Make an archived version the current one. What it replaces is archived."""
    restored = open_lake().files.restore(ref)
    report(restored, as_json, f"Restored {restored.path}.")
    warn(restored.warnings)


@lake_command("archive", file)
def archive(ref: str, as_json: bool) -> None:
    """Set a file aside under a savepoint, and free its name."""
    archived = open_lake().files.archive(ref)
    report(archived, as_json, f"It is now {archived.path}.")


@lake_command("delete", file)
def delete(ref: str, as_json: bool) -> None:
    """Delete a file's content for good. Its record stays, and its shares end."""
    deleted = open_lake().files.delete(ref)
    warn(deleted.warnings)
    report(deleted, as_json, f"Deleted. Its record is {deleted.path}.")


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
