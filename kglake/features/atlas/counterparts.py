"""Finds the entities that items already are in Atlas, and frees the names that they need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kglake.features.atlas import bodies, own_types
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import Api
from kglake.features.sync.connector import Change
from kglake.features.sync.items import Item
from kglake.features.sync.state import State


def left_behind(api: Api, catalog: str) -> dict[str, str]:
    """Guids by IRI of what an archive, or a push whose state is lost, made. It may have been renamed here since."""
    headers = (
        (it["guid"], it.get("attributes") or {})
        for it in api.search(own_types.RESOURCE, 1000, "kglakeIri", "kglakeRef")
    )
    return {
        it["kglakeIri"]: guid
        for guid, it in headers
        if it.get("kglakeIri") and it.get("qualifiedName") == f"{it.get('kglakeRef')}@{catalog}"
    }


class Locator:
    def __init__(self, api: Api, catalog: str, state: State) -> None:
        self._api, self._catalog, self._state = api, catalog, state

    def _name(self, item: Item) -> str:
        return bodies.qualified_name(item, self._catalog)

    def _named(self, items: Sequence[Item]) -> dict[str, Json]:
        units, fields = ([self._name(it) for it in items if bool(it.parent) == wanted] for wanted in (False, True))
        return self._api.named(own_types.UNIT, units) | self._api.named(own_types.FIELD, fields)

    def _is_free_for(self, item: Item, entity: Json) -> bool:
        """An entity of our type and name is ours, even if it came by an archive or the state was lost."""
        iri = entity["attributes"].get("kglakeIri") or ""
        owner = self._state.key_of(entity["guid"]) or (iri if self._state.memory(iri) else item.iri)
        return owner == item.iri

    def guids(self, items: Sequence[Item]) -> dict[str, str]:
        """By IRI, for our own items. One whose making was never confirmed is looked for by its name."""
        found = {item.iri: guid for item in items if (guid := self._state.id_of(item.iri))}
        holders = self._named(rest := [item for item in items if item.iri not in found])
        for item in rest:
            if (entity := holders.get(self._name(item))) and self._is_free_for(item, entity):
                found[item.iri] = entity["guid"]
        return found

    def remembered(self, items: Sequence[Item]) -> dict[str, Json]:
        """By IRI, those that live under the guid or the name that we have for them."""
        guids, found = dict[str, str](), dict[str, Json]()
        for item in items:
            known: Json = bodies.reference_to(item.theirs) if item.theirs else {"guid": self._state.id_of(item.iri)}
            if "uniqueAttributes" in known:
                named = self._api.named(known["typeName"], known["uniqueAttributes"].values())
                found.update((item.iri, entity) for entity in named.values())
            elif known["guid"]:
                guids[item.iri] = known["guid"]
        live = self._api.live(guids.values())
        return found | {iri: live[guid] for iri, guid in guids.items() if guid in live}

    def claim(self, changes: Sequence[Change], found: Mapping[str, Json]) -> dict[str, Json]:
        """More entities by IRI, for new items whose name is there. Whatever else holds a needed name steps aside."""
        needy = [
            it
            for it in changes
            if found.get(it.item.iri, {}).get("attributes", {}).get("qualifiedName") != self._name(it.item)
        ]
        tried = {it.item.iri: it.before for it in needy if it.before and not self._state.id_of(it.item.iri)}

        def holders_for(some: list[Change]) -> dict[str, Json]:
            return self._named([it.item for it in some] + [tried[it.item.iri] for it in some if it.item.iri in tried])

        holders = holders_for([it for it in needy if not it.item.parent])
        # A table that is new there has no fields to look for.
        is_there = {*found, *tried, *(it.item.iri for it in needy if self._name(it.item) in holders)}
        holders |= holders_for([it for it in needy if it.item.parent and it.unit.iri in is_there])
        adopted, aside = dict[str, Json](), {}
        for item in (it.item for it in needy):
            holder = holders.get(self._name(item))
            for entity in (holders.get(self._name(tried.get(item.iri, item))), holder):
                if entity and item.iri not in found and self._is_free_for(item, entity):
                    adopted.setdefault(item.iri, entity)
            if holder and holder is not adopted.get(item.iri):
                aside[holder["guid"]] = holder
        ids = {iri: entity["guid"] for iri, entity in adopted.items()}
        owners = {guid: entity["attributes"].get("kglakeIri") or "" for guid, entity in aside.items()}
        ids |= {iri: guid for guid, iri in owners.items() if self._state.memory(iri) and not self._state.id_of(iri)}
        self._state.keep_ids(ids)
        if aside:  # as when two files swap names; each gets its new one later in this push
            self._api.upsert(list(map(self._stepped_aside, aside.values())))
        return adopted

    def _stepped_aside(self, entity: Json) -> Json:
        attributes = {"qualifiedName": f"{entity['guid']}@{self._catalog}", "name": entity["attributes"]["name"]}
        table = (entity.get("relationshipAttributes") or {}).get("table")
        links = {"table": {"guid": table["guid"], "typeName": table["typeName"]}} if table else {}
        return {key: entity[key] for key in ("typeName", "guid")} | {
            "attributes": attributes,
            "relationshipAttributes": links,
        }
