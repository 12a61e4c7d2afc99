"""Collibra's section of the config, and the types of its operating model that kglake uses."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pydantic import Field, field_validator

from kglake.features.sync.config import RemoteConfig
from kglake.kernel.sections import Variable

Role: TypeAlias = Literal[
    "file_domain", "table_domain", "file", "table", "column", "description", "location", "data_type", "position",
    "note", "column_in_table", "table_in_file", "table_in_schema", "lineage", "table_lineage", "represents",
]  # fmt: skip


def stock_id(number: int, series: int = 0) -> str:
    return f"00000000-0000-0000-{series:04d}-{number:012d}"


def is_uuid(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", text))


@dataclass(frozen=True)
class Type:
    """A relation type's name is `head > role > tail`. Either the name or the id can be unknown."""

    family: Literal["domain", "asset", "attribute", "relation"]
    name: str | None
    id: str | None = None


# docs/reference/collibra.md says which of these the maker's own material confirms.
STOCK: dict[Role, Type] = {
    "file_domain": Type("domain", "Storage Catalog"),
    "table_domain": Type("domain", "Physical Data Dictionary"),
    "file": Type("asset", "File", stock_id(31304)),
    "table": Type("asset", "Table", stock_id(31007)),
    "column": Type("asset", "Column", stock_id(31008)),
    "description": Type("attribute", "Description from source system", stock_id(500000074, 1)),
    "location": Type("attribute", "Location", stock_id(203)),
    "data_type": Type("attribute", "Technical Data Type", stock_id(219)),
    "position": Type("attribute", "Column Position", stock_id(500000020, 1)),
    "note": Type("attribute", "Note", stock_id(3116)),
    "column_in_table": Type("relation", "Column > is part of > Table", stock_id(7042)),
    "table_in_file": Type("relation", "File > contains > Table"),
    "table_in_schema": Type("relation", "Schema > contains > Table", stock_id(7043)),
    "lineage": Type("relation", "Data Element > targets > Data Element", stock_id(7069)),
    "table_lineage": Type("relation", None),
    "represents": Type("relation", "Business Asset > represents > Data Asset", stock_id(7038)),
}


class CollibraConfig(RemoteConfig):
    """`name` is the community, and the external system of the mappings.

    `types` gives a role another type, by id or name, or with None none. `attributes` gives properties attribute types.
    """

    client_id_env: Variable | None = None
    client_secret_env: Variable | None = None
    types: Mapping[Role, str | None] = Field(default_factory=dict)
    attributes: Mapping[str, str] = Field(default_factory=dict)
    communities: tuple[str, ...] = ()
    tag_space: str = Field(" ", max_length=5)
    job_seconds: float = Field(3600, gt=0)

    @field_validator("url")
    @classmethod
    def _without_api_path(cls, url: str | None) -> str | None:
        return url and url.removesuffix("/rest/2.0")

    @field_validator("types")
    @classmethod
    def _usable(cls, types: Mapping[Role, str | None]) -> Mapping[Role, str | None]:
        for role, given in types.items():
            if not given and (STOCK[role].family in ("domain", "asset") or role == "column_in_table"):
                raise ValueError(f"{role} needs a type")
            if given and STOCK[role].family == "relation" and not is_uuid(given) and given.count(" > ") != 2:
                raise ValueError(f"{role} needs an id, or a name such as `File > contains > Table`")
        return types


Types: TypeAlias = Mapping[Role, Type]


def configured(config: CollibraConfig) -> dict[Role, Type]:
    """The types as far as they are known without a server."""
    types = dict(STOCK)
    for role, given in config.types.items():
        family = STOCK[role].family
        types[role] = Type(family, None, given.lower()) if given and is_uuid(given) else Type(family, given or None)
    return types
