"""Fetches entities over REST: all of some types, or those that notifications name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from kglake.features.atlas import own_types
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.entities import Entity, Link
from kglake.features.atlas.known_types import KnownTypes
from kglake.features.atlas.messages import NEEDED_LINKS, Gathering
from kglake.features.atlas.objects import COLUMN, PART, batch_of
from kglake.features.atlas.rest import Api
from kglake.features.sync.batches import Batch
from kglake.features.sync.state import State

_AT_ONCE = 100


class Puller:
    def __init__(self, api: Api, config: AtlasConfig, state: State) -> None:
        self._api, self._config, self._state = api, config, state

    @cached_property
    def _types(self) -> KnownTypes:
        types = KnownTypes()
        types.add(self._api.call("GET", "types", "typedefs"))
        return types

    def _is_wanted(self, guid: str, kind: str) -> bool:
        is_our_lineage = own_types.PROCESS in self._types.family(kind) and self._state.key_of(guid)
        return not is_our_lineage and not self._types.fits(kind, PART)

    def _load(self, gathering: Gathering, entities: Mapping[str, str]) -> None:
        """Tables bring their columns along, so those come last, and seldom need asking for."""
        wanted = [guid for guid, kind in entities.items() if self._is_wanted(guid, kind)]
        for are_columns in (False, True):
            guids = [guid for guid in wanted if self._types.fits(entities[guid], COLUMN) == are_columns]
            guids = [
                guid for guid in guids if not ((id := gathering.find(Link("", guid))) and gathering.entities[id].whole)
            ]
            for start in range(0, len(guids), _AT_ONCE):
                for body in self._api.bodies(guids[start : start + _AT_ONCE]):
                    gathering.read(body, f"An answer from {self._config.url}")

    def _load_ends(self, gathering: Gathering) -> None:
        """A process needs its inputs and outputs, and a column its table."""
        for _ in range(2):
            links = (
                it for each in gathering.entities.values() for name in NEEDED_LINKS for it in each.links.get(name, ())
            )
            self._load(gathering, {link.guid: link.type for link in links if link.guid and not gathering.find(link)})

    def whole(self) -> Batch:
        gathering, found = Gathering(), dict[str, str]()
        gathering.types = self._types
        for kind in self._config.types:
            found |= {each["guid"]: each["typeName"] for each in self._api.search(kind, self._config.batch)}
        self._load(gathering, found)
        self._load_ends(gathering)
        return replace(batch_of(gathering, self._config.url, self._config.name), is_whole=True)

    def follow_up(self, gathering: Gathering) -> None:
        """Put the entities as they are now in the place of the headers that notifications hold."""
        gathering.types = self._types
        if any(kind not in self._types.definitions for kind in gathering.announced.values()):
            self._types.add(self._api.call("GET", "types", "typedefs"))
        chosen = set(self._config.types)
        wanted = {guid: kind for guid, kind in gathering.announced.items() if self._types.family(kind) & chosen}
        wanted = {guid: kind for guid, kind in wanted.items() if self._is_wanted(guid, kind)}
        for guid in gathering.announced:
            gathering.discard(guid)
        self._load(gathering, wanted)
        self._load_ends(gathering)
        for guid, kind in wanted.items():
            if not gathering.find(Link(kind, guid)):  # purged since
                gathering.add(Entity(kind, guid, deleted=True))
