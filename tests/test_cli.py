"""The command line: its output, its exit statuses and its errors."""

import json
import subprocess
import sys

import pytest

from tests.harness import run

TABLE = "lake/sales/2024.csv"


def test_everyday_work(home, folder):
    scan = run(home, "ingest", folder.path, "--name", "lake")
    assert "lake: 3 tables in 4 files; 4 added" in scan.stdout and "Read 4 of 4 files" in scan.stderr
    run(home, "tag", "add", f"{TABLE}#email", "email", "typo")
    run(home, "tag", "remove", f"{TABLE}#email", "typo")
    run(home, "tag", "nest", "email", "pii")
    run(home, "owner", "add", TABLE, "finance")
    run(home, "--actor", "bo", "property", "set", TABLE, "tier=a=b")
    run(home, "describe", TABLE, "--title", "Sales \x1b[31m")
    lines = [line.split() for line in run(home, "show", TABLE).stdout.splitlines()]
    for line in (
        ["title", "Sales", "\\x1b[31m"],
        ["property:tier", "a=b"],
        ["3", "email", "string", "0", "2", "email,", "pii", "(implied)"],
    ):
        assert line in lines
    assert run(home, "ls", "lake/sales").stdout.splitlines()[3].split() == [TABLE, "table", "2", "3", "53", "B"]
    assert run(home, "tag", "ls").stdout.splitlines()[2].split() == ["email", "1", "pii"]
    assert "owner: +finance" in run(home, "history", TABLE).stdout
    commits = json.loads(run(home, "history", "--json").stdout)
    assert [commit["time"] for commit in commits] == sorted((commit["time"] for commit in commits), reverse=True)
    assert (len(commits), commits[1]["actor"], set(commits[0]) >= {"id", "message"}) == (7, "bo", True)
    tagged = run(home, "query", "--name", "tagged", "--param", "tag=pii", "--format", "csv").stdout
    assert tagged.splitlines() == ["path,field,assigned", f"{TABLE},email,email"]
    assert "Dry run" in run(home, "forget", "lake", "--dry-run").stdout
    assert json.loads(run(home, "show", TABLE, "--json").stdout)["fields"][2]["tags"] == ["email"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["SELECT ?o { ?s ?p ?o }"], "o\n---\nZoë\n"),
        (["SELECT ?o { ?s ?p ?o }", "--format", "tsv"], '?o\n"Zoë"\n'),
        (["ASK {}", "--json"], '{"head":{},"boolean":true}\n'),
        (["CONSTRUCT WHERE { ?s ?p ?o }", "--format", "ntriples"], '<urn:a> <urn:b> "Zoë" .\n'),
    ],
)
def test_query_formats(lake, home, arguments, expected):
    lake.update('INSERT DATA { <urn:a> <urn:b> "Zoë" }')
    assert run(home, "query", *arguments).stdout == expected


def test_rdf_goes_through_pipes(home, tmp_path):
    run(home, "load", "-", "--graph", "urn:g", input="<urn:a> <urn:b> <urn:c> .")
    run(home, "update", "-", input="COPY <urn:g> TO DEFAULT")
    assert run(home, "dump").stdout == "<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> <urn:c> <urn:g> .\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["ingest", "nowhere"], 1, "nowhere"),
        (["ingest", ".", "--tags", "nowhere.csv"], 1, "nowhere.csv"),
        (["ingest", ".", "--encoding", "nonsense"], 1, "nonsense"),
        (["show", "nothing"], 1, "kglake ls"),
        (["load", "."], 1, "cannot be read"),
        (["query", "--file", "saved.rq"], 1, "saved.rq, line 2, column 6"),
        (["backup", "copy"], 1, "no catalog"),
        (["serve", "--set", "query_seconds=soon"], 1, "must be a number"),
        (["query"], 2, "Give one of"),
        (["tag", "add", "x"], 2, "Missing argument"),
        (["property", "set", "x", "novalue"], 2, "KEY=VALUE"),
    ],
)
def test_a_failure_prints_its_cause_and_makes_no_home(home, folder, arguments, status, words):
    folder.write("saved.rq", "ASK {\r\n  ?s }".encode("utf-8-sig"))
    done = run(home, *arguments, status=status, cwd=folder.path)
    assert (words in done.stderr, done.stdout, home.exists()) == (True, "", False)


@pytest.mark.cold
def test_the_default_home_is_not_scanned(folder):
    for expected in ("4 added", "Nothing changed"):
        assert expected in run("", "ingest", ".", cwd=folder.path).stdout
    assert (folder.path / ".kglake/commits.log").exists()


def test_import_and_help_load_no_heavy_library():
    program = (
        "import sys, kglake, kglake.cli; kglake.cli.command(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"pyoxigraph", "rdflib", "pyshacl", "owlrl", "flask", "numpy", "pyarrow", "pydantic", "httpx", "fsspec"}
    assert "kglake.cli" in loaded and heavy.isdisjoint(loaded)
