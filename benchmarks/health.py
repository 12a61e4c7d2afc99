"""How well the watch finds faults, in a simulated year and on real daily series, and what it adds to a scan.

Give `year`, `scanned`, `real` or `cost` to run one part. `real` also takes a CSV file with the columns year, month, day
and births.
"""

import csv
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from unittest import mock

import _simulated_loads
from _measuring import shared_data, verdict
from _simulated_loads import DAY, Judge, Table, days_of, simulate

from kglake import Lake
from kglake.features.health import measurements, scans
from kglake.features.ingest import records

TABLES, SEED = 200, 2
# A file, its column of counts, and its first day.
SERIES = [
    ("fivethirtyeight/births/US_births_1994-2003_CDC_NCHS.csv", "births", "1994-01-01"),
    ("fivethirtyeight/births/US_births_2000-2014_SSA.csv", "births", "2000-01-01"),
    ("rdatasets/HistData/CholeraDeaths1849.csv", "deaths", "1849-01-01"),
    ("rdatasets/Stat2Data/WalkTheDogs.csv", "StepCount", "2012-01-06"),
]
SCANNED_TABLES, DAYS, ROWS, SCANNED_DAYS = 5, 240, 5000, 75
KINDS = {"row_count": "rows", "null_share": "null", "arrival": "late", "schema": "column"}


def year():
    seeded, found, false = simulate(TABLES, SEED)
    share, alarms = found.total() / seeded.total(), false.total() / TABLES
    print(f"A year of {TABLES} tables: " + ", ".join(f"{kind} {found[kind]} of {seeded[kind]}" for kind in seeded))
    print(f"found {share:.1%}, target at least 95%: {verdict(share >= 0.95)}")
    print(f"false alarms per table a year {alarms:.2f} ({dict(false)}), target under 1: {verdict(alarms < 1)}")
    return share >= 0.95 and alarms < 1


def scanned_days(lake, folder, table):
    """Writes and scans each load, of which some lack a column. Gives its faults, and what was judged and was found."""
    judge, lines, loads = Judge(table.kind), [], list(days_of(table, SCANNED_DAYS))
    for number, (fault, at, rows, nulls) in enumerate(loads):
        if fault != "late":
            is_cut = number % 17 == 16 and table.kind != "appended"
            new = [f"{n},{'' if n < nulls else 1}{',ok' * (not is_cut)}\n" for n in range(rows)]
            lines = lines + new if table.kind == "appended" else new
            file = folder / (f"{measurements.moment(at):%Y-%m-%d}.csv" if table.kind == "dated" else "t.csv")
            file.write_text(f"id,amount{',note' * (not is_cut)}\n" + "".join(lines))
            os.utime(file, (at, at))
        now, first = round(at + 0.9 * DAY * (fault == "late"), 3), measurements.moment(loads[0][1])
        with mock.patch.object(measurements, "now", lambda now=now: now):
            with mock.patch.object(scans, "commit_time", lambda *_, first=first: first):
                lake.ingest(folder)
            found = {KINDS[each.metric] for each in lake.findings.ls()}
        if fault == "late":
            yield {"late"}, {"late"} if judge.is_late(now) else set(), found & {"late"}
        else:
            cut = {"column"} if is_cut else set()
            faults = {"rows" if fault in ("shrunk", "swollen") else fault} - {None}
            yield faults | cut, judge.take(at, rows, nulls) | cut, found


def scanned():
    """Whether real files, scans and a store give the findings that `year` counts on."""
    dice, counts = random.Random(SEED), Counter()
    for kind in ("rewritten", "appended", "dated") * 2:
        table = Table(dice)
        table.kind, table.level = kind, dice.uniform(300, 600)
        with (
            tempfile.TemporaryDirectory() as folder,
            Lake.temporary() as lake,
            mock.patch.object(_simulated_loads, "DAYS_A_FAULT", 10),
        ):
            for faults, judged, found in scanned_days(lake, Path(folder), table):
                counts.update(loads=1, faults=len(faults), found=len(faults & found), false=len(found - faults))
                counts.update(columns="column" in faults & found, differing=judged != found)
    print(f"6 tables, scanned for {SCANNED_DAYS} days: {dict(counts)}")
    print(f"loads whose findings differ from the simulation's, target none: {verdict(not counts['differing'])}")
    return not counts["differing"]


def alarms_in(counts, start, kind):
    """The days on which a finding begins."""
    judge, was_odd, days = Judge(kind), False, []
    for number, rows in enumerate(counts):
        is_odd = bool(judge.take(start + number * DAY, rows))
        days += [number] * (is_odd and not was_odd)
        was_odd = is_odd
    return days


def real():
    for name, column, first in SERIES:
        with open(shared_data() / "lake/tables" / name, newline="") as file:
            counts = [int(row[column]) for row in csv.DictReader(file)]
        day = datetime.fromisoformat(first).replace(hour=6, tzinfo=UTC)
        start = day.replace(year=day.year + 400 * (day.year < 1970)).timestamp()  # the calendar repeats in 400 years
        alarms = {kind: len(alarms_in(counts, start, kind)) for kind in ("rewritten", "appended", "dated")}
        tried = range(28, len(counts), 5)
        caught = sum(at in alarms_in([*counts[:at], counts[at] * 2 // 5], start, "rewritten") for at in tried)
        print(f"{Path(name).name}, {len(counts)} days: false alarms {alarms}; ", end="")
        print(f"a day cut to 40% is found on {caught} of {len(tried)} days")
    for name in (each for each in sys.argv[1:] if each.endswith(".csv")):
        days = Counter()
        with open(name, newline="") as file:
            for row in csv.DictReader(file):
                with suppress(ValueError):  # a day that is not known
                    days[datetime(*(int(row[it]) for it in ("year", "month", "day")), 6, tzinfo=UTC)] += int(
                        row["births"]
                    )
        counts, start = [days[each] for each in sorted(days)], min(days).timestamp()
        alarms = {kind: len(alarms_in(counts, start, kind)) for kind in ("rewritten", "appended", "dated")}
        print(f"{Path(name).name}, {len(counts)} days from {min(days):%Y-%m-%d}: false alarms {alarms}")
    return True


def scan(lake, folder, *, is_watched):
    """In CPU seconds, of all threads."""
    with mock.patch.object(records, "watch_scan", records.watch_scan if is_watched else lambda *_: None):
        start = time.process_time()
        lake.ingest(folder, name="lake")
        return time.process_time() - start


def first_scan():
    """Two scans differ by more than the watch takes. So it is timed inside one, plus its share of the commit."""
    seen, watch = {}, records.watch_scan

    def timed_watch(edit, *others):
        start, before = time.process_time(), len(edit.draft.added)
        watch(edit, *others)
        seen.update(own=time.process_time() - start, share=1 - before / len(edit.draft.added), end=time.process_time())

    with Lake.temporary() as lake, mock.patch.object(records, "watch_scan", timed_watch):
        lake.ingest(shared_data() / "lake/tables/fivethirtyeight/births", name="births")  # so that it is not empty
        whole = scan(lake, shared_data() / "lake/tables", is_watched=True)
        spent = seen["own"] + seen["share"] * (time.process_time() - seen["end"])
    return spent / (whole - spent)


def cost():
    added = first_scan()
    print(f"first scan of the real lake: watching adds {added:.1%}, target at most 5%: {verdict(added <= 0.05)}")
    dice, began, seconds = random.Random(0), time.time(), {True: [], False: []}
    lines = [
        f"{n},c{dice.randrange(900)},2025-03-{1 + n % 28:02},{dice.random() * 90:.2f},{dice.randrange(9)},"
        f"{dice.choice(['web', 'shop'])},{dice.choice(['', 'a', 'b', 'c'])},{dice.choice(['', 1, 2, 3, 4])}\n"
        for n in range(2 * ROWS)
    ]
    with tempfile.TemporaryDirectory() as folder, Lake.temporary() as watched, Lake.temporary() as plain:
        for day in range(DAYS):
            for table in range(SCANNED_TABLES):
                rows = dice.sample(lines, round(dice.gauss(ROWS, ROWS / 30)))
                Path(folder, f"t{table}.csv").write_text(
                    "id,who,day,amount,items,channel,coupon,stars\n" + "".join(rows)
                )
            with mock.patch.object(measurements, "now", lambda day=day: began + day * DAY):
                for is_watched in (day % 2 == 0, day % 2 == 1):
                    seconds[is_watched].append(scan(watched if is_watched else plain, folder, is_watched=is_watched))
    ratios = [ours / peer for ours, peer in zip(seconds[True], seconds[False], strict=True)]
    daily, growth = median(ratios[70:]) - 1, median(seconds[True][-40:]) / median(seconds[True][70:110])
    print(
        f"a daily scan of {SCANNED_TABLES} changed files of {ROWS:,} rows takes {1000 * median(seconds[False]):.0f} ms"
    )
    print(f"watching adds {daily:.1%}, target at most 5%: {verdict(daily <= 0.05)}")
    print(f"the last 40 days cost {growth:.2f} times days 71 to 110, target at most 1.2: {verdict(growth <= 1.2)}")
    print(f"those cost {median(seconds[True][70:110]) / median(seconds[True][5:25]):.2f} times days 6 to 25")
    return added <= 0.05 and daily <= 0.05 and growth <= 1.2


if __name__ == "__main__":
    parts = [each for each in (year, scanned, real, cost) if each.__name__ in sys.argv[1:] or not sys.argv[1:]]
    sys.exit(not all([each() for each in parts]))  # noqa: C419  (every part runs)
