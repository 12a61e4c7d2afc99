"""Prints what a change does to warehouses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from kglake.cli.output import print_table, say, warn
from kglake.features.warehouse.drawn_traces import boxes_and_arrows
from kglake.wording import count, mermaid_text

if TYPE_CHECKING:
    from kglake.features.warehouse.events.summary import ChangeEvents
    from kglake.features.warehouse.impact.traces import Affected
    from kglake.features.warehouse.reports import RequirementCheck, WarehouseReport

_SHOWN = 20

format_option = click.option(
    "--format", type=click.Choice(["text", "json", "mermaid"]), default="text", help="[default: text]"
)
breaking_option = click.option(
    "--fail-on-breaking", is_flag=True, help="Exit with status 1 after a breaking change, as for a CI job."
)
_SHAPES = {"process": "([{}])", "requirement": "{{{{{}}}}}", "table": "[({})]"}
_STYLES = {"breaking": "stroke:#c62828,stroke-width:3px", "additive": "stroke:#2e7d32,stroke-width:2px"}


def _some(lines: Sequence[str]) -> None:
    for line in lines[:_SHOWN]:
        say(f"  {line}")
    if len(lines) > _SHOWN:
        say(f"  and {len(lines) - _SHOWN:,} more, which --json lists")


def print_events(events: ChangeEvents) -> None:
    counts = [f"{number:,} {kind}" for kind, number in events.counts.items()]
    say(f"Events: {', '.join(counts) or 'none'}. Annotations changed on {count(events.annotated, 'subject')}.")
    _some([f"{it.action} {it.construct} {it.term}{': ' * bool(it.detail)}{it.detail}" for it in events.schema])
    if events.untyped or events.typed_by_mirror:
        example = f", such as {events.untyped_examples[0]}" if events.untyped else ""
        say(f"Instances typed from the mirror: {events.typed_by_mirror:,}. Untyped: {events.untyped:,}{example}.")


def print_affected(affected: Sequence[Affected], *, backward: bool = False) -> None:
    arrow = " <- " if backward else " -> "
    rows = [(it.kind, it.name, it.severity, arrow.join(it.path[:-1])) for it in affected if it.kind != "instance"]
    if any(row[2] for row in rows):
        print_table(("affected", "name", "severity", "by way of"), rows, "  ")
    elif rows:
        print_table(("kind", "name", "by way of"), ((*row[:2], row[3]) for row in rows), "  ")


def print_requirements(checks: Sequence[RequirementCheck]) -> None:
    def remarks(it: RequirementCheck) -> str:
        said = [
            f"{what} {', '.join(terms)}"
            for what, terms in (("no such", it.missing), ("nothing feeds", it.unfed))
            if terms
        ]
        said += [f"not current: {', '.join(it.not_current)}"] if it.not_current else []
        said += [f"+{it.gained:,} -{it.lost:,}"] if it.gained or it.lost else []
        return "; ".join([*said, *filter(None, [it.error])])

    def rows(it: RequirementCheck) -> str | int | None:
        return it.rows if it.rows_before is None else f"{it.rows_before:,} -> {it.rows:,}"

    if checks:
        lines = ((it.requirement, "yes" if it.satisfied else f"NO: {it.state}", rows(it), remarks(it)) for it in checks)
        print_table(("requirement", "satisfied", "rows", "remarks"), lines, "  ")


def print_report(report: WarehouseReport) -> None:
    warn([*report.warnings, *report.inconsistencies])
    name = report.warehouse
    if report.events or report.affected or report.runs:
        is_judged = report.severity == "breaking" or report.events
        say(f"Warehouse {name}: {report.severity}." if is_judged else f"Warehouse {name}:")
    elif report.commits:
        say(f"Warehouse {name}: stored as commit {report.commits[0]}. No process ran.")
    else:
        say(f"Warehouse {name}: nothing is affected.")
    _some([f"{event.severity}: {event}" for event in report.events])
    if not all(event.action == "add" and not event.source for event in report.events) or not report.events:
        print_affected(report.affected)
    if instances := [each.name for each in report.affected if each.kind == "instance"]:
        say(f"  {count(len(instances) + report.more_instances, 'instance')}, such as {', '.join(instances[:3])}")
    if report.runs:
        rows = (
            (it.process, f"failed: {it.error}" if it.error else f"+{it.added:,} -{it.removed:,}") for it in report.runs
        )
        print_table(("ran", "triples"), rows, "  ")
    print_requirements(report.requirements)
    _some([f"Suggestion: {each}" for each in report.suggestions])
    for review in report.reviews:
        holds = f" It holds {', '.join(review.holds)}." if review.holds else ""
        holds += f" Approving it empties {', '.join(review.empties)}." if review.empties else ""
        say(f"  Review {review.id} {'waits' if report.commits else 'would wait'}: {review.summary}.{holds}")
    if report.reviews and report.commits:
        say("  Decide with `kglake warehouse approve` or `reject`.")


def exit_after(reports: Iterable[WarehouseReport], fail_on_breaking: bool) -> None:
    """With status 1 if a process failed, or if asked to after a change that is breaking or could not be tried."""
    for each in reports:
        if (fail_on_breaking and (each.severity == "breaking" or each.is_untried)) or any(it.error for it in each.runs):
            raise SystemExit(1)


def print_mermaid(affected: Iterable[Affected], *, backward: bool = False) -> None:
    boxes, arrows = boxes_and_arrows(affected)
    ids = {path: f"n{number}" for number, path in enumerate(boxes)}
    say("flowchart LR")
    for path, found in boxes.items():
        say(f"  {ids[path]}" + _SHAPES.get(found.kind if found else "", "[{}]").format(mermaid_text(path[-1])))
        if found and found.severity in _STYLES:
            say(f"  style {ids[path]} {_STYLES[found.severity]}")
    for near, far in arrows:
        say(f"  {ids[far]} --> {ids[near]}" if backward else f"  {ids[near]} --> {ids[far]}")
