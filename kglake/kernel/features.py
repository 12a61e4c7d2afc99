"""Finds the features, and loads a part of one when it is first named."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal, TypeAlias

_PACKAGE = "kglake.features"

Kind: TypeAlias = Literal[
    "calls", "values", "commands", "settings", "pages", "checks", "repairs", "inferences", "migrations", "notices",
    "functions", "sections", "completions",
]  # fmt: skip

# The headings of `kglake --help`, in their order.
JOBS = {
    "everyday": "Everyday",
    "find": "Find and ask",
    "describe": "Describe and tidy",
    "govern": "Govern",
    "history": "History",
    "data": "Store and arrange data",
    "exchange": "Exchange with other systems",
    "rdf": "RDF and inference",
    "access": "Accounts and permissions",
    "operate": "Run the catalog",
}


class Feature:
    """What a folder in `features/` offers, as the `FEATURE` of its `__init__.py`, which imports nothing else.

    Each mapping leads from a module of the folder to the names in it, with spaces between. `calls` are attributes of
    `Lake`, where `tags.*` stands for all under `lake.tags` that no other feature names. `values` are names in `kglake`,
    `commands` the first words of commands, and `settings` the fields of a `SettingGroup`. `pages` are modules that the
    server loads: see `web/hooks.py`.

    The write path itself loads the rest, so they hold whichever feature makes the change. A module in `checks` has
    `check(change)`, which raises to stop an ordinary account's `Proposal`. One in `repairs` has `repair(draft)`, which
    puts back what a revert, or an account's record of lineage, must not take away. One in `inferences` is a
    `FeatureRule`. One in `migrations` has `migrate(edit)`, its part in opening a home of an earlier format.
    One in `notices` has `notices(session, commit)`, which gives warnings about a scan or an edit that was stored.

    The module that offers `matches` under `functions` answers the SPARQL function of that name.
    `sections` are top-level keys of `kglake.yaml`: see `kernel/sections.py`.

    `jobs` puts commands under the headings in `JOBS`, as in `{"govern": "rule"}`. The rest are listed last.
    The module that offers `ref` or `tag` under `completions` has `complete(lake, start)`, for a shell.
    """

    def __init__(
        self,
        *,
        calls: Mapping[str, str] | None = None,
        values: Mapping[str, str] | None = None,
        commands: Mapping[str, str] | None = None,
        settings: Mapping[str, str] | None = None,
        pages: Iterable[str] = (),
        checks: Iterable[str] = (),
        repairs: Iterable[str] = (),
        inferences: Iterable[str] = (),
        migrations: Iterable[str] = (),
        notices: Iterable[str] = (),
        functions: Mapping[str, str] | None = None,
        sections: Mapping[str, str] | None = None,
        completions: Mapping[str, str] | None = None,
        jobs: Mapping[str, str] | None = None,
    ) -> None:
        self.jobs = jobs or {}
        self.parts: dict[Kind, Mapping[str, str]] = {
            "calls": calls or {},
            "values": values or {},
            "commands": commands or {},
            "settings": settings or {},
            "pages": {each: each for each in pages},
            "checks": {each: each for each in checks},
            "repairs": {each: each for each in repairs},
            "inferences": {each: each for each in inferences},
            "migrations": {each: each for each in migrations},
            "notices": {each: each for each in notices},
            "functions": functions or {},
            "sections": sections or {},
            "completions": completions or {},
        }


@cache
def _features() -> dict[str, Feature]:
    folders = [each for path in import_module(_PACKAGE).__path__ for each in os.scandir(path)]
    names = sorted(f"{_PACKAGE}.{each.name}" for each in folders if os.path.exists(f"{each.path}/__init__.py"))
    return {name: import_module(name).FEATURE for name in names}


def jobs() -> dict[str, str]:
    """The job of each command that has one."""
    return {name: job for each in _features().values() for job, names in each.jobs.items() for name in names.split()}


def folders(name: str) -> list[Path]:
    """The features' own folders of this name, such as `templates`."""
    found = (Path(path, name) for package in _features() for path in import_module(package).__path__)
    return [each for each in found if each.is_dir()]


@cache
def offered(kind: Kind) -> dict[str, list[str]]:
    """Each name of that kind, with the modules that offer it."""
    found: dict[str, list[str]] = {}
    for package, feature in _features().items():
        for module, names in feature.parts[kind].items():
            for name in names.split():
                found.setdefault(name, []).append(f"{package}.{module}")
    return found


def load(kind: Kind, name: str | None = None) -> list[ModuleType]:
    """Import the modules that offer a name, or without one all of that kind."""
    lists = offered(kind).values() if name is None else [offered(kind).get(name, [])]
    return [import_module(module) for module in sorted({each for modules in lists for each in modules})]
