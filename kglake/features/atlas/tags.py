"""Reconciles classifications, labels and terms, which Atlas takes from an entity's body only when it creates it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kglake.features.atlas import bodies
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import NOT_ATTACHED, Api, RejectedError
from kglake.features.atlas.tag_names import tag_of
from kglake.features.atlas.vocabulary import Glossary, Types
from kglake.features.sync.items import Item
from kglake.features.sync.state import State


@dataclass(frozen=True)
class Plan:
    """In marks such as `label:gold`. `ours` is what the entity will carry because we put it there.

    Our own entities list those. Marks come off before that list changes and go on after it, so a crash loses none.
    """

    ours: set[str]
    off: set[str]
    on: set[str]


def marks_of(entity: Json) -> set[str]:
    return set((entity.get("attributes") or {}).get("kglakeMarks") or ())


def _meanings(entity: Json) -> list[Json]:
    found = (entity.get("relationshipAttributes") or {}).get("meanings") or ()
    return [each for each in found if "DELETED" not in (each.get("relationshipStatus"), each.get("entityStatus"))]


def _attached(entity: Json) -> set[str]:
    own = (it for it in entity.get("classifications") or () if it.get("entityGuid") in (None, entity["guid"]))
    return {f"classification:{it['typeName']}" for it in own} | {f"label:{it}" for it in entity.get("labels") or ()}


class Tagger:
    def __init__(self, api: Api, config: AtlasConfig, state: State, types: Types) -> None:
        self._api, self._config, self._state, self._types = api, config, state, types
        self._glossary = Glossary(api, config.name, state)

    def _assignment(self, entity: Json, term: str) -> Json | None:
        """Another glossary can have a term of the same name."""
        alike = (each for each in _meanings(entity) if each.get("displayText") in (term, None))
        return next((each for each in alike if each["guid"] == self._glossary.find(term)), None)

    def _present(self, entity: Json, marks: set[str]) -> set[str]:
        terms = (name for name in bodies.names_in(marks, "term") if self._assignment(entity, name))
        return _attached(entity) | {f"term:{name}" for name in terms}

    def plan(self, items: Sequence[Item], entities: Mapping[str, Json]) -> dict[str, Plan]:
        """By IRI, like `entities`, which are those that exist."""
        plans, seen = {}, []
        for item in items:
            entity, copies = entities.get(item.iri, {}), bodies.copies_of_tags(item, self._config)
            marked = set() if item.theirs else marks_of(entity)
            present, remembered = self._present(entity, marked | copies), self._state.our_tags(item.iri)
            tags = {f"classification:{name}": tag_of(name) for name in bodies.names_in(present, "classification")}
            ours = (present & marked) | {mark for mark, tag in tags.items() if item.theirs and tag in remembered}
            stewards = {tag for mark, tag in tags.items() if mark not in ours}
            wanted = copies | {f"classification:{self._types.name_of(tag)}" for tag in item.tags if tag not in stewards}
            plans[item.iri] = Plan(wanted - (present - ours), ours - wanted, wanted - present)
            seen.append((item, stewards))
        self._state.plan_tags(seen)
        self._types.declare({tag for item in items for tag in item.tags})
        return plans

    def take_off(self, entity: Json, marks: set[str]) -> None:
        guid = entity["guid"]
        for name in bodies.names_in(marks, "classification"):
            try:
                self._api.call("DELETE", "entity", "guid", guid, "classification", name)
            except RejectedError as error:
                if error.reason != NOT_ATTACHED:
                    raise
        if labels := bodies.names_in(marks, "label"):
            self._api.call("DELETE", "entity", "guid", guid, "labels", body=labels)
        for name in bodies.names_in(marks, "term"):
            if link := self._assignment(entity, name):
                body = [{"guid": guid, "relationshipGuid": link.get("relationshipGuid")}]
                try:
                    self._api.call("PUT", "glossary", "terms", link["guid"], "assignedEntities", body=body)
                except RejectedError:
                    if self._assignment(self._api.live([guid]).get(guid, {}), name):
                        raise

    def _classify(self, guid: str, names: list[str]) -> None:
        if names:
            body = list(map(bodies.classification, names))
            self._api.call("POST", "entity", "guid", guid, "classifications", body=body)

    def _assign(self, term: str, guids: list[str]) -> None:
        if guids:
            body = [{"guid": guid} for guid in guids]
            self._api.call("POST", "glossary", "terms", self._glossary.make(term), "assignedEntities", body=body)

    def _put_on_one(self, guid: str, marks: set[str]) -> None:
        try:
            self._classify(guid, bodies.names_in(marks, "classification"))
        except RejectedError:  # one is attached already, as after a lost reply
            rest = marks - _attached(self._api.live([guid]).get(guid, {}))
            self._classify(guid, bodies.names_in(rest, "classification"))
        if labels := bodies.names_in(marks, "label"):
            self._api.call("PUT", "entity", "guid", guid, "labels", body=labels)  # POST would replace them all

    def put_on(self, marks: Mapping[str, set[str]]) -> dict[str, str]:
        """By guid, like the failures that it gives."""
        failures, by_term = {}, defaultdict(list)
        for guid, each in marks.items():
            for term in bodies.names_in(each, "term"):
                by_term[term].append(guid)
            try:
                self._put_on_one(guid, each)
            except RejectedError as error:
                failures[guid] = str(error)
        for term, guids in by_term.items():
            try:
                try:
                    self._assign(term, guids)
                except RejectedError:
                    self._glossary.forget(term)
                    self._assign(
                        term, [id for id, it in self._api.live(guids).items() if not self._assignment(it, term)]
                    )
            except RejectedError as error:
                failures |= dict.fromkeys(guids, str(error))
        return failures
