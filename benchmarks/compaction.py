"""Compacts a table of four times the memory cap, beside DuckDB under the same limit.

Usage: compaction.py [CAP_MB] [parquet|csv]
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pyarrow as pa
from _measuring import KGLAKE, call, tree_memory, verdict
from pyarrow import csv, parquet

CAP = int(sys.argv[1]) if sys.argv[1:] else 256
FORM = sys.argv[2] if sys.argv[2:] else "parquet"
BATCH = 50_000
random = np.random.default_rng(0)


def rows(ids):
    columns = {"id": ids, **{f"n{at}": random.integers(1 << 62, size=len(ids)) for at in range(12)}}
    letters = random.integers(97, 123, size=(len(ids), 96), dtype=np.uint8)
    return pa.table({**columns, "note": pa.array(letters.view("S96").ravel()).cast(pa.string())})


def write(path, batches):
    first = rows(next(batches))
    with (parquet.ParquetWriter if FORM == "parquet" else csv.CSVWriter)(path, first.schema) as writer:
        writer.write_table(first)
        for ids in batches:
            writer.write_table(rows(ids))


def measured(*command):
    """The CPU seconds of a command with its workers, and the peak memory in MiB of itself and of its workers."""
    process, seconds, peaks = psutil.Popen(list(map(str, command))), {}, [0.0, 0.0]
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    while waiter.is_alive():
        try:
            seconds |= {each.pid: sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True))}
            own = process.memory_info().rss / 2**20
            peaks = [max(peaks[0], own), max(peaks[1], tree_memory(process) - own)]
        except psutil.Error:
            pass
        time.sleep(0.1)
    assert process.returncode == 0
    return sum(seconds.values()), *peaks


with tempfile.TemporaryDirectory() as folder:
    table, count = Path(folder, "lake/orders"), 0
    table.mkdir(parents=True)
    snapshot = table / f"snapshot-2024-01-01.{FORM}"

    def until_large():
        global count
        while not snapshot.exists() or snapshot.stat().st_size < 4 * CAP * 2**20:
            count += BATCH
            yield np.arange(count - BATCH, count)

    write(snapshot, until_large())
    changed = random.integers(count * 11 // 10, size=count // 10)
    write(table / f"increment-2024-01-02.{FORM}", iter(np.array_split(changed, 1 + len(changed) // BATCH)))
    size = sum(each.stat().st_size for each in table.iterdir()) / 2**20
    os.environ["KGLAKE_QUERY_MEMORY_MB"] = str(CAP)
    kglake = [*KGLAKE, "--home", Path(folder, "home")]
    scan, _, _ = measured(*kglake, "ingest", table.parent)

    before = time.process_time()
    peer = duckdb.connect(config={"memory_limit": f"{CAP}MiB", "threads": 1, "temp_directory": f"{folder}/duckdb"})
    increments = f"(FROM '{table}/increment*.{FORM}' QUALIFY row_number() OVER (PARTITION BY id) = 1)"
    merge = f"(FROM '{snapshot}' ANTI JOIN {increments} USING (id)) UNION ALL {increments}"
    try:
        peer.execute(f"COPY ({merge}) TO '{folder}/peer.parquet' (COMPRESSION zstd)")
        theirs = f"{time.process_time() - before:.0f} CPU s, in no order"
    except duckdb.OutOfMemoryException:
        theirs = "out of memory"

    ours, own, worker = measured(*kglake, "compact", "lake/orders", "--key", "id")
    written = parquet.read_metadata(next(table.glob("snapshot-20240102*"))).num_rows
    assert written == count + len(set(changed[changed >= count].tolist()))
    print(f"{size:,.0f} MiB of {FORM}, {count:,} rows and a tenth as many changes, under a cap of {CAP} MiB")
    print(f"compact: {ours:.0f} CPU s, of which scanning the result takes about {scan:.0f}. DuckDB: {theirs}")
    print(f"Peak memory: {worker:.0f} MiB in the worker, {own:.0f} MiB in the caller: {verdict(worker <= CAP)}")
    call(*kglake, "check")
sys.exit(worker > CAP)
