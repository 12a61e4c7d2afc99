"""The commands that import lineage: SQL, dbt and OpenLineage."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.exchange import imports
from kglake.cli.output import print_json, print_outcome, print_rows, remark, say, warn
from kglake.cli.target import (
    dry_run_option,
    encoding_option,
    input_file,
    json_option,
    key_values,
    lake_command,
    open_lake,
)
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.lineage.sql.imports import SqlImport


def _options(dialect: str, namespace: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    options = (
        click.argument("paths", metavar="PATH...", nargs=-1, required=True),
        click.option("--dialect", metavar="NAME", help=f"Such as postgres, snowflake or tsql. [default: {dialect}]"),
        click.option("--namespace", metavar="NAME", help=f"Of tables that the catalog lacks. [default: {namespace}]"),
        click.option("--table", "pairs", metavar="NAME=REF", multiple=True, help="A name's table. Can be repeated."),
        encoding_option,
        dry_run_option,
        click.option(
            "--fail-on-breaking", is_flag=True, help="Fail if a column that is read goes or changes its type."
        ),
        click.option("--strict", is_flag=True, help="Fail if anything cannot be traced."),
        click.option(
            "--format", type=click.Choice(["text", "json", "markdown"]), default="text", help="[default: text]"
        ),
        json_option,
    )

    def declare(function: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            function = option(function)
        return function

    return declare


def _import(
    method: Callable[..., SqlImport], noun: str, paths: tuple[str, ...], pairs: tuple[str, ...], **options: Any
) -> None:
    from kglake.features.lineage.gate_reports import as_markdown, as_text

    as_json, format = options.pop("as_json"), options.pop("format")
    report = method(*map(input_file, paths), tables=key_values(pairs, "--table"), **options)
    warn(report.warnings)
    if as_json or format == "json":
        print_json(report)
    elif format == "markdown":
        click.echo(as_markdown(report, noun))
    else:
        for problem in report.problems:
            remark(f"Not traced: {problem.place}: {problem.reason}")
        stored = f"Commit {report.commit}." if report.commit else "Nothing changed."
        for line in ("Dry run. Nothing was stored." if options["dry_run"] else stored, *as_text(report, noun)):
            say(line)
    if report.failures:
        raise SystemExit(1)


@lake_command("sql", imports)
@_options("generic SQL", "sql")
def import_sql(**options: Any) -> None:
    """Derive column lineage from SQL scripts.

    A PATH is a file, a folder of .sql files, or - for standard input. What cannot be parsed or traced is listed.
    A newer version of a file replaces the lineage of the older.
    """
    _import(open_lake().imports.sql, "file", **options)


@lake_command("dbt", imports)
@_options("the adapter's", "the adapter's type")
def import_dbt(**options: Any) -> None:
    """Import a dbt project's lineage, exposures and checks.

    The PATHs are manifest.json, catalog.json, run_results.json and sources.json, or their folder. What cannot be traced
    is listed. A newer manifest replaces what the project said before. It keeps what people added, and the lineage of
    the models that dbt did not compile.
    """
    _import(open_lake().imports.dbt, "model", **options)


@lake_command("openlineage", imports)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@encoding_option
def import_openlineage(paths: tuple[str, ...], encoding: str | None, dry_run: bool, as_json: bool) -> None:
    """Import OpenLineage events.

    A PATH is one event, an array or JSON lines, compressed or not; a folder of those; or - for standard input.
    Neither their order nor repeats matter.
    """
    report = open_lake().imports.openlineage(*map(input_file, paths), encoding=encoding, dry_run=dry_run)
    print_outcome(report, as_json, dry_run)
    if not as_json:
        say(f"Read {count(report.events, 'event')}.")


@lake_command("unresolved", imports)
def list_unresolved(as_json: bool) -> None:
    """List the datasets that lineage names and no scan has found."""
    found, header = open_lake().imports.unresolved(), ("DATASET", "FIELDS", "RUNS", "ALIASES")
    print_rows(found, as_json, header, lambda each: (each.ref, each.fields, each.runs, each.aliases))


@lake_command("alias", imports)
@click.argument("location", metavar="URL")
@click.option("--remove", is_flag=True, help="Remove the alias. Lineage that has moved stays.")
def declare_alias(ref: str, location: str, remove: bool, as_json: bool) -> None:
    """Say that events know a table or a directory by this URL too."""
    print_outcome(open_lake().imports.alias(ref, location, remove=remove), as_json)
