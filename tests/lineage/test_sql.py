"""Lineage from SQL scripts."""

import json
import re
from urllib.parse import unquote

import pytest

from kglake import Lake
from kglake.errors import InvalidInputError
from tests.harness import Folder, column, holds, run
from tests.lineage.manifests import artifact, node


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "work")


def stock(lake, files):
    files.write("shop/raw/customers.csv", "id,name,email\n1,Ada,a@example.org\n")
    files.write("shop/raw/orders.csv", "id,customer,amount\n1,1,9.5\n")
    files.write("shop/old/orders.csv", "id\n1\n")
    files.write("shop/raw/people.json", '[{"address": {"zip": "01234"}}]')
    lake.ingest(files.path / "shop", name="shop")
    return lake


@pytest.fixture
def shop(lake, files):
    return stock(lake, files)


def edges(lake, predicate="derivedFrom"):
    """Each as `table.field<table.field`, with tables by the last word of their names."""
    query = f"""SELECT ?a ?b ?an ?bn ?at ?bt {{ ?a kgl:{predicate} ?b
        OPTIONAL {{ ?a kgl:name ?an }} OPTIONAL {{ ?x kgl:hasField ?a ; kgl:name ?at }}
        OPTIONAL {{ ?b kgl:name ?bn }} OPTIONAL {{ ?y kgl:hasField ?b ; kgl:name ?bt }} }}"""

    def word(name):
        return re.sub(r"\.(csv|json)$", "", name).rpartition(".")[2]

    def end(term, name, table):
        return f"{word(table)}.{name}" if table else word(name) if name else "~" + unquote(str(term)).split("/")[-1]

    return {f"{end(a, an, at)}<{end(b, bn, bt)}" for a, b, an, bn, at, bt in lake.query(query).rows}


def into(found, table):
    return {each.removeprefix(f"{table}.") for each in found if each.startswith(f"{table}.")}


def test_values_copies_hashes_and_influences(shop, files):
    script = files.write(
        "a.sql",
        """CREATE TABLE mart.spend AS WITH o AS (SELECT * FROM raw.orders WHERE amount > 0)
        SELECT c.name, lower(md5(email)) AS key, sum(o.amount) AS total
        FROM RAW.Customers c JOIN o ON o.customer = c.id GROUP BY 1, 2 ORDER BY total""",
    )
    assert shop.imports.sql(script, dry_run=True).added and not edges(shop)
    report = shop.imports.sql(script)
    assert (report.pipelines, report.tables, report.columns, report.problems) == (1, 1, 3, ())
    assert edges(shop) == {
        *("spend<customers", "spend<orders", "spend.name<customers.name", "spend.total<orders.amount"),
        *("spend.key<~key", "~key<customers.email"),
    }
    assert edges(shop, "copiedFrom") == {"spend.name<customers.name"}
    assert holds(shop, "?key kgl:name 'key' ; kgl:derivedFrom [ kgl:masks true ]")
    keys = "orders.amount orders.customer customers.id customers.name customers.email"
    assert edges(shop, "influencedBy") == {f"spend.{a}<{b}" for a in ("name", "key", "total") for b in keys.split()}
    assert shop.imports.sql(script).commit is None
    files.write("a.sql", "CREATE TABLE mart.spend AS SELECT email AS name FROM raw.customers")
    shop.imports.sql(script)
    assert edges(shop) == {"spend<customers", "spend.name<customers.email"}
    assert not edges(shop, "influencedBy")


FORMS = {
    None: [
        (
            "CREATE VIEW @ (a) AS SELECT id FROM raw.orders UNION SELECT name FROM raw.customers",
            "a<orders.id a<customers.name",
        ),
        ("CREATE VIEW @ AS SELECT id FROM raw.orders EXCEPT SELECT id FROM raw.customers", "id<orders.id"),
        (
            "CREATE TABLE @ (a INT, b INT); INSERT INTO @ SELECT amount, id FROM raw.orders",
            "a<orders.amount b<orders.id",
        ),
        ("WITH c AS (SELECT * FROM ext) INSERT INTO @ (a) SELECT x + 1 FROM c", "a<ext.x"),
        ("CREATE VIEW @ AS WITH ext AS (SELECT y AS x FROM ext) SELECT x FROM ext", "x<ext.y"),
        ("CREATE VIEW @ AS SELECT p.address.zip FROM people p", "zip<address.zip"),
        (
            "CREATE VIEW @ AS SELECT (SELECT max(amount) FROM raw.orders WHERE customer = c.id) m FROM customers c",
            "m<orders.amount",
        ),
        ("CREATE VIEW @ AS SELECT sum(amount) OVER (PARTITION BY id) s, count(*) n FROM raw.orders", "s<orders.amount"),
        ("CREATE VIEW @ AS SELECT id FROM raw.orders JOIN customers USING (id)", "id<orders.id id<customers.id"),
        ("CREATE VIEW @ AS SELECT amount * 2 AS a, a + 1 AS b FROM raw.orders", "a<orders.amount b<orders.amount"),
        (
            "CREATE VIEW @ AS WITH RECURSIVE r (a, b) AS (SELECT id, amount FROM raw.orders "
            "UNION ALL SELECT b, a FROM r) SELECT a FROM r",
            "a<orders.id a<orders.amount",
        ),
        (
            "MERGE INTO @ t USING customers s ON t.k = s.id WHEN MATCHED THEN UPDATE SET t.a = s.name "
            "WHEN NOT MATCHED THEN INSERT (k, a) VALUES (id, email)",
            "a<customers.name a<customers.email k<customers.id",
        ),
        ("CREATE VIEW @ AS SELECT md5(x) AS x, x AS y FROM ext", "x<~x y<ext.x"),
        ("UPDATE @ SET a = c.name FROM customers c WHERE c.id = k", "a<customers.name"),
        ("CREATE TEMP TABLE tmp AS SELECT id FROM customers; CREATE TABLE @ AS SELECT * FROM tmp", "id<tmp.id"),
    ],
    "postgres": [
        ("\\set QUIET on\nCREATE TABLE @ AS SELECT name FROM customers WITH NO DATA", "name<customers.name"),
        ("COPY s FROM stdin;\nO'Neil\n\\.\nCREATE VIEW @ AS SELECT id FROM customers", "id<customers.id"),
        ("CREATE TABLE n AS SELECT id FROM customers; ALTER TABLE n RENAME TO @", "id<n.id"),
        (
            "CREATE TABLE @ (a INT, z INT); ALTER TABLE @ ADD COLUMN b TEXT; ALTER TABLE @ DROP COLUMN z; "
            "ALTER TABLE @ OWNER TO x; INSERT INTO @ SELECT id, name FROM customers",
            "a<customers.id b<customers.name",
        ),
        ("CREATE VIEW @ AS SELECT to_json(c) j FROM (SELECT email FROM customers) c", "j<customers.email"),
        ("CREATE VIEW @ AS SELECT b FROM ext, UNNEST(x, y) AS u (a, b)", "b<ext.y"),
    ],
    "snowflake": [
        ("CREATE VIEW @ AS SELECT $2 AS a FROM IDENTIFIER('raw.customers')", "a<customers.name"),
        (
            "CREATE VIEW @ AS SELECT * FROM raw.orders PIVOT (sum(amount) FOR customer IN (1 AS a))",
            "id<orders.id a<orders.amount",
        ),
        (
            "CREATE VIEW @ AS SELECT k, v FROM customers UNPIVOT (v FOR k IN (id, name))",
            "v<customers.id v<customers.name",
        ),
    ],
    "oracle": [("COMMIT\n/\nCREATE TABLE @ AS SELECT ROWNUM r, id FROM customers", "id<customers.id")],
    "mysql": [("REPLACE INTO @ (a) SELECT id FROM customers", "a<customers.id")],
    "bigquery": [
        ("BEGIN\nCREATE TABLE @ AS SELECT id FROM customers; END", "id<customers.id"),
        (
            "CREATE TABLE @ AS SELECT * EXCEPT (id, email) REPLACE (email AS name) FROM `raw.customers`",
            "name<customers.email",
        ),
        ("CREATE TABLE @ AS SELECT e FROM customers, UNNEST(SPLIT(email)) AS e", "e<customers.email"),
        ("CREATE TABLE @ AS SELECT TO_HEX(SHA256(email)) AS h FROM customers", "h<~h"),
    ],
    "spark": [
        (
            "MERGE INTO @ t USING (SELECT id FROM customers) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
            "id<customers.id",
        ),
        ("CREATE TABLE @ AS SELECT w FROM customers LATERAL VIEW explode(split(name, ' ')) x AS w", "w<customers.name"),
    ],
    "tsql": [
        (
            "SET NOCOUNT ON\nPRINT 'go'\nIF OBJECT_ID('@') IS NOT NULL DROP TABLE IF EXISTS @\n"
            "SELECT CASE WHEN 1 = 1 THEN name ELSE '' END a INTO @ FROM customers\nBEGIN TRY\n"
            "INSERT INTO @ (b) SELECT id FROM customers UNION ALL SELECT [end] FROM ext\n"
            "UPDATE @ SET c = a END TRY BEGIN CATCH THROW END CATCH;\n"
            "WITH w AS (SELECT x FROM ext) MERGE @ t USING w ON 1 = 1 WHEN MATCHED THEN UPDATE SET d = w.x",
            "a<customers.name b<customers.id b<ext.end c<tsql0.a d<ext.x",
        ),
        ("SELECT [name] INTO #t FROM customers\nGO\nSELECT * INTO @ FROM #t", "name<t.name"),
        ("SET NOCOUNT ON\nINSERT INTO @ (a) SELECT x FROM ext", "a<ext.x"),
        ("IF 1 = 1 BEGIN WITH w AS (SELECT x FROM ext) INSERT INTO @ (a) SELECT x FROM w END", "a<ext.x"),
        ("UPDATE x SET a = c.name FROM @ x JOIN customers c ON c.id = x.k", "a<customers.name"),
    ],
}


def test_forms_of_statement(shop, files):
    for dialect, forms in FORMS.items():
        text = ";\n".join(sql.replace("@", f"{dialect}{at}".lower()) for at, (sql, _) in enumerate(forms))
        assert shop.imports.sql(files.write(f"{dialect}.sql", text), dialect=dialect).problems == ()
        found = edges(shop)
        for at, (sql, expected) in enumerate(forms):
            assert into(found, f"{dialect}{at}".lower()) == set(expected.split()), sql


def test_star_takes_columns_from_other_files_and_imports(shop, files):
    files.write("etl/a.sql", "CREATE VIEW second AS SELECT * FROM first; CREATE VIEW open AS SELECT * FROM ext")
    files.write("etl/b.sql", "CREATE VIEW first AS SELECT z, y FROM ext")
    report = shop.imports.sql(files.path / "etl")
    assert [each.reason for each in report.problems] == ["The columns of ext are not known, so * is not fully traced."]
    assert shop.imports.sql(files.path / "etl").commit is None
    shop.imports.sql(files.write("c.sql", "INSERT INTO third (a, b) SELECT * FROM second"))
    assert {"second.z<first.z", "third.a<second.z", "third.b<second.y", "open<ext"} <= edges(shop)


def test_paths_find_scanned_files(shop, files):
    path = (files.path / "shop/old/orders.csv").as_posix()
    script = f"""CREATE TABLE a AS SELECT * FROM read_csv('{path}', header = true);
        CREATE TABLE b AS SELECT orders.amount FROM './raw/orders.csv';
        CREATE TABLE c AS SELECT x FROM read_parquet('s3://bucket/Events/*/*.parquet');
        CREATE TABLE d (k INT); COPY d FROM '{path}'; COPY (SELECT k FROM d) TO 's3://bucket/e.csv'"""
    assert shop.imports.sql(files.write("a.sql", script), dialect="duckdb").problems == ()
    expected = {"a.id<orders.id", "b.amount<orders.amount", "c.x<Events.x", "d.k<orders.id", "e.k<d.k"}
    assert {each for each in edges(shop) if "." in each} == expected
    assert column(shop, "SELECT ?p { [ kgl:path 'sql://a' ] kgl:derivedFrom/kgl:path ?p }") == ["shop/old/orders.csv"]


def test_an_ambiguous_name_is_reported_and_can_be_settled(shop, files):
    script = files.write("a.sql", "CREATE VIEW v AS SELECT id FROM orders")
    [problem] = shop.imports.sql(script, namespace="dw").problems
    assert problem.place == "orders" and "shop/old/orders.csv, shop/raw/orders.csv" in problem.reason
    assert not edges(shop)
    assert not shop.imports.sql(script, namespace="dw", tables={"Orders": "shop/old/orders.csv"}).problems
    assert column(shop, "SELECT ?p { [ kgl:path 'dw://v' ] kgl:derivedFrom/kgl:path ?p }") == ["shop/old/orders.csv"]
    with pytest.raises(InvalidInputError, match="not a table"):
        shop.imports.sql(script, tables={"orders": "shop/old"})
    with pytest.raises(InvalidInputError, match="not a SQL dialect"):
        shop.imports.sql(script, dialect="cobol")


def test_bad_statements_and_odd_files_cost_only_themselves(lake, files):
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252"):
        files.write(f"{encoding}.sql", f'-- é\r\nCREATE VIEW "{encoding}" AS\r\nSELECT é FROM s;\r\n'.encode(encoding))
    files.write("binary.sql", b"\x89PNG\0\0\1")
    lines = [
        "CREATE VIEW a AS SELECT x FROM s",
        "CREATE VIEW b AS SELECT FROM WHERE (",
        f"CREATE VIEW c AS SELECT {'(' * 5000}x{')' * 5000} FROM s",
        f"CREATE VIEW c AS SELECT {'NOT ' * 5000}x FROM s",
        f"CREATE VIEW d AS SELECT {'x + ' * 2000}x AS x FROM s{' UNION SELECT x FROM s' * 1100}",
        "CALL something()",
        "CREATE FUNCTION g() RETURNS INT AS 'INSERT INTO t SELECT x FROM s'",
        "UPDATE t JOIN s ON t.k = s.k SET s.x = t.k",
        "CREATE VIEW e AS SELECT 'open FROM s",
        "CREATE VIEW f AS SELECT x FROM s",
    ]
    files.write("mixed.sql", ";\n".join(lines))
    places = [each.place.rpartition("/")[2] for each in lake.imports.sql(files.path).problems]
    assert sorted(places) == ["binary.sql", *(f"mixed.sql, line {line}" for line in (2, 3, 4, 6, 7, 9))]
    assert {each for each in edges(lake) if "." in each} == {
        *(f"{name}.x<s.x" for name in "adf"),
        "s.x<t.k",
        *(f"{name}.é<s.é" for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
    }


def test_the_shell_and_a_server(home, files, serve):
    script = files.write("a.sql", "CREATE VIEW v AS SELECT x FROM s;\nSELECT (")
    done = run(home, "import", "sql", script, "--dialect", "duckdb", "--table", "s=s3://bucket/t")
    assert "Traced 1 column of 1 table in 1 file, with 1 problem." in done.stdout
    assert "a.sql, line 2: It cannot be parsed" in done.stderr
    manifest = artifact(files, "manifest", node("model", "m", "mart", "select x from s"), {})
    assert json.loads(run(home, "import", "dbt", manifest, "--json", "--dry-run").stdout)["columns"] == 1
    with Lake.connect(serve().url) as remote:
        report = remote.imports.sql(script, tables={"s": "s3://bucket/t"})
        assert report.commit is None and report.problems[0].place.endswith("line 2")
        remote.imports.dbt(manifest)
        assert edges(remote) == {"v<t", "v.x<t.x", "m<s", "m.x<s.x"}
