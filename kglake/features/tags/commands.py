"""The `tag` commands."""

from __future__ import annotations

import click

from kglake.cli.output import print_outcome, print_rows
from kglake.cli.target import lake_command, lake_group, open_lake

tag = lake_group("tag", help="Assign, remove, nest and list tags, and review suggested ones.")


@lake_command("add", tag)
def add_tags(ref: str, tags: tuple[str, ...], as_json: bool) -> None:
    """Assign tags to a resource."""
    print_outcome(open_lake().tags.add(ref, *tags), as_json)


@lake_command("remove", tag)
def remove_tags(ref: str, tags: tuple[str, ...], as_json: bool) -> None:
    """Take tags off a resource.

    A tags file that had them does not put them back.
    """
    print_outcome(open_lake().tags.remove(ref, *tags), as_json)


@lake_command("nest", tag)
@click.argument("name", metavar="TAG")
def nest_tag(name: str, broader: str, as_json: bool) -> None:
    """Place a tag under a broader one."""
    print_outcome(open_lake().tags.nest(name, broader), as_json)


@lake_command("unnest", tag)
@click.argument("name", metavar="TAG")
def unnest_tag(name: str, broader: str, as_json: bool) -> None:
    """Take a tag out from under a broader one."""
    print_outcome(open_lake().tags.unnest(name, broader), as_json)


@lake_command("ls", tag)
def list_tags(as_json: bool) -> None:
    """List the tags, and how often each is assigned."""
    header = "tag", "count", "broader"
    print_rows(open_lake().tags.ls(), as_json, header, lambda each: (each.label, each.count, ", ".join(each.broader)))


@lake_command("suggestions", tag)
@click.argument("ref", default="")
def list_suggestions(ref: str, as_json: bool) -> None:
    """List the tags that are suggested for fields and tables.

    These are the ones not yet accepted or dismissed: all, or those at or under REF.
    """
    print_rows(open_lake().tags.suggestions(ref), as_json, ("field", "suggested"), lambda each: (each.ref, each.tag))


@lake_command("accept", tag)
@click.argument("tags", nargs=-1)
def accept_suggestions(ref: str, tags: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Assign suggested tags: all, or only TAGS.

    REF is a field, or a table, directory or source for all the fields under it.
    """
    print_outcome(open_lake().tags.accept(ref, *tags, dry_run=dry_run), as_json, dry_run)


@lake_command("dismiss", tag)
@click.argument("tags", nargs=-1)
def dismiss_suggestions(ref: str, tags: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Reject suggested tags: all, or only TAGS.

    REF is a field, or a table, directory or source for all the fields under it. No scan suggests them again.
    """
    print_outcome(open_lake().tags.dismiss(ref, *tags, dry_run=dry_run), as_json, dry_run)
