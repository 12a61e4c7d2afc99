"""Databases as they really are: odd names, changes between scans, missing rights, and secrets in URLs."""

import json
import sqlite3
import time
from contextlib import closing

import duckdb
import pytest

from kglake import InvalidInputError, LimitError, ReadOptions, RefusedError, UnavailableError
from kglake.features.health import measurements
from kglake.model.fields import FieldWriter
from kglake.sources.databases import reflection, tables
from kglake.sources.databases.connections import Database, connected
from kglake.sources.schemes import locate
from tests.database_servers import PASSWORD
from tests.harness import column, run

PROFILE = ReadOptions(profile=True)
ODD = """
CREATE SCHEMA "Sales Dept"; CREATE SCHEMA audit;
CREATE DOMAIN mail AS text NOT NULL; CREATE DOMAIN work_mail AS mail; CREATE TYPE spot AS (x int, y int);
CREATE TABLE "Sales Dept"."a/b" ("50%" int, "x.y" int, "#n" work_mail, tags text[], s spot, p point, j json,
  PRIMARY KEY ("50%", "x.y"));
INSERT INTO "Sales Dept"."a/b" VALUES (1, 1, 'ada@example.org', NULL, (1, 2), '(1,2)', '{"to": "bo@example.org"}');
CREATE TABLE "Orders" (b int, a int, FOREIGN KEY (a, b) REFERENCES "Sales Dept"."a/b");
CREATE TABLE orders (id int); CREATE TABLE ".." ("it""s" int); CREATE TABLE bare (); CREATE TABLE audit.log (id int);
CREATE VIEW "v#1" AS SELECT o.a, t."#n" AS contact FROM "Orders" o JOIN "Sales Dept"."a/b" t ON t."x.y" = o.b;
CREATE TABLE visits (day date, town text) PARTITION BY RANGE (day);
CREATE TABLE old PARTITION OF visits DEFAULT PARTITION BY LIST (town);
CREATE TABLE audit.old_oslo PARTITION OF old FOR VALUES IN ('Oslo');
CREATE TABLE twins ("Mail" text, mail text);
CREATE VIEW swapped AS SELECT t.mail AS "Mail", t."Mail" AS mail FROM (SELECT * FROM twins) t;
CREATE VIEW " in_oslo " AS SELECT 1 AS one; CREATE VIEW in_oslo AS SELECT day FROM audit.old_oslo;
"""


def paths(lake):
    return column(lake, "SELECT ?path { [] a kgl:Table ; kgl:path ?path }")


def sources_of(lake, ref):
    return {
        lake.show(it).ref for (it,) in lake.query(f"SELECT ?it {{ <{lake.show(ref).iri}> kgl:derivedFrom ?it }}").rows
    }


def test_odd_names_types_keys_and_partitions(lake, postgres):
    url = postgres.url(postgres.create(ODD))
    report = lake.ingest(url, name="db", exclude=["/audit"], options=PROFILE)
    assert report.warnings == ()
    names = [
        "Sales Dept/a%2Fb",
        *(f"public/{it}" for it in (" in_oslo ", "%2E%2E", "Orders", "bare", "in_oslo", "orders")),
        *(f"public/{it}" for it in ("swapped", "twins", "v#1", "visits")),
    ]
    assert paths(lake) == [f"db/{each}" for each in names]
    assert sources_of(lake, "db/public/swapped#Mail") == {"db/public/twins#mail"}
    assert sources_of(lake, "db/public/swapped#mail") == {"db/public/twins#Mail"}
    odd = lake.show("db/Sales Dept/a%2Fb")
    assert [(it.data_type, it.not_null, it.in_primary_key, it.null_count, it.suggested_tags) for it in odd.fields] == [
        ("integer", True, True, 0, ()),
        ("integer", True, True, 0, ()),
        ("string", True, False, 0, ("email",)),
        ("array", False, False, 1, ()),
        ("object", False, False, 0, ()),
        ("unknown", False, False, 0, ()),
        ("object", False, False, 0, ("email",)),
    ]
    assert [it.references for it in lake.show("db/public/Orders").fields] == [
        (odd.fields[1].ref,),
        (odd.fields[0].ref,),
    ]
    assert sources_of(lake, "db/public/v#1#contact") == {odd.fields[2].ref}
    assert sources_of(lake, "db/public/v#1#a") == {"db/public/Orders#a"}
    assert sources_of(lake, "db/public/in_oslo#day") == {"db/public/visits#day"}
    assert [it.path for it in lake.ls("db/public/visits")] == [
        "db/public/visits/audit.old_oslo",
        "db/public/visits/old",
    ]
    address = url.replace(f":{PASSWORD}", "")
    assert [lake.show(f"{address}.public.{it}").name for it in ("Orders", "orders", "old")] == [
        "Orders",
        "orders",
        "visits",
    ]
    assert lake.ingest(url, name="db").commit is None

    narrowed = lake.ingest(url, name="db", options=ReadOptions(schemas=("sales*", "sals")))
    assert paths(lake) == [odd.ref] and narrowed.warnings == ("--schema sals selects no schema that has tables.",)
    with pytest.raises(InvalidInputError, match="no table in a schema sals"):
        lake.ingest(url, name="db", options=ReadOptions(schemas=("sals",)))


def test_a_rescan_follows_changes_and_keeps_what_people_said(lake, postgres):
    name = postgres.create("""
        CREATE TABLE guests (id int PRIMARY KEY, email text, fax text, town varchar(9), age text);
        COMMENT ON COLUMN guests.town IS 'Theirs'; COMMENT ON COLUMN guests.id IS 'First';
        CREATE VIEW mail AS SELECT email FROM guests; CREATE VIEW spare AS SELECT id FROM guests;
    """)
    lake.ingest(postgres.url(name), name="db")
    lake.tags.add("db/public/guests#email", "pii")
    lake.describe("db/public/guests#town", description="Ours")
    assert lake.show("db/public/mail#email").effective_tags == ("pii",)
    postgres.run(
        name,
        """ALTER TABLE guests RENAME email TO contact; ALTER TABLE guests DROP fax, ADD phone text,
           ALTER town TYPE varchar(80), ALTER age TYPE int USING 0, DROP CONSTRAINT guests_pkey;
           COMMENT ON COLUMN guests.town IS 'Newer'; COMMENT ON COLUMN guests.id IS 'Second'; DROP VIEW spare""",
    )
    report = lake.ingest(postgres.url(name), name="db")
    assert {(it.change, it.field, it.old_name or it.old_type) for it in report.field_changes} == {
        ("renamed", "contact", "email"),
        ("removed", "fax", "string"),
        ("added", "phone", None),
        ("retyped", "town", "character varying(9)"),
        ("retyped", "age", "string"),
    }
    assert (report.changed, report.removed) == (("db/public/guests",), ("db/public/spare",))
    key, contact, town, *_ = lake.show("db/public/guests").fields
    assert (key.description, key.in_primary_key, contact.tags, town.description) == ("Second", False, ("pii",), "Ours")
    pipelines = "SELECT ?name { [] a kgl:Pipeline ; rdfs:label ?name }"
    assert column(lake, pipelines) == ["db/public/mail"]

    postgres.run(name, "ALTER TABLE guests RENAME TO people; ALTER VIEW mail RENAME TO post")
    assert len(lake.ingest(postgres.url(name), name="db").moved) == 2
    assert sources_of(lake, "db/public/post#email") == {"db/public/people#contact"}
    postgres.run(name, "CREATE OR REPLACE VIEW post AS SELECT 'none'::text AS email")
    lake.ingest(postgres.url(name), name="db")
    assert lake.show("db/public/post#email").effective_tags == ()
    lake.forget("db")
    assert column(lake, pipelines) == [] and lake.check().problems == ()


def test_a_plain_scan_samples_all_tables_in_one_go_and_keeps_its_suggestions_when_it_cannot(
    lake, postgres, monkeypatch
):
    name = postgres.create("""
        CREATE TABLE guests (contact text, "it's $$ 5%" text); INSERT INTO guests VALUES ('ada@example.org', 'x');
        CREATE ROLE looker LOGIN PASSWORD 'looks'
    """)
    sent, rows = [], Database.rows
    monkeypatch.setattr(Database, "rows", lambda *given: sent.append(given[1]) or rows(*given))

    def scan(*login, **options):
        sent.clear()
        return lake.ingest(postgres.url(name, *login), name="db", options=ReadOptions(**options))

    def suggested(table="guests"):
        return lake.show(f"db/public/{table}").fields[0].suggested_tags

    assert scan().warnings == () and suggested() == ("email",) and lake.show("db/public/guests").row_count == 1
    few = len(sent)
    postgres.run(name, "".join(f"CREATE TABLE {it} AS TABLE guests;" for it in "abz"))
    assert scan().warnings == () and len(sent) == few and suggested("z") == ("email",)

    with postgres.connect(name) as other, other.transaction():
        other.execute("LOCK b")
        report = scan(profile_seconds=0.5)
    assert "public/b" in report.warnings[0] and "locked" in report.warnings[0] and suggested("b") == ("email",)
    postgres.run(name, "ALTER TABLE guests RENAME contact TO reach")
    (warning,) = scan("looker", "looks", profile_seconds=30).warnings
    assert warning.startswith("public/a, public/b, public/guests, public/z: not sampled") and suggested() == ("email",)

    postgres.run(name, "DROP EXTENSION plpgsql")
    assert scan().warnings == () and suggested() == ("email",) and len(sent) > few
    assert scan(profile=False).warnings == () and suggested() == () and not any("LIMIT" in it for it in sent)


def test_a_rescan_passes_over_unchanged_fields_but_not_after_a_revert(lake, tmp_path, monkeypatch):
    def scan(script="", **options):
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            database.executescript(script)
        return lake.ingest(f"sqlite:///{tmp_path}/a.db", name="db", **options)

    scan("CREATE TABLE t (a int, b int)")
    second = scan("DROP TABLE t; CREATE TABLE t (a text, b int)")
    scan("DROP TABLE t; CREATE TABLE t (a text, b text)")
    lake.revert(second.commit, force=True)
    assert [each.field for each in scan().field_changes] == ["a"]
    written, write = [], FieldWriter.write
    monkeypatch.setattr(FieldWriter, "write", lambda *given: written.append(given[1]) or write(*given))
    assert scan().commit is None and not written
    assert scan(reread=True).commit is None and written


def test_health_trusts_an_estimate_only_when_it_collapses_and_sees_a_dropped_column(lake, postgres, monkeypatch):
    name = postgres.create("""
        CREATE TABLE sales WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 200) AS id, 1 AS amount
    """)

    def scan(day, script):
        postgres.run(name, script)
        monkeypatch.setattr(measurements, "now", lambda: round(time.time() + day * 86_400, 3))
        lake.ingest(postgres.url(name), name="db")
        return {(each.ref, each.detail.partition(":")[0]) for each in lake.findings.ls()}

    for day, rows in enumerate([1000, 1300, 1000, 1300, 1000, 1300, 5000, 400]):
        assert not scan(day, f"UPDATE pg_class SET reltuples = {rows} WHERE relname = 'sales'")
    assert not scan(30, "SELECT 1")
    assert scan(31, "DELETE FROM sales") == {("db/public/sales", "shrunk")}
    assert scan(32, "INSERT INTO sales SELECT generate_series(1, 200); ALTER TABLE sales DROP amount") == {
        ("db/public/sales#amount", "breaking change")
    }


def test_what_a_role_may_not_read_stays_as_it_was(lake, postgres):
    name = postgres.create("""
        CREATE SCHEMA hr; CREATE TABLE hr.pay (amount int); CREATE TABLE own (id int); CREATE TABLE locked (id int);
        CREATE TABLE some_rows (id int); INSERT INTO some_rows VALUES (1);
        ALTER TABLE some_rows ENABLE ROW LEVEL SECURITY;
        CREATE ROLE clerk LOGIN PASSWORD 'clerks'; GRANT SELECT ON some_rows, locked TO clerk;
    """)
    lake.ingest(postgres.url(name), name="db")
    lake.tags.add("db/hr/pay#amount", "pay")
    with postgres.connect(name) as other, other.transaction():
        other.execute("LOCK locked")
        options = ReadOptions(match="locked", profile_seconds=0.05)
        report = lake.ingest(postgres.url(name, "clerk", "clerks"), name="db", options=[PROFILE, options])
    assert report.removed == () and lake.show("db/hr/pay#amount").tags == ("pay",)
    assert report.warnings == (
        "db/public/locked: not profiled: it was locked, or took over 0.05 s; allow more with --profile-seconds",
        "db/public/own: not profiled: this user may not read all of its rows",
        "db/public/some_rows: not profiled: this user may not read all of its rows",
        "db/hr: this role has no USAGE on the schema. What was known there is kept.",
    )
    assert lake.show("db/hr").error == "this role has no USAGE on the schema"
    lake.ingest(postgres.url(name, "clerk", "clerks"), name="new", options=ReadOptions(schemas=("hr",)))
    assert [(each.path, bool(each.error)) for each in lake.ls("new", recursive=True)] == [("new/hr", True)]
    assert lake.ingest(postgres.url(name), name="db").warnings == () and lake.show("db/hr").error is None


def test_mariadb_tells_what_is_hidden_from_what_is_gone(lake, mariadb, monkeypatch, tmp_path):
    other = mariadb.create("CREATE TABLE towns (id int PRIMARY KEY)")
    name = mariadb.create(f"""
        CREATE TABLE `a%b` (id int PRIMARY KEY, town int REFERENCES {other}.towns (id), email text, size enum('s'),
          spot geometry, extra json);
        INSERT INTO `a%b` VALUES (1, NULL, 'ada@example.org', 's', point(1, 2), '{{}}');
        CREATE VIEW unpacked AS SELECT j.e FROM `a%b` t, json_table(t.extra, '$' COLUMNS (e text PATH '$.e')) j;
        CREATE TABLE secret (id int); CREATE TABLE timeout (id int); CREATE TABLE half (id int, pay int);
        CREATE TABLE parted (id int) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (5));
        CREATE VIEW mail AS SELECT lower(email) AS address FROM `a%b`;
        CREATE USER clerk IDENTIFIED BY 'clerks'; GRANT SELECT (id) ON half TO clerk; GRANT SELECT ON `a%b` TO clerk;
        GRANT SELECT ON mail TO clerk; GRANT SELECT ON timeout TO clerk; GRANT SELECT ON parted TO clerk
    """)
    lake.ingest(mariadb.url(other), name="geo")
    assert lake.ingest(mariadb.url(name), name="db", options=PROFILE).warnings == ()
    lake.tags.add(f"db/{name}/a%b#email", "pii")
    before = lake.show(f"db/{name}/a%b")
    assert before.fields[1].references == (f"geo/{other}/towns#id",) and before.fields[2].distinct_count == 1
    assert lake.show(f"db/{name}/parted/low").partition_value == "5"
    assert lake.show(f"mysql://127.0.0.1:{mariadb.port}/{name}.secret").ref == f"db/{name}/secret"
    assert sources_of(lake, f"db/{name}/unpacked#e") == {f"db/{name}/a%b#extra"}
    mariadb.run(name, "DROP TABLE timeout")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".my.cnf").write_text(f'[client]\nuser = clerk\npassword = "clerks"\nsocket = {tmp_path}/none\n')
    report = lake.ingest(f"{mariadb.scheme}://127.0.0.1:{mariadb.port}/{name}", name="db")
    assert report.removed == (f"db/{name}/timeout",) and report.field_changes == ()
    assert [each.partition(":")[0].rpartition("/")[2] for each in report.warnings] == [
        "secret",
        "unpacked",
        "half",
        "mail",
    ]
    assert lake.show(f"db/{name}/a%b") == before
    assert lake.show(f"db/{name}/mail#address").effective_tags == ("pii",)


def test_the_reader_for_other_systems_agrees_with_postgresqls_own(postgres):
    def facts(listing):
        return {
            (it.schema, it.name, it.kind, bool(it.definition)): [
                (each.name, each.in_primary_key, each.references) for each in it.columns.values()
            ]
            for it in listing.tables
            if "old" not in it.name
        }

    with connected(postgres.url(postgres.create(ODD)), 60) as database:
        assert facts(reflection.read(database, bool)) == facts(tables.listed(database, bool))


def test_a_connection_only_reads_and_keeps_its_time_limit(postgres, mariadb, tmp_path):
    script = "CREATE TABLE t (id int)"
    with closing(sqlite3.connect(tmp_path / "a.db")) as lite, duckdb.connect(tmp_path / "a.duckdb") as duck:
        lite.execute(script)
        duck.execute(script)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    digits = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)"
    for url, slow in (
        (postgres.url(postgres.create(script)), "SELECT pg_sleep(60)"),
        (mariadb.url(mariadb.create(script)), f"{digits} SELECT sum(a.i * b.i * c.i * d.i) FROM n a, n b, n c, n d"),
        ((tmp_path / "a.db").as_uri(), endless),
        ((tmp_path / "a.duckdb").as_uri(), endless),
    ):
        with connected(url, 60) as database:
            for statement in ("INSERT INTO t VALUES (1)", "DROP TABLE t"):
                with pytest.raises(RefusedError):
                    database.rows(statement)
            assert database.rows("SELECT count(*) FROM t") == [(0,)]
            database.limit(0.1)
            with pytest.raises(LimitError):
                database.rows(slow)


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("postgres://me:a@b/c?d#e@DB:5432/shop/", "postgresql://me@db:5432/shop"),
        ("postgresql://me:123/x@db/shop", "postgresql://me@db/shop"),
        ("postgresql://me:a?b=c@[::1]/shop", "postgresql://me@[::1]/shop"),
        (
            "postgresql://db/shop?user=me&password=a@b&sslpassword=c&passfile=f",
            "postgresql://db/shop?passfile=f&user=me",
        ),
        ("mysql+pymysql://me@db/shop?passwd=a", "mysql://me@db/shop"),
        ("mssql://me@db/shop?driver=x%3BPWD%3Da&Encrypt=yes", "mssql://me@db/shop?Encrypt=yes"),
        ("databricks://token:a@host?catalog=c&access_token=b", "databricks://token@host?catalog=c"),
        ("bigquery://project?credentials_base64=a", "bigquery://project"),
    ],
)
def test_a_location_has_no_secret(url, location):
    assert locate(url) == locate(location) == location


def test_no_password_and_no_cell_reaches_a_message_or_the_home(home, lake, postgres, monkeypatch):
    name = postgres.create("CREATE TABLE t (a text, b text); INSERT INTO t VALUES ('ada@example.org', 'Lillehammer')")
    url = postgres.url(name, password=None)
    with pytest.raises(UnavailableError, match="authentication failed") as refusal:
        lake.ingest(postgres.url(name, password="wr@ng/word"))
    assert "wr@ng" not in str(refusal.value) and "/word" not in str(refusal.value)
    for mistake in ("jdbc:postgresql://db/shop?password=s3cr", "host=db password=s3cr", "postgresql:/me:s3cr@db/shop"):
        with pytest.raises(InvalidInputError, match="USER@HOST") as refusal:
            lake.ingest(mistake)
        assert "s3cr" not in str(refusal.value)
    done = run(home, "ingest", postgres.url(name), "--profile", "--json")
    assert json.loads(done.stdout)["source"] == name and "s3cr" not in done.stdout + done.stderr
    assert lake.ingest(f"{url}?password={PASSWORD.replace('#', '%23')}").commit is None
    monkeypatch.setenv("KGLAKE_DATABASE_PASSWORD", PASSWORD)
    assert lake.ingest(url).commit is None and lake.show(f"{name}/public/t#a").suggested_tags == ("email",)
    stored = b"".join(each.read_bytes() for each in home.rglob("*") if each.is_file())
    assert name.encode() in stored and not any(it in stored for it in (b"s3cr", b"ada@", b"Lillehammer"))
    assert lake.search("Lillehammer").total == 0
    lake.ingest(url, options=ReadOptions(samples=True))
    assert lake.search("Lillehammer").total and not lake.search("ada").total
