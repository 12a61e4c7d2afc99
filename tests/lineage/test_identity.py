"""A table is one resource, however it is learned of, and an external one is a table like any other."""

import json
import random

import httpx
import pytest

from kglake import ConflictError, NotFoundError, RefusedError
from kglake.sources.addresses import key_of, url_of
from tests.access.test_hidden import named
from tests.harness import column, seeded
from tests.lineage.test_openlineage import columns, dataset, event, send, source, unresolved

SAME = [
    [("s3://b", "a b/t"), ("s3a://B", "/a%20b/t/"), ("x", "s3n://b/a b/t")],
    [("gs://b", "t"), ("gcs://b", "/t")],
    [
        (f"{scheme}://c@acct.{kind}.core.windows.net", "t")
        for scheme in ("abfs", "abfss", "wasbs")
        for kind in ("dfs", "blob")
    ],
    [("hdfs://nn:8020", "/t"), ("HDFS://NN", "t")],
    [("file", "/d/t"), ("file://localhost", "d/t"), ("x", "file:/d/t")],
    [
        ("postgres://db.example:5432", "shop.public.t"),
        ("postgresql://DB.example", '"Shop"."public"."T"'),
        ("jdbc:postgresql://db.example:5432/shop?password=hunter2&sslrootcert=/a/b", "public.t"),
        ("postgresql+psycopg://me:hunter2@db.example/other", "shop.public.t"),
        ("postgres://me@db.example/shop", "public.t"),
    ],
    [("postgres://db.example:5433", "shop.public.t")],
    [
        ("postgres://db.example", "shop.other.t"),
        ("jdbc:postgresql://db.example/shop?currentSchema=other", "t"),
        ("jdbc:postgresql://db.example/shop?currentSchema=public", "other.t"),
        ("postgresql:///shop?host=db.example&port=5432", "other.t"),
    ],
    [("jdbc:sqlserver://db;instanceName=B;databaseName=north", "dbo.t"), ("mssql://db\\b", "north.dbo.t")],
    [("jdbc:sqlserver://;serverName=db;portNumber=1444", "north.dbo.t"), ("mssql://db:1444", "north.dbo.t")],
    [("jdbc:teradata://db/PASSWORD=hunter2,DATABASE=d", "t"), ("teradata://db:1025", "d.t")],
    [("jdbc:db2://db:50000/d:password=hunter2;user=me;", "s.t"), ("db2://db", "d.s.t")],
    [("jdbc:databricks://db:443/default;ConnCatalog=c;PWD=hunter2", "s.t"), ("databricks://db", "c.s.t")],
    [("jdbc:trino://db/c/s", "t"), ("jdbc:trino://db/c/other", "s.t"), ("trino://db", "c.s.t")],
    [
        ("mssql://db:1433", "north.dbo.t"),
        ("sqlserver://db:1433;databaseName=north;password=hunter2", "dbo.t"),
        ("jdbc:jtds:sqlserver://db/north", "[dbo].[t]"),
        ("mssql://db,1433", "NORTH.DBO.T"),
    ],
    [("sqlserver://db:1433;databaseName=south", "dbo.t")],
    [("mysql://db:3306", "shop.t"), ("jdbc:mariadb://db/shop", "`t`")],
    [
        ("oracle://db:1521", "svc.hr.t"),
        ("jdbc:oracle:thin:me/hunter2@//db:1521/svc", "HR.T"),
        ("oracle:thin:@db:1521:svc", "hr.t"),
        ("oracle+oracledb://me:hunter2@db/?service_name=svc", "hr.t"),
    ],
    [("hive://prod:9083", "db.t"), ("jdbc:hive2://prod:10000/db", "t")],
    [("snowflake://org-acct", "D.S.T"), ("jdbc:snowflake://org-acct.snowflakecomputing.com/?db=d", "s.t")],
    [("mongodb+srv://m.example", "d.T"), ("mongodb://m.example:27017/d?authSource=admin", "T")],
    [("kafka://a:9092,b:9093", "T"), ("kafka://b:9093,A", "T")],
    [("kafka://a:9092,b:9093", "t")],
    [("postgres://[2001:db8::1]:5432", "d.s.t"), ("postgres://[2001:DB8:0:0:0:0:0:1]", "d.s.t")],
    [
        ("bigquery", "p.d.t"),
        ("bigquery://", "p.d.t"),
        ("jdbc:bigquery://https://api.example/v2:443;ProjectId=p;", "d.t"),
    ],
    [("collibra://Sales", "Physical/dwh>t"), ("collibra://Sales", "Physical/dwh/t")],
    [("dbt://acme/prod", "d.s.t")],
    [("dbt://acme/test", "d.s.t")],
    [("arn:aws:glue:eu-west-1:1", "table/d/t")],
    [("warehouse+driver://ws.example", "mart.t")],
]


def test_spellings_of_one_location_are_one_table_and_each_is_its_ref(lake):
    inputs = [dataset(name, namespace) for group in SAME for namespace, name in group]
    send(lake, event(inputs, [dataset("out")]))
    found = [{lake.show(url_of(*each)).iri for each in group} for group in SAME]
    assert [len(each) for each in found] == [1] * len(SAME) and len(set().union(*found)) == len(SAME)
    assert len(unresolved(lake)) == len(SAME) + 1
    assert "hunter2" not in str(lake.query("SELECT * { ?s ?p ?o }").rows)
    assert lake.show("sqlserver://db:1433;databaseName=north/dbo.t").within[-1] == "sqlserver://db/north.dbo"


def test_any_text_names_a_table_that_is_found_again(lake):
    pieces = ["s3://", "postgres://", "jdbc:", "file:", "://", *'/:;,.@#?%[]"\\ <é=', "a", "B", "1", "%2", "x=y"]
    rng = random.Random(1)
    texts = [["".join(rng.choices(pieces, k=rng.randint(1, 6))) + "n" for _ in "ab"] for _ in range(150)]
    events = [event([dataset(name, namespace) for namespace, name in texts], [dataset("out")])]
    send(lake, *events)
    assert send(lake, *events).commit is None
    listed = {each.path for each in lake.ls(recursive=True)}
    assert listed.issuperset(unresolved(lake)) and lake.check().ok


def manifest(adapter, database, name, sql):
    raw = {"resource_type": "source", "database": database, "schema": "raw", "name": "guests"}
    model = {"resource_type": "model", "database": database, "schema": "mart", "name": name, "compiled_code": sql}
    model["depends_on"] = {"nodes": ["source.p.raw.guests"]}
    raw["columns"] = {"EMAIL": {"name": "EMAIL", "tags": ["pii"]}}
    metadata = {"dbt_schema_version": "/dbt/manifest/v12.json", "adapter_type": adapter, "project_name": "p"}
    content = {"metadata": metadata, "nodes": {"model.p.m": model}, "sources": {"source.p.raw.guests": raw}}
    return named("manifest.json", json.dumps(content))


@seeded(8)
def test_a_table_is_one_whichever_way_and_order_it_is_learned_of(lake, folder, seed):
    """The scan finds `guests`, and SQL, dbt and events all name that and `visits`, which lies in a database."""
    rng, file = random.Random(seed), folder.write("raw/guests.csv", "id,Email\n1,a\n") or folder.path / "raw/guests.csv"

    def cased(text):
        return rng.choice([str.lower, str.upper, str.title])(text)

    def by_events():
        guests = rng.choice(
            [dataset(file, "file"), dataset(f"file:{file}", "spark"), dataset(file, "file://localhost")]
        )
        place = rng.choice(["postgres://db:5432", "postgresql://DB", "jdbc:postgresql://db/shop?ssl=true"])
        visits = dataset(cased("shop.mart.visits"), place)
        made = visits | {"facets": {"columnLineage": columns(**{cased("guest"): [source(guests, cased("id"))]})}}
        send(lake, event([guests], [made]))

    script = f"CREATE TABLE mart.report AS SELECT v.{cased('mail')} AS contact, g.{cased('id')} AS who"
    script += f" FROM {cased('mart.visits')} v, {cased('raw.guests')} g"
    model = f"select {cased('email')} as {cased('mail')} from shop.raw.guests"
    ways = [
        lambda: lake.ingest(folder.path, name="lake"),
        lambda: lake.imports.sql(named("job.sql", script)),
        lambda: lake.imports.dbt(manifest("postgres", "shop", "visits", model)),
        by_events,
    ]
    for _ in range(2):
        for way in rng.sample(ways, len(ways)):
            way()
        assert sorted(map(key_of, unresolved(lake))) == ["postgres://db/shop.mart.visits", "sql://mart.report"]
        assert [each.name for each in lake.show("lake/raw/guests.csv").fields] == ["id", "Email"]
        assert sorted(each.name.lower() for each in lake.show("postgres://db/shop.mart.visits").fields) == [
            "guest",
            "mail",
        ]
        pairs = lake.query("SELECT ?o ?i { ?a kgl:derivedFrom ?b . ?a kgl:name ?o . ?b kgl:name ?i }").rows
        assert sorted((made.lower(), read.lower()) for made, read in pairs) == [
            ("contact", "mail"), ("guest", "id"), ("mail", "email"), ("mart.report", "guests.csv"),
            ("mart.report", "shop.mart.visits"), ("shop.mart.visits", "guests.csv"), ("who", "id"),
        ]  # fmt: skip
        assert "pii" in lake.show("sql://mart.report#contact").effective_tags
        assert [each.path for each in lake.ls()] == ["lake", "postgres://db", "sql:"]


def feed(lake, name="shop.mart.visits", id="r1", host="db:5432"):
    raw = dataset("shop.raw.guests", f"postgres://{host}")
    made = dataset(name, f"postgres://{host}", columnLineage=columns(mail=[source(raw, "email")]))
    return send(lake, event([raw], [made], id=id))


def paths(lake, path=""):
    return [each.path for each in lake.ls(path)]


def test_external_tables_lie_under_their_system_database_and_schema(lake):
    feed(lake)
    lake.imports.sql(
        named("secret.sql", "CREATE TEMP TABLE t AS SELECT a FROM x.y; CREATE TABLE x.z AS SELECT a FROM t")
    )
    assert paths(lake) == ["postgres://db", "sql:"] and paths(lake, "sql://") == ["sql://x"]
    assert paths(lake, "postgresql://db:5432/shop") == ["postgres://db/shop.mart", "postgres://db/shop.raw"]
    assert paths(lake, "postgres://db/shop.mart") == ["postgres://db:5432/shop.mart.visits"]
    lake.owners.add("postgres://db/shop.mart", "finance")
    assert lake.show("postgres://db/shop.mart").owners == ("finance",)
    assert [each.ref for each in lake.search("in:postgres://db/shop.mart kind:table").hits] == paths(
        lake, "postgres://db/shop.mart"
    )
    assert feed(lake).commit is None and lake.check().ok


def test_external_tables_have_topics_and_pages(lake, scanned, model, serve):
    feed(lake)
    lake.organize()
    assert "postgres://db:5432/shop.mart.visits" in column(lake, "SELECT ?p { [] kgl:member [kgl:path ?p] }")
    page = httpx.get(f"{serve().url}/tree", params={"path": "postgres://db/shop.mart"})
    assert page.status_code == 200 and ">shop.mart.visits<" in page.text


def test_an_ambiguous_name_is_refused_with_its_candidates(lake, scanned, folder):
    for host in ("prod", "test"):
        feed(lake, id=host, host=host)
    report = lake.imports.sql(named("a.sql", "CREATE TABLE o AS SELECT mail FROM mart.visits"))
    assert "postgres://prod/shop.mart.visits, postgres://test/shop.mart.visits" in report.problems[0].reason
    lake.imports.alias("postgres://prod/shop.mart.visits", "sql://mart.visits")
    assert not lake.imports.sql(named("a.sql", "CREATE TABLE o AS SELECT mail FROM mart.visits")).problems
    first, second = [each for each in lake.ls(recursive=True) if "file" in each.kinds][:2]
    with pytest.raises(ConflictError, match="ambiguous"):
        lake.imports.alias(first.path, lake.show(second.path).location)


def test_an_alias_outlasts_every_later_import(lake, folder):
    folder.write("mart/Visits.csv", "mail,n\na,1\nb,2\n")
    lake.ingest(folder.path, name="shop")
    lake.imports.alias("shop", "jdbc:postgresql://db:5432/shop")
    feed(lake)
    lake.ingest(folder.path, name="shop")
    lake.imports.sql(
        named("a.sql", "INSERT INTO v SELECT a AS mail FROM s.t"), tables={"v": "postgresql://db/shop.mart.visits"}
    )
    with lake.run("job") as run:
        run.write("postgres://DB/shop.mart.visits", {"mail": run.read("s3://b/k", fields=["m"])["m"]})
    assert unresolved(lake) == ["postgres://db:5432/shop.raw.guests", "s3://b/k", "sql://s.t"]
    assert column(lake, 'SELECT ?n { [kgl:name "mail"] kgl:derivedFrom+ [kgl:name ?n] }') == ["a", "email", "m"]


def test_an_alias_joins_two_names_of_a_system(lake):
    feed(lake, host="db")
    feed(lake, "shop.mart.other", "r2", host="replica")
    lake.imports.alias("postgres://db", "postgres://replica:5432")
    feed(lake, "shop.mart.third", "r3", host="replica")
    assert paths(lake) == ["postgres://db"] and len(paths(lake, "postgres://db/shop.mart")) == 3
    assert len(unresolved(lake)) == 4


def test_a_renamed_table_or_folder_keeps_its_name_and_its_old_ref(lake):
    feed(lake)
    iri = lake.show("postgres://db/shop.mart.visits").iri
    lake.rename("postgres://db/shop.mart.visits#mail", "contact")
    lake.rename("postgres://db/shop.mart.visits", "stays")
    lake.rename("postgres://db/shop.mart", "gold")
    feed(lake, id="r2")
    feed(lake, "shop.mart.new", "r3")
    assert paths(lake, "postgres://db/shop") == ["postgres://db/shop.gold", "postgres://db/shop.raw"]
    assert paths(lake, "postgres://db/shop.gold") == ["postgres://db/shop.gold.new", "postgres://db/shop.gold.stays"]
    table = lake.show("postgres://db:5432/shop.mart.visits")
    assert (table.iri, [each.name for each in table.fields]) == (iri, ["contact"]) and lake.check().ok
    with pytest.raises(ConflictError, match="already exists"):
        lake.rename("postgres://db/shop.gold.new", "stays")


def test_what_was_forgotten_comes_back_with_its_lineage(lake):
    def learn():
        feed(lake)
        lake.imports.sql(named("a.sql", "CREATE TABLE x.o AS SELECT mail FROM mart.visits"))
        lake.tags.add("postgres://db/shop.raw.guests#email", "pii")
        assert lake.show("sql://x.o#mail").effective_tags == ("pii",)

    learn()
    lake.forget("postgres://db/shop.mart")
    assert paths(lake, "postgres://db/shop") == ["postgres://db/shop.raw"]
    assert not lake.show("sql://x.o#mail").effective_tags
    learn()
    lake.forget("postgres://db")
    assert paths(lake) == ["sql:"] and lake.check().ok


def test_a_restricted_folder_hides_its_tables_now_and_later(team):
    admin, ann, bob = team.admin, team.ann, team.bob
    feed(admin)
    admin.directories.add("hr")
    admin.access.grant("hr", "ann", "rw")
    admin.access.place("postgres://db/shop.mart", "hr")
    feed(ann, "shop.mart.secret", "r2")
    admin.rename("postgres://db/shop.mart.visits", "postgres://db/shop.raw.secret2")
    assert len(paths(ann, "postgres://db/shop.raw")) == 2
    assert "secret" not in str(bob.query("SELECT * { ?s ?p ?o }").rows) and not bob.search("secret").hits
    with pytest.raises(NotFoundError):
        bob.show("postgresql://db/shop.mart.secret")
    with pytest.raises(RefusedError, match="different permissions"):
        admin.imports.alias("postgres://db/shop.raw.guests", "postgres://db/shop.mart.secret")
    with pytest.raises(RefusedError):
        bob.rename("postgres://db/shop.raw.guests", "mine")


def symlinked(name, table):
    identifier = {"namespace": "postgres://db", "name": table, "type": "TABLE"}
    return event([dataset(name, "s3://b", symlinks={"identifiers": [identifier]})], id=name, job=name)


@pytest.mark.parametrize("table", ["shop.mart.visits", "shop.mart.later"])
def test_an_alias_draws_no_table_out_of_a_restricted_folder(team, table):
    feed(team.admin)
    team.admin.directories.add("hr")
    team.admin.access.place("postgres://db/shop.mart", "hr")
    with pytest.raises(ConflictError, match="is taken"):
        team.bob.imports.alias("postgres://db/shop.raw.guests", f"postgres://db/{table}")
    with pytest.raises(ConflictError, match="is taken"):
        send(team.bob, symlinked("t", table))


def test_an_ordinary_account_joins_the_tables_that_it_recorded(team):
    team.bob.imports.sql(named("a.sql", "CREATE TABLE x.o AS SELECT mail FROM mart.visits"))
    feed(team.bob)
    send(team.bob, symlinked("t", "shop.mart.visits"))
    team.bob.imports.alias("sql://x.o", "postgres://db/shop.raw.guests")
    assert unresolved(team.bob) == ["s3://b/t", "sql://x.o"] and paths(team.admin) == ["s3://b", "sql:"]


def test_an_account_can_revert_its_import_though_another_shares_its_folders(team):
    first = send(team.bob, event([dataset("d.s.a", "postgres://h")]))
    send(team.ann, event([dataset("d.s.b", "postgres://h")], id="r2", job="k"))
    team.bob.revert(first.commit)
    assert paths(team.bob, "postgres://h/d.s") == ["postgres://h/d.s.b"]


def test_an_upload_takes_over_the_table_that_sql_named(lake):
    lake.imports.sql(named("a.sql", "CREATE TABLE x.o AS SELECT mail FROM guests"))
    lake.files.upload(("guests.csv", b"mail,n\na,1\nb,2\n"))
    lake.tags.add("sql://guests#mail", "pii")
    assert unresolved(lake) == ["sql://x.o"] and lake.show("sql://x.o#mail").effective_tags == ("pii",)


@pytest.mark.parametrize("is_early", [False, True])
def test_an_ordinary_accounts_alias_never_takes_anothers_dataset(team, folder, is_early):
    admin, ann, bob = team.admin, team.ann, team.bob
    admin.directories.add("mine")
    admin.access.grant("mine", "bob", "rw")
    bob.files.upload(("guests.csv", b"email,n\na,1\nb,2\n"), directory="mine")
    alias = ("mine/guests.csv", "postgres://db/shop.raw.guests")
    if is_early:
        bob.imports.alias(*alias)
    feed(ann)
    ann.tags.add("postgres://db/shop.raw.guests#email", "pii")
    if not is_early:
        with pytest.raises(RefusedError, match="other accounts"):
            bob.imports.alias(*alias)
    folder.write("a.csv", "x\n1\n")
    report = admin.ingest(folder.path, name="lake")
    assert any("stay apart" in each for each in report.warnings) == is_early
    assert ann.show("postgres://db/shop.raw.guests#email").tags == ("pii",) and ann.runs.show("r1").used


def test_a_registered_url_never_takes_anothers_dataset(team, folder):
    send(team.ann, event([dataset("guests.csv", "https://files.example")], [dataset("out")]))
    team.admin.directories.add("mine")
    team.admin.access.grant("mine", "bob", "rw")
    team.bob.files.register("https://files.example/guests.csv", directory="mine")
    folder.write("a.csv", "x\n1\n")
    assert "only an ordinary account" in str(team.admin.ingest(folder.path, name="lake").warnings)
    assert team.ann.runs.show("r1").used == ("https://files.example/guests.csv",)
