"""A shell completes commands, REFs and tags, and the help groups the commands by job."""

import os
import re
import subprocess

import pytest
from click.shell_completion import ZshComplete
from click.testing import CliRunner

from kglake.cli import command
from kglake.cli.target import COMMANDS
from kglake.kernel.features import JOBS, jobs
from tests.harness import KGLAKE

ODD = "lake/it's $(a), b: c.csv"


@pytest.fixture
def filled(lake, folder, home, monkeypatch):
    folder.write(ODD.removeprefix("lake/"), "a\n1\n")
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/notes.md", "pii", "Personal data", "gold")
    lake.imports.sql(folder.write("../load.sql", "CREATE TABLE mart.totals AS SELECT 1 AS n"))
    monkeypatch.setenv("KGLAKE_LOCK_SECONDS", "60")
    return home


def offered(home, line):
    *words, start = line.split(" ")
    items = ZshComplete(command, {}, "kglake", "").get_completions(["--home", str(home), *words], start)
    return [each.value if each.type == "plain" else each.type for each in items]


def test_each_word_is_completed_by_what_it_takes(filled):
    sales = ["lake/sales/2023.csv", "lake/sales/2024.csv"]
    for line, expected in {
        "ingest": ["ingest"],
        "tag ad": ["add"],
        "show ": ["lake", "sql:"],
        "ls lake/s": ["lake/sales", *sales],
        "tag add lake/sales/": sales,
        "lineage lake/sales/2023": [sales[0], f"{sales[0]}#id", f"{sales[0]}#amount"],
        "why lake/sales/2024.csv#e": [f"{sales[1]}#email"],
        "show lake/people.json#address.": ["lake/people.json#address.zip"],
        "impact sql://mart.t": ["sql://mart.totals", "sql://mart.totals#n"],
        "tag add lake gold p": ["Personal data", "pii"],
        "report g": ["gold"],
        "tag define x --broader g": ["gold"],
        "show nothing/": [],
        "show --url also ": [],
        **{line: ["file"] for line in ("ingest la", "restore la", "import dbt la", "ingest x --tags g", "apply ")},
    }.items():
        assert offered(filled, line) == expected, line
    assert offered(nowhere := filled.parent / "nowhere", "show ") == [] and not nowhere.exists()


def test_bash_gets_a_name_as_one_word_that_runs_nothing(filled, tmp_path):
    (program := tmp_path / "kglake").write_text(f'#!/bin/sh\nexec {" ".join(KGLAKE)} "$@"\n')
    program.chmod(0o755)
    script = CliRunner().invoke(command, ["completion", "bash"]).output
    script += f"COMP_WORDS=(kglake show lake/it); COMP_CWORD=2; _kglake_completion {program}\n"
    script += "eval \"printf '%s\\n' ${COMPREPLY[*]}\""
    environment = os.environ | {"KGLAKE_HOME": str(filled)}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [ODD, f"{ODD}#a"]


def test_the_help_lists_each_command_once_with_the_everyday_ones_first():
    parts = CliRunner().invoke(command, ["--help"]).output.partition("\nOptions:")[2].strip().split("\n\n")[1:]
    listed = {part.partition(":")[0]: re.findall(r"(?m)^  ([\w-]+)  ", part) for part in parts}
    assert list(listed) == list(JOBS.values()), listed.get("Other")
    assert {"ingest", "ls", "search", "serve"} <= set(listed["Everyday"]) and "backup" in listed["Run the catalog"]
    assert sorted(name for names in listed.values() for name in names) == sorted(COMMANDS)
    assert set(jobs()) <= set(COMMANDS) and set(jobs().values()) <= set(JOBS)
