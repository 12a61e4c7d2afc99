"""A home of format 1 kept samples unasked. They stop being served at once, and one command erases them."""

import json
import shutil
from pathlib import Path

import pytest

from kglake import InvalidInputError, Lake, ReadOptions
from kglake.features.history.purge import Eraser
from kglake.store.patch import Patch
from kglake.store.store import Store
from kglake.store.vocabulary import KGL
from tests.cells import among, every_graph, found_in
from tests.harness import Folder, run

OLD = Path(__file__).parent.parent / "store/homes/format-1-samples"
SAMPLED, QUOTED = {"Quixote", "Panza", "Toboso", "Barataria", "Dulcinea", "Aldonza"}, {"Rocinante"}


def joins(lake):
    found = lake.similar("plain/staff.csv#town", topics=False)
    return [each.ref for each in found.joinable], found.warnings


@pytest.mark.parametrize("way", ["opened", "restored", "restored from its log"])
def test_no_answer_has_a_sample_that_its_source_did_not_ask_for(home, lake, way):
    if way == "opened":
        shutil.copytree(OLD, home)
        Folder(home).write("cache/profiles/a.profile", "Toboso")
    else:
        lake.restore(OLD if way == "restored" else OLD / "commits.log")
    migration, tagging, *_, first = commits = lake.history()
    assert migration.actor == "kglake" and json.loads((home / "format.json").read_text())["format"] == 2
    assert not (home / "cache/profiles").exists()
    told = [every_graph(lake, at=each.id) for each in commits], lake.feed(), lake.diff(f"{first.id}^")
    assert not among((told, [lake.changes(each.id) for each in commits]), SAMPLED)
    assert [each.text for each in lake.complete("value:")] == ["value:halibut", "value:turbot"]
    assert joins(lake) == (["plain/towns.csv#town"], ())
    for commit in (migration, tagging):
        lake.revert(commit.id, force=True)
        assert not among(every_graph(lake), SAMPLED | QUOTED)
    assert lake.check().problems == ()


def test_a_source_that_opts_in_has_samples_again(home, lake, tmp_path):
    shutil.copytree(OLD, home)
    Folder(tmp_path).write("plain/towns.csv", "n,town\n1,Toboso\n")
    lake.ingest(tmp_path / "plain", options=ReadOptions(samples=True), force=True)
    assert lake.search("toboso").total == 2


def test_one_command_erases_them_from_the_logs_of_all_tenants(home, lake):
    shutil.copytree(OLD, home)
    before, commits = set(every_graph(lake)), [each.id for each in lake.history()]
    with Lake.open(home, token=lake.tokens.add(user="admin").token) as admin:
        assert not among([every_graph(admin, at=each) for each in commits], SAMPLED)
    assert lake.purge(samples=True, dry_run=True).occurrences == 7
    assert found_in(home, SAMPLED | QUOTED) == SAMPLED | QUOTED
    lake.close()
    assert "Backups made before now" in run(home, "purge", "--samples").stderr
    assert found_in(home, SAMPLED | QUOTED | {"Turbot"}) == {"Turbot"}
    assert {json.loads(each.read_text())["format"] for each in home.rglob("format.json")} == {2}
    with Lake.open(home) as again, Lake.open(home, tenant="acme") as other:
        assert before <= set(every_graph(again)) and [each.id for each in again.history()[1:]] == commits
        assert joins(again) == (["plain/towns.csv#town"], ())
        assert again.check().problems == other.check().problems == ()
        assert again.purge(samples=True).commit is None
        for arguments in ({}, {"value": "Turbot", "samples": True}):
            with pytest.raises(InvalidInputError, match="either a value"):
                again.purge(**arguments)


def test_warnings_that_differ_only_in_their_cells_become_one():
    def warning(cell):
        text = f"the last 1 row(s), from '{cell}', were read as a footer"
        return "<urn:x:file>", KGL.scanWarning, f'"{text}"', ""

    steps = [([], ["a", "b"]), (["a"], []), (["b"], ["c"]), (["c"], [])]
    eraser = Eraser(Store())
    patches = [eraser.patch(Patch.of(*(map(warning, side) for side in step))) for step in steps]
    assert [tuple(map(len, each.quads())) for each in patches] == [(0, 1), (0, 0), (0, 0), (1, 0)]
