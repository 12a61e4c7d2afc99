"""The commands for managed directories and quotas."""

from __future__ import annotations

import click

from kglake.cli.output import print_rows, report
from kglake.cli.target import BYTES, key_values, lake_command, lake_group, meta_option, open_lake
from kglake.wording import size

directory = lake_group("directory", help="Add, list and remove managed directories.")


quota = lake_group("quota", help="Set and list limits on stored content.")


@lake_command("add", directory)
@meta_option
def add_directory(path: str, pairs: tuple[str, ...], as_json: bool) -> None:
    """Make a directory that you own, and any that are missing above it."""
    added = open_lake().directories.add(path, metadata=key_values(pairs, "--meta"))
    report(added, as_json, f"The directory {added.path} is there, and {added.owner} owns it.")


@lake_command("remove", directory)
def remove_directory(path: str, as_json: bool) -> None:
    """Remove an empty directory, with its rule and its permissions."""
    removed = open_lake().directories.remove(path)
    report(removed, as_json, f"Removed {removed.path}.")


@lake_command("ls", directory)
@click.argument("path", default="")
def list_directories(path: str, as_json: bool) -> None:
    """List the tree of the directories on which you have a right.

    `kglake ls -r` lists the tree with its files.
    """
    print_rows(
        open_lake().directories.ls(path),
        as_json,
        ("path", "files", "rights", "owner", "sources"),
        lambda each: (each.path, each.files, each.rights, each.owner, each.sources),
    )


@lake_command("set", quota)
@click.argument("limit", metavar="SIZE|none")
@click.option("--user", metavar="NAME", help="Whose quota it is. [default: the whole tenant's]")
def set_quota(limit: str, user: str | None, as_json: bool) -> None:
    """Set a quota such as 500MB, or remove it with `none`."""
    found = open_lake().quotas.set(None if limit.lower() == "none" else BYTES.convert(limit, None, None), user=user)
    allowed = "has no quota" if found.limit is None else f"may store {size(found.limit)}"
    report(found, as_json, f"{found.user or 'The tenant'} {allowed}, and uses {size(found.used)}.")


@lake_command("ls", quota)
@click.option("--everyone", is_flag=True, help="Also the tenant, and the accounts without a quota. For admins.")
def list_quotas(everyone: bool, as_json: bool) -> None:
    """List quotas, and what is used of each."""
    print_rows(
        open_lake().quotas.ls(everyone=everyone),
        as_json,
        ("user", "used", "limit"),
        lambda each: (each.user or "(tenant)", size(each.used), size(each.limit) or "none"),
    )
