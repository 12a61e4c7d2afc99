"""Iceberg catalogs as sources: a real SQL catalog, and the same behind the routes of the REST specification."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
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
    lake.ingest(url, name="ice")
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


@pytest.mark.parametrize("order", ["lineage catalog folder", "folder lineage catalog", "catalog folder lineage"])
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
    assert not column(lake, "SELECT ?path { ?table kgl:alsoAt ?path }") and not lake.check().problems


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
    """The routes that a reader needs, after open-api/rest-catalog-open-api.yaml of Apache Iceberg."""

    def log_message(self, *_):
        pass

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def refuse(self, status, message):
        self.send({"error": {"message": message, "type": "ForbiddenException", "code": status}}, status)

    def do_POST(self):
        (secret,) = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["client_secret"]
        if secret == SECRET:
            return self.send({"access_token": TOKEN, "token_type": "bearer"})
        return self.send({"error": "invalid_client", "error_description": f"{secret} is wrong"}, 401)

    def do_GET(self):
        catalog, asked = self.server.catalog, urlsplit(self.path)
        query, steps = parse_qs(asked.query), [unquote(each) for each in asked.path.split("/")[2:]]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.refuse(401, "Sign in")
        match steps:
            case ["config"]:
                return self.send({"defaults": {}, "overrides": {"prefix": "p"}})
            case ["p", "namespaces"]:
                parent = tuple(query["parent"][0].split("\x1f")) if "parent" in query else ()
                return self.send({"namespaces": catalog.list_namespaces(parent)})
            case ["p", "namespaces", namespace, "tables"] if namespace in self.server.closed:
                return self.refuse(403, "Not yours")
            case ["p", "namespaces", namespace, "tables"]:
                found = catalog.list_tables(tuple(namespace.split("\x1f"))) if "pageToken" in query else []
                listed = [{"namespace": each[:-1], "name": each[-1]} for each in found]
                return self.send({"identifiers": listed, "next-page-token": None if "pageToken" in query else "2"})
            case ["p", "namespaces", namespace, "tables", name]:
                location = catalog.load_table((*namespace.split("\x1f"), name)).metadata_location
                with open(urlsplit(location).path) as file:
                    return self.send({"metadata-location": location, "metadata": json.load(file), "config": {}})
        return self.refuse(400, "No such route")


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
    lake.ingest(signed := f"iceberg+http://me:{SECRET}@{host}/", name="ice")
    assert tables(lake, "ice") == {"ice/shop/buyers": 2, "ice/shop/eu/rates": 0}
    assert lake.show("ice").location == f"iceberg+http://{host}"
    assert lake.show(f"http://{host}/shop.buyers").ref == "ice/shop/buyers"

    rest.closed.add("shop\x1feu")
    assert "Not yours" in lake.ingest(signed).warnings[0] and lake.show("ice/shop/eu/rates").fields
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
