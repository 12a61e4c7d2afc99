"""The commands for permissions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kglake.cli.output import print_json, print_table, report, say, warn
from kglake.cli.target import lake_command, lake_group, open_lake

if TYPE_CHECKING:
    from kglake.features.accounts.permissions import Permissions

access = lake_group("access", help="Grant, revoke, list and explain permissions.")


def print_permissions(permissions: Permissions, as_json: bool) -> None:
    if as_json:
        print_json(permissions)
    elif permissions.guard is None:
        say(f"{permissions.ref} is open to the whole tenant.")
    else:
        say(permissions.ref + (f" has the permissions of {permissions.guard}" * (permissions.guard != permissions.ref)))
        rows = [(each.user, each.rights or "none") for each in permissions.grants]
        rows += [(each.user, f"{each.rights or 'none'}, from {each.source}") for each in permissions.inherited]
        print_table(None, [(permissions.owner, "owner"), *rows], "  ")
        if permissions.confined_to:
            say(f"Everyone here means those who may read {', '.join(permissions.confined_to)}.")
    warn(permissions.warnings)


@lake_command("grant", access)
def grant(ref: str, user: str, rights: str, as_json: bool) -> None:
    """Set an account's or a group's rights on a directory, a data point or a named graph.

    RIGHTS are any of r, w and d, or `none` to deny an account all. USER can be a group, or `everyone`.
    Where a graph and a data point share an IRI, write `graph:IRI` or `datapoint:IRI`.
    """
    print_permissions(open_lake().access.grant(ref, user, rights), as_json)


@lake_command("revoke", access)
def revoke(ref: str, user: str, as_json: bool) -> None:
    """Take away an account's or a group's permission on a directory, a data point or a named graph."""
    print_permissions(open_lake().access.revoke(ref, user), as_json)


@lake_command("place", access)
@click.argument("path", metavar="DIRECTORY")
def place(ref: str, path: str, as_json: bool) -> None:
    """Put a scanned source, or a part of one, under a directory's permissions."""
    print_permissions(open_lake().access.place(ref, path), as_json)


@lake_command("release", access)
def release(ref: str, as_json: bool) -> None:
    """Take a scanned source out from under the directory where it was placed."""
    print_permissions(open_lake().access.release(ref), as_json)


@lake_command("ls", access)
def list_permissions(ref: str, as_json: bool) -> None:
    """List a resource's owner and permissions."""
    print_permissions(open_lake().access.ls(ref), as_json)


@lake_command("why", access)
def why(user: str, ref: str, as_json: bool) -> None:
    """Say what an account may do with a resource, and why."""
    found = open_lake().access.why(user, ref)
    rights = {"read": found.can_read, "write": found.can_write, "delete": found.can_delete, "grant": found.can_grant}
    allowed = ", ".join(verb for verb, is_allowed in rights.items() if is_allowed) or "nothing"
    guard = f" (by the permissions of {found.guard})" if found.guard not in (None, found.ref) else ""
    report(found, as_json, f"{found.user} on {found.ref}: {allowed}{guard}, since {found.reason}")
