"""Atlas's side of pushes and pulls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

from kglake.features.atlas import bodies
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.notifications import Follower, open_topics
from kglake.features.atlas.pull import Puller
from kglake.features.atlas.push import Linker, Locator, Sending, follow_import, left_behind
from kglake.features.atlas.rest import Api
from kglake.features.atlas.tags import Tagger, Types
from kglake.features.sync.batches import Batch
from kglake.features.sync.connector import Change, Connector, Failures, Pulled
from kglake.features.sync.items import Item
from kglake.features.sync.refusals import failing_alone, halving
from kglake.features.sync.state import State
from kglake.io.http import Client

CONFIG = AtlasConfig


class _Atlas:
    _tagger: Tagger
    _has_moved: Callable[[], bool]

    def __init__(self, config: AtlasConfig, client: Client, state: State) -> None:
        self._config, self._client, self._state, self._api = config, client, state, Api(client)
        self._linker = Linker(self._api, config.name, state)
        self._left: dict[str, str] = {}

    def prepare(self, hierarchy: Mapping[str, tuple[str, ...]]) -> None:
        types = Types(self._api, self._config.name, hierarchy)
        types.prepare()
        if not self._state.note("cursor"):
            self._left = left_behind(self._api, self._config.name)
        self._has_moved = cache(partial(follow_import, self._api, self._config.name, self._state))
        self._tagger = Tagger(self._api, self._config, self._state, types)

    def remove(self, items: Sequence[Item]) -> Failures:
        def delete(some: Sequence[Item]) -> None:
            guids = Locator(self._api, self._config.name, self._state).guids(some)
            self._linker.unlink([(it, kind) for it in some for kind, ends in bodies.edges(it).items() if ends], guids)
            # Atlas passes over a guid that it lacks, and an import may have given the entity the archive's.
            imported = (bodies.archive_guid(it.iri, self._config.name) for it in some)
            self._api.delete([*guids.values(), *imported])

        return {item.iri: str(error) for item, error in halving(items, delete)}

    def send(self, changes: Sequence[Change]) -> Failures:
        unknown = (it.item.iri for it in changes if it.item.iri in self._left and not self._state.id_of(it.item.iri))
        self._state.keep_ids({iri: self._left[iri] for iri in unknown if not self._state.key_of(self._left[iri])})
        return failing_alone(changes, self._send)

    def _send(self, changes: Sequence[Change]) -> Failures:
        sending = Sending(self._api, self._config.name, self._state, self._tagger, self._has_moved)
        sending.run(changes)
        return sending.failures

    def link(self, changes: Sequence[Change]) -> Failures:
        link = partial(self._linker.link, left=self._left)
        if (failures := failing_alone(changes, link)) and self._has_moved():
            return failing_alone([it for it in changes if it.item.iri in failures], link)
        return failures

    def fetch(self, pulled: Pulled) -> Iterator[Batch]:
        config, puller = self._config, Puller(self._api, self._config, self._state, pulled)
        if not config.kafka:
            yield puller.whole()
            return
        with open_topics(config.kafka, self._client, config.timeout_seconds) as topics:
            yield from Follower(config, config.kafka, self._state, puller if config.url else None).batches(topics)


def connect(config: AtlasConfig, client: Client, state: State) -> Connector:
    return _Atlas(config, client, state)
