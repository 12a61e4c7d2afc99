"""Makes what a push needs in Atlas: our types, a classification for each tag, and a glossary of terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from kglake.features.atlas import own_types, tag_names
from kglake.features.atlas.known_types import KnownTypes
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import Api, RejectedError
from kglake.features.sync.state import State


class Types:
    """Atlas has no upsert of types: one name that exists fails a whole POST."""

    def __init__(self, api: Api, catalog: str, hierarchy: Mapping[str, tuple[str, ...]]) -> None:
        self._api, self._catalog, self._hierarchy, self._known = api, catalog, hierarchy, KnownTypes()
        self._known.add(api.call("GET", "types", "typedefs"))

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
        for name, (kind, present) in self._known.definitions.items():
            if self._known.option(name, "kglakeCatalog") == self._catalog:
                options = own_types.tag_options(self._catalog, self._hierarchy.get(tag_names.tag_of(name), ()))
                if not options.items() <= present["options"].items():
                    found[kind].append(present | {"options": present["options"] | options})
        return found

    def prepare(self) -> None:
        self._store("POST", self._missing)
        self._store("PUT", self._outdated)
        self.declare(set(self._hierarchy).union(*self._hierarchy.values()))

    def name_of(self, tag: str) -> str:
        """A classification that stewards made is used as it is, if it can be."""
        name = tag_names.classification_name(tag)
        return (
            name if name not in self._known.definitions or self._known.can_be_attached(name) else tag_names.escaped(tag)
        )

    def declare(self, tags: Collection[str]) -> None:
        def missing() -> dict[str, list[Json]]:
            new = [
                own_types.classification_type(name, tag, self._catalog, self._hierarchy.get(tag, ()))
                for tag in sorted(tags)
                if (name := self.name_of(tag)) not in self._known.definitions
            ]
            return {"classificationDefs": new}

        self._store("POST", missing)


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
