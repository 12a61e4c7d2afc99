"""Reads Kafka topics from given offsets. No consumer group keeps them, so no other reader is disturbed."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from kglake.errors import InvalidInputError, NotFoundError, UnavailableError
from kglake.features.atlas.config import KafkaConfig
from kglake.io.http import Client
from kglake.wording import install_advice

# librdkafka would print to standard error, where a broker's words can repeat a credential.
_SILENT = logging.Logger("kglake.kafka", logging.CRITICAL + 1)
_BATCH_BYTES = 64 << 20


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
