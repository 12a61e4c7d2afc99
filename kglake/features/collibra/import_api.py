"""Spells items as Import API commands."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from kglake.features.collibra.model import CollibraConfig, Role, Types, is_uuid
from kglake.features.collibra.names import column_name, entity_id, fitted, key_of, parts_of, to_notes, to_rich
from kglake.features.sync.items import End, Item

Command: TypeAlias = dict[str, Any]
AssetRole: TypeAlias = Literal["file", "table", "column"]


def roles_of(item: Item) -> list[AssetRole]:
    """The assets that it is. The last one has its tags and lineage."""
    both: list[AssetRole] = ["file", "table"]
    return [role for role in both if role in item.kinds] or ["column"]


def values(texts: Iterable[str]) -> list[dict[str, str]]:
    return [{"value": text} for text in texts]


def by_id_or_name(label: str) -> Command:
    return {"id" if is_uuid(label) else "name": label}


def domain_of(community: str, domain: str) -> Command:
    return {"id": domain} if is_uuid(domain) else {"name": domain, "community": by_id_or_name(community)}


def identifier_of(id: str) -> Command:
    """Of an asset that came from Collibra."""
    if is_uuid(id):
        return {"id": id}
    form, *parts = parts_of(id)
    if form == "mapped":
        return {"externalSystemId": parts[0], "externalEntityId": parts[1]}
    return {"name": parts[2], "domain": domain_of(parts[0], parts[1])}


class Commands:
    def __init__(self, config: CollibraConfig, types: Types) -> None:
        self._config, self._types = config, types

    def type_of(self, role: Role) -> dict[str, str | None]:
        found = self._types[role]
        return {"name": found.name} if found.name else {"id": found.id}

    def attribute(self, role: Role) -> str | None:
        return self._types[role].name or self._types[role].id

    def relation(self, role: Role, end: Literal["SOURCE", "TARGET"]) -> str | None:
        """`end` is where the listed assets stand, and the head of a relation is its source."""
        return f"{self._types[role].id}:{end}" if self._types[role].id else None

    def _domain(self, role: str) -> Command:
        return {"name": "Files" if role == "file" else "Tables", "community": {"name": self._config.name}}

    def containers(self, hierarchy: Mapping[str, tuple[str, ...]] | None) -> list[Command]:
        """Collibra's tags are flat, so the description of the domain of tables keeps their hierarchy."""
        described = {} if hierarchy is None else {"description": to_notes({"broader tags": dict(hierarchy)})[0]}
        return [
            {"resourceType": "Community", "identifier": {"name": self._config.name}},
            {"resourceType": "Domain", "identifier": self._domain("file"), "type": self.type_of("file_domain")},
            {"resourceType": "Domain", "identifier": self._domain("table"), "type": self.type_of("table_domain")}
            | described,
        ]

    def identifier(self, iri: str, role: str) -> Command:
        return {"externalSystemId": self._config.name, "externalEntityId": entity_id(iri, role)}

    def bare(self, iri: str, role: str) -> Command:
        return {"resourceType": "Asset", "identifier": self.identifier(iri, role)}

    def end(self, end: End) -> Command:
        if not end.theirs:
            return self.identifier(end.iri, "table" if end.iri == end.unit else "column")
        return identifier_of(end.theirs.id)

    def tag(self, label: str) -> str:
        return label.replace(" ", self._config.tag_space)

    def lineage(self, item: Item) -> tuple[Role, list[End]]:
        """The type of the relations into it, and those of its sources that they can join it to."""
        role: Role = "lineage" if "field" in item.kinds else "table_lineage"
        is_possible = self._types[role].id and item.kinds != ("file",)
        fitting = [end for end in item.derived_from if (end.iri != end.unit) == (role == "lineage") and not end.is_file]
        return role, fitting if is_possible else []

    def notes(self, item: Item, unit: Item) -> list[str]:
        def keys(ends: Iterable[End]) -> list[str]:
            return [f"id:{end.theirs.id}" if end.theirs else end.ref for end in ends]

        related = self.lineage(item)[1]
        facts = {
            "path": None if item.parent else item.ref,
            "parent": next((each.ref for each in unit.walk() if each.iri == item.parent), None)
            if item.parent not in (None, unit.iri)
            else None,
            "title": item.title,
            "owners": item.owners,
            "properties": {key: value for key, value in item.properties.items() if key not in self._config.attributes},
            "data type": item.native_type and item.data_type,
            "inherited tags": item.inherited,
            "stopped tags": item.stopped,
            "derived from": keys(end for end in item.derived_from if end not in related),
            "influenced by": keys(item.influenced_by),
        }
        name = {} if item.name == _display(item) else {"name": item.name}
        return to_notes({key: value for key, value in facts.items() if value} | name)

    def assets(self, item: Item, unit: Item) -> list[Command]:
        """Without tags, notes and lineage, which others may have added to."""
        made, roles = [], roles_of(item)
        for role in roles:
            texts: dict[Role, object] = {"location": item.location}
            relations: dict[str | None, list[Command]] = {}
            if role == roles[-1]:
                texts |= {
                    "description": item.description,
                    "data_type": item.native_type or item.data_type,
                    "position": item.position,
                }
            if role == "column":
                relations[self.relation("column_in_table", "TARGET")] = [self.identifier(unit.iri, roles_of(unit)[-1])]
            elif role != roles[0]:
                relations[self.relation("table_in_file", "SOURCE")] = [self.identifier(item.iri, "file")]
            spelled = {
                self.attribute(key): to_rich(str(text)) if key == "description" else str(text)
                for key, text in texts.items()
                if text
            }
            for key, value in item.properties.items() if role == roles[-1] else ():
                spelled[self._config.attributes.get(key)] = (
                    str(value).lower() if isinstance(value, bool) else to_rich(str(value))
                )
            command = self.bare(item.iri, role) | {
                "name": column_name(unit.ref, item.ref) if role == "column" else fitted(item.ref),
                "displayName": _display(item),
                "domain": self._domain(role),
                "type": self.type_of(role),
                "attributes": {key: values([text]) for key, text in spelled.items() if key},
            }
            made.append(command | ({"relations": relations} if None not in relations and relations else {}))
        return made

    def whole(self, item: Item, unit: Item) -> list[Command]:
        """With its tags and notes, for an asset that is new."""
        *_, main = made = self.assets(item, unit)
        if (key := self.attribute("note")) and (notes := self.notes(item, unit)):
            main["attributes"][key] = values(notes)
        if item.tags:
            main["tags"] = sorted(set(map(self.tag, item.tags)))
        return made


def _display(item: Item) -> str:
    return fitted(item.name.strip() or "(no name)")


def exported_key(ref: str) -> str:
    """The id that a note's REF stands for."""
    return ref.removeprefix("id:") if ref.startswith("id:") and "://" not in ref else key_of("kglake", ref)
