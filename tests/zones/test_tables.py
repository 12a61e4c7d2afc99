"""A table's snapshots, increments and partitions, and the signs of a swamp."""

import json
from datetime import UTC, date, datetime

import pytest

from kglake import InvalidInputError, Lake
from kglake.sources.files.loads import load_of
from kglake.sources.files.partitions import table_of
from tests.harness import Folder, run

ROWS = "id,v\n1,2\n"
TOP = "crm-dev"


@pytest.mark.parametrize(
    ("below", "kind", "time", "is_grouped"),
    [
        ("snapshot-20250131T093000Z.csv", "snapshot", "2025-01-31T09:30", True),
        ("full_20250131-0002.csv.gz", "snapshot", "2025-01-31", True),
        ("orders_delta_20250131_0930.csv", "increment", "2025-01-31T09:30", True),
        ("increment=2025-01-31T09%3A30%3A00%2B01%3A00/part-0000.csv", "increment", "2025-01-31T08:30", True),
        ("snapshots/2025-01-31/region=eu/0.parquet", "snapshot", "2025-01-31", True),
        ("Incremental/dt=2025-01-31/orders.json", "increment", "2025-01-31", True),
        ("cdc/2025/01/31/data.csv", "increment", "2025-01-31", True),
        ("cdc/20250131-093000123.csv", "increment", "2025-01-31T09:30:00.123", True),
        ("cdc/2025/01/31/20250131-093000123.csv", "increment", "2025-01-31T09:30:00.123", True),
        ("cdc/2025/01/31/orders_20250131_0001.csv", "increment", "2025-01-31", True),
        ("cdc/dt=2025-01-31/hour=09/part-0.csv", "increment", "2025-01-31T09:00", True),
        ("20250131-093000123.csv", "increment", "2025-01-31T09:30:00.123", True),
        ("2025/01/31/09/20250131-093000123.parquet", "increment", "2025-01-31T09:30:00.123", True),
        ("LOAD0000000A.csv", None, None, True),
        ("delta_2025013109.csv", "increment", "2025-01-31T09:00", True),
        ("full_202501310930.csv", "snapshot", "2025-01-31T09:30", True),
        ("full_2025-01-31 09:30+01.csv", "snapshot", "2025-01-31T08:30", True),
        ("delta_2025-01-31T09:30:00-0500.csv", "increment", "2025-01-31T14:30", True),
        ("delta_20250131T093000-0500.csv", "increment", "2025-01-31T09:30", True),
        ("cdc/2025-01-31/20250131T093000Z.csv", "increment", "2025-01-31T09:30", True),
        ("full_load/2025-01-31/part-0.csv", "snapshot", "2025-01-31", True),
        ("load_type=full/dt=2025-01-31/part-0.csv", "snapshot", "2025-01-31", True),
        ("plan=full/dt=2025-01-31/part-0.csv", None, None, True),
        ("region=eu/full/2025-01.csv", "snapshot", "2025-01-01", True),
        ("full/2025-01-31/customers.csv", "snapshot", "2025-01-31", False),
        ("customers_full_20250131.csv", "snapshot", "2025-01-31", False),
        ("changes/2025-01-31.txt", "increment", "2025-01-31", False),
        ("snapshot-20250231.csv", None, None, False),
        ("careful-20250131.csv", None, None, False),
    ],
)
def test_a_path_dates_a_load_and_is_grouped_only_if_it_names_no_other_table(below, kind, time, is_grouped):
    load = load_of(below.split("/"))
    assert (load and (load.kind, load.time)) == (kind and (kind, datetime.fromisoformat(time).replace(tzinfo=UTC)))
    assert table_of(f"raw/orders/{below}") == ("raw/orders" if is_grouped else None)


@pytest.fixture(scope="module")
def swamp(tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("swamp") / TOP)
    paths = [f"raw/accounts/snapshots/2025-01-{day:02}.csv" for day in (1, 4)]
    paths += [f"raw/accounts/increments/2025-01-{day:02}.csv" for day in (2, 4, 5, 6, 7, 10)]
    paths += [f"raw/events/month={month}/region={it}/0.csv" for month in (2, 9, 10) for it in ("eu", "us")]
    paths += [f"raw/weekdays/increment-202501{day:02}.csv" for day in (2, 3, 6, 7, 8, 9, 10, 13)]
    paths += ["raw/shops/k=a/full-20250101.csv", "raw/shops/k=a/full-20250103.csv", "raw/shops/k=b/full-20250102.csv"]
    paths += ["raw/odd/day=1/0.csv", "raw/odd/day=2/0.csv", "raw/odd/dya=3/0.csv", "raw/odd/day4/0.csv"]
    paths += [
        "README.md",
        "raw/events/_SUCCESS",
        "raw/events/notes.md",
        "raw/todo.txt",
        "loose.csv",
        "curted/t.csv",
        "curted/u.csv",
    ]
    for path in paths:
        files.write(path, ROWS)
    files.write("raw/events/month=10/region=us/0.csv", "id,w\n1,2\n")
    files.write("curated/big.csv", "id\n" + "1\n" * 600)
    for number, rows in enumerate((ROWS, ROWS, "id,v\n1,word\n")):
        files.write(f"curated/typed/day={number}/0.csv", rows)
        files.write(f"curated/plain/{'abc'[number]}.csv", rows)
    with Lake.open(files.path.parent / "home") as lake:
        lake.layout.add("bucket-per-source")
        lake.ingest(files.path)
        yield lake


def below(files):
    return [each.path.split("/", 3)[3].removesuffix(".csv") for each in files]


def test_a_folder_of_loads_is_one_table_whose_files_are_listed_as_of_a_time(swamp):
    table, files = f"{TOP}/raw/accounts", swamp.layout.files
    assert (swamp.show(table).kinds, [each.name for each in swamp.show(table).fields]) == (("table",), ["id", "v"])
    assert below(files(table, as_of=date(2024, 1, 1))) == []
    assert below(files(table, as_of=date(2025, 1, 3))) == ["snapshots/2025-01-01", "increments/2025-01-02"]
    assert below(files(table, as_of=date(2025, 1, 5))) == ["snapshots/2025-01-04", "increments/2025-01-05"]
    assert [each.is_current for each in swamp.layout.show(table).snapshots] == [False, True]
    assert below(files(f"{TOP}/raw/shops")) == ["k=b/full-20250102", "k=a/full-20250103"]


def test_partitions_are_compared_by_their_type(swamp):
    def found(*where):
        return sorted("".join(each.partition.values()) for each in swamp.layout.files(f"{TOP}/raw/events", where=where))

    assert found("month>=9", "region!=us") == ["10eu", "9eu"]
    assert found("month=02", "month=10", "region>f") == ["10us", "2us"]
    assert found("month>2", "month<9") == []
    for where, message in [("month>May", "with a number"), ("day=1", "keys are: month, region"), ("month", "KEY=")]:
        with pytest.raises(InvalidInputError, match=message):
            found(where)


def test_check_reports_each_sign_of_a_swamp_once_and_nothing_else(swamp):
    found = swamp.layout.check(tiny_count=8, large_size=1000)
    assert [(each.path.removeprefix(f"{TOP}/"), each.kind) for each in found] == [
        ("curated/big.csv", "unpartitioned"),
        ("curated/plain/c.csv", "schema-drift"),
        ("curated/typed", "schema-drift"),
        ("curted", "misnamed-folder"),
        ("loose.csv", "stray-file"),
        ("raw/accounts", "increment-gap"),
        ("raw/events", "schema-drift"),
        ("raw/events/notes.md", "stray-file"),
        ("raw/odd/day4", "misnamed-folder"),
        ("raw/odd/dya=3", "misnamed-folder"),
        ("raw/todo.txt", "stray-file"),
        ("raw/weekdays", "tiny-files"),
    ]
    assert "day=2/0.csv" in found[2].message
    assert "--alias curted=curated" in found[3].next_step
    assert found[5].message == "2 increments missing between 2025-01-07 00:00 and 2025-01-10 00:00 UTC."
    assert swamp.layout.check(f"{TOP}/raw/events", limit=1) == (found[6],)


def test_the_shell_lists_files_and_fails_a_strict_check(swamp):
    listed = run(swamp.home, "layout", "files", f"{TOP}/raw/accounts", "--as-of", "2025-01-01", "--json").stdout
    assert [each["time"] for each in json.loads(listed)] == ["2025-01-01T00:00:00Z"]
    checked = run(swamp.home, "layout", "check", "--fail-if-any", "--limit", "1", status=1)
    assert ("(schema-drift)" in checked.stdout, "There are more" in checked.stderr) == (True, True)


def test_a_dry_run_of_a_placed_upload_refuses_a_missing_file(swamp, tmp_path):
    where = "--zone", "raw", "--source", "new", "--environment", "dev", "--table", "t", "--dry-run"
    assert "There is no file" in run(swamp.home, "layout", "upload", tmp_path / "a.csv", *where, status=1).stderr
    (tmp_path / "a.csv").write_text("id\n1\n")
    said = run(swamp.home, "layout", "upload", tmp_path / "a.csv", *where).stdout
    assert "would go to new-dev/raw/t/a.csv" in said
