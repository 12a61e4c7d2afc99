"""The options that every command shares: which catalog, as whom, and how to report."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from kglake.lake import Lake

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
at_option = click.option("--at", metavar="COMMIT|TIME", help="Use the catalog as it was then.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[f"kglake.{parameter.name}"] = value


def target_options(function: F, *, hidden: bool = False) -> F:
    for name, metavar, description in (
        ("--actor", "NAME", "Who makes the change. [env: KGLAKE_ACTOR; default: your user name]"),
        ("--url", "URL", "Use the server there, with KGLAKE_TOKEN, and not a home. [env: KGLAKE_URL]"),
        ("--home", "FOLDER", "The catalog's home. [env: KGLAKE_HOME; default: ./.kglake]"),
    ):
        option = click.option(
            name, metavar=metavar, help=description, expose_value=False, callback=_remember, hidden=hidden
        )
        function = option(function)
    return function


def lake_command(name: str, group: click.Group | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """A command that takes the shared options after its name as well as before."""

    def declare(function: Callable[..., None]) -> click.Command:
        made: click.Command = (group or click).command(name)(target_options(function, hidden=True))
        return made

    return declare


def chosen(name: str) -> str | None:
    return click.get_current_context().meta.get(f"kglake.{name}")


def chosen_home() -> Path:
    return Path(chosen("home") or os.environ.get("KGLAKE_HOME") or ".kglake")


def open_lake() -> Lake:
    """A flag outranks the environment, and there a URL outranks a home."""
    from kglake.lake import Lake

    if chosen("home") and chosen("url"):
        raise click.UsageError("Give --home or --url, not both.")
    url = chosen("url") or (None if chosen("home") else os.environ.get("KGLAKE_URL"))
    if url:
        lake = Lake.connect(url, token=os.environ.get("KGLAKE_TOKEN"), actor=chosen("actor"))
    else:
        lake = Lake.open(chosen_home(), actor=chosen("actor"))
    return click.get_current_context().with_resource(lake)


def key_values(pairs: tuple[str, ...], hint: str) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.", param_hint=hint)
    return dict(pair.split("=", 1) for pair in pairs)
