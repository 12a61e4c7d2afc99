"""Reads Atlas's entities from JSON: whole ones and headers, as every version writes them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from kglake.errors import InvalidInputError
from kglake.model.json_events import listed, texts_in

_GONE = ("DELETED", "PURGED")
# The attribute that marks an entity in an archive as a kglake's copy, which may differ from what Atlas holds.
COPY = "kglakeCopy"


@dataclass(frozen=True)
class Link:
    """A reference to an entity, by its guid, its qualified name, or both."""

    type: str
    guid: str | None = None
    qualified_name: str | None = None
    label: str | None = None
    relationship: str | None = None


@dataclass
class Entity:
    """What one message says of an entity. None, like a missing key, is what it says nothing about.

    `classifications` are its own, and `inherited` are those that Atlas propagated to it. `links` are the live ones.
    `held` is what an import into Atlas would replace, as Atlas gave it. It is None unless the last message was whole.
    """

    type: str
    guid: str | None
    attributes: dict[str, Any] = field(default_factory=dict)
    links: dict[str, list[Link]] = field(default_factory=dict)
    classifications: list[str] | None = None
    inherited: list[str] | None = None
    labels: list[str] | None = None
    custom: dict[str, Any] | None = None
    deleted: bool = False
    whole: bool = False
    held: dict[str, Any] | None = None

    def text(self, *names: str) -> str | None:
        """The first of these attributes that holds text."""
        values = (self.attributes.get(name) for name in names)
        return next((value for value in values if isinstance(value, str) and value.strip()), None)

    def texts(self, name: str) -> list[str]:
        return texts_in(self.attributes.get(name))

    @property
    def link(self) -> Link:
        return Link(self.type, self.guid, self.text("qualifiedName"))

    def take(self, later: Entity) -> None:
        """Lay a later message over this one."""
        self.guid = later.guid if is_placeholder(self.guid) and later.guid else self.guid
        self.type, self.whole = self.type or later.type, later.whole or self.whole
        self.deleted, self.held = later.deleted or self.deleted, later.held
        self.attributes |= later.attributes
        self.links |= later.links
        for name in ("classifications", "inherited", "labels", "custom"):
            if getattr(later, name) is not None:
                setattr(self, name, getattr(later, name))


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Classification(_Lenient):
    model_config = ConfigDict(extra="allow")

    typeName: str
    entityGuid: str | None = None


class _Json(_Lenient):
    """AtlasEntity, AtlasEntityHeader and AtlasObjectId."""

    typeName: str = ""
    guid: str | None = None
    status: str | None = None
    attributes: dict[str, Any] | None = None
    uniqueAttributes: dict[str, Any] | None = None
    relationshipAttributes: dict[str, Any] | None = None
    classifications: list[_Classification] | None = None
    labels: list[str] | None = None
    customAttributes: dict[str, Any] | None = None
    businessAttributes: dict[str, dict[str, Any] | None] | None = None
    meanings: list[dict[str, Any]] | None = None
    isIncomplete: bool | None = None


class _Body(_Lenient):
    entity: _Json | None = None
    entities: list[_Json] | None = None
    referredEntities: dict[str, _Json] | None = None


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and ("guid" in value or "uniqueAttributes" in value)


def _link(reference: dict[str, Any]) -> Link:
    unique = reference.get("uniqueAttributes") or reference.get("attributes")
    name = unique.get("qualifiedName") if isinstance(unique, dict) else reference.get("qualifiedName")
    guid, label, relationship = (reference.get(key) for key in ("guid", "displayText", "relationshipType"))
    return Link(
        str(reference.get("typeName") or ""),
        None if guid is None else str(guid),
        name if isinstance(name, str) else None,
        label if isinstance(label, str) else None,
        relationship if isinstance(relationship, str) else None,
    )


def _entity(given: _Json, scope: str, whole: bool) -> Entity:
    def scoped(guid: str | None) -> str | None:
        return f"{guid} in {scope}" if guid and guid.startswith("-") else guid

    entity = Entity(given.typeName, scoped(given.guid), deleted=given.status in _GONE)
    entity.whole = whole and not given.isIncomplete
    # Older servers keep references among the attributes. Where both have one, the relationship knows its status.
    related = {
        name: value
        for name, value in (given.relationshipAttributes or {}).items()
        if value or not (given.attributes or {}).get(name)
    }
    for name, value in ((given.uniqueAttributes or {}) | (given.attributes or {}) | related).items():
        values = listed(value)
        if name not in related and not any(map(_is_reference, values)):
            entity.attributes[name] = value
            if value != []:
                continue
        live = [each for each in filter(_is_reference, values) if each.get("relationshipStatus") not in _GONE]
        links = (_link(each) for each in live if each.get("entityStatus") not in _GONE)
        entity.links[name] = [replace(each, guid=scoped(each.guid)) for each in links]
    own = [it for it in given.classifications or () if it.entityGuid == given.guid or is_placeholder(it.entityGuid)]
    if given.classifications or whole:
        entity.classifications = [each.typeName for each in own]
        entity.inherited = [each.typeName for each in given.classifications or () if each not in own]
    entity.labels = given.labels or ([] if entity.whole else None)
    business = {
        f"{kind}.{k}": v for kind, values in (given.businessAttributes or {}).items() for k, v in (values or {}).items()
    }
    entity.custom = ((given.customAttributes or {}) | business) or ({} if entity.whole else None)
    if given.meanings and "meanings" not in entity.links:
        entity.links["meanings"] = [_link(each) for each in given.meanings]
    if entity.whole and COPY not in entity.attributes:
        entity.held = {
            "classifications": [it.model_dump(exclude={"entityGuid", "entityStatus"}) for it in own],
            "businessAttributes": given.businessAttributes,
            "labels": given.labels,
            "customAttributes": given.customAttributes,
        }
    return entity


def is_placeholder(guid: str | None) -> bool:
    return not guid or guid.startswith("-")


def entities_in(body: Any, where: str, scope: str = "", *, stored: bool = True) -> Iterator[Entity]:
    """Those of a body with `entity`, `entities` or `referredEntities`.

    A guid that starts with `-` means something only within its body, which `scope` tells from others. An entity with
    a real guid is taken as whole if the body shows what Atlas has `stored`, and is no header and no request to it.
    """
    try:
        parsed = _Body.model_validate(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its entities"
        problem = "should be an object" if first["type"] == "model_type" else first["msg"].removeprefix("Input ")
        raise InvalidInputError(f"{where} is not as Atlas writes it: {place}: {problem}.") from None
    for guid, each in (parsed.referredEntities or {}).items():
        each.guid = each.guid or guid
    for each in (*filter(None, [parsed.entity]), *(parsed.entities or ()), *(parsed.referredEntities or {}).values()):
        if not each.typeName and is_placeholder(each.guid):
            raise InvalidInputError(f"{where} has an entity with neither a typeName nor a guid.")
        yield _entity(each, scope, stored and not is_placeholder(each.guid))
