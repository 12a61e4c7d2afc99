"""The commands that serve a home and keep it safe."""

from __future__ import annotations

from typing import Literal

import click

from kglake.cli.output import count, print_json, remark, say, size, warn
from kglake.cli.target import chosen, chosen_home, dry_run_option, json_option, key_values, lake_command, open_lake


@lake_command("serve")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on. Without accounts, a loopback one."
)
@click.option(
    "--port", default=8080, type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one. [default: 8080]"
)
@click.option("--cors", metavar="ORIGIN", multiple=True, help="Let pages from there read and write. Can be repeated.")
@click.option(
    "--allow-location",
    "readable",
    metavar="LOCATION",
    multiple=True,
    help="Let admins have the server read this folder, or under this URL. Can be repeated.",
)
@click.option("--proxy", metavar="IP", help="Trust the X-Forwarded headers from this address, or with * from any.")
@click.option(
    "--log-format", type=click.Choice(["text", "json"]), default="text", show_default=True, help="Of the log on stderr."
)
@click.option("--set", "pairs", metavar="NAME=VALUE", multiple=True, help="Change a setting. Can be repeated.")
def serve(
    host: str,
    port: int,
    cors: tuple[str, ...],
    readable: tuple[str, ...],
    proxy: str | None,
    log_format: Literal["text", "json"],
    pairs: tuple[str, ...],
) -> None:
    """Serve the web application, SPARQL and REST.

    Other commands keep working on the same home, through the server.
    """
    from kglake.kernel.actors import name_actor
    from kglake.settings import Settings
    from kglake.web import logs, server

    if chosen("url"):
        raise click.UsageError("serve takes --home, not --url.")
    with logs.logging_as(log_format):
        server.serve(
            chosen_home(),
            host=host,
            port=port,
            actor=name_actor(chosen("actor")),
            settings=Settings.read(key_values(pairs, "--set")),
            cors=cors,
            readable=readable,
            proxy=proxy,
            log_format=log_format,
            on_ready=lambda url: remark(f"Serving {chosen_home()} at {url} (SPARQL at {url}/sparql). Ctrl-C stops it."),
        )


@lake_command("check")
@click.option("--repair", is_flag=True, help="First make the store and the inferences again from the commit log.")
@click.option("--full", is_flag=True, help="Also compare the inferences with owlrl's, and content with its checksums.")
@json_option
def check(repair: bool, full: bool, as_json: bool) -> None:
    """Verify the commit log, the store, the inferences, the shapes and managed content.

    The exit status is 1 if there is a problem or an inconsistency.
    """
    lake = open_lake()
    if lake.home and not lake.home.exists():
        remark(f"There is no home at {lake.home} yet.")
    report = lake.check(full=full, repair=repair)
    if as_json:
        print_json(report)
    else:
        for problem in (*report.problems, *report.inconsistencies):
            say(problem)
        verdict = "No problems." if report.ok else "There are problems."
        say(f"Checked {count(report.commits, 'commit')} and {count(report.triples, 'triple')}. {verdict}")
    if not report.ok:
        raise SystemExit(1)


@lake_command("backup")
@click.argument("destination", metavar="DEST")
@click.option("--incomplete", is_flag=True, help="Leave out content that is lost, damaged or out of reach.")
@json_option
def backup(destination: str, incomplete: bool, as_json: bool) -> None:
    """Write the whole record, history, accounts and content included, to a new folder.

    It fails, and leaves nothing, if any managed content cannot be read.
    """
    saved = open_lake().backup(destination, incomplete=incomplete)
    warn(saved.warnings)
    if as_json:
        print_json(saved)
    else:
        held = f"{count(saved.commits, 'commit')} and {count(saved.files, 'managed file')}"
        say(f"Backed up {held} ({size(saved.size)}) to {saved.path}.")


@lake_command("restore")
@click.argument("source")
@click.option("--force", is_flag=True, help="Replace the catalog that the home holds now.")
@dry_run_option
@json_option
def restore(source: str, force: bool, dry_run: bool, as_json: bool) -> None:
    """Make the home hold what a backup holds."""
    saved = open_lake().restore(source, force=force, dry_run=dry_run)
    warn(saved.warnings)
    if as_json:
        print_json(saved)
    else:
        say(f"{'Would restore' if dry_run else 'Restored'} {count(saved.commits, 'commit')} from {saved.path}.")


COMMANDS = (serve, check, backup, restore)
