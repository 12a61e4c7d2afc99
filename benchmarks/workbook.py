"""Times the scan of one large workbook, beside calamine reading its cells into Python.

Run `python benchmarks/workbook.py`. Times are the least of several rounds, in CPU seconds that include child processes.
"""

from __future__ import annotations

import argparse
import random
import resource
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
from _measuring import verdict
from python_calamine import CalamineWorkbook

from kglake.sources.files.scanner import scan

TARGET = 5


def write_workbook(path: Path, rows: int) -> None:
    rng, book = random.Random(0), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Orders")
    sheet.append(["id", "placed", "amount", "quantity", "city", "paid", "email", "note"])
    for number in range(rows):
        placed = datetime(2020, 1, 1) + timedelta(seconds=rng.randrange(10**8))
        figures = [number, placed, rng.randrange(10**7) / 100, rng.randrange(500)]
        city, email = rng.choice(["Oslo", "Lima", "Perth"]), f"u{rng.randrange(10**6)}@example.org"
        sheet.append([*figures, city, rng.random() > 0.5, email, f"boxed {rng.randrange(999)}"])
    book.save(path)


def cpu_seconds(action) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    start = used()
    action()
    return used() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_workbook(path := Path(folder, "orders.xlsx"), args.rows)
        print(f"{path.stat().st_size / 1e6:.1f} MB, {args.rows:,} rows of 8 columns")

        def bare() -> None:
            rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
            assert len(rows) == args.rows + 1

        def ours() -> None:
            assert scan(str(path)).files[0].tables[0].row_count == args.rows

        rounds = [(cpu_seconds(bare), cpu_seconds(ours)) for _ in range(args.rounds)]
    peer, own = map(min, zip(*rounds, strict=True))
    print(f"calamine {peer:.2f} s, scan {own:.2f} s")
    print(f"{own / peer:.1f} times, with a target of {TARGET}: {verdict(own <= TARGET * peer)}")
    sys.exit(own > TARGET * peer)


if __name__ == "__main__":
    main()
