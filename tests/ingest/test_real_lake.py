"""The main job, on the real tables."""

import csv
import json

from tests.harness import run

# Three of the 797 files are the dated parts of one table.
DATED = "fivethirtyeight/gop-delegate-benchmarks-2024/previous-targets"


def test_all_real_tables_are_cataloged_with_their_fields_and_tags(home, lake, shared_data):
    tables, tags = shared_data / "lake/tables", shared_data / "lake/tags.csv"
    command = ("ingest", tables, "--name", "lake", "--tags", tags, "--json")
    report = json.loads(run(home, *command).stdout)
    assert (report["tables"], report["annotated"], report["errors"]) == (795, 797, [])
    with tags.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row["path"] = DATED if row["path"].startswith(DATED) else row["path"]
    found = lake.query("SELECT ?path ?tag { ?t a kgl:Table ; kgl:path ?path ; kgl:tag/skos:prefLabel ?tag }")
    assert set(found.rows) == {(f"lake/{row['path']}", tag.strip()) for row in rows for tag in row["tags"].split("|")}
    listed = lake.query(name="tables")
    assert len(listed) == 795 and all(row["fields"] and row["rows"] for row in listed)
    assert [row["path"] for row in listed if not row["title"]] == [f"lake/{DATED}"]
    assert json.loads(run(home, *command).stdout)["commit"] is None
    assert len(lake.history()) == 1
