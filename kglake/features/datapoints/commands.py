"""The commands for data points, and for their import and export as DCAT."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.exchange import export_file, exports, imports, output_option, syntax_option
from kglake.cli.output import print_json, print_outcome, print_table, remark, say, warn
from kglake.cli.target import encoding_option, json_option, key_values, lake_command, lake_group, open_lake
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.datapoints.dcat.exports import DcatExport
    from kglake.features.datapoints.dcat.imports import DcatImport
    from kglake.features.datapoints.listings import DataPointEntry

_KIND = click.Choice(["repository", "catalog", "series", "dataset", "service", "distribution"])

datapoint = lake_group(
    "datapoint",
    help="Manage and search repositories, catalogs, datasets and distributions.\n\n"
    "A NAME is a data point's IRI, its identifier, or a title that no other has.",
)


def _describing(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option("--property", "custom", metavar="KEY=VALUE", multiple=True, help="Custom metadata."),
        click.option(
            "--set",
            "standard",
            metavar="KEY=VALUE",
            multiple=True,
            help="Standard metadata, such as publisher, license, keyword or download_url. Repeat a key for a list.",
        ),
        click.option("--identifier", help="A name of your choice, which no other data point has."),
        click.option("--description", help="What it holds."),
        click.option("--parent", metavar="NAME", help="The data point that holds it."),
    ):
        function = option(function)
    return function


def _metadata(standard: tuple[str, ...], named: dict[str, str | None]) -> dict[str, list[str]]:
    metadata = {key: [value] for key, value in named.items() if value is not None}
    for pair in standard:
        for key, value in key_values((pair,), "--set").items():
            metadata.setdefault(key, []).append(value)
    return metadata


def _print_entries(entries: tuple[DataPointEntry, ...]) -> None:
    print_table(("kind", "title", "iri"), ((each.kind, each.title, each.iri) for each in entries))


@lake_command("add", datapoint)
@click.argument("kind", type=_KIND, metavar="KIND")
@_describing
def add(
    kind: Any,
    title: str,
    parent: str | None,
    standard: tuple[str, ...],
    custom: tuple[str, ...],
    as_json: bool,
    **named: str | None,
) -> None:
    """Make a data point, and print its IRI.

    KIND is repository, catalog, series, dataset, service or distribution.
    """
    metadata, properties = _metadata(standard, named), key_values(custom, "--property")
    outcome = open_lake().datapoints.add(kind, title, parent=parent, metadata=metadata, properties=properties)
    warn(outcome.warnings)
    if as_json:
        print_json(outcome)
    else:
        remark(f"Commit {outcome.commit}: added the {kind} {title}.")
        say(outcome.iri)


@lake_command("update", datapoint)
@click.option("--title", help="The new title.")
@_describing
def update(
    name: str,
    parent: str | None,
    standard: tuple[str, ...],
    custom: tuple[str, ...],
    as_json: bool,
    **named: str | None,
) -> None:
    """Change a data point's metadata or parent.

    Each key that is given gets just these values, and an empty value removes it.
    """
    metadata, properties = _metadata(standard, named), key_values(custom, "--property")
    if parent is None and not metadata and not properties:
        raise click.UsageError("Say what to change, such as --title, --parent, --set or --property.")
    print_outcome(open_lake().datapoints.update(name, parent=parent, metadata=metadata, properties=properties), as_json)


@lake_command("remove", datapoint)
@click.option("-r", "--recursive", is_flag=True, help="Also remove what only it holds.")
def remove(name: str, recursive: bool, dry_run: bool, as_json: bool) -> None:
    """Remove a data point.

    An import that had it does not put it back.
    """
    print_outcome(open_lake().datapoints.remove(name, recursive=recursive, dry_run=dry_run), as_json, dry_run)


@lake_command("show", datapoint)
def show(name: str, at: str | None, as_json: bool) -> None:
    """Show a data point, and what it holds."""
    point = open_lake().datapoints.show(name, at=at)
    if as_json:
        print_json(point)
        return
    rows: list[tuple[str, object]] = [("iri", point.iri), ("kind", point.kind)]
    rows += [("parent", each.title + f" ({each.iri})" * (each.title != each.iri)) for each in point.parents]
    listed = {"title": (), "description": (), **point.metadata, "tag": point.tags, "owner": point.owners}
    listed["table"] = point.tables
    rows += [(key, value) for key, values in listed.items() for value in values]
    print_table(None, [*rows, *((f"property {key}", value) for key, value in point.properties.items())])
    if point.members:
        say("")
        _print_entries(point.members)


@lake_command("ls", datapoint)
@click.argument("text", nargs=-1)
@click.option("--kind", type=_KIND, help="Only this kind.")
@click.option("--parent", metavar="NAME", help="Only what this data point holds.")
@click.option("-r", "--recursive", is_flag=True, help="With --parent, also what those hold.")
@click.option("--table", metavar="REF", help="Only those that describe this table.")
@click.option("--where", metavar="KEY=VALUE", multiple=True, help="Only with this standard or custom metadata.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most this many.")
def ls(
    text: tuple[str, ...],
    kind: Any,
    parent: str | None,
    recursive: bool,
    table: str | None,
    where: tuple[str, ...],
    limit: int | None,
    as_json: bool,
) -> None:
    """List data points, or search them.

    Each word of TEXT must occur in the metadata, tags or owners. Case does not matter.
    """
    metadata = key_values(where, "--where")
    if len(metadata) < len(where):
        raise click.BadParameter("Give each key once.", param_hint="--where")
    points = open_lake().datapoints
    entries = points.ls(
        " ".join(text), kind=kind, parent=parent, recursive=recursive, table=table, metadata=metadata, limit=limit
    )
    if as_json:
        print_json(entries)
    else:
        _print_entries(entries)


@lake_command("provenance", datapoint)
def provenance(name: str, as_json: bool) -> None:
    """Show who changed a data point, and where it comes from."""
    found = open_lake().datapoints.provenance(name)
    if as_json:
        print_json(found)
        return
    print_table(
        ("commit", "time", "actor", "action", "message"),
        (
            (each.commit, each.time.replace(microsecond=0), each.actor, each.action, each.message)
            for each in found.records
        ),
    )
    if found.statements:
        say("")
        print_table(("relation", "value", "iri"), ((each.relation, each.value, each.iri) for each in found.statements))


def _counted(report: DcatImport | DcatExport) -> str:
    nouns = ("catalog", "dataset", "distribution", *["service"] * bool(report.services))
    return ", ".join(count(getattr(report, f"{noun}s"), noun) for noun in nouns)


@lake_command("dcat", imports)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--source", metavar="NAME", help="Replace all that was imported under this name, and nothing else.")
@encoding_option
def import_dcat(paths: tuple[str, ...], source: str | None, encoding: str | None, dry_run: bool, as_json: bool) -> None:
    """Import DCAT catalogs as data points.

    A PATH is RDF/XML, Turtle, JSON-LD or data.json, compressed or not; a folder of those; or - for standard input.
    Faults are mended, with warnings. A newer version of a file replaces the older, and keeps what people added.
    """
    files = [sys.stdin.buffer if path == "-" else path for path in paths]
    report = open_lake().imports.dcat(*files, source=source, encoding=encoding, dry_run=dry_run)
    print_outcome(report, as_json, dry_run)
    if not as_json:
        say(f"Read {_counted(report)}.")


@lake_command("dcat", exports)
@output_option
@syntax_option
def export_dcat(output: str | None, format: Any, as_json: bool) -> None:
    """Export data points and tables as DCAT-AP.

    Missing mandatory values are filled in, with warnings: a catalog's from the settings dcat_title, dcat_description
    and dcat_publisher.
    """
    file = export_file(output, as_json)
    report = open_lake().exports.dcat(file or sys.stdout.buffer, format=format)
    warn(report.warnings)
    if as_json:
        print_json(report)
    elif file:
        say(f"Wrote {_counted(report)} to {file}.")
