"""The example stack, with a real database and the real dbt."""

import os
import runpy
import shutil
import subprocess

from tests.conftest import ROOT
from tests.harness import run
from tests.programs import dbt_python


def test_the_report_on_email_runs_from_the_database_to_the_dashboard_and_its_owner(lake, home, tmp_path):
    built = shutil.ignore_patterns("*.duckdb", "target", ".kglake")
    stack = shutil.copytree(ROOT / "examples/stack", tmp_path / "stack", ignore=built)
    runpy.run_path(stack / "make_database.py")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "DBT_"))}
    command = [dbt_python(), "-I", "-m", "dbt.cli.main", "docs", "generate", "--no-version-check"]
    done = subprocess.run(command, cwd=stack / "analytics", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    assert "shop-stack: 6 added." in run(home, "apply", cwd=stack).stdout
    report, models = lake.report("email"), "duckdb://warehouse.main"
    assert {each.ref: each.owners for each in report.fields} == {
        "shop/main/customers#email": ("Shop backend",),
        "landing/signups#address": ("Marketing",),
        f"{models}.customer_value#email": (),
        f"{models}.campaign_customers#contact": (),
    }
    (dashboard,) = report.dashboards
    assert (dashboard.owners, dashboard.path) == (
        ("Growth team",),
        (
            "shop/main/customers#email",
            f"{models}.customer_value#email",
            f"{models}.campaign_customers#contact",
            "exposure://analytics/campaign_returns",
        ),
    )
    assert "landing/signups" in {each.ref for each in lake.lineage(f"{models}.campaign_customers").nodes}

    commits = lake.history()
    assert {step.action for step in lake.apply(stack).steps} == {"keep"} and lake.history() == commits

    (stack / "kglake.yaml").unlink()
    run(home, "init", stack)
    assert (stack / "kglake.yaml").read_text().split("\n#")[1].split("\n", 1)[1].split() == [
        *["name:", "stack", "sources:", "shop:", "duckdb:///shop.duckdb", "warehouse:"],
        *["duckdb:///analytics/warehouse.duckdb", "landing:", "landing"],
        *["sql:", "scripts:", "path:", "-", "shop.sql", "dbt:", "analytics:", "analytics"],
    ]
