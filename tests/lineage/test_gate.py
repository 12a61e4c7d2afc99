"""The gate for pull requests: which changes fail it, and how it reports them."""

import json

import pytest

from kglake import Lake
from kglake.errors import RefusedError
from tests.harness import Folder, run
from tests.lineage.manifests import artifact, exposure, imported, listed, mart, node, staged, uncompiled

GATE = {"dry_run": True, "fail_on_breaking": True}
BOARD = exposure("board", "model.shop.mail")
USERS = "CREATE TABLE users (id INT, email VARCHAR(80), age INT, note TEXT);"
MAIL = "CREATE TABLE mail AS SELECT id, md5(email) AS email FROM users WHERE age > 17;"


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "work")


def broken(report):
    """Each change, with the last words of the names of what it breaks."""

    def word(ref):
        return ref.removesuffix(".csv").replace("/", ".").rpartition(".")[2]

    found = {
        f"{word(it.table)}.{it.column or '*'} {it.change}": " ".join(word(each.ref) for each in it.breaks)
        for it in report.changes
    }
    assert bool(report.failures) == any(found.values())
    return found


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (staged("id, email, age") | mart(), {}),
        (staged("id, email") | mart(), {"people.age dropped": ""}),
        (staged("id, age") | mart(), {"people.email dropped": "mail board"}),
        (staged("id, age") | uncompiled(mart()), {"people.email dropped": "mail board"}),
        (staged("id, age") | mart("id, id || email as email"), {"people.email dropped": "mail board"}),
        (staged("id, age") | mart("id"), {"people.email dropped": "", "mail.email dropped": "board"}),
        (staged("id, age, email as to_") | mart(), {"people.email renamed": "mail board"}),
        (staged("id, email as to_, age") | mart("id, to_ as email"), {"people.email renamed": ""}),
        (staged("id::text as id, email, age") | mart(), {"people.id retyped": "mail board"}),
        (staged("id::int4 as id, email::varchar as email, age") | mart(), {}),
        (staged("id, email, age") | mart("id, email, age"), {}),
        (mart(), {"people.* dropped": "mail board"}),
        (staged("id, email, age", "pr_7") | mart(schema="pr_7", staging="pr_7"), {}),
        (staged("id, age", "pr_7") | mart(schema="pr_7", staging="pr_7"), {"people.email dropped": "mail board"}),
    ],
)
def test_changes_to_a_dbt_project(lake, files, nodes, expected):
    artifact(files, "catalog", listed("model.shop.people", id="integer", email="text", age="integer"), {})
    imported(lake, files, staged("id, email, age") | mart(), exposures=BOARD)
    assert broken(imported(lake, files, nodes, options=GATE, exposures=BOARD, day=2)) == expected
    imported(lake, files, nodes, exposures=BOARD, day=2)
    assert broken(imported(lake, files, nodes, options=GATE, exposures=BOARD, day=2)) == {}


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (USERS.replace("INT", "INTEGER"), {}),
        (USERS.replace(", note TEXT", ""), {"users.note dropped": ""}),
        (USERS.replace("email", "address"), {"users.email renamed": "mail"}),
        (USERS.replace("age INT, ", ""), {"users.age dropped": "mail"}),
        (USERS.replace("80", "20"), {"users.email retyped": "mail"}),
        (USERS + "ALTER TABLE users DROP COLUMN email;", {"users.email dropped": "mail"}),
        (USERS + "ALTER TABLE users RENAME COLUMN email TO address;", {"users.email renamed": "mail"}),
        (USERS + "ALTER TABLE users ALTER COLUMN id TYPE TEXT;", {"users.id retyped": "mail"}),
        (USERS + "DROP TABLE users;", {"users.* dropped": "mail"}),
    ],
)
@pytest.mark.parametrize("given", ["etl", "etl/users.sql"])
def test_changes_to_sql(lake, files, changed, expected, given):
    files.write("etl/users.sql", USERS)
    files.write("etl/mail.sql", MAIL)
    lake.imports.sql(files.path / "etl", dialect="postgres")
    files.write("etl/users.sql", changed)
    assert broken(lake.imports.sql(files.path / given, dialect="postgres", **GATE)) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE TABLE users AS SELECT id, age FROM raw", {"users.email dropped": "mail"}),
        ("ALTER TABLE users DROP COLUMN email", {"users.email dropped": "mail"}),
        ("ALTER TABLE users RENAME COLUMN email TO address", {"users.email renamed": "mail"}),
        ("DROP TABLE users", {"users.* dropped": "mail"}),
        ("INSERT INTO users (id) SELECT id FROM raw", {}),
    ],
)
def test_changes_to_a_scanned_table(lake, files, sql, expected):
    lake.ingest(files.write("lake/users.csv", "id,email,age\n1,a,20\n").parent)
    lake.imports.sql(files.write("mail.sql", MAIL))
    assert broken(lake.imports.sql(files.write("users.sql", sql), **GATE)) == expected


def test_a_reader_without_column_lineage_may_read_any_column(lake, files):
    parents = ["model.shop.people"]
    others = node("model", "scores", "mart", None, parents, language="python")
    others |= node("model", "total", "mart", 'select count(*) as n from "dw"."stg"."people"', parents)
    imported(lake, files, staged() | others)
    event = {"eventTime": "2026-01-01T00:00:00Z", "eventType": "COMPLETE", "run": {"runId": "r"}}
    event |= {"job": {"namespace": "spark", "name": "j"}, "outputs": [{"namespace": "s3://out", "name": "copy"}]}
    event["inputs"] = [{"namespace": "postgres", "name": "dw.stg.people"}]
    lake.imports.openlineage(files.write("event.json", json.dumps(event)))
    report = imported(lake, files, staged("id") | others, options=GATE)
    assert broken(report) == {"people.email dropped": "scores copy"}


def test_a_cast_in_sql_retypes(lake, files):
    lake.imports.sql(files.write("mail.sql", MAIL), files.write("users.sql", USERS))
    changed = files.write("users.sql", "CREATE TABLE users AS SELECT CAST(id AS TEXT) AS id, email, age, note FROM raw")
    assert broken(lake.imports.sql(changed, **GATE)) == {"users.id retyped": "mail"}


def test_without_a_dry_run_a_failure_stores_nothing(lake, files):
    imported(lake, files, staged() | mart())
    commits = len(lake.history())
    with pytest.raises(RefusedError, match=r"people#email is dropped, which breaks postgres://dw\.mart\.mail"):
        imported(lake, files, staged("id") | mart(), options={"fail_on_breaking": True})
    with pytest.raises(RefusedError, match="1 problem in tracing"):
        imported(lake, files, uncompiled(staged("id") | mart()), options={"strict": True})
    assert len(lake.history()) == commits
    report = imported(
        lake, files, staged() | mart("id, email, upper(email) as loud"), options={"fail_on_breaking": True}
    )
    assert report.commit and [(each.ref, each.tags) for each in report.newly_sensitive] == [
        ("postgres://dw.mart.mail#loud", ("pii",))
    ]


def test_markdown_keeps_names_as_text_and_fits_a_comment(home, files, serve):
    odd = exposure("board", "model.shop.mail", label="a`b\n# [x](http://y) <img>", owner={"name": "@everyone"})
    many = {
        id: each
        for at in range(60)
        for id, each in exposure(f"{'x' * 400}{at}", "model.shop.mail", label="y" * 900).items()
    }
    with Lake.connect(serve().url) as remote:
        imported(remote, files, staged() | mart(), exposures=odd | many)
        report = imported(remote, files, staged() | mart("id"), options=GATE, exposures=odd | many)
    assert (report.failures, len(report.changes[0].breaks)) == (("1 breaking change",), 61)
    gate = ("--dry-run", "--fail-on-breaking", "--format", "markdown")
    text = run(home, "import", "dbt", files.path / "dbt", *gate, status=1).stdout
    assert text.startswith("## kglake: failed, with 1 breaking change\n")
    assert (
        "  - Breaks the dashboard `exposure://shop/board` (`` a`b # [x](http://y) <img> ``), owned by `@everyone`"
        in text
    )
    assert len(text) < 65_536 and "more lines" in text


def test_strict_fails_on_what_is_not_traced(home, files):
    script = files.write("a.sql", "CREATE VIEW v AS SELECT x FROM s;\nSELECT (")
    passed = run(home, "import", "sql", script, "--dry-run", "--fail-on-breaking", "--format", "markdown").stdout
    assert passed.startswith("## kglake: no breaking changes in what could be traced, and 1 problem\n")
    assert (
        "Failed: 1 problem in tracing." in run(home, "import", "sql", script, "--dry-run", "--strict", status=1).stdout
    )
