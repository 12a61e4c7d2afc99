"""Iceberg catalogs as sources: a real SQL catalog, and the same behind the routes of the REST specification."""

import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import NoSuchNamespaceError
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType, StructType

from kglake import InvalidInputError, NotFoundError, RefusedError
from tests.database_servers import PASSWORD
from tests.harness import column
from tests.objects.tables import rows

SCHEMA = Schema(
    NestedField(1, "id", LongType(), required=True),
    NestedField(2, "email", StringType(), doc="Where to write"),
    NestedField(3, "home", StructType(NestedField(4, "town", StringType()))),
    identifier_field_ids=[1],
)
SECRET, TOKEN = "pa55-w0rd", "t0ken-of-ours"


def fill(catalog):
    for namespace in ("shop", "shop.eu"):
        catalog.create_namespace(namespace)
    table = catalog.create_table("shop.buyers", SCHEMA, properties={"comment": "Who buys"})
    table.append(pa.Table.from_pylist([{"id": 1, "email": "a@example.org"}, {"id": 2}], table.schema().as_arrow()))
    catalog.create_table("shop.eu.rates", pa.schema([("rate", pa.decimal128(9, 2))]))
    return catalog


@pytest.fixture
def catalog(tmp_path):
    return fill(SqlCatalog("main", uri=f"sqlite:///{tmp_path}/c.db", warehouse=(tmp_path / "wh").as_uri()))


@pytest.fixture
def url(catalog, tmp_path):
    return f"iceberg+sqlite:///{tmp_path}/c.db"


def tables(lake, path):
    return {each.path: each.row_count for each in lake.ls(path, recursive=True) if "table" in each.kinds}


def test_a_sql_catalog_is_followed_through_renames_and_faults(lake, catalog, url, tmp_path):
    with closing(sqlite3.connect(tmp_path / "c.db")) as database, database:  # as Java's JdbcCatalog stores a view
        database.execute("INSERT INTO iceberg_tables VALUES ('main', 'shop', 'best', 'file:///v', NULL, 'VIEW')")
    assert "views are not cataloged: shop/best" in lake.ingest(url, name="ice").warnings[0]
    assert not lake.ingest(url, exclude=["best"]).warnings
    assert tables(lake, "ice") == {"ice/shop/buyers": 2, "ice/shop/eu/rates": 0}
    table = lake.show("ice/shop/buyers")
    assert (table.description, table.location) == ("Who buys", (tmp_path / "wh/shop/buyers").as_uri())
    assert [(each.name, each.native_type, each.description, each.null_count) for each in table.fields] == [
        ("id", "long", None, None), ("email", "string", "Where to write", None), ("home", "struct", None, None)
    ]  # fmt: skip
    assert table.fields[1].suggested_tags == ("email",) and lake.ingest(url).commit is None
    assert column(lake, "SELECT ?name { ?field kgl:inPrimaryKey true ; kgl:name ?name }") == ["id"]

    lake.tags.add("ice/shop/buyers#email", "pii")
    catalog.rename_table("shop.buyers", "shop.eu.people").update_schema().rename_column("email", "x").commit()
    for each in (tmp_path / "wh/shop.eu/rates/metadata").iterdir():
        each.write_text("{")
    report = lake.ingest(url)
    assert not report.removed and "What was known there is kept" in report.warnings[0]
    assert lake.show("ice/shop/eu/people#x").tags == ("pii",) and lake.show("ice/shop/eu/rates").fields
    assert not lake.check().problems

    with pytest.raises(NotFoundError, match="does not exist"):
        lake.ingest(f"{url}x", name="other")
    assert not (tmp_path / "c.dbx").exists()
    SqlCatalog("second", uri=f"sqlite:///{tmp_path}/c.db").create_namespace("a")
    with pytest.raises(InvalidInputError, match="main, second"):
        lake.ingest(url)
    assert lake.ingest(f"{url}?catalog=main", name="again", dry_run=True).tables == 1
    assert rows(lake, "ice/shop/eu/people", "id", "x") == [(1, "a@example.org"), (2, None)]


@pytest.mark.parametrize("order", ["catalog lineage folder", "lineage folder catalog"])
def test_a_catalog_a_folder_and_lineage_find_one_table_in_any_order(lake, catalog, url, tmp_path, order):
    catalog.rename_table("shop.buyers", "shop.clients")  # which leaves its folder as it is
    (sql := tmp_path / "mart.sql").write_text("CREATE TABLE mart.list AS SELECT email FROM shop.clients")
    steps = {
        "catalog": lambda: lake.ingest(url, name="ice"),
        "folder": lambda: lake.ingest(tmp_path / "wh"),
        "lineage": lambda: lake.imports.sql(sql),
    }
    for step in order.split():
        steps[step]()
        if step == "catalog":
            lake.tags.add("ice/shop/clients#email", "pii")
            lake.tags.add("ice/shop/clients#home.town", "place")
    table = lake.show("wh/shop/buyers")
    assert lake.show("ice/shop/clients") == table and table.description == "Who buys"
    assert (table.fields[1].null_count, table.fields[1].description) == (1, "Where to write")
    assert tables(lake, "ice") == {"wh/shop/buyers": 2, "wh/shop.eu/rates": 0}
    assert lake.show("wh/shop/buyers#home.town").tags == ("place",)
    assert lake.show("sql://mart.list#email").effective_tags == ("pii",)
    again = steps["catalog"](), steps["folder"]()
    assert [(each.commit, each.added, each.warnings) for each in again] == [(None, (), ())] * 2

    catalog.load_table("shop.clients").transaction().set_properties(comment="New").commit_transaction()
    steps["catalog"]()
    assert lake.show("wh/shop/buyers").description == "New"
    lake.forget("ice")
    assert lake.show("wh/shop/buyers").description is None and lake.show("wh/shop/buyers#email").tags == ("pii",)
    assert not column(lake, "SELECT ?path { ?table kgl:alsoAt ?path }")


def test_a_table_whose_data_lies_elsewhere_is_one_with_its_entry(lake, catalog, url, tmp_path):
    for name in ("a", "b"):
        places = {"write.data.path": (tmp_path / "wh/data" / name).as_uri()}
        places["write.metadata.path"] = (tmp_path / "wh/logs").as_uri()
        catalog.create_table(f"shop.{name}", pa.schema([("n", pa.int64())]), properties=places).append(
            pa.table({"n": [1]})
        )
    lake.ingest(url, name="ice")
    lake.tags.add("ice/shop/a#n", "pii")
    lake.ingest(tmp_path / "wh")
    assert [lake.show(f"ice/shop/{name}").ref for name in "ab"] == ["wh/data/a", "wh/data/b"]
    assert lake.show("wh/data/a#n").tags == ("pii",) and lake.ingest(url).commit is None


def test_a_restricted_catalog_gives_an_open_folder_nothing(team, url, tmp_path):
    admin = team.admin
    admin.ingest(url, name="ice")
    admin.directories.add("vault")
    admin.access.place("ice", "vault")
    assert "stay apart" in str(admin.ingest(tmp_path / "wh").warnings)
    assert not [each for each in team.ann.ls(recursive=True) if each.path.startswith("ice")]
    admin.access.place("wh", "vault")
    admin.ingest(url)
    assert admin.show("ice/shop/buyers").ref == "wh/shop/buyers"


class Rest(BaseHTTPRequestHandler):
    """The routes that a reader needs, after open-api/rest-catalog-open-api.yaml of Apache Iceberg.

    As in its reference server, RESTCatalogAdapter, `pageSize` starts the paging, and each value is decoded once.
    """

    def log_message(self, *_):
        pass

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def refuse(self, status, kind, message):
        self.send({"error": {"message": message, "type": f"{kind}Exception", "code": status}}, status)

    def send_page(self, key, items, query):
        start = int(query.get("pageToken", 0))
        end = start + int(query.get("pageSize", len(items)))
        self.send({key: items[start:end], "next-page-token": str(end) if end < len(items) else None})

    def do_POST(self):
        secret = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))["client_secret"]
        if secret == SECRET:
            return self.send({"access_token": TOKEN, "token_type": "bearer"})
        return self.send({"error": "invalid_client", "error_description": f"{secret} is wrong"}, 401)

    def do_GET(self):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.refuse(401, "NotAuthorized", "Sign in")
        asked = urlsplit(self.path)
        try:
            return self.answer([unquote(each) for each in asked.path.split("/")[1:]], dict(parse_qsl(asked.query)))
        except NoSuchNamespaceError:
            return self.refuse(404, "NoSuchNamespace", "The given namespace does not exist")

    def answer(self, steps, query):
        catalog = self.server.catalog
        match steps:
            case ["v1", "config"]:
                below = ("", "/{namespace}/tables", "/{namespace}/tables/{table}", "/{namespace}/views")
                endpoints = [f"GET /v1/{{prefix}}/namespaces{each}" for each in below]
                overrides = {"prefix": "catalogs/p", "namespace-separator": "%2E"}
                return self.send({"defaults": {"rest-page-size": "1"}, "overrides": overrides, "endpoints": endpoints})
            case ["v1", "catalogs", "p", "namespaces"]:
                return self.send_page("namespaces", sorted(catalog.list_namespaces(query.get("parent", ()))), query)
            case ["v1", "catalogs", "p", "namespaces", namespace, *_] if namespace in self.server.closed:
                return self.refuse(403, "Forbidden", "Not yours")
            case ["v1", "catalogs", "p", "namespaces", namespace, "tables" | "views" as kind]:
                found = (
                    catalog.list_tables(namespace) if kind == "tables" else [("shop", "best")] * (namespace == "shop")
                )
                return self.send_page("identifiers", [{"namespace": it[:-1], "name": it[-1]} for it in found], query)
            case ["v1", "catalogs", "p", "namespaces", namespace, "tables", name]:
                location = catalog.load_table(f"{namespace}.{name}").metadata_location
                with open(urlsplit(location).path) as file:
                    return self.send({"metadata-location": location, "metadata": json.load(file), "config": {}})
        return self.refuse(400, "BadRequest", "No such route")


@pytest.fixture
def rest(catalog):
    with ThreadingHTTPServer(("127.0.0.1", 0), Rest) as server:
        server.catalog, server.closed = catalog, set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_rest_catalog_is_read_with_secrets_that_are_never_stored(lake, rest, url, monkeypatch):
    host = f"127.0.0.1:{rest.server_port}"
    with pytest.raises(RefusedError, match=r"\*\*\* is wrong"):
        lake.ingest(f"iceberg+http://me:guess@{host}", name="ice")
    with pytest.raises(InvalidInputError, match="cannot hold a secret"):
        lake.ingest(f"iceberg+http://{host}?token={TOKEN}", name="ice")
    rest.catalog.create_namespace("süd west.a")
    for name in ("süd west.a.t", "süd west.a.u"):
        rest.catalog.create_table(name, SCHEMA)
    report = lake.ingest(signed := f"iceberg+http://me:{SECRET}@{host}/", name="ice")
    assert [each.partition(". ")[0] for each in report.warnings] == ["Iceberg views are not cataloged: shop/best"]
    assert tables(lake, "ice") == {
        "ice/shop/buyers": 2, "ice/shop/eu/rates": 0, "ice/süd west/a/t": 0, "ice/süd west/a/u": 0
    }  # fmt: skip
    assert lake.show("ice").location == f"iceberg+http://{host}"
    assert lake.show(f"http://{host}/shop.buyers").ref == "ice/shop/buyers"

    rest.closed.add("shop.eu")
    assert "Not yours" in str(lake.ingest(signed).warnings) and lake.show("ice/shop/eu/rates").fields
    rest.closed.clear()
    lake.ingest(signed)
    monkeypatch.setenv("PYICEBERG_CATALOG__PROD__URI", f"http://{host}")
    monkeypatch.setenv("PYICEBERG_CATALOG__PROD__TOKEN", TOKEN)
    lake.ingest("iceberg://prod")
    assert lake.show("prod/shop/buyers").ref == "ice/shop/buyers" and lake.ingest(signed).commit is None
    stored = b"".join(each.read_bytes() for each in lake.home.rglob("*") if each.is_file())
    assert b"ice/shop/buyers" in stored and SECRET.encode() not in stored and TOKEN.encode() not in stored


def test_a_catalog_in_postgresql(lake, postgres, tmp_path):
    address = postgres.url(postgres.create(), password=quote(PASSWORD, safe="")).partition("://")[2]
    with fill(SqlCatalog("main", uri=f"postgresql+psycopg://{address}", warehouse=tmp_path.as_uri())):
        lake.ingest(f"iceberg+postgresql://{address}", name="ice")
    assert tables(lake, "ice") == {"ice/shop/buyers": 2, "ice/shop/eu/rates": 0}
    assert ":" not in lake.show("ice").location.partition("://")[2].partition("@")[0]
