"""Builds catalogs of growing size beside Oxigraph's bulk load of the same triples, and serves one.

Give other sizes as arguments, such as `2000 20000 200000`.
"""

import hashlib
import io
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

import psutil
import pyoxigraph as ox
from _measuring import KGLAKE, start, timed, tree_memory, verdict

from kglake import Lake
from kglake.features.catalog.descriptions import annotate
from kglake.features.ingest.records import record_scan
from kglake.model.annotations import Annotation
from kglake.sources.files.descriptions import FieldDescription, FileDescription, Scan, Stamp, TableDescription

TABLES_A_SOURCE, SERVED = 20_000, 20_000
MOST_TIMES, MOST_MEMORY = 4, 1536
WORDS = ("account", "amount", "city", "code", "customer", "date", "item", "name", "order", "price", "status", "year")
TYPES = ("integer", "string", "number", "date")
QUERIES = (
    "SELECT ?type (COUNT(*) AS ?fields) { ?field kgl:dataType ?type } GROUP BY ?type",
    "SELECT ?path { ?table kgl:path ?path ; kgl:hasField/kgl:effectiveTag ?tag }",
    "SELECT ?path ?rows { ?table kgl:path ?path ; kgl:rowCount ?rows } ORDER BY DESC(?rows) LIMIT 100",
    "SELECT (COUNT(*) AS ?paths) { ?field kgl:derivedFrom/kgl:derivedFrom ?source }",
)


def described(rng, number):
    """A table of 7 fields, or of 500 for every hundredth."""
    rows, fields = rng.randrange(10, 10**6), []
    for position in range(500 if number % 100 == 0 else 7):
        name = f"{rng.choice(WORDS)}_{rng.choice(WORDS)}_{position}"
        fields.append(FieldDescription(name, rng.choice(TYPES), rng.randrange(10), rng.randrange(1, rows)))
    path = f"d{number // 100}/{rng.choice(WORDS)}_{number}.parquet"
    stamp = Stamp(rows * 40, datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(10**7)))
    checksum = hashlib.sha256(path.encode()).hexdigest()
    table = TableDescription(rows, tuple(fields))
    return FileDescription(path, stamp, checksum, "application/vnd.apache.parquet", tables=(table,))


def source(name, tables):
    """A scan, a tag for each table, and ten edges a table from earlier ones in its folder. A field in each is PII."""
    rng, root = random.Random(name), f"urn:kglake:resource:{name}"
    files = [described(rng, number) for number in range(tables)]
    fields = [[f"<{root}/{file.path}#{field.name}>" for field in file.tables[0].fields] for file in files]
    lines = set()
    for number in range(tables):
        others = fields[number - number % 100 : number] or [fields[number]]
        while len(lines) < 10 * (number + 1):
            lines.add(
                f"{rng.choice(fields[number])} <urn:kglake:vocab:derivedFrom> {rng.choice(rng.choice(others))} .\n"
            )
    tags = [Annotation(file.path, tags=(rng.choice(WORDS),)) for file in files]
    personal = [Annotation(rng.choice(each)[1:-1], tags=("pii",)) for each in fields[1::100]]
    return Scan(f"s3://{name}", tuple(files), ()), tags, personal, "".join(sorted(lines)).encode()


def build(home, tables):
    """Gives the seconds that the catalog took, from opening its home to closing it."""
    seconds = 0.0
    for number, first in enumerate(range(0, tables, TABLES_A_SOURCE)):
        scan, tags, personal, edges = source(f"lake{number}", min(TABLES_A_SOURCE, tables - first))
        began = time.perf_counter()
        with Lake.open(home) as lake:
            lake._connection.run(
                record_scan, f"lake{number}", scan, tags=tags
            )  # what `ingest` calls once it has read the files
            lake._connection.run(annotate, personal)
            lake.load(io.BytesIO(edges))
        seconds += (took := time.perf_counter() - began)
        if tables > TABLES_A_SOURCE:
            print(f"Source {number + 1}: {took:.0f} s", flush=True)
    return seconds


def bulk_load(home, folder):
    """Gives the number of quads in the home's store, and the seconds that Oxigraph takes to load them."""
    store = ox.Store.read_only(str(home / "store"))
    store.dump(folder / "all.nq", ox.RdfFormat.N_QUADS)
    bare = ox.Store(folder / "bare")
    seconds = timed(lambda: bare.bulk_load(path=folder / "all.nq"))
    with (folder / "all.nq").open("rb") as lines:
        return sum(1 for _ in lines), seconds


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def apart(function, *arguments):
    """In a process of its own, so that no run inherits another's memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def use(lake, turn):
    """What one client does in a turn: each kind of read, and a write."""
    table = lake.search(WORDS[turn % len(WORDS)]).hits[0].ref
    lake.show(table)
    lake.lineage(table)
    lake.properties.set(table, {"turn": turn})
    lake.history(table)
    for query in QUERIES:
        assert lake.query(query).rows


def serving_memory(home):
    """The peak of the server and its workers, in MiB, from its start until four clients have had 40 turns."""
    with ExitStack() as stack:
        _, server = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])
        tree, done = psutil.Process(server.pid), threading.Event()

        def watch():
            peak = 0.0
            while not done.wait(0.1):
                peak = max(peak, tree_memory(tree))
            return peak

        with ThreadPoolExecutor(1) as watcher, ThreadPoolExecutor(4) as clients, Lake.open(home) as lake:
            peak = watcher.submit(watch)
            try:
                list(clients.map(use, [lake] * 40, range(40)))
            finally:
                done.set()
            return peak.result(), tree_memory(tree), len(tree.children())


def main(sizes):
    missed, first = False, None
    for tables in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch, "home")
            ours = apart(build, home, tables)
            disk = megabytes(home)
            quads, bare = apart(bulk_load, home, Path(scratch))
            bare_disk = megabytes(Path(scratch, "bare"))
            first = first or (tables, ours, disk)
            growth = [
                figure / tables / (small / first[0]) for figure, small in zip((ours, disk), first[1:], strict=True)
            ]
            is_flat = growth[0] <= (1.3 if tables >= 100_000 else 1.25) and growth[1] <= 1.25
            missed |= ours > MOST_TIMES * bare or not is_flat
            print(
                f"{tables:,} tables, {quads:,} quads: {ours:.1f} s, bulk load {bare:.1f} s; {ours / bare:.2f} times "
                f"({verdict(ours <= MOST_TIMES * bare)}); {disk:,.0f} MB, bare {bare_disk:,.0f} MB; "
                f"a table takes {growth[0]:.2f} times the time and {growth[1]:.2f} times the disk that it does among "
                f"{first[0]:,} ({verdict(is_flat)})",
                flush=True,
            )
            if tables == SERVED:
                peak, end, workers = serving_memory(home)
                missed |= peak > MOST_MEMORY
                print(
                    f"Serving them, with {workers} workers: {peak:,.0f} MiB at the peak, {end:,.0f} MiB at the end "
                    f"({verdict(peak <= MOST_MEMORY)})",
                    flush=True,
                )
    return missed


if __name__ == "__main__":
    sys.exit(main([int(each) for each in sys.argv[1:]] or [2000, 20_000]))
