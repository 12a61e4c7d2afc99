"""Writes the reference pages that are generated from the product. Run `make docs`."""

import dataclasses
import inspect
import re
from collections import ChainMap
from pathlib import Path

import click

import kglake
import kglake.lake
from kglake.cli import command
from kglake.features.sparql.library import list_queries
from kglake.kernel.operation import ROUTES
from kglake.settings import Settings
from kglake.store.builtin import ontology
from kglake.store.terms import text_of
from kglake.store.vocabulary import KGL, RDFS, shorten

DOCS = Path(__file__).parent.parent / "docs"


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
    return "\n\n".join(parts + [commands(each, context) for each in getattr(group, "commands", {}).values()])


def methods(owner, prefix):
    for name, member in ChainMap(*map(vars, owner.__mro__)).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property):
            handle = getattr(kglake.lake, member.fget.__annotations__["return"], None)
            yield from methods(handle, f"{prefix}{name}.") if handle else [(f"`{prefix}{name}`", "", summary(member))]
            continue
        signature = inspect.signature(getattr(owner, name))
        plain = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
        start = "Lake." if isinstance(member, classmethod) else prefix
        result = re.sub(r"tuple\[(\w+), \.\.\.\]", r"\1, …", signature.return_annotation).replace("Self", "Lake")
        yield f"`{start}{name}{inspect.Signature(plain)}`", result.replace("None", ""), summary(getattr(owner, name))


def sections():
    values = [getattr(kglake, name) for name in kglake.__all__]
    return {
        "commands": commands(),
        "methods": table(["Call", "Gives", "What it does"], methods(kglake.Lake, "lake.")),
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
        "routes": table(
            ["Route", "What it does"],
            [
                (f"`{route.method} {route.path}`", summary(function))
                for function, route in sorted(ROUTES.items(), key=lambda item: item[1].path)
            ],
        ),
        "settings": table(
            ["Setting", "Default", "Meaning"],
            [(f"`{field.name}`", field.default, field.metadata["help"]) for field in dataclasses.fields(Settings)],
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
    made = sections()
    for path in DOCS.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8"), made), encoding="utf-8")
