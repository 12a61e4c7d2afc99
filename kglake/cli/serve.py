"""The command that serves a home."""

from __future__ import annotations

from typing import Any, Literal

import click

from kglake.cli.output import remark
from kglake.cli.target import chosen, chosen_home, key_values, lake_command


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
def serve(log_format: Literal["text", "json"], pairs: tuple[str, ...], **options: Any) -> None:
    """Serve the web application, SPARQL and REST.

    Other commands keep working on the same home, through the server.
    """
    from kglake.kernel.actors import name_actor
    from kglake.kernel.settings import read_settings
    from kglake.web import logs, server

    if chosen("url"):
        raise click.UsageError("serve takes --home, not --url.")
    with logs.logging_as(log_format):
        server.serve(
            chosen_home(),
            actor=name_actor(chosen("actor")),
            settings=read_settings(key_values(pairs, "--set")),
            log_format=log_format,
            on_ready=lambda url: remark(f"Serving {chosen_home()} at {url} (SPARQL at {url}/sparql). Ctrl-C stops it."),
            **options,
        )
