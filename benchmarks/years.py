"""What the same work costs in a young catalog and in one that has done it for years.

Run `python benchmarks/years.py [events|uploads|busy] [SIZE]`. It fails if a target is missed. The two catalogs take
turns, and times are the process's CPU time.
"""

import io
import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from _measuring import KGLAKE, cost, verdict

from kglake import Lake
from kglake.kernel.service import Service
from kglake.settings import Settings
from kglake.web.app import create_app

START, SOURCE = datetime(2020, 1, 1, tzinfo=UTC), {"namespace": "postgres://db", "name": "raw.sales"}


class Catalog:
    def __init__(self, folder):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.lake, self._runs, self._loads = Lake.open(self.folder / "home"), count(), count()
        (self.folder / "lake").mkdir()
        self.table = self.folder / "lake" / "daily.csv"

    def _run(self, output):
        number = next(self._runs)
        return {
            "eventType": "COMPLETE",
            "eventTime": (START + timedelta(hours=number)).isoformat(),
            "run": {"runId": f"run-{number}"},
            "job": {"namespace": "etl", "name": "hourly"},
            "inputs": [SOURCE],
            "outputs": [output | {"outputFacets": {"outputStatistics": {"rowCount": 1000 + number}}}],
        }

    def event(self, event=None):
        event = event or self._run({"namespace": "postgres://db", "name": "mart.daily"})
        self.lake.imports.openlineage(io.BytesIO(json.dumps(event).encode()))

    def run_into_table(self):
        lineage = {"fields": {"amount": {"inputFields": [SOURCE | {"field": "amount"}]}}}
        return self._run({"namespace": "file", "name": str(self.table), "facets": {"columnLineage": lineage}})

    def _rows(self, number):
        return "id,amount\n" + "".join(f"{at},{at * number % (20 + number % 9)}\n" for at in range(100 + number % 7))

    def upload(self):
        self.lake.files.upload(("daily.csv", self._rows(next(self._loads)).encode()), mode="overwrite")

    def rescan(self):
        self.table.write_text(self._rows(day := next(self._loads)))
        os.utime(self.table, ((START + timedelta(days=day)).timestamp(),) * 2)
        self.lake.ingest(self.table.parent)

    def day(self):
        """A job writes the table from a column that is tagged, and a scan finds the change."""
        self.rescan()
        self.event(self.run_into_table())


def cpu(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def compared(name, actions, rounds, target, measure=cpu):
    """`actions` are the young catalog's and the old one's."""
    times = [[measure(action) for action in actions] for _ in range(rounds)]
    young, old = (sum(each) * 1000 / rounds for each in zip(*times, strict=True))
    met = old <= target * young
    print(
        f"{name}: {young:.1f} and {old:.1f} ms, {old / young:.2f} times (target {target}: {verdict(met)})", flush=True
    )
    return met


def repeated(folder, step, size):
    """The mean of the hundred around the 200th, and of those around the last."""
    catalogs = Catalog(folder), Catalog(folder)
    for catalog, before in zip(catalogs, (150, size - 50), strict=True):
        for _ in range(before):
            step(catalog)
    met = compared(
        f"The 200th {step.__name__} and the {size:,}th", [lambda it=it: step(it) for it in catalogs], 100, 1.2
    )
    for catalog in catalogs:
        catalog.lake.close()
    return met


def events(folder, size=10_000):
    return repeated(folder, Catalog.event, size)


def uploads(folder, size=10_000):
    return repeated(folder, Catalog.upload, size)


def busy(folder, size=1000):
    catalogs = Catalog(folder), Catalog(folder)
    print(f"After {size // 10:,} and {size:,} days, each with a scan and a run")
    for catalog, days in zip(catalogs, (size // 10, size), strict=True):
        for _ in range(days):
            catalog.day()
        catalog.lake.tags.add("postgres://db/raw.sales#amount", "pii")
    met = [compared("A day's rescan", [it.rescan for it in catalogs], 20, 1.5)]
    with ExitStack() as stack:
        for catalog in catalogs:
            catalog.lake.close()
        services = [stack.enter_context(closing(Service(it.lake.home, Settings()))) for it in catalogs]
        for service in services:
            stack.enter_context(service.tenant("default").lease.hold())
        clients = [create_app(service, "ada")[0].test_client() for service in services]

        def get(client, path):
            assert client.get(path).status_code == 200, path

        for name, path in {
            "The table's history": "/history?ref=lake/daily.csv",
            "The table's page": "/resource?ref=lake/daily.csv",
            "The field's page": "/resource?ref=lake/daily.csv%23amount",
        }.items():
            actions = [lambda client=client, path=path: get(client, path) for client in clients]
            for action in actions:
                action()
            met.append(compared(name, actions, 15, 1.5))
        visits = list(zip(catalogs, clients, strict=True))

        def after_a_run(visit):
            catalog, client = visit
            assert client.post("/api/v1/lineage", json=catalog.run_into_table()).status_code < 300
            return cpu(lambda: get(client, "/resource?ref=lake/daily.csv%23amount"))

        met.append(compared("The field's page after a new run", visits, 15, 1.5, after_a_run))
    for words in (("history", "lake/daily.csv"), ("why", "lake/daily.csv#amount", "pii"), ("run", "ls")):
        commands = [(*KGLAKE, *words, "--home", it.folder / "home") for it in catalogs]
        met.append(compared(f"kglake {' '.join(words)}", commands, 3, 1.5, lambda command: cost(*command)[0]))
    return all(met)


if __name__ == "__main__":
    parts = {"events": events, "uploads": uploads, "busy": busy}
    with tempfile.TemporaryDirectory() as folder:
        results = [parts[name](folder, *map(int, sys.argv[2:])) for name in sys.argv[1:2] or parts]
    sys.exit(not all(results))
