"""Notifications from Kafka, on the broker that is built into librdkafka."""

import json
import sys
import time
from itertools import count

import pytest
from confluent_kafka import Producer

from kglake import InvalidInputError, NotFoundError, UnavailableError
from tests.atlas.atlas_cases import (
    create,
    enrich,
    envelope,
    fields,
    hive_table,
    packed,
    picture,
    process,
    sources,
    tables,
)

_numbers = count()


@pytest.fixture(scope="module")
def producer():
    return Producer({"test.mock.num.brokers": 1, "log_level": 0, "linger.ms": 0})


class Topic:
    def __init__(self, producer):
        [broker] = producer.list_topics(timeout=10).brokers.values()
        self.producer, self.name = producer, f"topic-{next(_numbers)}"
        self.config = {
            "servers": f"{broker.host}:{broker.port}",
            "topics": [self.name],
            "options": {"fetch.wait.max.ms": 5},
        }
        self.send(b"")

    def send(self, *values, partition=0):
        for value in values:
            self.producer.produce(
                self.name, value if isinstance(value, bytes) else json.dumps(value), partition=partition
            )
        assert self.producer.flush(10) == 0

    def relay(self, atlas):
        self.send(*map(envelope, atlas.store.notifications))
        atlas.store.notifications.clear()
        atlas.requests.clear()


@pytest.fixture
def topic(producer):
    return Topic(producer)


@pytest.fixture
def config(topic, tmp_path):
    return {"state": str(tmp_path / "state"), "atlas": {"kafka": topic.config, "batch": 2}}


def test_hook_messages_are_read_once_without_a_server(lake, topic, config):
    split = packed(create(hive_table("c", "x")), 3)
    topic.send(envelope(create(hive_table("a", "x"))), b"\xff not JSON", {"other": 1}, *packed(create(hive_table("b"))))
    topic.send(split[1], split[2], partition=1)
    assert lake.pull("atlas", config=config, dry_run=True).commit is None
    [report] = lake.sync(config=config)
    assert (report.errors, report.pushed, len(report.pulled.warnings)) == ((), None, 2)
    assert tables(lake) == ["hive://prod/db.a", "hive://prod/db.b"]
    topic.send(split[0], partition=2)
    report = lake.pull("atlas", config=config)
    assert (report.tables, report.warnings, fields(lake, "hive://prod/db.c")) == (1, (), ["x"])
    assert lake.pull("atlas", config=config).tables == 0
    with pytest.raises(InvalidInputError, match="no url"):
        lake.push("atlas", config=config)


def test_a_split_message_is_given_up_after_a_quarter_of_an_hour(lake, topic, config, monkeypatch):
    topic.send(packed(create(hive_table("a")), 2)[0])
    assert lake.pull("atlas", config=config).warnings == ()
    later = time.time() + 16 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert [len(lake.pull("atlas", config=config).warnings) for _ in "12"] == [1, 0]


def test_notifications_are_followed_up_by_guid_and_survive_a_failure(lake, topic, atlas, atlas_config, steward):
    config = atlas_config(kafka=topic.config, retries=0)
    steward.post("/types/typedefs", json={"classificationDefs": [{"name": "PII"}]})
    first = steward.post("/entity/bulk", json=hive_table("a", "x", "y")).json()["guidAssignments"]
    topic.relay(atlas)
    assert lake.pull("atlas", config=config).tables == 1
    steward.post(f"/entity/guid/{first['-c0']}/classifications", json=[{"typeName": "PII"}])
    steward.delete(f"/entity/guid/{first['-c1']}")
    steward.post("/entity/bulk", json=hive_table("b", "z"))
    steward.post("/entity/bulk", json=process("p", "hive_column", ["db.a.x@prod"], ["db.b.z@prod"]))
    topic.relay(atlas)
    atlas.fault = lambda method, path: 500
    with pytest.raises(UnavailableError):
        lake.pull("atlas", config=config)
    atlas.fault = lambda method, path: None
    assert lake.pull("atlas", config=config).warnings == ()
    assert atlas.requests.count(("POST", "/search/basic")) == 1
    assert (fields(lake, "hive://prod/db.a"), sources(lake, "hive://prod/db.b#z")) == (["x"], ["hive://prod/db.a#x"])
    assert (lake.show("hive://prod/db.b#z").tags, lake.show("hive://prod/db.b#z").effective_tags) == ((), ("PII",))


def test_terms_labels_and_business_attributes_arrive_without_a_notification(
    lake, topic, atlas, atlas_config, steward, monkeypatch
):
    def pull():
        topic.relay(atlas)
        lake.pull("atlas", config=atlas_config(kafka=topic.config))
        table = lake.show("hive://prod/db.a")
        return table.tags, table.properties.get("gov.days"), atlas.requests.count(("GET", "/entity/bulk"))

    guid = steward.post("/entity/bulk", json=hive_table("a")).json()["guidAssignments"]["-1"]
    other = steward.post("/entity/bulk", json=hive_table("b")).json()["guidAssignments"]["-1"]
    glossary = steward.post("/glossary", json={"name": "Business"}).json()["guid"]
    term = steward.post("/glossary/term", json={"name": "Contact", "anchor": {"glossaryGuid": glossary}}).json()["guid"]
    assert [pull(), pull()] == [((), None, 1), ((), None, 0)]
    steward.post(f"/glossary/terms/{term}/assignedEntities", json=[{"guid": guid}])
    assert atlas.store.notifications == []
    assert [pull(), pull()] == [(("Contact",), None, 1), (("Contact",), None, 0)]
    # The search index can show a change after a later one.
    steward.put(f"/entity/guid/{other}/labels", json=["later"])
    pull()
    steward.put(f"/entity/guid/{guid}/labels", json=["gold"])
    atlas.store.entities[guid]["updateTime"] = atlas.store.entities[other]["updateTime"] - 1
    assert pull() == (("Contact", "gold"), None, 1)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert [pull()[2], pull()[2]] == [0, 0]
    [(link, _)] = atlas.store.linked(guid, "meanings")
    steward.put(f"/glossary/terms/{term}/assignedEntities", json=[{"guid": guid, "relationshipGuid": link["guid"]}])
    steward.post(f"/entity/guid/{guid}/businessmetadata", json={"gov": {"days": 7}})
    assert pull() == (("gold",), 7, 1)


def test_a_notification_of_what_may_not_be_read_deletes_nothing(lake, topic, atlas, atlas_config, steward):
    guid = steward.post("/entity/bulk", json=hive_table("a")).json()["guidAssignments"]["-1"]
    lake.pull("atlas", config=atlas_config(kafka=topic.config))
    steward.post("/entity/bulk", json=hive_table("b"))
    atlas.store.unreadable.add(guid)
    topic.relay(atlas)
    assert "may not read" in lake.pull("atlas", config=atlas_config(kafka=topic.config)).warnings[0]
    assert tables(lake) == ["hive://prod/db.a", "hive://prod/db.b"]


def test_our_own_pushes_come_back_as_notifications_and_settle(scanned, topic, atlas, atlas_config):
    config = atlas_config(kafka=topic.config)
    scanned.pull("atlas", config=config)
    before = picture(enrich(scanned))
    for _ in "12":
        [report] = scanned.sync(config=config)
        topic.relay(atlas)
    assert (report.errors, report.pushed.requests, report.pulled.tables, report.pulled.flows) == ((), 0, 4, 0)
    assert picture(scanned) == before


def test_trouble_with_kafka_says_what_to_do(lake, topic, config, monkeypatch):
    def pull(**changes):
        lake.pull("atlas", config=config | {"atlas": {"kafka": topic.config | changes}})

    with pytest.raises(NotFoundError, match="cannot give the topic absent"):
        pull(topics=["absent"])
    with pytest.raises(InvalidInputError, match="options_env") as raised:
        pull(options={"sasl.password": "hunter2"})
    monkeypatch.setenv("KAFKA_SECRET", "hunter2")
    with pytest.raises(InvalidInputError, match="options are not valid") as scrubbed:
        pull(options_env={"security.protocol": "KAFKA_SECRET"})
    assert "hunter2" not in f"{raised.value} {scrubbed.value}"
    with pytest.raises(UnavailableError, match="goes on where it stopped"):
        plain = topic.config | {"options": {"security.protocol": "ssl"}}
        lake.pull("atlas", config=config | {"atlas": {"kafka": plain, "timeout_seconds": 0.2}})
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    with pytest.raises(InvalidInputError, match=r"\.\[kafka\]"):
        pull()
