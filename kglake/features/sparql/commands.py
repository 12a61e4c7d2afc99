"""The commands that read and write the catalog as RDF."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_outcome, print_table, remark, say, warn
from kglake.cli.target import encoding_option, input_file, key_values, lake_command, open_lake
from kglake.errors import KglakeError
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.sparql.results import QueryResult

_SYNTAXES = {"ttl": "turtle", "nt": "ntriples", "nq": "nquads", "trig": "trig", "rdf": "rdfxml", "jsonld": "jsonld"}
_SYNTAX = click.Choice(list(_SYNTAXES.values()))
message_option = click.option("-m", "--message", help="Why the change is made; kept in the history.")
result_format_option = click.option(
    "--format",
    type=click.Choice(["table", "csv", "tsv", "json", "xml", "turtle", "ntriples"]),
    help="json, xml, csv and tsv are the standard SPARQL results formats. [default: table]",
)


def print_result(
    format: Any, as_json: bool, read: Callable[[], QueryResult], write: Callable[..., tuple[str, ...] | None]
) -> None:
    """`write` takes a stream and a `format`, and may give warnings."""
    from kglake.features.lineage.blind_spots import mentions

    if as_json and format not in (None, "json"):
        raise click.UsageError("Give --json or --format, not both.")
    if (format := "json" if as_json else format or "table") != "table":
        warnings = write(sys.stdout.buffer, format=format)
        sys.stdout.buffer.write(b"\n" if format in ("json", "xml") else b"")
        warn(warnings or ())
        return
    if (result := read()).kind == "ask":
        say(str(result.boolean).lower())
    else:
        print_table(result.columns, result.rows)
        remark(count(len(result), "row"))
    warn([*result.warnings, *mentions(result.blind_spots)])


@contextmanager
def _sparql(text: str | None, file: str | None, encoding: str | None) -> Iterator[str | None]:
    """The text that was typed, piped or saved. Errors in a file name that file."""
    from kglake.io.text import decode
    from kglake.kernel.settings import read_settings
    from kglake.kernel.user_files import read_document

    if text != "-" and file is None:
        yield text
        return
    document = read_document(input_file("-" if file is None else file), read_settings())
    doubts: list[str] = []
    sparql = decode(document.content, document.name, encoding, doubts)
    warn(doubts)
    try:
        yield sparql
    except KglakeError as error:
        error.args = (re.sub(r"^(query|update)(?=, line)", lambda _: document.name, str(error)),)
        raise


@lake_command("query")
@click.argument("text", metavar="[QUERY]", required=False)
@click.option("--file", metavar="FILE", help="Read the query from a file; - is standard input.")
@encoding_option
@click.option("--name", help="Run a named query. `kglake queries` lists them.")
@click.option(
    "--param",
    "pairs",
    metavar="NAME[:TYPE]=VALUE",
    multiple=True,
    help="Give a variable a value. TYPE is text (the default), integer, number, decimal, boolean, date, time, iri "
    "or ref. Can be repeated.",
)
@result_format_option
def query(
    text: str | None,
    file: str | None,
    encoding: str | None,
    name: str | None,
    pairs: tuple[str, ...],
    format: Any,
    at: str | None,
    as_json: bool,
) -> None:
    """Run a SPARQL query.

    The prefixes kgl, prop, rel, rdf, rdfs, owl, xsd, skos, dcat, dct, prov and sh need no declaration.
    """
    from kglake.features.lineage.blind_spots import mentions
    from kglake.features.sparql.library import surveyed_tag

    if [text, file, name].count(None) != 2:
        raise click.UsageError("Give one of QUERY, --file and --name.")
    lake, parameters = open_lake(), key_values(pairs, "--param")
    with _sparql(text, file, encoding) as sparql:
        asked: dict[str, Any] = {"text": sparql, "name": name, "parameters": parameters, "at": at}
        print_result(format, as_json, partial(lake.query, **asked), partial(lake.query_to, **asked))
    if (as_json or format not in (None, "table")) and (tag := surveyed_tag(name, parameters)):
        warn(mentions(lake.blind_spots(tag=tag, at=at)))  # the standard formats have no place for them


@lake_command("queries")
def queries(as_json: bool) -> None:
    """List the named queries and their parameters."""
    library = open_lake().queries.ls()
    if as_json:
        print_json(library)
        return
    rows = []
    for each in library:
        rows.append((each.name, each.question))
        for parameter in each.parameters:
            default = "" if parameter.default is None else f" [default: {parameter.default or 'empty'}]"
            rows.append(("", f"  --param {parameter.name}={parameter.type.upper()}: {parameter.meaning}{default}"))
    print_table(None, rows)


@lake_command("update")
@click.argument("text", metavar="[UPDATE]", required=False)
@click.option("--file", metavar="FILE", help="Read the update from a file; - is standard input.")
@encoding_option
@message_option
def update(
    text: str | None, file: str | None, encoding: str | None, message: str | None, dry_run: bool, as_json: bool
) -> None:
    """Run a SPARQL update as one commit."""
    if (text is None) == (file is None):
        raise click.UsageError("Give either UPDATE or --file.")
    with _sparql(text, file, encoding) as sparql:
        print_outcome(open_lake().update(sparql or "", message=message, dry_run=dry_run), as_json, dry_run)


@lake_command("load")
@click.option("--graph", metavar="IRI", default="default", help="Load into this named graph, and not the catalog.")
@click.option("--format", type=_SYNTAX, help="The files' syntax. [default: by extension, else by content]")
@click.option("--base", metavar="IRI", help="What relative IRIs are relative to. [default: each file's own URL]")
@encoding_option
@message_option
def load(files: tuple[str, ...], dry_run: bool, as_json: bool, **options: Any) -> None:
    """Load RDF files, compressed or not, as one commit.

    A file named - is standard input.
    """
    print_outcome(open_lake().load(*map(input_file, files), dry_run=dry_run, **options), as_json, dry_run)


@lake_command("dump")
@click.option("--graph", metavar="IRI", help="Only this graph; `default` is the catalog itself.")
@click.option("--format", type=_SYNTAX, help="The syntax. [default: by the extension of --output, else nquads]")
@click.option("-o", "--output", metavar="FILE", help="Write to this file, and not to standard output.")
@click.option("--inferred", is_flag=True, help="Include the inferred triples.")
@click.option("--stored-iris", is_flag=True, help="Write urn:kglake: IRIs, although public_url is set.")
def dump(graph: str | None, format: Any, output: str | None, inferred: bool, stored_iris: bool) -> None:
    """Write the catalog and loaded graphs as RDF.

    Inferences and history are left out, so that a dump can be loaded again. To keep everything, use `kglake backup`.
    """
    extension = (output or "").lower().rpartition(".")[2]
    if extension in ("gz", "bz2", "zst", "zip"):
        raise click.UsageError("dump does not compress. Pipe it instead: kglake dump | gzip > FILE")
    syntax: Any = format or (_SYNTAXES | {"json": "jsonld", "xml": "rdfxml", "owl": "rdfxml"}).get(extension, "nquads")
    open_lake().dump(
        sys.stdout.buffer if output in (None, "-") else str(output),
        graph=graph,
        format=syntax,
        inferred=inferred,
        stored_iris=stored_iris,
    )
