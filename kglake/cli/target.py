"""The options that every command shares: which catalog, as whom, and how to report."""

from __future__ import annotations

import inspect
import math
import os
import re
import sys
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from kglake.store.collector import collector_paused

if TYPE_CHECKING:
    from kglake.lake import Lake

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
at_option = click.option("--at", metavar="COMMIT|TIME", help="Use the catalog as it was then.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
encoding_option = click.option("--encoding", metavar="NAME", help="The encoding of text files. [default: detected]")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster. [env: KGLAKE_SCHEDULER]"
)

meta_option = click.option(
    "-m", "--meta", "pairs", metavar="KEY=VALUE", multiple=True, help="Metadata. Can be repeated."
)


def _a_number(context: click.Context, parameter: click.Parameter, value: float) -> float:
    if math.isnan(value):  # which is within any range
        raise click.BadParameter("nan is not a number of seconds.")
    return value


def every_option(
    description: str = "The pause between two looks of --watch.", default: int = 2, most: int = 86_400
) -> Callable[[F], F]:
    return click.option(
        "--every",
        type=click.FloatRange(0.01, most),
        callback=_a_number,
        default=default,
        metavar="SECONDS",
        help=f"{description} [default: {default}]",
    )


class _Bytes(click.ParamType[int]):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        found = re.fullmatch(r"([0-9]{1,19}(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b?", str(value).strip().lower())
        if not found:
            self.fail(f"{value!r} is not a size such as 1500, 10MB or 2GiB.", param, ctx)
        return int(Decimal(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))


BYTES = _Bytes()


def time_option(name: str, description: str, *, is_local: bool = True) -> Callable[[F], F]:
    """A time without an offset is the caller's own, or else stays as it is, which operations take for UTC."""

    def read(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
        try:
            time = None if text is None else datetime.fromisoformat(text)
            return time.astimezone() if time and is_local else time
        except (ValueError, OverflowError):
            raise click.BadParameter(f"{text!r} is not a time such as 2025-03-01 or 2025-03-01T12:00:00Z.") from None

    zone = "" if is_local else " Without an offset it is in UTC."
    return click.option(name, metavar="TIME", callback=read, help=description + zone)


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        if not value.strip() and parameter.name != "actor":  # or the command would go to another catalog
            raise click.BadParameter("it is empty. Give it a value, or leave it out.")
        context.meta[f"kglake.{parameter.name}"] = value


def target_options(function: F, *, hidden: bool = False) -> F:
    for name, metavar, description in (
        ("--actor", "NAME", "Who makes the change, without accounts. [env: KGLAKE_ACTOR; default: your user name]"),
        ("--tenant", "NAME", "The tenant, for the operator and for signing in. [env: KGLAKE_TENANT]"),
        ("--url", "URL", "Use the server there, with KGLAKE_TOKEN, and not a home. [env: KGLAKE_URL]"),
        ("--home", "FOLDER", "The catalog's home. [env: KGLAKE_HOME; default: ./.kglake]"),
    ):
        option = click.option(
            name, metavar=metavar, help=description, expose_value=False, callback=_remember, hidden=hidden
        )
        function = option(function)
    return function


COMMANDS: dict[str, click.Command] = {}  # by their first word; a module adds its own when it is imported


def lake_group(name: str, help: str) -> click.Group:
    COMMANDS[name] = group = click.Group(name, help=help)
    return group


# The parameters that are options of the same meaning in every command, in the order of the help.
_USUAL_OPTIONS = {"at": at_option, "scheduler": scheduler_option, "dry_run": dry_run_option, "as_json": json_option}
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "str": {},
    "str | None": {"required": False},
    "tuple[str, ...]": {"nargs": -1, "required": True},
}


def _derive_parameters(command: click.Command, function: Callable[..., None]) -> None:
    declared = {each.name for each in command.params}
    own = {name: each for name, each in inspect.signature(function).parameters.items() if each.kind != each.VAR_KEYWORD}
    left = [name for name in own if name not in declared]
    if derived := [name for name in left if name not in _USUAL_OPTIONS]:
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        options = [each for each in command.params if each not in arguments]
        arguments += [click.Argument([name], **_ARGUMENTS[own[name].annotation]) for name in derived]
        command.params = [*sorted(arguments, key=lambda each: list(own).index(str(each.name))), *options]
    for name, option in _USUAL_OPTIONS.items():
        if name in left:
            option(command)


def lake_command(name: str, group: click.Group | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """A command that takes the shared options after its name as well as before.

    A parameter that no decorator declares is derived. `at`, `scheduler`, `dry_run` and `as_json` are the usual options.
    Any other is an argument: required if it is `str`, optional if `str | None`, and one or more if `tuple[str, ...]`.
    """

    def declare(function: Callable[..., None]) -> click.Command:
        made: click.Command = (group or click).command(name)(function)
        _derive_parameters(made, function)
        target_options(made, hidden=True)
        if not group:
            COMMANDS[name] = made
        return made

    return declare


def chosen(name: str) -> str | None:
    return click.get_current_context().meta.get(f"kglake.{name}")


def chosen_home() -> Path:
    return Path(chosen("home") or os.environ.get("KGLAKE_HOME") or ".kglake")


def chosen_tenant() -> str | None:
    return chosen("tenant") or os.environ.get("KGLAKE_TENANT") or None


def open_lake(assistant: str | None = None) -> Lake:
    """A flag outranks the environment, and there a URL outranks a home."""
    with collector_paused():  # imports make many objects and next to no garbage
        from kglake.lake import Lake

    if chosen("home") and chosen("url"):
        raise click.UsageError("Give --home or --url, not both.")
    url = chosen("url") or (None if chosen("home") else os.environ.get("KGLAKE_URL"))
    caller: dict[str, Any] = {
        "actor": chosen("actor"),
        "token": os.environ.get("KGLAKE_TOKEN"),
        "tenant": chosen_tenant(),
        "assistant": assistant,
    }
    lake = Lake.connect(url, **caller) if url else Lake.open(chosen_home(), **caller)
    return click.get_current_context().with_resource(lake)


def input_file(path: str) -> str | BinaryIO:
    return sys.stdin.buffer if path == "-" else path


def key_values(pairs: tuple[str, ...], hint: str) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.", param_hint=hint)
    return dict(pair.split("=", 1) for pair in pairs)
