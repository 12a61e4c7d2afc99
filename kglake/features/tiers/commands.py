"""The `tier` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_rows, print_table, remark, report, say, warn
from kglake.cli.target import lake_command, lake_group, open_lake
from kglake.wording import count, size

if TYPE_CHECKING:
    from kglake.features.tiers.plan import TierReport

group = lake_group("tier", help="Keep files hot, warm or cold, by rules on their age and use. For the operator.")


def _money(amount: float) -> str:
    """A small amount keeps two significant digits."""
    return f"{amount:,.2f}" if abs(amount) >= 0.1 or not amount else f"{float(f'{amount:.2g}'):.12f}".rstrip("0")


def _effect(saving: float) -> str:
    return f"an estimated {'saving' if saving >= 0 else 'extra cost'} of {_money(abs(saving))} a month"


def _print_report(done: TierReport, as_json: bool, verb: str) -> None:
    warn(done.warnings)
    for error in done.errors:
        remark(f"Error: {error}")
    if as_json:
        print_json(done)
    elif done.moves:
        rows = [
            (it.path, size(it.size), it.from_tier, it.to_tier, it.rule, _money(it.monthly_saving)) for it in done.moves
        ]
        print_table(("path", "size", "from", "to", "rule", "saving"), rows)
        say(f"{verb} {count(len(done.moves), 'file')}, {size(done.size)}, for {_effect(done.monthly_saving)}.")
    else:
        say("Nothing was moved." if done.errors else "There is nothing to move.")
    if done.errors:
        raise click.exceptions.Exit(1)


@lake_command("set", group)
@click.argument("name")
@click.argument("tier", type=click.Choice(["hot", "warm", "cold"]))
@click.option("--path", metavar="PATH", help="Only files at or under this path.")
@click.option("--tag", metavar="TAG", help="Only files with this tag, or in a folder or table with it.")
@click.option("--age-days", type=int, metavar="N", help="Once their content is this old.")
@click.option("--idle-days", type=int, metavar="N", help="Once they were neither read nor written for this long.")
def set_rule(as_json: bool, **rule: Any) -> None:
    """Add a rule, or replace the one of that name.

    A hot rule outranks all others, and a cold one a warm one. A file that meets no rule is hot.
    """
    made = open_lake().tiers.set(**rule)
    report(made, as_json, f"Set the rule {made.name}. `kglake tier plan` shows what would move.")


@lake_command("remove", group)
def remove_rule(name: str, as_json: bool) -> None:
    """Remove a rule."""
    report(rule := open_lake().tiers.remove(name), as_json, f"Removed the rule {rule.name}.")


@lake_command("ls", group)
def list_rules(as_json: bool) -> None:
    """List the rules."""
    header = "name", "tier", "path", "tag", "age days", "idle days"
    print_rows(open_lake().tiers.ls(), as_json, header, lambda rule: tuple(vars(rule).values()))


@lake_command("plan", group)
def plan(path: str | None, as_json: bool) -> None:
    """Show which managed files the rules would move, and what that saves."""
    _print_report(open_lake().tiers.plan(path), as_json, "Would move")


@lake_command("apply", group)
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
def apply(path: str | None, dry_run: bool, as_json: bool) -> None:
    """Move managed files' content to the tiers that the rules give it.

    Each is copied, verified and committed before the old copy is deleted. Its URI stays.
    """
    _print_report(open_lake().tiers.apply(path, dry_run=dry_run), as_json, "Would move" if dry_run else "Moved")


@lake_command("lifecycle", group)
@click.option("-o", "--output", metavar="FILE", help="Write it there, and not to stdout.")
def lifecycle(bucket: str, output: str | None, as_json: bool) -> None:
    """Write the rules as an S3 lifecycle configuration for a scanned bucket. No bucket is changed."""
    found = open_lake().tiers.lifecycle(bucket, output)
    warn([*(f"Left out {each}." for each in found.left_out), *found.warnings])
    summary = f"{count(found.rules, 'rule')} for {found.bucket}, with {_effect(found.monthly_saving)}"
    if as_json:
        print_json(found)
    elif found.configuration and output:
        say(f"Wrote {output}: {summary}.")
    elif found.configuration:
        click.echo(found.configuration, nl=False)
        remark(f"{summary}.")
    if not found.configuration:  # or a script would put a file that an earlier run wrote
        raise click.exceptions.Exit(1)
