"""The commands for metadata schemas."""

from __future__ import annotations

import sys
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import plain, print_json, print_outcome, print_rows, print_table, remark, say, warn
from kglake.cli.target import encoding_option, input_file, lake_command, lake_group, open_lake
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.store.shacl.registry import Mode

schema = lake_group("schema", help="Say which properties resources must have, and which policies hold.")
directory_option = click.option("--directory", metavar="REF", help="That directory's rule, in place of a NAME.")


def _check_one(usage: str, *choices: str | None) -> None:
    if sum(choice is not None for choice in choices) != 1:
        raise click.UsageError(f"Give one of: {usage}.")


@lake_command("set", schema)
@click.argument("words", metavar="[NAME] FILE", nargs=-1, required=True)
@directory_option
@click.option("--format", type=click.Choice(["yaml", "turtle"]), help="The file's format. [default: detected]")
@encoding_option
def set_schema(words: tuple[str, ...], directory: str | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Set a catalog-wide schema, or a directory's rule.

    FILE is YAML or SHACL in Turtle, and - is standard input. Resources that break it stay, and are reported.
    """
    if len(words) != (2 if directory is None else 1):
        raise click.UsageError("Give NAME FILE, or --directory REF FILE.")
    name, source = words[0] if directory is None else None, sys.stdin.buffer if words[-1] == "-" else Path(words[-1])
    outcome = open_lake().schemas.set(name, source, directory=directory, dry_run=dry_run, **options)
    print_outcome(outcome, as_json, dry_run)


@lake_command("remove", schema)
@directory_option
def remove_schema(name: str | None, directory: str | None, dry_run: bool, as_json: bool) -> None:
    """Remove a schema, or a directory's rule."""
    _check_one("NAME, --directory", name, directory)
    print_outcome(open_lake().schemas.remove(name, directory=directory, dry_run=dry_run), as_json, dry_run)


@lake_command("ls", schema)
def list_schemas(as_json: bool) -> None:
    """List the schemas and rules. A required key has a star."""
    print_rows(
        open_lake().schemas.ls(),
        as_json,
        ("schema", "directory", "applies to", "keys", "policies"),
        lambda it: (
            it.name,
            it.directory,
            plain(it.applies_to) + " (off)" * (not it.in_force),
            tuple(key.name + "*" * key.required for key in it.keys),
            tuple(policy.name for policy in it.policies),
        ),
    )


@lake_command("show", schema)
@directory_option
@click.option("--upload", metavar="REF", help="All that an upload into that directory must meet.")
@click.option("--turtle", is_flag=True, help="Print the SHACL shapes.")
@click.option("--text", is_flag=True, help="Print the schema as it was written, or else its shapes.")
def show_schema(
    name: str | None, directory: str | None, upload: str | None, turtle: bool, text: bool, as_json: bool
) -> None:
    """Show the keys and policies of a schema or rule."""
    _check_one("NAME, --directory, --upload", name, directory, upload)
    shown = open_lake().schemas.show(name, directory=directory, upload=upload)
    if as_json:
        print_json(shown)
    elif turtle or text:
        source = shown.text if text and shown.text else shown.turtle
        click.echo("\n".join(map(plain, source.split("\n"))), nl=False)
    else:
        state = f"Other keys are {'allowed' if shown.other_keys else 'refused'}."
        say(f"For {', '.join(shown.applies_to)}. {state if shown.in_force else 'Off: the catalog is free-form.'}")
        rows = ((key.name, "yes" if key.required else "no", key.expected, key.description) for key in shown.keys)
        if shown.keys or not shown.policies:
            print_table(("key", "required", "value", "description"), rows)
        if shown.policies:
            demands = ((it.name, "yes" if it.refuses else "no", each) for it in shown.policies for each in it.demands)
            print_table(("policy", "refuses", "demand"), demands)


@lake_command("mode", schema)
@click.argument("mode", type=click.Choice(["free-form", "strict", "schematic"]), required=False)
def schema_mode(mode: Mode | None, dry_run: bool, as_json: bool) -> None:
    """Show or set how schemas apply.

    In a free-form catalog only directory rules hold. In a schematic one schemas hold too, and a strict one also refuses
    keys that none declares. Until you choose, a catalog with a schema is schematic.
    """
    schemas = open_lake().schemas
    if mode:
        print_outcome(schemas.mode(mode, dry_run=dry_run), as_json, dry_run)
    else:
        (print_json if as_json else say)(schemas.mode())


@lake_command("check", schema)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many resources.")
def check_schemas(ref: str | None, limit: int | None, as_json: bool) -> None:
    """List the resources that do not conform.

    With a REF, only that and what lies in it. The exit status is 1 if there are any.
    """
    found = open_lake().schemas.check(ref, limit=limit)
    if as_json:
        print_json(found)
    elif found:
        click.echo("\n".join(plain(f"{each.ref}: {problem.message}") for each in found for problem in each.problems))
        remark(f"Not conforming: {count(len(found), 'resource')}{' or more' * (len(found) == limit)}.")
    else:
        say("Everything conforms.")
    if found:
        sys.exit(1)


@lake_command("breaches", schema)
@click.option("--owner", metavar="NAME", help="Only this owner's.")
def list_breaches(ref: str | None, owner: str | None, as_json: bool) -> None:
    """List what does not conform, by owner.

    With a REF, only that and what lies in it. The exit status is 1 if there is anything.
    """
    found = open_lake().schemas.breaches(ref, owner=owner)
    if as_json:
        print_json(found)
    elif not found:
        say("Everything conforms.")
    for name, owned in groupby(() if as_json else found, lambda each: each.owner):
        say(f"{name or 'No owner'}:")
        for resource in (each.resource for each in owned):
            click.echo("\n".join("  " + plain(f"{resource.ref}: {each.message}") for each in resource.problems))
    if found:
        sys.exit(1)


@lake_command("validate")
@click.option("--shapes", metavar="FILE", multiple=True, required=True, help="SHACL in any syntax of RDF, or YAML.")
@click.argument("more", metavar="[FILE]...", nargs=-1)
@click.option("--graph", metavar="IRI", default="default", help="Check this named graph, and not the catalog.")
@click.option("--format", type=click.Choice(["text", "json", "turtle"]), default="text", help="[default: text]")
@encoding_option
def validate(shapes: tuple[str, ...], more: tuple[str, ...], format: str, as_json: bool, **options: Any) -> None:
    """Check the catalog against SHACL shapes.

    Nothing is installed. Every FILE holds shapes, and - is standard input. The format turtle is a standard
    sh:ValidationReport. The exit status is 1 if there is a violation.
    """
    report = open_lake().validate(*map(input_file, shapes + more), **options)
    warn(report.warnings)
    if as_json or format == "json":
        print_json(report)
    elif format == "turtle":
        sys.stdout.buffer.write(report.turtle.encode())
    elif report.conforms:
        say("Everything conforms.")
    else:
        for each in report.results:
            say(f"{each.severity}: {each.ref}: {each.message}.")
            for path in each.paths:
                click.echo("  " + plain(f"Path: {path}."))
        remark(f"{count(len(report.results), 'result')}, with {count(report.violations, 'violation')}.")
    if report.violations:
        sys.exit(1)
