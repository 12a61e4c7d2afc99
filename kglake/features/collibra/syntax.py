"""Parses a file of Import API commands, as far as kglake reads them. Keys that it does not know are passed over."""

from __future__ import annotations

import json
import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from kglake.errors import InvalidInputError
from kglake.io.text import as_utf8, decode
from kglake.store.documents import Document

_SPACE = re.compile(r"\s*")


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Generated clients send what is unset as null."""
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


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
        given = [] if self.value is None else [self.value if isinstance(self.value, str) else str(self.value).lower()]
        return given + self.values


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


def _values(text: str) -> list[Any]:
    """One array, as Collibra takes it, or several arrays or commands in a row."""
    decoder, found, at = json.JSONDecoder(), [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        found += value if isinstance(value, list) else [value]
    return found


def read_commands(document: Document) -> list[Command]:
    name, commands = document.name, []
    text = decode(as_utf8(document.content, name), name, "utf-8")
    try:
        given = _values(text)
        if re.search(r"\\u[dD][89a-fA-F]", text):
            json.dumps(given, ensure_ascii=False).encode()
    except UnicodeError:
        raise InvalidInputError(f"{name} is not valid Unicode text. Save it as UTF-8. Nothing was stored.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{name} is not JSON: {error}. Nothing was stored.") from None
    for number, each in enumerate(given, 1):
        try:
            commands.append(Command.model_validate(each))
        except (ValidationError, RecursionError) as error:
            first = error.errors()[0] if isinstance(error, ValidationError) else None
            problem = (
                f"{'.'.join(map(str, first['loc']))[:200] or 'it'}: {first['msg']}" if first else "it nests too deeply"
            )
            raise InvalidInputError(
                f"{name} is not an array of commands for Collibra's Import API. In command {number}, {problem}. "
                "Nothing was stored."
            ) from None
    return commands
