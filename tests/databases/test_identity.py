"""A database's table is the one that dbt, SQL and OpenLineage name, and its keys show wherever it does."""

import io
import re
import sqlite3
from contextlib import closing
from itertools import permutations

import duckdb
import pytest

from kglake import Lake, NotFoundError
from tests.databases.test_rescans import paths, sources_of
from tests.harness import Folder, column
from tests.lineage.events import columns, dataset, event, send, source
from tests.lineage.manifests import imported, node
from tests.pages.visitor import Visitor

SHOP = """
CREATE TABLE guests (id int PRIMARY KEY, email text);
CREATE TABLE visits (id int PRIMARY KEY, guest int REFERENCES guests);
"""


@pytest.fixture(scope="module")
def shop(postgres):
    comments = "COMMENT ON TABLE guests IS 'A comment'; COMMENT ON COLUMN guests.email IS 'A comment'"
    return postgres.create(SHOP + comments)


def guests_in(database):
    place = {"database": database, "relation_name": f'"{database}"."public"."guests"'}
    return node("source", "guests", "public", columns={"email": {"tags": ["pii"], "description": "By dbt"}}, **place)


@pytest.mark.parametrize("order", list(permutations("dse"))[::2] + [tuple("esd")], ids="".join)  # noqa: RUF005
def test_a_table_is_one_in_any_order(lake, postgres, shop, tmp_path, order):
    """The source's name is not the database's."""

    def by_dbt_and_sql():
        sql = f'select email from "{shop}"."public"."guests"'
        imported(lake, Folder(tmp_path), node("model", "mail", "mart", sql, ["source.shop.guests"]), guests_in(shop))
        script = f"CREATE TABLE out.list AS SELECT email FROM {shop}.public.guests"
        lake.imports.sql(io.BytesIO(script.encode()), dialect="postgres")

    def by_events():
        guests = dataset(f"{shop}.PUBLIC.Guests", f"postgres://127.0.0.1:{postgres.port}")
        send(lake, event([guests], [dataset("copy", "s3://b", columnLineage=columns(to=[source(guests, "email")]))]))

    steps = {"d": by_dbt_and_sql, "e": by_events, "s": lambda: lake.ingest(postgres.url(shop), name="prod")}
    for each in order:
        steps[each]()
    assert [each for each in paths(lake) if "guests" in each.lower()] == ["prod/public/guests"]
    for ref in ("postgres://dw.mart.mail#email", "sql://out.list#email", "s3://b/copy#to"):
        assert lake.show(ref).effective_tags == ("pii",)
    guests = lake.show("prod/public/guests")
    assert (guests.description, guests.fields[1].description) == ("A comment", "By dbt")
    assert steps["s"]().commit is None


def test_a_namesake_in_another_database_or_system_is_another_table(lake, postgres, shop, tmp_path):
    lake.ingest(postgres.url(shop), name="prod")
    imported(lake, Folder(tmp_path), {}, guests_in("warehouse"))
    script = f"CREATE TABLE {shop}.public.guests AS SELECT 1 AS n".encode()
    lake.imports.sql(io.BytesIO(script), dialect="snowflake", namespace="snowflake")
    assert [each for each in paths(lake) if "guests" in each] == [
        *("postgres://warehouse.public.guests", "prod/public/guests", f"snowflake://{shop}.public.guests")
    ]
    assert lake.show("prod/public/guests#email").tags == ()


def test_keys_show_in_similar_and_on_the_page_and_a_server_scans_what_it_may(home, serve, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(SHOP)
    server = serve("--allow-location", url := f"sqlite:///{tmp_path}/shop.db")
    assert server.http.post("/api/v1/ingest", json={"location": f"{url}2"}).status_code == 403
    assert server.http.post("/api/v1/ingest", json={"location": url, "name": "shop"}).json()["tables"] == 2
    admin = Visitor(server)
    scanned = admin.submit(admin.get("/admin/sources"), "scan", {"location": url}).text
    assert "shop: 2 tables. Nothing changed." in scanned and 'ref=shop"' in scanned
    with Lake.open(home) as lake:
        for ref, pair in (("guests", ("guests#id", "visits#guest")), ("visits#guest", ("visits#guest", "guests#id"))):
            (found,) = lake.similar(f"shop/main/{ref}", topics=False).joinable
            assert (found.field, found.ref, found.is_foreign_key) == (*(f"shop/main/{it}" for it in pair), True)
    page = Visitor(server).get("/resource", ref="shop/main/guests").text
    assert 'data-from="shop/main/visits" data-to="shop/main/guests"' in page and "primary key" in page
    assert "foreign key" in Visitor(server).get("/resource", ref="shop/main/guests", tab="similar").text


def test_an_upload_has_keys_comments_and_views_that_stay_within_it(team, folder, tmp_path):
    team.admin.ingest(folder.path, name="lake")
    file, first = tmp_path / "shop.duckdb", "@ann/shop.duckdb"

    def upload(script):
        with duckdb.connect(file) as database:
            database.execute(script)
        return team.ann.files.upload(file, mode="overwrite")

    upload(f"""{SHOP} COMMENT ON TABLE guests IS 'Sleepers'; CREATE VIEW postbag AS SELECT email FROM guests;
               CREATE VIEW sales AS SELECT amount FROM read_csv('{folder.path}/sales/2023.csv')""")
    guests = team.ann.show(f"{first}/guests")
    assert (guests.description, guests.fields[0].in_primary_key) == ("Sleepers", True)
    assert guests.fields[0].referenced_by == (f"{first}/visits#guest",)
    assert sources_of(team.ann, f"{first}/postbag#email") == {f"{first}/guests#email"}
    assert sources_of(team.ann, f"{first}/sales#amount") == set()
    everything = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
    assert not re.search("postbag|Sleepers|guests", str(team.bob.query(everything).rows))

    upload(
        "COMMENT ON TABLE guests IS NULL; DROP VIEW sales; "
        "CREATE OR REPLACE VIEW postbag AS SELECT id AS email FROM visits"
    )
    assert team.ann.show(f"{first}/guests").description is None
    assert sources_of(team.ann, f"{first}/postbag#email") == {f"{first}/visits#id"}
    pipelines = "SELECT ?name { [] a kgl:Pipeline ; rdfs:label ?name }"
    assert column(team.ann, pipelines) == ["postbag"]
    team.ann.files.delete(first)
    assert column(team.ann, pipelines) == [] and not team.ann.query("ASK { [] kgl:references [] }").boolean


def test_a_key_or_a_view_tells_nothing_of_a_hidden_table(team, postgres):
    name = postgres.create("""
        CREATE TABLE staff (id int PRIMARY KEY); CREATE SCHEMA hr; CREATE TABLE hr.salaries (who int REFERENCES staff);
        CREATE VIEW paid AS SELECT who FROM hr.salaries; CREATE VIEW hr.salaries_due AS SELECT id FROM staff;
    """)
    team.admin.ingest(postgres.url(name), name="shop")
    team.admin.directories.add("restricted")
    team.admin.access.place("shop/hr", "restricted")
    assert Visitor.of(team, "bob").get("/admin/sources").status_code == 403
    with pytest.raises(NotFoundError):
        team.bob.show("shop/hr/salaries")
    seen = [team.bob.show("shop/public/staff"), team.bob.similar("shop/public/staff", topics=False)]
    seen += [
        team.bob.query("SELECT * { ?s ?p ?o }").rows,
        Visitor.of(team, "bob").get("/resource", ref="shop/public/staff").text,
    ]
    assert "salaries" not in str(seen) and "hr/salaries" in str(team.admin.show("shop/public/staff"))
