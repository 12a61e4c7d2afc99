"""The `contract` commands."""

from __future__ import annotations

from collections import Counter

import click

from kglake.cli.output import print_json, print_outcome, print_rows, print_table, say, warn
from kglake.cli.target import encoding_option, input_file, lake_command, lake_group, open_lake

contract = lake_group("contract", help="Draft, set and check data contracts.")


def _print_document(text: str) -> None:
    """YAML has no control characters but tabs and line ends, so it is safe for a terminal."""
    click.echo(text, nl=not text.endswith("\n"))


@lake_command("draft", contract)
def draft(ref: str, as_json: bool) -> None:
    """Print a contract that a table meets, or that each table in a folder does.

    It is in the Open Data Contract Standard 3.1, and holds no cell's value.
    """
    (print_json if as_json else _print_document)(open_lake().contracts.draft(ref))


@lake_command("set", contract)
@encoding_option
def set_contract(ref: str, file: str, encoding: str | None, dry_run: bool, as_json: bool) -> None:
    """Bind the contract in FILE to a table, or to the tables in a folder.

    Its descriptions, owners, tags and classifications enter the catalog. A FILE of - is standard input.
    """
    print_outcome(
        open_lake().contracts.set(ref, input_file(file), encoding=encoding, dry_run=dry_run), as_json, dry_run
    )


@lake_command("check", contract)
@click.option("--timeout", type=float, default=60, metavar="SECONDS", help="For each statement. [default: 60]")
@click.option("--strict", is_flag=True, help="Exit with 1 also if a rule is not run, or only warns.")
@click.option("--all", "shows_all", is_flag=True, help="List the rules that passed too.")
def check(ref: str | None, timeout: float, strict: bool, shows_all: bool, dry_run: bool, as_json: bool) -> None:
    """Check the data against all contracts, or those at REF, and store the results.

    It reads the data here, with your credentials, and exits with 1 if a rule fails or ends in an error.
    """
    reports = open_lake().contracts.check(ref, timeout=timeout, dry_run=dry_run)
    if as_json:
        print_json(reports)
    elif not reports:
        say("There are no contracts. Write one with `kglake contract draft`.")
    for report in reports:
        warn(report.warnings)
        if not as_json:
            counts = ", ".join(f"{n:,} {status}" for status, n in Counter(it.status for it in report.results).items())
            say(f"{report.ref} ({report.name}): {counts}")
            shown = (each for each in report.results if shows_all or each.status != "passed")
            print_table(None, ((each.status, each.name, each.detail) for each in shown), "  ")
    if any(not it.ok or (strict and any(each.status != "passed" for each in it.results)) for it in reports):
        raise click.exceptions.Exit(1)


@lake_command("ls", contract)
def list_contracts(ref: str | None, as_json: bool) -> None:
    """List the contracts, with the outcome of their last checks."""
    header = "on", "name", "tables", "status", "checked"
    found = open_lake().contracts.ls(ref)
    print_rows(found, as_json, header, lambda it: (it.ref, it.name, len(it.tables), it.status, it.checked))


@lake_command("show", contract)
def show(ref: str, as_json: bool) -> None:
    """Print a contract as it was set. With --json it comes with its last results."""
    found = open_lake().contracts.show(ref)
    if as_json:
        print_json(found)
    else:
        for line in (found.text or "").splitlines():
            say(line.replace("\t", " "))


@lake_command("remove", contract)
def remove(ref: str, dry_run: bool, as_json: bool) -> None:
    """Remove a contract, with its results and all that only it said."""
    print_outcome(open_lake().contracts.remove(ref, dry_run=dry_run), as_json, dry_run)
