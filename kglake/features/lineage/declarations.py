"""What a job declares about its run: operations, their fields, and what it says of resources."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, TypeAlias

from kglake.errors import InvalidInputError
from kglake.model.properties import PropertyValue
from kglake.store.terms import Term
from kglake.store.vocabulary import KGL

Policy: TypeAlias = Literal["merge", "override"]


@dataclass(frozen=True)
class FieldRef:
    """A field of a `table`, or one in flight, which an `operation` makes. Without a name it is the table itself."""

    name: str | None
    table: str | None = None
    operation: str | None = None


@dataclass(frozen=True)
class Declared:
    """An operation. `tags`, `properties`, `masks` and what it stops and passes hold for its in-flight outputs.

    `masked_for` is the tag by which it chose what to mask.
    """

    name: str
    kind: str
    inputs: tuple[FieldRef, ...] = ()
    outputs: tuple[FieldRef, ...] = ()
    indirect: tuple[FieldRef, ...] = ()
    description: str | None = None
    stage: str | None = None
    keeps_properties: bool = False
    masks: bool = False
    stop_all: bool = False
    stop_tags: tuple[str, ...] = ()
    stop_keys: tuple[str, ...] = ()
    pass_tags: tuple[str, ...] = ()
    pass_keys: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
    masked_for: str | None = None


@dataclass(frozen=True)
class Said:
    """What a run says about a resource. If it is `made`, the run made it from `sources`."""

    ref: str
    tags: tuple[str, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
    rows: int | None = None
    warnings: int | None = None
    errors: int | None = None
    quality: float | None = None
    made: bool = False
    sources: tuple[str, ...] = ()


def check_policy(policy: str) -> None:
    if policy not in ("merge", "override"):
        raise InvalidInputError(f"{policy!r} is not a policy. Choose merge or override.")


def measures_of(said: Said) -> dict[Term, int | float]:
    """As plain numbers, whatever library counted. A whole score is an integer, as it would not be after JSON."""
    counts: dict[Term, Any] = {KGL.rowsWritten: said.rows, KGL.warningCount: said.warnings, KGL.errorCount: said.errors}
    found: dict[Term, int | float] = {}
    for predicate, value in {**counts, KGL.qualityScore: said.quality}.items():
        if value is None:
            continue
        is_count, is_number = predicate in counts, isinstance(value, Real | Decimal) and not isinstance(value, bool)
        if not (is_number and 0 <= float(value) <= (2**62 if is_count else 100)) or (is_count and value % 1):
            raise InvalidInputError(
                f"For {said.ref}, counts must be whole and 0 or more, and a quality score from 0 to 100, not {value!r}."
            )
        found[predicate] = float(value) if value % 1 else int(value)
    return found
