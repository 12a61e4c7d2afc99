"""Times each page on 2,000 and on 20,000 tables, with the two servers taking turns."""

import csv
import io
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from urllib.parse import quote

from _measuring import KGLAKE, ROOT, shared_data, start, timed, verdict
from search import made_up

from kglake import Lake

ROUNDS = 15


def fill(lake, folder, size, tables):
    """Gives the address of each page, by a name. Each table feeds two others, and one is uploaded."""
    rows = made_up(folder, size, tables, is_repeating=True)
    lake.layout.add("lake/{source}/{zone=raw}{table}")
    lake.ingest(folder, tags=folder.parent / "tags.csv")
    fields = [f"<urn:kglake:resource:lake/{quote(path)}#{quote(header.split(',')[0])}>" for path, _, _, header in rows]
    edges = (f"{fields[n]} <urn:kglake:vocab:derivedFrom> {fields[(n - 1) // 2]} .\n" for n in range(1, size))
    lake.load(io.BytesIO("".join(edges).encode()))
    lake.organize(method="clustering")
    for source in ("campus", "encyclopedia"):
        lake.load(ROOT / f"examples/university/{source}.ttl", graph=f"urn:kglake:source:{source}")
    lake.warehouses.define(ROOT / "examples/university/design.yaml")
    (file,) = lake.files.upload(("notes.csv", b"note\nfirst\n"))
    # The topic of the best hit, so that at each size a search in it has a page of hits to draw.
    best = lake.search("population kind:table").hits[0]
    table, topic = f"lake/{rows[40][0]}", quote(lake.topics.of(best.ref)[0].iri)
    field = quote(f"{table}#{rows[40][3].split(',')[0]}")
    commit = lake.tags.add(f"{table}#{rows[40][3].split(',')[0]}", "reviewed").commit
    return table, {
        "home": "/",
        "search": "/search?q=population",
        "search in a topic": f"/search?q=population&topic={topic}",
        "suggestions": "/search/suggestions?q=popu",
        "topics": "/topics",
        "a topic": f"/topics?topic={topic}",
        "folders": "/tree?path=lake",
        "a folder": "/tree?path=lake/d7",
        "a zone": "/tree/zone?zone=raw",
        "a source in a zone": "/tree/zone?zone=raw&source=d7",
        "a table": f"/resource?ref={quote(table)}",
        "a field": f"/resource?ref={field}",
        "lineage": f"/lineage?ref={quote(table)}&tag=reviewed",
        "history": "/history",
        "a table's history": f"/history?ref={quote(table)}",
        "a commit": f"/history?commit={commit}",
        "runs": "/runs",
        "a warehouse": "/warehouses?name=university",
        "files": "/files",
        "a file": f"/files/manage?ref={quote(file.path)}",
        "upload": "/files/upload",
        "data points": "/datapoints",
        "admin": "/admin",
        "a query": f"/query?name=fields&param.table={quote(table)}",
    }


def get(connection, path):
    connection.request("GET", path, headers={"Accept": "text/html"})
    response = connection.getresponse()
    assert response.read() and response.status == 200, (path, response.status)


def main(sizes):
    with (shared_data() / "lake/tags.csv").open(encoding="utf-8", newline="") as file:
        tables = list(csv.DictReader(file))
    with ExitStack() as stack:
        sides = []
        for size in sizes:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with Lake.open(scratch / "home") as lake:
                table, addresses = fill(lake, scratch / "lake", size, tables)
                lake.search()
            connection, _ = start(stack, [*KGLAKE, "serve", "--home", scratch / "home", "--port", "{}"])
            sides.append((connection, addresses, stack.enter_context(Lake.open(scratch / "home")), table))
        worst = 0.0
        for name, is_edited in [*((it, False) for it in addresses), *((it, True) for it in ("home", "a table"))]:
            times = [[] for _ in sides]
            for turn in range(ROUNDS):
                for own, (connection, addresses, lake, table) in zip(times, sides, strict=True):
                    if is_edited:
                        lake.properties.set(table, {"turn": f"{name} {turn}"})
                    if not turn:
                        connection.close()  # it may have been idle for too long
                    own.append(timed(get, connection, addresses[name]))
            small, large = (median(each) * 1000 for each in times)
            worst, when = max(worst, large / small), ", after an edit" * is_edited
            print(f"{name}{when}: {small:.1f} ms, {large:.1f} ms; {large / small:.2f} times", flush=True)
    print(f"The worst grows {worst:.2f} times (at most 2: {verdict(worst <= 2)})")
    return worst > 2


if __name__ == "__main__":
    sys.exit(main([int(each) for each in sys.argv[1:]] or [2000, 20_000]))
