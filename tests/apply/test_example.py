"""The example stack, with a real database and the real dbt."""

import os
import runpy
import shutil
import subprocess

import pytest

from tests.assistants.client import assistant_of
from tests.assistants.questions import QUESTIONS, unanswered
from tests.conftest import ROOT
from tests.harness import run
from tests.programs import dbt_python


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    outputs = shutil.ignore_patterns("*.duckdb", "target", ".kglake")
    stack = shutil.copytree(ROOT / "examples/stack", tmp_path_factory.mktemp("built") / "stack", ignore=outputs)
    runpy.run_path(stack / "make_database.py")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "DBT_"))}
    command = [dbt_python(), "-I", "-m", "dbt.cli.main", "docs", "generate", "--no-version-check"]
    done = subprocess.run(command, cwd=stack / "analytics", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return stack


@pytest.fixture
def stack(built, tmp_path):
    return shutil.copytree(built, tmp_path / "stack")


def test_an_assistant_answers_twenty_everyday_questions_briefly(lake, home, stack):
    lake.apply(stack)
    lake.ingest(ROOT / "examples/shop", name="files", tags=ROOT / "examples/shop-tags.csv")
    lake.imports.sql(ROOT / "examples/shop.sql")
    lake.status.deprecate("files/reports/umsatz.csv", successor="sql://mart.cities")
    lake.contracts.set("landing/signups", lake.contracts.draft("landing/signups"))
    (stack / "landing/signups/2024-03-02.csv").write_text("address,campaign\n,spring\n")
    lake.contracts.check()
    with assistant_of(home) as assistant:
        wrong = unanswered(assistant)
    assert len(QUESTIONS) == 20 and not wrong, "\n\n".join(map("\n".join, wrong.items()))


def test_the_report_on_email_runs_from_the_database_to_the_dashboard_and_its_owner(lake, home, stack):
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
