"""Reads a document of the Open Data Contract Standard, version 3. Only the parts that kglake acts on are modelled."""

from __future__ import annotations

from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from kglake.errors import ParseError
from kglake.io.yaml import compose, is_blank

LogicalType: TypeAlias = Literal[
    "string", "date", "timestamp", "time", "number", "integer", "object", "array", "boolean"
]
# Properties nest, and each level takes three of YAML's.
_DEEPEST = 60
_ON_ANY_PART = "id authoritativeDefinitions customProperties"


def _listed(given: object) -> object:
    return [given] if isinstance(given, str) else given


Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class _Part(BaseModel):
    """Every scalar reaches it as text, so that `NO` and `007` stay as they are written."""

    model_config = ConfigDict(alias_generator=to_camel, extra="allow", frozen=True)
    # The standard's other keys.
    described_by: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelt(cls, given: Any) -> Any:
        """A misspelt key would drop a rule without a word. Any other unknown key may be of a later version."""
        if not isinstance(given, dict):
            return given
        acted_on = {str(each.alias).lower(): each.alias for each in cls.model_fields.values()}
        known = {*acted_on.values(), *cls.described_by.split(), *_ON_ANY_PART.split()}
        for key in (each for each in given if each not in known):
            if close := get_close_matches(key.lower().replace("_", ""), acted_on, 1, 0.8):
                raise ValueError(f"{key[:80]!r} is not a key of the standard. Did you mean {acted_on[close[0]]!r}?")
        return {key: value for key, value in given.items() if value is not None}


class Quality(_Part):
    described_by = "businessImpact dimension method schedule scheduler scheduleCronExpression tags implementation"
    id: str | None = None
    name: str | None = None
    description: str | None = None
    type: Literal["text", "library", "sql", "custom"] | None = None
    metric: str | None = None
    rule: str | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    valid_values: tuple[str | None, ...] | None = None  # version 3.0 has them here
    pattern: str | None = None  # as has an example in the standard's own text
    query: str | None = None
    engine: str | None = None
    unit: str | None = None
    severity: str | None = None
    must_be: str | None = None
    must_not_be: str | None = None
    must_be_greater_than: float | None = None
    must_be_greater_or_equal_to: float | None = None
    must_be_less_than: float | None = None
    must_be_less_or_equal_to: float | None = None
    must_be_between: tuple[float, float] | None = None
    must_not_be_between: tuple[float, float] | None = None


class Relationship(_Part):
    described_by = "type"
    source: Texts = Field((), alias="from")
    to: Texts


class _Element(_Part):
    id: str | None = None
    name: str = ""
    physical_name: str | None = None
    physical_type: str | None = None
    description: str | None = None
    tags: Texts = ()
    properties: tuple[Property, ...] = ()
    quality: tuple[Quality, ...] = ()
    relationships: tuple[Relationship, ...] = ()

    @property
    def stored_name(self) -> str:
        return self.name if self.physical_name is None else self.physical_name


class Property(_Element):
    described_by = (
        "businessName primaryKeyPosition partitioned partitionKeyPosition encryptedName transformSourceObjects "
        "transformLogic transformDescription examples criticalDataElement"
    )
    logical_type: Annotated[LogicalType, BeforeValidator(lambda it: str(it).lower())] | None = None
    logical_type_options: dict[str, Any] = Field(default_factory=dict)
    required: bool = False
    unique: bool = False
    primary_key: bool = False
    classification: str | None = None
    items: Property | None = None


class SchemaObject(_Element):
    described_by = "businessName logicalType dataGranularityDescription"
    name: str


class Member(_Part):
    described_by = "name description dateIn replacedByUsername tags"
    username: str
    role: str = ""
    date_out: str | None = None


class Team(_Part):
    described_by = "description tags"
    name: str | None = None
    members: tuple[Member, ...] = ()


class ServiceLevel(_Part):
    described_by = "valueExt driver description scheduler schedule"
    property: str
    value: str | None = None
    unit: str | None = None
    element: str | None = None


class Description(_Part):
    described_by = "usage limitations"
    purpose: str | None = None


class Server(BaseModel):
    schema_name: str | None = Field(None, alias="schema")


class Document(_Part):
    described_by = "tenant dataProduct domain support price roles contractCreatedTs"
    api_version: str
    kind: Literal["DataContract"]
    id: str
    version: str
    status: str
    name: str | None = None
    description: Description = Description()
    tags: Texts = ()
    servers: tuple[Server, ...] = ()
    objects: tuple[SchemaObject, ...] = Field((), alias="schema")
    # Version 3.0 has only the list of members.
    team: Annotated[Team, BeforeValidator(lambda it: {"members": it} if isinstance(it, list) else it)] = Team()
    sla_properties: tuple[ServiceLevel, ...] = ()
    sla_default_element: str | None = None


def _plain(node: yaml.Node, name: str, lines: dict[tuple[object, ...], int], at: tuple[object, ...]) -> Any:
    lines[at] = node.start_mark.line + 1
    if isinstance(node, yaml.SequenceNode):
        return [_plain(each, name, lines, (*at, number)) for number, each in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return None if is_blank(node) else node.value
    found: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key.value, str) or key.value in found:
            raise ParseError(f"{name}, line {key.start_mark.line + 1}: this key is given twice, or is not text.")
        found[key.value] = _plain(value, name, lines, (*at, key.value))
    for each in reversed(shared if isinstance(shared := found.pop("<<", []), list) else [shared]):  # YAML's merge key
        merged |= each if isinstance(each, dict) else {}
    return merged | found


@lru_cache(maxsize=32)
def read_contract(text: str, name: str = "The contract") -> Document:
    root, lines = compose(text, name, _DEEPEST), dict[tuple[object, ...], int]()
    given = _plain(root, name, lines, ()) if root else None
    if not isinstance(given, dict) or not str(given.get("apiVersion")).lstrip("v").startswith("3."):
        raise ParseError(
            f"{name} is not in version 3 of the Open Data Contract Standard, which has `apiVersion: v3.1.0` and "
            "`kind: DataContract`. `kglake contract draft` writes one to start from."
        )
    try:
        document = Document.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        at = fault["loc"]
        line = next(lines[at[:end]] for end in range(len(at), -1, -1) if at[:end] in lines)
        key = next((f"{each}: " for each in reversed(at) if isinstance(each, str)), "")
        problem = fault["msg"].removeprefix("Value error, ").replace("Field required", "this key is missing")
        problem = problem.replace("a valid tuple", "a list").partition(" or instance of")[0]
        raise ParseError(f"{name}, line {line}: {key}{problem}{'.' * (problem[-1] != '?')}") from None
    if len(names := [each.name for each in document.objects]) > len(set(names)):
        raise ParseError(f"{name} has two objects of one name under `schema`. Rename one.")
    return document
