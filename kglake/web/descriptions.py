"""Reads what the files named `rest.yaml` say of each operation: its job, its arguments and an example call.

A feature's file speaks of that feature's operations, and the one beside this module of all. Under the name of a job
come paths, in which `*` matches anything, and under each path a sentence for each argument. Where several paths match,
the later one wins. Under `calls`, a path has the rest of a curl command. The files are read only for the reference.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from kglake.kernel.features import JOBS

# In the order of the reference. The last is for an operation that its feature's file does not name.
HEADINGS = {
    **{job: JOBS[job] for job in ("find", "describe")},
    "lineage": "Lineage and runs",
    **{job: JOBS[job] for job in ("govern", "history", "data")},
    "warehouses": "Warehouses",
    **{job: JOBS[job] for job in ("exchange", "rdf", "access", "operate")},
    "steps": "Steps that the shell and Python take for you",
    "other": "Other",
}
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Description:
    heading: str
    arguments: dict[str, str]
    call: str | None


@cache
def _read(folder: Path) -> dict[str, Any]:
    path = folder / "rest.yaml"
    return yaml.safe_load(path.read_text(encoding="utf-8")) if path.exists() else {}


def about() -> dict[str, str]:
    """Paragraphs on the whole API, by their headings."""
    return dict(_read(_PACKAGE / "web")["about"])


def shared_arguments() -> dict[str, str]:
    return dict(_read(_PACKAGE / "web")["shared"])


def describe(function: Callable[..., object], path: str) -> Description:
    """The example call finds the server by the variable KGLAKE_URL."""
    folders = Path(sys.modules[function.__module__].__file__ or "").parents
    own = next((_read(each) for each in folders if each.parent.name == "features"), {})
    heading, arguments, short = HEADINGS["other"], shared_arguments(), path.removeprefix("/api/v1")
    for job, patterns in (*_read(_PACKAGE / "web").items(), *own.items()):
        for pattern in patterns if job in HEADINGS else ():
            if fnmatchcase(short, pattern):
                heading, arguments = HEADINGS[job], arguments | (patterns[pattern] or {})
    call = own.get("calls", {}).get(short)
    return Description(heading, arguments, call and f'curl "$KGLAKE_URL{path}" {call}')
