"""Completes arguments in a shell: REFs and tags from the catalog, and otherwise the names of files."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import partial

import click
from click.shell_completion import CompletionItem, get_completion_class

from kglake.cli.target import lake_command, open_lake
from kglake.errors import KglakeError
from kglake.kernel.features import load

_VARIABLE = "_KGLAKE_COMPLETE"
# What a parameter takes, by its metavar, or for an argument without one by its name.
_KINDS = {"ref": "ref refs table directory path source target", "tag": "tag tags broader"}
_FILES = ("file", "folder", "path", "dest")


@lake_command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, REFs and tags.

    \b
    bash, in ~/.bashrc:  eval "$(kglake completion bash)"
    zsh, in ~/.zshrc:    autoload -U compinit && compinit && eval "$(kglake completion zsh)"
    fish, once:          kglake completion fish > ~/.config/fish/completions/kglake.fish
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(click.get_current_context().find_root().command, {}, "kglake", _VARIABLE).source())


def add_completions(command: click.Command) -> None:
    for each in getattr(command, "commands", {}).values():
        add_completions(each)
    for parameter in (each for each in command.params if each.type is click.STRING):
        is_argument = isinstance(parameter, click.Argument)
        word = (parameter.metavar or (parameter.name or "") * is_argument).strip("[]").lower()
        kind = next((kind for kind, words in _KINDS.items() if word in words.split()), None)
        # `restore SOURCE` takes a file, and so does `--output PATH`.
        if kind and command.name != "restore" and parameter.name != "output":
            vars(parameter)["shell_complete"] = partial(_from_catalog, kind)
        elif is_argument or word in _FILES:
            vars(parameter)["shell_complete"] = lambda _, start: [CompletionItem(start, type="file")]


def _from_catalog(kind: str, context: click.Context, start: str) -> list[CompletionItem]:
    """A key press gets no error message, and does not wait long for a home that is in use."""
    os.environ.setdefault("KGLAKE_LOCK_SECONDS", "1")
    names: list[str] = []
    with suppress(KglakeError, click.UsageError), context:
        names = [name for module in load("completions", kind) for name in module.complete(open_lake(), start)]
    return [CompletionItem(typed) for name in names if name.isprintable() and (typed := _as_typed(name))]


def _as_typed(name: str) -> str | None:
    """zsh and fish quote a name themselves, but click's script for fish would cut it at a comma."""
    shell = os.environ.get(_VARIABLE, "").partition("_")[0]
    if shell == "bash":  # its `read` takes off one round of backslashes
        return re.sub(r"^#|[^\w./#,+%-]", r"\\\g<0>", name).replace("\\", "\\\\")
    return None if shell == "fish" and "," in name else name
