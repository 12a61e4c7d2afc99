"""Undoing commits."""

import contextlib
import random
import shutil

import pytest

from kglake import ConflictError, InvalidInputError, NotFoundError
from tests.harness import delete, holds, insert, run, seeded, triples

TABLE = "lake/sales/2024.csv"


def test_a_revert_is_a_new_commit_that_restores_inferences_and_can_be_reverted(lake, home):
    insert(lake, ":A rdfs:subClassOf :B . :a a :A . GRAPH :g { :a :p [] }")
    before = triples(lake), triples(lake, "urn:x:g")
    mistake = lake.update("DROP ALL").commit
    assert lake.revert(mistake, dry_run=True).added == 3
    run(home, "revert", mistake[:8])
    assert (triples(lake), triples(lake, "urn:x:g")) == before
    assert lake.revert(mistake).commit is None
    lake.revert(lake.history()[0].id)
    assert (triples(lake), len(lake.history())) == (set(), 4)


def test_a_forced_removal_of_a_source_s_files_can_be_reverted(scanned, folder, tmp_path):
    scanned.tags.add(f"{TABLE}#email", "pii")
    before = triples(scanned)
    folder.path.rename(tmp_path / "away")
    folder.path.mkdir()
    scanned.revert(scanned.ingest(folder.path, force=True).commit)
    assert triples(scanned) == before
    shutil.copytree(tmp_path / "away", folder.path, dirs_exist_ok=True)
    assert scanned.ingest(folder.path).commit is None
    scanned.revert(scanned.forget("lake").commit)
    assert triples(scanned) == before


def test_edits_that_only_stand_beside_it_are_no_conflict(scanned, folder):
    first = scanned.tags.add(TABLE, "pii", "only here").commit
    scanned.tags.add(TABLE, "other")
    scanned.tags.add("lake/notes.md", "pii")
    folder.write("sales/2024.csv", "id\n1\n")
    scanned.ingest(folder.path)
    scanned.revert(first)
    assert (scanned.show(TABLE).tags, [tag.label for tag in scanned.tags.ls()]) == (("other",), ["other", "pii"])


def test_a_later_value_is_a_conflict_that_names_its_commit(scanned):
    scanned.describe(TABLE, title="One")
    second = scanned.describe(TABLE, title="Two").commit
    third = scanned.describe(TABLE, title="Three").commit
    with pytest.raises(ConflictError, match=rf"{TABLE}, title: {third} by ada \(Describe"):
        scanned.revert(second)
    assert "Also undone" in scanned.revert(second, force=True).warnings[0]
    assert scanned.show(TABLE).title == "One"


def test_commits_can_be_undone_one_after_another(lake):
    first = insert(lake, ":a :n 1").commit
    second = lake.update("DELETE DATA { <urn:x:a> <urn:x:n> 1 } ; INSERT DATA { <urn:x:a> <urn:x:n> 2 }").commit
    with pytest.raises(ConflictError):
        lake.revert(first)
    lake.revert(second)
    lake.revert(first)
    assert triples(lake) == set()


def test_undoing_a_scan_conflicts_with_what_was_built_on_it(scanned, folder):
    scan = scanned.history()[0].id
    scanned.tags.add(f"{TABLE}#email", "pii")
    folder.write("sales/new/2025.csv", "a\n1\n")
    scanned.ingest(folder.path)
    with pytest.raises(ConflictError, match=r"(?s)lake/sales/new.*and \d+ more"):
        scanned.revert(scan)
    scanned.revert(scan, force=True)
    assert triples(scanned) == set()


def test_a_revert_keeps_another_origin_s_claim_and_lifts_its_own_veto(scanned, folder):
    tags = folder.write("../tags.csv", "path,tags\nsales/2024.csv,a\n")
    mine = scanned.tags.add(TABLE, "a").commit
    scanned.ingest(folder.path, tags=tags)
    scanned.revert(mine)
    assert scanned.show(TABLE).tags == ("a",)
    scanned.revert(scanned.tags.remove(TABLE, "a").commit)
    assert scanned.ingest(folder.path, tags=tags).commit is None
    assert scanned.show(TABLE).tags == ("a",)


def test_reverting_an_assertion_keeps_what_is_still_inferred(lake):
    asserted = insert(lake, ":a a :B").commit
    insert(lake, ":A rdfs:subClassOf :B . :a a :A")
    lake.revert(asserted)
    assert holds(lake, ":a a :B")
    delete(lake, ":a a :A")
    assert not holds(lake, ":a a :B")


@seeded(4)
def test_any_revert_leaves_a_sound_catalog_that_scans_agree_with(scanned, folder, seed):
    dice = random.Random(seed)

    def ref():
        entries = scanned.ls(recursive=True)
        resource = scanned.show(dice.choice(entries).path) if entries else None
        return dice.choice([resource, *resource.fields]).ref if resource else "none"

    def rescan():
        name = dice.choice(["a.csv", "d/b.csv", "d/c.csv", "sales/2023.csv"])
        if (folder.path / name).exists() and dice.random() < 0.5:
            folder.remove(name)
        else:
            folder.write(name, ",".join(dice.sample("wxyz", 2)) + f"\n{dice.random()},1\n")
        scanned.ingest(folder.path, name="lake", force=True)

    def revert():
        before, commit = triples(scanned), dice.choice(scanned.history()).id
        if undone := scanned.revert(commit, force=dice.random() < 0.7).commit:
            paths = {entry.path for entry in scanned.ls(recursive=True)}
            assert paths == {row[0] for row in scanned.query("SELECT ?p { ?r kgl:path ?p }").rows}
            assert not holds(
                scanned, "?r kgl:tag|dct:title|kgl:position ?v FILTER NOT EXISTS { ?r ^kgl:hasField*/kgl:path ?p }"
            )
            if dice.random() < 0.3:
                scanned.revert(undone)
                assert triples(scanned) == before

    actions = [
        *[rescan, revert] * 2,
        lambda: scanned.tags.add(ref(), dice.choice("ab")),
        lambda: scanned.tags.remove(ref(), dice.choice("ab")),
        lambda: scanned.describe(ref(), title=dice.choice("xyz")),
        lambda: scanned.rename(ref(), dice.choice(["r1", "r2"])) if scanned.ls() else None,
    ]
    for _ in range(30):
        with contextlib.suppress(ConflictError, NotFoundError, InvalidInputError):
            dice.choice(actions)()
    assert scanned.check().problems == ()
    for source in scanned.ls():
        scanned.ingest(folder.path, name=source.path, force=True)
        assert scanned.ingest(folder.path, name=source.path, reread=True).commit is None
