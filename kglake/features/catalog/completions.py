"""The REFs that a shell offers for what was typed so far."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kglake.features.catalog.resources import Entry, Resource
    from kglake.lake import Lake


def _fields(resource: Resource) -> Iterator[str]:
    for field in resource.fields:
        yield field.ref
        yield from _fields(field)


def _inside(lake: Lake, entry: Entry) -> list[str]:
    return list(_fields(lake.show(entry.iri))) if entry.field_count else []


def complete(lake: Lake, start: str) -> list[str]:
    """A lone match comes with what it holds. That shows the next step, and keeps the shell from ending the word."""
    matches, fields, listings = list["Entry"](), list[str](), [lake.ls()]
    for listing in listings:  # grows as it is walked
        for entry in listing:
            if entry.path.startswith(start):
                matches.append(entry)
            elif start.startswith(f"{entry.path}#"):
                fields += [each for each in _inside(lake, entry) if each.startswith(start)]
            elif start.startswith((f"{entry.path}/", f"{entry.path}.")):  # an external table's path has dots
                listings.append(lake.ls(entry.iri))
    if len(matches) == 1:
        fields += _inside(lake, matches[0])
        matches += lake.ls(matches[0].iri)
    return list(dict.fromkeys([*(each.path for each in matches if each.path.startswith(start)), *fields]))
