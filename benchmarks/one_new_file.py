"""Adds one file to a partitioned table, beside the first scan, and opens the table's page beside a small table's.

Usage: one_new_file.py [FILES]
"""

import resource
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pyarrow as pa
from _measuring import KGLAKE, call, start, verdict
from pyarrow import parquet

FILES = int(sys.argv[1]) if sys.argv[1:] else 20_000
SMALL = 200


def write(table, numbers):
    """Ten files to an hour."""
    for n in numbers:
        (folder := table / f"day={n // 240}/hour={n // 10 % 24}").mkdir(parents=True, exist_ok=True)
        ids = range(n * 20, n * 20 + 20)
        columns = {"id": ids, "kind": [f"k{each % 5}" for each in ids], "v": [each % 20 / 2 for each in ids]}
        parquet.write_table(pa.table(columns), folder / f"part-{n}.parquet")


def cpu_of(*command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    call(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def page(connection, server, ref):
    """The server's CPU milliseconds, and the page's size."""
    before = sum(psutil.Process(server.pid).cpu_times()[:2])
    connection.request("GET", f"/resource?ref={ref}", headers={"Accept": "text/html"})
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return 1000 * (sum(psutil.Process(server.pid).cpu_times()[:2]) - before), len(body)


with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
    folder = Path(temporary)
    kglake = [*KGLAKE, "--home", folder / "home"]
    write(folder / "large/events", range(FILES))
    write(folder / "small/events", range(SMALL))
    first, later = cpu_of(*kglake, "ingest", folder / "large"), []
    for n in range(FILES, FILES + 3):
        write(folder / "large/events", [n])
        later.append(cpu_of(*kglake, "ingest", folder / "large"))
    share = first / statistics.median(later)
    print(f"First scan of {FILES:,} files: {first:.1f} CPU s")
    print(f"One new file, three times: {', '.join(f'{each:.1f}' for each in later)} CPU s")
    print(f"The median is 1/{share:.0f} of the first scan, against 1/20: {verdict(share >= 20)}")

    call(*kglake, "ingest", folder / "small")
    connection, server = start(stack, [*kglake, "serve", "--port", "{}"])
    for _ in range(3):
        page(connection, server, "small/events")
    for name, files in (("small", SMALL), ("large", FILES)):
        times, sizes = zip(*(page(connection, server, f"{name}/events") for _ in range(21)), strict=True)
        usual = statistics.mean(times[1:])
        print(f"The page of {files:,} files: {sizes[0]:,} bytes; {times[0]:.0f} CPU ms at first, then {usual:.0f}")
sys.exit(share < 20)
