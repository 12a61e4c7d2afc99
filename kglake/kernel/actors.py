"""The names that commits are made under."""

from __future__ import annotations

import getpass
import os

from kglake.errors import InvalidInputError

_LONGEST_NAME = 200


def name_actor(name: str | None) -> str:
    """The name that commits are made under: the one given, else `KGLAKE_ACTOR`, else the system's user name."""
    if name is None:
        try:
            name = os.environ.get("KGLAKE_ACTOR") or getpass.getuser()
        except (KeyError, OSError):
            name = f"user {os.getuid()}"
    if not name.strip() or len(name) > _LONGEST_NAME or not name.isprintable():
        raise InvalidInputError(f"An actor's name must be 1 to {_LONGEST_NAME} printable characters.")
    return name.strip()
