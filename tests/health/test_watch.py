"""Tables are watched through real scans, uploads and runs."""

import json
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from kglake import InvalidInputError, NotFoundError
from kglake.features.health import lateness, measurements
from kglake.kernel.service import Service
from kglake.settings import Settings
from tests.harness import Folder, column, holds, run, wait_for
from tests.health.loads import DAY, dataset, event, found, land, make_warehouse, orders, send, states

ORDERS = "lake/orders.csv"
DOWNSTREAM = dict.fromkeys(["db://w/staged", "db://w/totals", "dashboard://sales"], "at risk")


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "files")


@pytest.fixture
def load(lake, files):
    def load(content, days_ago=0, name="orders.csv"):
        land(files, name, content, days_ago)
        return lake.ingest(files.path, name="lake")

    return load


def later(monkeypatch, days):
    monkeypatch.setattr(measurements, "now", lambda: round(time.time() + days * DAY, 3))


def test_a_bad_file_puts_a_dashboard_at_risk_until_it_is_mended(lake, load, home, files):
    for days_ago, rows in enumerate([30, 31, 29, 30, 32, 30, 31, 30], -8):
        assert not load(orders(rows), -days_ago).warnings
    make_warehouse(lake)
    assert lake.health().state == "healthy"
    assert lake.ingest(files.path, name="lake").commit is None

    (warning,) = load(orders(1)).warnings
    assert warning.startswith(f"{ORDERS} is shrunk: expected 17 to ") and warning.endswith("and saw 1 row.")
    assert states(lake) == {ORDERS: "failing", "db://w/notes": "at risk"} | DOWNSTREAM
    (cause,) = (health := lake.health("dashboard://sales")).causes
    assert (health.state, cause.ref, cause.seen, cause.caused_by) == ("at risk", ORDERS, "1 row", ())
    assert cause.since == lake.history()[0].time
    assert health.paths[cause.id] == (ORDERS, "db://w/staged", "db://w/totals", "dashboard://sales")
    proof = lake.explain("dashboard://sales", "kgl:atRiskFrom", f"urn:kglake:check:{cause.id}")
    assert [each.rule for each in proof.steps if each.rule] == ["risk-lineage"] * 3 + ["failed-check"]
    assert {hit.ref: hit.health for hit in lake.search("totals kind:table").hits} == {"db://w/totals": "at risk"}
    output = run(home, "health", "dashboard://sales", "--fail-if-any", status=1).stdout
    assert f"Root cause: {ORDERS}: shrunk" in output and "db://w/staged -> db://w/totals" in output
    rows = "SELECT ?n { GRAPH <urn:kglake:measurements> { ?m dqv:isMeasurementOf <urn:kglake:metric:row_count> ; "
    assert column(lake, rows + "a dqv:QualityMeasurement ; dqv:value ?n } }") == [1, 29, 30, 30, 30, 30, 31, 31, 32]

    load(orders(31))
    assert lake.health().state == "healthy" and not holds(lake, "?s kgl:atRiskFrom|kgl:failsCheck ?o")
    load(orders(31, nulls=20))
    assert found(lake) == {(f"{ORDERS}#amount", "suddenly null")}
    assert states(lake) == {ORDERS: "failing"} | DOWNSTREAM, "the notes do not come from the amounts"
    load(orders(400))
    assert found(lake) == {(ORDERS, "swollen")}

    lake.findings.acknowledge(ORDERS, note="asked the vendor")
    load(orders(401))
    assert [(it.state, it.handled_by, it.note) for it in lake.findings.ls()] == [
        ("acknowledged", "ada", "asked the vendor")
    ]
    assert lake.health("db://w/totals").state == "at risk"
    lake.findings.accept(lake.findings.ls()[0].id[:8])
    load(orders(402))
    assert lake.health().state == "healthy"
    assert lake.check().problems == ()
    lake.forget("lake")
    assert not holds(
        lake, "GRAPH <urn:kglake:measurements> { ?s ?p ?o FILTER(CONTAINS(CONCAT(STR(?s), STR(?o)), 'orders')) }"
    )


def test_little_history_raises_nothing_but_a_table_that_has_stood_for_a_week_has_enough(lake, load, monkeypatch):
    load(orders(30), 2)
    load(orders(1, nulls=1), 1)
    load(orders(3000))
    assert (health := lake.health(ORDERS)).state == "healthy" and "too few loads" in health.notes[0]
    later(monkeypatch, 8)
    load(orders(1))
    assert found(lake) == {(ORDERS, "shrunk")}


def test_breaking_changes_end_when_they_are_undone(lake, load, files, monkeypatch):
    load(orders(9, columns=("id", "amount")))
    load(orders(9, amount="2"))
    assert not found(lake), "a new column, and numbers that happen to be whole"
    make_warehouse(lake)
    load(orders(9, columns=("id", "note")))
    (finding,) = lake.findings.ls()
    assert (finding.ref, finding.expected, finding.seen) == (
        f"{ORDERS}#amount",
        "a column of type integer",
        "no such column",
    )
    assert states(lake) == {ORDERS: "failing"} | DOWNSTREAM
    load(orders(9, amount="lots"))
    assert [each.seen for each in lake.findings.ls()] == ["one of type string"]

    lake.findings.mute(ORDERS, until=datetime.now(UTC) + timedelta(days=1))
    load(orders(9))
    load(orders(9, amount="lots"))
    assert (lake.health().state, lake.health().notes) == ("healthy", ("Muted, and not counted: 1 finding.",))
    later(monkeypatch, 2)
    assert states(lake) == {ORDERS: "failing"} | DOWNSTREAM
    load(orders(9))
    with pytest.raises(NotFoundError, match="no finding"):
        lake.findings.acknowledge(ORDERS)

    for damaged in ("", b"\x00\x01\x02" * 50):
        load(damaged)
        assert lake.health("db://w/totals").state == "at risk", damaged
        load(orders(9))
        assert not found(lake)
    files.remove("orders.csv")
    load(orders(2), name="other.csv")
    assert [each.seen for each in lake.health("db://w/totals").causes] == ["that it is gone"]
    load(orders(9))
    assert lake.health().state == "healthy"


def test_lateness_is_noticed_without_a_commit_and_ends_with_the_next_load(lake, load, files, monkeypatch, tmp_path):
    for days_ago in range(9, -1, -1):
        load(orders(30), days_ago)
    make_warehouse(lake)
    later(monkeypatch, 1.2)
    assert lake.health().state == "healthy"
    later(monkeypatch, 1.8)
    (config := tmp_path / "kglake.yaml").write_text("name: test\nhealth: {fail_if_any: true}\n")
    assert "1 table failing, 4 at risk" in str(lake.apply(config).steps)
    assert holds(lake, "?table kgl:failsCheck/dqv:isMeasurementOf <urn:kglake:metric:arrival>")
    commits = len(lake.history())
    assert found(lake) == {(ORDERS, "late")} and len(lake.history()) == commits
    load(orders(30), -1.8)
    assert lake.health().state == "healthy"


def test_one_bad_day_of_a_dated_table_is_found_from_the_files_of_its_first_scan(lake, load, files):
    def name(days_ago):
        return f"sales/{date(2024, 5, 20) - timedelta(days_ago)}.csv"

    for days_ago in range(1, 12):
        land(files, name(days_ago), orders(100 + days_ago), days_ago)
    lake.ingest(files.path, name="lake")
    load(orders(3), name=name(0))
    (finding,) = lake.findings.ls()
    assert (finding.ref, finding.seen) == ("lake/sales", "3 rows") and finding.expected.endswith("for 2024-05-20")
    assert lake.health(f"lake/{name(0)}").state == "failing"
    load(orders(100), name=name(0))
    assert not found(lake)

    land(files, name(-1), orders(99))
    files.remove(name(11))
    load(orders(101), name=name(-2))
    assert not found(lake), "two days at once, and one that has expired"
    load(orders(100, columns=("id", "note")), name=name(-3))
    assert found(lake) == {("lake/sales#amount", "suddenly null")}
    load(orders(100), name=name(-3))
    assert not found(lake)


def test_uploads_are_watched(lake):
    for rows in (28, 31, 29, 30, 32, 1):
        lake.files.upload(("orders.csv", orders(rows).encode()), mode="create" if rows == 28 else "overwrite")
    assert [each.seen for each in lake.findings.ls()] == ["1 row"]


def test_runs_and_events_give_the_same_kind_of_result(lake, load, tmp_path):
    def loaded(rows, days_ago, nulls=0):
        metrics = {"rowCount": 1000, "columnMetrics": {"id": {"nullCount": nulls}}}
        output = dataset("shop.orders", outputStatistics={"rowCount": rows}, dataQualityMetrics=metrics)
        return event([output], days_ago=days_ago)

    def asserted(*assertions, days_ago=0):
        tested = dataset("shop.orders", dataQualityAssertions={"assertions": list(assertions)})
        return event(inputs=[tested], job="test", days_ago=days_ago)

    table, history = "postgres://db/shop.orders", [loaded(1000 + day, day) for day in range(1, 9)]
    send(lake, tmp_path, *history, event([dataset("shop.mart")], [dataset("shop.orders")], job="mart"))
    assert send(lake, tmp_path, *history).commit is None
    send(lake, tmp_path, loaded(10, 0.1, nulls=500))
    assert found(lake) == {(table, "shrunk"), (f"{table}#id", "suddenly null")}
    send(lake, tmp_path, loaded(1000, 0.5))
    assert len(found(lake)) == 2, "an older event mends nothing"
    send(lake, tmp_path, loaded(1000, 0))

    unique = {"assertion": "unique", "column": "id"}
    send(
        lake,
        tmp_path,
        asserted(unique | {"success": False}, {"assertion": "odd", "success": False, "severity": "warn"}),
    )
    send(
        lake,
        tmp_path,
        asserted({"assertion": "fresh", "success": True}),
        asserted(unique | {"success": True}, days_ago=1),
    )
    assert {each.name: each.status for each in lake.show(table).checks if each.by == "OpenLineage"} == {
        "unique": "failed", "odd": "warned", "fresh": "passed",
    }  # fmt: skip
    assert states(lake) == {table: "failing", "postgres://db/shop.mart": "at risk"}
    with pytest.raises(InvalidInputError, match="ends when its check passes"):
        lake.findings.accept(table)

    with lake.run("mart") as job:
        job.measure("postgres://db/shop.mart", errors=2)
    root, other = lake.health("postgres://db/shop.mart").causes
    assert (root.by, other.by, other.caused_by) == ("OpenLineage", "run.measure", (root.id,))

    # The table turns out to be a file, and takes its findings and its past along.
    load(orders(5))
    lake.imports.alias(ORDERS, table)
    assert states(lake) == {ORDERS: "failing", "postgres://db/shop.mart": "failing"}
    send(lake, tmp_path, asserted(unique | {"success": True}), loaded(7, 0))
    with lake.run("mart") as job:
        job.measure("postgres://db/shop.mart", errors=0)
    assert found(lake) == {(ORDERS, "shrunk")}
    assert json.loads(run(lake.home, "finding", "ls", "--json").stdout)[0]["metric"] == "rows_written"


def test_a_column_that_leaves_the_schema_of_an_event_is_a_breaking_change_if_it_is_read(lake, tmp_path):
    def written(*names, days_ago):
        return event([dataset("s.raw", schema={"fields": [{"name": each} for each in names]})], days_ago=days_ago)

    source = {"namespace": "postgres://db", "name": "s.raw", "field": "a"}
    copy = dataset("s.copy", columnLineage={"fields": {"a": {"inputFields": [source]}}})
    send(lake, tmp_path, first := written("a", "b", "c", days_ago=3), event([copy], job="copy", days_ago=2.5))
    send(lake, tmp_path, written("b", days_ago=2))
    assert found(lake) == {("postgres://db/s.raw#a", "breaking change")}
    assert lake.health("postgres://db/s.copy#a").state == "at risk"
    send(lake, tmp_path, written("a", "b", days_ago=1), first)
    assert lake.health().state == "healthy"


def test_reverting_an_earlier_run_does_not_make_a_table_late(lake, tmp_path):
    commits = [send(lake, tmp_path, event([dataset("s.daily")], days_ago=day)).commit for day in range(11, -1, -1)]
    lake.revert(commits[8], force=True)
    assert lake.health().state == "healthy"


def test_a_job_is_stopped_by_an_empty_catalog_or_a_ref_that_is_not_there(home):
    assert "is empty" in run(home, "health", "--fail-if-any", status=1).stdout
    assert "There is no" in run(home, "health", "lake/typo.csv", status=1).stderr


def test_a_server_notices_lateness_by_itself(lake, home, tmp_path, monkeypatch):
    send(lake, tmp_path, *(event([dataset("s.daily")], days_ago=day) for day in range(4, 14)))
    monkeypatch.setattr(lateness, "_LOOK_SECONDS", 0.01)
    assert not lake.show("postgres://db/s.daily").checks
    with closing(Service(home, Settings())) as service, lateness.noting_lateness(service, "ada"):
        (check,) = wait_for(lambda: lake.show("postgres://db/s.daily").checks)
    assert (check.name, check.status, lake.history()[0].actor) == ("arrival", "failed", "kglake")


def test_a_table_whose_dated_file_is_replaced_each_day_is_judged_as_a_whole(lake, files):
    for day, rows in enumerate([100, 101, 99, 100, 102, 101, 900], 10):
        if day > 10:
            files.remove(f"export-2024-01-01/k=1/part-202405{day - 1}.csv")
        assert not found(lake)
        land(files, f"export-2024-01-01/k=1/part-202405{day}.csv", orders(rows))
        lake.ingest(files.path, name="lake", force=True)
    assert found(lake) == {("lake/export-2024-01-01", "swollen")}
