"""Times lineage over HTTP, and tagging a field with 1,000 descendants, beside bare Oxigraph and at two sizes."""

import io
import json
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode

import pyoxigraph as ox
from _measuring import KGLAKE, shared_data, start, timed, verdict

from kglake import Lake

DERIVED = ox.NamedNode("urn:kglake:vocab:derivedFrom")
EFFECTIVE, PII = ox.NamedNode("urn:kglake:vocab:effectiveTag"), ox.NamedNode("urn:kglake:tag:pii")
TARGETS = {"lineage": 3, "tag": 8, "untag": 16}


def fill(lake, folder, tables):
    """Gives fields to start walks from, and a field with its 1,000 descendants. Edges stay near, and some run back."""
    rng, fields = random.Random(0), []
    for number in range(tables):
        names = [f"c{n}" for n in range(500 if number % 100 == 0 else 7)]
        (path := folder / f"d{number // 100}/t{number}.csv").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(",".join(names) + "\n" + ",".join("1" for _ in names) + "\n")
        fields += [f"urn:kglake:resource:lake/d{number // 100}/t{number}.csv#{name}" for name in names]
    lake.ingest(folder, name="lake")
    family, others = fields[500:1501], fields[1501:]
    edges = {(family[n], family[(n - 1) // 3]) for n in range(1, len(family))} | {(family[1], family[-1])}
    while len(edges) < tables * 10:
        at = rng.randrange(600, len(others) - 600)
        edges.add((others[at], others[at + (rng.randint(1, 600) if rng.random() < 0.05 else -rng.randint(1, 600))]))
    lake.load(io.BytesIO("".join(f"<{out}> {DERIVED} <{source}> .\n" for out, source in edges).encode()))
    return rng.sample(sorted(out for out, _ in edges if out not in family[:1]), 300), family


def walk(store, field):
    for upstream in (True, False):
        seen, level = {field}, [field]
        for _ in range(3):
            found = (
                quad.object if upstream else quad.subject
                for here in level
                for quad in store.quads_for_pattern(*((here, DERIVED, None) if upstream else (None, DERIVED, here)))
            )
            level = [each for each in found if each not in seen and not seen.add(each)]


def send(connection, path, body=None):
    connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"} if body else {})
    response = connection.getresponse()
    assert response.status < 300, response.read()
    response.read()


def measure(tables):
    """Each figure as ours and the bare one, in seconds."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        home, dump = Path(scratch, "home"), Path(scratch, "dump.nq")
        with Lake.open(home) as lake:
            starts, family = fill(lake, Path(scratch, "files"), tables)
            lake.dump(dump, inferred=True)
            (bare := ox.Store(Path(scratch, "bare"))).bulk_load(path=dump)
            quads = [ox.Quad(ox.NamedNode(field), EFFECTIVE, PII) for field in family]
            times = {"tag": [], "untag": [], "write": []}
            for _ in range(9):
                times["tag"].append(timed(lake.tags.add, family[0], "pii"))
                assert len(lake.query(name="pii-fields")) == len(family)
                times["untag"].append(timed(lake.tags.remove, family[0], "pii"))
                times["write"].append(timed(bare.extend, quads))
                for quad in quads:
                    bare.remove(quad)
        connection, _ = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])
        ours, theirs = [], []
        for field in starts:
            ours.append(timed(send, connection, "/api/v1/lineage?" + urlencode({"ref": field, "depth": 3})))
            theirs.append(timed(send, connection, "/health") + timed(walk, bare, ox.NamedNode(field)))
        print(f"{tables} tables, first time: tag {times['tag'][0]:.2f} s, untag {times['untag'][0]:.2f} s")
        figures = {name: (median(times[name]), median(times["write"])) for name in ("tag", "untag")}
        return {"lineage": tuple(quantiles(each, n=20)[-1] for each in (ours, theirs)), **figures}


def events_per_second():
    """Of real events, into an empty catalog over HTTP: one at a time, and as a batch."""
    events = []
    for path in sorted((shared_data() / "openlineage/captured").rglob("*.json*")):
        text = path.read_text(encoding="utf-8")
        found = [json.loads(line) for line in text.splitlines()] if path.suffix == ".jsonl" else json.loads(text)
        events += found if isinstance(found, list) else [found]
    for route, bodies in (("lineage", events), ("lineage/batch", [events])):
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            connection, _ = start(stack, [*KGLAKE, "serve", "--home", Path(scratch, "home"), "--port", "{}"])
            seconds = sum(timed(send, connection, f"/api/v1/{route}", json.dumps(body)) for body in bodies)
            print(f"POST {route}: {len(events) / seconds:.0f} events a second, over {len(events)}")


def main():
    events_per_second()
    small, large, missed = measure(2000), measure(20_000), False
    for name, (ours, bare) in large.items():
        ratio, growth = ours / bare, ours / small[name][0]
        missed |= ratio > TARGETS[name] or growth > 1.5
        print(
            f"{name}: {ours * 1000:.1f} ms, bare {bare * 1000:.1f} ms; {ratio:.1f} times "
            f"({verdict(ratio <= TARGETS[name])}); {growth:.2f} times a tenth's ({verdict(growth <= 1.5)})"
        )
    return missed


if __name__ == "__main__":
    sys.exit(main())
