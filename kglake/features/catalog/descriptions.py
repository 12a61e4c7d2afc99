"""Titles, descriptions, owners and properties."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.tags.tags import remove_named, require_some
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, check_text
from kglake.model.refs import choose, ref_of, resolve
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.vocabulary import DCT, KGL, PROP

PropertyValue: TypeAlias = bool | int | float | str


def set_value(edit: Edit, resource: Term, predicate: Term, value: Term | None) -> None:
    """Make this the only value of a property. None removes them all."""
    edit.claims.remove([quad for quad in edit.draft.match(resource, predicate) if quad[2] != value])
    if value:
        edit.claims.add([(resource, predicate, value, DEFAULT_GRAPH)])


def property_literal(key: str, value: PropertyValue) -> Term:
    if not isinstance(value, bool | int | float | str) or (isinstance(value, float) and not math.isfinite(value)):
        raise InvalidInputError(f"The value of {key!r} must be text, a boolean or a finite number, not {value!r}.")
    return literal(check_text(value, "A property's value") if isinstance(value, str) else value)


def put_properties(edit: Edit, resource: Term, properties: Mapping[str, PropertyValue]) -> None:
    """Give keys their values, in the types that schemas declare. The resource must have its type and directory."""
    labels, types = Labels(edit.claims), KeyTypes(edit.draft)
    for name, value in properties.items():
        key = labels.key(name)
        set_value(edit, resource, key, types.typed(resource, key, property_literal(name, value)))


@operation("POST", "/describe")
def describe(session: Session, ref: str, title: str | None = None, description: str | None = None) -> Outcome:
    """Set a resource's title, its description or both. An empty one is removed."""
    if title is None and description is None:
        raise InvalidInputError("Give a title, a description or both.")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        for predicate, text, what in ((DCT.title, title, "A title"), (DCT.description, description, "A description")):
            if text is not None:
                set_value(edit, resource, predicate, literal(check_text(text, what)) if text.strip() else None)
        return edit.commit(f"Describe {ref_of(edit.draft, resource)}")


@operation("POST", "/owners/add")
def add_owners(session: Session, ref: str, owners: Sequence[str]) -> Outcome:
    """Name people or teams as owners of a resource."""
    require_some(owners, "owner")
    with session.edit() as edit:
        resource, labels = resolve(edit.draft, ref), Labels(edit.claims)
        edit.claims.add([(resource, KGL.owner, labels.owner(name), DEFAULT_GRAPH) for name in owners])
        return edit.commit(f"Add owners to {ref_of(edit.draft, resource)}: {', '.join(owners)}")


@operation("POST", "/owners/remove")
def remove_owners(session: Session, ref: str, owners: Sequence[str]) -> Outcome:
    """Remove owners from a resource."""
    require_some(owners, "owner")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        remove_named(edit, resource, KGL.owner, owners, "owner")
        return edit.commit(f"Remove owners from {ref_of(edit.draft, resource)}: {', '.join(owners)}")


@operation("POST", "/properties/set")
def set_properties(session: Session, ref: str, properties: Mapping[str, PropertyValue]) -> Outcome:
    """Give keys their values on a resource. Other keys stay as they are."""
    require_some(list(properties), "property")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        put_properties(edit, resource, properties)
        return edit.commit(f"Set properties of {ref_of(edit.draft, resource)}: {', '.join(properties)}")


@operation("POST", "/properties/remove")
def remove_properties(session: Session, ref: str, keys: Sequence[str]) -> Outcome:
    """Remove keys and their values from a resource."""
    require_some(keys, "key")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        named = [(PROP(predicate), predicate) for predicate in edit.draft.describe(resource) if predicate in PROP]
        for key in keys:
            if predicate := choose(key.strip(), named, PROP):
                set_value(edit, resource, predicate, None)
            else:
                edit.warnings.append(f"{ref_of(edit.draft, resource)} has no property {key!r}.")
        Labels(edit.claims).tidy()
        return edit.commit(f"Remove properties of {ref_of(edit.draft, resource)}: {', '.join(keys)}")
