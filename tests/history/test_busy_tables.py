"""What a table's thousandth commit costs, counted in the quads that are read, and its history page by page."""

import io
import json
import random
from datetime import datetime, timedelta

import pytest

from kglake.features.history import history
from kglake.store import sorted_lists
from kglake.store.store import Store
from tests.harness import insert, run

TABLE, SOURCE = "postgres://db/mart.daily", "postgres://db/raw.sales"


@pytest.fixture
def reads(monkeypatch):
    """Counts the lookups that a call makes, and the quads that they give."""
    find, found = Store._find, []

    def counted(self, *pattern):
        found.append(None)
        for quad in find(self, *pattern):
            found.append(None)
            yield quad

    def count(call):
        found.clear()
        call()
        return len(found)

    monkeypatch.setattr(Store, "_find", counted)
    return count


def event(number):
    source = {"namespace": "postgres://db", "name": "raw.sales"}
    facets = {
        "lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"},
        "columnLineage": {"fields": {"n": {"inputFields": [source | {"field": "n"}]}}},
    }
    output = source | {"name": "mart.daily", "facets": facets, "outputFacets": {"outputStatistics": {"rowCount": 900}}}
    return {
        "eventType": "COMPLETE",
        "eventTime": f"{datetime(2025, 1, 1) + timedelta(hours=number):%FT%TZ}",
        "run": {"runId": f"r{number}"},
        "job": {"namespace": "etl", "name": "hourly"},
        "inputs": [source],
        "outputs": [output],
    }


def test_more_runs_and_commits_make_nothing_read_more(lake, home, reads, monkeypatch):
    monkeypatch.setattr(history, "_FIRST_STEPS", 4)
    monkeypatch.setattr(sorted_lists, "_SHORTEST", 4)
    numbers = iter(range(1000))

    def send(count=1):
        lake.imports.openlineage(io.BytesIO(json.dumps([event(next(numbers)) for _ in range(count)]).encode()))

    def costs():
        for _ in range(12):
            send()
        lake.links.ls(SOURCE)
        return {
            "event": reads(send),
            "history": reads(lambda: lake.history(TABLE, limit=3)),
            "an actor's history": reads(lambda: lake.history(by=actor, limit=3, changes=False)),
            "why": reads(lambda: lake.why(f"{TABLE}#n", "pii")),
            "links": reads(lambda: lake.links.ls(SOURCE)),
        }

    send()
    actor = lake.history()[0].actor
    lake.tags.add(f"{SOURCE}#n", "pii")
    costs()
    young = costs()
    send(30)
    lake.why(f"{TABLE}#n", "pii")  # it reads the runs that are new to it, which must be as many as before
    assert {name: cost for name, cost in costs().items() if cost > young[name] + 3} == {}
    assert lake.why(f"{TABLE}#n", "pii").path[-1].runs[0] == lake.runs.ls(limit=1)[0].id == "r69"

    lake.close()
    first, last = (run(home, "run", "ls", *more) for more in ((), ("--page", "2")))
    assert (first.stdout.count("hourly"), last.stdout.count("hourly")) == (50, 20)
    assert "--page 2" in first.stderr and not last.stderr
    assert len(json.loads(run(home, "run", "ls", "--json").stdout)) == 70


def test_a_history_has_the_same_commits_however_it_is_found(lake, monkeypatch):
    dice, made = random.Random(0), []
    for number in range(30):
        subject = dice.choice("aab" if 8 < number < 22 else "bbbbbbbba")
        made.insert(0, (subject, insert(lake, f":{subject} :p {number}").commit))
    actor = lake.history(limit=1)[0].actor
    for steps, size in ((1, 2), (3, 5), (64, 4)):
        monkeypatch.setattr(history, "_FIRST_STEPS", steps)
        monkeypatch.setattr("kglake.kernel.operation.PAGE_SIZE", size)
        for name in "ab":
            wanted = [commit for subject, commit in made if subject == name]
            assert [each.id for each in lake.history(f"urn:x:{name}", by=actor, changes=False)] == wanted
        assert [each.id for each in lake.history(by=actor, changes=False)] == [commit for _, commit in made]
    assert not lake.history("urn:x:a", by="nobody")
