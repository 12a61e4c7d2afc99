"""Fetches entities over REST: all of some types, or those that have changed."""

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
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import MODIFIED, Api
from kglake.features.atlas.values import whole_number
from kglake.features.sync.batches import Batch
from kglake.features.sync.connector import Pulled
from kglake.features.sync.state import State

_AT_ONCE = 100


class Puller:
    """`stamps` say, by guid and on Atlas's clock, when each entity that was last listed had changed."""

    def __init__(self, api: Api, config: AtlasConfig, state: State, pulled: Pulled) -> None:
        self._api, self._config, self._state, self._pulled = api, config, state, pulled
        self._forbidden: set[str] = set()
        self.stamps: dict[str, int] = {}

    @cached_property
    def _types(self) -> KnownTypes:
        types = KnownTypes()
        types.add(self._api.call("GET", "types", "typedefs"))
        return types

    def _is_wanted(self, guid: str, kind: str) -> bool:
        is_our_lineage = own_types.PROCESS in self._types.family(kind) and self._state.key_of(guid)
        return not is_our_lineage and not self._types.fits(kind, PART) and guid not in self._forbidden

    def _is_chosen(self, guid: str, kind: str) -> bool:
        return not self._types.family(kind).isdisjoint(self._config.types) and self._is_wanted(guid, kind)

    def _load(self, gathering: Gathering, entities: Mapping[str, str]) -> None:
        """Tables bring their columns along, so those come last, and seldom need asking for."""
        wanted = [guid for guid, kind in entities.items() if self._is_wanted(guid, kind)]
        for are_columns in (False, True):
            guids = [guid for guid in wanted if self._types.fits(entities[guid], COLUMN) == are_columns]
            guids = [
                guid for guid in guids if not ((id := gathering.find(Link("", guid))) and gathering.entities[id].whole)
            ]
            for start in range(0, len(guids), _AT_ONCE):
                for body in self._api.bodies(guids[start : start + _AT_ONCE], forbidden=self._forbidden):
                    gathering.read(body, f"An answer from {self._config.url}")

    def _load_ends(self, gathering: Gathering) -> None:
        """A process needs its inputs and outputs, and a column its table."""
        for _ in range(2):
            links = (
                it for each in gathering.entities.values() for name in NEEDED_LINKS for it in each.links.get(name, ())
            )
            self._load(gathering, {link.guid: link.type for link in links if link.guid and not gathering.find(link)})

    def listed(self, changed_after: int | None = None) -> tuple[dict[str, str], int]:
        """The types of the chosen entities by guid, and how many more the account may not read."""
        config, headers, hidden = self._config, dict[str, Json](), 0
        for kind in config.types:
            listing = self._api.search(kind, config.batch, *[MODIFIED] * config.has_feed, changed_after=changed_after)
            headers, hidden = headers | listing.headers, hidden + listing.hidden
        self.stamps = {
            guid: whole_number((it.get("attributes") or {}).get(MODIFIED)) or 0 for guid, it in headers.items()
        }
        return {guid: it["typeName"] for guid, it in headers.items()}, hidden

    def _load_missed(self, gathering: Gathering) -> None:
        """What an earlier pull brought is gone only if Atlas says so when it is asked for by its guid."""
        missed = [
            guid
            for guid in self._pulled()
            if not ((id := gathering.find(Link("", guid))) and gathering.entities[id].whole)
            if guid not in self._forbidden and ":" not in guid  # what came by a hook message has a name and no guid
        ]
        for body in self._api.bodies(missed, brief=True, forbidden=self._forbidden):
            live = {it["guid"]: it["typeName"] for it in body.get("entities") or () if it.get("status") != "DELETED"}
            self._load(gathering, {guid: kind for guid, kind in live.items() if self._is_chosen(guid, kind)})

    def warnings(self, hidden: int = 0) -> tuple[str, ...]:
        number = max(hidden, len(self._forbidden))
        text = f"Atlas has entities that this account may not read ({number:,}). What was pulled of them earlier stays."
        return (text,) * bool(number)

    def whole(self) -> Batch:
        gathering, (found, hidden) = Gathering(), self.listed()
        gathering.types = self._types
        self._load(gathering, found)
        self._load_ends(gathering)
        self._load_missed(gathering)
        self._load_ends(gathering)
        batch = batch_of(gathering, self._config.url, self._config.name)
        return replace(batch, is_whole=True, unread=tuple(sorted(self._forbidden)), warnings=self.warnings(hidden))

    def follow_up(self, gathering: Gathering) -> None:
        """Put the entities as they are now in the place of the headers that notifications hold."""
        gathering.types = self._types
        if any(kind not in self._types.definitions for kind in gathering.announced.values()):
            self._types.add(self._api.call("GET", "types", "typedefs"))
        wanted = {guid: kind for guid, kind in gathering.announced.items() if self._is_chosen(guid, kind)}
        for guid in gathering.announced:
            gathering.discard(guid)
        self._load(gathering, wanted)
        self._load_ends(gathering)
        for guid, kind in wanted.items():
            if not gathering.find(Link(kind, guid)) and guid not in self._forbidden:  # purged since
                gathering.add(Entity(kind, guid, deleted=True))
