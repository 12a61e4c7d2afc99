"""Writes the reference pages that are generated from the product. Run `make docs`."""

import dataclasses
import inspect
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click

import kglake
from kglake.cli import command
from kglake.features.sparql.library import list_queries
from kglake.kernel.calls import CALLS
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES
from kglake.kernel.settings import feature_groups
from kglake.kernel.transport import cancellation  # noqa: F401  (it registers its route)
from kglake.settings import Settings
from kglake.store.builtin import ontology
from kglake.store.terms import text_of
from kglake.store.vocabulary import KGL, RDFS, shorten
from kglake.web.descriptions import HEADINGS, about, describe, shared_arguments

DOCS = Path(__file__).parent.parent / "docs"
INTERFACE = DOCS.parent / "kglake/interface.pyi"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def summary(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split())


def commands(group=command, parent=None):
    name, flags = group.name if parent else "kglake", command.context_settings["help_option_names"]
    context = click.Context(group, parent, info_name=name, terminal_width=110, help_option_names=flags)
    parts = []
    if not parent or not isinstance(group, click.Group):
        parts.append(f"### {context.command_path}\n\n```\n{group.get_help(context)}\n```")
    names = group.list_commands(context) if isinstance(group, click.Group) else []
    return "\n\n".join(parts + [commands(group.get_command(context, name), context) for name in names])


def calls():
    """`Lake`'s own members, and then those that features add."""
    load("calls")
    own = [(f"lake.{name}", kglake.Lake, name) for name in vars(kglake.Lake) if name[0] != "_"]
    added = [(f"lake.{path}", owner, path.rpartition(".")[2]) for path, owner in CALLS.items()]
    for path, owner, name in own + sorted(added, key=lambda each: (each[0].count("."), each[0])):
        member = vars(owner)[name]
        if isinstance(member, property):
            yield f"`{path}`", "", summary(member)
            continue
        signature = inspect.signature(getattr(owner, name))
        is_bound = isinstance(member, classmethod)
        plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()][not is_bound :]
        result = re.sub(r"tuple\[(\w+), \.\.\.\]", r"\1, …", signature.return_annotation).replace("Self", "Lake")
        call = f"`{f'Lake.{name}' if is_bound else path}{inspect.Signature(plain)}`"
        yield call, result.replace("None", ""), summary(getattr(owner, name))


def interface():
    """What type checkers and editors see in place of the names that are found when they are first used."""
    load("calls")
    groups = defaultdict(dict)
    for path, owner in sorted(CALLS.items()):
        groups[path.rpartition(".")[0]][f"{owner.__module__}.{owner.__name__}"] = None
    imports = {f"import {owner.__module__}" for owner in CALLS.values()}
    imports |= {f"from {getattr(kglake, name).__module__} import {name} as {name}" for name in kglake.__all__}
    lines = ["# Written by `make docs`.", *sorted(imports), "from kglake.kernel.calls import Group"]
    lines += [f"class _{name.title()}({', '.join(owners)}): ..." for name, owners in sorted(groups.items()) if name]
    lines += [f"class LakeCalls(Group, {', '.join(groups[''])}):"]
    lines += [f"    {name}: _{name.title()}" for name in sorted(groups) if name]
    lines += [f"__all__ = {kglake.__all__}"]
    text = "\n".join(lines)
    for arguments in (["check", "--fix-only", "--select", "I,RUF022", "--quiet"], ["format"]):
        command = [sys.executable, "-m", "ruff", *arguments, "--stdin-filename", str(INTERFACE)]
        text = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return text


def rest():
    """The sections on REST. An argument whose description all routes share is described only once."""
    shared, rows, examples = shared_arguments(), {heading: [] for heading in HEADINGS.values()}, defaultdict(list)
    for function, route in sorted(ROUTES.items(), key=lambda item: item[1].path):
        said, (_, *parameters) = describe(function, route.path), inspect.signature(function).parameters.values()
        arguments = []
        for each in parameters:
            name = (
                f"**`{each.name}`**"
                if each.default is each.empty and each.kind != each.VAR_POSITIONAL
                else f"`{each.name}`"
            )
            meaning = said.arguments.get(each.name)
            arguments.append(name if meaning == shared.get(each.name) else f"{name}: {meaning}")
        rows[said.heading].append((f"`{route.method} {route.path}`", summary(function), "<br>".join(arguments)))
        examples[said.heading] += filter(None, [said.call])
    header = ["Route", "What it does", "Arguments"]
    return {
        "rest": "\n\n".join(f"**{heading}.** {text}" for heading, text in about().items()),
        "calls": "\n".join(["```sh", *(call for heading in rows for call in examples[heading]), "```"]),
        "arguments": table(["Argument", "Meaning"], [(f"`{name}`", meaning) for name, meaning in shared.items()]),
        "routes": "\n\n".join(f"### {heading}\n\n{table(header, found)}" for heading, found in rows.items() if found),
    }


def sections():
    load("calls")
    values = [getattr(kglake, name) for name in kglake.__all__]
    return {
        "commands": commands(),
        "methods": table(["Call", "Gives", "What it does"], calls()),
        "values": table(
            ["Value", "Attributes"],
            [
                (f"`{value.__name__}`", ", ".join(f"`{field.name}`" for field in dataclasses.fields(value)))
                for value in values
                if dataclasses.is_dataclass(value)
            ],
        ),
        "errors": table(
            ["Error", "REST code", "Status", "Meaning"],
            [
                (f"`{value.__name__}`", f"`{value.code}`", value.status, summary(value))
                for value in values
                if issubclass(value, kglake.KglakeError)
            ],
        ),
        **rest(),
        "settings": table(
            ["Setting", "Default", "Meaning"],
            [
                (f"`{field.name}`", field.default, field.metadata["help"])
                for group in (Settings, *feature_groups())
                for field in group.known().values()
            ],
        ),
        "queries": table(
            ["Name", "Question", "Parameters"],
            [
                (f"`{each.name}`", each.question, ", ".join(f"`{p.name}`" for p in each.parameters))
                for each in list_queries(None)
            ],
        ),
        "terms": table(
            ["Term", "Meaning"],
            sorted(
                (f"`{shorten(s)}`", text_of(o))
                for s, p, o, _ in ontology()
                if p == RDFS.comment and s in KGL and KGL(s)
            ),
        ),
    }


def refreshed(page, generated):
    """The page, with what stands between each pair of markers made anew."""
    marked = r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda found: f"{found[1]}{generated[found[2]]}\n{found[3]}", page)


if __name__ == "__main__":
    INTERFACE.write_text(interface())
    made = sections()
    for path in DOCS.rglob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8"), made), encoding="utf-8")
