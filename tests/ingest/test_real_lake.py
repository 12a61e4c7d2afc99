"""The main job, on the real tables."""

import csv
import json
from fnmatch import fnmatch

from tests.harness import run

# Seven of the 797 files are the dated parts of these tables.
DATED = {
    "fivethirtyeight/gop-delegate-benchmarks-2024/previous-targets": "*/previous-targets/*",
    "fivethirtyeight/potential-candidates/{date}_events.csv": "*/potential-candidates/*/events.csv",
    "fivethirtyeight/womens-world-cup-predictions/wwc-forecast-{date}.csv": "*/wwc-forecast-*",
}


def test_all_real_tables_are_cataloged_with_their_fields_and_tags(home, lake, shared_data):
    tables, tags = shared_data / "lake/tables", shared_data / "lake/tags.csv"
    command = ("ingest", tables, "--name", "lake", "--tags", tags, "--json")
    report = json.loads(run(home, *command).stdout)
    assert (report["tables"], report["annotated"], report["errors"]) == (793, 797, [])
    with tags.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row["path"] = next((table for table, parts in DATED.items() if fnmatch(row["path"], parts)), row["path"])
    found = lake.query("SELECT ?path ?tag { ?t a kgl:Table ; kgl:path ?path ; kgl:tag/skos:prefLabel ?tag }")
    assert set(found.rows) == {(f"lake/{row['path']}", tag.strip()) for row in rows for tag in row["tags"].split("|")}
    listed = lake.query(name="tables")
    assert len(listed) == 793 and all(row["fields"] and row["rows"] for row in listed)
    assert {row["path"] for row in listed if not row["title"]} == {f"lake/{each}" for each in DATED}
    assert json.loads(run(home, *command).stdout)["commit"] is None
    assert len(lake.history()) == 1
