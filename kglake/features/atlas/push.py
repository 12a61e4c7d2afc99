"""Finds, makes and updates files, tables, fields and their lineage in Atlas."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from kglake.features.atlas import bodies, own_types
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import Api
from kglake.features.atlas.tags import Plan, Tagger, marks_of
from kglake.features.sync.connector import Change
from kglake.features.sync.items import End, Item
from kglake.features.sync.refusals import RejectedError, halving
from kglake.features.sync.state import State

NOT_THERE = "Atlas does not have this entity, which came from it. A pull brings the catalog up to date."


def left_behind(api: Api, catalog: str) -> dict[str, str]:
    """Guids by IRI of what an archive, or a push whose state is lost, made. It may have been renamed here since."""
    listing = api.search(own_types.RESOURCE, 1000, "kglakeIri", "kglakeRef")
    headers = ((guid, it.get("attributes") or {}) for guid, it in listing.headers.items())
    return {
        it["kglakeIri"]: guid
        for guid, it in headers
        if it.get("kglakeIri") and it.get("qualifiedName") == f"{it.get('kglakeRef')}@{catalog}"
    }


def follow_import(api: Api, catalog: str, state: State) -> bool:
    """An import gives pushed entities the archive's guids (RegularImport.updateVertexGuid). Says whether one has."""
    moved = {
        iri: guid
        for iri, guid in left_behind(api, catalog).items()
        if state.id_of(iri) not in (None, guid) and guid == bodies.archive_guid(iri, catalog)
    }
    state.keep_ids(moved)
    return bool(moved)


class Locator:
    """Finds the entities that items already are in Atlas, and frees the names that they need."""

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


def _over(entity: Json, stored: Json) -> Json:
    """The body as an update, which clears only the texts and properties that we set. A type never changes."""
    cleared = dict.fromkeys(bodies.names_in(marks_of(stored), "attribute"))
    custom = dict(stored.get("customAttributes") or {})
    with suppress(ValueError, TypeError):
        for key in json.loads(stored["attributes"].get("kglakeProperties") or "{}"):
            custom.pop(key, None)
    return {
        "typeName": stored["typeName"],
        "guid": stored["guid"],
        "attributes": cleared | entity["attributes"],
        "customAttributes": custom | entity["customAttributes"],
    }


class Sending:
    """One batch. `failures` are by IRI."""

    def __init__(self, api: Api, catalog: str, state: State, tagger: Tagger, has_moved: Callable[[], bool]) -> None:
        self._api, self._catalog, self._state, self._tagger = api, catalog, state, tagger
        self._has_moved = has_moved
        self._locator = Locator(api, catalog, state)
        self._found: dict[str, Json] = {}
        self._plans: Mapping[str, Plan] = {}
        self._guids: dict[str, str] = {}
        self.failures: dict[str, str] = {}

    def _locate(self, changes: Sequence[Change]) -> list[Change]:
        """The changes, and with them all of a table that was deleted there."""
        self._found = self._locator.remembered([it.item for it in changes])
        lost = [it.item for it in changes if it.item.iri not in self._found and self._state.id_of(it.item.iri)]
        if lost and self._has_moved():
            self._found |= self._locator.remembered(lost)
        given = {it.item.iri: it for it in changes}
        units = {it.unit.iri: it.unit for it in changes if not it.item.theirs and it.item.iri not in self._found}
        self._found |= self._locator.remembered([unit for iri, unit in units.items() if iri not in given])
        for unit in units.values():
            if unit.iri not in self._found:
                for item in unit.walk():
                    given.setdefault(item.iri, Change(item, unit, None, False))
        self._found |= self._locator.claim([it for it in given.values() if not it.item.theirs], self._found)
        return list(given.values())

    def _upsert(self, units: Sequence[list[Change]]) -> None:
        changes = [change for unit in units for change in unit]
        guids = {
            it.item.iri: self._found[it.item.iri]["guid"] if it.item.iri in self._found else f"-{number}"
            for number, it in enumerate(changes, 1)
        }
        entities = []
        for change in changes:
            item = change.item
            entity = bodies.entity(item, guids[item.iri], self._catalog, self._plans[item.iri].ours)
            entity = _over(entity, self._found[item.iri]) if item.iri in self._found else entity
            if item.parent:  # a table never lists its columns, since that list would replace the stored one
                table, parent = (
                    guids.get(it) or self._state.id_of(it) or "-0" for it in (change.unit.iri, item.parent)
                )
                entity["relationshipAttributes"] = bodies.place(table, parent)
            entities.append(entity)
        assigned = self._api.upsert(entities)
        guids = {iri: assigned[guid] for iri, guid in guids.items()}
        self._state.keep_ids(guids)
        self._guids |= guids

    def run(self, given: Sequence[Change]) -> None:
        changes, units = self._locate(given), defaultdict(list)
        lost = [it.item for it in changes if it.item.theirs and it.item.iri not in self._found]
        self.failures |= {item.iri: NOT_THERE for item in lost if item.tags or any(bodies.edges(item).values())}
        changes = [it for it in changes if not it.item.theirs or it.item.iri in self._found]
        self._guids = {it.item.iri: self._found[it.item.iri]["guid"] for it in changes if it.item.theirs}
        self._state.keep_ids(self._guids)
        self._plans = self._tagger.plan([it.item for it in changes], self._found)
        self.failures |= {iri: plan.refusal for iri, plan in self._plans.items() if plan.refusal}
        for change in changes:
            try:
                if off := self._plans[change.item.iri].off:
                    self._tagger.take_off(self._found[change.item.iri], off)
            except RejectedError as error:
                self.failures[change.item.iri] = str(error)
            else:
                if not change.item.theirs:
                    units[change.unit.iri].append(change)
        for unit, refusal in halving(list(units.values()), self._upsert):
            self.failures |= {it.item.iri: str(refusal) for it in unit}
        # A new entity has its classifications and labels from its body.
        marks = {
            guid: {mark for mark in self._plans[iri].on if iri in self._found or mark.startswith("term:")}
            for iri, guid in self._guids.items()
        }
        refused = self._tagger.put_on(marks)
        self.failures |= {iri: refused[guid] for iri, guid in self._guids.items() if guid in refused}


class Linker:
    """Keeps our lineage in Atlas: for each output, one process of derivation and one of influence."""

    def __init__(self, api: Api, catalog: str, state: State) -> None:
        self._api, self._catalog, self._state = api, catalog, state

    def _names(self, item: Item, guid: str, kind: str) -> list[str]:
        """A process's name, and then the one that earlier releases gave it."""
        return [bodies.process_name(item, guid, kind, self._catalog), f"{guid}:{kind}@{self._catalog}"]

    def unlink(self, processes: Sequence[tuple[Item, str]], guids: Mapping[str, str]) -> None:
        """Each is an output and a dependency. `guids` are the outputs'. An import may have changed a process's guid."""
        keys = [f"{kind} of {item.iri}" for item, kind in processes]
        names = (name for it, kind in processes if it.iri in guids for name in self._names(it, guids[it.iri], kind))
        named = self._api.named(own_types.PROCESS, names)
        self._api.delete([*filter(None, map(self._state.id_of, keys)), *(each["guid"] for each in named.values())])
        self._state.keep_ids(dict.fromkeys(keys))

    def _take_over(self, wanted: Sequence[tuple[Item, str, Json]], left: Mapping[str, str]) -> None:
        """A process that still has its earlier name is renamed, so that it keeps what stewards put on it."""
        pairs = [
            (self._names(item, self._state.id_of(item.iri) or "", body["attributes"]["dependency"]), body)
            for item, key, body in wanted
            if not item.theirs and (self._state.id_of(key) or item.iri in left)
        ]
        found = self._api.named(own_types.PROCESS, (name for names, _ in pairs for name in names))
        for (name, earlier), body in pairs:
            if earlier in found and name not in found:
                body["guid"] = found[earlier]["guid"]

    def _reference(self, end: End) -> Json | None:
        if end.theirs:
            return bodies.reference_to(end.theirs)
        return {"guid": guid, "typeName": "DataSet"} if (guid := self._state.id_of(end.iri)) else None

    def link(self, changes: Sequence[Change], left: Mapping[str, str]) -> dict[str, str]:
        """`left` has the entities that were there before the first push, by IRI."""
        failures, wanted, spare = {}, list[tuple[Item, str, Json]](), []
        guids = {it.item.iri: guid for it in changes if (guid := self._state.id_of(it.item.iri))}
        for change in changes:
            item = change.item
            for kind, ends in bodies.edges(item).items():
                inputs = [each for end in ends if (each := self._reference(end))]
                if len(inputs) < len(ends) or (ends and item.iri not in guids):
                    failures[item.iri] = "Its lineage has an end that is not in Atlas yet."
                elif ends:
                    body = bodies.process(item, f"-{len(wanted) + 1}", guids[item.iri], kind, inputs, self._catalog)
                    wanted.append((item, f"{kind} of {item.iri}", body))
                elif bodies.edges(change.before)[kind] or self._state.id_of(f"{kind} of {item.iri}"):
                    spare.append((item, kind))

        def upsert(some: Sequence[tuple[Item, str, Json]]) -> None:
            assigned = self._api.upsert([body for _, _, body in some])
            ids = {key: assigned[body["guid"]] for _, key, body in some}
            # One of Atlas's own that was made again has left its old process behind.
            self._api.delete(old for key, id in ids.items() if (old := self._state.id_of(key)) and old != id)
            self._state.keep_ids(ids)

        self.unlink(spare, guids)
        self._take_over(wanted, left)
        return failures | {item.iri: str(error) for (item, _, _), error in halving(wanted, upsert)}
