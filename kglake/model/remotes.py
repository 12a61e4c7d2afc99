"""What Atlas and Collibra say of a resource, as it is kept on that resource."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from kglake.errors import InvalidInputError
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import ORIGIN

REMOTE_ORIGINS = f"{ORIGIN['remote'][:-1]}:"


def origin_of(system: str) -> Term:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", system):
        raise InvalidInputError("A system's name is up to 40 lower-case letters, digits, - and _.")
    return Term(f"{REMOTE_ORIGINS}{system}>")


@dataclass(frozen=True)
class RemoteRecord:
    """A resource's counterpart in another `system`, with all its tags there. `fetched` is when this version came."""

    system: str
    id: str
    type: str
    link: str | None
    fetched: datetime
    tags: tuple[str, ...]


def remote_records(values: Iterable[Term]) -> tuple[RemoteRecord, ...]:
    """From values of `kgl:remoteRecord`. One that is malformed, which only raw RDF can be, is passed over."""
    found = []
    for value in values:
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            record = json.loads(text_of(value))
            said = record["said"]
            tags = tuple(sorted({str(tag) for key in ("tags", "inherited") for tag in said.get(key) or ()}))
            link, fetched = str(said["link"]) if said.get("link") else None, datetime.fromisoformat(record["fetched"])
            id = said.get("key") or said.get("alias") or said["id"]
            found.append(RemoteRecord(str(record["system"]), str(id), str(said["type"]), link, fetched, tags))
    return tuple(sorted(found, key=lambda each: (each.system, each.id)))
