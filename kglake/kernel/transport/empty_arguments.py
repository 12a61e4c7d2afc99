"""Refuses an empty value for an optional argument that says which things an operation is about.

Such a value comes from a script's unset variable. If it were taken for no value, `tier apply "$FOLDER"` would move
every file, and `changeset apply --source "$SOURCE"` would change the catalog in place of a mirror.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from kglake.errors import InvalidInputError
from kglake.kernel.operation import ROUTES

_SELECTORS = frozenset({
    "action", "at", "by", "directory", "environment", "extension", "follower", "graph", "language", "name", "new",
    "owner", "path", "pipeline", "recipient", "ref", "run", "source", "tag", "user", "zone",
})  # fmt: skip
# In a write, an empty parent moves a thing to the top.
_SELECTORS_OF_READS = _SELECTORS | {"parent"}


def refuse_empty(function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
    for name in sorted(arguments.keys() & (_SELECTORS if ROUTES[function].writes else _SELECTORS_OF_READS)):
        is_empty = isinstance(value := arguments[name], str) and not value.strip()
        if is_empty and name == "tag":  # also where it is required, or the answer would be that nothing has that tag
            raise InvalidInputError("The value of 'tag' is empty. Give a tag's label or IRI.")
        if is_empty and inspect.signature(function).parameters[name].default is None:
            raise InvalidInputError(f"The value of {name!r} is empty. Give it a value, or leave it out.")
