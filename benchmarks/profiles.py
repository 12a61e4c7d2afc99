"""`kglake ingest` of a large CSV, and of the same rows as Parquet, beside DuckDB's SUMMARIZE.

Run `python benchmarks/profiles.py [MEGABYTES]`. It fails if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

import duckdb
from _measuring import KGLAKE, cost, verdict
from large_csv import write_csv

TARGET = 1.25
PEER = "import sys, duckdb; duckdb.execute(f'SUMMARIZE FROM {sys.argv[1]!r}').fetchall()"


def main(megabytes=200):
    met = True
    with tempfile.TemporaryDirectory() as folder:
        text, parquet = Path(folder, "orders.csv"), Path(folder, "orders.parquet")
        print(f"{write_csv(text, megabytes * 10**6):,} rows")
        duckdb.read_csv(str(text)).write_parquet(str(parquet))
        for path in (text, parquet):
            seconds, peak = cost(*KGLAKE, "ingest", path, "--home", Path(folder, path.suffix[1:]))
            their_seconds, their_peak = cost(sys.executable, "-c", PEER, path)
            times = seconds / their_seconds
            print(
                f"{path.name}: {seconds:.1f} s and {peak:.0f} MB; DuckDB {their_seconds:.1f} s and {their_peak:.0f} MB"
            )
            print(f"  {times:.2f} times (target {TARGET}: {verdict(times <= TARGET)})")
            met &= times <= TARGET
    return met


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
