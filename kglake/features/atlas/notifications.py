"""Turns Atlas's Kafka topics into batches, and remembers how far it has come."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from kglake.errors import InvalidInputError, LimitError
from kglake.features.atlas.config import AtlasConfig, KafkaConfig
from kglake.features.atlas.envelopes import Envelopes
from kglake.features.atlas.kafka import Record, Topics
from kglake.features.atlas.messages import OF_RELATIONSHIPS, Gathering
from kglake.features.atlas.objects import batch_of
from kglake.features.atlas.pull import Puller
from kglake.features.sync.batches import Batch
from kglake.features.sync.state import State
from kglake.kernel.settings import read_settings
from kglake.model.json_events import parse
from kglake.settings import MEGABYTE

_PATIENCE = 15 * 60  # as long as Atlas waits for the parts of a message


@dataclass
class _Progress:
    """`parts` are those of split messages that are not whole yet, and `since` is when each was first seen."""

    offsets: dict[str, int] = field(default_factory=dict)
    parts: dict[str, dict[int, str]] = field(default_factory=dict)
    since: dict[str, float] = field(default_factory=dict)
    whole_at: float | None = None


_PROGRESS = TypeAdapter(_Progress)


class Follower:
    """Without a `puller` there is no server to ask, and messages are taken as they are."""

    def __init__(self, config: AtlasConfig, kafka: KafkaConfig, state: State, puller: Puller | None) -> None:
        self._config, self._kafka, self._state, self._puller = config, kafka, state, puller
        self._progress, self._settings = _PROGRESS.validate_python(state.note("kafka") or {}), read_settings()

    def _save(self) -> None:
        self._state.keep_note("kafka", _PROGRESS.dump_python(self._progress, mode="json"))

    def batches(self, topics: Topics) -> Iterator[Batch]:
        progress, spans = self._progress, topics.spans
        lost = [name for name, (low, high) in spans.items() if not low <= progress.offsets.get(name, low) <= high]
        # A change of labels or business attributes has no notification, so a whole pull comes round now and then.
        is_due = progress.whole_at is None or time.time() - progress.whole_at >= self._kafka.resync_hours * 3600
        if self._puller and (is_due or lost):
            yield self._puller.whole()
            self._progress = _Progress({name: high for name, (_, high) in spans.items()}, whole_at=time.time())
            self._save()
            return
        if lost:
            yield Batch(warnings=(f"Kafka no longer has all messages of {lost[0]}. Import an export to catch up.",))
        starts = {name: low if name in lost else progress.offsets.get(name, low) for name, (low, _) in spans.items()}
        progress.offsets |= starts
        for records in topics.read(starts, self._config.batch):
            yield self._batch(records)
            progress.offsets |= {record.partition: record.offset + 1 for record in records}
            self._save()
        stale = [name for name, since in progress.since.items() if time.time() - since > _PATIENCE]
        if stale:
            yield Batch(warnings=tuple(map(self._give_up, stale)))
        if stale or lost:
            self._save()

    def _give_up(self, name: str) -> str:
        del self._progress.parts[name], self._progress.since[name]
        return f"Left out the split message {name[:60]}, which lacks parts."

    def _batch(self, records: list[Record]) -> Batch:
        """A message that cannot be read costs only itself, since it would else hold up the topic for good."""
        progress, gathering, warnings = self._progress, Gathering(), []
        for record in records:
            where = f"The message at offset {record.offset} of {record.partition}"
            try:
                message = Envelopes(self._settings, progress.parts).open(parse(record.value or "null", where), where)
                if message is not None and not gathering.read(message, where):
                    warnings.append(f"{where} is no notification of Atlas's, and was left out.")
            except (InvalidInputError, LimitError) as error:
                warnings.append(f"{str(error).removesuffix(' Nothing was stored.')} It was left out.")
        progress.since = {name: progress.since.get(name, time.time()) for name in progress.parts}
        while (
            sum(len(it) for each in progress.parts.values() for it in each.values()) > self._settings.load_mb * MEGABYTE
        ):
            warnings.append(self._give_up(next(iter(progress.parts))))
        if self._puller:
            self._puller.follow_up(gathering)
            del gathering.skipped[OF_RELATIONSHIPS]
        batch = batch_of(gathering, self._config.url, self._config.name)
        return replace(batch, warnings=(*warnings, *gathering.warnings()))
