"""Chinook and Pagila in four real databases: the catalog says what each database's own catalog does."""

import re
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest

from kglake import Lake, ReadOptions

COLUMNS = """SELECT ?path ?position ?name ?type ?required ?comment {
  ?table kgl:path ?path ; kgl:hasField ?it . ?it kgl:name ?name ; kgl:position ?position .
  OPTIONAL { ?it kgl:nativeType ?type } OPTIONAL { ?it dct:description ?comment } BIND (EXISTS { ?it kgl:notNull true } AS ?required)
}"""  # noqa: E501
PRIMARY = "SELECT ?path ?name { ?table kgl:path ?path ; kgl:hasField [ kgl:name ?name ; kgl:inPrimaryKey true ] }"
FOREIGN = """SELECT ?path ?name ?to ?key {
  [] kgl:path ?path ; kgl:hasField [ kgl:name ?name ; kgl:references ?other ] .
  [] kgl:path ?to ; kgl:hasField ?other . ?other kgl:name ?key
}"""
TABLES = "SELECT ?path ?comment { ?it a kgl:Table ; kgl:path ?path OPTIONAL { ?it dct:description ?comment } }"


def cataloged(lake):
    """Tables, columns, primary keys and foreign keys, with each table by its own name."""

    def plain(value):
        return value.rpartition("/")[2] if isinstance(value, str) and value.startswith("db/") else value

    return [{tuple(map(plain, row)) for row in lake.query(it).rows} for it in (TABLES, COLUMNS, PRIMARY, FOREIGN)]


def check(lake, location, expected, **options):
    report = lake.ingest(location, name="db", **options)
    assert (report.errors, report.warnings) == ((), ())
    assert all(expected)
    assert cataloged(lake) == [set(each) for each in expected]
    assert lake.ingest(location, name="db", reread=True).commit is None


def said_by_postgres(server, name):
    whole = "NOT c.relispartition AND c.relkind IN ('r', 'p', 'v', 'm') AND c.relnamespace = 'public'::regnamespace"
    tables = server.run(name, f"SELECT relname, obj_description(oid, 'pg_class') FROM pg_class c WHERE {whole}")
    columns = server.run(
        name,
        "SELECT relname, row_number() OVER (PARTITION BY relname ORDER BY attnum), attname, format_type(atttypid, "
        "atttypmod), attnotnull, col_description(c.oid, attnum) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid "
        f"WHERE attnum > 0 AND NOT attisdropped AND {whole}",
    )
    primary, foreign = [], []
    for table, text in server.run(
        name,
        "SELECT coalesce(pg_partition_root(conrelid), conrelid)::regclass::text, pg_get_constraintdef(oid) "
        "FROM pg_constraint WHERE connamespace = 'public'::regnamespace",
    ):
        if found := re.match(r"PRIMARY KEY \((.*?)\)", text):
            primary += [(table, each) for each in found[1].split(", ")]
        elif found := re.match(r"FOREIGN KEY \((\w+)\) REFERENCES (\w+)\((\w+)\)", text):
            foreign.append((table, *found.groups()))
    return tables, columns, primary, foreign


def test_chinook_in_postgresql(lake, postgres, shared_data):
    script = (shared_data / "databases/chinook/Chinook_PostgreSql.sql").read_text(encoding="utf-8-sig")
    name = postgres.create(script.partition("\\c chinook;")[2])
    postgres.run(
        name, "COMMENT ON TABLE album IS 'Records'; COMMENT ON COLUMN customer.email IS 'For receipts'; ANALYZE"
    )
    check(lake, postgres.url(name), said_by_postgres(postgres, name))
    track = lake.show("db/public/track")
    assert (track.row_count, track.row_count_is_estimate, track.fields[0].null_count) == (3503, True, None)


@pytest.fixture(scope="module")
def pagila(postgres, shared_data, tmp_path_factory):
    name, folder = postgres.create(), shared_data / "databases/pagila"
    unchecked = "\nSET session_replication_role = replica;\n"  # checking each row's foreign keys takes most of the time
    script = unchecked.join((folder / f"pagila-{part}.sql").read_text() for part in ("schema", "data"))
    postgres.load(name, re.sub(r"(?m)^(ALTER .* OWNER TO postgres|(GRANT|REVOKE) .*);$", "", script))
    postgres.run(name, "COMMENT ON VIEW film_list IS 'For the shop window'")
    with Lake.open(tmp_path_factory.mktemp("pagila") / "home") as lake:
        check(lake, postgres.url(name), said_by_postgres(postgres, name), options=ReadOptions(profile=True))
        yield lake


def test_pagila_has_its_types_partitions_and_counts(pagila):
    types = {each.name: each.data_type for each in pagila.show("db/public/film").fields}
    assert [types[it] for it in ("release_year", "rating", "special_features", "rental_rate", "last_update")] == [
        *("integer", "string", "array", "number", "datetime")
    ]
    payment = pagila.show("db/public/payment")
    assert (payment.row_count, payment.row_count_is_estimate) == (16049, False)
    assert [each.name for each in payment.fields if each.is_partition_key] == ["payment_date"]
    assert [each.kinds for each in pagila.ls("db/public/payment")] == [("partition",)] * 7
    assert pagila.show("db/public/payment/payment_p2022_01").partition_key == "RANGE (payment_date)"
    second_line = pagila.show("db/public/address#address2")
    assert (second_line.null_count, second_line.distinct_count) == (4, 1)
    assert pagila.show("db/public/customer#email").suggested_tags == ("email",)
    assert pagila.show("db/public/rental_by_category").table_kind == "materialized view"


def test_every_column_of_pagilas_views_has_lineage(pagila):
    def sources(ref):
        query = "SELECT ?path ?name { ?it kgl:derivedFrom ?from . [] kgl:path ?path ; kgl:hasField ?from . ?from kgl:name ?name "  # noqa: E501
        rows = pagila.query(f"{query} VALUES ?it {{ <{pagila.show(ref).iri}> }} }}").rows
        return {f"{path.rpartition('/')[2]}.{name}" for path, name in rows}

    assert sources("db/public/customer_list#name") == {"customer.first_name", "customer.last_name"}
    assert sources("db/public/customer_list#zip code") == {"address.postal_code"}
    assert sources("db/public/rental_by_category#total_sales") == {"payment.amount"}
    assert sources("db/public/actor_info#film_info") == {"category.name", "film.title"}
    untraced = "ASK { ?view kgl:tableKind ?kind ; kgl:hasField ?it FILTER (?kind != 'table' && NOT EXISTS { ?it kgl:derivedFrom [] }) }"  # noqa: E501
    assert not pagila.query(untraced).boolean


def test_chinook_in_mariadb(lake, mariadb, shared_data):
    script = (shared_data / "databases/chinook/Chinook_MySql.sql").read_text(encoding="utf-8-sig")
    name = mariadb.create(script.partition("USE `Chinook`;")[2].strip())
    mariadb.run(name, "ALTER TABLE Album COMMENT 'Records', MODIFY Title nvarchar(160) NOT NULL COMMENT 'As printed'")
    tables, columns, primary, foreign = [], [], [], []
    for table, comment in ((row[0], row[17]) for row in mariadb.run(name, "SHOW TABLE STATUS")):
        mariadb.run(name, f"ANALYZE TABLE {table}")  # or the server may renew its estimates between the two scans
        tables.append((table, comment or None))
        for at, row in enumerate(mariadb.run(name, f"SHOW FULL COLUMNS FROM {table}"), 1):
            columns.append((table, at, row[0], row[1], row[3] == "NO", row[8] or None))
            primary += [(table, row[0])] * (row[4] == "PRI")
        text = mariadb.run(name, f"SHOW CREATE TABLE {table}")[0][1]
        foreign += [(table, *it) for it in re.findall(r"FOREIGN KEY \(`(\w+)`\) REFERENCES `(\w+)` \(`(\w+)`\)", text)]
    check(lake, mariadb.url(name), (tables, columns, primary, foreign))
    assert lake.show(f"db/{name}/Album#Title").description == "As printed"


def test_chinook_in_sqlite_and_in_duckdb(lake, shared_data, tmp_path):
    (folder := tmp_path / "files").mkdir()
    file = shutil.copy(shared_data / "databases/chinook/Chinook_Sqlite.sqlite", folder / "chinook.sqlite")
    columns, primary, foreign = [], [], []
    with closing(sqlite3.connect(file)) as database:
        statements = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        for table in statements:
            for at, name, kind, required, _, key in database.execute(f"PRAGMA table_info({table})"):
                columns.append((table, at + 1, name, kind, bool(required), None))
                primary += [(table, name)] * bool(key)
            foreign += [(table, it[3], it[2], it[4]) for it in database.execute(f"PRAGMA foreign_key_list({table})")]
    check(lake, folder, ([(table, None) for table in statements], columns, primary, foreign))
    assert lake.show("db/chinook.sqlite/Track").row_count == 3503
    assert lake.show("db/chinook.sqlite/Customer#Email").suggested_tags == ("email",)
    lake.forget("db")

    order = "Artist Album Employee Customer Genre Invoice MediaType Playlist Track InvoiceLine PlaylistTrack".split()  # noqa: SIM905
    with duckdb.connect(tmp_path / "chinook.duckdb") as database:
        for table in order:
            database.execute(re.sub(r"[\[\]]", '"', statements[table]))
        database.execute("COMMENT ON TABLE Album IS 'Records'; COMMENT ON COLUMN Album.Title IS 'As printed'")
        columns = database.execute(
            "SELECT table_name, ordinal_position, column_name, data_type, is_nullable = 'NO', column_comment "
            "FROM information_schema.columns"
        ).fetchall()
    tables = [(table, "Records" if table == "Album" else None) for table in order]
    check(lake, f"duckdb:///{tmp_path}/chinook.duckdb", (tables, columns, primary, foreign))
    assert lake.show("db/main/Album#Title").description == "As printed"
