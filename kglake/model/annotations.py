"""What a row of a spreadsheet or of an import says about a resource."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, check_text
from kglake.model.properties import PropertyValue, property_literal
from kglake.store.terms import Pair, Term, literal
from kglake.store.vocabulary import DCT, KGL

_SHOWN = 10


@dataclass(frozen=True)
class Annotation:
    """What to say about one resource. `place` says in messages where it came from, such as a file and line."""

    ref: str
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
    place: str | None = None
    deprecated_on: date | None = None


def statements_of(
    labels: Labels, types: KeyTypes, resource: Term, row: Annotation
) -> tuple[list[Pair], dict[Term, Term]]:
    """The values that join those already there, and those that take their place."""
    joining = [(KGL.tag, labels.tag(tag)) for tag in row.tags] + [(KGL.owner, labels.owner(o)) for o in row.owners]
    replacing = {labels.key(key): property_literal(key, value) for key, value in row.properties.items()}
    replacing = {key: types.typed(resource, key, value) for key, value in replacing.items()}
    for predicate, text in ((DCT.title, row.title), (DCT.description, row.description)):
        if text:
            replacing[predicate] = literal(check_text(text, "A title or description"))
    if row.deprecated_on:
        replacing |= {KGL.tableStatus: KGL.Deprecated, KGL.deprecatedOn: literal(row.deprecated_on)}
    return joining, replacing


def capped(problems: list[str]) -> list[str]:
    return problems[:_SHOWN] + [f"and {len(problems) - _SHOWN} more rows like these"] * (len(problems) > _SHOWN)
