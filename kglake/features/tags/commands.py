"""The commands that say things about resources."""

from __future__ import annotations

import click

from kglake.cli.output import print_outcome, print_rows
from kglake.cli.target import dry_run_option, json_option, key_values, lake_command, open_lake

tag = click.Group("tag", help="Assign, remove, nest and list tags, and review suggested ones.")
owner = click.Group("owner", help="Add and remove owners.")
properties = click.Group("property", help="Set, remove and list properties, which are metadata keys and values.")


@lake_command("add", tag)
@click.argument("ref")
@click.argument("tags", nargs=-1, required=True)
@json_option
def add_tags(ref: str, tags: tuple[str, ...], as_json: bool) -> None:
    """Assign tags to a resource."""
    print_outcome(open_lake().tags.add(ref, *tags), as_json)


@lake_command("remove", tag)
@click.argument("ref")
@click.argument("tags", nargs=-1, required=True)
@json_option
def remove_tags(ref: str, tags: tuple[str, ...], as_json: bool) -> None:
    """Take tags off a resource.

    A tags file that had them does not put them back.
    """
    print_outcome(open_lake().tags.remove(ref, *tags), as_json)


@lake_command("nest", tag)
@click.argument("name", metavar="TAG")
@click.argument("broader")
@json_option
def nest_tag(name: str, broader: str, as_json: bool) -> None:
    """Place a tag under a broader one."""
    print_outcome(open_lake().tags.nest(name, broader), as_json)


@lake_command("unnest", tag)
@click.argument("name", metavar="TAG")
@click.argument("broader")
@json_option
def unnest_tag(name: str, broader: str, as_json: bool) -> None:
    """Take a tag out from under a broader one."""
    print_outcome(open_lake().tags.unnest(name, broader), as_json)


@lake_command("ls", tag)
@json_option
def list_tags(as_json: bool) -> None:
    """List the tags, and how often each is assigned."""
    header = "tag", "count", "broader"
    print_rows(open_lake().tags.ls(), as_json, header, lambda each: (each.label, each.count, ", ".join(each.broader)))


@lake_command("suggestions", tag)
@click.argument("ref", default="")
@json_option
def list_suggestions(ref: str, as_json: bool) -> None:
    """List the tags that are suggested for fields and tables.

    These are the ones not yet accepted or dismissed: all, or those at or under REF.
    """
    print_rows(open_lake().tags.suggestions(ref), as_json, ("field", "suggested"), lambda each: (each.ref, each.tag))


@lake_command("accept", tag)
@click.argument("ref")
@click.argument("tags", nargs=-1)
@dry_run_option
@json_option
def accept_suggestions(ref: str, tags: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Assign suggested tags: all, or only TAGS.

    REF is a field, or a table, directory or source for all the fields under it.
    """
    print_outcome(open_lake().tags.accept(ref, *tags, dry_run=dry_run), as_json, dry_run)


@lake_command("dismiss", tag)
@click.argument("ref")
@click.argument("tags", nargs=-1)
@dry_run_option
@json_option
def dismiss_suggestions(ref: str, tags: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Reject suggested tags: all, or only TAGS.

    REF is a field, or a table, directory or source for all the fields under it. No scan suggests them again.
    """
    print_outcome(open_lake().tags.dismiss(ref, *tags, dry_run=dry_run), as_json, dry_run)


@lake_command("add", owner)
@click.argument("ref")
@click.argument("owners", nargs=-1, required=True)
@json_option
def add_owners(ref: str, owners: tuple[str, ...], as_json: bool) -> None:
    """Name people or teams as owners of a resource."""
    print_outcome(open_lake().owners.add(ref, *owners), as_json)


@lake_command("remove", owner)
@click.argument("ref")
@click.argument("owners", nargs=-1, required=True)
@json_option
def remove_owners(ref: str, owners: tuple[str, ...], as_json: bool) -> None:
    """Remove owners from a resource."""
    print_outcome(open_lake().owners.remove(ref, *owners), as_json)


@lake_command("set", properties)
@click.argument("ref")
@click.argument("pairs", metavar="KEY=VALUE...", nargs=-1, required=True)
@json_option
def set_properties(ref: str, pairs: tuple[str, ...], as_json: bool) -> None:
    """Give keys their values, as text, on a resource."""
    print_outcome(open_lake().properties.set(ref, key_values(pairs, "KEY=VALUE")), as_json)


@lake_command("remove", properties)
@click.argument("ref")
@click.argument("keys", nargs=-1, required=True)
@json_option
def remove_properties(ref: str, keys: tuple[str, ...], as_json: bool) -> None:
    """Remove keys and their values from a resource."""
    print_outcome(open_lake().properties.remove(ref, *keys), as_json)


@lake_command("ls", properties)
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys that are in use."""
    print_rows(open_lake().properties.ls(), as_json, ("key", "count"), lambda each: (each.name, each.count))


@lake_command("describe")
@click.argument("ref")
@click.option("--title", help="The new title; an empty one removes it.")
@click.option("--description", help="The new description; an empty one removes it.")
@json_option
def describe(ref: str, title: str | None, description: str | None, as_json: bool) -> None:
    """Set a resource's title or description."""
    if title is None and description is None:
        raise click.UsageError("Give --title, --description or both. To look at a resource, use `kglake show`.")
    print_outcome(open_lake().describe(ref, title=title, description=description), as_json)


@lake_command("annotate")
@click.argument("file")
@click.option("--separator", metavar="TEXT", help="What stands between the tags or owners in one cell. [default: |]")
@click.option("--encoding", metavar="NAME", help="The file's encoding.")
@click.option("--delimiter", metavar="CHAR", help="What stands between the file's cells.")
@dry_run_option
@json_option
def annotate(
    file: str, separator: str | None, encoding: str | None, delimiter: str | None, dry_run: bool, as_json: bool
) -> None:
    """Annotate many resources from a CSV file or workbook.

    Its columns are path (a REF), and any of title, description, tags, owners and property:KEY. An empty cell changes
    nothing. If any row cannot be applied, none is.
    """
    from kglake.sources.files.options import ReadOptions

    options = ReadOptions(encoding=encoding, delimiter=delimiter)
    print_outcome(open_lake().annotate(file, options=options, separator=separator, dry_run=dry_run), as_json, dry_run)


COMMANDS = (tag, owner, properties, describe, annotate)
