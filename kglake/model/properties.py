"""Sets the values that a resource has one of, such as its title or a property."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TypeAlias

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, check_text
from kglake.store.terms import DEFAULT_GRAPH, Term, literal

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
