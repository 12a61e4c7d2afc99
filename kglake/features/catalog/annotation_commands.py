"""The commands that say things about resources: owners, properties, descriptions and links."""

from __future__ import annotations

import click

from kglake.cli.output import print_json, print_outcome, print_rows, print_table, report, say
from kglake.cli.target import key_values, lake_command, lake_group, open_lake

owner = lake_group("owner", help="Add, remove, list and join owners.")
properties = lake_group("property", help="Set, remove and list properties, which are metadata keys and values.")
link = lake_group("link", help="Add, remove and list named links between files.")


@lake_command("add", owner)
def add_owners(ref: str, owners: tuple[str, ...], as_json: bool) -> None:
    """Name people or teams as owners of a resource."""
    print_outcome(open_lake().owners.add(ref, *owners), as_json)


@lake_command("remove", owner)
def remove_owners(ref: str, owners: tuple[str, ...], as_json: bool) -> None:
    """Remove owners from a resource."""
    print_outcome(open_lake().owners.remove(ref, *owners), as_json)


@lake_command("ls", owner)
def list_owners(as_json: bool) -> None:
    """List the owners, with how to reach each and how much it owns."""
    found, header = open_lake().owners.ls(), ("owner", "kind", "contact", "owns")
    print_rows(found, as_json, header, lambda each: (each.name, each.kind, each.contact, each.owns))


@lake_command("show", owner)
def show_owner(name: str, as_json: bool) -> None:
    """Say who an owner is and how to reach it, and list what it owns."""
    owners = open_lake().owners
    found, owned = owners.show(name), owners.owned(name)
    if as_json:
        print_json(vars(found) | {"owned": owned})
        return
    say(found.name)
    facts = [("kind", found.kind), ("contact", found.contact), ("members", found.members), ("also", found.joined)]
    facts += [("owns", each.term or each.ref) for each in owned]
    print_table(None, [fact for fact in facts if fact[1]], "  ")


@lake_command("join", owner)
@click.argument("other", metavar="OWNER")
def join_owner(name: str, other: str, as_json: bool) -> None:
    """Make a plain NAME stand for an account or a group.

    That OWNER takes over all that the name owns, and later imports that give the name mean it.
    """
    found = open_lake().owners.join(name, other)
    report(found, as_json, f"{name} now stands for {found.name}.")


@lake_command("set", properties)
@click.argument("pairs", metavar="KEY=VALUE...", nargs=-1, required=True)
def set_properties(ref: str, pairs: tuple[str, ...], as_json: bool) -> None:
    """Give keys their values, as text, on a resource."""
    print_outcome(open_lake().properties.set(ref, key_values(pairs, "KEY=VALUE")), as_json)


@lake_command("remove", properties)
def remove_properties(ref: str, keys: tuple[str, ...], as_json: bool) -> None:
    """Remove keys and their values from a resource."""
    print_outcome(open_lake().properties.remove(ref, *keys), as_json)


@lake_command("ls", properties)
def list_keys(as_json: bool) -> None:
    """List the keys that are in use."""
    print_rows(open_lake().properties.ls(), as_json, ("key", "count"), lambda each: (each.name, each.count))


@lake_command("describe")
@click.option("--title", help="The new title; an empty one removes it.")
@click.option("--description", help="The new description; an empty one removes it.")
def describe(ref: str, title: str | None, description: str | None, as_json: bool) -> None:
    """Set a resource's title or description."""
    if title is None and description is None:
        raise click.UsageError("Give --title, --description or both. To look at a resource, use `kglake show`.")
    print_outcome(open_lake().describe(ref, title=title, description=description), as_json)


@lake_command("annotate")
@click.option("--separator", metavar="TEXT", help="What stands between the tags or owners in one cell. [default: |]")
@click.option("--encoding", metavar="NAME", help="The file's encoding.")
@click.option("--delimiter", metavar="CHAR", help="What stands between the file's cells.")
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


@lake_command("add", link)
def add_link(source: str, relation: str, target: str, as_json: bool) -> None:
    """Link one resource to another, by a relation of any name."""
    print_outcome(open_lake().links.add(source, relation, target), as_json)


@lake_command("remove", link)
def remove_link(source: str, relation: str, target: str, as_json: bool) -> None:
    """Remove a link."""
    print_outcome(open_lake().links.remove(source, relation, target), as_json)


@lake_command("ls", link)
def list_links(ref: str, as_json: bool) -> None:
    """List the links from and to a resource."""
    header = "source", "relation", "target"
    print_rows(open_lake().links.ls(ref), as_json, header, lambda each: (each.source, each.relation, each.target))


@lake_command("relations", link)
def list_relations(as_json: bool) -> None:
    """List the names of the relations that are in use."""
    print_rows(open_lake().links.relations(), as_json, ("relation", "count"), lambda each: (each.name, each.count))
