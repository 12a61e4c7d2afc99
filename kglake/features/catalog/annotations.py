"""Many annotations at once: a person's bulk edit, or the tags file that goes with a scan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kglake.errors import InvalidInputError, KglakeError
from kglake.features.catalog.descriptions import PropertyValue, property_literal, set_value
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, check_text
from kglake.model.refs import Resolver
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, literal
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
    return joining, replacing


def capped(problems: list[str]) -> list[str]:
    return problems[:_SHOWN] + [f"and {len(problems) - _SHOWN} more rows like these"] * (len(problems) > _SHOWN)


@operation("POST", "/annotate")
def annotate(session: Session, annotations: Sequence[Annotation], dry_run: bool = False) -> Outcome:
    """Add tags and owners, and set titles, descriptions and properties, on many resources in one commit.

    If any row cannot be applied, none is.
    """
    with session.edit() as edit:
        resolver, labels, problems = Resolver(edit.draft.base), Labels(edit.claims), []
        types = KeyTypes(edit.draft.base)
        for number, row in enumerate(annotations, 1):
            try:
                resource = resolver.resolve(row.ref)
                joining, replacing = statements_of(labels, types, resource, row)
            except KglakeError as error:
                problems.append(f"{row.place or f'row {number}'}: {error}")
                continue
            edit.claims.add([(resource, p, o, DEFAULT_GRAPH) for p, o in joining])
            for predicate, value in replacing.items():
                set_value(edit, resource, predicate, value)
        if problems:
            raise InvalidInputError("\n  ".join(["Nothing was stored. Mend or remove these rows:", *capped(problems)]))
        return edit.commit(f"Annotate {len(annotations)} resources", dry_run=dry_run)
