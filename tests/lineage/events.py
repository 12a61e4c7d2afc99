"""OpenLineage events for tests, and ways to send them."""

import io
import json
import random

from kglake import Lake
from kglake.features.health.watches import WATCH
from tests.harness import triples


def dataset(name, namespace="db://h", **facets):
    return {"namespace": namespace, "name": str(name), "facets": facets}


def event(inputs=(), outputs=(), minute=0, kind="COMPLETE", id="r1", job="j", **facets):
    return {
        "eventType": kind,
        "eventTime": f"2024-01-01T00:{minute:02}:00Z",
        "run": {"runId": id},
        "job": {"namespace": "n", "name": job, "facets": facets},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


def source(of, field, **how):
    return {"namespace": of["namespace"], "name": of["name"], "field": field, "transformations": [how] if how else []}


def columns(**fields):
    return {"fields": {name: {"inputFields": sources} for name, sources in fields.items()}}


def send(lake, *events):
    return lake.imports.openlineage(io.BytesIO(json.dumps(events).encode()))


def _unwatched(lake):
    """Without the watch's findings, which say what each load changed and so depend on their order."""
    said = triples(lake)
    findings = {s for s, _, o in said if o == f'"{WATCH}"'}
    return {each for each in said if findings.isdisjoint(each)}


def same_in_any_order(lake, tmp_path, events, seeds):
    for seed in seeds:
        with Lake.open(tmp_path / f"shuffled-{seed}") as other:
            for each in random.Random(seed).sample(events, len(events)):
                send(other, each)
            assert _unwatched(other) == _unwatched(lake)
