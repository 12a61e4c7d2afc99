"""A folder of dated files is one table, and files that join it keep what was said about them."""

import json

import pytest

from kglake import NotFoundError
from kglake.sources.files.series import series_of
from tests.harness import Folder
from tests.lineage.events import columns, dataset, event, send, source

GUESTS, DAY_1, DAY_2 = "lake/guests", "lake/guests/2026-11-25.csv", "lake/guests/2026-11-26.csv"


def rows(number, header="id,mail"):
    return f"{header}\n" + ",".join([str(number), *[f"p{number}@example.org"] * header.count(",")]) + "\n"


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "dated" / "lake")


def scan(lake, files, contents=None, **options):
    for name, content in (contents or {}).items():
        files.write(name, content)
    return lake.ingest(files.path, **options)


def tables(lake):
    return {each.path: each.row_count for each in lake.ls("lake", recursive=True) if "table" in each.kinds}


def sql(lake, files, text):
    (script := files.path.parent / "q.sql").write_text(text)
    return lake.imports.sql(script, dialect="duckdb")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-11-25.csv", "2026-11-26.csv.gz"),
        ("sales_20261125.parquet", "Sales_20261126.parquet"),
        ("sales_20261125093000.csv", "sales_20261126_1800.csv"),
        ("2026-11-25T09:30:00Z.jsonl", "2026-11-26T10:00:00Z.jsonl"),
        ("2026/11/25/data.csv", "2027/1/2/data.csv"),
        ("2026/11/25.csv", "2026/11/26.csv"),
        ("2026/2026-11-25.csv", "2027/2027-01-01.csv"),
        ("2026/11/25/part-00000-0a1b2c3d-1111-2222-3333-444455556666.parquet", "2026/11/26/part-00001.parquet"),
        ("2026-11-25/region=eu/part-0.csv", "2026-11-26/region=us/part-0.csv"),
        ("2026-11.csv", "2026-12.csv"),
        ("25.11.2026.csv", "1.12.2026.csv"),
        ("export 25 Nov 2026.csv", "export 1 December 2026.csv"),
        ("11-25-2026.csv", "12-01-2026.csv"),
        ("2026-W47.csv", "2026-W48.csv"),
    ],
)
def test_paths_that_differ_only_in_their_dates_are_one_series(one, other):
    assert series_of(f"a/t/{one}") == series_of(f"a/t/{other}") and series_of(f"a/t/{one}").folder == "a/t"


@pytest.mark.parametrize(
    "path",
    ["t/2024.csv", "t/2026-13-45.csv", "t/id-12026112599.csv", "t/2026-11-25.xlsx", "t/_2026-11-25.csv",
     "t/dt=2026-11-25/a.csv", "t/snapshot-2026-11-25.csv", "t/full/2026-11-25/orders.csv"],
)  # fmt: skip
def test_years_workbooks_partitions_and_loads_are_no_series(path):
    assert series_of(path) is None


def test_only_a_folder_of_one_series_with_alike_columns_is_a_table(lake, files):
    contents = {
        "guests/2026-11-25.csv": rows(1), "guests/2026-11-26.csv": rows(2, "id,mail,second"),
        "guests/2026-11-27.csv": "", "guests/2026-11-28.csv": "crop,yield\nrye,4\n", "guests/README.md": "Guests",
        "events/2026/11/25/part-00000.csv": rows(3), "events/2026/11/26/part-00000.csv": rows(4),
        "unlike/2026-11-25.csv": rows(5), "unlike/2026-11-26.csv": "id,price\n1,2\n",
        "jobs/2026-11-25/part-00000.csv": rows(6), "jobs/2026-11-26/part-00000.csv": "id,price\n1,3\n",
        "two/in_20261125.csv": rows(7), "two/in_20261126.csv": rows(8), "two/out_20261125.csv": rows(9),
        "alone/2026-11-25.csv": rows(10),
    }  # fmt: skip
    scan(lake, files, contents)
    apart = [
        f"lake/{path}" for path in contents if path.startswith(("unlike", "two/out", "alone", "guests/2026-11-28"))
    ]
    apart += ["lake/jobs/2026-11-25", "lake/jobs/2026-11-26"]
    assert tables(lake) == {GUESTS: 2, "lake/events": 2, "lake/two/in_{date}.csv": 2} | dict.fromkeys(apart, 1)
    assert [each.name for each in lake.show(GUESTS).fields] == ["id", "mail", "second"]
    again = scan(lake, files)
    assert (again.commit, again.read) == (None, 0) and scan(lake, files, reread=True).commit is None
    assert scan(lake, files, {"guests/2026-11-29.csv": rows(11), "guests/2026-11-30.csv": "a,b\n1,2\n"}).read == 2
    assert (tables(lake)[GUESTS], tables(lake)["lake/guests/2026-11-30.csv"]) == (3, 1)


def test_a_table_stays_one_when_its_files_expire_or_others_come(lake, files):
    scan(lake, files, {"x/a_20261125.csv": rows(1), "x/a_20261126.csv": rows(2)})
    lake.tags.add("lake/x#mail", "email")
    files.remove("x/a_20261125.csv")
    scan(lake, files, {"x/b_20261125.csv": rows(3), "x/b_20261126.csv": rows(4)}, reread=True)
    assert list(tables(lake)) == ["lake/x", "lake/x/b_{date}.csv"]
    assert lake.show("lake/x#mail").tags == ("email",)


def test_a_part_that_leaves_keeps_the_tags_of_its_columns(lake, files):
    scan(lake, files, {f"guests/2026-11-2{day}.csv": rows(day) for day in (5, 6, 7)})
    lake.tags.add(f"{GUESTS}#mail", "email")
    scan(lake, files, {"guests/2026-11-25.csv": "mail,a,b,c\nx@example.org,1,2,3\n"})
    assert tables(lake) == {GUESTS: 2, DAY_1: 1} and lake.show(f"{DAY_1}#mail").tags == ("email",)
    assert lake.show(f"{DAY_1}#mail").iri != lake.show(f"{GUESTS}#mail").iri


def test_patterns_and_parts_stand_for_the_table(lake, files):
    scan(lake, files, {"guests/2026/11/25/g.csv": rows(1), "guests/2026/11/26/g.csv": rows(2)})
    lake.tags.accept("lake")
    below = [
        "*/*/*/*.csv",
        "**/*.csv",
        "2026/11/*/g.csv",
        "2026/11/2[56]/g.csv",
        "2026/11/25/g.csv",
        "2026/11/27/g.csv",
    ]
    relative, absolute = ([f"{start}/guests/{each}" for each in below] for start in ("lake", files.path))
    paths = enumerate([*relative, *absolute])
    assert not sql(
        lake, files, ";".join(f"CREATE TABLE s{n} AS SELECT mail FROM read_csv('{it}')" for n, it in paths)
    ).problems
    for number, path in enumerate([*relative, f"file://{absolute[2]}"]):
        with lake.run("copy") as run:
            run.write(f"db://h/r{number}", {"mail": run.read(path)["mail"]})
    for number, path in enumerate([*absolute, f"{files.path}/guests/2026/11"]):
        read = {"namespace": "file", "name": path}
        lineage = {"columnLineage": {"fields": {"mail": {"inputFields": [read | {"field": "mail"}]}}}}
        event = {
            "eventType": "COMPLETE", "eventTime": "2026-11-27T00:00:00Z", "run": {"runId": f"run-{number}"},
            "job": {"namespace": "n", "name": f"j{number}"}, "inputs": [read],
            "outputs": [{"namespace": "db://h", "name": f"o{number}", "facets": lineage}],
        }  # fmt: skip
        (file := files.path.parent / "event.json").write_text(json.dumps(event))
        lake.imports.openlineage(file)
    report = lake.report("email")
    assert len(report.fields) == 1 + 12 + 7 + 7 and not report.blind_spots


def test_sql_that_came_before_the_scan_finds_the_table_by_a_part(lake, files):
    files.write("x/sales_20261125.csv", rows(1))
    sql(
        lake,
        files,
        "CREATE TABLE a AS SELECT mail FROM sales_20261125; CREATE TABLE b AS SELECT mail FROM x.other_20261125",
    )
    scan(lake, files, {"x/sales_20261126.csv": rows(2)})
    lake.tags.accept("lake")
    assert [each.ref for each in lake.report("email").fields] == ["lake/x#mail", "sql://a#mail"]


def test_a_pattern_for_files_that_stay_apart_gives_the_tags_of_each_and_says_so(lake, files):
    scan(lake, files, {f"x/{name}_{place}.csv": rows(1) for name in ("in", "out") for place in ("east", "west")})
    for name in ("in_east", "in_west", "out_east"):
        lake.tags.add(f"lake/x/{name}.csv#mail", name)
    for name, start in (("a", "./lake"), ("b", files.path)):
        (problem,) = sql(lake, files, f"CREATE TABLE {name} AS SELECT * FROM read_csv('{start}/x/in_*.csv')").problems
        assert "matches 2 separate tables" in problem.reason
        assert lake.show(f"sql://{name}#mail").effective_tags == ("in_east", "in_west")
        assert "untraced" in [each.kind for each in lake.blind_spots("lake/x/in_east.csv")]


SALES, STOCK = "lake/x/Sales_{date}.csv", "lake/x/{date}_stock.csv"


def two_series(*days):
    sales = {f"x/Sales_2026112{day}.csv": rows(day) for day in days}
    return sales | {f"x/2026/11/2{day}/stock.csv": f"sku\n{day}\n" for day in days}


def test_each_series_of_a_shared_folder_is_a_table_that_takes_over_from_its_files(lake, files):
    scan(lake, files, two_series(5))
    lake.tags.add("lake/x/Sales_20261125.csv#mail", "email")
    scan(lake, files, two_series(6))
    lake.owners.add(SALES, "sales")
    assert tables(lake) == {SALES: 2, STOCK: 2} and scan(lake, files, reread=True).commit is None
    assert lake.show("lake/x/Sales_20261125.csv#mail").ref == f"{SALES}#mail"
    assert [each.path for each in lake.ls(SALES)] == [f"lake/x/Sales_2026112{day}.csv" for day in (5, 6)]
    lake.rename(SALES, "sales")
    for name in ("x/Sales_20261125.csv", "x/Sales_20261126.csv", "x/2026/11/25/stock.csv", "x/2026/11/26/stock.csv"):
        files.remove(name)
    scan(lake, files, {"x/sales_20261127.csv": rows(7)})
    report = lake.report("email")
    assert [each.ref for each in report.fields] == ["lake/x/sales#mail"] and lake.check().ok
    assert [(each.ref, each.owners) for each in report.files] == [("lake/x/sales_20261127.csv", ("sales",))]


def test_patterns_and_later_days_stand_for_their_series_in_runs_and_events(lake, files):
    def read(number, name):
        origin = dataset(f"{files.path}/x/{name}", "file")
        send(lake, event([origin], [dataset(f"o{number}", columnLineage=columns(m=[source(origin, "mail")]))], id=name))

    read(0, "Sales_*")  # before the scan
    scan(lake, files, two_series(5, 6))
    lake.tags.add(f"{SALES}#mail", "email")
    names = ["Sales_*.csv", "Sales_202611??.csv", "Sales_20261125.csv", "Sales_20270101.csv"]
    for number, name in enumerate(names, 1):
        read(number, name)
        with lake.run("copy") as run:
            run.write(f"db://h/r{number}", {"m": run.read(f"lake/x/{name}")["mail"]})
    assert len((report := lake.report("email")).fields) == 1 + 5 + 4 and not report.blind_spots
    with lake.run("stock") as run:
        assert list(run.read("lake/x/*/*/*/stock.csv")) == ["sku"]
    read(9, "**")  # which is no one table
    assert [each.kind for each in lake.report("email").blind_spots if each.touches] == ["unresolved"]


def test_the_parts_of_a_series_have_its_permissions_even_once_they_are_gone(team, files):
    scan(admin := team.admin, files, two_series(4, 5, 6))
    files.remove("x/Sales_20261124.csv")
    scan(admin, files)
    admin.directories.add("vault")
    admin.access.place(SALES, "vault")
    files.remove("x/Sales_20261125.csv")
    scan(admin, files, two_series(7))
    everything = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } FILTER(?g != <urn:kglake:ontology>) } }"
    assert tables(team.ann) == {STOCK: 4} and "Sales" not in repr(team.ann.query(everything).rows)
    admin.access.release(SALES)
    assert team.ann.show("lake/x/Sales_20261127.csv").row_count == 1


def test_sql_still_finds_its_tables_after_a_rename_in_the_catalog(lake, files):
    scan(lake, files, {"guests/2026-11-25.csv": rows(1), "guests/2026-11-26.csv": rows(2), "raw/staff.csv": rows(3)})
    text = "CREATE TABLE a AS SELECT * FROM 'lake/guests/*.csv'; CREATE TABLE b AS SELECT * FROM raw.staff"
    sql(lake, files, text)
    for old, new in ((GUESTS, "visitors"), ("lake/raw/staff.csv", "team.csv"), ("lake/raw", "landing")):
        lake.rename(old, new)
    assert not sql(lake, files, text).problems
    for ref, made in (("lake/visitors#mail", "sql://a#mail"), ("lake/landing/team.csv#mail", "sql://b#mail")):
        assert [each.ref for each in lake.impact(ref)] == [made]


def test_a_run_that_overrides_one_day_leaves_the_lineage_of_the_others(lake, files):
    scan(
        lake,
        files,
        {"a.csv": rows(1), "b.csv": rows(2), "guests/2026-11-25.csv": rows(3), "guests/2026-11-26.csv": rows(4)},
    )
    lake.tags.add("lake/a.csv#mail", "email")
    for origin, day in (("lake/a.csv", DAY_1), ("lake/b.csv", DAY_2)):
        with lake.run("daily", policy="override") as run:
            run.write(day, run.read(origin))
    assert lake.show(f"{GUESTS}#mail").effective_tags == ("email",)


def test_a_lone_file_and_its_pattern_become_the_table_when_a_second_comes(lake, files):
    scan(lake, files, {"guests/2026-11-25.csv": rows(1)})
    lake.tags.add(f"{DAY_1}#mail", "email")
    lake.owners.add(DAY_1, "sales")
    sql(lake, files, "CREATE TABLE mailing AS SELECT mail FROM read_csv('lake/guests/*.csv')")
    scan(lake, files, {"guests/2026-11-26.csv": rows(2)})
    assert [(each.ref, each.owners) for each in lake.report("email").fields] == [
        (f"{GUESTS}#mail", ("sales",)),
        ("sql://mailing#mail", ()),
    ]


def test_files_that_were_tables_keep_their_refs_tags_owners_and_lineage(lake, files):
    def record(number):
        return json.dumps({"id": number, "mail": "x", "home": {"street": "y"}} | ({"extra": 1} if number == 2 else {}))

    one, two = (f"lake/x/g_2026112{day}.jsonl" for day in (5, 6))
    apart = {f"x/g_2026112{day}.jsonl": json.dumps({f"only{day}": day}) for day in (7, 8)}  # so half of them differ
    scan(lake, files, {one[5:]: record(1), two[5:]: record(2), "source.csv": rows(4)} | apart)
    for ref, tag in ((f"{one}#mail", "a"), (f"{two}#mail", "b"), (f"{two}#home.street", "c"), (f"{two}#extra", "d")):
        lake.tags.add(ref, tag)
    lake.tags.add(two, "gold")
    lake.tags.add("lake/source.csv#id", "key")
    lake.owners.add(two, "sales")
    lake.describe(f"{two}#mail", description="Where we write")
    with lake.run("in and out") as run:
        for day in (one, two):
            run.write(day, {"id": run.read("lake/source.csv")["id"]})
        run.write("db://h/out", {"mail": run.read(two)["mail"]})
    lake.blocks.add(f"{one}#id", "key", "made up on that day")
    old_iri, before = lake.show(f"{two}#mail").iri, lake.history()[0].id
    for name in apart:
        files.remove(name)
    report = scan(lake, files)
    assert list(tables(lake)) == ["lake/source.csv", "lake/x"] and "no longer blocks key" in " ".join(report.warnings)
    for ref in (f"{one}#mail", f"{two}#mail", old_iri):
        mail = lake.show(ref)
        assert (mail.ref, mail.tags, mail.description) == ("lake/x#mail", ("a", "b"), "Where we write")
    assert [lake.show(f"lake/x#{name}").effective_tags for name in ("home.street", "extra", "id")] == [
        ("c",),
        ("d",),
        ("key",),
    ]
    assert (lake.show(two).tags, lake.show(two).owners, lake.show("lake/x").tags) == (("gold",), ("sales",), ("gold",))
    assert lake.show("db://h/out#mail").effective_tags == ("a", "b") and lake.show("lake/x#mail").null_count == 0
    assert not lake.check().problems and scan(lake, files, reread=True).commit is None
    assert lake.show(f"{two}#mail", at=before).tags == ("b",)


def test_a_file_with_permissions_of_its_own_stays_apart_and_hidden(team, files):
    admin = team.admin
    scan(admin, files, {"guests/2026-11-25.csv": rows(1, "id,mail,secret")})
    admin.directories.add("vault")
    admin.access.place(DAY_1, "vault")
    scan(
        admin,
        files,
        {"guests/2026-11-26.csv": rows(2), "guests/2026-11-27.csv": rows(3), "guests/2026-11-28.csv": rows(4)},
    )
    assert tables(admin) == {GUESTS: 3, DAY_1: 1}
    with pytest.raises(NotFoundError):
        team.ann.show(DAY_1)
    assert "secret" not in repr(team.ann.ls(recursive=True)) + repr(team.ann.query("SELECT * { ?s ?p ?o }").rows)
