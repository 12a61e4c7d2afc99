"""Turns Atlas's Kafka topics into batches. It keeps its own offsets, so no consumer group is disturbed."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from kglake.errors import InvalidInputError, LimitError, NotFoundError, UnavailableError
from kglake.features.atlas.config import AtlasConfig, KafkaConfig
from kglake.features.atlas.messages import OF_RELATIONSHIPS, Envelopes, Gathering
from kglake.features.atlas.objects import batch_of
from kglake.features.atlas.pull import Puller
from kglake.features.sync.batches import Batch
from kglake.features.sync.state import State
from kglake.io.http import Client
from kglake.kernel.settings import read_settings
from kglake.model.json_events import parse
from kglake.settings import MEGABYTE
from kglake.wording import install_advice

# librdkafka would print to standard error, where a broker's words can repeat a credential.
_SILENT = logging.Logger("kglake.kafka", logging.CRITICAL + 1)
_BATCH_BYTES = 64 << 20
_PATIENCE = 15 * 60  # as long as Atlas waits for the parts of a message
_LAG = 5 * 60  # how long a change may take to reach Atlas's search index


@dataclass(frozen=True)
class Record:
    """`partition` is spelled `TOPIC/NUMBER`."""

    partition: str
    offset: int
    time: int
    value: bytes


class Topics:
    """`spans` has each partition's first offset and the one after its last, as they were at the start."""

    def __init__(self, kafka: Any, consumer: Any, spans: Mapping[str, tuple[int, int]], seconds: float) -> None:
        self._kafka, self._consumer, self.spans, self._seconds = kafka, consumer, spans, seconds

    def read(self, starts: Mapping[str, int], size: int) -> Iterator[list[Record]]:
        """In batches, each in the order of time, up to the ends of the spans."""
        unread = {name for name, start in starts.items() if start < self.spans[name][1]}
        places = [(*name.partition("/"), starts[name]) for name in unread]
        self._consumer.assign([self._kafka.TopicPartition(topic, int(number), at) for topic, _, number, at in places])
        batch, weight, deadline = list[Record](), 0, time.monotonic() + self._seconds
        while unread:
            if (message := self._consumer.poll(0.2)) is None:
                if time.monotonic() > deadline:
                    raise self._kafka.KafkaException("it sent nothing in time")
                continue
            name, error = f"{message.topic()}/{message.partition()}", message.error()
            if error and error.code() != self._kafka.KafkaError._PARTITION_EOF:
                raise self._kafka.KafkaException(error)
            if not error and name in unread:
                # A producer's clock can step back, and the order within a partition must hold.
                earlier = next((it.time for it in reversed(batch) if it.partition == name), 0)
                batch.append(
                    Record(name, message.offset(), max(message.timestamp()[1], earlier), message.value() or b"")
                )
                weight += len(batch[-1].value)
            if error or message.offset() + 1 >= self.spans[name][1]:
                unread.discard(name)
            if batch and (len(batch) >= size or weight >= _BATCH_BYTES or not unread):
                yield sorted(batch, key=lambda record: record.time)
                batch, weight = [], 0
            deadline = time.monotonic() + self._seconds


@contextmanager
def open_topics(config: KafkaConfig, client: Client, seconds: float) -> Iterator[Topics]:
    try:
        import confluent_kafka as kafka
    except ImportError:
        raise InvalidInputError(f"Reading from Kafka needs an extra. {install_advice('kafka')}") from None
    troubles: list[str] = []
    options: dict[str, Any] = {"group.id": "kglake", "client.id": "kglake", "fetch.wait.max.ms": 100, **config.options}
    options |= {name: client.secret(variable) for name, variable in config.options_env.items()}
    options |= {"bootstrap.servers": config.servers, "enable.auto.commit": False, "enable.partition.eof": True}
    options |= {"auto.offset.reset": "earliest", "logger": _SILENT, "error_cb": lambda it: troubles.append(it.str())}
    try:
        consumer: Any = kafka.Consumer(options)
    except (kafka.KafkaException, TypeError, ValueError) as error:
        raise InvalidInputError(f"The config's Kafka options are not valid: {client.scrub(str(error))}.") from None
    with closing(consumer):
        try:
            spans = {}
            for topic in config.topics:
                if (found := consumer.list_topics(topic, timeout=seconds).topics[topic]).error:
                    raise NotFoundError(
                        f"Kafka at {config.servers} cannot give the topic {topic}: {found.error.str()}."
                    )
                for number in found.partitions:
                    span = consumer.get_watermark_offsets(kafka.TopicPartition(topic, number), timeout=seconds)
                    if span is None:
                        raise kafka.KafkaException("it gave no offsets in time")
                    spans[f"{topic}/{number}"] = span
            yield Topics(kafka, consumer, spans, seconds)
        except kafka.KafkaException as error:
            consumer.poll(0)
            raise UnavailableError(
                f"Kafka at {config.servers} failed: {client.scrub(troubles[0] if troubles else str(error))}. "
                "Run this again later, and it goes on where it stopped."
            ) from None


@dataclass
class _Progress:
    """`parts` are those of split messages that are not whole yet, and `since` is when each was first seen.

    Every change in Atlas up to `settled` has been fetched, and so have the later ones in `stamps`, by guid. Those times
    are Atlas's. `stamped_at` is when `stamps` last changed.
    """

    offsets: dict[str, int] = field(default_factory=dict)
    parts: dict[str, dict[int, str]] = field(default_factory=dict)
    since: dict[str, float] = field(default_factory=dict)
    whole_at: float | None = None
    settled: int = 0
    stamps: dict[str, int] = field(default_factory=dict)
    stamped_at: float = 0

    def note(self, stamps: Mapping[str, int]) -> None:
        """Each search overlaps the last, until Atlas has been quiet for so long that no change can still turn up."""
        if not stamps.items() <= self.stamps.items():
            self.stamped_at = time.time()
        overlap = 0 if time.time() - self.stamped_at > _LAG else _LAG * 1000
        self.settled = max(self.settled, max(stamps.values(), default=0) - overlap)
        self.stamps = {guid: stamp for guid, stamp in stamps.items() if stamp > self.settled}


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
        # Renaming or deleting a term leaves no trace on its entities, so a whole pull comes round now and then.
        is_due = progress.whole_at is None or time.time() - progress.whole_at >= self._kafka.resync_hours * 3600
        if self._puller and (is_due or lost):
            yield self._puller.whole()
            self._progress = _Progress({name: high for name, (_, high) in spans.items()}, whole_at=time.time())
            self._progress.note(self._puller.stamps)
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
        if self._puller:
            yield from self._unannounced(self._puller)
        stale = [name for name, since in progress.since.items() if time.time() - since > _PATIENCE]
        if stale:
            yield Batch(warnings=tuple(map(self._give_up, stale)))
        if stale or lost:
            self._save()

    def _unannounced(self, puller: Puller) -> Iterator[Batch]:
        """A change of terms, labels or business attributes sends no notification (EntityNotificationListenerV2).

        It does set the entity's time of modification, by which a search finds it.
        """
        progress, gathering, (kinds, _) = self._progress, Gathering(), puller.listed(self._progress.settled)
        gathering.announced = {
            guid: it for guid, it in kinds.items() if progress.stamps.get(guid) != puller.stamps[guid]
        }
        if gathering.announced:
            puller.follow_up(gathering)
            yield batch_of(gathering, self._config.url, self._config.name)
        progress.note(puller.stamps)
        self._save()
        if warnings := puller.warnings():
            yield Batch(warnings=warnings)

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
