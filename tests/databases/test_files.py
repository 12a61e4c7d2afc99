"""SQLite and DuckDB files that a folder's scan meets."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb

from tests.databases.test_rescans import paths, sources_of


def test_sqlite_files_of_every_kind(lake, folder):
    with closing(sqlite3.connect(folder.path / "app.db")) as database:
        database.executescript("""
            CREATE TABLE Parent (b TEXT, a INT, PRIMARY KEY (a, b)) WITHOUT ROWID;
            CREATE TABLE "a/b" (id INTEGER PRIMARY KEY AUTOINCREMENT, x, y VARYING CHARACTER(9), z AS (id * 2),
              FOREIGN KEY (x, y) REFERENCES parent);
            INSERT INTO "a/b" (x, y) VALUES (CAST(x'ff' AS TEXT), 'ada@example.org');
            CREATE VIRTUAL TABLE notes USING fts5(body);
            CREATE VIEW renamed (one) AS SELECT B FROM parent;
            CREATE TABLE lost (id); CREATE VIEW broken AS SELECT id FROM lost;
        """)
    with closing(sqlite3.connect(folder.path / "one.sqlite")) as database:
        database.execute("CREATE TABLE only (id)")
    folder.write("other.db", "not a database")
    folder.write("cut.sqlite3", (folder.path / "app.db").read_bytes()[:5000])
    report = lake.ingest(folder.path, name="lake")
    assert [each.partition(";")[0] for each in report.errors] == [
        "lake/cut.sqlite3: it is a damaged database",
        "lake/other.db: it is neither a SQLite nor a DuckDB database, or it is encrypted",
    ]
    assert [each for each in paths(lake) if ".db/" in each or ".sqlite" in each] == [
        *(f"lake/app.db/{each}" for each in ("Parent", "a%2Fb", "broken", "lost", "notes", "renamed")),
        "lake/one.sqlite/only",
    ]
    assert [
        (it.name, it.data_type, it.references, it.suggested_tags) for it in lake.show("lake/app.db/a%2Fb").fields
    ] == [
        ("id", "integer", (), ()),
        ("x", "unknown", ("lake/app.db/Parent#a",), ()),
        ("y", "string", ("lake/app.db/Parent#b",), ("email",)),
        ("z", "unknown", (), ()),
    ]
    assert [each.name for each in lake.show("lake/app.db/notes").fields] == ["body"]
    assert sources_of(lake, "lake/app.db/renamed#one") == {"lake/app.db/Parent#b"}
    assert lake.ingest(folder.path, name="lake").commit is None

    lake.tags.add("lake/app.db/broken#id", "kept")
    with closing(sqlite3.connect(folder.path / "app.db")) as database:
        database.execute("DROP TABLE lost")
    lake.ingest(folder.path, name="lake")
    view = lake.show("lake/app.db/broken")
    assert (view.error, view.fields[0].tags) == ("it needs a table or a function that is missing", ("kept",))


def test_a_write_ahead_log_is_read_and_nothing_is_written(lake, tmp_path):
    for name in ("live", "copied"):
        (tmp_path / name).mkdir()

    def scan(name):
        before = {each.name: each.read_bytes() for each in (tmp_path / name).iterdir()}
        lake.ingest(tmp_path / name)
        assert {each.name: each.read_bytes() for each in (tmp_path / name).iterdir()} == before
        return [each.path.removeprefix(name) for each in lake.ls(name, recursive=True)]

    # Another process, since a program's locks on a file do not hold against itself.
    program = "import sqlite3, sys\ndb = sqlite3.connect(sys.argv[1])\nfor it in sys.stdin: db.executescript(it); print(flush=True)\ndb.close()"  # noqa: E501
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-Sc", program, tmp_path / "live/app.db"], **pipes) as writer:
        for script, expected in (
            ("PRAGMA journal_mode = WAL; CREATE TABLE a (id)", "a"),
            ("CREATE TABLE b (id)", "ab"),
        ):
            print(script, file=writer.stdin, flush=True)
            writer.stdout.readline()
            assert scan("live") == ["/app.db", *(f"/app.db/{each}" for each in expected)]
        for name in ("app.db", "app.db-wal"):
            shutil.copy(tmp_path / "live" / name, tmp_path / "copied")
    assert scan("live") == scan("copied") == ["/app.db", "/app.db/a", "/app.db/b"]


def test_duckdb_schemas_views_and_a_file_that_is_in_use(lake, folder):
    with duckdb.connect(file := folder.path / "dw.duckdb") as database:
        database.execute(f"""
            CREATE SCHEMA mart; CREATE TABLE people (id INT PRIMARY KEY, home STRUCT(mail TEXT), seen TIMESTAMPTZ[]);
            INSERT INTO people VALUES (1, {{'mail': 'ada@example.org'}}, [now()]);
            CREATE TABLE mart.people (id INT); CREATE TABLE "mart.people" (id INT REFERENCES PEOPLE (ID));
            CREATE VIEW mart.both AS SELECT a.id AS own, b.id AS first FROM people a, dw.main.people b;
            CREATE VIEW sales AS SELECT amount FROM read_csv('{folder.path}/sales/2023.csv');
        """)
    assert lake.ingest(folder.path, name="lake").warnings == ()
    assert [each.path.rpartition("/")[2] for each in lake.ls("lake/dw.duckdb")] == [
        *("mart%2Epeople", "mart.both", "mart.people", "people", "sales")
    ]
    people = lake.show("lake/dw.duckdb/people")
    assert [(it.data_type, it.suggested_tags) for it in people.fields] == [
        ("integer", ()),
        ("object", ("email",)),
        ("array", ()),
    ]
    assert people.fields[0].referenced_by == ("lake/dw.duckdb/mart%2Epeople#id",)
    assert sources_of(lake, "lake/dw.duckdb/mart.both#own") == {"lake/dw.duckdb/mart.people#id"}
    assert sources_of(lake, "lake/dw.duckdb/mart.both#first") == {"lake/dw.duckdb/people#id"}
    assert sources_of(lake, "lake/dw.duckdb/sales#amount") == {"lake/sales/2023.csv#amount"}
    assert lake.show(f"duckdb://{file}/mart.people").ref == "lake/dw.duckdb/mart.people"

    program = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); db.execute('CREATE TABLE more (id INT)'); print(flush=True); input()"  # noqa: E501
    with subprocess.Popen(
        [sys.executable, "-c", program, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        report = lake.ingest(folder.path, name="lake")
        writer.communicate(b"\n")
    assert "open for writing" in report.errors[0] and lake.show(people.ref) == people
    assert lake.ingest(folder.path, name="lake").errors == () and lake.show("lake/dw.duckdb/more")
