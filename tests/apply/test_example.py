"""The example stack, with a real database and the real dbt."""

import json
import shutil

import pytest

from tests.assistants.client import assistant_of
from tests.assistants.questions import QUESTIONS, unanswered
from tests.conftest import ROOT
from tests.example_manifest import SHIPPED, build, excerpt
from tests.harness import run


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("built"))


@pytest.fixture
def stack(built, tmp_path):
    return shutil.copytree(built, tmp_path / "stack")


def test_the_example_ships_what_dbt_makes_of_its_models(built):
    assert json.loads(SHIPPED.read_text()) == excerpt(built), "run `python -m tests.example_manifest`"


def test_the_example_replaces_no_file(home, tmp_path):
    (tmp_path / "example").mkdir()
    (tmp_path / "example/kglake.yaml").write_text("name: mine")
    assert "Name a new or empty folder" in run(home, "example", cwd=tmp_path, status=1).stderr
    assert [each.read_text() for each in (tmp_path / "example").iterdir()] == ["name: mine"]


def test_an_assistant_answers_twenty_everyday_questions_briefly(lake, home, stack):
    lake.apply(stack)
    lake.ingest(ROOT / "examples/shop", name="files", tags=ROOT / "examples/shop-tags.csv")
    lake.imports.sql(ROOT / "examples/shop.sql")
    lake.status.deprecate("files/reports/umsatz.csv", successor="sql://mart.cities")
    lake.contracts.check()
    with assistant_of(home) as assistant:
        wrong = unanswered(assistant)
    assert len(QUESTIONS) == 20 and not wrong, "\n\n".join(map("\n".join, wrong.items()))


def test_the_report_on_email_runs_from_the_database_to_the_dashboard_and_its_owner(lake, home, stack):
    assert "shop-stack: 10 added." in run(home, "apply", cwd=stack).stdout
    report, models = lake.report("email"), "duckdb://warehouse.main"
    assert {each.ref: each.owners for each in report.fields} == {
        "shop/main/customers#email": ("Shop backend",),
        "landing/signups#address": ("Marketing",),
        f"{models}.customer_value#email": (),
        f"{models}.campaign_customers#contact": (),
        "exports/mailing.csv#recipient": ("Marketing",),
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
        *["duckdb:///analytics/warehouse.duckdb", "exports:", "exports", "landing:", "landing"],
        *["sql:", "scripts:", "path:", "-", "shop.sql", "dbt:", "analytics:", "analytics"],
        *["glossary:", "glossary.csv:", "glossary.csv"],
    ]
