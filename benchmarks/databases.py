"""Times `ingest` of a PostgreSQL of 2,000 tables beside SQLAlchemy's bulk reflection, and counts the queries.

An argument gives another number of tables. It starts a server of its own, on loopback.
"""

import sys
import tempfile
from functools import partial
from statistics import median

import psycopg
import sqlalchemy as sa
from _measuring import ROOT, timed, verdict

from kglake import Lake, ReadOptions

sys.path.insert(0, str(ROOT))
from tests.database_servers import PASSWORD, postgres_server

ROUNDS = 3
ROWS = 200


def word(number):
    return "".join("bcdfghjklm"[int(digit)] + "o" for digit in str(number))


def build(server, tables, rows):
    """Each table has ten columns, a primary key, a foreign key and two comments. Five names are its own."""
    name = server.create()
    for start in range(0, tables, 100):
        statements = (
            f"CREATE TABLE t{n} (id integer PRIMARY KEY, parent integer REFERENCES t{n // 2}, name text NOT NULL, "
            f"email varchar(80), amount numeric(10, 2), {word(n)}_town varchar(40), {word(n)}_visits bigint, "
            f"is_{word(n)} boolean, {word(n)}_day date, {word(n)}_changed timestamptz); "
            f"COMMENT ON TABLE t{n} IS 'Table {n}'; COMMENT ON COLUMN t{n}.amount IS 'In euros'; "
            f"INSERT INTO t{n} SELECT i, NULL, 'Item ' || i * {n + 1}, 'u' || i || '@shop{n}.example', i * 1.25, "
            f"'Town' || i % 20, i * {n} % 997, true, date '2030-01-01' + i, now() FROM generate_series(1, {rows}) i"
            for n in range(start, min(start + 100, tables))
        )
        server.run(name, ";".join(statements))
    server.run(name, "ANALYZE")
    return name


def engine_of(server, name):
    return sa.create_engine(sa.URL.create("postgresql+psycopg", "boss", PASSWORD, "127.0.0.1", server.port, name))


def reflect(server, name):
    sa.MetaData().reflect(engine := engine_of(server, name))
    engine.dispose()


def inspect(server, name):
    """Only the plain facts that kglake stores, without SQLAlchemy's tables."""
    inspector = sa.inspect(engine := engine_of(server, name))
    for part in ("columns", "pk_constraint", "foreign_keys", "table_comment"):
        getattr(inspector, f"get_multi_{part}")()
    engine.dispose()


def ingest(server, name, **options):
    """The times of a first scan and of a second."""
    with tempfile.TemporaryDirectory() as home, Lake.open(home) as lake:
        lake.update("INSERT DATA { <urn:a> <urn:b> <urn:c> }")  # makes the home
        scan = partial(lake.ingest, server.url(name), name="shop", options=ReadOptions(**options))
        return timed(scan), timed(scan)


def queries(server, name):
    sent, execute = [], psycopg.Cursor.execute
    psycopg.Cursor.execute = lambda *given, **named: sent.append(given[1]) or execute(*given, **named)
    try:
        with Lake.temporary() as lake:
            lake.ingest(server.url(name), name="shop", dry_run=True)
    finally:
        psycopg.Cursor.execute = execute
    return len(sent)


def main(tables):
    with postgres_server() as server:
        small, large = build(server, 20, ROWS), build(server, tables, ROWS)
        few, many = queries(server, small), queries(server, large)
        reflect(server, small)
        rounds = [
            (
                timed(reflect, server, large),
                timed(inspect, server, large),
                *ingest(server, large),
                *ingest(server, large, profile=False),
            )
            for _ in range(ROUNDS)
        ]
    peer, bare, first, second, unread, unread_second = map(median, zip(*rounds, strict=True))
    print(f"{tables:,} tables: MetaData.reflect {peer:.2f} s, the inspector's bulk calls alone {bare:.2f} s")
    print(f"ingest {first:.2f} s, {first / peer:.1f} times MetaData.reflect (at most 3): {verdict(first <= 3 * peer)}")
    print(f"that is {first / bare:.1f} times the bulk calls; a second ingest {second:.2f} s")
    print(f"with --no-profile, which samples no rows: {unread:.2f} s, and a second {unread_second:.2f} s")
    print(f"statements sent: {few} for 20 tables, {many} for {tables:,}: {verdict(few == many)}")
    return first <= 3 * peer and few == many


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 2000))
