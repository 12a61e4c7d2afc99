"""Keeps tags in Atlas as classifications, labels and terms, with the types and the glossary that they need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from kglake.features.atlas import bodies, own_types, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.known_types import KnownTypes
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import NOT_ATTACHED, Api
from kglake.features.atlas.tag_names import tag_of
from kglake.features.sync.items import Item
from kglake.features.sync.refusals import RejectedError, halving
from kglake.features.sync.state import State


class Types:
    """Atlas has no upsert of types: one name that exists fails a whole POST.

    `refused` says why each tag that could not be made a classification was turned down.
    """

    def __init__(self, api: Api, catalog: str, hierarchy: Mapping[str, tuple[str, ...]]) -> None:
        self._api, self._catalog, self._hierarchy, self._known = api, catalog, hierarchy, KnownTypes()
        self._known.add(api.call("GET", "types", "typedefs"))
        self.refused: dict[str, str] = {}

    def _store(self, method: str, needed: Callable[[], dict[str, list[Json]]], *, retry: bool = True) -> None:
        if not any((body := needed()).values()):
            return
        try:
            self._api.call(method, "types", "typedefs", body=body)
            self._known.add(body)
        except RejectedError:
            if not retry:
                raise
            # Another catalog was quicker, or the reply to our own request was lost.
            self._known.add(self._api.call("GET", "types", "typedefs"))
            self._store(method, needed, retry=False)

    def _missing(self) -> dict[str, list[Json]]:
        known = self._known.definitions
        return {kind: [it for it in each if it["name"] not in known] for kind, each in own_types.definitions().items()}

    def _outdated(self) -> dict[str, list[Json]]:
        """An update has to repeat every attribute that the type has, whoever added it."""
        found = defaultdict(list)
        for wanted in own_types.definitions()["entityDefs"]:
            present = self._known.definitions[wanted["name"]][1]
            has = present.get("attributeDefs") or []
            if new := [it for it in wanted["attributeDefs"] if it["name"] not in {each["name"] for each in has}]:
                found["entityDefs"].append(present | {"attributeDefs": has + new})
        return found

    def _moved(self) -> dict[str, list[Json]]:
        """Our classifications whose place in the hierarchy has changed."""
        found = defaultdict(list)
        for name, (kind, present) in self._known.definitions.items():
            if self._known.option(name, "kglakeCatalog") == self._catalog:
                options = own_types.tag_options(self._catalog, self._hierarchy.get(tag_names.tag_of(name), ()))
                if not options.items() <= present["options"].items():
                    found[kind].append(present | {"options": present["options"] | options})
        return found

    def prepare(self) -> None:
        self._store("POST", self._missing)
        self._store("PUT", self._outdated)
        try:
            self._store("PUT", self._moved)
        except RejectedError as error:
            self._api.warn(f"The hierarchy of tags in Atlas is out of date. {error}")
        self.declare(set(self._hierarchy).union(*self._hierarchy.values()))

    def name_of(self, tag: str) -> str:
        """A classification that stewards made is used as it is, if it can be."""
        name = tag_names.classification_name(tag)
        return (
            name if name not in self._known.definitions or self._known.can_be_attached(name) else tag_names.escaped(tag)
        )

    def declare(self, tags: Collection[str]) -> None:
        def missing(some: Sequence[str]) -> dict[str, list[Json]]:
            new = [
                own_types.classification_type(name, tag, self._catalog, self._hierarchy.get(tag, ()))
                for tag in some
                if (name := self.name_of(tag)) not in self._known.definitions
            ]
            return {"classificationDefs": new}

        wanted = sorted(set(tags).difference(self.refused))
        for tag, error in halving(wanted, lambda some: self._store("POST", partial(missing, some))):
            self.refused[tag] = f"The tag {tag!r} was not sent. {error}"


class Glossary:
    """It has the catalog's name. Its terms are never deleted, since stewards may have assigned them too."""

    def __init__(self, api: Api, catalog: str, state: State) -> None:
        self._api, self._name, self._state = api, tag_names.term_name(catalog), state

    def _find(self, kind: str, qualified: str) -> str | None:
        if not self._state.id_of(key := f"{kind}:{qualified}"):
            self._state.keep_ids({key: self._api.named(kind, [qualified]).get(qualified, {}).get("guid")})
        return self._state.id_of(key)

    def _make(self, kind: str, qualified: str, steps: tuple[str, ...], body: Callable[[], Json]) -> str:
        if guid := self._state.id_of(key := f"{kind}:{qualified}"):
            return guid
        try:
            guid = str(self._api.call("POST", *steps, body=body() | {"shortDescription": own_types.OF_TAGS})["guid"])
        except RejectedError:  # making one is no upsert
            if not (guid := self._find(kind, qualified)):
                raise
        self._state.keep_ids({key: guid})
        return guid

    def find(self, term: str) -> str | None:
        return self._find(own_types.TERM, f"{term}@{self._name}")

    def make(self, term: str) -> str:
        def body() -> Json:
            glossary = self._make(own_types.GLOSSARY, self._name, ("glossary",), lambda: {"name": self._name})
            return {"name": term, "anchor": {"glossaryGuid": glossary}}

        return self._make(own_types.TERM, f"{term}@{self._name}", ("glossary", "term"), body)

    def forget(self, term: str) -> None:
        """Someone may have deleted it."""
        keys = [f"{own_types.TERM}:{term}@{self._name}", f"{own_types.GLOSSARY}:{self._name}"]
        self._state.keep_ids(dict.fromkeys(keys))


@dataclass(frozen=True)
class Plan:
    """In marks such as `label:gold`. `ours` is what the entity will carry because we put it there.

    Our own entities list those. Marks come off before that list changes and go on after it, so a crash loses none.
    `refusal` says why one of its tags cannot go on.
    """

    ours: set[str]
    off: set[str]
    on: set[str]
    refusal: str | None


def marks_of(entity: Json) -> set[str]:
    return set((entity.get("attributes") or {}).get("kglakeMarks") or ())


def _meanings(entity: Json) -> list[Json]:
    found = (entity.get("relationshipAttributes") or {}).get("meanings") or ()
    return [each for each in found if "DELETED" not in (each.get("relationshipStatus"), each.get("entityStatus"))]


def _attached(entity: Json) -> set[str]:
    own = (it for it in entity.get("classifications") or () if it.get("entityGuid") in (None, entity["guid"]))
    return {f"classification:{it['typeName']}" for it in own} | {f"label:{it}" for it in entity.get("labels") or ()}


class Tagger:
    """Atlas takes classifications, labels and terms from an entity's body only when it creates the entity."""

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
        plans, seen, refused = {}, [], self._types.refused
        self._types.declare({tag for item in items for tag in item.tags})
        for item in items:
            entity, copies = entities.get(item.iri, {}), bodies.copies_of_tags(item, self._config)
            marked = set() if item.theirs else marks_of(entity)
            present, remembered = self._present(entity, marked | copies), self._state.our_tags(item.iri)
            tags = {f"classification:{name}": tag_of(name) for name in bodies.names_in(present, "classification")}
            ours = (present & marked) | {mark for mark, tag in tags.items() if tag in remembered}
            stewards = {tag for mark, tag in tags.items() if mark not in ours}
            sent = (tag for tag in item.tags if tag not in stewards and tag not in refused)
            wanted = copies | {f"classification:{self._types.name_of(tag)}" for tag in sent}
            refusal = next((refused[tag] for tag in item.tags if tag in refused), None)
            plans[item.iri] = Plan(wanted - (present - ours), ours - wanted, wanted - present, refusal)
            seen.append((item, stewards))
        self._state.plan_tags(seen)
        return plans

    def take_off(self, entity: Json, marks: set[str]) -> None:
        guid = entity["guid"]
        for name in bodies.names_in(marks, "classification"):
            try:
                self._api.call("DELETE", "entity", "guid", guid, "classification", name)
            except RejectedError as error:
                if error.reason not in NOT_ATTACHED:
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
