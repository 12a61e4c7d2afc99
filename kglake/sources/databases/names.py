"""The ways in which the catalog spells a database's table: as a path and as addresses."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

from kglake.sources.addresses import Address, address_of

MAIN = "main"  # the schema that a SQLite or DuckDB file always has
_ESCAPE = re.compile(r"%2[FE5]")


def segment(name: str) -> str:
    """A name as one step of a path, which can hold no slash and cannot be `.`, `..` or empty."""
    name = _ESCAPE.sub(lambda it: "%25" + it[0][1:], name).replace("/", "%2F")
    return name.replace(".", "%2E") if name in (".", "..") else name or '""'


def names_in(path: str) -> tuple[str, ...]:
    return tuple(_ESCAPE.sub(lambda it: unquote(it[0]), each) for each in path.split("/"))


def address_at(system: str, host: str, names: Sequence[str]) -> str:
    """`host` may have a port. For a database in a file it is that file's absolute path."""
    steps = tuple(unicodedata.normalize("NFC", name).casefold().replace("#", "%23") for name in names)
    if host.startswith("/"):
        return Address(system, host.casefold().replace("#", "%23"), steps, True).key
    return Address(system, host and address_of(f"{system}://{host}", is_system=True).host, steps, True).key


def addresses(system: str, host: str, names: Sequence[str]) -> list[str]:
    """A file is one database, so its tables also go by their shorter names."""
    shortest = len(names) if not host.startswith("/") else 1 if tuple(names[-2:-1]) == (MAIN,) else 2
    return [address_at(system, host, names[-length:]) for length in range(len(names), shortest - 1, -1)]
