"""Daily loads of files, and a small warehouse that is made from one."""

import json
import os
import time
import uuid
from datetime import UTC, datetime

DAY = 86_400


def orders(rows, *, nulls=0, columns=("id", "amount", "note"), amount="1.5"):
    def cell(column, number):
        return {"id": str(number), "amount": "" if number < nulls else amount, "note": f"n{number}"}[column]

    return "\n".join([",".join(columns), *(",".join(cell(each, n) for each in columns) for n in range(rows))]) + "\n"


def land(folder, name, content, days_ago=0):
    """Writes a file with the date that it would have had."""
    os.utime(folder.write(name, content), (at := time.time() - days_ago * DAY, at))


def event(outputs=(), inputs=(), *, days_ago=0, job="load", kind="COMPLETE"):
    at = datetime.fromtimestamp(time.time() - days_ago * DAY, UTC)
    head = {"eventType": kind, "eventTime": at.isoformat(), "run": {"runId": str(uuid.uuid4())}}
    return head | {"job": {"namespace": "etl", "name": job}, "inputs": list(inputs), "outputs": list(outputs)}


def dataset(name, **facets):
    return {"namespace": "postgres://db", "name": name, "facets": facets}


def send(lake, tmp_path, *events):
    (path := tmp_path / "events.json").write_text(json.dumps(events))
    return lake.imports.openlineage(path)


def make_warehouse(lake, source="lake/orders.csv"):
    """The amounts go by two tables to a dashboard, and the notes to a table of their own."""
    with lake.run("stage") as run:
        fields = run.read(source)
        run.write("db://w/staged", {"amount": fields["amount"], "id": fields["id"]})
        run.write("db://w/notes", {"note": fields["note"]})
    with lake.run("total") as run:
        run.write("db://w/totals", run.transform("sum", run.read("db://w/staged", "amount"), "total"))
    with lake.run("show") as run:
        run.made("dashboard://sales", sources="db://w/totals")


def states(lake, ref=None):
    return {each.ref: each.state for each in lake.health(ref).resources}


def found(lake, ref=None):
    return {(each.ref, each.detail.partition(":")[0]) for each in lake.findings.ls(ref)}
