"""`kglake plugins`."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from kglake.cli.output import print_rows, remark
from kglake.cli.target import lake_command
from kglake.entry_points import FORMATS, SOURCES, TARGETS, Group
from kglake.errors import PluginError


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    package: str
    problem: str | None


def _tried(group: Group, name: str) -> Plugin:
    problem = None
    try:
        group.load(name)
    except PluginError as error:
        problem = str(error)
    return Plugin(group.noun, name, ", ".join(group.packages(name)), problem)


@lake_command("plugins")
def plugins(as_json: bool) -> None:
    """List the sources, file formats and exchange targets that are installed here.

    The exit status is 1 if one of them cannot be loaded.
    """
    found = [_tried(group, name) for group in (SOURCES, FORMATS, TARGETS) for name in group.names()]
    print_rows(found, as_json, ("KIND", "NAME", "PACKAGE"), lambda each: (each.kind, each.name, each.package))
    problems = [each.problem for each in found if each.problem]
    for problem in problems:
        remark(problem)
    sys.exit(int(bool(problems)))
