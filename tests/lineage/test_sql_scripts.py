"""What an import of SQL stores beside edges, and what a newer version of a script changes."""

import io
import re
from contextlib import closing

import pytest

from kglake import Lake
from kglake.features.lineage.sql.recorder import Recorder
from kglake.features.lineage.sql.scripts import trace_view
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings
from kglake.kernel.operation import Caller, Session
from kglake.kernel.service import Service
from kglake.settings import Settings
from tests.harness import Folder, column, holds
from tests.lineage.upstream import upstream_of


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "work")


def said(lake, predicate):
    query = f"""SELECT ?name ?value {{ ?s {predicate} ?o
        {{ ?s kgl:path ?name }}
        UNION {{ ?t kgl:path ?p ; kgl:hasField ?s . ?s kgl:name ?n BIND(CONCAT(?p, ".", ?n) AS ?name) }}
        BIND(STR(?o) AS ?value) }}"""
    return {name.removeprefix("sql://"): value.rpartition("%2F")[2] for name, value in lake.query(query).rows}


def tags(lake, ref):
    return lake.show(f"sql://{ref}").effective_tags


def untraced(lake):
    query = """SELECT ?place ?path { ?pipeline kgl:followed ?plan . ?step kgl:inPlan ?plan ; rdfs:label ?place ;
        kgl:operationKind "untraced" OPTIONAL { ?step kgl:input/kgl:path ?path } }"""
    return {(place.rpartition("/")[2], path) for place, path in lake.query(query).rows}


def test_every_view_of_pagila_is_traced_to_real_columns(lake, shared_data):
    dump = shared_data / "databases/pagila/pagila-schema.sql"
    report, text = lake.imports.sql(dump, dialect="postgres"), dump.read_text()
    lines = text.splitlines()
    starts = {" ".join(lines[int(each.place.rpartition(" ")[2]) - 1].split()[:2]) for each in report.problems}
    assert starts <= {"CREATE FUNCTION", "CREATE TRIGGER"}
    declared = {
        f"{table}.{name}"
        for table, body in re.findall(r"(?ms)^CREATE TABLE (\S+) \((.*?)^\)", text)
        for name in re.findall(r"(?m)^    \"?([a-z]\w*)", body)
    }
    views, upstream = re.findall(r"(?m)^CREATE (?:MATERIALIZED )?VIEW (\S+)", text), upstream_of(lake, "sql")
    of_views = {name: sources for name, sources in upstream.items() if name.rpartition(".")[0] in views}
    assert len(views) == 8 and {name.rpartition(".")[0] for name in of_views} == set(views)
    assert all(sources and sources <= declared for sources in of_views.values())
    assert set(upstream) - set(of_views) == declared
    assert of_views["public.customer_list.name"] == {"public.customer.first_name", "public.customer.last_name"}
    assert of_views["public.staff_list.zip code"] == {"public.address.postal_code"}
    assert said(lake, "kgl:references")["public.city.country_id"].endswith("public.country#country_id")
    assert lake.imports.sql(dump, dialect="postgres").commit is None


DDL = {
    "postgres": """CREATE TABLE p (id INT, PRIMARY KEY (id)); CREATE TABLE c (p INT, n VARCHAR(9));
        ALTER TABLE ONLY c ADD CONSTRAINT f FOREIGN KEY (p) REFERENCES p; COMMENT ON COLUMN c.n IS 'Name';
        COMMENT ON TABLE c IS 'Child'""",
    "mysql": """CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT, n VARCHAR(9) COMMENT 'Name', KEY k (p),
        CONSTRAINT f FOREIGN KEY (p) REFERENCES p (id)) ENGINE=InnoDB COMMENT='Child'""",
    "snowflake": """CREATE TABLE p (id INT PRIMARY KEY);
        CREATE TABLE c (p INT REFERENCES p (id), n VARCHAR(9) COMMENT 'Name') COMMENT = 'Child'""",
    "bigquery": """CREATE TABLE p (id INT64, PRIMARY KEY (id) NOT ENFORCED); CREATE TABLE c (p INT64,
        n STRING(9) OPTIONS (description = 'Name'), FOREIGN KEY (p) REFERENCES p (id) NOT ENFORCED)
        OPTIONS (description = 'Child')""",
    "oracle": """CREATE TABLE "P" ("ID" INTEGER NOT NULL ENABLE,
        CONSTRAINT "K" PRIMARY KEY ("ID") USING INDEX PCTFREE 10 ENABLE)
        SEGMENT CREATION IMMEDIATE PCTFREE 10 STORAGE (INITIAL 65536) TABLESPACE "USERS";
        CREATE TABLE c (p INTEGER, n VARCHAR2(9 BYTE)); COMMENT ON COLUMN c.n IS 'Name'; COMMENT ON TABLE c IS 'Child';
        ALTER TABLE c ADD CONSTRAINT f FOREIGN KEY (p) REFERENCES p (id) ENABLE""",
    "tsql": """CREATE TABLE [p] ([id] [int] IDENTITY(1,1) NOT NULL, CONSTRAINT [k] PRIMARY KEY CLUSTERED ([id] ASC)
        WITH (PAD_INDEX = OFF) ON [PRIMARY]) ON [PRIMARY]
        GO
        CREATE TABLE c (p INT, n NVARCHAR(9))
        ALTER TABLE c WITH CHECK ADD CONSTRAINT f FOREIGN KEY (p) REFERENCES p (id)
        GO
        EXEC sys.sp_addextendedproperty @name=N'MS_Description', @value=N'Name' , @level0type=N'SCHEMA',
        @level0name=N'dbo', @level1type=N'TABLE',@level1name=N'c', @level2type=N'COLUMN',@level2name=N'n'
        GO
        EXEC sp_addextendedproperty 'MS_Description', 'Child', 'SCHEMA', 'dbo', 'TABLE', 'c'""",
}


@pytest.mark.parametrize("dialect", DDL)
def test_ddl_gives_types_comments_and_keys(lake, files, dialect):
    script = files.write("ddl.sql", DDL[dialect])
    assert lake.imports.sql(script, dialect=dialect).problems == ()
    kinds = {name.lower(): kind for name, kind in said(lake, "kgl:dataType").items()}
    assert kinds == {"p.id": "integer", "c.p": "integer", "c.n": "string"}
    assert "(9" in said(lake, "kgl:nativeType")["c.n"]
    assert said(lake, "dct:description") == {"c": "Child", "c.n": "Name"}
    assert [each.lower() for each in said(lake, "kgl:inPrimaryKey")] == ["p.id"]
    assert holds(lake, "[ kgl:name 'p' ] kgl:references [ kgl:inPrimaryKey true ]")
    assert lake.imports.sql(script, dialect=dialect).commit is None


def test_later_ddl_replaces_earlier_ddl_and_not_what_people_wrote(lake, files):
    lake.imports.sql(files.write("1.sql", "CREATE TABLE t (a INT COMMENT 'One', b INT COMMENT 'Two', c INT)"))
    lake.describe("sql://t#a", description="Mine")
    files.write(
        "2.sql", "ALTER TABLE t ALTER COLUMN b TYPE TEXT; ALTER TABLE t DROP COLUMN c; COMMENT ON COLUMN t.a IS 'x'"
    )
    for paths in (files.path / "2.sql", files.path):
        lake.imports.sql(paths)
        assert said(lake, "kgl:nativeType").items() >= {"t.a": "INT", "t.b": "TEXT"}.items()
        assert said(lake, "dct:description") == {"t.a": "Mine", "t.b": "Two"}
        assert list(said(lake, "kgl:gone")) == ["t.c"]
    assert lake.imports.sql(files.path).commit is None


def test_what_a_newer_dump_lacks_is_gone_and_leaves_its_tags_downstream(lake, files):
    full = "CREATE TABLE s (mail TEXT, old TEXT); CREATE VIEW v AS SELECT mail FROM s; CREATE TABLE idle (a INT)"
    dump = files.write("dump.sql", full)
    lake.imports.sql(dump, files.write("etl.sql", "CREATE TABLE m AS SELECT v.mail, s.old FROM v, s"))
    for name in ("mail", "old"):
        lake.tags.add(f"sql://s#{name}", "pii")
    lake.imports.sql(files.write("dump.sql", "CREATE TABLE s (mail TEXT)"))
    assert set(said(lake, "kgl:gone")) == {"v", "idle", "s.old"}
    assert tags(lake, "m#mail") == tags(lake, "m#old") == ("pii",)
    assert lake.imports.sql(dump).commit is None
    lake.imports.sql(files.write("dump.sql", full))
    assert not said(lake, "kgl:gone")
    lake.imports.sql(files.write("dump.sql", ""))
    assert not tags(lake, "m#mail")


def test_tags_pass_through_a_table_that_is_dropped(lake, files):
    script = """DROP TABLE IF EXISTS never, o; CREATE TABLE stage AS SELECT mail FROM s;
        CREATE TABLE o AS SELECT * FROM stage;
        DROP TABLE stage; CREATE TABLE work.t (a INT); CREATE TABLE worker.t (a INT); DROP SCHEMA work CASCADE"""
    lake.imports.sql(path := files.write("a.sql", script))
    lake.tags.add("sql://s#mail", "pii")
    assert set(said(lake, "kgl:gone")) == {"stage", "work.t"} and tags(lake, "o#mail") == ("pii",)
    assert not holds(lake, "?t kgl:path 'sql://never'") and lake.imports.sql(path).commit is None


def test_the_views_of_an_earlier_import_pass_on_writes_and_fall_with_their_table(lake, files):
    def run(name, script):
        assert lake.imports.sql(path := files.write(name, script), dialect="postgres").problems == ()
        assert lake.imports.sql(path, dialect="postgres").commit is None

    run("1.sql", "CREATE TABLE t (a TEXT); CREATE TABLE copy AS SELECT a FROM t")
    run("2.sql", "CREATE VIEW v AS SELECT a AS b FROM t; CREATE VIEW w AS SELECT b FROM v")
    run("3.sql", "INSERT INTO w (b) SELECT mail FROM s")
    lake.tags.add("sql://s#mail", "pii")
    assert tags(lake, "t#a") == ("pii",)
    run("3.sql", "DROP TABLE t CASCADE")
    assert set(said(lake, "kgl:gone")) == {"t", "v", "w"}


@pytest.mark.parametrize("together", [True, False])
def test_an_insert_into_an_external_table_fills_its_files(lake, files, together):
    first = files.write("1.sql", "CREATE EXTERNAL TABLE t (a STRING) LOCATION 's3://b/t'")
    second = files.write(
        "2.sql", "INSERT INTO t SELECT mail FROM s; CREATE TABLE o AS SELECT a FROM parquet.`s3://b/t`"
    )
    for paths in [(first, second)] if together else [(first,), (second,)]:
        assert lake.imports.sql(*paths, dialect="spark").problems == ()
    lake.tags.add("sql://s#mail", "pii")
    assert tags(lake, "o#a") == ("pii",) and lake.imports.sql(*paths, dialect="spark").commit is None


def test_a_later_import_takes_back_keys(lake, files):
    first = """CREATE TABLE p (a INT PRIMARY KEY, b INT); CREATE TABLE q (a INT PRIMARY KEY);
        CREATE TABLE c (a INT REFERENCES p (a))"""
    lake.imports.sql(files.write("1.sql", first), dialect="postgres")
    later = """ALTER TABLE c DROP CONSTRAINT c_a_fkey; ALTER TABLE q DROP CONSTRAINT q_pkey;
        ALTER TABLE p DROP CONSTRAINT its_key; ALTER TABLE p ADD PRIMARY KEY (b)"""
    lake.imports.sql(path := files.write("2.sql", later), dialect="postgres")
    assert (list(said(lake, "kgl:inPrimaryKey")), said(lake, "kgl:references")) == (["p.b"], {})
    assert lake.imports.sql(path, dialect="postgres").commit is None


@pytest.mark.parametrize("loss", ["file", "column"])
def test_an_unchanged_star_keeps_what_it_copied_from_a_source_that_is_gone(lake, files, loss):
    guests = files.write("lake/guests.csv", "id,mail\n1,a\n")
    files.write("lake/other.csv", "a\n1\n")
    lake.ingest(files.path / "lake", name="lake")
    lake.tags.add("lake/guests.csv#mail", "pii")
    lake.imports.sql(script := files.write("a.sql", "CREATE TABLE o AS SELECT * FROM guests"))
    guests.unlink() if loss == "file" else guests.write_text("id\n1\n")
    lake.ingest(files.path / "lake", name="lake")
    lake.imports.sql(script)
    assert tags(lake, "o#mail") == ("pii",) and lake.imports.sql(script).commit is None
    if loss == "column":
        lake.imports.sql(files.write("a.sql", "CREATE TABLE o AS SELECT id FROM guests"))
        assert not tags(lake, "o#mail")


def test_an_untraced_statement_is_stored_and_removes_nothing(lake, files):
    first = "CREATE TABLE o AS SELECT mail FROM s;\nCREATE TABLE p AS SELECT mail FROM s"
    lake.imports.sql(script := files.write("a.sql", first))
    lake.tags.add("sql://s#mail", "pii")
    files.write("a.sql", "CREATE TABLE p AS SELECT id AS mail FROM s;\nCREATE TABLE o AS SELECT {% cols %} FROM s")
    lake.imports.sql(script)
    assert untraced(lake) == {("a.sql, line 2", "sql://o"), ("a.sql, line 2", "sql://s")}
    assert (tags(lake, "o#mail"), tags(lake, "p#mail"), said(lake, "kgl:gone")) == (("pii",), (), {})
    assert lake.imports.sql(script).commit is None
    lake.imports.sql(files.write("a.sql", b"\x89PNG\0\0\1"))
    assert ("a.sql", None) in untraced(lake) and (tags(lake, "o#mail"), tags(lake, "p#mail")) == (("pii",), ())
    lake.imports.sql(files.write("a.sql", "CREATE TABLE o AS SELECT id AS mail FROM s"))
    assert not untraced(lake) and not tags(lake, "o#mail")


@pytest.mark.parametrize("mark", [".git/HEAD", "notes.txt"])
def test_two_checkouts_are_one_pipeline_and_two_projects_are_not(lake, files, mark):
    for checkout in ("one", "two", "other"):
        files.write(f"{checkout}/{mark}", "")
        files.write(
            f"{checkout}/etl/load.sql", f"CREATE TABLE {'p' if checkout == 'other' else 'o'} AS SELECT a AS x FROM s"
        )
    lake.imports.sql(files.path / "one/etl")
    assert lake.imports.sql(files.path / "two/etl/load.sql").commit is None
    lake.imports.sql(files.write("two/etl/load.sql", "CREATE TABLE o AS SELECT b AS x FROM s"))
    assert column(lake, "SELECT ?n { ?p a kgl:Pipeline ; rdfs:label ?n }") == ["etl/load.sql"]
    lake.imports.sql(files.path / "other/etl")
    upstream = upstream_of(lake, "sql")
    assert (upstream["o.x"], upstream["p.x"]) == ({"s.b"}, {"s.a"})


def test_a_tag_on_a_member_follows_its_parent_and_reaches_no_sibling(lake, files):
    files.write("lake/guests.jsonl", '{"id": 1, "card": {"mail": "a", "town": "b"}, "kin": [{"mail": "a", "age": 1}]}')
    files.write("lake/feed.json", '{"count": 1, "data": [{"mail": "a", "town": "b"}, {"mail": "c", "town": "d"}]}')
    lake.ingest(files.path / "lake", name="lake")
    for ref in ("guests.jsonl#card.mail", "guests.jsonl#kin.mail", "feed.json#mail"):
        lake.tags.add(f"lake/{ref}", "pii")
    script = """CREATE TABLE backup AS SELECT * FROM guests;
        CREATE TABLE a AS SELECT card.mail, card.town FROM backup;
        CREATE TABLE b AS SELECT card.* FROM guests;
        CREATE TABLE c AS SELECT k.mail, k.age AS town FROM guests, UNNEST(kin) AS u (k);
        CREATE TABLE d AS SELECT r.mail, r.town FROM (SELECT unnest(data) AS r FROM read_json('lake/feed.json'));
        CREATE TABLE e AS SELECT unnest(data, recursive := true) FROM 'lake/feed.json';
        CREATE TABLE staged AS SELECT * FROM 'lake/feed.json';
        CREATE TABLE f AS SELECT data[1].mail, data[1].town FROM staged;
        CREATE TABLE g AS SELECT to_json(card) AS mail, id AS town FROM guests"""
    report = lake.imports.sql(path := files.write("a.sql", script), dialect="duckdb")
    assert (report.problems, report.warnings) == ((), ())
    assert tags(lake, "backup#card") == tags(lake, "backup#kin") == ("pii",)
    assert {it: (tags(lake, f"{it}#mail"), tags(lake, f"{it}#town")) for it in "abcdefg"} == dict.fromkeys(
        "abcdefg", (("pii",), ())
    )
    assert lake.imports.sql(path, dialect="duckdb").commit is None


def test_an_account_declares_keys_and_sees_no_untraced_statement_about_hidden_tables(team):
    team.ann.imports.sql(io.BytesIO(DDL["postgres"].encode()), dialect="postgres")
    assert list(said(team.bob, "kgl:inPrimaryKey")) == ["p.id"]
    team.ann.files.upload(("diary.csv", b"a\n1\n"))
    team.ann.imports.sql(io.BytesIO(b"CREATE VIEW v AS SELECT {% x %} FROM diary"), namespace="own")
    assert untraced(team.ann) and not untraced(team.bob)


def test_a_view_is_traced_from_its_definition_and_its_schema(home):
    findings = Findings()
    with closing(Service(home, Settings())) as service, Session.open(service, Caller("ada"), "user").edit() as edit:
        tables = Tables(edit.draft, "db", {}, findings)
        view = tables.find(("shop", "mart", "v"))
        trace_view(
            view, " SELECT g.mail FROM (guests g JOIN raw.t ON (true));", "postgres", ("shop", "mart"), tables, findings
        )
        recorder = Recorder(edit, "db", findings)
        recorder.follow()
        recorder.finish()
        edit.commit("Trace a view")
    with Lake.open(home) as lake:
        assert upstream_of(lake, "db")["shop.mart.v.mail"] == {"shop.mart.guests.mail"} and not findings.problems
