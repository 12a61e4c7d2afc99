"""The commands for groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kglake.cli.output import print_rows, report
from kglake.cli.target import lake_command, lake_group, open_lake

if TYPE_CHECKING:
    from kglake.features.accounts.groups import AccountGroup

group = lake_group("group", help="Add, remove and list groups of accounts, and their members.")


def _print_group(found: AccountGroup, as_json: bool) -> None:
    members = f"The members of {found.name}: {', '.join(found.members) or 'none'}."
    report(found, as_json, f"Removed the group {found.name}, and its permissions." if found.is_removed else members)


@lake_command("add", group)
@click.argument("members", nargs=-1)
@click.option("--contact", metavar="ADDRESS", help="An e-mail address or a URL that reaches the group.")
@click.option("--claim", metavar="VALUE", help="Take the members from this group of the single sign-on provider.")
def add_group(name: str, members: tuple[str, ...], contact: str | None, claim: str | None, as_json: bool) -> None:
    """Make a group, or add members to one.

    Its name then works wherever an account's does in `access grant`, `file share` and `owner add`.
    """
    _print_group(open_lake().groups.add(name, *members, contact=contact, claim=claim), as_json)


@lake_command("remove", group)
@click.argument("members", nargs=-1)
def remove_group(name: str, members: tuple[str, ...], as_json: bool) -> None:
    """Take members out of a group, or without any remove the group and its permissions."""
    _print_group(open_lake().groups.remove(name, *members), as_json)


@lake_command("ls", group)
def list_groups(name: str | None, as_json: bool) -> None:
    """List the groups, or one of them, with their members."""
    print_rows(
        open_lake().groups.ls(name),
        as_json,
        ("group", "members", "kept by", "contact"),
        lambda each: (each.name, each.members, "single sign-on" if each.claim else each.keeper, each.contact),
    )
