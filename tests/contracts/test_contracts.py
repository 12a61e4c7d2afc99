"""Contracts are drafted, set, checked where the data is, and removed."""

import io
import json
import sqlite3
import textwrap
from contextlib import closing
from datetime import UTC, datetime

import jsonschema
import pyarrow as pa
import pytest
import yaml
from click.testing import CliRunner
from pyarrow import parquet

from kglake import ConflictError, Lake, NotFoundError, ParseError, ReadOptions, RefusedError
from kglake.cli import command
from kglake.features.contracts.odcs import read_contract
from kglake.features.contracts.rules import rules_of
from kglake.sources.files import text_guesses
from tests.database_servers import PASSWORD
from tests.harness import Folder
from tests.lineage.manifests import imported as import_dbt
from tests.lineage.manifests import mart, staged
from tests.pages.visitor import Visitor, error_at

HEAD = "apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n"
TODAY = datetime.now(UTC).date()
COLUMNS = "id", "buyer", "land", "amount", "day"
ORDERS = [
    (1, 7, "NO", 0.3, "2024-01-01"),
    (2, 7, "se", 120.0, f"{TODAY}"),
    (3, 8, "NO", None, "2024-01-03"),
    (4, 9, None, 5.0, "2024-01-04"),
]
# Each rule is named by the status that it must get.
RULES = """
schema:
- name: buyers
  properties: [{name: id, primaryKey: true}]
- name: orders
  quality:
  - {name: passed 1, metric: rowCount, mustBeBetween: [4, 9]}
  - {name: failed 2, metric: rowCount, mustNotBeBetween: [1, 4]}
  - {name: warned 3, metric: rowCount, mustBeGreaterThan: 4, severity: warning}
  - {name: passed 4, metric: duplicateValues, mustBe: 0, arguments: {properties: [buyer, land]}}
  - {name: passed 5, type: sql, mustBe: 1,
     query: 'with orders as (select * from orders where amount > 100) select count(*) from orders'}
  - {name: failed 6, type: sql, mustBe: 0,
     query: 'select count(*) from {object} o left join buyers b on b.id = o.buyer where b.id is null'}
  - {name: not run 7, type: custom, engine: soda, implementation: x}
  - {name: not run 8, description: It is tidy.}
  - {name: not run 9, metric: nullValues, mustBe: 0}
  - {name: error 10, type: sql, mustBe: 0, query: 'select count(*) from salaries'}
  - {name: error 11, type: sql, mustBe: 0, query: 'select id from orders'}
  - {name: error 12, type: sql, mustBe: 0, query: 'select count(nothing) from orders'}
  properties:
  - {name: ID, logicalType: integer, primaryKey: true,
     logicalTypeOptions: {minimum: 1, exclusiveMaximum: 4, format: u8}}
  - {name: customer, physicalName: buyer, logicalType: number, unique: true, relationships: [to: buyers.id]}
  - {name: gone, logicalType: string, required: true}
  - name: land
    logicalType: string
    required: true
    logicalTypeOptions: {maxLength: 2, pattern: '^[A-Z]+$'}
    quality:
    - {name: passed 13, metric: invalidValues, mustBe: 1, arguments: {validValues: [NO, DK]}}
    - {name: passed 14, metric: missingValues, mustBe: 50, unit: percent, arguments: {missingValues: [null, se]}}
    - {name: failed 15, metric: duplicateValues, mustBeLessThan: 1}
    - {name: error 16, metric: invalidValues, mustBe: 0, arguments: {pattern: '('}}
  - name: amount
    logicalType: number
    logicalTypeOptions: {multipleOf: 0.1}
    quality:
    - {name: passed 17, metric: nullValues, mustBeLessOrEqualTo: 25, unit: percent}
    - {name: passed 18, metric: missingValues, mustNotBe: 0, mustBeGreaterOrEqualTo: 1,
       arguments: {missingValues: [N/A]}}
    - {name: failed 19, type: sql, mustBeLessThan: 100, query: 'select max({property}) + 7654201 from {table}'}
  - {name: day, logicalType: date, logicalTypeOptions: {minimum: '2024-01-02'}}
slaProperties:
- {property: latency, value: 3, unit: d, element: orders.day}
- {property: retention, value: 3, unit: y}
"""
OTHERS = {
    "failed": {
        "ID has exclusiveMaximum 4", "buyer is unique", "buyer refers to buyers.id", "gone is present",
        "land has no nulls", "land has pattern ^[A-Z]+$", "day has minimum 2024-01-02",
    },
    "not run": {"gone is of type string", "gone has no nulls", "retention of 3 y"},
}  # fmt: skip
TABLES = [
    "CREATE TABLE orders (id integer, buyer integer, land varchar(2), amount double precision, day date)",
    "INSERT INTO orders VALUES " + ", ".join(map(repr, ORDERS)).replace("None", "NULL"),
    "CREATE TABLE buyers (id integer)",
    "INSERT INTO buyers VALUES (7), (8)",
    "CREATE TABLE salaries (pay integer)",
]


def contract(text):
    return HEAD + textwrap.dedent(text)


def shell(home, *arguments, status=0):
    done = CliRunner().invoke(command, ["--home", str(home), "contract", *arguments], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def statuses(lake, ref, **options):
    (report,) = lake.contracts.check(ref, **options)
    return {each.name: each.status for each in report.results}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("shop"))
    rows = [COLUMNS, *([("N/A" if it is None else str(it).replace(".", ",")) for it in row] for row in ORDERS)]
    files.write("csv/orders.csv", "Orders\n\n" + "\n".join(map(";".join, rows)))
    table = pa.table(list(zip(*ORDERS, strict=True)), COLUMNS)
    files.write("parquet/buyers.csv", "id\n7\n8\n")
    parquet.write_table(
        table.set_column(4, "day", table["day"].cast(pa.date32())), files.path / "parquet/orders.parquet"
    )
    files.write("json/orders.jsonl", "\n".join(map(json.dumps, table.to_pylist())))
    for folder in ("csv", "json"):
        files.write(f"{folder}/buyers.csv", "id\n7\n8\n")
    files.write("csv/salaries.csv", "pay\n1\n")
    with closing(sqlite3.connect(files.path / "shop.sqlite")) as database:
        database.executescript(";".join(TABLES))
    with Lake.temporary() as lake:
        lake.ingest(files.path, name="shop")
        yield lake


@pytest.mark.parametrize("place", ["csv", "parquet", "json", "shop.sqlite", "postgres", "mariadb"])
def test_each_rule_gets_the_same_verdict_wherever_the_data_is(shop, place, request, monkeypatch):
    ref = f"shop/{place}"
    if place in ("postgres", "mariadb"):
        monkeypatch.setenv("KGLAKE_DATABASE_PASSWORD", PASSWORD)
        server = request.getfixturevalue(place)
        shop.ingest(server.url(server.create(";".join(TABLES))), name=(ref := place))
    shop.contracts.set(ref, contract(RULES))
    assert {each.status for each in shop.contracts.show(ref).results} == {"not run"}
    found = statuses(shop, ref)
    wanted = {
        name: name.rpartition(" ")[0]
        if name[-1].isdigit() and name.startswith(("passed", "failed", "warned", "not run", "error"))
        else "passed"
        for name in found
    }
    assert len(found) == 51
    assert found == wanted | {name: status for status, names in OTHERS.items() for name in names}
    assert {each.name: each.status for each in shop.contracts.show(ref).results} == found
    shop.dump(dump := io.BytesIO())
    assert b"7654321" not in dump.getvalue().replace(b",", b"")
    (orders,) = (each for each in shop.contracts.show(ref).tables if "orders" in each)
    assert shop.read(orders, columns=["id", "day"], limit=2).to_pylist()[1] == {"id": 2, "day": TODAY}
    shop.contracts.set(ref, shop.contracts.draft(ref))
    assert set(statuses(shop, ref).values()) == {"passed"}


@pytest.mark.parametrize("place", ["csv/orders.csv", "shop.sqlite/orders"])
def test_sql_reads_only_the_contracts_tables_and_ends_in_time(shop, place, tmp_path):
    (own := tmp_path / "other.csv").write_text("a\n1\n")
    refused = [
        f"select count(*) from read_csv('{own}')",
        f"select count(*) from '{own}'",
        "select count(*) from salaries",
        "select count(*) from other.orders",
        "select count(*) from sqlite_master",
        "select (select count(*) from salaries) from orders limit 1",
        "with salaries as (select * from salaries) select count(*) from salaries",
        "select count(*) from orders where id in salaries",
        "select count(*) from orders; delete from orders",
        "delete from orders",
        "select count(load_extension('x')) from orders",
        "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n",
    ]
    rules = [{"name": each, "type": "sql", "query": each, "mustBeGreaterOrEqualTo": 0} for each in refused]
    shop.contracts.set(f"shop/{place}", contract(yaml.dump({"schema": [{"name": "orders", "quality": rules}]})))
    report = shop.contracts.check(f"shop/{place}", timeout=0.5)[0]
    assert [each.name for each in report.results if each.status != "error"] == ["orders can be read"]
    assert report.results[-3].detail == "it took over 0.5 s"
    shop.contracts.remove(f"shop/{place}")


def test_types_are_judged_by_the_values_where_a_file_declares_none(lake, folder):
    folder.write(
        "t.csv", "zip,n,day,stamp,flag\n12345,1.0,20240131,2024-01-01T00:30:00+01:00,0\n23456,ten,20240230,,1\n"
    )
    folder.write("n.json", '[{"home": {"zip": "1", "since": "2024-01-01"}, "cars": [{"n": 1}, {"n": null}]}]')
    lake.ingest(folder.path, name="lake")
    rules = """
        schema:
        - name: t
          properties:
          - {name: zip, logicalType: string, logicalTypeOptions: {minLength: 5}}
          - {name: n, logicalType: integer, logicalTypeOptions: {maximum: 1}}
          - {name: day, logicalType: date, logicalTypeOptions: {format: yyyyMMdd, minimum: '2024-01-31'}}
          - {name: stamp, logicalType: timestamp, logicalTypeOptions: {minimum: '2024-01-01 00:00:00'}}
          - {name: flag, logicalType: boolean}
        - name: n
          properties:
          - name: home
            logicalType: object
            logicalTypeOptions: {required: [zip]}
            properties: [{name: zip, logicalType: integer}, {name: since, logicalType: date}, {name: flat}]
          - name: cars
            logicalType: array
            logicalTypeOptions: {maxItems: 1, uniqueItems: true}
            items: {logicalType: object, properties: [{name: n, required: true}]}
        - name: absent
    """
    lake.contracts.set("lake", contract(rules))
    assert {name: status for name, status in statuses(lake, "lake").items() if status != "passed"} == {
        "home.flat is present": "warned",
        **dict.fromkeys(
            ["n is of type integer", "day is of type date", "stamp has minimum 2024-01-01 00:00:00"], "failed"
        ),
        **dict.fromkeys(["home.zip is of type integer", "cars has maxItems 1", "cars[].n has no nulls"], "failed"),
        "absent can be read": "failed",
    }


def test_a_marker_is_of_no_type_unless_it_was_declared_missing(lake, folder, monkeypatch):
    def failures():
        return {
            each.name: each.seen for each in lake.contracts.check("lake/t.csv")[0].results if each.status != "passed"
        }

    def write(odd):
        folder.write("t.csv", "n,day\n" + "".join(f"{odd if n == 150 else n},2024-01-01\n" for n in range(300)))

    monkeypatch.setattr(text_guesses, "_END_BYTES", 512)  # so that the changed file counts as large
    write("N/A")
    lake.ingest(folder.path, name="lake")
    lake.contracts.set("lake/t.csv", lake.contracts.draft("lake/t.csv"))
    assert not failures()
    write("x")
    assert failures() == {"n is of type integer": "it has 'x', which its missingValues do not list"}
    write("ten")
    assert failures() == {"n is of type integer": "1 row"}
    write(150)
    assert not failures()
    write("x")
    lake.ingest(folder.path, name="lake", options=ReadOptions(null_values=["x"]))
    assert not failures()


def test_a_contracts_life_in_the_shell(lake, home, folder, tmp_path):
    folder.write("daily/day=2024-01-01/part-0.csv", "id,email\n1,ada@example.org\n2,bo@example.org\n")
    lake.ingest(folder.path, name="lake")
    lake.describe("lake/daily#id", description="By a person")
    draft = yaml.safe_load(text := shell(home, "draft", "lake/daily"))
    assert "example.org" not in text
    id, email, _ = draft["schema"][0]["properties"]
    id["description"], draft["schema"][0]["description"] = "By the contract", "Visits"
    email |= {"classification": "pii", "description": "Where to write"}
    draft["team"] = [
        {"username": "left", "role": "Owner", "dateOut": "2020-01-01"},
        {"username": "cy", "role": "Owner"},
    ]
    (file := tmp_path / "c.yaml").write_text(yaml.dump(draft), encoding="utf-16")
    shell(home, "set", "lake/daily", str(file))
    shown = lake.show("lake/daily")
    assert (shown.description, shown.owners, shown.fields[1].tags) == ("Visits", ("cy",), ("pii",))
    assert [each.description for each in shown.fields] == ["By a person", "Where to write", None]
    assert "12 passed" in shell(home, "check")
    assert lake.contracts.set("lake/daily", file).commit is None and lake.contracts.ls()[0].status == "passed"

    bad = folder.path / "daily/day=2024-01-02/part-0.csv"
    folder.write("daily/day=2024-01-02/part-0.csv", "id\n2\n")  # which no scan has seen
    lake.rename("lake/daily", "visits")
    lake.rename("lake/visits#email", "mail")
    assert "1 repeated value, and must be 0" in shell(home, "check", "lake", status=1)
    assert [each.field for each in lake.show("lake/visits").checks if each.status == "failed"] == [
        "lake/visits#mail",
        "lake/visits#id",
    ]
    bad.write_text("id,email\n3,cy@example.org\n")
    assert lake.contracts.check("lake/visits")[0].ok
    bad.write_bytes(b"PAR1\x00 damaged")
    assert statuses(lake, "lake/visits")["daily can be read"] == "error"

    assert "pii" in " ".join(lake.contracts.remove("lake/visits").warnings)
    shown = lake.show("lake/visits")
    assert (shown.description, shown.owners, shown.fields[1].tags) == (None, (), ())
    assert not [each for each in shown.checks if each.by.startswith("contract")]
    with pytest.raises(NotFoundError, match="has no contract"):
        lake.contracts.check("lake/visits")
    for ref in ("lake/sales", "lake/people.json"):
        lake.contracts.set(ref, lake.contracts.draft(ref))
    with pytest.raises(ConflictError, match="was set on lake/sales"):
        lake.contracts.remove("lake/sales/2023.csv")
    (folder.path / "people.json").unlink()
    lake.ingest(folder.path, name="lake")
    assert [each.status for each in lake.contracts.check()] == ["failed", "passed"]
    assert lake.check().ok
    lake.forget("lake")
    assert not lake.query("ASK { { ?s kgl:contractText ?o } UNION { ?s kgl:checkStatus ?o } }")


def test_what_was_made_from_a_column_keeps_its_classification_when_the_column_goes(scanned, folder):
    text = contract("schema: [{name: '2023'}, {name: '2024', properties: [{name: email, classification: pii}]}]")
    scanned.contracts.set("lake/sales", text)
    with scanned.run("copy") as job:
        job.write("s3://out/t", job.read("lake/sales/2024.csv", ["email"]))
    folder.write("sales/2024.csv", "id,amount\n1,9.5\n")
    for _ in range(2):
        scanned.ingest(folder.path, name="lake")
        assert not scanned.contracts.check()[0].ok
        scanned.contracts.set("lake/sales", text)
        assert scanned.show("s3://out/t#email").effective_tags == ("pii",)
        (folder.path / "sales/2024.csv").unlink(missing_ok=True)
    scanned.contracts.remove("lake/sales")
    assert not scanned.show("s3://out/t#email").effective_tags


def test_a_series_in_a_shared_folder_is_checked_with_its_new_files_and_no_others(lake, folder):
    for day in (1, 2, 3):
        folder.write(f"run=1/in/sales_2024-01-0{day}.csv", f"id,amount\n{day},1\n")
    folder.write("run=1/in/sales_2024-01-04.csv", "remark,by,at\nclosed,ada,noon\n")
    folder.write("run=1/in/shops.csv", "shop\nGraz\n")
    lake.ingest(folder.path / "run=1/in")
    lake.contracts.set(ref := "in/sales_{date}.csv", lake.contracts.draft(ref))
    assert lake.read(ref).to_pydict() == {"id": [1, 2, 3], "amount": [1, 1, 1]} and lake.contracts.check()[0].ok
    folder.write("run=1/in/sales_2024-01-05.csv", "id\n5\n")
    assert [name for name, status in statuses(lake, ref).items() if status != "passed"] == ["amount has no nulls"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("schema:\n- name: t\n  properties:\n  - {name: a, requierd: true}", "line 9: .*Did you mean 'required'"),
        ("schema:\n- name: t\n  quality: [{metric: rowCount, mustBeLessThan: few}]", "line 8: mustBeLessThan"),
        ("schema:\n- name: t\n  properties: [{name: a, logicalType: text}]", "logicalType: .*'string'"),
        ("schema: [name: t]\nschema: []", "line 7: this key is given twice"),
        ("schema: [name: t, name: t]", "two objects of one name"),
    ],
)
def test_a_faulty_contract_is_refused_at_its_line(text, message):
    with pytest.raises(ParseError, match=message):
        read_contract(contract(text))


def test_the_standards_examples_load_and_drafts_meet_its_schema_and_their_tables(shared_data, lake, tmp_path):
    """`benchmarks/contracts.py lake` drafts and checks all of the tables."""
    examples = sorted((shared_data / "contracts/examples").glob("*.yaml"))
    assert len([rules_of(read_contract(each.read_text())) for each in examples]) == 18
    for at, file in enumerate(
        sorted((shared_data / "lake").rglob("*.csv"), key=lambda it: it.stat().st_size)[5:300:60]
    ):
        Folder(tmp_path / "real").write(f"{chr(97 + at)} {file.name}", file.read_bytes())
    lake.ingest(tmp_path / "real")
    draft = lake.contracts.draft("real")
    jsonschema.validate(
        yaml.safe_load(draft), json.loads((shared_data / "contracts/odcs-json-schema-v3.1.0.json").read_text())
    )
    assert not lake.contracts.set("real", draft).warnings
    assert set(statuses(lake, "real").values()) == {"passed"}
    lake.contracts.set(ref := lake.ls("real")[0].path, shared_data / "contracts/examples/full-example.odcs.yaml")
    assert lake.contracts.show(ref).status == "not run" and not lake.contracts.check(ref)[0].ok


def test_the_gate_fails_on_a_change_that_breaks_a_contract(lake, tmp_path):
    def imported(columns, **options):
        (file := tmp_path / "t.sql").write_text(f"CREATE TABLE mart.t ({columns})")
        return lake.imports.sql(file, **options)

    def broken(columns):
        changes = imported(columns, dry_run=True, fail_on_breaking=True).changes
        return [(it.column, it.change, each.kind, each.owners) for it in changes for each in it.breaks]

    imported("id int, mail text, cost int, note text")
    rules = """
        team: {name: finance}
        schema:
        - name: t
          properties: [{name: id, logicalType: integer}, {name: mail}]
          quality: [{type: sql, query: 'select sum(cost) from t', mustBe: 0}]
    """
    lake.contracts.set("sql://mart.t", contract(rules))
    assert broken("id bigint, mail int, cost int") == []
    assert broken("id text, email text, cost int") == [
        ("id", "retyped", "contract", ("finance",)), ("mail", "renamed", "contract", ("finance",)),
    ]  # fmt: skip
    with pytest.raises(RefusedError, match="cost is dropped"):
        imported("id int, mail text", fail_on_breaking=True)
    assert statuses(lake, "sql://mart.t")["t can be read"] == "error"


def test_the_gate_holds_a_dbt_model_to_its_contract(lake, tmp_path):
    def broken(select, schema="stg"):
        options = {"dry_run": True, "fail_on_breaking": True}
        report = import_dbt(
            lake, files, staged(select, schema) | mart("1 as n", f"{schema}_mart", schema), options=options, day=2
        )
        assert bool(report.failures) == any(each.breaks for each in report.changes)
        return [(it.column, it.change) for it in report.changes for each in it.breaks if each.kind == "contract"]

    import_dbt(
        lake, files := Folder(tmp_path / "dbt"), staged("id::int as id, email, age") | mart("1 as n", "stg_mart")
    )
    (ref,) = (each.ref for each in lake.search("people kind:table").hits if each.ref.endswith("people"))
    lake.contracts.set(
        ref, contract("schema: [{name: p, properties: [{name: id, logicalType: integer}, name: email]}]")
    )
    assert broken("id::bigint as id, email") == []
    assert broken("id::text as id, email, age") == [("id", "retyped")]
    assert broken("id::int as id, age", "pr_7") == [("email", "dropped")]


def test_apply_sets_checks_and_removes_contracts(lake, folder, tmp_path):
    (tmp_path / "c.yaml").write_text(contract("schema: [{name: s, properties: [{name: amount, required: true}]}]"))
    file, sources = tmp_path / "kglake.yaml", f"name: t\nsources: {{lake: {folder.path}}}\n"

    def applied(section):
        file.write_text(sources + section)
        return [(each.action, each.errors) for each in lake.apply(file).steps if each.section == "contracts"]

    assert [applied("contracts: {lake/sales/2024.csv: c.yaml}") for _ in range(2)] == [[("add", ())], [("keep", ())]]
    ((_, errors),) = applied("contracts: {lake/sales/2024.csv: {file: c.yaml, check: true}}")
    assert errors == ("amount has no nulls: 1 row, and must be 0",)
    assert applied("") == [("remove", ())] and not lake.contracts.ls()


def test_a_contract_is_for_those_who_may_write_and_hides_with_any_of_its_tables(team):
    for path, rights in (("shop", "r"), ("shop/closed", "none")):
        team.admin.directories.add(path)
        team.admin.access.grant(path, "ann", "rwd")
        team.admin.access.grant(path, "bob", rights)
    team.ann.files.upload(("open.csv", b"id,mail\n1,\n"), directory="shop")
    team.ann.files.upload(("secret.csv", b"id\n1\n"), directory="shop/closed")
    text = contract("schema: [{name: open, properties: [{name: mail, required: true, classification: pii}]}]")
    team.ann.contracts.set("shop", team.ann.contracts.draft("shop"))
    assert team.ann.contracts.check("shop")[0].ok and not team.bob.contracts.ls()
    assert "secret" not in str(team.bob.query("SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").rows)
    team.ann.contracts.set("shop/open.csv", text)
    (report,) = team.bob.contracts.check()
    assert (report.ok, report.commit) == (False, None) and "not stored" in report.warnings[0]
    for change in (
        lambda: team.bob.contracts.set("shop/open.csv", text + "\nname: mine"),
        lambda: team.bob.contracts.remove("shop/open.csv"),
        lambda: team.bob.update("DELETE WHERE { ?c kgl:contractText ?text }"),
    ):
        with pytest.raises(RefusedError):
            change()
    assert team.ann.contracts.check("shop/open.csv")[0].commit
    for path in ("/contracts", "/contracts?ref=shop/open.csv", "/resource?ref=shop/open.csv", "/"):
        assert ">failed<" in team.http("bob", "GET", path).text, path
    ann = Visitor.of(team, "ann")
    drafted = ann.get("/contracts", ref="shop/closed/secret.csv")
    assert "line 6" in error_at(ann.submit(drafted, "set", {"text": contract("schema: none")}), "text")
    saved = ann.submit(ann.get("/contracts", ref="shop/closed/secret.csv"), "set")
    assert "id has no nulls" in saved.text and len(team.ann.contracts.ls()) == 3
    assert "Removed the contract." in ann.submit(saved, "remove").text and len(team.ann.contracts.ls()) == 2
    team.ann.contracts.remove("shop/open.csv")
    assert not team.bob.show("shop/open.csv#mail").tags
