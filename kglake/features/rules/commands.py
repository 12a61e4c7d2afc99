"""The commands for admins' rules."""

from __future__ import annotations

import click

from kglake.cli.output import plain, print_json, print_outcome, print_rows, warn
from kglake.cli.target import encoding_option, input_file, lake_command, lake_group, open_lake

rule = lake_group("rule", help="Write rules of inference of your own.")


@lake_command("set", rule)
@encoding_option
def set_rule(name: str, file: str, encoding: str | None, dry_run: bool, as_json: bool) -> None:
    """Set a rule, and infer what follows from it.

    FILE holds a SPARQL CONSTRUCT of triple patterns and filters, or SHACL rules of that form; - is standard input.
    It replaces a rule of the same name.
    """
    print_outcome(open_lake().rules.set(name, input_file(file), encoding=encoding, dry_run=dry_run), as_json, dry_run)


@lake_command("remove", rule)
def remove_rule(name: str, dry_run: bool, as_json: bool) -> None:
    """Remove a rule, and all that followed only from it."""
    print_outcome(open_lake().rules.remove(name, dry_run=dry_run), as_json, dry_run)


@lake_command("ls", rule)
def list_rules(as_json: bool) -> None:
    """List the rules."""
    rules = open_lake().rules.ls()
    print_rows(rules, as_json, None, lambda each: (each.name,))
    warn([f"The rule {each.name} is not run: {each.problem}" for each in rules if each.problem])


@lake_command("show", rule)
def show_rule(name: str, as_json: bool) -> None:
    """Print the text of a rule."""
    shown = open_lake().rules.show(name)
    if as_json:
        print_json(shown)
    else:
        click.echo("\n".join(map(plain, shown.text.splitlines())))
