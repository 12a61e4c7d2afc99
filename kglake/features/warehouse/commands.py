"""The commands for warehouses."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_outcome, print_rows, print_table, remark, say, warn
from kglake.cli.target import dry_run_option, encoding_option, json_option, lake_command, lake_group, open_lake
from kglake.errors import ConflictError
from kglake.features.sparql.commands import print_result, result_format_option
from kglake.features.warehouse import printed_reports
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.warehouse.reports import WarehouseReport

# How the refusal of a run or a design that would undo a rejection ends.
_NEEDS_FORCE = "To do so, pass --force."

warehouse = lake_group("warehouse", help="Design warehouses, and keep them in step with their sources.")


def reporting(function: Callable[..., WarehouseReport]) -> Callable[..., None]:
    @printed_reports.breaking_option
    @printed_reports.format_option
    @json_option
    @wraps(function)
    def command(format: str, as_json: bool, fail_on_breaking: bool, **arguments: Any) -> None:
        report = function(**arguments)
        if as_json or format == "json":
            print_json(report)
        elif format == "mermaid":
            printed_reports.print_mermaid(report.affected)
        else:
            printed_reports.print_report(report)
        if arguments.get("dry_run"):
            remark("Dry run: nothing was stored.")
        printed_reports.exit_after([report], fail_on_breaking)

    return command


def _asking(action: Callable[..., WarehouseReport], force: bool) -> WarehouseReport:
    """At a terminal, ask before undoing a rejection."""
    try:
        return action(force=force)
    except ConflictError as error:
        if not str(error).endswith(_NEEDS_FORCE) or not sys.stdin.isatty():
            raise
        remark(str(error).removesuffix(_NEEDS_FORCE))
    click.confirm("Go ahead anyway?", abort=True, err=True)
    return action(force=True)


@lake_command("define", warehouse)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@encoding_option
@click.option("--force", is_flag=True, help="Also rewrite or remove processes that a rejection has paused.")
@dry_run_option
@reporting
def define(files: tuple[str, ...], encoding: str | None, force: bool, dry_run: bool) -> WarehouseReport:
    """Make a warehouse follow a design in YAML or RDF, and sync it. If that would undo a rejection, ask first."""
    return _asking(partial(open_lake().warehouses.define, *files, encoding=encoding, dry_run=dry_run), force)


@lake_command("sync", warehouse)
@dry_run_option
@reporting
def sync(name: str, dry_run: bool) -> WarehouseReport:
    """Follow what has changed: trace it, apply the policies, and run what is affected."""
    return open_lake().warehouses.sync(name, dry_run=dry_run)


@lake_command("impact", warehouse)
@reporting
def impact(name: str) -> WarehouseReport:
    """Show what the changes that it has not yet followed would affect."""
    return open_lake().warehouses.impact(name)


@lake_command("run", warehouse)
@click.argument("processes", metavar="[PROCESS]...", nargs=-1)
@click.option("--force", is_flag=True, help="Also run those that a rejection has paused, which undoes it.")
@dry_run_option
@reporting
def run(name: str, processes: tuple[str, ...], force: bool, dry_run: bool) -> WarehouseReport:
    """Run these processes whole. If that would undo a rejection, ask first.

    Without any, run all, and undo edits made to the warehouse's graph by hand.
    """
    return _asking(partial(open_lake().warehouses.run, name, *processes, dry_run=dry_run), force)


@lake_command("approve", warehouse)
@click.argument("review", type=int)
@click.option("--reason", help="Why, for the record.")
@dry_run_option
@reporting
def approve(name: str, review: int, reason: str | None, dry_run: bool) -> WarehouseReport:
    """Let a waiting event's policy go ahead."""
    return open_lake().warehouses.approve(name, review, reason, dry_run=dry_run)


@lake_command("reject", warehouse)
@click.argument("review", type=int)
@click.option("--reason", required=True, help="Why, for the record.")
@dry_run_option
@reporting
def reject(name: str, review: int, reason: str, dry_run: bool) -> WarehouseReport:
    """Keep the design and the data as they are, and pause the processes that a review held."""
    return open_lake().warehouses.reject(name, review, reason, dry_run=dry_run)


@lake_command("reviews", warehouse)
@click.option("--decided", is_flag=True, help="List those that no longer wait too.")
def reviews(name: str, decided: bool, as_json: bool) -> None:
    """List the events that wait for a decision."""
    print_rows(
        open_lake().warehouses.reviews(name, decided=decided),
        as_json,
        ("review", "state", "event", "holds", "requirements", "empties", "by", "reason"),
        lambda it: (it.id, it.state, it.summary, it.holds, it.requirements, it.empties, it.decided_by, it.reason),
    )


@lake_command("ls", warehouse)
def ls(as_json: bool) -> None:
    """List the warehouses, and whether each is ok, behind, waiting or broken."""
    found = open_lake().warehouses.ls()
    warn([f"The warehouse {it.name} cannot run until it is defined again. {it.error}" for it in found if it.error])
    print_rows(
        found,
        as_json,
        ("warehouse", "sources", "processes", "requirements", "reviews waiting", "state", "not satisfied"),
        lambda it: (it.name, it.sources, len(it.processes), len(it.requirements), it.waiting, it.state, it.unsatisfied),
    )


@lake_command("show", warehouse)
def show(name: str, as_json: bool) -> None:
    """Show a warehouse's processes with their states, and its policies."""
    found = open_lake().warehouses.show(name)
    if as_json:
        print_json(found)
        return
    rows = (
        (it.name, it.sources, it.loads, f"{it.state}: {it.error}" if it.error else it.state) for it in found.processes
    )
    print_table(("process", "reads", "loads", "state"), rows)
    lines = [f"Graph: <{found.graph}>", f"State: {found.state}", f"Requirements: {', '.join(found.requirements)}"]
    lines += [f"Not satisfied: {', '.join(found.unsatisfied)}"] if found.unsatisfied else []
    for line in ("", *lines, "", *found.policies):
        say(line)


@lake_command("design", warehouse)
@click.option("--format", type=click.Choice(["yaml", "turtle"]), default="yaml", help="[default: yaml]")
def design(name: str, format: Any) -> None:
    """Print a warehouse's design as it now is, with what policies changed."""
    click.echo(open_lake().warehouses.design(name, format=format), nl=False)


@lake_command("check", warehouse)
def check(name: str, as_json: bool) -> None:
    """Check consistency and every requirement. Exit with status 1 unless all is well."""
    found = open_lake().warehouses.check(name)
    warn(found.warnings)
    if as_json:
        print_json(found)
    else:
        say(f"Warehouse {name}: {'all is well' if found.ok else 'there are problems'}.")
        printed_reports.print_requirements(found.requirements)
        notes = list(found.inconsistencies)
        notes += [f"The process {it.name} is {it.state}. {it.error or ''}" for it in found.not_current]
        if found.behind:
            notes.append(f"It has not followed {count(found.behind, 'event')}. Run `kglake warehouse sync`.")
        notes += [f"No source leads to the requirement {each}." for each in found.unsourced]
        notes += [f"No requirement needs the source {each}." for each in found.unneeded]
        print_table(None, zip(notes), "  ")
    if not found.ok:
        raise SystemExit(1)


@lake_command("trace", warehouse)
@click.option("--backward", is_flag=True, help="List what it depends on.")
@printed_reports.format_option
def trace(name: str, element: str, backward: bool, format: str, as_json: bool) -> None:
    """List what depends on a source, term, process, requirement or REF of the lake."""
    found = open_lake().warehouses.trace(name, element, backward=backward)
    if as_json or format == "json":
        print_json(found)
    elif format == "mermaid":
        printed_reports.print_mermaid(found, backward=backward)
    elif found:
        printed_reports.print_affected(found, backward=backward)
    else:
        remark("No trace leads from there.")


@lake_command("answer", warehouse)
@result_format_option
def answer(name: str, requirement: str, format: Any, as_json: bool) -> None:
    """Run a requirement's query."""
    warehouses = open_lake().warehouses
    asked: dict[str, Any] = {"name": name, "requirement": requirement}
    print_result(format, as_json, partial(warehouses.answer, **asked), partial(warehouses.answer_to, **asked))
    if requirement in warehouses.show(name).unsatisfied:
        warn([f"{requirement} is not satisfied, so this may be out of date. `kglake warehouse check {name}` says why."])


@lake_command("remove", warehouse)
def remove(name: str, dry_run: bool, as_json: bool) -> None:
    """Remove a warehouse's design, data and reviews. Its sources stay."""
    print_outcome(open_lake().warehouses.remove(name, dry_run=dry_run), as_json, dry_run)
