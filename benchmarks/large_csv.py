"""Times `kglake ingest` of one large CSV and measures its peak memory, beside pyarrow reading the same file.

Run `python benchmarks/large_csv.py`. It fails if the product passes the memory target.
"""

from __future__ import annotations

import argparse
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil

TARGET_MB = 500
ROOT = Path(__file__).resolve().parent.parent
PEER = "import sys, pyarrow.csv as c; c.read_csv(sys.argv[1], parse_options=c.ParseOptions(newlines_in_values=True))"
SCAN = "import sys; from kglake.sources.files.scanner import scan; assert scan(sys.argv[1]).files[0].tables"


def write_csv(path: Path, size: int) -> int:
    """Writes about `size` bytes of mixed types, and returns the number of rows. `id` is different in each."""
    rng = random.Random(0)
    cities = ["Oslo", "Zürich", "São Paulo", "Lagos", "Osaka", "Lima", "Perth", "NA"]
    words = ["late", "early", "boxed", "fragile", "signed, sealed", 'said ""no""', "left at door", "two\nlines"]
    pool = [
        f"{datetime(2020, 1, 1) + timedelta(seconds=rng.randrange(10**8)):%Y-%m-%dT%H:%M:%S},"
        f"{rng.randrange(10**7) / 100},{rng.randrange(500) if rng.random() > 0.05 else ''},{rng.choice(cities)},"
        f"{rng.randrange(10**5):05},{rng.choice(['true', 'false'])},"
        f'"{" ".join(rng.choices(words, k=4))} {rng.randrange(10**6)}"\n'
        for _ in range(200_000)
    ]
    rows = 0
    with path.open("wb") as file:
        file.write(b"id,placed,amount,quantity,city,postcode,paid,note\n")
        while file.tell() < size:
            file.write("".join(f"{i},{rest}" for i, rest in enumerate(rng.choices(pool, k=10_000), rows)).encode())
            rows += 10_000
    return rows


def measure(*arguments: str) -> tuple[float, float]:
    """The seconds that Python takes with these arguments, and the peak megabytes resident in its process tree."""
    start = time.perf_counter()
    process = psutil.Popen([sys.executable, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"python {' '.join(arguments)} failed with status {process.returncode}")
    return time.perf_counter() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="size of the CSV (default: %(default)s)")
    parser.add_argument("--scan-only", action="store_true", help="measure the scanner without the catalog")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.csv")
        rows = write_csv(path, args.megabytes * 10**6)
        print(f"{path.stat().st_size / 1e6:,.0f} MB, {rows:,} rows, {psutil.cpu_count()} cores")
        if args.scan_only:
            name, command = "kglake scan()", ["-c", SCAN, str(path)]
        else:
            name, command = "kglake ingest", ["-m", "kglake", "ingest", str(path), "--home", str(Path(folder, "home"))]
        results = {name: measure(*command), "pyarrow.csv.read_csv": measure("-c", PEER, str(path))}
    for label, (seconds, peak) in results.items():
        print(f"{label:22}{seconds:7.1f} s{peak:8,.0f} MB peak")
    if results[name][1] > TARGET_MB:
        sys.exit(f"{name} passed the target of {TARGET_MB} MB")


if __name__ == "__main__":
    main()
