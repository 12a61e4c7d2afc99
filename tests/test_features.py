"""Features are found by what their folders declare, and loaded only when they are used."""

import json
import subprocess
import sys

import click
import pytest

import kglake
from kglake.cli import command
from kglake.cli.target import COMMANDS
from kglake.kernel.calls import CALLS
from kglake.kernel.features import load, offered


def loaded_by(code):
    script = f"import json, sys\n{code}\nprint(json.dumps(list(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_each_call_is_declared_by_the_module_that_has_it():
    load("calls")
    declared = offered("calls")
    for path, owner in CALLS.items():
        assert declared.get(path, declared.get(f"{path.rpartition('.')[0]}.*")) == [owner.__module__], path
    assert {path for path in declared if not path.endswith("*")} <= set(CALLS)


def test_each_command_is_declared_by_the_modules_that_have_a_part_of_it():
    load("commands")
    assert (
        set(COMMANDS)
        == {*offered("commands"), "serve", "completion"}
        == set(command.list_commands(click.Context(command)))
    )
    for name, modules in offered("commands").items():
        leaves = getattr(COMMANDS[name], "commands", {name: COMMANDS[name]}).values()
        assert {each.callback.__module__ for each in leaves} == set(modules), name


@pytest.mark.parametrize("is_account", [False, True])
def test_ls_and_show_load_no_other_feature_and_no_heavy_library(scanned, home, monkeypatch, is_account):
    if is_account:
        monkeypatch.setenv("KGLAKE_TOKEN", scanned.accounts.enable().admin.token)
    start = f"from kglake.cli import command; run = lambda *words: command(['--home', {str(home)!r}, *words], "
    modules = loaded_by(f"{start}standalone_mode=False); run('ls'); run('show', 'lake/sales/2024.csv')")
    modules = set(modules) - set(loaded_by("import click, pyoxigraph"))
    features = {each.split(".")[2] for each in modules if each.startswith("kglake.features.") and each.count(".") > 2}
    libraries = {each.partition(".")[0] for each in modules} - sys.stdlib_module_names
    assert features == {"catalog"} and libraries <= {"kglake", "click", "zstandard", "backports"}
    slow = {"kglake.web", "kglake.store.sparql.pool", "asyncio", "email", "importlib.metadata", "logging", "subprocess"}
    assert not modules & slow


def test_a_scan_does_not_build_the_models_of_events():
    assert "kglake.features.lineage.openlineage.facets" not in loaded_by("import kglake.features.ingest.scanner")


def test_names_can_be_listed_and_a_wrong_one_is_an_attribute_error(lake):
    assert {"ls", "tags", "close"} <= set(dir(lake)) and {"add", "suggest"} <= set(dir(lake.tags))
    assert "Resource" in dir(kglake) and "Resource" in kglake.__all__
    for owner in (lake, lake.tags, kglake):
        with pytest.raises(AttributeError, match="Nothing"):
            owner.Nothing  # noqa: B018


@pytest.mark.parametrize("is_served", [False, True])
def test_a_call_takes_names_one_by_one_and_a_listing_joins_its_pages(scanned, serve, is_served):
    if is_served:
        serve()
    names = [f"tag {number:04}" for number in range(1001)]
    scanned.tags.add("lake/notes.md", *names)
    assert [each.label for each in scanned.tags.ls()] == names
    assert [each.label for each in scanned.tags.ls(limit=2)] == names[:2]
    assert len(scanned.history("lake/notes.md", by="ada", limit=None)) == 2
    for wrong in (lambda: scanned.tags.add("lake/notes.md", ["a"]), lambda: scanned.tags.add("lake/notes.md")):
        with pytest.raises(kglake.InvalidInputError):
            wrong()
    for wrong in (lambda: scanned.history("lake", "ada"), lambda: scanned.history(cursor="x")):
        with pytest.raises(TypeError):
            wrong()
