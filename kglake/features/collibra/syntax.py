"""Parses a file of Import API commands, as far as kglake reads them. Keys that it does not know are passed over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from kglake.errors import InvalidInputError
from kglake.features.collibra.names import attribute_texts
from kglake.io.text import as_utf8
from kglake.model.json_events import values_in, without_nulls
from kglake.store.documents import Document


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)
    _without_nulls = model_validator(mode="before")(without_nulls)


class Identifier(_Part):
    id: str | None = None
    externalSystemId: str | None = None
    externalEntityId: str | None = None
    name: str | None = None
    domain: Identifier | None = None
    community: Identifier | None = None
    relations: dict[str, list[Identifier]] = Field(default_factory=dict)


class Value(_Part):
    value: str | bool | None = Field(None, union_mode="left_to_right")
    values: list[str] = Field(default_factory=list)

    @property
    def texts(self) -> list[str]:
        return attribute_texts([self.value, *self.values])


class Command(_Part):
    resourceType: Literal["Community", "Domain", "Asset", "Mapping", "Complex Relation"]
    identifier: Identifier
    name: str | None = None
    displayName: str | None = None
    description: str | None = None
    domain: Identifier | None = None
    type: Identifier | None = None
    asset: Identifier | None = None
    tags: list[str] | None = None
    attributes: dict[str, list[Value]] = Field(default_factory=dict)
    relations: dict[str, list[Identifier]] = Field(default_factory=dict)
    responsibilities: Any = None

    @model_validator(mode="after")
    def _is_identified(self) -> Self:
        it = self.identifier
        if self.resourceType == "Asset" and not (it.id or it.externalEntityId or it.name):
            raise ValueError("an asset's identifier needs an id, an externalEntityId or a name")
        return self


def read_commands(document: Document) -> Iterator[Command]:
    """One array, as Collibra takes it, or several arrays or commands in a row."""
    name = document.name
    for number, (_, given) in enumerate(values_in(Document(name, as_utf8(document.content, name))), 1):
        try:
            yield Command.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidInputError(
                f"{name} is not an array of commands for Collibra's Import API. In command {number}, "
                f"{'.'.join(map(str, first['loc']))[:200] or 'it'}: {first['msg']}. Nothing was stored."
            ) from None
