"""A dbt-duckdb project that the real dbt builds, from its first import to a pull request that breaks a dashboard."""

import json
import os
import shutil
import subprocess
from dataclasses import astuple
from datetime import date
from pathlib import Path

import pytest

from kglake import Lake
from tests.harness import run
from tests.programs import dbt_python

HERE = Path(__file__).parent
DASHBOARD, MAIN = "exposure://library/overdue", "duckdb://library.main"
EDGES = "SELECT * { VALUES ?p { kgl:derivedFrom kgl:copiedFrom kgl:influencedBy kgl:effectiveTag } ?s ?p ?o }"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dbt")
    project = shutil.copytree(HERE / "dbt_project", folder / "library")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "DBT_"))}
    environment |= {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [dbt_python(), "-I", HERE / "dbt_runs.py"]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


def scan(lake, built):
    for name in ("landing", "export", "seeds"):
        lake.ingest(built / "library" / name)


def edges(lake):
    return {tuple(map(str, row)) for row in lake.query(EDGES).rows}


def downstream(lake, ref):
    return {each.ref: each.owners for each in lake.impact(ref)}


def test_a_test_a_partial_run_and_a_parse_leave_the_lineage_unchanged(lake, built):
    scan(lake, built)
    assert lake.imports.dbt(built / "generated", strict=True).exposures == 1
    before = edges(lake)
    reached = downstream(lake, "landing/members.csv#email")
    assert reached[DASHBOARD] == ("Circulation",)
    assert reached[f"{MAIN}.reminders_v1#email"] == ("Front desk", "desk")
    assert {"export/mailing.csv#address", f"{MAIN}.letters#last_address", f"{MAIN}.member_history#email"} < set(reached)
    assert lake.show(DASHBOARD).effective_tags == ("pii",)
    assert "export/mailing.csv#owed" in downstream(lake, "seeds/loans.csv#fine")
    assert f"{MAIN}.member_history#dbt_scd_id" in downstream(lake, "landing/members.csv#id")

    for name, kept in (("tested", 7), ("selected", 6)):
        report = lake.imports.dbt(built / name, strict=True, fail_on_breaking=True)
        assert (report.kept, report.changes) == (kept, ())
        assert edges(lake) == before
        assert lake.imports.dbt(built / name).commit is None
    (problem,) = lake.imports.dbt(built / "parsed").problems
    assert problem.place == "model.library.reminders.v2" and "may have changed" in problem.reason
    assert edges(lake) == before


def test_files_that_are_scanned_later_take_over_the_lineage(lake, built):
    lake.imports.dbt(built / "generated")
    scan(lake, built)
    assert {"export/mailing.csv#address", DASHBOARD} < set(downstream(lake, "landing/members.csv#email"))
    assert lake.show(f"{MAIN}.mailing").ref == "export/mailing.csv"
    assert lake.imports.dbt(built / "tested").problems == ()
    assert f"{MAIN}.letters#last_address" in downstream(lake, "export/mailing.csv#address")


def test_results_types_owners_and_dates(lake, built):
    def results(ref):
        return {each.metric: (each.status, each.value) for each in lake.show(ref).checks}

    scan(lake, built)
    lake.imports.dbt(built / "generated")  # whose run_results.json calls each test a success, for compiling it
    assert results(f"{MAIN}.loans") == {"not_null": ("not run", None), "relationships": ("not run", None)}
    lake.imports.dbt(built / "tested")
    lake.imports.dbt(built / "selected")
    assert results(f"{MAIN}.loans") == {"not_null": ("failed", 1), "relationships": ("passed", 0)}
    assert results(f"{MAIN}.loans#title") == {"not_null": ("failed", 1)}
    assert results(f"{MAIN}.members") == {"build": ("passed", None), "unique": ("passed", 0)}
    assert results(f"{MAIN}.reminders_v2") == {"sql": ("warned", 1)}
    assert results("landing/members.csv")["freshness"][0] == "failed"
    members = lake.show(f"{MAIN}.members")
    assert members.owners == ("Records",)
    assert [(each.native_type, each.data_type) for each in members.fields[:2]] == [
        ("BIGINT", "integer"),
        ("VARCHAR", "string"),
    ]
    assert astuple(lake.show(f"{MAIN}.reminders_v1").status)[1:3] == ("deprecated", date(2099, 6, 30))


def test_a_renamed_column_fails_the_gate_and_names_the_dashboard(home, built):
    with Lake.open(home) as lake:
        scan(lake, built)
        lake.imports.dbt(built / "generated")
        commits = len(lake.history())
    gate = ("--dry-run", "--fail-on-breaking")
    assert run(home, "import", "dbt", built / "selected", *gate, "--strict").returncode == 0
    failed = run(home, "import", "dbt", built / "renamed", *gate, status=1)
    assert f"{MAIN}.reminders_v2#email is renamed to contact" in failed.stdout
    assert f"Breaks the dashboard {DASHBOARD} (Overdue loans), owned by Circulation" in failed.stdout
    assert "Breaks the table export/mailing.csv (model.library.mailing)" in failed.stdout
    assert f"Then affects the table {MAIN}.letters" in failed.stdout
    assert f"{MAIN}.reminders_v2#contact gets pii" in failed.stdout
    assert "triple" not in failed.stdout + failed.stderr
    (change,) = json.loads(run(home, "import", "dbt", built / "renamed", *gate, "--json", status=1).stdout)["changes"]
    assert (change["change"], change["old"], change["new"]) == ("renamed", "email", "contact")
    with Lake.open(home) as lake:
        assert len(lake.history()) == commits
