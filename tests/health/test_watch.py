"""Tables are watched through real scans, uploads and runs."""

import json
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog

from kglake import InvalidInputError, NotFoundError, ReadOptions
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
    load(orders(100, nulls=100), name=name(-3))
    assert found(lake) == {("lake/sales#amount", "suddenly null")}
    load(orders(100), name=name(-3))
    assert not found(lake)


@pytest.mark.parametrize("name", ["t/2024-05-{}.csv", "t/batch={}/part-0.csv", "t/full-202405{}.csv"])
def test_a_daily_file_that_loses_a_column_is_a_breaking_change(lake, load, name):
    def day(number, header="id,amount,note"):
        load(f"{header}\n{','.join(str(number) for _ in header.split(','))}\n", name=name.format(number))
        return {each.ref.partition("#")[2]: each.seen for each in lake.findings.ls() if each.metric == "schema"}

    lost = {"amount": "no such column in its newest file"}
    assert (day(10, "id,amount,note,old"), day(11).keys()) == ({}, {"old"})
    lake.findings.accept("lake/t")
    assert (day(12, "id,total,note"), day(13, "id,total,note")) == (lost, lost)
    assert not day(14), "the column that stood in for it may go"
    assert day(15, "id").keys() == {"amount", "note"}, "even if the file is too different to be a part"
    assert not day(15) and not found(lake)


def test_a_lost_column_or_table_that_a_person_finds_again_is_no_longer_said_to_be_gone(lake, load, files):
    load(orders(9))
    make_warehouse(lake)
    load("id,note,total\n1,n,7\n")
    lake.rename(f"{ORDERS}#amount", "total")
    assert [(each.expected, each.seen) for each in lake.findings.ls()] == [("the name amount", "the name total")]
    lake.findings.accept(ORDERS)
    files.remove("orders.csv")
    load("id,note,total,a,b,c,d\n" + "5,m,8,1,1,1,1\n" * 3, name="sales.csv")
    assert [each.seen for each in lake.findings.ls()] == ["that it is gone"]
    lake.rename(ORDERS, "sales.csv")
    assert lake.health().state == "healthy" and lake.check().ok


def test_files_that_differ_by_design_lose_nothing(lake, files):
    for day in range(1, 4):
        files.write(f"t/day={day}/type=click/part-0.jsonl", '{"id": 1, "x": 2}\n')
        files.write(f"t/day={day}/type=view/part-0.jsonl", '{"id": 1}\n' + '{"id": 2, "rare": 1}\n' * (day == 2))
        lake.ingest(files.path, name="lake")
        assert not found(lake)


def test_a_new_reading_of_the_same_file_is_no_finding(lake, load, files, monkeypatch):
    load("a;b\n" + "1;2\n" * 40)
    later(monkeypatch, 8)
    assert lake.ingest(files.path, name="lake", options=ReadOptions(delimiter=",", footer_rows=30)).field_changes
    assert not found(lake)
    load("a;b\n" + "1;3\n" * 41)
    assert not found(lake), "the next load is compared with the new reading"


def test_uploads_are_watched_and_measured_from_the_first(lake):
    measured = "SELECT ?n { GRAPH <urn:kglake:measurements> { ?m a dqv:QualityMeasurement ; dqv:value ?n } }"
    for number, rows in enumerate([28, 31, 29, 30, 32, 1], 1):
        lake.files.upload(("orders.csv", orders(rows).encode()), mode="create" if rows == 28 else "overwrite")
        assert len(column(lake, measured)) == number
    assert [each.seen for each in lake.findings.ls()] == ["1 row"]
    for header in ("total", "amount"):
        lake.files.upload(("orders.csv", orders(30).replace("amount", header).encode()), mode="overwrite")
        assert bool(found(lake)) == (header == "total")


def test_daily_uploads_are_compared_with_their_earlier_editions_by_those_who_see_them(team):
    def upload(day, content, **options):
        return team.ann.files.upload((f"orders_2024-5-{day}.csv", content.encode()), **options)

    for day in range(6, 11):
        upload(day, orders(30))
    upload(13, orders(1, columns=("id", "note")))
    assert sorted(each.seen for each in team.ann.findings.ls()) == ["1 row", "no amount"]
    team.ann.files.share(team.ann.findings.ls()[0].ref, "bob")
    seen = str(team.bob.query("SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").rows)
    assert "orders_2024-5-13" in seen and "amount" not in seen and "shrunk" not in seen
    upload(13, orders(31), mode="overwrite")
    assert not team.ann.findings.ls()
    for day, rows, findings in ((14, 400, 1), (15, 30, 0), (16, 400, 1)):
        upload(day, orders(rows))
        assert len(team.ann.findings.ls()) == findings
    team.ann.findings.accept(team.ann.findings.ls()[0].id)
    upload(17, orders(401))
    assert not team.ann.findings.ls()


def test_the_newest_edition_is_the_one_that_becomes_late(lake, files, load, monkeypatch):
    def name(days_ago):
        return f"Report {date.today() - timedelta(days_ago)}.csv"

    # Files whose columns all differ are not joined into one table.
    for days_ago in range(1, 8):
        land(files, name(days_ago), f"a{days_ago},b{days_ago}\n1,2\n", days_ago)
    lake.ingest(files.path, name="lake")
    assert not found(lake)
    load("a1,b1\n1,2\n", name=name(0))
    later(monkeypatch, 2)
    assert found(lake) == {(f"lake/{name(0)}", "late")}
    load("a1,b1\n1,2\n", -2, name=name(-2))
    assert not found(lake)


def test_a_column_of_an_event_that_changes_its_type_is_a_breaking_change_until_it_changes_back(lake, tmp_path):
    def written(kind, days_ago):
        schema = {"fields": [{"name": "id", "type": kind}]}
        send(lake, tmp_path, event([dataset("s.raw", schema=schema)], days_ago=days_ago))
        return [(each.expected, each.seen) for each in lake.findings.ls()]

    assert not (written("INT4", 0.5) or written("long", 0.4)), "another tool's spelling"
    assert written("varchar(9)", 0.3) == [("a column of type long", "one of type varchar(9)")]
    assert written("text", 0.2) == [("a column of type long", "one of type text")]
    assert not written("BIGINT", 0.1)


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

    send(lake, tmp_path, written("b", days_ago=0.5))
    assert found(lake) and not write(lake, "a", "b", table="postgres://db/s.raw"), "what a run writes is back"
    assert not write(lake, "a", table="postgres://db/s.raw"), "the schema says which columns it has"


def write(lake, *names, table="db://w/out", pipeline="load", policy="override"):
    with lake.run(pipeline, policy=policy) as job:
        job.write(table, dict.fromkeys(names, job.read("db://w/in", "x")["x"]))
    return found(lake)


def test_a_run_that_replaces_earlier_ones_and_lacks_their_column_is_a_breaking_change(lake):
    lost = {("db://w/out#b", "breaking change")}
    assert not (write(lake, "a", "b", "c", "card.mail") or write(lake, "c", pipeline="other"))
    assert not write(lake, "a", policy="merge"), "it may name only some"
    assert write(lake, "a", "card") == lost, "another pipeline writes c, and the card has its members"
    assert write(lake, "a", "card") == lost
    assert not write(lake, "b", policy="merge")
    assert write(lake, "a", "card") == lost
    lake.findings.accept("db://w/out")
    assert not write(lake, "a", "card", "new")


def test_delta_and_iceberg_tables_that_lose_a_column_or_get_rows_without_one(lake, tmp_path):
    def rows(number, *names):
        return pa.table({name: range(number) for name in names})

    def append(table):
        write_deltalake(folder / "delta", table, mode="append", schema_mode="merge")
        iceberg.append(table)
        return scanned()

    def scanned():
        lake.ingest(folder)
        return found(lake)

    def both(fault):
        return {(f"lake/{name}#x", fault) for name in ("delta", "db/iceberg")}

    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=(folder := tmp_path / "lake").as_uri())
    catalog.create_namespace("db")
    iceberg = catalog.create_table("db.iceberg", rows(1, "id", "x").schema)
    assert not append(rows(5000, "id", "x"))
    assert append(rows(10, "id")) == append(rows(30, "id")) == both("suddenly null")
    assert not append(rows(30, "id", "x"))
    DeltaTable(folder / "delta").delete("id >= 4900")
    assert not append(rows(30, "id", "x"))
    assert append(rows(30, "id")) == both("suddenly null"), "one does not only grow, and both have nulls by now"

    write_deltalake(folder / "delta", rows(5000, "id"), mode="overwrite", schema_mode="overwrite")
    iceberg.update_schema().delete_column("x").commit()
    assert scanned() == both("breaking change")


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
